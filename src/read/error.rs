//! Why an input is not a plan that can be checked.

const MAKE_ONE: &str = "make one with `terraform plan -out=tfplan && terraform show -json tfplan > plan.json`";

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the input is not UTF-8 text")]
    Encoding,
    #[error("the input is not a plan; {MAKE_ONE}")]
    NotAPlan,
    #[error("the input is not a provider schema; make one with `terraform providers schema -json`")]
    NotASchema,
    #[error("the plan's format version is {0}, and this planlint reads 0.1 to 1.x; upgrade planlint")]
    Version(String),
    /// serde's own message can quote a value, which may be a secret, so only the place is kept.
    #[error("the input is not well-formed at line {line}, column {column}; {MAKE_ONE}")]
    Json { line: usize, column: usize },
}

impl From<serde_json::Error> for ReadError {
    fn from(error: serde_json::Error) -> Self {
        Self::Json { line: error.line(), column: error.column() }
    }
}

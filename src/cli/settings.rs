//! The flags that say how to judge a plan.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;
use crate::check::Checker;
use crate::read;

#[derive(clap::Args)]
pub struct Settings {
    /// Output of `providers schema -json`, which tells sets from lists and marks more secrets
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// A catalogue file that adds or overrides resource types
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,
}

impl Settings {
    pub fn checker(&self) -> Result<Checker, Error> {
        let about = |path: &Path, error: &dyn std::error::Error| format!("{}: {error}", path.display());
        let mut checker = Checker::default();
        if let Some(path) = &self.schema {
            let bytes = fs::read(path).map_err(|error| about(path, &error))?;
            checker.knowledge.schema = read::schema(bytes).map_err(|error| about(path, &error))?;
        }
        for path in &self.catalog {
            let text = fs::read_to_string(path).map_err(|error| about(path, &error))?;
            checker.knowledge.catalog.extend(&path.to_string_lossy(), &text)?;
        }
        Ok(checker)
    }
}

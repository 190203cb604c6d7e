//! The flags that say how to judge a plan.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;
use crate::check::Checker;
use crate::read;
use crate::source::Search;

#[derive(clap::Args)]
pub struct Settings {
    /// Output of `providers schema -json`, which tells sets from lists and marks more secrets
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// A catalogue file that adds or overrides resource types
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,
    /// The root module's folder [default: the plan's, or the working directory, if it matches the plan]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Read no source, and so give no locations
    #[arg(long, conflicts_with = "source")]
    no_source: bool,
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
        checker.source =
            if self.no_source { Search::Off } else { self.source.clone().map(Search::In).unwrap_or_default() };
        Ok(checker)
    }
}

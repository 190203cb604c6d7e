//! The flags that say which plans to check.

use std::path::PathBuf;

use crate::check::{Checker, Origin};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Inputs {
    /// Plan files, or - for standard input
    #[arg(value_name = "PLAN", default_value = "-")]
    plans: Vec<PathBuf>,
    /// The stack's name, for reports, waivers and fingerprints
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

impl Inputs {
    pub fn check(&self, checker: &Checker) -> Outcome {
        let stack = self.stack.clone().unwrap_or_default();
        let origins: Vec<_> =
            self.plans.iter().map(|path| Origin { path: path.clone(), stack: stack.clone() }).collect();
        checker.run(&origins)
    }
}

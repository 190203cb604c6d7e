//! Runs the stages in order, from inputs to an outcome.

use std::io::Read;
use std::path::PathBuf;

use crate::facts::{Facts, Knowledge};
use crate::gate::Gate;
use crate::outcome::{Failure, Outcome, PlanOutcome, clean};
use crate::plan::Plan;
use crate::source::{Search, Source};
use crate::{locate, read, rules};

/// Everything that a run needs besides its plans.
#[derive(Debug, Default)]
pub struct Checker {
    pub knowledge: Knowledge,
    pub gate: Gate,
    pub source: Search,
}

/// Where a plan came from.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The file as the user named it, or `-`.
    pub path: PathBuf,
    pub stack: String,
}

impl Checker {
    /// Runs `task` on the facts of one plan and on what the rules find in it.
    pub fn examine<T>(
        &self,
        plan: &Plan,
        origin: &Origin,
        task: impl FnOnce(&Facts<'_>, Vec<rules::Finding>) -> T,
    ) -> Result<T, Failure> {
        let source = Source::new(&self.source, plan, &origin.path, &origin.stack);
        let facts = Facts::new(plan, &self.knowledge, source.as_ref());
        let findings = rules::run(&facts, &rules::Settings::default());
        let result = task(&facts, findings);
        plan.damage.get().map_or(Ok(result), |damage| Err(origin.failure(damage)))
    }

    pub fn check(&self, plan: &Plan, origin: &Origin) -> Result<PlanOutcome, Failure> {
        let path = origin.path.to_string_lossy();
        let mut outcome =
            self.examine(plan, origin, |facts, found| locate::plan(facts, &path, &origin.stack, &found))?;
        self.gate.judge(&mut outcome);
        Ok(outcome)
    }

    pub fn run(&self, origins: &[Origin]) -> Outcome {
        let mut outcome = Outcome::default();
        for origin in origins {
            match origin.load().and_then(|plans| plans.iter().map(|plan| self.check(plan, origin)).collect()) {
                Ok::<Vec<_>, _>(plans) => outcome.plans.extend(plans),
                Err(failure) => outcome.failures.push(failure),
            }
        }
        outcome
    }
}

impl Origin {
    pub fn failure(&self, error: impl ToString) -> Failure {
        Failure { path: clean(&self.path.to_string_lossy()), message: clean(&error.to_string()) }
    }

    pub fn load(&self) -> Result<Vec<Plan>, Failure> {
        let mut bytes = Vec::new();
        let bytes = match self.path.to_str() {
            Some("-") => std::io::stdin().read_to_end(&mut bytes).map(|_| bytes),
            _ => std::fs::read(&self.path),
        };
        read::plans(bytes.map_err(|error| self.failure(error))?).map_err(|error| self.failure(error))
    }
}

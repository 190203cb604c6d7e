//! The report for programs. Fields are added, never renamed or removed.

use serde::Serialize;

use crate::outcome::{Failure, Outcome, PlanOutcome, Verdict};

#[derive(Serialize)]
struct Report<'a> {
    schema_version: u32,
    verdict: Verdict,
    plans: &'a [PlanOutcome],
    errors: &'a [Failure],
    #[serde(rename = "override")]
    overridden: &'a Option<String>,
}

pub fn render(outcome: &Outcome) -> String {
    let Outcome { plans, failures, overridden } = outcome;
    let report = Report { schema_version: 1, verdict: outcome.verdict(), plans, errors: failures, overridden };
    super::pretty_json(&report)
}

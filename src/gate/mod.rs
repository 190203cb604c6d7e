//! Decides what blocks: severities, waivers and approvals.

use std::cmp::Reverse;

use crate::outcome::{PlanOutcome, Severity};

#[derive(Debug, Default)]
pub struct Gate {}

impl Gate {
    /// Marks the findings that block, and puts the worst first. Equals keep the order of the rules.
    pub fn judge(&self, plan: &mut PlanOutcome) {
        for finding in &mut plan.findings {
            finding.blocks = finding.severity == Severity::Error;
        }
        plan.findings.sort_by_key(|finding| Reverse((finding.blocks, finding.severity)));
    }
}

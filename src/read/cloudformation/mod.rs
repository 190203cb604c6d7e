//! Reads `aws cloudformation describe-change-set`.

use std::collections::BTreeSet;

use super::ReadError;
use crate::plan::Plan;

pub fn recognises(keys: &[&str]) -> bool {
    let has = |key| keys.contains(&key);
    has("ChangeSetId") && has("Status")
        || has("Changes") && ["ChangeSetId", "ChangeSetName", "StackId"].into_iter().any(has)
}

pub fn read(_text: &str) -> Result<Plan, ReadError> {
    Err(ReadError::NotAPlan)
}

/// Closes the gaps that another change set of the same run fills. Call it once, with every plan of the run.
pub fn join<'a>(plans: impl IntoIterator<Item = &'a mut Plan>) {
    let mut plans: Vec<_> = plans.into_iter().collect();
    let given: BTreeSet<_> = plans.iter().filter_map(|plan| plan.nesting.id.clone()).collect();
    for plan in &mut plans {
        let awaits = std::mem::take(&mut plan.nesting.awaits);
        for (_, gap) in awaits.iter().rev().filter(|(id, _)| given.contains(id)) {
            plan.gaps.remove(*gap);
        }
    }
}

use rustc_hash::FxHashMap;

use super::explain::{count, names};
use super::{Finding, Rule, Settings, Thresholds, page};
use crate::catalog::Role;
use crate::facts::{Facts, Id};
use crate::outcome::{Certainty, Severity};
use crate::plan::{Action, Order, Reason};

pub const RULE: Rule = Rule {
    id: "mass-destroy",
    severity: Severity::Error,
    summary: "The plan destroys a large part of the stack",
    page: page!("mass-destroy"),
    check,
};

fn check(facts: &Facts<'_>, settings: &Settings) -> Vec<Finding> {
    let existing =
        |id: &Id| facts[*id].is_managed() && facts[*id].deposed.is_none() && facts[*id].action != Action::Create;
    let stack =
        facts.ids().filter(existing).filter(|id| is_object(facts, *id)).count().saturating_add(facts.plan.unlisted);
    destroyed(facts, stack, settings.mass_destroy)
        .into_iter()
        .chain(vanished(facts, stack, settings.mass_destroy))
        .collect()
}

fn is_object(facts: &Facts<'_>, id: Id) -> bool {
    facts.entry(id).is_none_or(|entry| !matches!(entry.role, Some(Role::Helper | Role::Rule)))
}

fn is_large(part: usize, stack: usize, limits: Thresholds) -> bool {
    let share = stack >= limits.percent_of && part.saturating_mul(100) >= stack.saturating_mul(limits.percent);
    part > 0 && (part >= limits.count || share || stack >= limits.all_of && part == stack)
}

/// A replacement is routine if the type is made for it, or if the new object is there before a stateless old one goes.
fn is_routine(facts: &Facts<'_>, id: Id) -> bool {
    match facts.role(id) {
        Some(Role::Routine) => facts[id].is_replaced(),
        Some(Role::Store | Role::Critical | Role::Buffer) => false,
        _ => facts[id].action == Action::Replace(Order::CreateFirst),
    }
}

fn destroyed(facts: &Facts<'_>, stack: usize, limits: Thresholds) -> Option<Finding> {
    let mut lost: Vec<_> = facts
        .destroyed()
        .filter(|id| facts[*id].deposed.is_none() && is_object(facts, *id) && !is_routine(facts, *id))
        .collect();
    // Versions and deployments are often named after their content, so that each new one has a new address.
    let mut successors: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for id in facts.changes().filter(|id| facts[*id].action == Action::Create && facts.role(*id) == Some(Role::Routine))
    {
        successors.entry(facts.object_kind(id)).or_default().push(id);
    }
    lost.retain(|id| {
        facts.role(*id) != Some(Role::Routine)
            || successors.get_mut(facts.object_kind(*id)).and_then(Vec::pop).is_none()
    });
    // A plan that lists only changes says nothing of the stack's size.
    let stack = if facts.plan.tells_size() { stack } else { 0 };
    if !is_large(lost.len(), stack, limits) {
        return None;
    }
    let mostly = |reasons: &[Reason]| {
        lost.iter().filter(|id| facts[**id].reason.is_some_and(|own| reasons.contains(&own))).count() * 2 > lost.len()
    };
    let creates = facts.changes().filter(|id| facts[*id].action == Action::Create && is_object(facts, *id)).count();
    let moves = facts.claims().iter().filter(|claim| !claim.leaving.is_empty() && !claim.taking.is_empty()).count();
    let (why, help) = if mostly(&[Reason::NoBlock]) && creates > 0 && moves * 2 < lost.len() {
        (
            Some(
                "Their blocks are gone while unrelated ones appear, as when a configuration meets another stack's state.",
            ),
            "Check the backend key, the workspace and the branch before anything else.",
        )
    } else if mostly(&[Reason::NoModule, Reason::IndexGone, Reason::KeyGone, Reason::Disabled]) {
        (
            Some("Most of them drop out of a `count` or `for_each`."),
            "Check the variable or flag behind it, and that the right variables were given.",
        )
    } else {
        (
            None,
            "Check that the variables, the state and the branch are this stack's. If the teardown is meant, check with `--intent destroy`.",
        )
    };
    let of = if stack == 0 { String::new() } else { format!(" of the {stack} in this stack") };
    let message = format!("The plan destroys {}{of}: {}.", count(lost.len(), "object"), names(facts, &lost));
    let finding = lost
        .iter()
        .fold(Finding::new(Severity::Error, None, message, help), |finding, id| finding.hazard(&facts[*id].address));
    Some(finding.why(why.map(str::to_owned)).related(lost))
}

/// The refresh found most of the stack missing, and the plan builds it again.
fn vanished(facts: &Facts<'_>, stack: usize, limits: Thresholds) -> Option<Finding> {
    let missing =
        facts.drifted().filter(|(id, drift)| drift.action == Action::Delete && facts[*id].action == Action::Create);
    let missing: Vec<_> = missing.map(|(id, _)| id).filter(|id| is_object(facts, *id)).collect();
    let stack = stack.saturating_add(missing.len());
    if !is_large(missing.len(), stack, limits) || missing.len() * 2 < stack {
        return None;
    }
    let message = format!(
        "{} of the {stack} objects in the state were not found, and the plan creates them again.",
        missing.len()
    );
    let help = "Check the region, account and credentials. Applying would drop the real objects from the state and build copies.";
    let why = "That is how a plan looks when it is made against the wrong region or account.".to_owned();
    let finding = Finding::new(Severity::Error, None, message, help).certainty(Certainty::Likely).hazard("vanished");
    Some(missing.iter().fold(finding, |finding, id| finding.hazard(&facts[*id].address)).why([why]).related(missing))
}

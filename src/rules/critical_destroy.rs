use super::explain::{fate, happens, name, noun};
use super::{Finding, Rule, Settings, advice, page};
use crate::catalog::Role;
use crate::facts::{Facts, Id};
use crate::outcome::Severity;

pub const RULE: Rule = Rule {
    id: "critical-destroy",
    severity: Severity::Error,
    summary: "Something irreplaceable is deleted or replaced",
    page: page!("critical-destroy"),
    check,
};

fn check(facts: &Facts<'_>, _: &Settings) -> Vec<Finding> {
    facts.destroyed().filter_map(|id| judge(facts, id)).collect()
}

fn judge(facts: &Facts<'_>, id: Id) -> Option<Finding> {
    let (severity, otherwise) = match facts.role(id)? {
        Role::Critical => (Severity::Error, "If it must go, move its users to a new one first."),
        Role::Credential if facts[id].is_replaced() => {
            (Severity::Warning, "If this is a rotation, hand the new one to everyone who holds the old.")
        }
        _ => return None,
    };
    let loses = facts.entry(id)?.loses.as_deref()?;
    let message =
        format!("The {} {} is {}, taking with it {loses}.", noun(facts, id), name(facts, id), fate(facts, id));
    let finding = Finding::new(severity, id, message, advice::keep(facts, id, otherwise));
    Some(finding.certainty(happens(facts, id)).caused(facts, id))
}

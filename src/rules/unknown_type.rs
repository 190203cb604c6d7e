use std::collections::BTreeSet;

use super::explain::list;
use super::{Finding, Rule, Settings, page};
use crate::facts::Facts;
use crate::outcome::{Certainty, Severity, plural};

pub const RULE: Rule = Rule {
    id: "unknown-type",
    severity: Severity::Note,
    summary: "The plan destroys objects of a type that the catalogue lacks",
    page: page!("unknown-type"),
    check,
};

fn check(facts: &Facts<'_>, _: &Settings) -> Vec<Finding> {
    let destroyed: Vec<_> = facts.destroyed().filter(|id| facts.entry(*id).is_none()).collect();
    let types: BTreeSet<_> = destroyed.iter().map(|id| format!("`{}`", facts[*id].type_name)).collect();
    if types.is_empty() {
        return Vec::new();
    }
    let all = types.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let named = list(types.iter().cloned());
    let message = format!(
        "The plan destroys {} whose loss planlint cannot judge: the catalogue lacks {named}.",
        plural(destroyed.len(), "object")
    );
    let help =
        "Check by hand what they hold. A catalogue file of your own, given with `--catalog`, teaches planlint a type.";
    let rest = (types.len() > 3).then(|| format!("The types are {all}."));
    vec![
        Finding::new(Severity::Note, None, message, help)
            .certainty(Certainty::Possible)
            .why(rest)
            .hazard(all)
            .related(destroyed),
    ]
}

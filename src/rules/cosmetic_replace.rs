use super::explain::{list, name};
use super::{Finding, Rule, Settings, advice, page};
use crate::catalog::Role;
use crate::facts::{Cosmetic, Facts, Id};
use crate::outcome::{Certainty, Severity};
use crate::plan::Reason;

pub const RULE: Rule = Rule {
    id: "cosmetic-replace",
    severity: Severity::Warning,
    summary: "A replacement is forced only by spelling, or by no difference at all",
    page: page!("cosmetic-replace"),
    check,
};

fn check(facts: &Facts<'_>, _: &Settings) -> Vec<Finding> {
    facts.changes().filter(|id| facts[*id].deletes()).filter_map(|id| judge(facts, id)).collect()
}

fn judge(facts: &Facts<'_>, id: Id) -> Option<Finding> {
    let resource = &facts[id];
    if !resource.is_replaced()
        || matches!(resource.reason, Some(Reason::Requested | Reason::Tainted | Reason::Triggered))
    {
        return None;
    }
    let kinds: Vec<_> = resource.forced_by.iter().map(|path| facts.cosmetic(id, path)).collect::<Option<_>>()?;
    let certainty = if *kinds.iter().max()? == Cosmetic::Alias { Certainty::Possible } else { Certainty::Certain };
    let only_churn = matches!(facts.role(id), Some(Role::Helper | Role::Routine)) && facts.naming_paths(id).is_empty();
    let reasons = resource.forced_by.iter().zip(&kinds);
    let reasons =
        list(reasons.map(|(path, kind)| format!("`{}` {}", facts.mask.path(resource, path), kind.describe())));
    let message = format!("{} is replaced although {reasons}.", name(facts, id));
    let severity = if only_churn { Severity::Note } else { Severity::Warning };
    Some(Finding::new(severity, id, message, advice::respell(facts, id)).certainty(certainty).caused(facts, id))
}

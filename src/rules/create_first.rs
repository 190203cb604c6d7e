//! Explains a create-first replacement under an unchanged name, for the two rules that it can break.

use super::explain::{name, names};
use super::{Finding, Remedy, Spot, advice};
use crate::facts::{Facts, Forecast, Id};
use crate::outcome::{Certainty, Severity};

/// A prediction that may not come true warns and does not block.
pub fn severity(certainty: Certainty) -> Severity {
    if certainty == Certainty::Possible { Severity::Warning } else { Severity::Error }
}

/// "will", or a weaker word.
pub fn will(certainty: Certainty) -> &'static str {
    match certainty {
        Certainty::Certain => "will",
        Certainty::Likely => "will almost surely",
        Certainty::Possible => "may",
    }
}

/// What can be said of a name that is not known until apply.
fn unknown_name(facts: &Facts<'_>, id: Id) -> Option<String> {
    let path = facts
        .naming_paths(id)
        .into_iter()
        .find(|path| facts[id].after.at(path).has_unknown() && !facts[id].before.at(path).is_empty())?;
    let inputs = facts.inputs(id, path.root());
    let told = !facts.causes_of(id).is_empty();
    let source = inputs.found.first().filter(|_| !told);
    let from = source.map_or_else(String::new, |input| format!(" from {}", name(facts, input.from)));
    let (forecast, path) = (facts.forecast(id, path.root()), facts.mask.path(&facts[id], path));
    Some(match forecast {
        Forecast::Same => format!("`{path}` will almost surely get its old value back{from}."),
        _ => format!("Whether `{path}` gets its old value back{from} cannot be known until apply."),
    })
}

pub fn finding(facts: &Facts<'_>, id: Id, certainty: Certainty, message: String) -> Finding {
    let mut origin = facts.flag_origin(id);
    // Only engines with blocks pass the order on to dependencies.
    if facts[id].parsed_address().is_none() {
        origin.dependents.clear();
    }
    let from = names(facts, &origin.dependents);
    let flag = match (origin.own, origin.dependents.is_empty(), origin.proven) {
        (Some(true), ..) | (_, true, _) => None,
        (Some(false), _, true) => Some(format!("It inherits `create_before_destroy` from {from}.")),
        (Some(false), _, false) => Some(format!("It inherits `create_before_destroy` from a dependent: {from}.")),
        (None, ..) => Some(format!("`create_before_destroy` is its own, or inherited from a dependent: {from}.")),
    };
    let mut finding = Finding::new(severity(certainty), id, message, advice::delete_first(facts, id, &origin))
        .certainty(certainty)
        .caused(facts, id)
        .naming(facts, id, "names both the old object and the new")
        .why(unknown_name(facts, id))
        .why(flag);
    if origin.own == Some(true) {
        finding = finding.label(id, Spot::CreateBeforeDestroy, "puts the delete last");
    }
    for dependent in origin.dependents.iter().take(2) {
        finding = finding.label(*dependent, Spot::CreateBeforeDestroy, "everything that this depends on inherits it");
    }
    let remedy = match advice::needless(facts, id) {
        Some(culprit) => Remedy::Stage { first: vec![culprit], victims: vec![id] },
        None => Remedy::DeleteFirst { inherited_from: origin.dependents.clone() },
    };
    finding.related(origin.dependents).remedy(remedy)
}

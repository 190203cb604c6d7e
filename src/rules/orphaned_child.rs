use std::collections::BTreeMap;

use super::create_first::severity;
use super::explain::{agree, happens, name, names, noun, short_fate};
use super::{Finding, Remedy, Rule, Settings, Spot, advice, page};
use crate::facts::{Facts, Id};
use crate::outcome::{Certainty, Severity};

pub const RULE: Rule = Rule {
    id: "orphaned-child",
    severity: Severity::Error,
    summary: "A parent is replaced or deleted, and children that die with it show no change",
    page: page!("orphaned-child"),
    check,
};

fn check(facts: &Facts<'_>, _: &Settings) -> Vec<Finding> {
    // A leftover deposed parent that still has children is the live one; `deposed-clobber` reports that.
    let parents = facts.destroyed().filter(|id| facts[*id].deposed.is_none());
    let mut families: BTreeMap<&str, (Id, Vec<Id>, Certainty)> = BTreeMap::new();
    for pair in facts.join(|entry| &entry.parents, |id| facts[id].stays(), parents) {
        if pair.certainty > Certainty::Possible && facts.keeps_link(pair.holder, pair.link) {
            let family = families.entry(&facts.resource(pair.target).address).or_insert((
                pair.target,
                Vec::new(),
                pair.certainty,
            ));
            family.1.push(pair.holder);
        }
    }
    let finding = |(parent, mut children, certainty): (Id, Vec<Id>, Certainty)| {
        children.dedup();
        let certainty = certainty.min(happens(facts, parent));
        let message = format!(
            "{} {} with the {} {}, which is {}, and this plan does not bring {} back.",
            names(facts, &children),
            agree(children.len(), "dies", "die"),
            noun(facts, parent),
            name(facts, parent),
            short_fate(facts, parent),
            agree(children.len(), "it", "them"),
        );
        let mut finding =
            Finding::new(severity(certainty), parent, message, advice::replace_too(facts, parent, &children))
                .certainty(certainty)
                .caused(facts, parent);
        finding = children.iter().fold(finding, |finding, child| finding.hazard(&facts[*child].address));
        finding =
            children.iter().take(2).fold(finding, |finding, child| finding.label(*child, Spot::Block, "dies with it"));
        finding.remedy = facts[parent].is_replaced().then(|| Remedy::ReplaceToo(children.clone()));
        finding.related(children)
    };
    families.into_values().map(finding).collect()
}

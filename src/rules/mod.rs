//! The rules: each is its metadata and a pure function from facts to findings.
//!
//! A rule does no I/O and names no resource type. Its page is `rules/pages/ID.md`.

mod advice;
mod blocked_destroy;
mod cosmetic_replace;
mod create_first;
mod critical_destroy;
mod data_loss;
mod deposed_clobber;
mod drift_revert;
pub mod explain;
mod finding;
mod guards;
mod incomplete_plan;
mod lossy_update;
mod mass_destroy;
mod missing_moved;
mod name_collision;
mod neighbours;
mod orphaned_child;
mod phantom_element;
mod protected;
mod protection_removed;
mod provider_replace;
mod request_gap;
mod service_loss;
mod shared_object;
mod stale_version;
mod unknown_cascade;
mod unknown_type;

pub use finding::{Finding, Label, Remedy, Spot};
pub use protected::Protect;

use crate::facts::Facts;
use crate::outcome::Severity;

macro_rules! page {
    ($id:literal) => {
        include_str!(concat!("../../rules/pages/", $id, ".md"))
    };
}
use page;

pub struct Rule {
    pub id: &'static str,
    /// The worst that it reports by default.
    pub severity: Severity,
    pub summary: &'static str,
    pub page: &'static str,
    check: fn(&Facts<'_>, &Settings) -> Vec<Finding>,
}

/// In the order in which findings of equal severity are shown: what is hardest to see in a plan comes first.
pub const RULES: &[Rule] = &[
    incomplete_plan::RULE,
    protected::RULE,
    deposed_clobber::RULE,
    missing_moved::RULE,
    name_collision::RULE,
    shared_object::RULE,
    data_loss::RULE,
    critical_destroy::RULE,
    blocked_destroy::RULE,
    orphaned_child::RULE,
    mass_destroy::RULE,
    service_loss::RULE,
    cosmetic_replace::RULE,
    provider_replace::RULE,
    unknown_cascade::RULE,
    stale_version::RULE,
    phantom_element::RULE,
    protection_removed::RULE,
    lossy_update::RULE,
    drift_revert::RULE,
    request_gap::RULE,
    unknown_type::RULE,
];

/// What the user's config says to the rules.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub mass_destroy: Thresholds,
    pub protect: Vec<Protect>,
}

/// `mass-destroy` fires on `count` objects, on `percent` of a stack of at least `percent-of`, or on all of
/// a stack of at least `all-of`.
#[derive(Debug, Clone, Copy)]
pub struct Thresholds {
    pub count: usize,
    pub percent: usize,
    pub percent_of: usize,
    pub all_of: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { count: 20, percent: 50, percent_of: 10, all_of: 3 }
    }
}

pub fn find(id: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id)
}

pub fn run(facts: &Facts<'_>, settings: &Settings) -> Vec<Finding> {
    let run = |rule: &Rule| {
        let id = rule.id;
        (rule.check)(facts, settings).into_iter().map(move |finding| Finding { rule: id.to_owned(), ..finding })
    };
    RULES.iter().flat_map(run).collect()
}

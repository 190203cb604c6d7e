//! The rules: each is its metadata and a pure function from facts to findings.
//!
//! A rule does no I/O and names no resource type. Its page is `rules/pages/ID.md`.

mod finding;

pub use finding::{Finding, Label, Remedy, Spot};

use crate::facts::Facts;
use crate::outcome::Severity;

pub struct Rule {
    pub id: &'static str,
    /// The worst that it reports by default.
    pub severity: Severity,
    pub summary: &'static str,
    pub page: &'static str,
    check: fn(&Facts<'_>, &Settings) -> Vec<Finding>,
}

pub const RULES: &[Rule] = &[];

/// What the user's config says to the rules.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub mass_destroy: Thresholds,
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

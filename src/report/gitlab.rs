//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::entry::{Entry, Standing, entries};
use crate::outcome::{Outcome, Severity};

fn issue(entry: &Entry<'_>) -> Value {
    let severity = match (entry.level(), entry.standing) {
        (Severity::Error, _) => "blocker",
        (_, Standing::Override | Standing::Overridden) => "critical",
        (Severity::Warning, _) => "major",
        (Severity::Note, _) => "info",
    };
    json!({
        // The merge request shows this field alone, as plain text.
        "description": entry.text().replace('\n', " "),
        "check_name": entry.rule,
        "fingerprint": entry.key,
        "severity": severity,
        "location": {"path": entry.file, "lines": {"begin": entry.line}},
    })
}

pub fn render(outcome: &Outcome) -> String {
    super::pretty_json(&entries(outcome).iter().map(issue).collect::<Vec<_>>())
}

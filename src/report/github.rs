//! Annotations for GitHub Actions, worst first, and then the text report for the log.

use super::entry::{Entry, entries};
use super::{Style, inert, text, words};
use crate::outcome::{Outcome, Severity};

/// GitHub shows this many of each level in a step, and drops the rest without a word.
const MOST_PER_LEVEL: usize = 10;
/// The runner cuts a message at 4,096 UTF-16 units.
const LONGEST_MESSAGE: usize = 4000;

fn message(text: &str) -> String {
    let text = inert::respell(text, " [");
    words::clip(&text, LONGEST_MESSAGE).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

fn annotation(command: &str, entry: &Entry<'_>) -> String {
    let is_located = entry.finding.is_some_and(|finding| finding.location.is_some());
    let place = if is_located { format!("file={},line={},", property(entry.file), entry.line) } else { String::new() };
    format!("::{command} {place}title=planlint {}::{}\n", property(entry.rule), message(&entry.text()))
}

/// An annotation about the run itself.
pub fn remark(command: &str, text: &str) -> String {
    format!("::{command} title=planlint::{}\n", message(text))
}

pub fn render(outcome: &Outcome, style: Style) -> String {
    let entries = entries(outcome);
    let mut out = String::new();
    for (level, command) in [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "notice")] {
        let own: Vec<_> = entries.iter().filter(|entry| entry.level() == level).collect();
        let shown = if own.len() > MOST_PER_LEVEL { MOST_PER_LEVEL - 1 } else { own.len() };
        out.extend(own[..shown].iter().map(|entry| annotation(command, entry)));
        if shown < own.len() {
            out += &remark(command, &format!("{} more of this level are in the step summary.", own.len() - shown));
        }
    }
    out + &text::render(outcome, style)
}

//! One file per format. A report sees the outcome alone.

mod fold;
mod json;
mod mermaid;
mod text;

pub use mermaid::render as mermaid;
pub use text::why::render as why;

use crate::outcome::Outcome;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// What the place that a report goes to can show.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub color: bool,
    pub width: usize,
    /// Lists everything instead of folding long lists.
    pub verbose: bool,
}

pub fn render(outcome: &Outcome, format: Format, style: Style) -> String {
    match format {
        Format::Text => text::render(outcome, style),
        Format::Json => json::render(outcome),
    }
}

/// Our own types have only text keys, so writing them cannot fail.
pub fn pretty_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

//! The flags that say which reports to write, and where.

use std::env;
use std::io::{IsTerminal, stdout};

use super::{Status, print, warn};
use crate::outcome::Outcome;
use crate::report::{self, Format, Style};

#[derive(clap::Args)]
pub struct Outputs {
    /// The format of the report on standard output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// List everything instead of folding long lists
    #[arg(long, short)]
    verbose: bool,
}

/// What standard output can show.
pub fn stdout_style(verbose: bool) -> Style {
    let set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let terminal = stdout().is_terminal();
    let forced = env::var_os("CLICOLOR_FORCE").is_some_and(|value| !value.is_empty() && value != "0");
    let capable = terminal && env::var_os("TERM").is_none_or(|term| term != "dumb");
    let measured = terminal_size::terminal_size_of(stdout()).map(|(width, _)| usize::from(width.0));
    let width = measured.or_else(|| env::var("COLUMNS").ok()?.parse().ok()).unwrap_or(100);
    Style { color: !set("NO_COLOR") && (forced || capable), width: width.clamp(40, 140), verbose }
}

impl Outputs {
    /// Writes the reports and returns the exit status.
    pub fn write(&self, outcome: &Outcome) -> Status {
        for failure in &outcome.failures {
            warn(&format!("error: {}: {}", failure.path, failure.message));
        }
        print(&report::render(outcome, self.format, stdout_style(self.verbose)))?;
        Ok(outcome.verdict().exit_code())
    }
}

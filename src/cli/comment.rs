//! `planlint comment`.

use std::env;
use std::io::{Write, stderr};
use std::time::Duration;

use super::inputs::Inputs;
use super::outputs::{Outputs, unchecked};
use super::settings::Settings;
use super::{Status, warn};
use crate::deliver::comment::{Choices, Conversation, Patience, Target, When, Written};
use crate::report::github;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    settings: Settings,
    /// Tells this job's comment from those of other jobs [default: the value of --stack]
    #[arg(long, value_name = "NAME", help_heading = "Comment")]
    id: Option<String>,
    /// When to add a comment. An earlier one is always brought up to date
    #[arg(long, value_enum, default_value_t, help_heading = "Comment")]
    when: When,
    /// Exit with 2 if the comment cannot be written, instead of warning
    #[arg(long, help_heading = "Comment")]
    require_comment: bool,
    /// How long one request may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, help_heading = "Comment")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    /// How long to wait in all for rate limits and between retries
    #[arg(long, value_name = "SECONDS", default_value_t = 120, help_heading = "Comment")]
    max_wait: u16,
    #[command(flatten)]
    choices: Choices,
}

/// In GitHub Actions it is an annotation too, because nobody opens the log of a green job.
fn warn_visibly(text: &str) {
    if env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        let _ = write!(stderr(), "{}", github::remark("warning", text));
    } else {
        warn(&format!("warning: {text}"));
    }
}

pub fn run(args: &Args) -> Status {
    let checker = args.settings.checker();
    let mut outcome = checker.as_ref().map_or_else(unchecked, |checker| args.inputs.check(checker));

    let seconds = |count: u16| Duration::from_secs(count.into());
    let target =
        Target::find(&args.choices, Patience { timeout: seconds(args.timeout), max_wait: seconds(args.max_wait) });
    let conversation = match &target {
        Ok(target) => Conversation::open(target, args.id.as_deref().unwrap_or(args.inputs.stack()))
            .map_err(|error| format!("no comment was written and no approval was read: {error}")),
        Err(error) => Err(format!("no comment was written: {error}.")),
    };
    if let (Ok(conversation), Ok(checker)) = (&conversation, &checker) {
        conversation.approve(&checker.gate, &mut outcome);
    }
    let status = args.outputs.write(&mut outcome, args.inputs.paths())?;

    let written = conversation.and_then(|mut conversation| {
        conversation.publish(&outcome, args.when).map_err(|error| format!("the comment could not be written: {error}"))
    });
    let is_misused = target.as_ref().is_err_and(|error| !error.is_routine());
    match written {
        Ok(Written::Created) => warn("The comment is posted."),
        Ok(Written::Updated) => warn("The comment is updated."),
        Ok(Written::Unchanged) => warn("The comment is up to date."),
        Ok(Written::Nothing) => warn("The plan is clean, so no comment is posted."),
        Err(problem) if args.require_comment || is_misused => return Err(problem.into()),
        Err(problem) => warn_visibly(&format!("{problem} The report is on standard output, and its verdict stands.")),
    }
    Ok(status)
}

//! What a person must type before a plan is applied.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use super::interrupt::{Interrupts, POLL};
use crate::outcome::{Finding, PlanOutcome};

/// Beyond this many addresses, the person reads the list and types its length.
const MOST_TYPED: usize = 3;
const MOST_LISTED: usize = 30;

pub struct Question {
    introduction: String,
    /// Each is typed on a line of its own.
    answers: Vec<String>,
}

impl Question {
    /// The engine's own question, for a plan that passed.
    pub fn approve() -> Self {
        let introduction = "Do you want to perform these actions? Only `yes` will be accepted.".to_owned();
        Self { introduction, answers: vec!["yes".to_owned()] }
    }

    /// Has the person name what the blocking findings destroy, or else what they are about.
    pub fn overrule(plan: &PlanOutcome) -> Self {
        let destroyed: BTreeSet<_> =
            plan.changes.iter().filter(|change| change.destroys).map(|change| change.address.as_str()).collect();
        let blocking = plan.findings.iter().filter(|finding| finding.blocks);
        let names: BTreeSet<_> = blocking.flat_map(|finding| at_stake(finding, &destroyed)).collect();
        let (count, lost) = (names.len(), names.intersection(&destroyed).count());
        let mut introduction = String::from("This plan is blocked. At stake:\n\n");
        for name in names.iter().take(MOST_LISTED) {
            introduction += &format!("  {name}{}\n", if destroyed.contains(name) { " (destroyed)" } else { "" });
        }
        if count > MOST_LISTED {
            introduction += &format!("  and {} more\n", count - MOST_LISTED);
        }
        let phrase = match lost {
            0 => format!("change {count} objects"),
            1 => "destroy 1 object".to_owned(),
            _ => format!("destroy {lost} objects"),
        };
        let (what, answers) = match count {
            1 => ("that name".to_owned(), names.into_iter().map(str::to_owned).collect()),
            2..=MOST_TYPED => ("each name in turn".to_owned(), names.into_iter().map(str::to_owned).collect()),
            _ => (format!("`{phrase}`"), vec![phrase]),
        };
        introduction += &format!("\nTo apply it anyway, type {what}. Anything else cancels.");
        Self { introduction, answers }
    }

    /// Whether every answer was typed exactly. The end of input or an interrupt is a no.
    pub fn ask(&self, interrupts: &Interrupts) -> bool {
        let say = |text: &str| io::stderr().write_all(text.as_bytes()).is_ok();
        let is_given = |answer: &String| {
            say("\n  Enter a value: ") && read_line(interrupts).is_some_and(|line| line.trim() == answer)
        };
        let agreed = say(&format!("\n{}\n", self.introduction)) && self.answers.iter().all(is_given);
        say("\n");
        agreed
    }
}

/// Never empty, so that every blocking finding costs an answer.
fn at_stake<'a>(finding: &'a Finding, destroyed: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let related = finding.related.iter().map(String::as_str);
    let lost: Vec<_> = related.filter(|address| destroyed.contains(address)).collect();
    match finding.address.as_deref() {
        Some(address) if destroyed.contains(address) || lost.is_empty() => vec![address],
        None if destroyed.is_empty() => vec![&finding.rule],
        None if lost.is_empty() => destroyed.iter().copied().collect(),
        _ => lost,
    }
}

/// A read resumes after a signal, so it happens on a thread that can be left behind.
fn read_line(interrupts: &Interrupts) -> Option<String> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(io::stdin().lines().next())).ok()?;
    while interrupts.status().is_none() {
        match receiver.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => {}
            line => return line.ok()??.ok(),
        }
    }
    None
}

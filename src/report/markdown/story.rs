//! The findings about one resource: what will happen, where, why, and the safe way.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::escape::{block, code, prose};
use super::{folded, list, tree};
use crate::outcome::{Certainty, Excerpt, Finding, Outcome, PlanOutcome, Severity};
use crate::report::fold::{self, Story};
use crate::report::words::{self, plural};

const MOST_EXCERPTS: usize = 3;

/// A story, and the others that it stands for: alike in its plan, or the same in other stacks.
pub struct Told<'a> {
    plan: &'a PlanOutcome,
    story: Story<'a>,
    others: Vec<(&'a PlanOutcome, Vec<&'a Finding>)>,
}

/// Worst first, over all plans.
pub fn gather(outcome: &Outcome) -> Vec<Told<'_>> {
    let mut all: Vec<Told> = Vec::new();
    let mut firsts = FxHashMap::default();
    for plan in &outcome.plans {
        let unfolded = fold::stories(&plan.findings, false).into_iter();
        let mut by_address: FxHashMap<_, _> = unfolded.map(|own| (&own.lead().address, own.findings)).collect();
        for story in fold::stories(&plan.findings, true) {
            let alike = story.alike.iter().filter_map(|lead| Some((plan, by_address.remove(&lead.address)?)));
            let others: Vec<_> = alike.collect();
            let said = story.findings.iter().map(|own| (&own.message, &own.help, own.severity, own.blocks));
            let next = all.len();
            match *firsts.entry(said.collect::<Vec<_>>()).or_insert(next) {
                at if at == next => all.push(Told { plan, story, others }),
                at => all[at].others.extend([(plan, story.findings)].into_iter().chain(others)),
            }
        }
    }
    all.sort_by_key(|told| Reverse((told.story.lead().blocks, told.story.lead().severity)));
    all
}

fn icon(finding: &Finding) -> &'static str {
    match finding.severity {
        _ if finding.blocks => "🛑",
        Severity::Error | Severity::Warning => "⚠️",
        Severity::Note => "ℹ️",
    }
}

fn hedge(finding: &Finding) -> &'static str {
    match finding.certainty {
        Certainty::Certain => "",
        Certainty::Likely => " (likely)",
        Certainty::Possible => " (possible)",
    }
}

/// Each label becomes a comment on its line.
fn picture(excerpt: &Excerpt) -> String {
    let mut lines: Vec<_> = excerpt.text.lines().map(str::to_owned).collect();
    let line_of = |offset| excerpt.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    for (range, label) in &excerpt.labels {
        if let Some(line) = lines.get_mut(line_of(range.start)) {
            *line += &format!("  # ← {}", label.replace('`', ""));
        }
    }
    if let Some(first) = excerpt.first_line {
        let line = first + excerpt.labels.first().map_or(0, |(range, _)| line_of(range.start));
        lines.insert(0, format!("# {}:{line}", excerpt.name));
    }
    block("hcl", &lines)
}

fn pictures(findings: &[&Finding]) -> String {
    let subjects = findings.iter().filter_map(|finding| finding.excerpts.first());
    let fullest = subjects.min_by_key(|excerpt| Reverse(excerpt.labels.len()));
    let mut drawn: Vec<&Excerpt> = Vec::new();
    for excerpt in fullest.into_iter().chain(findings.iter().flat_map(|finding| finding.excerpts.iter().skip(1))) {
        if drawn.len() < MOST_EXCERPTS && drawn.iter().all(|earlier| earlier.text != excerpt.text) {
            drawn.push(excerpt);
        }
    }
    drawn.into_iter().map(picture).collect()
}

fn field(label: &str, sentences: &[impl AsRef<str>]) -> String {
    let text = sentences.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" ");
    if text.is_empty() { text } else { format!("**{label}:** {}\n\n", prose(&text)) }
}

impl Told<'_> {
    pub fn is_note(&self) -> bool {
        self.story.lead().severity == Severity::Note && !self.story.lead().blocks
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.story.findings.iter().chain(self.others.iter().flat_map(|(_, findings)| findings)).copied()
    }

    fn heading(&self, name_stacks: bool) -> String {
        let lead = self.story.lead();
        let mut stacks: Vec<_> = self.others.iter().map(|(plan, _)| plan.name()).collect();
        stacks.retain(|name| *name != self.plan.name());
        stacks.dedup();
        let place = match (name_stacks, stacks.len()) {
            (false, _) => String::new(),
            (true, 0) => format!(" in {}", code(words::name(self.plan))),
            (true, more) => format!(" in {} and {}", code(words::name(self.plan)), plural(more, "more stack")),
        };
        format!("### {} {}{}{place}\n\n", icon(lead), prose(&lead.rule), hedge(lead))
    }

    fn others(&self, name_stacks: bool, most: usize) -> String {
        let line = |(plan, findings): &(&PlanOutcome, Vec<&Finding>)| {
            let stack = name_stacks.then(|| code(words::name(plan)));
            let address = findings.first().and_then(|finding| finding.address.as_deref()).map(code);
            let acceptable = findings.iter().filter(|finding| finding.accept.is_some());
            let fingerprints = acceptable.map(|finding| format!("fingerprint {}", code(&finding.fingerprint)));
            stack.into_iter().chain(address).chain(fingerprints).collect::<Vec<_>>().join(" · ")
        };
        folded(&format!("{} more like this", self.others.len()), &list(self.others.iter().map(line), most))
    }

    /// No list in it is longer than `most`.
    pub fn tell(&self, name_stacks: bool, most: usize) -> String {
        let (lead, findings) = (self.story.lead(), &self.story.findings);
        let detailed = self.story.detailed(false);
        let mut out = self.heading(name_stacks);
        // The empty element keeps a message from being read as the start of a list or a command.
        let guard =
            if lead.message.starts_with(|c: char| c.is_alphabetic() || c == '`') { "" } else { "<span></span>" };
        out += &format!("{guard}{}\n\n", prose(&lead.message));
        let further =
            |own: &&Finding| format!("{} **{}**{}: {}", icon(own), prose(&own.rule), hedge(own), prose(&own.message));
        out += &list(findings[1..].iter().map(further), most);
        if !self.is_note() {
            out += &pictures(&detailed);
        }
        out += &field("Why", &fold::causes(&detailed));
        out.extend(findings.iter().map(|finding| tree::draw(&finding.tree, most)));
        out += &field("Fix", &fold::advice(&detailed));
        let acceptable: Vec<_> = findings.iter().filter_map(|own| Some((&own.rule, own.accept.as_ref()?))).collect();
        for (rule, accept) in acceptable.iter().take(most) {
            let which = if findings.len() > 1 { format!(" {}", prose(rule)) } else { String::new() };
            out += &field(&format!("To accept{which}"), &[accept]);
        }
        out + &self.others(name_stacks, most)
    }
}

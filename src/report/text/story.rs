//! The findings about one resource: what will happen, where, why, and the safe way.

use super::excerpt;
use super::page::{Ink, Page};
use crate::outcome::{Branch, Certainty, Finding, Severity};
use crate::report::fold::{Story, connectors};

const MOST_BRANCHES: usize = 12;
const MOST_ALIKE_NAMED: usize = 8;

fn heading(page: &mut Page, finding: &Finding) {
    let hedge = match finding.certainty {
        Certainty::Certain => "",
        Certainty::Likely => " (likely)",
        Certainty::Possible => " (possible)",
    };
    let tag = page.bold(finding.severity.into(), &format!("{}[{}]", finding.severity.name(), finding.rule));
    page.paragraph(&format!("{tag}{hedge}: "), 2, &finding.message);
}

pub fn tree(page: &mut Page, indent: usize, branches: &[Branch]) {
    let rails = connectors(&branches.iter().map(|branch| branch.depth).collect::<Vec<_>>());
    let shown = page.room(branches.len(), MOST_BRANCHES);
    for (branch, rail) in branches.iter().zip(rails).take(shown) {
        page.line(&format!("{:indent$}{rail}{}  {}", "", page.bold(Ink::Plain, &branch.address), branch.text));
    }
    page.rest(indent, branches.len() - shown);
}

pub fn tell(page: &mut Page, story: &Story<'_>) {
    story.findings.iter().for_each(|finding| heading(page, finding));
    let lead = story.lead();
    if lead.severity > Severity::Note || lead.blocks || page.style.verbose {
        // The findings share a subject, so one picture of it serves, and the others add only other places.
        let mut drawn = Vec::new();
        for (at, finding) in story.findings.iter().enumerate() {
            for picture in finding.excerpts.iter().skip(usize::from(at > 0 && !drawn.is_empty())) {
                if !drawn.contains(&&picture.text) {
                    drawn.push(&picture.text);
                    page.line(&excerpt::draw(picture, page.style));
                }
            }
        }
    }
    let mut said = Vec::new();
    for why in story.findings.iter().flat_map(|finding| &finding.why) {
        if !said.contains(&why) {
            page.field(Ink::Plain, if said.is_empty() { "why" } else { "" }, why);
            said.push(why);
        }
    }
    story.findings.iter().for_each(|finding| tree(page, 9, &finding.tree));
    for help in story.findings.iter().map(|finding| &finding.help) {
        if !help.is_empty() && !said.contains(&help) {
            page.field(Ink::Green, "fix", help);
            said.push(help);
        }
    }
    for finding in &story.findings {
        if let Some(accept) = &finding.accept {
            let rule = if story.findings.len() > 1 { format!(" ({})", finding.rule) } else { String::new() };
            page.field(Ink::Plain, "accept", &format!("{accept}{rule}"));
        }
    }
    if !story.alike.is_empty() {
        page.field(lead.severity.into(), "also", &format!("{} more like this:", story.alike.len()));
        let shown = page.room(story.alike.len(), MOST_ALIKE_NAMED);
        for address in story.alike.iter().take(shown).filter_map(|finding| finding.address.as_ref()) {
            page.line(&format!("{:9}{address}", ""));
        }
        page.rest(9, story.alike.len() - shown);
    }
    page.gap();
}

//! The answer of `planlint why` as a Mermaid flowchart.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::outcome::Explanation;

/// Mermaid reads `#NNN;` as a character, which leaves nothing in a label that could be syntax or markup.
fn label(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || " ._-".contains(c);
    text.chars().map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

pub fn render(explanations: &[Explanation]) -> String {
    let mut chart = String::from("flowchart TD\n");
    let mut nodes: FxHashMap<&str, usize> = FxHashMap::default();
    let mut edges = BTreeSet::new();
    for explanation in explanations {
        let mut above: Vec<usize> = Vec::new();
        for branch in &explanation.tree {
            let (fate, cause) = branch.text.split_once(": ").unwrap_or((&branch.text, ""));
            let next = nodes.len();
            let node = *nodes.entry(&branch.address).or_insert(next);
            if node == next {
                chart += &format!("  n{node}[\"{}<br/>{}\"]\n", label(&branch.address), label(fate));
            }
            above.truncate(branch.depth);
            if let Some(parent) = above.last().filter(|parent| edges.insert((**parent, node))) {
                let cause =
                    if cause.is_empty() { String::new() } else { format!("|\"{}\"|", label(&cause.replace('`', ""))) };
                chart += &format!("  n{parent} -->{cause} n{node}\n");
            }
            above.push(node);
        }
        chart.extend(nodes.get(explanation.name.as_str()).map(|node| format!("  style n{node} stroke-width:3px\n")));
    }
    chart
}

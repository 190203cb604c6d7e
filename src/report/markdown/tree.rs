//! A cascade as a tree. In a large one, the instances that fall in the same way are one line with a count.

use rustc_hash::FxHashMap;

use super::escape::block;
use super::folded;
use crate::outcome::Branch;
use crate::report::fold::connectors;

const MOST_IN_VIEW: usize = 12;

struct Node<'a> {
    first: &'a Branch,
    count: usize,
    children: Vec<usize>,
}

/// The address with a star for each instance key.
fn stem(address: &str) -> String {
    let (mut stem, mut rest) = (String::new(), address);
    while let Some((name, key)) = rest.split_once('[')
        && let Some((_, after)) = key.split_once(if key.starts_with('"') { "\"]" } else { "]" })
    {
        stem.extend([name, "[*]"]);
        rest = after;
    }
    stem + rest
}

/// Depth first, as the branches are.
fn merge(branches: &[Branch]) -> Vec<(&Branch, usize)> {
    let (mut nodes, mut roots, mut above) = (Vec::<Node>::new(), Vec::new(), Vec::<usize>::new());
    let mut known = FxHashMap::default();
    for branch in branches {
        above.truncate(branch.depth);
        let parent = above.last().copied();
        let at = *known.entry((parent, stem(&branch.address), &branch.text)).or_insert_with(|| {
            let at = nodes.len();
            parent.map_or(&mut roots, |parent| &mut nodes[parent].children).push(at);
            nodes.push(Node { first: branch, count: 0, children: Vec::new() });
            at
        });
        nodes[at].count += 1;
        above.push(at);
    }
    let mut merged = Vec::new();
    roots.reverse();
    while let Some(at) = roots.pop() {
        merged.push((nodes[at].first, nodes[at].count));
        roots.extend(nodes[at].children.iter().rev());
    }
    merged
}

pub fn draw(branches: &[Branch], most: usize) -> String {
    let nodes =
        if branches.len() > MOST_IN_VIEW { merge(branches) } else { branches.iter().map(|own| (own, 1)).collect() };
    let rails = connectors(&nodes.iter().map(|(branch, _)| branch.depth).collect::<Vec<_>>());
    let line = |((branch, count), rail): (&(&Branch, usize), String)| {
        let name = if *count > 1 { format!("{count} × {}", stem(&branch.address)) } else { branch.address.clone() };
        format!("{rail}{name}  {}", branch.text.replace('`', ""))
    };
    let lines: Vec<_> = nodes.iter().zip(rails).map(line).collect();
    let part = |from: usize, to: usize| {
        let left: usize = nodes.iter().skip(to).map(|(_, count)| count).sum();
        let rest = (left > 0).then(|| format!("… and {left} more"));
        block("text", &lines.iter().take(to).skip(from).cloned().chain(rest).collect::<Vec<_>>())
    };
    match lines.len() {
        0 => String::new(),
        count if count <= MOST_IN_VIEW || most <= MOST_IN_VIEW => part(0, MOST_IN_VIEW.min(most)),
        _ => part(0, MOST_IN_VIEW) + &folded("The rest of the cascade", &part(MOST_IN_VIEW, most)),
    }
}

//! Sentences that several rules need: what happens to a resource, and why.

use super::{Finding, Spot};
use crate::facts::{Deferral, Facts, Id};
use crate::outcome::Certainty;
use crate::plan::{Action, Order, Path, Reason};

/// A sentence names this many things and counts the rest.
const MOST_NAMED: usize = 3;

/// The resource in backticks.
pub fn name(facts: &Facts<'_>, id: Id) -> String {
    format!("`{}`", facts[id].name())
}

pub fn noun<'a>(facts: &Facts<'a>, id: Id) -> &'a str {
    facts.entry(id).map_or("object", |entry| &entry.noun)
}

/// `a, b and c`, or `a, b, c and 4 more`.
pub fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let count = items.len();
    let mut named: Vec<_> = items.take(MOST_NAMED).collect();
    let last = if count > MOST_NAMED { Some(format!("{} more", count - MOST_NAMED)) } else { named.pop() };
    match last {
        Some(last) if !named.is_empty() => format!("{} and {last}", named.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub fn names(facts: &Facts<'_>, ids: &[Id]) -> String {
    list(ids.iter().map(|id| name(facts, *id)))
}

pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The word for one, or the word for several.
pub fn agree<'w>(count: usize, one: &'w str, several: &'w str) -> &'w str {
    if count == 1 { one } else { several }
}

/// Catalogue text as a sentence.
pub fn sentence(text: &str) -> String {
    let mut chars = text.trim_end_matches('.').chars();
    chars.next().map_or_else(String::new, |first| format!("{}{}.", first.to_uppercase(), chars.as_str()))
}

/// What the plan does to a resource, to follow "is".
pub fn fate(facts: &Facts<'_>, id: Id) -> &'static str {
    match facts[id].action {
        Action::Replace(_) if facts[id].conditional => "possibly replaced",
        Action::Replace(Order::DeleteFirst) => "replaced (deleted first, then created)",
        Action::Replace(Order::CreateFirst) => "replaced (created first, then deleted)",
        _ => short_fate(facts, id),
    }
}

pub fn short_fate(facts: &Facts<'_>, id: Id) -> &'static str {
    match facts[id].action {
        Action::Replace(_) => "replaced",
        Action::Delete => "deleted",
        Action::Create => "created",
        Action::Update => "updated in place",
        Action::Read => "read during the apply",
        Action::Forget => "forgotten",
        Action::Keep => "unchanged",
        Action::Unrecognised(_) => "changed in a way that planlint does not know",
    }
}

/// How sure it is that a planned delete happens at all.
pub fn happens(facts: &Facts<'_>, id: Id) -> Certainty {
    if facts[id].conditional { Certainty::Possible } else { Certainty::Certain }
}

/// "`size` changes from 1 to 2", with as much of the values as may be shown.
pub fn change(facts: &Facts<'_>, id: Id, path: &Path) -> String {
    let (resource, mask) = (&facts[id], &facts.mask);
    let (attribute, old, new) = (mask.path(resource, path), mask.before(resource, path), mask.after(resource, path));
    let vague = |text: &str| text.starts_with(['(', '{']);
    if resource.after.at(path).has_unknown() {
        let was = if vague(&old) { String::new() } else { format!(" (now {old})") };
        format!("`{attribute}`{was} is not known until apply")
    } else if resource.before.at(path).same(resource.after.at(path)) == Some(true) {
        format!("the provider sees a change in `{attribute}`")
    } else if vague(&old) && vague(&new) {
        format!("`{attribute}` changes")
    } else {
        format!("`{attribute}` changes from {old} to {new}")
    }
}

/// Why a resource is deleted or replaced, if the plan says.
pub fn cause(facts: &Facts<'_>, id: Id) -> Option<String> {
    let resource = &facts[id];
    let mut sources: Vec<_> = facts.causes_of(id).iter().map(|edge| edge.from).collect();
    sources.dedup();
    let hinted = match resource.reason {
        _ if resource.deposed.is_some() => "It is the old object of a replacement that never finished.",
        Some(Reason::Requested) => "The replacement was asked for when planning.",
        Some(Reason::Tainted) => "It is tainted: an earlier create failed, or someone marked it.",
        _ if !resource.forced_by.is_empty() => {
            let changes = list(resource.forced_by.iter().map(|path| change(facts, id, path)));
            let from = if sources.is_empty() {
                String::new()
            } else {
                format!(", since it comes from {}", names(facts, &sources))
            };
            return Some(format!("The replacement is forced because {changes}{from}."));
        }
        Some(Reason::Triggered) => super::advice::triggered(facts),
        Some(Reason::Provider) => "Its provider changes.",
        Some(Reason::NoBlock) => "Its block is no longer in the configuration.",
        Some(Reason::NoModule) => "Its module instance is no longer in the configuration.",
        Some(Reason::RepetitionChanged) => "Its block now uses another of `count`, `for_each` and neither.",
        Some(Reason::IndexGone) => "Its index is beyond the new `count`.",
        Some(Reason::KeyGone) => "Its key is no longer in `for_each`.",
        Some(Reason::Disabled) => "Its block is no longer enabled.",
        Some(Reason::InputUnknown | Reason::DependencyPending) | None => return None,
    };
    Some(hinted.to_owned())
}

/// Why a lookup waits for the apply.
pub fn deferred_by(facts: &Facts<'_>, read: Id) -> Option<String> {
    let (first, deferral) = facts.deferral(read);
    let culprit = deferral.culprit()?;
    let by = match deferral {
        Deferral::DependsOn { call: Some(depth), .. } => {
            format!("`depends_on` on `{}`", facts[first].parsed_address()?.modules.get(depth)?.prefix)
        }
        Deferral::DependsOn { .. } => format!("`depends_on` on {}", name(facts, first)),
        _ => format!("An argument of {}", name(facts, first)),
    };
    Some(format!("{by} makes the read wait for {}, which is {}.", name(facts, culprit), short_fate(facts, culprit)))
}

impl Finding {
    /// Explains and labels why the subject is deleted or replaced, and makes that part of the hazard.
    pub fn caused(mut self, facts: &Facts<'_>, id: Id) -> Self {
        let resource = &facts[id];
        self = self.why(cause(facts, id)).hazard(short_fate(facts, id));
        self = self.hazard(resource.deposed.as_deref().unwrap_or(""));
        for path in &resource.forced_by {
            let forced = format!("{}={}", facts.mask.path(resource, path), facts.mask.after(resource, path));
            self = self.hazard(forced).label(id, Spot::Attribute(path.clone()), "forces the replacement");
        }
        match resource.reason {
            _ if !resource.forced_by.is_empty() => self,
            Some(Reason::Triggered) => self.label(id, Spot::ReplaceTriggeredBy, "triggers the replacement"),
            _ => self.label(id, Spot::Block, short_fate(facts, id)),
        }
    }

    /// Labels the attributes that name the real object.
    pub fn naming(mut self, facts: &Facts<'_>, id: Id, text: &str) -> Self {
        let given = |path: &&Path| !facts[id].before.at(path).is_empty() || !facts[id].after.at(path).is_empty();
        let paths: Vec<_> = facts.naming_paths(id).into_iter().filter(given).collect();
        for (at, path) in paths.iter().enumerate().take(MOST_NAMED) {
            self = self.label(id, Spot::Attribute((*path).clone()), if at == 0 { text } else { "and this" });
        }
        if paths.is_empty() { self.label(id, Spot::Block, text) } else { self }
    }
}

/// "file "out/app.conf"": the object as people know it.
pub fn object(facts: &Facts<'_>, id: Id) -> String {
    let resource = &facts[id];
    let values = if resource.action == Action::Create { &resource.after } else { &resource.before };
    let paths = facts.naming_paths(id).into_iter().filter(|path| !values.at(path).is_empty());
    let shown =
        paths.map(|path| facts.mask.show(resource, path, values.at(path))).filter(|text| !text.starts_with(['(', '{']));
    let shown: Vec<_> = shown.take(MOST_NAMED + 1).collect();
    if shown.is_empty() { noun(facts, id).to_owned() } else { format!("{} {}", noun(facts, id), shown.join(" / ")) }
}

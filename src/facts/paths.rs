//! One file under a relative and an absolute path. A plan does not say where the engine runs.

use rustc_hash::FxHashMap;

use super::identity::Name;
use super::{Facts, Id, Side, key};
use crate::catalog::{Part, Spelling};
use crate::outcome::Certainty;

/// The keys of all relative paths, by what an absolute path to the same file would end in.
pub type RelativePaths = FxHashMap<String, String>;

fn ending(key: &str) -> &str {
    key.trim_start_matches("../")
}

fn is_absolute(key: &str) -> bool {
    key.starts_with('/') || key.get(1..3) == Some(":/")
}

impl<'a> Facts<'a> {
    /// The identity of a type that is named by a path alone.
    fn path_identity(&self, id: Id) -> Option<&'a [Part]> {
        let parts = &self.entry(id)?.identity[..];
        matches!(parts, [Part { spelling: Some(Spelling::Path), .. }]).then_some(parts)
    }

    fn path_key(&self, id: Id, side: Side) -> Option<String> {
        key::keys(self.path_identity(id)?, self.values(id, side)).pop()
    }

    /// The relative path in this plan that an absolute one ends in.
    fn relative_twin(&self, key: &str) -> Option<&String> {
        let index = || {
            let files =
                self.by_type().values().filter(|ids| ids.iter().take(1).any(|id| self.path_identity(*id).is_some()));
            let keys = files.flatten().flat_map(|id| [Side::Before, Side::After].map(|side| self.path_key(*id, side)));
            let mut keys: Vec<_> = keys.flatten().filter(|key| !is_absolute(key)).collect();
            // Of those with one ending, the path that climbs least comes last and wins.
            keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
            keys.into_iter().map(|key| (ending(&key).to_owned(), key)).collect()
        };
        let known = is_absolute(key).then(|| self.relative_paths.get_or_init(index))?;
        key.match_indices('/').find_map(|(at, _)| known.get(&key[at + 1..]))
    }

    /// A name as it is compared within this plan. `same_place` says how sure a match is.
    pub(super) fn comparable(&self, id: Id, (object, key): Name<'a>) -> Name<'a> {
        let twin = self.path_identity(id).and_then(|_| self.relative_twin(&key));
        (object, twin.cloned().unwrap_or(key))
    }

    /// How sure it is that two paths with one comparable name lead to one file.
    pub(super) fn same_folder(&self, a: (Id, Side), b: (Id, Side)) -> Option<Certainty> {
        let path = |(id, side)| self.path_key(id, side).or_else(|| self.path_key(id, Side::Before));
        let Some((a, b)) = path(a).zip(path(b)).filter(|(a, b)| a != b) else { return Some(Certainty::Certain) };
        match (self.relative_twin(&a), self.relative_twin(&b)) {
            (Some(one), Some(other)) if one == other => None,
            // A bare file name is at home in many folders.
            (Some(relative), None) | (None, Some(relative)) if [&a, &b].contains(&relative) => {
                Some(if ending(relative).contains('/') { Certainty::Likely } else { Certainty::Possible })
            }
            _ => Some(Certainty::Certain),
        }
    }
}

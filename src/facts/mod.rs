//! What follows from a plan, the catalogue and the source. Each index is built once, when first asked for.

mod condition;
mod mask;
mod secret_names;

use std::ops::Index;

use regex::Regex;

pub use condition::{holds, is_unset, surely};
pub use mask::{HIDDEN, Mask};

use crate::catalog::{Catalog, Entry, Role};
use crate::plan::{Action, Disposal, Plan, Resource, Schema};
use crate::source::Source;

/// A resource's place in `Plan::resources`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

/// What is known apart from any one plan.
#[derive(Debug, Default)]
pub struct Knowledge {
    pub catalog: Catalog,
    pub schema: Schema,
    /// Text that matches one of these is never printed.
    pub secret_patterns: Vec<Regex>,
}

pub struct Facts<'a> {
    pub plan: &'a Plan,
    pub catalog: &'a Catalog,
    pub schema: &'a Schema,
    pub source: Option<&'a Source<'a>>,
    pub mask: Mask<'a>,
    changes: Vec<Id>,
}

impl Index<Id> for Facts<'_> {
    type Output = Resource;

    fn index(&self, id: Id) -> &Resource {
        &self.plan.resources[id.0]
    }
}

impl<'a> Facts<'a> {
    pub fn new(plan: &'a Plan, knowledge: &'a Knowledge, source: Option<&'a Source<'a>>) -> Self {
        let Knowledge { catalog, schema, secret_patterns } = knowledge;
        let resources = &plan.resources;
        let mut changes: Vec<_> =
            (0..resources.len()).filter(|at| resources[*at].action != Action::Keep).map(Id).collect();
        changes.sort_by_key(|id| (&resources[id.0].address, &resources[id.0].deposed));
        Self { plan, catalog, schema, source, mask: Mask::new(plan, catalog, schema, secret_patterns), changes }
    }

    /// Like indexing, but the result outlives this borrow.
    pub fn resource(&self, id: Id) -> &'a Resource {
        &self.plan.resources[id.0]
    }

    /// Every resource, changed or not.
    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        (0..self.plan.resources.len()).map(Id)
    }

    /// Every resource whose action is not `Keep`, by address.
    pub fn changes(&self) -> impl Iterator<Item = Id> {
        self.changes.iter().copied()
    }

    pub fn entry(&self, id: Id) -> Option<&'a Entry> {
        self.catalog.get(&self[id].type_name).filter(|_| self[id].is_managed())
    }

    /// What losing the old object means. `None` for a type that the catalogue lacks.
    pub fn role(&self, id: Id) -> Option<Role> {
        let entry = self.entry(id)?;
        entry.role_when.iter().find(|case| surely(&case.when, &self[id].before)).map(|case| case.role).or(entry.role)
    }

    /// Whether the old object is really deleted. Being forgotten or retained is not that.
    pub fn destroys(&self, id: Id) -> bool {
        let resource = &self[id];
        let kept =
            |entry: &Entry| entry.delete_keeps || entry.retained_when.iter().any(|when| surely(when, &resource.before));
        resource.deletes() && resource.safeguards.disposal != Disposal::Retain && !self.entry(id).is_some_and(kept)
    }
}

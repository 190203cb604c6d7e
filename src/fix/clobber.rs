//! Routes around a deposed object whose delete would hit the live one.

use super::handover::{Adoption, adoption};
use super::script::{Script, flags, list};
use super::state::State;
use crate::facts::{Facts, Id};

pub const CURE: &str = "put a version or a hash of the content in the name, so that the old and the new object are two";

/// Where a resource's own `create_before_destroy` stands, for a sentence.
fn place(facts: &Facts<'_>, id: Id) -> Option<String> {
    let address = facts[id].parsed_address()?;
    let declared = facts.source?.block(&address.module_path(), address.block)?;
    let (part, flag) = declared.lifecycle("create_before_destroy")?;
    Some(format!(" ({}:{})", part.file.name, part.file.line_of(flag.span.start)))
}

pub fn is_downloaded(facts: &Facts<'_>, id: Id) -> bool {
    facts.source.zip(facts[id].parsed_address()).is_some_and(|(source, at)| source.is_downloaded(&at.module_path()))
}

/// For resources that ask for the create-first order themselves.
pub fn own_flag(script: &mut Script<'_, '_>, ids: &[Id]) {
    let facts = script.facts;
    let named = |id: &Id| {
        let block = facts[*id].block_address().unwrap_or_default();
        format!("`{block}`{}", place(facts, *id).unwrap_or_default())
    };
    let blocks: std::collections::BTreeSet<_> = ids.iter().map(named).collect();
    if !blocks.is_empty() {
        script.step(&format!(
            "Set `create_before_destroy = false` in {}. The old object then goes before the new one is written.",
            Vec::from_iter(blocks).join(", ")
        ));
        script.say(&format!("To keep the create-first order instead, {CURE}."));
    }
}

/// For the same in code that the user cannot edit. Nothing is deleted if the state forgets the old object.
pub fn forget_old(script: &mut Script<'_, '_>, ids: &[Id]) {
    if ids.is_empty() {
        return;
    }
    let facts = script.facts;
    script.step(&format!(
        "A downloaded module sets `create_before_destroy` on {}. Forget the old object, so that the create writes \
         over it and nothing is deleted.",
        list(ids.iter().map(|id| &facts[*id].address))
    ));
    ids.iter().for_each(|id| script.state_rm(facts[*id].old_address()));
}

/// No command drops a deposed object alone, so the live one is forgotten with it and then taken back.
/// Where that would lose track of another object, the delete goes ahead and a second apply repairs it.
pub fn leftover(script: &mut Script<'_, '_>, state: &State<'_, '_>, live: Id, deposed: &[Id]) {
    let facts = script.facts;
    let address = &facts[live].address;
    let together = state.at(address);
    let alone = together.len() == deposed.len() + 1 && deposed.iter().all(|id| together.contains(id));
    let target = flags("target", [address]);
    match adoption(facts, live, live).filter(|_| alone && facts[live].stays()) {
        Some(adoption) => {
            script.step(&format!(
                "A leftover deposed object is the same real object as `{address}`. Forget both, then take the object \
                 back. It is never deleted."
            ));
            script.state_rm(address);
            if let Adoption::Import(id) = adoption {
                script.say("Add this to the root module before you go on.");
                script.import(address, &id);
            }
        }
        None => {
            script.step(&format!(
                "Deleting the leftover deposed object deletes `{address}` too, and the second apply brings it back. \
                 It is missing in between, so choose the moment."
            ));
            script.apply_unchecked(&flags("target", state.targets(deposed)));
        }
    }
    script.apply(&target);
}

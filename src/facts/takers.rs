//! Creates whose name is unknown, and may be one that a delete in the same plan gives up.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Facts, Forecast, Id, Side, key};
use crate::catalog::Part;
use crate::outcome::Certainty;
use crate::plan::{Action, Address, Value};

/// Each delete is compared with this many blocks, which keeps the work linear.
const MOST_COMPARED: usize = 8;

/// The creates that agree on which parts of the name are unknown, and on the other parts.
#[derive(Default)]
struct Waiting {
    /// The first whose name need not be new.
    any: Option<Id>,
    /// One instance of each other block, by the blocks and types that its name is made from.
    by_input: FxHashMap<String, Vec<Id>>,
}

/// By kind of object and which parts are unknown, then by the key of the known parts.
type Index<'a> = BTreeMap<(&'a str, Vec<bool>), FxHashMap<String, Waiting>>;

fn known_keys(parts: &[Part], open: &[bool], values: &Value) -> Vec<String> {
    let given: Vec<_> = parts.iter().zip(open).filter(|(_, open)| !**open).map(|(part, _)| part.clone()).collect();
    key::keys(&given, values)
}

impl<'a> Facts<'a> {
    /// The attributes of a new object's name that are unknown and have no default.
    fn open_attributes(&self, id: Id) -> Vec<&'a str> {
        let parts = self.identities(id).next().map_or(&[][..], |(_, parts)| parts);
        let open = parts.iter().filter(|part| part.default.is_none() && self[id].after.at(&part.path).has_unknown());
        open.map(|part| part.path.root()).collect()
    }

    /// How an old object's dependencies would list an input: by its block, or by its type if it is new.
    fn recorded_as(&self, input: Id) -> Vec<String> {
        let resource = &self[input];
        if resource.action == Action::Create {
            return vec![resource.type_name.clone()];
        }
        let addresses = std::iter::once(&resource.address).chain(&resource.previous_address);
        addresses.filter_map(|address| Some(Address::parse(address)?.without_keys())).collect()
    }

    fn waiting(&self, kinds: &FxHashSet<&str>) -> Index<'a> {
        let mut index = Index::new();
        let block = |id: Id| self[id].parsed_address().map(|address| address.without_keys());
        for id in self.changes().filter(|id| self[*id].action == Action::Create) {
            let Some((object, parts)) = self.identities(id).next().filter(|(object, _)| kinds.contains(object)) else {
                continue;
            };
            let attributes = self.open_attributes(id);
            let Some(forecast) = attributes.iter().map(|name| self.forecast(id, name)).max() else { continue };
            let open: Vec<_> = parts.iter().map(|part| self[id].after.at(&part.path).has_unknown()).collect();
            let keys = known_keys(parts, &open, &self[id].after);
            let by_key = index.entry((object, open)).or_default();
            for key in keys {
                let waiting = by_key.entry(key).or_default();
                if forecast < Forecast::ProbablyDiffers {
                    waiting.any.get_or_insert(id);
                    continue;
                }
                let inputs = attributes.iter().flat_map(|name| self.inputs(id, name).found.clone());
                for recorded in inputs.flat_map(|input| self.recorded_as(input.from)) {
                    let takers = waiting.by_input.entry(recorded).or_default();
                    if takers.len() < MOST_COMPARED && takers.last().is_none_or(|last| block(*last) != block(id)) {
                        takers.push(id);
                    }
                }
            }
        }
        index
    }

    /// A name is new only if what changes in it was a visible part of the old one.
    fn taker_among(&self, old: Id, waiting: &Waiting) -> Option<Id> {
        let recorded = self[old].depends_on.iter().flat_map(|block| {
            std::iter::once(block.as_str()).chain(Address::parse(block).map(|address| address.type_name))
        });
        let related = recorded.filter_map(|name| waiting.by_input.get(name)).flatten().copied();
        let may_repeat = |id: &Id| {
            self.open_attributes(*id).iter().all(|name| self.forecast_against(*id, name, old) < Forecast::Differs)
        };
        related.take(MOST_COMPARED).find(may_repeat).or(waiting.any)
    }

    /// Where a `count` grows or shrinks, an instance with an unknown name may get that of a neighbour.
    fn shifted(&self) -> Vec<(Id, Id)> {
        let mut blocks: BTreeMap<&str, Vec<Id>> = BTreeMap::new();
        for id in self.changes().filter(|id| self[*id].deposed.is_none() && self.entry(*id).is_some()) {
            let address = &self.resource(id).address;
            let counted = address.ends_with(']') && !address.ends_with("\"]");
            if let Some((block, _)) = address.rsplit_once('[').filter(|_| counted) {
                blocks.entry(block).or_default().push(id);
            }
        }
        let mut pairs = Vec::new();
        for ids in blocks.values() {
            let with = |action: Action| ids.iter().copied().filter(move |id| self[*id].action == action);
            let may_shift = |id: &Id| {
                let forecasts = self.open_attributes(*id).into_iter().map(|name| self.forecast(*id, name));
                self[*id].is_replaced() && forecasts.max().is_some_and(|most| most != Forecast::Fresh)
            };
            let Some(taker) = with(Action::Delete).next().and_then(|_| ids.iter().copied().rfind(may_shift)) else {
                continue;
            };
            pairs.extend(with(Action::Delete).filter(|id| self.destroys(*id)).map(|id| (id, taker)));
        }
        pairs
    }

    /// Pairs each destroyed object with a create whose name is partly unknown, need not be new, and agrees with
    /// the old name as far as it is known.
    pub fn possible_takers(&self) -> Vec<(Id, Id)> {
        let deleted: Vec<_> = self.destroyed().collect();
        let index = self.waiting(&deleted.iter().map(|id| self.object_kind(*id)).collect());
        let taker = |id: Id| {
            let (object, parts) = self.identities(id).next().filter(|_| !index.is_empty())?;
            let mut shapes = index.iter().filter(|((kind, _), _)| *kind == object);
            let taker = shapes.find_map(|((_, open), by_key)| {
                let keys = known_keys(parts, open, &self[id].before);
                keys.iter().find_map(|key| self.taker_among(id, by_key.get(key)?))
            })?;
            let gone = !self[id].is_replaced() || self.keeps_name(id) <= Some(Certainty::Possible);
            (gone && self.same_place((id, Side::Before), (taker, Side::After)).is_some()).then_some((id, taker))
        };
        deleted.into_iter().filter_map(taker).chain(self.shifted()).collect()
    }
}

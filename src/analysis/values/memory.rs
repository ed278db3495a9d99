//! What memory holds: a log of writes, searched backwards for the one that a load sees.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::{ScopeId, ScopeKind, State, Time, Trust, Values};
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::{Location, Locations, PointsTo};
use crate::ir::{ObjectId, Place, ProcId, Type};

/// How many unrelated writes a load looks past.
const MAX_SKIPPED_WRITES: usize = 48;

#[derive(Clone, Debug)]
pub(super) struct Store {
    pub address: Poly,
    pub size: i64,
    /// Lost unless it is an integer or a pointer.
    pub value: Poly,
    pub ty: Type,
    pub scope: ScopeId,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    time: Time,
    field: Option<u32>,
    /// An index into the stores; `None` for a write of which nothing more is known.
    store: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Log {
    Of(Location),
    /// Every write that a pointer from outside could see.
    Escaped,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Load {
    pub address: Poly,
    pub locations: Locations,
    pub field: Option<u32>,
    pub ty: Type,
}

impl Load {
    pub fn of_scalar(object: ObjectId, address: Sym, ty: Type) -> Self {
        Self { address: address.into(), locations: Locations::one(Location::Object(object)), field: None, ty }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Value(Poly),
    /// Whatever was there just after this time. Time 0 is the program's start.
    Since(Time),
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    logs: FxHashMap<Log, Vec<Entry>>,
    stores: Vec<Store>,
    pub last_write: Time,
    /// The states at a procedure's call sites, if those are all of its calls.
    pub callers: FxHashMap<ProcId, Vec<State>>,
    at_entry: Mutex<FxHashMap<(ProcId, Load), Content>>,
    /// The values given to contents that no store explains. The time is `Time::MAX` for what never changes.
    pub named: FxHashMap<(Poly, Type, Time), Poly>,
}

impl Memory {
    pub fn record(
        &mut self,
        points_to: &PointsTo,
        time: Time,
        cells: impl Iterator<Item = (Location, Option<u32>)>,
        store: Option<Store>,
    ) {
        let store = store.map(|store| {
            self.stores.push(store);
            self.stores.len() as u32 - 1
        });
        for (location, field) in cells {
            self.last_write = time;
            let escaped = points_to.has_escaped(location).then_some(Log::Escaped);
            for log in [Log::Of(location)].into_iter().chain(escaped) {
                self.logs.entry(log).or_default().push(Entry { time, field, store });
            }
        }
    }

    /// The last write in `times` that may touch what `load` reads.
    fn latest(&self, points_to: &PointsTo, load: &Load, times: std::ops::Range<Time>) -> Option<Entry> {
        let logs = load.locations.iter().flat_map(|location| match location {
            Location::Outside => [Some(Log::Escaped), None],
            _ => [Some(Log::Of(location)), points_to.has_escaped(location).then_some(Log::Of(Location::Outside))],
        });
        let last_in = |entries: &Vec<Entry>| {
            let earlier = entries[..entries.partition_point(|entry| entry.time < times.end)].iter().rev();
            let is_other_field = |entry: &Entry| entry.field.zip(load.field).is_some_and(|(a, b)| a != b);
            let mut candidates = earlier.take_while(|entry| entry.time >= times.start).enumerate();
            candidates
                .find(|(skipped, entry)| !is_other_field(entry) || *skipped > MAX_SKIPPED_WRITES)
                .map(|(_, entry)| *entry)
        };
        logs.flatten().filter_map(|log| last_in(self.logs.get(&log)?)).max_by_key(|entry| entry.time)
    }
}

impl Values {
    pub(super) fn content(&self, points_to: &PointsTo, load: &Load, state: &State) -> Content {
        let top = &self.scopes[self.scopes[state.scope].top];
        let mut before = state.time + 1;
        if load.locations.is_empty() {
            return Content::Since(state.time);
        }
        for skipped in 0.. {
            let Some(entry) = self.memory.latest(points_to, load, top.created..before) else { break };
            if let Some(start) = self.scopes.excluded_since(state.scope, entry.time) {
                before = start;
                continue;
            }
            let Some(store) = entry.store.map(|index| &self.memory.stores[index as usize]) else {
                return Content::Since(entry.time);
            };
            if store.address == load.address && store.ty == load.ty && self.scopes.dominates(store.scope, state.scope) {
                return Content::Value(store.value.clone());
            }
            if skipped > MAX_SKIPPED_WRITES || !self.misses(store, load) {
                return Content::Since(entry.time);
            }
            before = entry.time;
        }
        match top.kind {
            ScopeKind::Entry(proc) => self.content_at_entry(points_to, load, proc, top.created),
            _ => Content::Since(top.created),
        }
    }

    fn misses(&self, store: &Store, load: &Load) -> bool {
        let distance = self.symbols.fold(&(&store.address - &load.address), Trust::AnyBuild).as_const();
        let block = |address: &Poly| self.symbols.root(address).filter(|&root| self.symbols.block(root).is_some());
        distance.is_some_and(|distance| distance <= -store.size || load.ty.size().is_some_and(|size| distance >= size))
            || block(&store.address).zip(block(&load.address)).is_some_and(|(a, b)| a != b)
    }

    fn content_at_entry(&self, points_to: &PointsTo, load: &Load, proc: ProcId, entry: Time) -> Content {
        if self.symbols.born(&load.address) >= entry {
            return Content::Since(entry);
        }
        let Some(callers) = self.memory.callers.get(&proc) else {
            return Content::Since(entry);
        };
        let key = (proc, load.clone());
        if let Some(known) = self.memory.at_entry.lock().ok().and_then(|cache| cache.get(&key).cloned()) {
            return known;
        }
        let mut contents = callers.iter().map(|state| self.content(points_to, load, state));
        // Only the main program has no callers.
        let first = contents.next().unwrap_or(Content::Since(0));
        let content = if contents.all(|other| other == first) { first } else { Content::Since(entry) };
        if let Ok(mut cache) = self.memory.at_entry.lock() {
            cache.insert(key, content.clone());
        }
        content
    }

    /// What a place at an address holds, if the walk gave that a value, and whether a store explains it.
    pub fn content_of(
        &self,
        points_to: &PointsTo,
        address: Poly,
        place: &Place,
        state: &State,
    ) -> Option<(Poly, bool)> {
        self.content_in(points_to, address, (points_to.locations(place), place.field), place.ty, state)
    }

    /// The same for a field of some locations.
    pub fn content_in(
        &self,
        points_to: &PointsTo,
        address: Poly,
        (locations, field): (Locations, Option<u32>),
        ty: Type,
        state: &State,
    ) -> Option<(Poly, bool)> {
        let load = Load { address, locations, field, ty };
        match self.content(points_to, &load, state) {
            Content::Value(value) => Some((value, true)),
            Content::Since(time) => Some((self.memory.named.get(&(load.address, ty, time))?.clone(), false)),
        }
    }

    /// The address and the value of every store that the walk saw.
    pub fn stores(&self) -> impl Iterator<Item = (&Poly, &Poly)> {
        self.memory.stores.iter().map(|store| (&store.address, &store.value))
    }

    /// What a scalar variable in memory holds at a point of its procedure's home walk.
    pub fn stored_value(&self, points_to: &PointsTo, object: ObjectId, ty: Type, state: &State) -> Option<Poly> {
        let load = Load::of_scalar(object, *self.addresses.get(&object)?, ty);
        let unchanging = self.memory.named.get(&(load.address.clone(), ty, Time::MAX));
        unchanging.cloned().or_else(|| match self.content(points_to, &load, state) {
            Content::Value(value) => Some(value),
            Content::Since(time) => self.memory.named.get(&(load.address, ty, time)).cloned(),
        })
    }
}

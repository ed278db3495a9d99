//! What the whole program does with each name, as far as that decides how it is stored and passed.
//!
//! Fortran passes scalars by reference. Lowering copies them in and out instead, which keeps them
//! in registers for the analyses. That is the same program unless a dummy shares storage with
//! something else that the call touches, so such dummies are found here and keep their reference.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::{ClusterId, RoutineId, SymbolId, Symbols};
use super::syntax::{Attributes, Problem};

/// Some storage, coarsely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub base: Base,
    /// The component at the end of the path, unless that is a record too.
    pub part: Option<SymbolId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Variable(SymbolId),
    Cluster(ClusterId),
    /// Anything that a pointer may point to.
    Targets,
}

/// A variable, or a part of one, that a call passes.
#[derive(Clone, Copy, Debug)]
pub struct Passed {
    pub dummy: SymbolId,
    /// The first and the last name in its path.
    pub variable: SymbolId,
    pub last: SymbolId,
    pub key: Key,
    pub is_array: bool,
    pub is_element: bool,
    pub has_gaps: bool,
    /// Whether the dummy can reallocate or repoint it.
    pub shares_descriptor: bool,
}

#[derive(Debug)]
pub struct CallSite {
    pub caller: RoutineId,
    pub callee: RoutineId,
    pub passed: Vec<Passed>,
}

type Names = FxHashSet<SymbolId>;

#[derive(Debug, Default)]
pub struct Usage {
    /// Its value or its elements may change.
    pub modified: Names,
    /// It may be allocated, freed or pointed elsewhere.
    pub reshaped: Names,
    /// It may be pointed at other storage without an allocation.
    pub rebound: Names,
    /// Its elements may lie apart.
    pub has_gaps: Names,
    /// An internal procedure uses its host's variable.
    pub captured: Names,
    pub passed: Names,
    /// A scalar is handed to code that may take it for the start of an array.
    pub spilled: Names,
    /// A dummy that may share storage with something else that its procedure touches.
    pub shared: Names,
    /// It is an item of an input or output statement, here or in a callee.
    pub transferred: Names,
    /// The parts of COMMON of which LOC is taken, as to work out the length of a block.
    pub measured: FxHashSet<ClusterId>,
    /// Whether a library may hold an address or a procedure of the program, and use it in any later call.
    pub library_holds_addresses: bool,
    /// Whether code that is not read may extend a type, or call what it binds.
    pub is_open: bool,
    /// Whether a call through a binding or a procedure pointer component was not resolved.
    pub has_unresolved_bindings: bool,
    /// The storage that each routine itself names, and whether it writes it.
    pub touches: FxHashSet<(RoutineId, Key, bool)>,
    pub calls: Vec<CallSite>,
    /// For each pointer assignment: the last name in the target, and the pointer.
    pub links: Vec<(SymbolId, SymbolId)>,
    pub unreadable: FxHashMap<RoutineId, Problem>,
}

impl Key {
    fn overlaps(self, other: Self) -> bool {
        self.base == other.base && self.part.zip(other.part).is_none_or(|(a, b)| a == b)
    }
}

/// Adds to a set all that the edges lead to from it.
fn spread<T: Copy + Eq + Hash>(set: &mut FxHashSet<T>, edges: &FxHashMap<T, Vec<T>>) {
    let mut pending: Vec<T> = set.iter().copied().collect();
    while let Some(from) = pending.pop() {
        pending.extend(edges.get(&from).into_iter().flatten().filter(|&&to| set.insert(to)));
    }
}

fn graph<T: Eq + Hash>(edges: impl Iterator<Item = (T, T)>) -> FxHashMap<T, Vec<T>> {
    let mut graph: FxHashMap<T, Vec<T>> = FxHashMap::default();
    edges.for_each(|(from, to)| graph.entry(from).or_default().push(to));
    graph
}

impl Usage {
    /// Carries what each procedure does by itself across the calls.
    pub fn solved(mut self, symbols: &Symbols) -> Self {
        let calls = std::mem::take(&mut self.calls);
        for id in symbols.table.ids().filter(|&id| symbols[id].attributes.has(Attributes::HAS_INITIAL_TARGET)) {
            self.rebound.insert(id);
            self.has_gaps.extend(symbols[id].takes_gaps().then_some(id));
        }
        let passed = || calls.iter().flat_map(|call| &call.passed);
        let descriptors = || passed().filter(|each| each.shares_descriptor);
        let both_ways = || descriptors().flat_map(|each| [(each.dummy, each.last), (each.last, each.dummy)]);
        let upward = graph(passed().map(|each| (each.dummy, each.variable)));
        spread(&mut self.modified, &upward);
        let flat = passed().filter(|each| symbols[each.dummy].dimensions.len() == 1);
        spread(&mut self.transferred, &graph(flat.map(|each| (each.dummy, each.variable))));
        spread(&mut self.reshaped, &graph(descriptors().map(|each| (each.dummy, each.last))));
        spread(&mut self.rebound, &graph(both_ways()));
        let takes_gaps = |each: &&Passed| each.is_array && symbols[each.dummy].takes_gaps();
        self.has_gaps.extend(passed().filter(takes_gaps).filter(|each| each.has_gaps).map(|each| each.dummy));
        let inherited = passed().filter(takes_gaps).map(|each| (each.last, each.dummy));
        spread(&mut self.has_gaps, &graph(inherited.chain(both_ways()).chain(self.links.iter().copied())));
        let scalars = || passed().filter(|each| symbols[each.dummy].dimensions.is_empty());
        self.spilled
            .extend(passed().filter(|each| !symbols[each.dummy].dimensions.is_empty()).map(|each| each.variable));
        spread(&mut self.spilled, &upward);
        let mut in_array: Names = scalars().filter(|each| each.is_element).map(|each| each.dummy).collect();
        spread(&mut in_array, &graph(scalars().map(|each| (each.variable, each.dummy))));
        self.shared.extend(in_array.intersection(&self.spilled));
        self.shared.extend(scalars().filter(|each| each.is_array).map(|each| each.dummy));
        self.find_shared(&calls, symbols);
        self
    }

    fn find_shared(&mut self, calls: &[CallSite], symbols: &Symbols) {
        let callers = graph(calls.iter().map(|call| (call.callee, call.caller)));
        let mut touches: FxHashMap<Base, Vec<(RoutineId, Key, bool)>> = FxHashMap::default();
        self.touches.iter().for_each(|&touch| touches.entry(touch.1.base).or_default().push(touch));
        // Storage that a routine changes through a callee's dummy counts as written there.
        for (call, each) in calls.iter().flat_map(|call| call.passed.iter().map(move |each| (call, each))) {
            if self.modified.contains(&each.dummy) {
                touches.entry(each.key.base).and_modify(|all| all.push((call.caller, each.key, true)));
            }
        }
        let mut reaching: FxHashMap<(Key, bool), FxHashSet<RoutineId>> = FxHashMap::default();
        let mut inherited = Vec::new();
        for call in calls {
            let is_modified = |each: &Passed| self.modified.contains(&each.dummy);
            for (position, each) in call.passed.iter().enumerate() {
                let others = || call.passed.iter().enumerate().filter(|other| other.0 != position).map(|other| other.1);
                let meets_argument =
                    others().any(|other| each.key.overlaps(other.key) && (is_modified(each) || is_modified(other)));
                // A callee that only reads its dummy is in trouble only if it writes the variable.
                let meets_variable = touches.get(&each.key.base).is_some_and(|touches| {
                    let routines = reaching.entry((each.key, is_modified(each))).or_insert_with(|| {
                        let direct =
                            touches.iter().filter(|touch| each.key.overlaps(touch.1) && (touch.2 || is_modified(each)));
                        let mut routines = direct.map(|touch| touch.0).collect();
                        spread(&mut routines, &callers);
                        routines
                    });
                    routines.contains(&call.callee)
                });
                if meets_argument || meets_variable {
                    self.shared.insert(each.dummy);
                }
                let is_scalar = symbols[each.variable].dimensions.is_empty();
                if is_scalar || is_modified(each) || others().any(is_modified) {
                    inherited.push((each.variable, each.dummy));
                }
            }
        }
        spread(&mut self.shared, &graph(inherited.into_iter()));
    }
}

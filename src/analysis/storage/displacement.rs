//! Where pointers stand in their blocks.
//!
//! The runtime finds a block by any address inside it. C keeps a pointer inside its block or just past it, but old code moves
//! one below the start, to count from 1. Each pointer that is assigned, passed or returned shows its offset from an earlier one.
//! The offsets into one allocation together say which element of such a pointer is surely inside.

use rustc_hash::{FxHashMap, FxHashSet};

use super::StorageFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::Location;
use crate::analysis::values::{Origin, PhiKind, Trust, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Displacement {
    Forward,
    /// By at most this many bytes.
    Backward(i64),
    Unknown,
}

/// An allocation without an entry has pointers only to its start.
#[derive(Debug, Default)]
pub struct Displacements(FxHashMap<Location, Displacement>);

impl Displacements {
    pub fn new(values: &Values) -> Self {
        let mut worst: FxHashMap<Location, Displacement> = FxHashMap::default();
        for pointer in &values.displaced {
            let Some((root, offset)) = values.symbols.split(&pointer.value) else { continue };
            let cases = at_each_call(values, &offset);
            let Some(own) = cases.iter().map(|case| displacement_of(values, case, pointer.is_new)).max() else {
                continue;
            };
            for location in values.symbols[root].targets.iter() {
                worst.entry(location).and_modify(|known| *known = own.max(*known)).or_insert(own);
            }
        }
        Self(worst)
    }
}

/// An offset in the terms of each call of the procedure whose parameters it has.
fn at_each_call(values: &Values, offset: &Poly) -> Vec<Poly> {
    let calls = offset.symbols().find_map(|sym| match &values.symbols[sym].origin {
        Origin::Phi(kind @ PhiKind::Calls(_), incoming) => Some((*kind, incoming.len())),
        _ => None,
    });
    match calls {
        Some((kind, count)) => (0..count).map(|site| values.symbols.at_call(offset, kind, site)).collect(),
        None => vec![offset.clone()],
    }
}

fn displacement_of(values: &Values, offset: &Poly, is_new: bool) -> Displacement {
    let symbols = &values.symbols;
    let first = |sym: Sym| match symbols[sym].origin {
        Origin::Index(run) => Some(values.runs[run].index.as_ref()?.bounds()[0].clone()),
        _ => None,
    };
    let subtracts = |poly: &Poly| poly.terms().iter().any(|term| term.1 < 0);
    let least = symbols.fold(&offset.substitute(first).substitute(first), Trust::AnyBuild);
    let falls = subtracts(&offset.filter(|term| term.iter().any(|&sym| first(sym).is_some())));
    if !falls && (!subtracts(&least) || symbols.range(&least).0 >= 0) {
        return Displacement::Forward;
    }
    match symbols.fold(&least, Trust::ThisBuild).as_const() {
        Some(bytes) if !falls && bytes < 0 => Displacement::Backward(-bytes),
        Some(_) if !falls => Displacement::Forward,
        // Only the code that allocates a block moves it by a lower bound. Elsewhere `&u[n - 1]` is an element.
        _ if is_new => Displacement::Unknown,
        _ => Displacement::Forward,
    }
}

impl StorageFacts<'_> {
    /// The bytes from a root to an address that is in its block, or just past it.
    pub fn bytes_to_inside(&self, root: Sym) -> Option<i64> {
        match self.offset_in_block(root).and_then(|offset| offset.as_const()) {
            Some(offset) => Some((-offset).max(0)),
            None => self.bytes_to_inside_any(root),
        }
    }

    /// The same for every pointer into the storage that a root may point into.
    pub fn bytes_to_inside_any(&self, root: Sym) -> Option<i64> {
        let symbol = &self.values.symbols[root];
        if symbol.targets.is_empty() || symbol.targets.contains(Location::Outside) {
            return None;
        }
        match symbol.targets.iter().filter_map(|location| self.displacements.0.get(&location)).max() {
            None | Some(Displacement::Forward) => Some(0),
            Some(Displacement::Backward(bytes)) => Some(*bytes),
            Some(Displacement::Unknown) => None,
        }
    }

    /// Whether every pointer into the storage that a root may point into stands at its start.
    pub(super) fn is_never_displaced(&self, root: Sym) -> bool {
        let targets = &self.values.symbols[root].targets;
        let is_unmoved = |location| location != Location::Outside && !self.displacements.0.contains_key(&location);
        !targets.is_empty() && targets.iter().all(is_unmoved)
    }

    /// How far a root lies from the start of its block, if that is the same on all paths.
    pub fn offset_in_block(&self, root: Sym) -> Option<Poly> {
        let symbols = &self.values.symbols;
        let (mut pending, mut seen, mut found) = (vec![(root, Poly::from(0))], FxHashSet::default(), None::<Poly>);
        let mut visited = FxHashSet::default();
        while let Some((next, offset)) = pending.pop() {
            if !seen.insert((next, offset.clone())) {
                continue;
            }
            if !visited.insert(next) {
                return None;
            }
            match &symbols[next].origin {
                Origin::Phi(_, incoming) => {
                    pending.extend(
                        incoming
                            .iter()
                            .filter_map(|value| symbols.split(value))
                            .map(|(root, more)| (root, more + &offset)),
                    );
                }
                origin if matches!(origin, Origin::Block(_)) || self.is_never_displaced(next) => {
                    if *found.get_or_insert(offset.clone()) != offset {
                        return None;
                    }
                }
                _ => return None,
            }
        }
        found.map(|offset| symbols.fold(&offset, Trust::AnyBuild))
    }
}

//! COMMON and EQUIVALENCE. Variables that overlap in any program unit are one piece of storage; all others are apart.
//!
//! Old code declares an array too short and lets it run on over what follows, as in `COMMON W(1)`. Such an array
//! counts as reaching the end of its block.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, ScopeId, SymbolId, Symbols};
use crate::front::fortran::syntax::{Problem, Term};
use crate::ir::ids;

ids!(ClusterId);

/// A run of bytes that no variable crosses the ends of.
#[derive(Debug)]
pub struct Cluster<'a> {
    /// Its COMMON block, if it is in one.
    pub block: Option<&'a str>,
    /// Where it lies in that block.
    pub start: i64,
    pub size: i64,
    pub members: Vec<SymbolId>,
    /// Whether it is the same scalar in every unit, and has one name in each.
    pub is_scalar: bool,
}

/// A COMMON block, or the variables that are equivalenced to a local one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Area<'a> {
    Common(&'a str),
    Around(SymbolId),
}

type Places<'a> = FxHashMap<SymbolId, (Area<'a>, i64)>;

impl<'a> Symbols<'a> {
    pub(super) fn lay_out(&mut self) {
        let mut areas: BTreeMap<Area, Vec<(i64, i64, SymbolId)>> = BTreeMap::new();
        for scope in self.scopes.ids() {
            let places = self.places_in(scope).and_then(|places| {
                let extent = |(symbol, (area, start)): (SymbolId, (Area<'a>, i64))| {
                    Some((area, (start, start + self.constant_size(symbol)?, symbol)))
                };
                places.into_iter().map(extent).collect::<Option<Vec<_>>>()
            });
            match places.filter(|_| self.scopes[scope].commons.iter().all(|member| !self[member.1].has_descriptor())) {
                Some(places) => {
                    places.into_iter().for_each(|(area, extent)| areas.entry(area).or_default().push(extent))
                }
                None => self.give_up_on_layout(scope),
            }
        }
        for (area, mut members) in areas {
            members.sort();
            self.extend_open_arrays(area, &mut members);
            let mut rest = &members[..];
            while let Some(&(start, mut end, _)) = rest.first() {
                let overlaps = |member: &&(i64, i64, SymbolId)| {
                    let overlaps = member.0 < end || member.0 == start;
                    end = if overlaps { end.max(member.1) } else { end };
                    overlaps
                };
                let cluster;
                (cluster, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
                self.add_cluster(area, start, end, cluster);
            }
        }
    }

    /// Lets each array that is declared too short reach the end of its area.
    fn extend_open_arrays(&mut self, area: Area<'a>, members: &mut [(i64, i64, SymbolId)]) {
        let area_end = members.iter().map(|member| member.1).max().unwrap_or(0);
        let starts: FxHashSet<i64> = members.iter().map(|member| member.0).collect();
        let mut ends: FxHashMap<ScopeId, i64> = FxHashMap::default();
        for &(_, end, id) in members.iter() {
            ends.entry(self[id].scope).and_modify(|last| *last = end.max(*last)).or_insert(end);
        }
        for (_, end, id) in members {
            let Some(slowest) = self[*id].dimensions.last() else { continue };
            // A unit may also leave out the last members of a block, and then ends where one of them starts.
            let ends_midway = matches!(area, Area::Common(_))
                && *end == ends[&self[*id].scope]
                && *end < area_end
                && !starts.contains(end);
            if ends_midway || matches!(slowest.value, Term::Int(1, _)) {
                (*end, self.table[*id].is_open_ended) = (area_end, true);
            }
        }
    }

    /// A scope whose layout is not known cannot be read, and neither can a scope that sees its variables.
    fn give_up_on_layout(&mut self, scope: ScopeId) {
        for id in self.scopes.ids() {
            let sees_them = id == scope || self.scopes[id].names.values().any(|&symbol| self[symbol].scope == scope);
            if sees_them {
                let at = self.scopes[id].routine.map(|routine| self.routines[routine].unit.at).unwrap_or_default();
                let cause = "a COMMON block or an EQUIVALENCE whose layout is not known".into();
                self.scopes[id].problem.get_or_insert(Problem { at, cause });
            }
        }
    }

    fn add_cluster(&mut self, area: Area<'a>, start: i64, end: i64, extents: &[(i64, i64, SymbolId)]) {
        let members: Vec<SymbolId> = extents.iter().map(|member| member.2).collect();
        let kind = self.kind_of(members[0]);
        let mut scopes: Vec<ScopeId> = members.iter().map(|&member| self[member].scope).collect();
        scopes.sort();
        let is_scalar = scopes.windows(2).all(|pair| pair[0] != pair[1])
            && !matches!(kind, Kind::Character(_) | Kind::Record(_))
            && extents.iter().all(|&(at, _, member)| {
                at == start && self[member].dimensions.is_empty() && self.kind_of(member) == kind
            });
        let block = if let Area::Common(name) = area { Some(name) } else { None };
        let cluster = self.clusters.push(Cluster { block, start, size: end - start, members, is_scalar });
        extents.iter().for_each(|&(at, _, member)| self.table[member].placement = Some((cluster, at - start)));
    }

    /// Where each of a scope's COMMON and EQUIVALENCE variables starts.
    fn places_in(&mut self, scope: ScopeId) -> Option<Places<'a>> {
        let (mut places, mut ends) = (Places::default(), FxHashMap::<&str, u64>::default());
        for &(block, member) in &self.scopes[scope].commons {
            let end = ends.entry(block).or_default();
            let start = end.next_multiple_of(self.alignment_of(member));
            *end = start.checked_add(self.constant_size(member)? as u64).filter(|&end| end < 1 << 56)?;
            places.insert(member, (Area::Common(block), start as i64));
        }
        for set in self.scopes[scope].equivalences.clone() {
            let members: Vec<(SymbolId, i64)> =
                set.iter().map(|member| self.equivalenced(scope, member)).collect::<Option<_>>()?;
            for pair in members.windows(2) {
                let [first, second] = [pair[0], pair[1]].map(|(symbol, offset)| {
                    let (area, start) = *places.entry(symbol).or_insert((Area::Around(symbol), 0));
                    (area, start + offset)
                });
                // COMMON sorts first, and stays where it is.
                let (kept, moved) = (first.min(second), first.max(second));
                (kept.0 != moved.0 && matches!(moved.0, Area::Around(_)) || kept == moved).then_some(())?;
                let shift = Some(kept.1 - moved.1).filter(|shift| shift.abs() < 1 << 48)?;
                places
                    .values_mut()
                    .filter(|place| place.0 == moved.0)
                    .for_each(|place| *place = (kept.0, place.1 + shift));
            }
        }
        Some(places)
    }

    /// A member of an EQUIVALENCE set, and the offset of the element that it names.
    fn equivalenced(&mut self, scope: ScopeId, member: &'a Term) -> Option<(SymbolId, i64)> {
        let Term::Path(parts) = member else { return None };
        let symbol = self.local(scope, &parts[0].name);
        let (mut offset, mut stride, bounds) = (0, self.size_of(self.kind_of(symbol))?, self.constant_bounds(symbol)?);
        self.constant_size(symbol)?;
        for (dimension, subscript) in parts[0].lists.iter().flat_map(|list| list.iter().enumerate()) {
            let (first, [lower, extent], step) = match &subscript.value {
                Term::Triplet(substring) => (substring[0].as_ref(), [1, 1], 1),
                index => (Some(index), *bounds.get(dimension)?, stride),
            };
            offset += first
                .map_or(Some(1), |first| self.evaluate(scope, first))?
                .checked_sub(lower)?
                .checked_mul(step)
                .filter(|part| part.unsigned_abs() < 1 << 48)?;
            stride = stride.checked_mul(extent)?;
        }
        Some((symbol, offset))
    }
}

//! Roots that may be one block within a procedure. They move to and from the device as a group.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::algebra::Sym;
use crate::analysis::Facts;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::sections::{NamesInScope, Section};
use crate::analysis::set::Set;
use crate::ir::StmtId;
use crate::plan::data::usage::{Fence, Source, Touch, Usage};

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// What its roots may be in one call of the procedure.
    pub sources: Set<Sym>,
    pub targets: Locations,
    /// In source order. A fence that covers the group is among them, as a barrier.
    pub touches: Vec<Touch>,
}

/// The groups that have a touch which `is_seed`, and the touches that belong to none.
pub fn form(
    facts: &Facts,
    touches: Vec<Touch>,
    fences: &[(StmtId, Fence)],
    is_seed: impl Fn(&Touch) -> bool,
) -> (Vec<Group>, Vec<Touch>) {
    if !touches.iter().any(&is_seed) {
        return (Vec::new(), touches);
    }
    let symbols = &facts.values.symbols;
    let mut sources_of: FxHashMap<Sym, Set<Sym>> = FxHashMap::default();
    for touch in &touches {
        sources_of.entry(touch.root).or_insert_with(|| {
            Some(facts.sources_in_call(touch.root))
                .filter(|sources| !sources.is_empty())
                .unwrap_or(Set::one(touch.root))
        });
    }
    let all: Set<Sym> = sources_of.values().flat_map(Set::iter).collect();
    let all = all.as_slice();
    let position = |sym: Sym| all.partition_point(|&other| other < sym);
    let mut sets = UnionFind::<usize>::new(all.len());
    for sources in sources_of.values() {
        sources.as_slice().windows(2).for_each(|pair| _ = sets.union(position(pair[0]), position(pair[1])));
    }
    // Only roots that share a location, or that unknown code may reach, can be one block.
    let locations_of = |root: Sym| -> Locations {
        let is_escaped = symbols[root].targets.iter().any(|location| facts.points_to.has_escaped(location));
        symbols[root].targets.iter().chain(is_escaped.then_some(Location::Outside)).collect()
    };
    let mut by_location: BTreeMap<Location, Vec<usize>> = BTreeMap::new();
    for (at, &root) in all.iter().enumerate() {
        locations_of(root).iter().for_each(|location| by_location.entry(location).or_default().push(at));
    }
    let everything: Vec<usize> = (0..all.len()).collect();
    for (at, &unknown) in all.iter().enumerate().filter(|(_, sym)| symbols.block(**sym).is_none()) {
        let related = locations_of(unknown).into_iter().map(|location| &by_location[&location]);
        for &other in related.chain(symbols[unknown].targets.is_empty().then_some(&everything)).flatten() {
            if !sets.equiv(at, other) && !facts.are_distinct(unknown, all[other]) {
                sets.union(at, other);
            }
        }
    }
    let set_of = |touch: &Touch| sets.find(position(sources_of[&touch.root].as_slice()[0]));
    let (mut groups, mut group_of, mut loose) = (Vec::<Group>::new(), vec![None; all.len()], Vec::new());
    for touch in touches.iter().filter(|touch| is_seed(touch)) {
        group_of[set_of(touch)].get_or_insert_with(|| {
            groups.push(Group::default());
            groups.len() - 1
        });
    }
    for (at, &source) in all.iter().enumerate() {
        if let Some(group) = group_of[sets.find(at)] {
            groups[group].sources.insert(source);
            groups[group].targets.absorb(&symbols[source].targets);
        }
    }
    for touch in touches {
        group_of[set_of(&touch)].map_or(&mut loose, |group| &mut groups[group].touches).push(touch);
    }
    for group in &mut groups {
        let covering = fences
            .iter()
            .filter(|(_, fence)| fence.covers_all || facts.points_to.may_overlap(&fence.locations, &group.targets));
        let (root, usage) = (group.touches[0].root, Usage::barrier());
        group.touches.extend(covering.map(|(stmt, fence)| Touch {
            stmt: *stmt,
            root,
            usage,
            source: if fence.covers_all { Source::Other } else { Source::Fence },
        }));
        group.touches.sort_by_key(|touch| touch.stmt);
    }
    (groups, loose)
}

impl Group {
    /// Scalar variables are copied into each kernel by name, so they always live on the host.
    pub fn may_be_scalar(&self, facts: &Facts) -> bool {
        self.targets.iter().any(
            |location| matches!(location, Location::Object(object) if facts.program.objects[object].scalar.is_some()),
        )
    }
}

/// Sections that name each of the blocks `wanted` exactly once, through pointers that may have been swapped.
pub fn cover(facts: &Facts, wanted: &Set<Sym>, at: &NamesInScope) -> Option<Vec<Section>> {
    let are_apart =
        |roots: &[Sym]| roots.iter().enumerate().all(|(at, &a)| roots[..at].iter().all(|&b| facts.are_distinct(a, b)));
    are_apart(wanted.as_slice()).then_some(())?;
    let (mut roots, mut sections) = (Vec::new(), Vec::new());
    let is_wanted = |root: &Sym| facts.sources_of(*root, |sym, _| !wanted.contains(sym)).is_subset(wanted);
    let merged = std::iter::once(wanted).flat_map(|wanted| at.merged_roots(wanted.as_slice())).filter(is_wanted);
    for direct_first in [true, false] {
        let direct = wanted.iter().filter(|_| direct_first);
        for root in direct.chain(merged.clone()).chain(wanted.iter()) {
            if let Some(section) =
                roots.iter().all(|&other| facts.are_distinct(root, other)).then(|| facts.name_block(root, at)).flatten()
            {
                roots.push(root);
                sections.push(section);
            }
            // As many different blocks as are wanted, all of them wanted, are all of them.
            if roots.len() == wanted.as_slice().len() {
                return Some(sections);
            }
        }
        (roots, sections) = (Vec::new(), Vec::new());
    }
    None
}

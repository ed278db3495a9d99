//! The graph of allocations: those that one kernel's pointer may be, and those that a table leads to, form a class.

use crate::algebra::Sym;
use crate::analysis::device::Indirection;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::set::Set;
use crate::ir::StmtId;
use crate::plan::data::residency::Residency;
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// Storage that kernels cannot tell apart, and that therefore lives on the device together or not at all.
#[derive(Debug, Default)]
pub struct Class {
    pub locations: Locations,
    /// The tables of pointers in it that kernels read.
    pub tables: Locations,
    /// Whether kernels reach some of it through pointers in memory, so that it has no other way to the device.
    pub is_required: bool,
    pub kernels: Set<usize>,
}

/// What keeps a class from living on the device.
pub enum Hindrance {
    /// A statement, and what is wrong with it.
    At(StmtId, &'static str),
    /// Statements that would be no hindrance if their procedures ran no kernels.
    Kernels(Vec<StmtId>),
}

impl Residency<'_> {
    /// Where a root may point, without the wrappers' own allocations, which only stand for their callers'.
    pub fn locations_of(&self, root: Sym) -> impl Iterator<Item = Location> {
        let facts = self.context.facts;
        let is_inner = |location: &Location| matches!(location, Location::Heap(site) if self.is_in_wrapper(*site));
        facts.values.symbols[root].targets.iter().filter(move |location| !is_inner(location))
    }

    pub fn is_in_wrapper(&self, stmt: StmtId) -> bool {
        self.context.facts.points_to.wrappers.contains(&self.context.facts.program.stmts[stmt].proc)
    }

    pub fn classes(&self) -> Vec<Class> {
        let mut joined: Vec<(usize, Locations, Option<Location>)> = Vec::new();
        for &index in &self.selection.chosen {
            joined.extend(
                self.candidates[index].roots().map(|(root, _)| (index, self.locations_of(root).collect(), None)),
            );
            for table in self.candidates[index].needs.indirection.tables.iter() {
                let rows = self.context.facts.points_to.held_in(&Locations::one(table), None);
                joined.push((index, rows.into_iter().chain([table]).collect(), Some(table)));
            }
        }
        let all: Locations = joined.iter().flat_map(|entry| entry.1.iter()).collect();
        let position = |location: Location| all.as_slice().partition_point(|&other| other < location);
        let mut sets = UnionFind::<usize>::new(all.as_slice().len());
        for pair in joined.iter().flat_map(|entry| entry.1.as_slice().windows(2)) {
            sets.union(position(pair[0]), position(pair[1]));
        }
        let mut classes: BTreeMap<usize, Class> = BTreeMap::new();
        for (index, locations, table) in joined {
            let Some(first) = locations.iter().next() else { continue };
            let class = classes.entry(sets.find(position(first))).or_default();
            class.locations.absorb(&locations);
            class.kernels.insert(index);
            table.into_iter().for_each(|table| _ = class.tables.insert(table));
        }
        let indirections = self.selection.chosen.iter().map(|&index| &self.candidates[index].needs.indirection);
        let linked: Locations = indirections.flat_map(Indirection::linked).collect();
        let finish = |class: Class| Class {
            is_required: !class.tables.is_empty() || class.locations.intersects(&linked),
            ..class
        };
        classes.into_values().map(finish).collect()
    }
}

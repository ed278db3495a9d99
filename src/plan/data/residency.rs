//! What every step of the placement knows of one selection of kernels.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::ir::{Arena, Point, ProcId, StmtId, VarId};
use crate::plan::context::Context;
use crate::plan::data::direct::{self, DirectBuffer};
use crate::plan::data::groups;
use crate::plan::data::index::DataIndex;
use crate::plan::data::outcome::Selection;
use crate::plan::data::records::Records;
use crate::plan::kernel::candidates::Candidate;
use crate::plan::model::Test;
use crate::plan::rooms::Room;
use crate::profile::Profile;

pub struct Residency<'a> {
    pub context: Context<'a>,
    pub profile: &'a Profile,
    pub candidates: &'a [Candidate],
    pub selection: &'a Selection,
    pub data_index: &'a DataIndex,
    pub kernel_at: FxHashMap<StmtId, usize>,
    pub reaches_kernel: Arena<ProcId, bool>,
    /// Everything that some kernel uses, and that some kernel or message writes there.
    pub used: Locations,
    pub written: Locations,
    /// The allocations that stay on the device for life, and so need no region.
    pub lifelong: Locations,
    pub records: Records,
    pub direct: Vec<DirectBuffer>,
}

impl<'a> Residency<'a> {
    pub fn new(
        context: Context<'a>,
        data_index: &'a DataIndex,
        profile: &'a Profile,
        candidates: &'a [Candidate],
        selection: &'a Selection,
    ) -> Self {
        let facts = context.facts;
        let chosen = || selection.chosen.iter().map(|&index| (&candidates[index], index));
        let mut reaches_kernel: Arena<ProcId, bool> = facts.program.procs.table();
        chosen().for_each(|(candidate, _)| reaches_kernel[facts.program.stmts[candidate.stmt].proc] = true);
        for group in &facts.calls.groups {
            let reaches = group
                .iter()
                .flat_map(|proc| facts.calls.nodes[*proc].callees.iter().chain([proc]))
                .any(|&proc| reaches_kernel[proc]);
            group.iter().for_each(|&proc| reaches_kernel[proc] = reaches);
        }
        let roots = chosen().flat_map(|(candidate, _)| candidate.roots());
        let targets = |(root, _): (Sym, bool)| facts.values.symbols[root].targets.iter();
        let direct = direct::used_by(facts, &data_index.direct, chosen().map(|(candidate, _)| candidate));
        let received = direct.iter().filter(|buffer| buffer.is_received).flat_map(|buffer| buffer.targets.iter());
        Self {
            context,
            profile,
            candidates,
            selection,
            data_index,
            kernel_at: chosen().map(|(candidate, index)| (candidate.stmt, index)).collect(),
            reaches_kernel,
            used: roots.clone().flat_map(targets).collect(),
            written: roots.filter(|root| root.1).flat_map(targets).chain(received).collect(),
            direct,
            lifelong: Locations::default(),
            records: Records::new(facts, chosen().map(|(candidate, _)| candidate)),
        }
    }

    /// How often a statement runs, but never zero: code that seems not to run still needs its data.
    pub fn executions(&self, stmt: StmtId) -> f64 {
        self.profile.executions[stmt].max(1e-6)
    }

    /// Whether a statement is a kernel that may run on the host while its data is on the device.
    pub fn has_own_guard(&self, stmt: StmtId) -> bool {
        self.kernel_at
            .get(&stmt)
            .is_some_and(|index| self.selection.guarded.contains(index) || !self.candidates[*index].tests.is_empty())
    }

    /// Whether every build that compiles one of two statements compiles the other.
    pub fn are_built_together(&self, a: StmtId, b: StmtId) -> bool {
        let [a, b] = [a, b].map(|id| &self.context.facts.program.stmts[id]);
        (a.span.file, a.site.group) == (b.span.file, b.site.group)
    }

    /// Whether a directive at `place` is compiled in just the builds that have `stmt`, which may have no site of its own.
    pub fn is_built_with(&self, place: StmtId, stmt: StmtId) -> bool {
        let (program, rooms) = (self.context.facts.program, &self.data_index.rooms);
        let mut around = std::iter::once(stmt).chain(program.ancestors(stmt));
        around.find(|&id| rooms[id] != Room::default()).is_none_or(|source| self.are_built_together(place, source))
    }

    pub fn is_in_every_build(&self, stmt: StmtId) -> bool {
        self.context.facts.program.stmts[stmt].site.group == 0
    }

    /// What makes it safe to read the pointers that lead from a name through some holders, earlier than the program does.
    /// A table that kernels read is on the device if it exists.
    pub fn test_before_following(&self, var: VarId, holders: &[Sym]) -> Option<Vec<Test>> {
        let (facts, symbols) = (self.context.facts, &self.context.facts.values.symbols);
        let surely_exists = |root: Sym| {
            let is_set = |source: Sym| {
                symbols.block(source).is_some()
                    || facts.slot_of(source).is_some_and(|slot| holders.contains(&slot.table))
            };
            !symbols.may_be_null(&root.into()) && facts.sources_of(root, |_, _| true).iter().all(is_set)
        };
        let Some((&first, others)) = holders.split_first() else { return Some(Vec::new()) };
        if !others.iter().all(|&holder| surely_exists(holder)) {
            return None;
        }
        if surely_exists(first) {
            return Some(Vec::new());
        }
        let tables: Locations = self
            .selection
            .chosen
            .iter()
            .flat_map(|&index| self.candidates[index].needs.indirection.tables.iter())
            .collect();
        let can_test = self.context.capabilities.follows_addresses && facts.bytes_to_inside(first) == Some(0);
        (can_test && symbols[first].targets.is_subset(&tables)).then(|| vec![Test::Present(var)])
    }

    /// The bytes of the largest block that a root may point into, of those whose sizes are known.
    pub fn largest_block(&self, root: Sym) -> Option<Poly> {
        let facts = self.context.facts;
        let blocks = facts.values.symbols[root].targets.iter().flat_map(|location| match location {
            Location::Heap(site) => self.data_index.blocks_from(facts, site).to_vec(),
            Location::Object(object) => facts.values.addresses.get(&object).copied().into_iter().collect(),
            _ => Vec::new(),
        });
        // One that only a procedure which never runs would allocate has a size that is a mere guess.
        let is_made = |block: Sym| {
            let born = facts.values.symbols[block].born;
            let mut bodies = facts.program.procs.iter().filter_map(|(proc, found)| Some((proc, found.root()?)));
            !bodies.any(|(proc, body)| {
                (facts.values.entered[proc]..facts.values.visits[body].after.time).contains(&born)
                    && self.profile.executions[body] == 0.0
            })
        };
        let sized = blocks.filter_map(|block| Some((block, facts.extent(block)?))).collect::<Vec<_>>();
        let has_choice = sized.len() > 1;
        let key = |(block, size): &(Sym, Poly)| (!has_choice || is_made(*block), self.profile.estimate(size));
        let keyed = sized.into_iter().map(|entry| (key(&entry), entry.1));
        Some(keyed.max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?.1)
    }

    /// Sections that name each of some blocks exactly once.
    pub fn cover(&self, blocks: &Set<Sym>, point: Point) -> Option<Arc<[Section]>> {
        let (facts, stmt) = (self.context.facts, point.stmt());
        let name = || groups::cover(facts, blocks, &facts.names_at(point)).map(Arc::from);
        self.data_index.covers.get(facts.program.stmts[stmt].proc, (point, blocks.clone()), name)
    }
}

//! Data motion over the whole call graph, for one choice of kernels.
//!
//! Going up, each procedure prices each group twice: resident, and left to itself. Going down,
//! each learns from its callers which of the two happens.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use petgraph::unionfind::UnionFind;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::candidates::Candidate;
use super::groundwork::{Groundwork, Room};
use super::groups::{self, Group};
use super::touches::{Fence, Source, Summary, Touch, Usage};
use super::updates::{Motion, Mover, Part};
use super::{Context, Move, MoveKind};
use crate::algebra::Sym;
use crate::analysis::points_to::Locations;
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::ir::{Arena, Point, ProcId, StmtId};
use crate::profile::Profile;

/// Beyond this many statements, a callee is priced without regions of its own, and gets them
/// only if its callers keep nothing on the device.
const LARGE_PROGRAM: usize = 10_000;

/// Which candidates are kernels, by index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub chosen: BTreeSet<usize>,
    /// Those that use their fallback sections, under a guard.
    pub guarded: BTreeSet<usize>,
}

pub struct Residency<'a> {
    pub context: Context<'a>,
    pub profile: &'a Profile,
    pub candidates: &'a [Candidate],
    pub selection: &'a Selection,
    pub groundwork: &'a Groundwork,
    pub kernel_at: FxHashMap<StmtId, usize>,
    pub reaches_kernel: Arena<ProcId, bool>,
    /// Everything that some kernel writes.
    written: Locations,
}

/// The data motion of a whole program.
#[derive(Debug, Default)]
pub struct DataPlan {
    pub seconds: f64,
    /// Each move with its cluster: directives that share resident data, and so must share a guard.
    pub moves: Vec<(Move, usize)>,
    /// For each kernel: its cluster, and for each of its names whether it is always resident.
    pub kernels: BTreeMap<usize, (usize, Vec<Presence>)>,
    pub pool_keepers: Vec<(Point, crate::ir::VarId)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    NotAlways,
    /// Every caller keeps it on the device.
    ByCallers,
    /// A region in the kernel's own procedure does.
    Here,
}

struct GroupPlan {
    group: Group,
    if_present: Option<Motion>,
    /// `None` if it is left until a caller turns out to need it.
    if_absent: Option<Motion>,
}

/// What the calls of a procedure say about one of its roots.
#[derive(Clone, Default)]
struct Arrivals {
    is_ever_absent: bool,
    /// The clusters that keep it resident at some call.
    clusters: Vec<usize>,
}

impl<'a> Residency<'a> {
    pub fn new(
        context: Context<'a>,
        groundwork: &'a Groundwork,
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
        let written = chosen().flat_map(|(candidate, _)| &candidate.needs.data).filter(|name| name.is_written);
        Self {
            context,
            profile,
            candidates,
            selection,
            groundwork,
            kernel_at: chosen().map(|(candidate, index)| (candidate.stmt, index)).collect(),
            reaches_kernel,
            written: written.flat_map(|name| facts.values.symbols[name.root].targets.iter()).collect(),
        }
    }

    /// How often a statement runs, but never zero: code that seems not to run still needs its data.
    pub fn executions(&self, stmt: StmtId) -> f64 {
        self.profile.executions[stmt].max(1e-6)
    }

    /// Whether every build that compiles one of two statements compiles the other.
    pub fn are_built_together(&self, a: StmtId, b: StmtId) -> bool {
        let [a, b] = [a, b].map(|id| &self.context.facts.program.stmts[id]);
        (a.span.file, a.site.group) == (b.span.file, b.site.group)
    }

    pub fn is_in_every_build(&self, stmt: StmtId) -> bool {
        self.context.facts.program.stmts[stmt].site.group == 0
    }

    /// Sections that name each of some blocks exactly once.
    pub fn cover(&self, blocks: &Set<Sym>, point: Point) -> Option<Arc<[Section]>> {
        let (facts, stmt) = (self.context.facts, point.stmt());
        let name = || groups::cover(facts, blocks, &facts.vantage(point)).map(Arc::from);
        self.groundwork.covers.get(facts.program.stmts[stmt].proc, (point, blocks.clone()), name)
    }

    pub fn plan(&self) -> DataPlan {
        let program = self.context.facts.program;
        let mut summaries: Arena<ProcId, Summary> = program.procs.table();
        let mut plans: Arena<ProcId, Vec<GroupPlan>> = program.procs.table();
        for layer in &self.groundwork.layers {
            let planned: Vec<_> = layer.par_iter().map(|&proc| self.plan_procedure(proc, &summaries)).collect();
            for (&proc, (groups, summary)) in layer.iter().zip(planned) {
                (plans[proc], summaries[proc]) = (groups, summary);
            }
        }
        self.settle(plans)
    }

    fn mover<'g>(&'g self, root: StmtId, group: &'g Group) -> (Mover<'g>, Part<'g>) {
        let is_structured = self.groundwork.is_structured[self.context.facts.program.stmts[root].proc];
        (
            Mover { residency: self, group, is_structured },
            Part { stmt: root, touches: &group.touches, room: Room::default() },
        )
    }

    fn plan_procedure(&self, proc: ProcId, summaries: &Arena<ProcId, Summary>) -> (Vec<GroupPlan>, Summary) {
        let facts = self.context.facts;
        let Some(root) = facts.program.procs[proc].root() else { return Default::default() };
        let (touches, fences) = self.touches_in(proc, summaries);
        let (groups, loose) = groups::form(facts, touches, &fences);
        let plan_group = |group: Group| {
            let (mover, body) = self.mover(root, &group);
            let mut may_be_stale = facts.points_to.may_overlap(&group.targets, &self.written);
            let is_called = !facts.calls.nodes[proc].sites.is_empty();
            let if_present = is_called.then(|| mover.update(body, &mut may_be_stale)).flatten();
            let can_wait = if_present.is_some() && facts.program.stmts.count() > LARGE_PROGRAM;
            GroupPlan { if_present, if_absent: (!can_wait).then(|| mover.place(body)), group }
        };
        let plans: Vec<GroupPlan> = groups.into_iter().map(plan_group).collect();
        let summary = self.summarize(proc, root, &plans, &loose, fences);
        (plans, summary)
    }

    /// The roots that a caller knows `root` by. What the call itself creates is not among them.
    fn seen_by_caller(&self, proc: ProcId, root: Sym) -> impl Iterator<Item = Sym> {
        let (facts, entered) = (self.context.facts, self.context.facts.values.entered[proc]);
        let sources = facts.sources_since(root, entered);
        sources.into_iter().filter(move |&source| {
            facts.values.symbols.block(source).is_none() || facts.values.symbols[source].born < entered
        })
    }

    fn summarize(
        &self,
        proc: ProcId,
        root: StmtId,
        plans: &[GroupPlan],
        loose: &[Touch],
        fences: Vec<(StmtId, Fence)>,
    ) -> Summary {
        let mut roots: BTreeMap<Sym, Usage> = BTreeMap::new();
        for touch in loose {
            self.seen_by_caller(proc, touch.root).for_each(|root| *roots.entry(root).or_default() |= touch.usage);
        }
        let calls = self.executions(root);
        for plan in plans {
            // The procedure does its own updates, so to a caller all of the group's touches are the device's.
            let mut own: BTreeMap<Sym, Usage> = BTreeMap::new();
            for Touch { root, usage, .. } in &plan.group.touches {
                let seen = Usage {
                    device: true,
                    device_writes: usage.device_writes || usage.host_writes,
                    mapped: usage.mapped,
                    barrier: plan.if_present.is_none(),
                    ..Usage::default()
                };
                self.seen_by_caller(proc, *root).for_each(|root| *own.entry(root).or_default() |= seen);
            }
            let share = calls * own.len() as f64;
            let without_regions =
                || plan.group.touches.iter().map(|touch| touch.usage.if_absent * self.executions(touch.stmt)).sum();
            let if_absent = plan.if_absent.as_ref().map_or_else(without_regions, |motion| motion.seconds) / share;
            let if_present = plan.if_present.as_ref().map_or(0.0, |motion| motion.seconds / share);
            own.into_iter()
                .for_each(|(root, usage)| *roots.entry(root).or_default() |= Usage { if_present, if_absent, ..usage });
        }
        let covers_all = fences.iter().any(|(_, fence)| fence.covers_all);
        Summary {
            roots: roots.into_iter().collect(),
            fence: Fence {
                locations: fences.iter().flat_map(|(_, fence)| fence.locations.iter()).collect(),
                covers_all,
            },
        }
    }

    /// Goes down the call graph, and keeps the motion that each procedure's callers call for.
    fn settle(&self, mut plans: Arena<ProcId, Vec<GroupPlan>>) -> DataPlan {
        let facts = self.context.facts;
        let mut clusters = UnionFind::<usize>::new(0);
        let (mut result, mut offers) = (DataPlan::default(), Vec::new());
        for &index in &self.selection.chosen {
            result.kernels.insert(
                index,
                (clusters.new_set(), vec![Presence::NotAlways; self.candidates[index].needs.data.len()]),
            );
        }
        let mut arrivals: FxHashMap<(ProcId, Sym), Arrivals> = FxHashMap::default();
        for (proc, body) in facts.calls.top_down().filter_map(|proc| Some((proc, facts.program.procs[proc].root()?))) {
            for GroupPlan { group, if_present, if_absent } in std::mem::take(&mut plans[proc]) {
                let (mut is_always, mut keepers) = (facts.calls.knows_all_calls_of(proc), Vec::new());
                for (root, is_mapped) in
                    group.touches.iter().map(|touch| (touch.root, touch.usage.mapped)).collect::<BTreeSet<_>>()
                {
                    for source in facts.sources_since(root, facts.values.entered[proc]).iter() {
                        let arrived = arrivals.get(&(proc, source));
                        is_always &= !is_mapped || arrived.is_some_and(|arrived| !arrived.is_ever_absent);
                        keepers.extend(arrived.into_iter().flat_map(|arrived| &arrived.clusters));
                    }
                }
                let outer = keepers.first().copied();
                keepers.windows(2).for_each(|pair| _ = clusters.union(pair[0], pair[1]));
                let is_always = is_always && outer.is_some();
                let place = || {
                    let (mover, body) = self.mover(body, &group);
                    mover.place(body)
                };
                let own = if is_always { Motion::default() } else { if_absent.unwrap_or_else(place) };
                // Entering an array's descriptor while a caller has the array mapped upsets libgomp's reference counts.
                let enters_descriptor = |(moved, _): &(Move, f64)| {
                    matches!(moved.kind, MoveKind::Enter { .. })
                        && facts.program.vars[moved.section.var].bounds.is_some()
                };
                let own =
                    if outer.is_some() && own.moves.iter().any(enters_descriptor) { Motion::default() } else { own };
                let cluster = outer.unwrap_or_else(|| clusters.new_set());
                offers.extend((!own.regions.is_empty()).then(|| self.offer(&own, cluster)));
                let region_at = |stmt: StmtId| own.regions.iter().any(|range| range.contains(&stmt)).then_some(cluster);
                let is_certain = group.sources.as_slice().len() == 1
                    && group.touches.iter().any(|touch| touch.usage.mapped)
                    && (is_always || outer.is_none());
                let inherited = if_present.filter(|_| outer.is_some()).map(|motion| motion.moves);
                let kept = own
                    .moves
                    .into_iter()
                    .filter(|(moved, _)| inherited.is_none() || !matches!(moved.kind, MoveKind::Update { .. }));
                for (mut moved, seconds) in kept.collect::<Vec<_>>().into_iter().chain(inherited.into_iter().flatten())
                {
                    if let MoveKind::Update { if_present, .. } = &mut moved.kind {
                        *if_present = !is_certain;
                    }
                    result.seconds += seconds;
                    result.moves.push((moved, cluster));
                }
                for touch in &group.touches {
                    let (region, keeper) = (region_at(touch.stmt), region_at(touch.stmt).or(outer));
                    match touch.source {
                        Source::Callee(callee, root) if touch.usage.device => {
                            let arrived = arrivals.entry((callee, root)).or_default();
                            arrived.is_ever_absent |= region.is_none() && !is_always;
                            arrived.clusters.extend(keeper);
                        }
                        Source::Kernel(index, position) => {
                            let Some((cluster, presence)) = result.kernels.get_mut(&index) else { continue };
                            keeper.into_iter().for_each(|keeper| _ = clusters.union(*cluster, keeper));
                            match (region, is_always) {
                                (Some(_), _) => presence[position] = Presence::Here,
                                (None, true) => presence[position] = Presence::ByCallers,
                                (None, false) => result.seconds += touch.usage.if_absent * self.executions(touch.stmt),
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
        result.moves.iter_mut().for_each(|entry| entry.1 = clusters.find(entry.1));
        result.kernels.values_mut().for_each(|entry| entry.0 = clusters.find(entry.0));
        offers.iter_mut().for_each(|offer| offer.cluster = clusters.find(offer.cluster));
        self.keep_pools_alive(&offers, &mut result);
        result
    }
}

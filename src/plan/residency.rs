//! Data motion over the whole call graph, for one choice of kernels.
//!
//! Going up, each procedure prices each group twice: resident, and left to itself. Going down,
//! each learns from its callers which of the two happens.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::candidates::Candidate;
use super::groundwork::{Groundwork, Room};
use super::groups::{self, Group};
use super::lifelong::Class;
use super::motion::Motion;
use super::records::Records;
use super::touches::{Fence, Source, Summary, Touch, Usage};
use super::updates::{Mover, Part};
use super::{Context, Memory, Move, MoveKind, Test};
use crate::algebra::{Poly, Sym};
use crate::analysis::Reason;
use crate::analysis::points_to::{Location, Locations};
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::ir::{Arena, Point, ProcId, StmtId, VarId};
use crate::profile::Profile;

/// Beyond this many statements, a callee is priced without regions of its own, and gets them
/// only if its callers keep nothing on the device.
const LARGE_PROGRAM: usize = 10_000;

/// How often a recursive procedure is planned before its calls count as unknown.
const MAX_ROUNDS: usize = 5;

/// For a move that needs no cluster's guard.
pub const NO_CLUSTER: usize = usize::MAX;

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
    /// Everything that some kernel uses, and that some kernel writes.
    pub used: Locations,
    pub written: Locations,
    /// The allocations that stay on the device for life, and so need no region.
    pub lifelong: Locations,
    pub records: Records,
}

/// The data motion of a whole program.
#[derive(Debug, Default)]
pub struct DataPlan {
    pub seconds: f64,
    /// Each move with its cluster: directives that share resident data, and so must share a guard.
    pub moves: Vec<(Move, usize)>,
    /// For each kernel: its cluster, and for each of its names whether it is always resident.
    pub kernels: BTreeMap<usize, (usize, Vec<Presence>)>,
    pub pool_keepers: Vec<(Point, VarId)>,
    /// The moves that only matter if the kernel below them runs on the device.
    pub refreshes: Vec<(Move, usize)>,
    /// The clusters with a directive that finds some data on the device at some times only.
    pub uncertain: Vec<usize>,
    /// The cluster of the lifelong blocks.
    pub lifelong: Option<usize>,
    /// The inactive code that would miss updates of those, and whose builds must stop.
    pub unseen_uses: Vec<StmtId>,
    /// What the regions' groups may be, each with its part of the seconds.
    pub costs: Vec<(Locations, f64)>,
    /// The kernels whose rows cannot be kept on the device.
    pub faults: Vec<(usize, Reason)>,
    /// The kernels without which more could stay on the device.
    pub spoilers: Vec<(usize, Reason)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Never,
    /// Some callers keep it on the device.
    Sometimes,
    /// Every caller keeps it on the device.
    ByCallers,
    /// A region in the kernel's own procedure does.
    Here,
}

impl DataPlan {
    /// Whether a move does nothing unless its block has entered, so that the guard at the allocation is enough.
    pub fn follows_presence(&self, moved: &Move, cluster: usize) -> bool {
        let is_idle = matches!(
            moved.kind,
            MoveKind::Update { if_present: true, .. } | MoveKind::Exit { copies: false } | MoveKind::Repoint
        );
        is_idle && self.lifelong == Some(cluster)
    }
}

impl Presence {
    pub fn is_sure(self) -> bool {
        matches!(self, Self::ByCallers | Self::Here)
    }
}

pub struct GroupPlan {
    pub group: Group,
    pub if_present: Option<Motion>,
    /// `None` if it is left until a caller turns out to need it.
    pub if_absent: Option<Motion>,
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
        let roots = chosen().flat_map(|(candidate, _)| candidate.roots());
        let targets = |(root, _): (Sym, bool)| facts.values.symbols[root].targets.iter();
        Self {
            context,
            profile,
            candidates,
            selection,
            groundwork,
            kernel_at: chosen().map(|(candidate, index)| (candidate.stmt, index)).collect(),
            reaches_kernel,
            used: roots.clone().flat_map(targets).collect(),
            written: roots.filter(|root| root.1).flat_map(targets).collect(),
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
        let (program, rooms) = (self.context.facts.program, &self.groundwork.rooms);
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
        let can_test = self.context.options.target.follows_addresses() && facts.bytes_to_inside(first) == Some(0);
        (can_test && symbols[first].targets.is_subset(&tables)).then(|| vec![Test::Present(var)])
    }

    /// The bytes of the largest block that a root may point into, of those whose sizes are known.
    pub fn largest_block(&self, root: Sym) -> Option<Poly> {
        let facts = self.context.facts;
        let blocks = facts.values.symbols[root].targets.iter().flat_map(|location| match location {
            Location::Heap(site) => self.groundwork.blocks_from(facts, site).to_vec(),
            Location::Object(object) => facts.values.addresses.get(&object).copied().into_iter().collect(),
            _ => Vec::new(),
        });
        blocks
            .filter_map(|block| facts.extent(block))
            .max_by(|a, b| self.profile.estimate(a).total_cmp(&self.profile.estimate(b)))
    }

    /// Sections that name each of some blocks exactly once.
    pub fn cover(&self, blocks: &Set<Sym>, point: Point) -> Option<Arc<[Section]>> {
        let (facts, stmt) = (self.context.facts, point.stmt());
        let name = || groups::cover(facts, blocks, &facts.vantage(point)).map(Arc::from);
        self.groundwork.covers.get(facts.program.stmts[stmt].proc, (point, blocks.clone()), name)
    }

    pub fn plan(mut self) -> DataPlan {
        let is_tracked = self.context.options.target.memory == Memory::Tracked;
        let (classes, mut for_life) = (if is_tracked { self.classes() } else { Vec::new() }, Motion::default());
        let (required, optional): (Vec<Class>, Vec<Class>) = classes.into_iter().partition(|class| class.is_required);
        for class in &required {
            match self.keep_for_life(class) {
                Ok(motion) => for_life = for_life.then(motion),
                Err(hindrance) => return self.failure(class, hindrance),
            }
            self.lifelong.absorb(&class.locations);
        }
        let plan = self.plan_regions(&for_life);
        let tried: Vec<_> =
            optional.par_iter().filter_map(|class| Some((class, self.gain_for_life(class, &plan)?))).collect();
        let (mut spoilers, mut has_changed) = (Vec::new(), false);
        for (class, kept) in tried {
            match kept {
                Ok(motion) => {
                    (for_life, has_changed) = (for_life.then(motion), true);
                    self.lifelong.absorb(&class.locations);
                }
                Err(hindrance) => spoilers.extend(self.spoilers(class, &hindrance)),
            }
        }
        let unseen_uses = self.unseen_uses(&self.lifelong).collect();
        DataPlan { spoilers, unseen_uses, ..if has_changed { self.plan_regions(&for_life) } else { plan } }
    }

    fn plan_regions(&self, for_life: &Motion) -> DataPlan {
        let program = self.context.facts.program;
        let mut summaries: Arena<ProcId, Summary> = program.procs.table();
        let mut plans: Arena<ProcId, Vec<GroupPlan>> = program.procs.table();
        for layer in &self.groundwork.layers {
            let planned: Vec<_> = layer.par_iter().map(|&proc| self.plan_procedure(proc, &summaries)).collect();
            for (&proc, (groups, summary)) in layer.iter().zip(planned) {
                (plans[proc], summaries[proc]) = (groups, summary);
            }
        }
        self.settle(plans, for_life)
    }

    pub(super) fn mover<'g>(&'g self, root: StmtId, group: &'g Group) -> (Mover<'g>, Part<'g>) {
        let proc = self.context.facts.program.stmts[root].proc;
        let (is_structured, runs_forward) = (self.groundwork.is_structured[proc], self.groundwork.runs_forward[proc]);
        (
            Mover { residency: self, group, is_structured, runs_forward, may_pause: false },
            Part { stmt: root, touches: &group.touches, room: Room::default() },
        )
    }

    /// A group's own regions. None spans a call of the procedure itself, which would meet blocks that it takes for absent.
    pub(super) fn place(&self, root: StmtId, group: &Group) -> Motion {
        let proc = self.context.facts.program.stmts[root].proc;
        let mut group = Cow::Borrowed(group);
        if self.context.facts.calls.nodes[proc].is_recursive {
            let calls = self.context.facts.calls.nodes[proc]
                .sites
                .iter()
                .filter(|&&site| self.context.facts.program.contains(root, site));
            let fence = Touch { usage: Usage::barrier(), source: Source::Other, ..group.touches[0] };
            group.to_mut().touches.extend(calls.map(|&stmt| Touch { stmt, ..fence }));
            group.to_mut().touches.sort_by_key(|touch| touch.stmt);
        }
        let (mover, body) = self.mover(root, &group);
        Mover { may_pause: true, ..mover }.place(body)
    }

    /// A procedure that calls itself is planned until what it says of itself is what it assumed.
    fn plan_procedure(&self, proc: ProcId, summaries: &Arena<ProcId, Summary>) -> (Vec<GroupPlan>, Summary) {
        let (node, mut assumed) = (&self.context.facts.calls.nodes[proc], Summary::default());
        for _ in 0..MAX_ROUNDS {
            let (plans, summary) = self.plan_assuming(proc, summaries, &assumed);
            if !node.is_recursive || node.has_partners {
                return (plans, summary);
            }
            let unpriced =
                summary.roots.iter().map(|&(root, usage)| (root, Usage { if_present: 0.0, if_absent: 0.0, ..usage }));
            let found = Summary { roots: unpriced.collect(), fence: summary.fence.clone() };
            if std::mem::replace(&mut assumed, found) == assumed {
                return (plans, summary);
            }
        }
        let fenced = Summary { roots: Vec::new(), fence: self.all_effects_of(proc) };
        (self.plan_assuming(proc, summaries, &fenced).0, fenced)
    }

    fn plan_assuming(
        &self,
        proc: ProcId,
        summaries: &Arena<ProcId, Summary>,
        own: &Summary,
    ) -> (Vec<GroupPlan>, Summary) {
        let facts = self.context.facts;
        let Some(root) = facts.program.procs[proc].root() else { return Default::default() };
        let (touches, fences) = self.touches_in(proc, summaries, own);
        let (groups, loose) = groups::form(facts, touches, &fences);
        let plan_group = |group: Group| {
            let (mover, body) = self.mover(root, &group);
            let mut may_be_stale = facts.points_to.may_overlap(&group.targets, &self.written);
            let is_called = !facts.calls.nodes[proc].sites.is_empty();
            let if_present = is_called.then(|| mover.update(body, &mut may_be_stale)).flatten();
            let can_wait = if_present.is_some() && facts.program.stmts.count() > LARGE_PROGRAM;
            GroupPlan { if_present, if_absent: (!can_wait).then(|| self.place(root, &group)), group }
        };
        let plans: Vec<GroupPlan> = groups.into_iter().map(plan_group).collect();
        let summary = self.summarize(proc, root, &plans, &loose, fences);
        (plans, summary)
    }

    /// The roots that a caller knows `root` by. What the call itself creates is not among them.
    pub(super) fn seen_by_caller(&self, proc: ProcId, root: Sym) -> impl Iterator<Item = Sym> {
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
        let (program, node) = (self.context.facts.program, &self.context.facts.calls.nodes[proc]);
        let outer = node.sites.iter().filter(|&&site| !program.contains(root, site)).map(|&site| self.executions(site));
        let calls = if node.is_recursive { outer.sum::<f64>().max(1e-6) } else { self.executions(root) };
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
}

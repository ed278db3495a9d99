//! Procedures that use resident data only on the host, and update it themselves.
//!
//! A caller can only move whole blocks around a call. The callee knows which elements it touches, and in which rare branch, so it
//! may move far less. It is planned like a procedure with kernels then, with updates that do nothing if the data is absent. But the
//! caller can hoist its updates out of its loops, so the callee must beat one round trip for each time that host code takes over.

use rustc_hash::FxHashSet;

use crate::analysis::pointers::Locations;
use crate::ir::{ProcId, StmtId, StmtKind};
use crate::plan::data::groups::{self, Group};
use crate::plan::data::motion::Motion;
use crate::plan::data::residency::Residency;
use crate::plan::data::settle::GroupPlan;
use crate::plan::data::usage::{Fence, Touch};
use crate::target::Memory;

/// The callee's updates must cost less than this share of the caller's.
const MAX_SHARE: f64 = 0.5;
/// The caller's are simpler to read, so they stay if they take fewer seconds than this.
const LEAST_SECONDS: f64 = 0.01;

impl Residency<'_> {
    /// The procedures that may make updates though they have no kernel for the data. Every call of them must be one that the
    /// plan follows, on the host, and with arguments that roots describe.
    pub fn host_callees(&self) -> FxHashSet<ProcId> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let has_threads = !program.thread_regions.is_empty() && !program.ignores_openmp;
        if self.context.options.target.memory != Memory::Tracked || has_threads {
            return FxHashSet::default();
        }
        let (mut unfit, mut callers) = (FxHashSet::default(), Vec::from_iter(self.kernel_at.keys().copied()));
        for (id, stmt) in program.stmts.iter() {
            let lends = || self.data_index.accesses[id].iter().any(|&access| facts.values.accesses[access].is_lent);
            match &stmt.kind {
                StmtKind::Inactive { procs, .. } => {
                    unfit.extend(procs);
                    callers.extend(procs.iter().filter_map(|&proc| program.procs[proc].root()));
                }
                _ if stmt.user_directive.is_some() || stmt.as_call().is_some() && lends() => callers.push(id),
                _ => {}
            }
        }
        let is_irregular = |proc: ProcId| facts.calls.nodes[proc].is_recursive || !facts.calls.knows_all_calls_of(proc);
        let irregular = program.procs.ids().filter(|&proc| is_irregular(proc) && !self.reaches_kernel[proc]);
        callers.extend(irregular.filter_map(|proc| program.procs[proc].root()));
        unfit.extend(facts.called_from(&callers));
        let is_fit =
            |&proc: &ProcId| !unfit.contains(&proc) && !is_irregular(proc) && !facts.calls.nodes[proc].sites.is_empty();
        program.procs.ids().filter(is_fit).collect()
    }

    /// Takes the groups that are better updated inside a procedure out of its `loose` touches.
    pub fn take_host_groups(&self, root: StmtId, loose: &mut Vec<Touch>, fences: &[(StmtId, Fence)]) -> Vec<GroupPlan> {
        let (facts, proc) = (self.context.facts, self.context.facts.program.stmts[root].proc);
        let overlaps = |targets: &Locations, others| facts.points_to.may_overlap(targets, others);
        let is_used = |touch: &Touch| overlaps(&facts.values.symbols[touch.root].targets, &self.used);
        if !loose.iter().any(is_used) {
            return Vec::new();
        }
        let takeovers = self.takeovers(proc, 0);
        let round_trip = |touch: &Touch| {
            let bytes = self.largest_block(touch.root).map_or(0.0, |bytes| self.profile.estimate(&bytes));
            takeovers * self.context.machine.mapping_seconds(bytes, touch.usage.host_writes, true)
        };
        let roots: FxHashSet<_> = loose.iter().map(|touch| (touch.root, touch.usage.host_writes)).collect();
        let is_costly = |touch: &Touch| is_used(touch) && round_trip(touch) > LEAST_SECONDS;
        let first_of = |key: &(_, bool)| loose.iter().find(|touch| (touch.root, touch.usage.host_writes) == *key);
        let costly: FxHashSet<_> =
            roots.iter().filter_map(first_of).filter(|touch| is_costly(touch)).map(|touch| touch.root).collect();
        let plan = |group: Group| {
            let writes = group.touches.iter().find(|touch| touch.usage.host_writes);
            let mut may_be_stale = overlaps(&group.targets, &self.written);
            if overlaps(&group.targets, &self.lifelong)
                || group.may_be_scalar(facts)
                || !may_be_stale && writes.is_none()
            {
                return None;
            }
            let (mover, body) = self.mover(root, &group);
            let motion = mover.update(body, &mut may_be_stale)?;
            let is_cheaper = motion.price.seconds < MAX_SHARE * round_trip(writes.unwrap_or(&group.touches[0]));
            is_cheaper.then(|| GroupPlan { if_present: Some(motion), if_absent: Some(Motion::default()), group })
        };
        let formed = groups::form(facts, loose.clone(), fences, |touch| costly.contains(&touch.root)).0;
        let plans: Vec<GroupPlan> = formed.into_iter().filter_map(plan).collect();
        let taken: FxHashSet<_> = plans.iter().flat_map(|plan| &plan.group.touches).map(|touch| touch.root).collect();
        loose.retain(|touch| !taken.contains(&touch.root));
        plans
    }

    /// How often a run of host statements starts that calls a procedure. It spans the loops and the callers without kernels.
    fn takeovers(&self, proc: ProcId, depth: usize) -> f64 {
        const MAX_DEPTH: usize = 4;
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let has_kernels = |stmt: StmtId| {
            program.subtree(stmt).any(|(id, _)| self.kernel_at.contains_key(&id) || self.launches_kernels(id))
        };
        let at_site = |&site: &StmtId| {
            let caller = program.stmts[site].proc;
            if !self.reaches_kernel[caller] {
                let above = if depth < MAX_DEPTH { self.takeovers(caller, depth + 1) } else { 0.0 };
                return above.min(self.executions(site));
            }
            let loops = program.ancestors(site).filter(|&id| program.stmts[id].as_loop().is_some());
            let runs = loops.take_while(|&id| !has_kernels(id)).map(|id| self.executions(id));
            runs.fold(self.executions(site), f64::min)
        };
        facts.calls.nodes[proc].sites.iter().map(at_site).sum()
    }
}

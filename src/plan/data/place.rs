//! The pass itself: the allocations that stay for life, then the regions of all others.
//!
//! Going up the call graph, each procedure prices each group twice: resident, and left to itself. Going down, each learns from
//! its callers which of the two happens.

use crate::algebra::Sym;
use crate::ir::{Arena, ProcId, StmtId};
use crate::plan::data::allocations::{Class, Hindrance};
use crate::plan::data::groups;
use crate::plan::data::groups::Group;
use crate::plan::data::motion::{Motion, Price};
use crate::plan::data::outcome::DataPlan;
use crate::plan::data::residency::Residency;
use crate::plan::data::settle::GroupPlan;
use crate::plan::data::usage::{Fence, Summary, Touch, Usage};
use crate::target::Memory;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use tracing::trace;

/// Beyond this many statements, a callee is priced without regions of its own, and gets them
/// only if its callers keep nothing on the device.
const LARGE_PROGRAM: usize = 10_000;

/// How often a recursive procedure is planned before its calls count as unknown.
const MAX_ROUNDS: usize = 5;

impl Residency<'_> {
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
        let (mut blockers, mut has_changed) = (Vec::new(), false);
        for (class, kept) in tried {
            match kept {
                Ok(motion) => {
                    trace!(seconds = motion.price.seconds, "{:?} stay on the device for life", class.locations);
                    (for_life, has_changed) = (for_life.then(motion), true);
                    self.lifelong.absorb(&class.locations);
                }
                Err(hindrance) => {
                    if let Hindrance::At(stmt, cause) = hindrance {
                        let stmt = &self.context.facts.program.stmts[stmt];
                        let proc = &self.context.facts.program.procs[stmt.proc].name;
                        trace!("{:?} cannot stay for life: {proc}, line {}: {cause}", class.locations, stmt.span.line);
                    }
                    blockers.extend(self.blockers(class, &hindrance));
                }
            }
        }
        let unseen_uses = self.unseen_uses(&self.lifelong).collect();
        DataPlan { blockers, unseen_uses, ..if has_changed { self.plan_regions(&for_life) } else { plan } }
    }

    /// A callee's own updates may leave its callers no way to place theirs, so the plan without them is priced too.
    fn plan_regions(&self, for_life: &Motion) -> DataPlan {
        let price = |plan: &DataPlan| Price {
            stranded: plan.costs.iter().map(|cost| cost.1.stranded).sum(),
            seconds: plan.seconds,
        };
        let (plan, has_host_groups) = self.plan_with(&self.host_callees(), for_life);
        if !has_host_groups {
            return plan;
        }
        let plain = self.plan_with(&FxHashSet::default(), for_life).0;
        if price(&plan) < price(&plain) { plan } else { plain }
    }

    /// Also tells whether any of the `host_callees` makes updates for data that it only uses on the host.
    fn plan_with(&self, host_callees: &FxHashSet<ProcId>, for_life: &Motion) -> (DataPlan, bool) {
        let program = self.context.facts.program;
        let mut summaries: Arena<ProcId, Summary> = program.procs.table();
        let mut plans: Arena<ProcId, Vec<GroupPlan>> = program.procs.table();
        for layer in &self.data_index.layers {
            let planned: Vec<_> = layer
                .par_iter()
                .map(|&proc| self.plan_procedure(proc, &summaries, host_callees.contains(&proc)))
                .collect();
            for (&proc, (groups, summary)) in layer.iter().zip(planned) {
                (plans[proc], summaries[proc]) = (groups, summary);
            }
        }
        let is_on_host = |plan: &GroupPlan| plan.group.touches.iter().all(|touch| !touch.usage.device);
        let has_host_groups = plans.values().iter().flatten().any(is_on_host);
        (self.settle(plans, for_life), has_host_groups)
    }

    /// A procedure that calls itself is planned until what it says of itself is what it assumed.
    fn plan_procedure(
        &self,
        proc: ProcId,
        summaries: &Arena<ProcId, Summary>,
        is_host_callee: bool,
    ) -> (Vec<GroupPlan>, Summary) {
        let (node, mut assumed) = (&self.context.facts.calls.nodes[proc], Summary::default());
        for _ in 0..MAX_ROUNDS {
            let (plans, summary) = self.plan_assuming(proc, summaries, &assumed, is_host_callee);
            if !node.is_recursive || node.has_partners {
                return (plans, summary);
            }
            let unpriced = summary
                .roots
                .iter()
                .map(|&(root, usage)| (root, Usage { if_present: 0.0, if_absent: Price::default(), ..usage }));
            let found = Summary { roots: unpriced.collect(), fence: summary.fence.clone() };
            if std::mem::replace(&mut assumed, found) == assumed {
                return (plans, summary);
            }
        }
        let fenced = Summary { roots: Vec::new(), fence: self.all_effects_of(proc) };
        (self.plan_assuming(proc, summaries, &fenced, false).0, fenced)
    }

    fn plan_assuming(
        &self,
        proc: ProcId,
        summaries: &Arena<ProcId, Summary>,
        own: &Summary,
        is_host_callee: bool,
    ) -> (Vec<GroupPlan>, Summary) {
        let facts = self.context.facts;
        let Some(root) = facts.program.procs[proc].root() else { return Default::default() };
        let (touches, fences) = self.touches_in(proc, summaries, own);
        let (groups, mut loose) = groups::form(facts, touches, &fences, |touch| touch.usage.device);
        let plan_group = |group: Group| {
            let (mover, body) = self.mover(root, &group);
            let mut may_be_stale = facts.points_to.may_overlap(&group.targets, &self.written);
            let is_called = !facts.calls.nodes[proc].sites.is_empty();
            let if_present = is_called.then(|| mover.update(body, &mut may_be_stale)).flatten();
            let can_wait = if_present.is_some() && facts.program.stmts.count() > LARGE_PROGRAM;
            GroupPlan { if_present, if_absent: (!can_wait).then(|| self.place(root, &group)), group }
        };
        let mut plans: Vec<GroupPlan> = groups.into_iter().map(plan_group).collect();
        if is_host_callee {
            plans.extend(self.take_host_groups(root, &mut loose, &fences));
        }
        let summary = self.summarize(proc, root, &plans, &loose, fences);
        (plans, summary)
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
            let if_absent = plan.if_absent.as_ref().map_or_else(without_regions, |motion| motion.price) * share.recip();
            let if_present = plan.if_present.as_ref().map_or(0.0, |motion| motion.price.seconds / share);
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

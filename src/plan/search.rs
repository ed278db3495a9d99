//! Placement: the search for the set of kernels that makes the whole program cheapest.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidate;
use super::groundwork::Groundwork;
use super::residency::{DataPlan, Residency, Selection};
use super::schedule::Scheduler;
use super::timing::Timing;
use super::{Context, Mapping, MoveKind, Schedule};
use crate::analysis::{Code, Reason};
use crate::cost::{Cost, KernelCost, Spending};
use crate::ir::{Arena, ProcId, StmtId, VarId};

/// The statements that all pricings of single changes together may visit.
const SEARCH_BUDGET: usize = 60_000;
/// How much cheaper the whole program must get, start-up and transfers included, as the model is rough.
const REQUIRED_GAIN: f64 = 1.25;
/// The share of the offloaded part that one more kernel must save to be worth its lines in the diff.
const WORTH_A_DIRECTIVE: f64 = 0.002;
/// More than any real gain.
const FORCED: f64 = 1e100;
const MAX_REPAIRS: usize = 12;

pub struct Search<'a> {
    pub context: Context<'a>,
    pub groundwork: &'a Groundwork,
    pub candidates: &'a [Candidate],
    pub timing: &'a Timing,
    /// Each candidate's schedule, and the cost of one launch.
    pub schedules: Vec<(Schedule, KernelCost)>,
    gains: Vec<f64>,
    /// The candidates that no selection may hold, for want of a guard.
    pub unguardable: BTreeSet<usize>,
    index_of: FxHashMap<StmtId, usize>,
}

/// A selection with its consequences.
#[derive(Debug, Default)]
pub struct Outcome {
    pub selection: Selection,
    pub data: DataPlan,
    pub cost: Cost,
    pub spending: Spending,
    /// The candidates that were dropped because they could not work.
    pub dropped: BTreeMap<usize, Reason>,
}

impl<'a> Search<'a> {
    pub fn new(
        context: Context<'a>,
        groundwork: &'a Groundwork,
        candidates: &'a [Candidate],
        timing: &'a Timing,
    ) -> Self {
        let scheduler = Scheduler { context, timing };
        let schedules: Vec<(Schedule, KernelCost)> =
            candidates.par_iter().map(|candidate| scheduler.of_candidate(candidate)).collect();
        let index_of = candidates.iter().enumerate().map(|(index, candidate)| (candidate.stmt, index)).collect();
        let gain = |(candidate, (_, launch)): (&Candidate, &(Schedule, KernelCost))| {
            // A pipeline's data never stays on its device.
            let copies = candidate.pipeline.as_ref().map_or(0.0, |_| scheduler.copy_seconds(candidate));
            let launch = launch.spending + context.machine.link_spending(copies) + implied_copies(context, candidate);
            let on_device = launch * timing.profile.executions[candidate.stmt];
            context.weigh(&timing.costs[candidate.stmt].into()) - context.weigh(&on_device)
        };
        let gains = candidates.iter().zip(&schedules).map(gain).collect();
        Self { context, groundwork, candidates, timing, gains, schedules, unguardable: BTreeSet::new(), index_of }
    }

    pub fn index_of(&self, stmt: StmtId) -> Option<usize> {
        self.index_of.get(&stmt).copied()
    }

    pub fn host_seconds(&self, index: usize) -> f64 {
        self.timing.costs[self.candidates[index].stmt].seconds
    }

    /// All of a candidate's launches.
    pub fn on_device(&self, index: usize) -> Spending {
        (self.schedules[index].1.spending + implied_copies(self.context, &self.candidates[index]))
            * self.timing.profile.executions[self.candidates[index].stmt]
    }

    pub fn device_seconds(&self, index: usize) -> f64 {
        self.on_device(index).kernel_s
    }

    /// What a candidate saves of the objective if its data is on the device anyway, in seconds of the host's work.
    pub fn gain(&self, index: usize) -> f64 {
        self.gains[index]
    }

    /// What it costs to copy a candidate's data in and out around each launch.
    fn copy_seconds(&self, index: usize) -> f64 {
        let (candidate, scheduler) =
            (&self.candidates[index], Scheduler { context: self.context, timing: self.timing });
        let once = if candidate.pipeline.is_some() { 0.0 } else { scheduler.copy_seconds(candidate) };
        once * self.timing.profile.executions[candidate.stmt]
    }

    /// How often a candidate runs within the loops around it that gain nothing, around which one update would do.
    fn hoistable_repeats(&self, index: usize) -> f64 {
        let (program, executions, stmt) =
            (self.context.facts.program, &self.timing.profile.executions, self.candidates[index].stmt);
        let may_gain = |id: StmtId| {
            program.known_callee(id).is_some() || self.index_of(id).is_some_and(|other| self.gain(other) > 0.0)
        };
        let loops = program.ancestors(stmt).filter(|&around| program.stmts[around].as_loop().is_some());
        let outermost = loops.take_while(|&around| !program.subtree(around).any(|(id, _)| may_gain(id))).last();
        outermost.map_or(1.0, |around| (executions[stmt] / executions[around]).max(1.0))
    }

    /// Less than any real gain, and the less the more launches it takes, so that an outer loop beats the loops in it.
    fn token_value(&self, index: usize) -> f64 {
        1e-20 / self.timing.profile.executions[self.candidates[index].stmt].max(1e-6)
    }

    /// The outermost candidates, whatever they cost.
    pub fn all_safe(&self) -> Outcome {
        self.repaired(&|_| 1.0, true)
    }

    /// The best selection whose gain does not rest on sizes that no guard can test.
    pub fn best_guarded(&mut self) -> Outcome {
        for _ in 0..MAX_REPAIRS {
            let outcome = self.best(true);
            let doomed = self.unguardable(&outcome);
            if doomed.is_empty() {
                return outcome;
            }
            self.unguardable.extend(doomed);
        }
        self.price(Selection::default())
    }

    /// The best selection that a few starts and single changes to them find.
    pub fn best(&self, refines: bool) -> Outcome {
        let values: [&dyn Fn(usize) -> f64; 3] = [
            &|index| self.gain(index),
            // Cold loops too, where they cost less than moving their data would.
            &|index| {
                self.gain(index).max(
                    (self.gain(index) + self.copy_seconds(index) / self.hoistable_repeats(index))
                        .min(self.token_value(index)),
                )
            },
            &|index| self.gain(index) - self.copy_seconds(index),
        ];
        let score = |outcome: &Outcome| self.context.options.objective.score(outcome.cost);
        let mut tried = Vec::new();
        let is_new = |value: &&dyn Fn(usize) -> f64| {
            let chosen = self.choose(value, false);
            let is_new = !tried.contains(&chosen);
            tried.push(chosen);
            is_new
        };
        let starts: Vec<Outcome> = values.into_iter().filter(is_new).map(|value| self.repaired(value, false)).collect();
        let dropped: BTreeMap<usize, Reason> = starts.iter().flat_map(|start| start.dropped.clone()).collect();
        let mut starts: Vec<Outcome> = starts.into_iter().filter(|start| !start.selection.chosen.is_empty()).collect();
        starts.sort_by(|a, b| score(a).total_cmp(&score(b)));
        let mut best = starts.into_iter().next().unwrap_or_else(|| self.price(Selection::default()));
        if refines {
            let barred = dropped.iter().filter(|(_, reason)| reason.code != Code::DeviceMemory).map(|(index, _)| index);
            best = self.refine(best, &barred.chain(&self.unguardable).copied().collect());
        }
        let serial = self.price(Selection::default());
        let pays = best.cost.seconds < serial.cost.seconds && score(&best) * REQUIRED_GAIN < score(&serial)
            || self.forced_in(&best.selection) > 0;
        Outcome { dropped, ..if pays { best } else { serial } }
    }

    fn forced_in(&self, selection: &Selection) -> usize {
        selection.chosen.iter().filter(|&&index| self.candidates[index].is_forced).count()
    }

    fn refine(&self, mut best: Outcome, unmappable: &BTreeSet<usize>) -> Outcome {
        let objective = self.context.options.objective;
        let offloaded_share = 1.0 - best.spending.host_s / best.cost.seconds.max(f64::MIN_POSITIVE);
        let directive = WORTH_A_DIRECTIVE * offloaded_share * objective.score(best.cost);
        let score =
            |outcome: &Outcome| objective.score(outcome.cost) + directive * outcome.selection.chosen.len() as f64;
        let mut order: Vec<usize> = (0..self.candidates.len())
            .filter(|&index| {
                !unmappable.contains(&index) && (!self.is_statement(index) || best.selection.chosen.contains(&index))
            })
            .collect();
        order.sort_by(|&a, &b| {
            (self.gain(b).abs() + self.copy_seconds(b)).total_cmp(&(self.gain(a).abs() + self.copy_seconds(a)))
        });
        let (mut pricings_left, mut since_improvement) =
            (SEARCH_BUDGET / self.context.facts.program.stmts.count().max(1), 0);
        for &index in order.iter().cycle() {
            if since_improvement >= order.len() || pricings_left == 0 {
                break;
            }
            since_improvement += 1;
            for selection in self.changes_at(index, &best.selection, unmappable) {
                pricings_left = pricings_left.saturating_sub(1);
                let outcome = self.price(selection);
                if !outcome.selection.chosen.is_empty()
                    && self.forced_in(&outcome.selection) >= self.forced_in(&best.selection)
                    && self.faults(&outcome).is_empty()
                    && score(&outcome) < score(&best)
                {
                    (best, since_improvement) = (outcome, 0);
                }
            }
        }
        best
    }

    /// The selections that differ from `current` by adding a candidate, dropping it, or trading it for inner ones.
    fn changes_at(&self, index: usize, current: &Selection, unmappable: &BTreeSet<usize>) -> Vec<Selection> {
        let (program, stmt) = (self.context.facts.program, self.candidates[index].stmt);
        let mut changed = current.clone();
        if !changed.chosen.remove(&index) {
            changed.chosen.retain(|&other| {
                !program.contains(stmt, self.candidates[other].stmt)
                    && !program.contains(self.candidates[other].stmt, stmt)
            });
            changed.chosen.insert(index);
            self.drop_routines(&mut changed.chosen);
            return if changed == *current { Vec::new() } else { vec![changed] };
        }
        let mut inner = changed.clone();
        let gain = |other: usize| if unmappable.contains(&other) { 0.0 } else { self.gain(other) };
        self.choose_in(stmt.next(), &gain, false, &program.procs.table(), &mut inner.chosen);
        self.drop_routines(&mut inner.chosen);
        if inner == changed { vec![changed] } else { vec![changed, inner] }
    }

    /// Chooses by `value`, with or without the kernels that keep other kernels' data off the device.
    fn repaired(&self, value: &dyn Fn(usize) -> f64, outermost: bool) -> Outcome {
        let mut has_spoilers = false;
        let without = self.repair(value, outermost, Some(&mut has_spoilers));
        let with = has_spoilers.then(|| self.repair(value, outermost, None));
        // Whatever it costs, only a large saving is a reason to leave out a kernel that works.
        let margin = if outermost { 2.0 } else { 1.0 };
        with.filter(|with| with.cost.seconds < margin * without.cost.seconds).unwrap_or(without)
    }

    /// Drops or guards the kernels that turn out not to work, and the spoilers if there is a place to say so.
    fn repair(&self, value: &dyn Fn(usize) -> f64, outermost: bool, mut has_spoilers: Option<&mut bool>) -> Outcome {
        let (mut dropped, mut guarded) = (BTreeMap::new(), BTreeSet::new());
        for repairs in 0..=MAX_REPAIRS {
            // The last round only takes kernels that need no help.
            let is_allowed = |index: usize| {
                let needs = &self.candidates[index].needs;
                let is_safe = (guarded.contains(&index) || self.candidates[index].sections.iter().all(Option::is_some))
                    && needs.indirection.rows.is_empty()
                    && needs.globals.is_empty();
                !dropped.contains_key(&index)
                    && !self.unguardable.contains(&index)
                    && (repairs < MAX_REPAIRS || is_safe)
            };
            let worth = |index: usize| if self.candidates[index].is_forced { FORCED } else { value(index) };
            let chosen = self.choose(&|index| if is_allowed(index) { worth(index) } else { 0.0 }, outermost);
            let outcome = self.price(Selection { chosen, guarded: guarded.clone() });
            let spoilers: Vec<_> =
                outcome.data.spoilers.iter().filter(|spoiler| !self.candidates[spoiler.0].is_forced).cloned().collect();
            if let Some(has_spoilers) =
                has_spoilers.as_mut().filter(|_| !spoilers.is_empty() && repairs < MAX_REPAIRS / 2)
            {
                **has_spoilers = true;
                dropped.extend(spoilers);
                continue;
            }
            let faults = self.faults(&outcome);
            if faults.is_empty() {
                return self.with_statements(Outcome { dropped, ..outcome });
            }
            for (index, reason) in faults {
                match reason.code == Code::UnknownExtent && self.candidates[index].fallback.is_some() {
                    true => _ = guarded.insert(index),
                    false => _ = dropped.insert(index, reason),
                }
            }
        }
        Outcome { dropped, ..self.price(Selection::default()) }
    }

    /// The non-nested candidates with the greatest total value, or the outermost ones of any value.
    fn choose(&self, value: &dyn Fn(usize) -> f64, outermost: bool) -> BTreeSet<usize> {
        let facts = self.context.facts;
        let (mut chosen, mut totals): (_, Arena<ProcId, f64>) = (BTreeSet::new(), facts.program.procs.table());
        for (proc, root) in facts.calls.bottom_up().filter_map(|proc| Some((proc, facts.program.procs[proc].root()?))) {
            totals[proc] = self.choose_in(root, value, outermost, &totals, &mut chosen)
                / self.timing.profile.executions[root].max(1e-9);
        }
        self.drop_routines(&mut chosen);
        chosen
    }

    fn choose_in(
        &self,
        stmt: StmtId,
        value: &dyn Fn(usize) -> f64,
        outermost: bool,
        per_call: &Arena<ProcId, f64>,
        chosen: &mut BTreeSet<usize>,
    ) -> f64 {
        let program = self.context.facts.program;
        let own = self
            .index_of
            .get(&stmt)
            .map(|&index| (index, value(index)))
            .filter(|&(index, value)| value > 0.0 && !self.is_statement(index));
        let called =
            program.known_callee(stmt).map_or(0.0, |callee| per_call[callee] * self.timing.profile.executions[stmt]);
        let inner = called
            + program
                .children(stmt)
                .map(|child| self.choose_in(child, value, outermost, per_call, chosen))
                .sum::<f64>();
        let Some((index, value)) = own.filter(|(_, value)| outermost && inner < FORCED || *value >= inner) else {
            return inner;
        };
        while let Some(&nested) =
            chosen.range(index..).next().filter(|&&other| program.contains(stmt, self.candidates[other].stmt))
        {
            chosen.remove(&nested);
        }
        chosen.insert(index);
        value
    }

    /// A procedure that kernels call cannot launch kernels itself.
    pub(super) fn drop_routines(&self, chosen: &mut BTreeSet<usize>) {
        let routines: FxHashSet<ProcId> =
            chosen.iter().flat_map(|&index| &self.candidates[index].needs.routines).map(|entry| entry.0).collect();
        chosen.retain(|&index| !routines.contains(&self.context.facts.program.stmts[self.candidates[index].stmt].proc));
    }

    pub fn price(&self, selection: Selection) -> Outcome {
        if selection.chosen.is_empty() {
            let (cost, spending) = (self.context.serial_cost(self.timing.total), self.timing.total.into());
            return Outcome { selection, cost, spending, ..Outcome::default() };
        }
        let data =
            Residency::new(self.context, self.groundwork, &self.timing.profile, self.candidates, &selection).plan();
        let kernels = selection.chosen.iter().map(|&index| self.on_device(index)).sum();
        let mut spending = self.whole_run(self.timing, &selection, kernels, data.seconds);
        let untouched = self.context.machine.first_touch_cost(self.device_only_bytes(&data));
        spending = spending + Spending::from(untouched) * -1.0;
        Outcome { selection, data, cost: self.context.cost(&spending), spending, ..Outcome::default() }
    }

    /// The size of the allocations that never cross the link, and that the host therefore gets no pages for.
    fn device_only_bytes(&self, data: &DataPlan) -> f64 {
        let facts = self.context.facts;
        let mut by_name: BTreeMap<VarId, Option<f64>> = BTreeMap::new();
        for (moved, _) in &data.moves {
            let stays = matches!(
                moved.kind,
                MoveKind::Enter { copies: false }
                    | MoveKind::Exit { copies: false }
                    | MoveKind::Scope(Mapping::Copied { to_device: false, to_host: false })
            );
            let bytes = stays.then(|| self.timing.profile.estimate(&moved.section.bytes));
            let known = by_name.entry(moved.section.var).or_insert(bytes);
            *known = known.zip(bytes).map(|(a, b)| a.max(b));
        }
        let is_local = |var: VarId| facts.program.object_of(var).frame.is_some();
        let bytes = by_name.into_iter().filter(|entry| is_local(entry.0)).filter_map(|entry| entry.1);
        bytes.sum::<f64>().min(self.timing.reuse.total_bytes)
    }

    /// The kernels and the transfers, with the start-up and what stays on the host.
    pub(super) fn whole_run(&self, timing: &Timing, selection: &Selection, kernels: Spending, link_s: f64) -> Spending {
        let (machine, mut rest) = (self.context.machine, timing.total);
        selection.chosen.iter().for_each(|&index| rest.include(&timing.costs[self.candidates[index].stmt], -1.0));
        let uses = |is_pipeline| {
            selection.chosen.iter().any(|&index| self.candidates[index].pipeline.is_some() == is_pipeline)
        };
        let start_up_s = if uses(false) { machine.compiler.start_up_s } else { 0.0 }
            + machine.fpga.as_ref().filter(|_| uses(true)).map_or(0.0, |fpga| fpga.start_up_s);
        Spending { start_up_s, ..rest.into() } + kernels + machine.link_spending(link_s)
    }
}

fn implied_copies(context: Context, candidate: &Candidate) -> Spending {
    let (machine, (storage, bytes)) = (context.machine, &candidate.implied);
    machine.link_spending(if storage.is_empty() { 0.0 } else { machine.mapping_seconds(*bytes, true, true) })
}

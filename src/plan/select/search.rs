//! The search for the set of kernels that makes the whole program cheapest.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tracing::debug;

use crate::analysis::pointers::Locations;
use crate::analysis::{Code, Reason};
use crate::cost::{Cost, KernelCost, Spending};
use crate::ir::{Arena, ProcId, StmtId};
use crate::plan::context::Context;
use crate::plan::data::index::DataIndex;
use crate::plan::data::outcome::{DataPlan, Selection};
use crate::plan::kernel::candidates::Candidate;
use crate::plan::model::Schedule;
use crate::plan::schedule::scheduler::Scheduler;
use crate::plan::schedule::timing::Timing;

/// The statements that all pricings of single changes together may visit.
const SEARCH_BUDGET: usize = 60_000;
/// How much cheaper the whole program must get, start-up and transfers included, as the model is rough.
const REQUIRED_GAIN: f64 = 1.25;
/// A share of the hot kernels' time that a cold one can lose without doubt.
const SMALL_LOSS: f64 = 0.02;
/// The share of the offloaded part that one more kernel must save to be worth its lines in the diff.
const WORTH_A_DIRECTIVE: f64 = 0.002;

pub struct Search<'a> {
    pub context: Context<'a>,
    pub data_index: &'a DataIndex,
    pub candidates: &'a [Candidate],
    pub timing: &'a Timing,
    /// Each candidate's schedule, and the cost of one launch.
    pub schedules: Vec<(Schedule, KernelCost)>,
    gains: Vec<f64>,
    /// Whether each procedure leads to a candidate that gains.
    gaining: Arena<ProcId, bool>,
    /// The candidates that no selection may hold, for want of a guard, each with what hangs on it.
    pub unguardable: BTreeMap<usize, &'static str>,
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
        data_index: &'a DataIndex,
        candidates: &'a [Candidate],
        timing: &'a Timing,
    ) -> Self {
        let scheduler = Scheduler { context, timing };
        let schedules: Vec<(Schedule, KernelCost)> =
            candidates.par_iter().map(|candidate| scheduler.of_candidate(candidate)).collect();
        Self::scheduled(context, data_index, candidates, timing, schedules)
    }

    pub fn scheduled(
        context: Context<'a>,
        data_index: &'a DataIndex,
        candidates: &'a [Candidate],
        timing: &'a Timing,
        schedules: Vec<(Schedule, KernelCost)>,
    ) -> Self {
        let scheduler = Scheduler { context, timing };
        let index_of = candidates.iter().enumerate().map(|(index, candidate)| (candidate.stmt, index)).collect();
        let gain = |(candidate, (_, launch)): (&Candidate, &(Schedule, KernelCost))| {
            // A pipeline's data never stays on its device.
            let copies = candidate.pipeline.as_ref().map_or(0.0, |_| scheduler.copy_seconds(candidate));
            let launch = launch.spending + context.machine.link_spending(copies) + implied_copies(context, candidate);
            let on_device = launch * timing.profile.executions[candidate.stmt];
            context.weigh(&timing.costs[candidate.stmt].into()) - context.weigh(&on_device)
        };
        let gains: Vec<f64> = candidates.iter().zip(&schedules).map(gain).collect();
        let winners = candidates.iter().zip(&gains).filter(|(_, gain)| **gain > 0.0);
        let gaining =
            context.facts.calls.callers_of(winners.map(|(own, _)| context.facts.program.stmts[own.stmt].proc));
        Self {
            context,
            data_index,
            candidates,
            timing,
            gains,
            gaining,
            schedules,
            unguardable: BTreeMap::new(),
            index_of,
        }
    }

    pub fn index_of(&self, stmt: StmtId) -> Option<usize> {
        self.index_of.get(&stmt).copied()
    }

    /// Whether a statement is one of an outcome's kernels.
    pub fn is_kernel(&self, outcome: &Outcome, stmt: StmtId) -> bool {
        self.index_of(stmt).is_some_and(|index| outcome.selection.chosen.contains(&index))
    }

    pub fn scheduler(&self) -> Scheduler<'a> {
        Scheduler { context: self.context, timing: self.timing }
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
        let candidate = &self.candidates[index];
        let once = if candidate.pipeline.is_some() { 0.0 } else { self.scheduler().copy_seconds(candidate) };
        once * self.timing.profile.executions[candidate.stmt]
    }

    /// How often a candidate runs within the loops around it that gain nothing, around which one update would do.
    fn hoistable_repeats(&self, index: usize) -> f64 {
        let (program, executions, stmt) =
            (self.context.facts.program, &self.timing.profile.executions, self.candidates[index].stmt);
        let may_gain = |id: StmtId| {
            program.known_callee(id).is_some_and(|callee| self.gaining[callee])
                || self.index_of(id).is_some_and(|other| self.gain(other) > 0.0)
        };
        let loops = program.ancestors(stmt).filter(|&around| program.stmts[around].as_loop().is_some());
        let outermost = loops.take_while(|&around| !program.subtree(around).any(|(id, _)| may_gain(id))).last();
        outermost.map_or(1.0, |around| (executions[stmt] / executions[around]).max(1.0))
    }

    /// Less than any real gain, and the less the more launches it takes, so that an outer loop beats the loops in it.
    fn token_value(&self, index: usize) -> f64 {
        1e-20 / self.timing.profile.executions[self.candidates[index].stmt].max(1e-6)
    }

    /// The best selection that a few starts and single changes to them find.
    pub fn best(&self, refines: bool) -> Outcome {
        let targets = |index: usize| {
            self.candidates[index].roots().flat_map(|(root, _)| self.context.facts.values.symbols[root].targets.iter())
        };
        let hot: Locations =
            (0..self.candidates.len()).filter(|&index| self.gain(index) > 0.0).flat_map(targets).collect();
        // Cold loops on the hot ones' data too, where they cost less than moving that would, and lose no more than `limit`.
        let with_cold = |index: usize, limit: f64| {
            if !targets(index).any(|location| hot.contains(location)) || -self.gain(index) > limit {
                return self.gain(index);
            }
            let saving = self.gain(index) + self.copy_seconds(index) / self.hoistable_repeats(index);
            self.gain(index).max(saving.min(self.token_value(index)))
        };
        let winners = self.choose(&|index| self.gain(index), false);
        let small_loss =
            SMALL_LOSS * winners.iter().map(|&index| self.context.weigh(&self.on_device(index))).sum::<f64>();
        let values: [&dyn Fn(usize) -> f64; 4] = [
            &|index| self.gain(index),
            &|index| with_cold(index, f64::MAX),
            &|index| with_cold(index, small_loss),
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
        let starts: Vec<Outcome> = values.into_iter().filter(is_new).map(|value| self.feasible(value, false)).collect();
        starts
            .iter()
            .for_each(|start| debug!(kernels = start.selection.chosen.len(), seconds = start.cost.seconds, "a start"));
        let dropped: BTreeMap<usize, Reason> = starts.iter().flat_map(|start| start.dropped.clone()).collect();
        let mut starts: Vec<Outcome> = starts.into_iter().filter(|start| !start.selection.chosen.is_empty()).collect();
        starts.sort_by(|a, b| score(a).total_cmp(&score(b)));
        let mut best = starts.into_iter().next().unwrap_or_else(|| self.price(Selection::default()));
        if refines {
            let barred = dropped.iter().filter(|(_, reason)| reason.code != Code::DeviceMemory).map(|(index, _)| index);
            best = self.refine(best, &barred.chain(self.unguardable.keys()).copied().collect());
        }
        let serial = self.price(Selection::default());
        let pays = best.cost.seconds < serial.cost.seconds && score(&best) * REQUIRED_GAIN < score(&serial)
            || self.forced_in(&best.selection) > 0;
        debug!(
            kernels = best.selection.chosen.len(),
            seconds = best.cost.seconds,
            serial = serial.cost.seconds,
            pays,
            "best"
        );
        Outcome { dropped, ..if pays { best } else { serial } }
    }

    fn forced_in(&self, selection: &Selection) -> usize {
        selection.chosen.iter().filter(|&&index| self.candidates[index].is_forced).count()
    }

    fn refine(&self, mut best: Outcome, barred: &BTreeSet<usize>) -> Outcome {
        let objective = self.context.options.objective;
        let offloaded_share = 1.0 - best.spending.host_s / best.cost.seconds.max(f64::MIN_POSITIVE);
        let directive = WORTH_A_DIRECTIVE * offloaded_share * objective.score(best.cost);
        let score =
            |outcome: &Outcome| objective.score(outcome.cost) + directive * outcome.selection.chosen.len() as f64;
        let mut order: Vec<usize> = (0..self.candidates.len())
            .filter(|&index| {
                !barred.contains(&index) && (!self.is_statement(index) || best.selection.chosen.contains(&index))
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
            for selection in self.changes_at(index, &best.selection, barred) {
                pricings_left = pricings_left.saturating_sub(1);
                let outcome = self.price(selection);
                if !outcome.selection.chosen.is_empty()
                    && self.forced_in(&outcome.selection) >= self.forced_in(&best.selection)
                    && self.conflicts(&outcome).is_empty()
                    && score(&outcome) < score(&best)
                {
                    debug!(seconds = outcome.cost.seconds, "a change at s{} gains", self.candidates[index].stmt.0);
                    (best, since_improvement) = (outcome, 0);
                }
            }
        }
        best
    }

    /// The selections that differ from `current` by adding a candidate, dropping it, or trading it for inner ones.
    fn changes_at(&self, index: usize, current: &Selection, barred: &BTreeSet<usize>) -> Vec<Selection> {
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
        let gain = |other: usize| if barred.contains(&other) { 0.0 } else { self.gain(other) };
        self.choose_in(stmt.next(), &gain, false, &program.procs.table(), &mut inner.chosen);
        self.drop_routines(&mut inner.chosen);
        if inner == changed { vec![changed] } else { vec![changed, inner] }
    }
}

fn implied_copies(context: Context, candidate: &Candidate) -> Spending {
    let (machine, (storage, bytes)) = (context.machine, &candidate.implied);
    machine.link_spending(if storage.is_empty() { 0.0 } else { machine.mapping_seconds(*bytes, true, true) })
}

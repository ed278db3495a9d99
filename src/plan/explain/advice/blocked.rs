//! The nests that could be kernels, now or once their obstacles are gone.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::device::Needs;
use crate::analysis::values::Access;
use crate::analysis::{Code, Objections, Proof, Reason, Reduction, Verdict};
use crate::cost::{KernelCost, KernelLoad};
use crate::ir::{Place, ProcId, SideEffect, StmtId};
use crate::plan::context::Context;
use crate::plan::kernel::candidates::{self, Candidate};
use crate::plan::model::{Level, Schedule, SpreadLoop};
use crate::plan::schedule::scheduler::Scheduler;
use crate::plan::select::search::{Outcome, Search};
use crate::target::Spreading;

/// The gangs and workers that an array statement's sum would get as loops.
const SUM_SHAPE: [u32; 2] = [256, 32];

/// A larger array is too slow as each thread's own.
const SMALL_ARRAY_BYTES: i64 = 16 << 10;
/// A parallel loop of this length leaves the loop around it only to order its sweeps.
const MANY_TRIPS: f64 = 100.0;
/// A call of the input and output library takes as long as many statements, so it need not run as often to be the cost.
const OUTPUT_SHARE: f64 = 0.1;

/// A nest as a kernel.
pub struct Prospect {
    pub candidate: Candidate,
    pub schedule: (Schedule, KernelCost),
    /// What stands in its way, the first objection first.
    pub reasons: Vec<Reason>,
    /// The verdicts that it would get, where they differ from today's.
    pub verdicts: Vec<(StmtId, Proof)>,
    /// Whether clauses can name its data as it is, so that the planner can place that.
    pub is_placeable: bool,
    /// The procedures that it calls, at any depth.
    pub callees: FxHashSet<ProcId>,
}

/// What a loop's proof would be, and despite what.
struct Hypothesis {
    proof: Proof,
    reasons: Vec<Reason>,
    /// What each run of it would copy back from second arrays.
    copied_bytes: f64,
}

impl Search<'_> {
    /// A candidate of the real plan, with what that held against it.
    pub(super) fn prospect_of(&self, index: usize, outcome: &Outcome) -> Prospect {
        let (candidate, is_chosen) = (&self.candidates[index], outcome.selection.chosen.contains(&index));
        let is_dropped = !is_chosen && outcome.dropped.contains_key(&index);
        let is_barred = is_dropped || !is_chosen && self.unguardable.contains_key(&index);
        Prospect {
            candidate: candidate.clone(),
            schedule: self.schedules[index].clone(),
            reasons: if is_barred { vec![self.why_not(index, outcome)] } else { Vec::new() },
            verdicts: Vec::new(),
            is_placeable: !is_dropped,
            callees: self.context.facts.called_from(&[candidate.stmt]),
        }
    }

    /// Those of some loops that something keeps from being good kernels, and that are not rightly serial.
    pub(super) fn blocked(&self, loops: &[StmtId]) -> Vec<Prospect> {
        let program = self.context.facts.program;
        let open: Vec<StmtId> = loops.par_iter().copied().filter(|&id| self.may_be_blocked(id)).collect();
        let inside = open.iter().flat_map(|&id| program.subtree(id)).filter(|(_, stmt)| stmt.as_loop().is_some());
        let all: FxHashSet<StmtId> = inside.map(|(id, _)| id).collect();
        let hypotheses: FxHashMap<StmtId, Hypothesis> =
            all.into_par_iter().filter_map(|id| Some((id, self.hypothesis(id)?))).collect();
        let in_parallel_loops =
            self.seconds_in(|id| self.context.proof(id).is_some() && self.timing.profile.trips[id] >= MANY_TRIPS);
        let prospect = |&id: &StmtId| {
            if program.stmts[id].is_implicit_loop() {
                return self.array_statement(id, &hypotheses.get(&id)?.proof);
            }
            let is_frame = 2.0 * in_parallel_loops[id] > self.timing.costs[id].seconds;
            if hypotheses.get(&id)?.reasons.iter().any(|reason| self.is_recurrence(id, reason, is_frame)) {
                return None;
            }
            self.despite_obstacles(id, &hypotheses)
        };
        open.par_iter().filter_map(prospect).collect()
    }

    fn may_be_blocked(&self, id: StmtId) -> bool {
        let is_plain_candidate =
            self.index_of(id).is_some() && self.context.proof(id).is_none_or(|proof| proof.atomics.is_empty());
        let is_implicit = self.context.facts.program.stmts[id].is_implicit_loop();
        !is_plain_candidate && (is_implicit || !self.only_repeats(id)) && !self.is_for_output(id)
    }

    /// Whether most of a loop's time goes to reading or writing a file.
    fn is_for_output(&self, id: StmtId) -> bool {
        let (program, executions) = (self.context.facts.program, &self.timing.profile.executions);
        let busiest = program.subtree(id).map(|(inner, _)| executions[inner]).fold(0.0, f64::max);
        let is_output = |call: StmtId| {
            program.library_callee(call).is_some_and(|routine| routine.effect == SideEffect::InputOutput)
        };
        let calls_loops = self
            .context
            .facts
            .called_from(&[id])
            .iter()
            .any(|&proc| program.statements_of(proc).any(|(_, stmt)| stmt.as_loop().is_some()));
        !calls_loops
            && program.subtree(id).any(|(call, _)| is_output(call) && executions[call] > OUTPUT_SHARE * busiest)
    }

    /// Whether an objection is the point of its loop: each iteration computes a state from the one before.
    /// `is_frame` tells that the work is in parallel loops inside it, as in an elimination.
    fn is_recurrence(&self, id: StmtId, reason: &Reason, is_frame: bool) -> bool {
        let (program, values) = (self.context.facts.program, &self.context.facts.values);
        let Some(run) = values.run_of(id).filter(|_| matches!(reason.code, Code::Dependence | Code::CarriedScalar))
        else {
            return false;
        };
        let arrays = || values.accesses_in(run).iter().filter(|access| !access.is_scalar);
        let culprits = || arrays().filter(|access| access.is_write && program.stmts[access.stmt].span == reason.span);
        if culprits().any(|store| self.context.facts.is_filled_first(run, store.root).is_some()) {
            return false;
        }
        // Only a sweep that is repeated, as in a relaxation, could do with the values of the sweep before.
        let is_swept_once = |store: &Access| {
            let around = program.ancestors(id).filter_map(|around| values.run_of(around));
            let outermost = around.take_while(|run| self.follows(store, run)).last().unwrap_or(run);
            self.timing.profile.executions[outermost.stmt] < 2.0
        };
        let is_algorithm = |store: &Access| self.follows(store, run) && (is_frame || is_swept_once(store));
        if reason.code == Code::Dependence && culprits().any(is_algorithm) {
            return true;
        }
        // An integer that is carried along is a position or a seed, which the counter could give.
        let mut stores =
            program.subtree(id).filter(|(_, stmt)| stmt.span == reason.span).filter_map(|(_, stmt)| stmt.target());
        let is_state = reason.code == Code::Dependence || stores.any(|place| place.ty.is_floating());
        is_state && !arrays().any(|access| self.follows(access, run))
    }

    fn hypothesis(&self, id: StmtId) -> Option<Hypothesis> {
        let (facts, options) = (self.context.facts, self.context.options);
        let mut objections = Objections::Noted(Vec::new());
        let proof = match self.context.proof(id) {
            Some(proof) => proof.clone(),
            None => facts.judge_despite(id, options.target.rules(options.strict_fp), &mut objections).ok()?,
        };
        let mut found = Hypothesis { proof, reasons: self.root_causes(id, objections.noted()), copied_bytes: 0.0 };
        self.mend_dependences(id, &mut found);
        self.reduce_single_elements(id, &mut found);
        Some(found)
    }

    /// What the remedies of its dependences on arrays would take. An array that each iteration fills for itself would be
    /// private if it is small, and else get another dimension. A sweep in place would write a second array.
    fn mend_dependences(&self, id: StmtId, found: &mut Hypothesis) {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let Some(run) = facts.values.run_of(id) else { return };
        for reason in found.reasons.iter_mut().filter(|reason| reason.code == Code::Dependence) {
            let mut stores = facts.values.accesses_in(run).iter().filter(|access| access.is_write && !access.is_scalar);
            let Some(store) = stores.find(|store| program.stmts[store.stmt].span == reason.span) else { continue };
            if self.follows(store, run) {
                let size = store.size.as_ref().map_or(0.0, |size| self.timing.profile.estimate(size));
                found.copied_bytes += size * self.elements(store, Some(id)) * self.timing.profile.trips[id];
                continue;
            }
            if self.elements(store, Some(id)) < 2.0 && facts.is_filled_first(run, store.root).is_none() {
                continue;
            }
            let name = facts.outside_names(id, &found.proof).into_iter().find(|name| name.root == store.root);
            let is_small = |var| facts.private_bytes(var).is_some_and(|bytes| bytes <= SMALL_ARRAY_BYTES);
            match name.filter(|name| is_small(name.var)) {
                Some(name) => found.proof.scratch.push((name.var, store.root)),
                None if program.contains(id, store.stmt) => {
                    reason.help =
                        Some("if it is scratch, give it one more dimension, with this loop's counter as its subscript");
                }
                None => {
                    reason.help = Some(
                        "if it is scratch, give it one more dimension, with this loop's counter as its subscript, and pass that part to the callee",
                    );
                }
            }
        }
    }

    /// Turns each atomic update of one fixed element into the reduction that a local scalar would allow.
    fn reduce_single_elements(&self, id: StmtId, found: &mut Hypothesis) {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        for (at, stmt) in program.subtree(id) {
            let Some(source) = program.as_update(at).map(|update| update.source) else { continue };
            if !found.proof.atomics.contains(&source) || !self.is_one_element(id, at) {
                continue;
            }
            let name = facts.quoted(stmt.target().and_then(Place::named_var));
            let message =
                format!("every iteration updates one element of {name} in memory, so the threads would queue");
            found.reasons.push(Reason::new(Code::Contention, stmt.span, message));
            found.proof.atomics.retain(|&other| other != source);
            // The price of a reduction does not depend on its variable.
            found.proof.reductions.extend(program.stmts[id].counter().map(|counter| (counter.var, Reduction::Sum)));
        }
    }

    fn despite_obstacles(&self, id: StmtId, hypotheses: &FxHashMap<StmtId, Hypothesis>) -> Option<Prospect> {
        let (program, own) = (self.context.facts.program, hypotheses.get(&id)?);
        // An inner loop is parallel too if it has no obstacles of its own.
        let is_shared =
            |reason: &Reason| own.reasons.iter().any(|known| (known.code, known.span) == (reason.code, reason.span));
        let inner = program.subtree(id).filter_map(|(inner, _)| Some((inner, hypotheses.get(&inner)?)));
        let mut verdicts: Vec<(StmtId, Proof)> = inner
            .filter(|(inner, found)| !program.stmts[*inner].is_implicit_loop() && found.reasons.iter().all(is_shared))
            .map(|(inner, found)| (inner, found.proof.clone()))
            .collect();
        let mut objections = Objections::Noted(own.reasons.clone());
        let named = candidates::of_loop(self.context, id, &self.without_sums(id, own), &mut objections);
        let is_nameless = |reason: &Reason| matches!(reason.code, Code::Unmappable | Code::IndirectData | Code::NoRoom);
        let is_placeable = named.is_ok() && !objections.noted().iter().any(is_nameless);
        let candidate = match named {
            Ok(candidate) => candidate,
            Err(reason) => {
                // What a callee does with static data or in unknown code leaves that data without a name.
                let follows = |known: &Reason| matches!(known.code, Code::Routine | Code::UnknownCall);
                if reason.code != Code::IndirectData || !objections.noted().iter().any(follows) {
                    objections.raise(Err(reason)).ok()?;
                }
                self.without_data(id)?
            }
        };
        let reasons = self.root_causes(id, objections.noted());
        if reasons.is_empty() || reasons.iter().any(|reason| matches!(reason.code, Code::Unreachable | Code::TooSmall))
        {
            return None;
        }
        verdicts.first_mut()?.1.counter_is_live = false;
        let real =
            program.subtree(id).filter_map(|(inner, _)| Some((inner, self.context.verdicts.get(&inner)?.clone())));
        let local: FxHashMap<StmtId, Verdict> =
            real.chain(verdicts.iter().map(|(inner, proof)| (*inner, Ok(proof.clone())))).collect();
        let mut schedule =
            Scheduler { context: Context { verdicts: &local, ..self.context }, timing: self.timing }.best(id);
        if own.copied_bytes > 0.0 && matches!(schedule.0.spreading, Spreading::Gangs | Spreading::Teams) {
            let copy = KernelLoad { bytes: [2.0 * own.copied_bytes; 3], ..KernelLoad::default() };
            schedule.1.spending = schedule.1.spending + self.context.machine.kernel_cost(&copy).spending;
        }
        Some(Prospect {
            candidate,
            schedule,
            reasons,
            verdicts,
            is_placeable,
            callees: self.context.facts.called_from(&[id]),
        })
    }

    /// A proof under which the arrays that a loop only sums into are no data of its kernel, as local scalars would not be.
    fn without_sums(&self, id: StmtId, found: &Hypothesis) -> Proof {
        let (facts, mut proof) = (self.context.facts, found.proof.clone());
        let Some(counter) = facts.program.stmts[id].counter() else { return proof };
        let is_sum = |access: &Access| {
            let span = facts.program.stmts[access.stmt].span;
            access.is_update
                && found.reasons.iter().any(|reason| reason.code == Code::Contention && reason.span == span)
        };
        for name in facts.outside_names(id, &found.proof) {
            let mut own = facts.values.inside(id).0.iter().filter(|access| access.root == name.root).peekable();
            if own.peek().is_some() && own.all(is_sum) {
                proof.privates.push(name.var);
                // The counter stands in for the scalar, whose room is all that counts.
                proof.scratch.push((counter.var, name.root));
            }
        }
        proof
    }

    /// The reasons that do not go with another: those in a timer or the like that must leave the loop anyway, and those
    /// about a variable that a dependence is about.
    fn root_causes(&self, id: StmtId, all: &[Reason]) -> Vec<Reason> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let is_service = |&proc: &ProcId| {
            let routine = facts.effects.procs[proc].side_effect.and_then(|call| program.library_callee(call));
            routine.is_some_and(|routine| routine.effect == SideEffect::State)
                && !program.statements_of(proc).any(|(_, stmt)| stmt.as_loop().is_some())
        };
        let services = facts.called_from(&[id]).into_iter().filter(is_service);
        let in_services: FxHashSet<_> =
            services.flat_map(|proc| program.statements_of(proc)).map(|(_, stmt)| stmt.span).collect();
        let is_dependence = |span| all.iter().any(|reason| reason.code == Code::Dependence && reason.span == span);
        let follows = |reason: &Reason| {
            let mut alike = all.iter().filter(|other| other.message == reason.message);
            reason.code == Code::Routine && alike.any(|other| is_dependence(other.span))
        };
        let stays = |reason: &&Reason| {
            matches!(reason.code, Code::SideEffect | Code::UnknownCall) || !in_services.contains(&reason.span)
        };
        all.iter().filter(stays).filter(|reason| !follows(reason)).cloned().collect()
    }

    /// A statement on whole arrays, as the collapsed nest that it would be.
    fn array_statement(&self, id: StmtId, proof: &Proof) -> Option<Prospect> {
        let (program, spreading) = (self.context.facts.program, self.context.options.target.spreading);
        let scheduler = self.scheduler();
        let schedule = if matches!(spreading, Spreading::Gangs | Spreading::Teams) {
            let only_child = |&outer: &StmtId| {
                let inner = program.children(outer.next()).next()?;
                (program.stmts[inner].is_implicit_loop() && program.stmts[inner].end == program.stmts[outer].end)
                    .then_some(inner)
            };
            let spread = SpreadLoop {
                stmt: id,
                levels: vec![Level::Gang, Level::Worker, Level::Vector],
                collapsed: std::iter::successors(Some(id), only_child).skip(1).collect(),
                reductions: proof.reductions.clone(),
                ..SpreadLoop::default()
            };
            let [gangs, workers] = SUM_SHAPE.map(|count| (!proof.reductions.is_empty()).then_some(count));
            let schedule = Schedule { loops: vec![spread], gangs, workers, spreading, ..Schedule::default() };
            let cost = scheduler.launch_cost(&schedule);
            (schedule, cost)
        } else {
            scheduler.best(id)
        };
        let message = "this statement on whole arrays takes no directive, so it runs on the host";
        Some(Prospect {
            candidate: self.without_data(id)?,
            schedule,
            reasons: vec![Reason::new(Code::ArraySyntax, program.stmts[id].span, message)],
            verdicts: Vec::new(),
            is_placeable: false,
            callees: self.context.facts.called_from(&[id]),
        })
    }

    fn without_data(&self, id: StmtId) -> Option<Candidate> {
        Candidate::new(self.context, id, &Proof::default(), Needs::default()).ok()
    }
}

//! Whether a loop's iterations can run in any order, whatever that would cost.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tracing::{debug, debug_span, trace};

use super::DependenceFacts;
use super::pairs::DependenceTest;
use super::proof::{Condition, Proof, Rules, RunTimeTest, Verdict};
use super::wraps::Unwrapped;
use crate::algebra::Sym;
use crate::analysis::pointers::Location;
use crate::analysis::privatization::Scratch;
use crate::analysis::scalars::Reduction;
use crate::analysis::values::{Index, Irregularity, Origin, Run, Trust};
use crate::analysis::{Code, Objections, Reason};
use crate::ir::{Body, Callee, ExprKind, Place, SideEffect, StmtId, Type, VarId};

impl DependenceFacts<'_> {
    /// The verdict on every written loop.
    pub fn judge_loops(&self, rules: Rules) -> FxHashMap<StmtId, Verdict> {
        self.written_loops().collect::<Vec<_>>().into_par_iter().map(|id| (id, self.judge(id, rules))).collect()
    }

    pub fn judge(&self, id: StmtId, rules: Rules) -> Verdict {
        let stmt = &self.program.stmts[id];
        let _span = debug_span!("loop", proc = %self.program.procs[stmt.proc].name, line = stmt.span.line).entered();
        let verdict = self.judge_despite(id, rules, &mut Objections::Fatal);
        match &verdict {
            Ok(proof) => debug!(tests = proof.tests.len(), assumptions = proof.assumed.len(), "parallel"),
            Err(reason) => debug!("serial: {reason}"),
        }
        verdict
    }

    /// The verdict if what `objections` notes were gone.
    pub fn judge_despite(&self, id: StmtId, rules: Rules, objections: &mut Objections) -> Verdict {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let run = self.values.run_of(id);
        let (Some(counter), Some(run)) = (stmt.counter(), run) else {
            return Err(Reason::new(
                Code::NotCounted,
                stmt.span,
                "its number of iterations is not known when it starts",
            ));
        };
        if let Some(jump) = program.early_exit(id) {
            let reason = Reason::new(Code::EarlyExit, program.stmts[jump].span, "this jump can leave the loop early");
            objections.raise(Err(reason))?;
        }
        for (call, _) in program.subtree(id).filter(|(_, stmt)| stmt.as_call().is_some()) {
            objections.raise(self.check_call(call))?;
        }
        let Some(index) = run.regular_index() else {
            objections.raise(Err(self.irregularity(run, counter.var)))?;
            return self.classify_scalars(id, counter.var, rules, objections);
        };
        let mut proof = self.classify_scalars(id, counter.var, rules, objections)?;
        // Without an iteration, nothing would give the counter its first value.
        if proof.counter_is_live && rules.keeps_last_values && self.surely_runs(id) {
            proof.counter_is_live = false;
            proof.last_values.push(counter.var);
        }
        if let Some(call) = run.unwalked_call {
            let message = format!("{} uses memory, and is recursive or too large to follow", self.callee_name(call));
            let reason = Reason::new(Code::UnknownCall, program.stmts[call].span, message);
            objections
                .raise(Err(reason.with_help("write the callee without recursion, or split it into smaller ones")))?;
        }
        objections.raise(self.check_volatile(run))?;
        objections.raise(self.check_overruns(id))?;
        let scalars = proof.clone();
        let test = |proof: &mut Proof, objections: &mut Objections| {
            DependenceTest::new(self, (run, index), self.values.accesses_in(run), &[]).prove_independent(
                proof,
                rules.strict_fp,
                objections,
            )
        };
        let outcome = test(&mut proof, &mut Objections::Fatal);
        // A loop that needs a test can be spread only where its kernel can make that test.
        let tests_values = proof.tests.iter().any(|test| matches!(test.condition, Condition::Holds(_)));
        if let Some(staged) =
            (outcome.is_err() || tests_values).then(|| self.prove_by_stages(run, scalars.clone())).flatten()
        {
            debug!("its stages touch disjoint bytes for each call's sizes");
            proof = staged;
        } else if let Some(tested) = outcome
            .as_ref()
            .err()
            .and_then(|reason| self.prove_without_wraps((run, index), scalars.clone(), rules, reason))
        {
            debug!("its subscripts do not wrap around while its sizes are modest");
            proof = tested;
        } else if let Err(reason) = outcome {
            trace!("the dependence test fails: {reason}");
            objections.raise(Err(reason))?;
            proof = scalars;
            test(&mut proof, objections)?;
        }
        let mut seen = FxHashSet::default();
        let is_layout = |sym: Sym| matches!(self.values.symbols[sym].origin, Origin::Constant(id) if program.constants[id].is_layout);
        proof
            .assumed
            .retain(|assumption| !assumption.poly().symbols().any(is_layout) && seen.insert(assumption.clone()));
        Ok(proof)
    }

    /// Completes the proof of a loop for which the solver has none.
    fn prove_by_stages(&self, run: &Run, mut proof: Proof) -> Option<Proof> {
        for root in self.shared_between_iterations(run)? {
            let Scratch::Private(var, _) = self.scratch(run, root) else { return None };
            proof.scratch.push((var, root));
        }
        proof.assumed.extend(self.pins(&self.constants_of_stages(run.stmt)));
        Some(proof)
    }

    /// Completes the proof of a loop that `reason` would keep serial, with tests that no subscript wraps around.
    fn prove_without_wraps(
        &self,
        subject: (&Run, &Index),
        mut proof: Proof,
        rules: Rules,
        reason: &Reason,
    ) -> Option<Proof> {
        let Unwrapped { accesses, tests, known } = self.unwrapped(subject.0)?;
        let test = DependenceTest::new(self, subject, &accesses, &known);
        test.prove_independent(&mut proof, rules.strict_fp, &mut Objections::Fatal).ok()?;
        let tested = |constraint| RunTimeTest { condition: Condition::Holds(constraint), reason: reason.clone() };
        proof.tests.extend(tests.into_iter().map(tested));
        Some(proof)
    }

    /// Whether a counted loop has an iteration in every build.
    pub fn surely_runs(&self, id: StmtId) -> bool {
        let index = self.values.run_of(id).and_then(|run| run.index.as_ref());
        let scope = self.values.visits[id].before.scope;
        index.is_some_and(|index| self.values.proves(scope, Trust::AnyBuild, &index.width()))
    }

    fn irregularity(&self, run: &Run, counter: VarId) -> Reason {
        let own = Location::Object(self.program.vars[counter].object);
        let is_through_pointer =
            !self.program.is_register(counter) && !self.effects_within(run.stmt.next()).written().contains(own);
        let counter = self.quoted(Some(counter));
        let message = match run.irregularity {
            Some(Irregularity::CounterAssigned) if is_through_pointer => format!(
                "its body writes through a name that unseen code or another build may point at the counter {counter}; a local one avoids that"
            ),
            Some(Irregularity::CounterAssigned) => format!("its body may change the counter {counter}"),
            Some(Irregularity::MayWrap) => format!("the counter {counter} may wrap around in its type"),
            Some(Irregularity::UnknownDirection)
                if self.program.stmts[run.stmt].counter().is_some_and(|counter| counter.test.is_none()) =>
            {
                format!("the step of {counter} may be positive or negative")
            }
            Some(Irregularity::UnknownDirection) => format!("the counter {counter} may not move towards its limit"),
            _ => format!("its body may change the limit or the step of {counter}"),
        };
        Reason::new(Code::NotCounted, self.program.stmts[run.stmt].span, message)
    }

    fn check_call(&self, call: StmtId) -> Result<(), Reason> {
        let program = self.program;
        let side_effect = match program.known_callee(call) {
            Some(callee) => self.effects.procs[callee].side_effect,
            None => self.effects_of([call]).side_effect,
        };
        let Some(culprit) = side_effect else { return Ok(()) };
        let stops = program.library_callee(culprit).is_some_and(|routine| routine.effect == SideEffect::Exit);
        let mut help = stops.then_some("note the failure in a flag, and stop after the loop");
        if call != culprit {
            help = help.or(Some("take the inner call out of the callee, and make it outside the loop if it is needed"));
        }
        let (code, what) = match program.stmts[culprit].as_call().map(|call| &call.callee) {
            Some(Callee::Library(routine)) => (
                Code::SideEffect,
                match routine.effect {
                    SideEffect::InputOutput => "does input or output",
                    SideEffect::State | SideEffect::FloatingEnvironment => "keeps state between calls",
                    SideEffect::Unknown => "may do anything",
                    SideEffect::Exit | SideEffect::Unwind => "may end the loop",
                    SideEffect::None => "allocates or frees memory",
                    SideEffect::Threads | SideEffect::Background | SideEffect::Handler => {
                        "starts work in the background"
                    }
                },
            ),
            Some(Callee::Procedure(proc)) if matches!(program.procs[*proc].body, Body::Opaque { .. }) => {
                help = Some("move what genacc cannot read, which a note names, out of that procedure");
                (Code::UnknownCall, "genacc cannot read")
            }
            Some(Callee::Procedure(proc)) if matches!(program.procs[*proc].body, Body::Undeclared) => {
                let message = format!("the declaration of {} is not among the given files", self.callee_name(culprit));
                return Err(Reason::new(Code::UnknownCall, program.stmts[culprit].span, message));
            }
            Some(Callee::Procedure(proc)) if matches!(program.procs[*proc].body, Body::System) => {
                help = Some("move the call out of the loop");
                (Code::UnknownCall, "may do anything, as genacc does not know this library routine")
            }
            Some(Callee::Indirect(_)) => {
                help = Some("call the procedure by its name");
                (Code::UnknownCall, "genacc cannot follow to one procedure")
            }
            Some(Callee::Procedure(proc)) if program.procs[*proc].is_unresolved => {
                help = Some("call the specific procedure by its name");
                (Code::UnknownCall, "genacc cannot resolve to one procedure")
            }
            _ => {
                help = None;
                (Code::UnknownCall, "may do anything, as its code is not among the given files")
            }
        };
        let through =
            if call == culprit { String::new() } else { format!("{}, and through it ", self.callee_name(call)) };
        let message = format!("it calls {through}{}, which {what}", self.callee_name(culprit));
        Err(Reason {
            related: (call != culprit).then(|| program.stmts[culprit].span),
            help,
            ..Reason::new(code, program.stmts[call].span, message)
        })
    }

    pub fn check_volatile(&self, run: &Run) -> Result<(), Reason> {
        for stmt in self.values.accesses_in(run).iter().map(|access| &self.program.stmts[access.stmt]) {
            let mut volatile: Option<&Place> = stmt.target().filter(|place| place.volatile);
            stmt.walk_exprs(&mut |expr| match &expr.kind {
                ExprKind::Load(place) if place.volatile => volatile = Some(place),
                _ => {}
            });
            if let Some(place) = volatile {
                return Err(Reason::new(
                    Code::Volatile,
                    stmt.span,
                    format!("{} is volatile, so the order of its accesses matters", self.quoted(place.named_var())),
                ));
            }
        }
        Ok(())
    }

    fn classify_scalars(&self, id: StmtId, counter: VarId, rules: Rules, objections: &mut Objections) -> Verdict {
        let program = self.program;
        let mut proof = Proof { counter_is_live: self.is_read_after(counter, id), ..Proof::default() };
        let mut seen = FxHashSet::from_iter([counter]);
        for (at, stmt) in program.subtree(id.next()) {
            let Some(var) = stmt
                .assigned_scalar()
                .filter(|var| !seen.contains(var) && !self.program.is_declared_in(*var, id.next()))
            else {
                continue;
            };
            seen.insert(var);
            let (name, object) = (self.quoted(Some(var)), program.vars[var].object);
            let (is_carried, is_live) =
                (self.liveness.is_live_at_iteration_start(object, id), self.liveness.is_live_after(object, id));
            let mut is_in_header = false;
            program.stmts[id].for_each_var(&mut |other| is_in_header |= other == var);
            if !is_carried && !is_live && !is_in_header {
                trace!("{} is private", program.show_var(var));
                proof.privates.push(var);
                continue;
            }
            let has_last_value = rules.keeps_last_values && !is_carried && !is_in_header;
            if has_last_value && program.vars[var].ty != Type::Pointer && self.surely_sets(var, id.next()) {
                trace!("{} keeps its last value", program.show_var(var));
                proof.last_values.push(var);
                continue;
            }
            let (code, message) = match self.reduction(var, id) {
                Some(Reduction::Sum | Reduction::Product) if rules.strict_fp && program.vars[var].ty.is_floating() => {
                    (Code::StrictFp, format!("the reduction into {name} would round differently in another order"))
                }
                Some(operation) => {
                    trace!(?operation, "{} is a reduction", program.show_var(var));
                    proof.reductions.push((var, operation));
                    continue;
                }
                None if !is_live && !is_in_header && self.reads_only_first_value(var, id) => {
                    trace!("{} is private, with its first value", program.show_var(var));
                    proof.first_values.push(var);
                    continue;
                }
                None if is_live && !self.is_read_in(var, id) || !is_carried => (
                    Code::LastValue,
                    format!("the value that the last iteration gives {name} is used outside the loop"),
                ),
                None => (Code::CarriedScalar, format!("{name} carries a value from one iteration to the next")),
            };
            objections.raise(Err(Reason::new(code, program.stmts[at].span, message)))?;
        }
        Ok(proof)
    }

    fn is_read_in(&self, var: VarId, id: StmtId) -> bool {
        let mut is_read = false;
        self.program
            .subtree(id)
            .for_each(|(_, stmt)| stmt.walk_exprs(&mut |expr| is_read |= expr.as_scalar() == Some(var)));
        is_read
    }
}

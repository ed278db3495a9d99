//! What became of each loop, and why.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::algebra::Constraint;
use crate::analysis::values::Origin;
use crate::analysis::{Code, Condition, Proof, Reason, RunTimeTest};
use crate::cost::Bound;
use crate::ir::{Arena, Body, Place, ProcId, StmtId};
use crate::plan::explain::forecast::Nest;
use crate::plan::model::Kernel;
use crate::plan::select::search::{Outcome, Search};
use crate::profile::Assumptions;
use crate::source::Span;
use crate::target::Spreading;

/// A loop with less of the serial time is not worth telling from a time loop.
const LEAST_REPEATED: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Offload,
    /// Part of an offloaded nest, or of a routine that one calls.
    Inside,
    Host,
}

/// A loop's place among the loops around it and in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The outermost loop of a nest, which stands for all of it in a report.
    Head,
    /// A loop inside a nest.
    Part,
    /// A loop on the host around kernels.
    Frame,
    /// A loop around nests that is rightly serial, as a time loop is.
    Repeater,
}

#[derive(Debug)]
pub struct LoopReport {
    /// `None` in a procedure that cannot be read.
    pub stmt: Option<StmtId>,
    pub span: Span,
    pub proc: ProcId,
    /// The proof's verdict, whatever the cost.
    pub parallel: bool,
    pub decision: Decision,
    /// Whether it is, or is in, a nest on the FPGA.
    pub is_pipelined: bool,
    /// Whether it holds a kernel, or a call that leads to one.
    pub launches_kernels: bool,
    pub role: Role,
    /// Its part of the predicted serial time.
    pub share: f64,
    pub nest: Option<Nest>,
    /// The deciding one first.
    pub reasons: Vec<Reason>,
}

/// A time with a unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.1} us", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        ..1e6 => format!("{seconds:.1} s"),
        _ => format!("{seconds:.1e} s"),
    }
}

impl Search<'_> {
    pub fn reports(
        &self,
        outcome: &Outcome,
        kernels: &[Kernel],
        refused: Vec<(StmtId, Reason)>,
        assumptions: &Assumptions,
        array_statements: &[(StmtId, f64)],
    ) -> Vec<LoopReport> {
        let program = self.context.facts.program;
        let mut refused: FxHashMap<StmtId, Reason> = refused.into_iter().collect();
        let kernel_at: FxHashMap<StmtId, (usize, &Kernel)> = outcome
            .selection
            .chosen
            .iter()
            .zip(kernels)
            .map(|(&index, kernel)| (kernel.stmt(), (index, kernel)))
            .collect();
        let routines: FxHashMap<ProcId, StmtId> = outcome
            .selection
            .chosen
            .iter()
            .map(|&index| &self.candidates[index])
            .flat_map(|candidate| candidate.needs.routines.iter().map(|entry| (entry.0, candidate.stmt)))
            .collect();
        let (mut reports, launching) = (Vec::new(), self.launching(outcome));
        let in_loops = self.seconds_in_inner_loops();
        // A guard for diagnostic code is the only refusal for cost, and comes after the tests were named.
        let can_test: FxHashSet<StmtId> = refused
            .iter()
            .filter(|(_, reason)| reason.code == Code::TooSmall)
            .map(|(&id, _)| id)
            .chain(self.candidates.iter().map(|candidate| candidate.stmt))
            .collect();
        let (mut end_of_nest, mut heads) = (StmtId::default(), Vec::new());
        for (id, verdict) in program.loops().filter_map(|(id, _)| Some((id, self.context.verdicts.get(&id)?))) {
            let (span, proc) = (program.stmts[id].span, program.stmts[id].proc);
            let around =
                program.ancestors(id).find(|around| kernel_at.contains_key(around)).or(routines.get(&proc).copied());
            let mut reasons: Vec<Reason> = verdict.as_ref().err().cloned().into_iter().collect();
            let decision = match (kernel_at.get(&id), around) {
                (Some(&(index, kernel)), _) => {
                    reasons.splice(0..0, self.why_offloaded(index, kernel));
                    Decision::Offload
                }
                (None, Some(kernel)) => {
                    let line = program.users_line(program.stmts[kernel].span);
                    reasons
                        .insert(0, Reason::new(Code::Inside, span, format!("it is part of the kernel on line {line}")));
                    Decision::Inside
                }
                (None, None) => {
                    // A test of values that a kernel can make is no obstacle.
                    let is_obstacle = |test: &&RunTimeTest| {
                        matches!(test.condition, Condition::Apart(_)) || self.index_of(id).is_none()
                    };
                    let tests = verdict.iter().flat_map(|proof| proof.tests.iter().find(is_obstacle));
                    reasons.extend(tests.map(|test| test.reason.clone()));
                    let priced = || Some(self.why_not(self.index_of(id).filter(|_| verdict.is_ok())?, outcome));
                    let refusal = refused.remove(&id).or_else(priced);
                    reasons
                        .extend(refusal.filter(|refusal| reasons.iter().all(|known| known.message != refusal.message)));
                    Decision::Host
                }
            };
            if let Some(index) = self.index_of(id).filter(|&index| {
                decision == Decision::Offload
                    || reasons.iter().any(|reason| reason.code == Code::TransfersDominate)
                    || decision == Decision::Host && outcome.selection.chosen.is_empty() && self.gain(index) > 0.0
            }) {
                reasons.extend(self.costliest_array_statement(index, array_statements));
            }
            let facts = self.context.facts;
            let assumed = verdict.iter().flat_map(|proof| &proof.assumed).map(Constraint::poly);
            for sym in facts.constants_in(assumed) {
                let symbol = &facts.values.symbols[sym];
                let name = match symbol.origin {
                    Origin::Constant(id) => format!("`{}`", program.constants[id].name),
                    _ => facts.quoted(symbol.var),
                };
                let value = symbol.known.map_or(0, |known| known.value);
                reasons.push(Reason::new(Code::AssumesMacro, span, format!("the proof holds for {name} = {value}")));
            }
            let own_kernel = kernel_at.get(&around.unwrap_or(id)).map(|entry| entry.1);
            let is_pipelined = own_kernel.is_some_and(|kernel| kernel.schedule.spreading == Spreading::Pipeline);
            reasons.extend(
                verdict.iter().filter(|_| !is_pipelined).flat_map(|proof| self.provisions(id, proof, own_kernel)),
            );
            // A proof that rests on a test holds if this loop or one around it can make the test, wherever it then runs.
            let is_tested = |proof: &Proof| {
                let testers = [id].into_iter().chain(program.ancestors(id)).filter(|tester| can_test.contains(tester));
                proof.tests.is_empty()
                    || testers.filter_map(|tester| self.context.proof(tester)).any(|outer| proof.holds_within(outer))
            };
            let share = self.timing.share(self.context, id);
            let is_frame =
                share >= LEAST_REPEATED && (2.0 * in_loops[id] > self.timing.costs[id].seconds || launching[id]);
            let role = match decision {
                Decision::Offload => Role::Head,
                Decision::Inside => Role::Part,
                Decision::Host if id < end_of_nest => Role::Part,
                Decision::Host if is_frame && self.only_repeats(id) => Role::Repeater,
                Decision::Host if launching[id] => Role::Frame,
                Decision::Host => Role::Head,
            };
            if role == Role::Head {
                end_of_nest = program.stmts[id].end;
                heads.push(id);
            }
            reports.push(LoopReport {
                stmt: Some(id),
                span,
                proc,
                parallel: verdict.as_ref().is_ok_and(is_tested),
                decision,
                is_pipelined,
                launches_kernels: launching[id],
                role,
                share,
                nest: None,
                reasons,
            });
        }
        if self.context.options.explains {
            let own = reports.iter_mut().filter(|report| report.role == Role::Head);
            own.zip(self.nests(&heads, assumptions)).for_each(|(report, nest)| report.nest = Some(nest));
        }
        reports.extend(self.unreadable_loops());
        reports.sort_by_key(|report| report.span);
        reports
    }

    /// Whether each statement is or holds a kernel, or a call that leads to one.
    fn launching(&self, outcome: &Outcome) -> Arena<StmtId, bool> {
        let program = self.context.facts.program;
        let mut launching: Arena<StmtId, bool> = program.stmts.table();
        for (id, stmt) in self.context.facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
            let body = self.context.callee_body(id);
            launching[id] |= self.is_kernel(outcome, id) || body.is_some_and(|body| launching[body]);
            stmt.parent.into_iter().for_each(|parent| launching[parent] |= launching[id]);
        }
        launching
    }

    fn unreadable_loops(&self) -> Vec<LoopReport> {
        let mut reports = Vec::new();
        for (proc, found) in self.context.facts.program.procs.iter() {
            let Body::Opaque { cause, at, loops } = &found.body else { continue };
            let reason =
                Reason::new(Code::Opaque, *at, format!("genacc cannot read `{}` because of {cause}", found.name));
            reports.extend(loops.iter().map(|&span| LoopReport {
                stmt: None,
                span,
                proc,
                parallel: false,
                decision: Decision::Host,
                is_pipelined: false,
                launches_kernels: false,
                role: Role::Head,
                share: 0.0,
                nest: None,
                reasons: vec![reason.clone()],
            }));
        }
        reports
    }

    /// What a proof needs besides private scalars and reductions.
    fn provisions(&self, id: StmtId, proof: &Proof, kernel: Option<&Kernel>) -> Vec<Reason> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let at = |stmt: StmtId| program.stmts[stmt].span;
        let scratch = proof.scratch.iter().map(|&(var, _)| {
            Reason::new(
                Code::Private,
                at(id),
                format!("each iteration fills {} before it reads it, and so can have its own", facts.quoted(Some(var))),
            )
        });
        let last_values = proof.last_values.iter().map(|&var| {
            Reason::new(
                Code::LastPrivate,
                at(id),
                format!("the last iteration hands on its {}", facts.quoted(Some(var))),
            )
        });
        let reduced = kernel.map_or(&[][..], |kernel| &kernel.schedule.array_reductions);
        let atomics =
            proof.atomics.iter().map(|&stmt| match reduced.iter().find(|array| array.updates.contains(&stmt)) {
                Some(array) => {
                    let name = facts.quoted(Some(array.section.var));
                    Reason::new(
                        Code::ArrayReduction,
                        at(stmt),
                        format!("each thread fills its own {name}, and they are combined at the end"),
                    )
                }
                None => Reason::new(
                    Code::Atomic,
                    at(stmt),
                    "iterations may update one element here, so the update must be atomic",
                ),
            });
        let asserted = proof.asserted.iter().map(|&assertion| {
            Reason::new(Code::Asserted, at(id), format!("the proof rests on {}", program.assertions[assertion]))
        });
        scratch.chain(last_values).chain(atomics).chain(asserted).collect()
    }

    fn times(&self, index: usize) -> String {
        format!(
            "{} on the host and {} on the device",
            duration(self.host_seconds(index)),
            duration(self.device_seconds(index))
        )
    }

    fn why_offloaded(&self, index: usize, kernel: &Kernel) -> Vec<Reason> {
        let (program, stmt) = (self.context.facts.program, kernel.stmt());
        let span = program.stmts[stmt].span;
        let (candidate, times) = (&self.candidates[index], self.times(index));
        let interval = candidate.pipeline.as_ref().and_then(|_| self.scheduler().initiation_interval(stmt));
        let (code, message) = match interval {
            Some(cycles) => {
                (Code::Pipelined, format!("the FPGA starts an iteration every {cycles} cycles; predicted {times}"))
            }
            None if kernel.schedule.is_serial => (
                Code::KeepsDataOnDevice,
                format!("one thread runs it; predicted {times}, but on the host it would need transfers"),
            ),
            None if self.gain(index) > 0.0 || self.context.options.all_safe || candidate.is_forced => {
                (Code::Offloaded, format!("its iterations are independent; predicted {times}"))
            }
            None => (Code::KeepsDataOnDevice, format!("predicted {times}, but on the host it would need transfers")),
        };
        let mut reasons = vec![Reason::new(code, span, message)];
        if let Some(tile) = kernel.schedule.loops[0].block.filter(|_| kernel.schedule.spreading == Spreading::Tiles) {
            let names = kernel.schedule.staged.iter().map(|entry| self.context.facts.quoted(Some(entry.0)));
            let names = Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
            let message = format!(
                "a core takes {tile} iterations at a time, with {} in its scratchpad",
                names.as_deref().unwrap_or("no array")
            );
            reasons.push(Reason::new(Code::Tiled, span, message));
        }
        if !kernel.guard.is_empty() {
            reasons.push(Reason::new(
                Code::Guarded,
                span,
                "its size or its data's place is known only at run time, so a test decides where it runs",
            ));
        }
        reasons
    }

    /// The most frequent atomic update of a candidate whose time those decide.
    fn contended_update(&self, index: usize) -> Option<StmtId> {
        if self.schedules[index].1.bound != Bound::Atomics {
            return None;
        }
        let (proof, executions) = (self.context.proof(self.candidates[index].stmt)?, &self.timing.profile.executions);
        let program = self.context.facts.program;
        let is_atomic =
            |id: &StmtId| program.as_update(*id).is_some_and(|update| proof.atomics.contains(&update.source));
        let updates = program.subtree(self.candidates[index].stmt).map(|(id, _)| id).filter(is_atomic);
        updates.max_by(|&a, &b| executions[a].total_cmp(&executions[b]))
    }

    /// Whether an update is of the same element all through a loop.
    pub(super) fn is_one_element(&self, id: StmtId, update: StmtId) -> bool {
        let values = &self.context.facts.values;
        let Some(run) = values.run_of(id) else { return false };
        let mut writes = values.accesses_in(run).iter().filter(|access| access.stmt == update && access.is_write);
        writes.all(|access| access.offset.symbols().chain([access.root]).all(|sym| !values.varies_in(sym, run)))
    }

    pub(super) fn why_not(&self, index: usize, outcome: &Outcome) -> Reason {
        let (facts, candidate) = (self.context.facts, &self.candidates[index]);
        if let Some(reason) = outcome.dropped.get(&index) {
            return reason.clone();
        }
        let has_inner_kernel = outcome.selection.chosen.range(index..).next().is_some_and(|&inner| {
            facts.program.contains(candidate.stmt, self.candidates[inner].stmt) && !self.is_statement(inner)
        });
        let (gain, times, start_up) = (self.gain(index), self.times(index), self.context.machine.compiler.start_up_s);
        let would_be_first = outcome.selection.chosen.is_empty();
        let least_share = if would_be_first { 0.05 } else { 0.01 };
        let (code, message) = if let Some(question) = self.unguardable.get(&index) {
            (Code::UnknownSize, format!("{question} depends on a run-time size that no guard can test here"))
        } else if has_inner_kernel {
            (Code::InnerIsBetter, format!("as one kernel it is predicted {times}"))
        } else if let Some(update) = self.contended_update(index).filter(|_| gain <= 0.0) {
            let name = facts.quoted(facts.program.stmts[update].target().and_then(Place::named_var));
            let message = format!("its threads would queue to update {name} atomically: predicted {times}");
            let reason = Reason::new(Code::Contention, facts.program.stmts[update].span, message);
            if self.is_one_element(candidate.stmt, update) {
                return reason;
            }
            return reason.with_help("let each iteration gather into an element of its own");
        } else if gain <= 0.0 {
            (Code::TooSmall, format!("each launch has too little work: predicted {times}"))
        } else if would_be_first && gain < 2.0 * start_up {
            (Code::TooSmall, format!("predicted {times}, and the device takes {} to start", duration(start_up)))
        } else if gain < least_share * outcome.cost.seconds || candidate.needs.data.is_empty() {
            (Code::TooSmall, format!("it is too small a part of the run: predicted {times}"))
        } else {
            let names = self.quoted_names(index, false);
            (
                Code::TransfersDominate,
                format!("predicted {times}, but moving {names} would cost about what that saves, or more"),
            )
        };
        Reason::new(code, facts.program.stmts[candidate.stmt].span, message)
    }
}

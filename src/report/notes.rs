//! The notes on a plan: what it rests on, and what may surprise.

use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::analysis::device::UserClaims;
use crate::analysis::structure::Gap;
use crate::emit::Dialect;
use crate::front::Family;
use crate::ir::Body;
use crate::plan::{Decision, LoopReport, Role};
use crate::profile::Guess;
use crate::source::Span;
use crate::source::gcc::STATIC_ARRAYS;

/// How many guessed loops are worth naming.
const MAX_GUESSES: usize = 5;
/// What takes less of the serial time gets no note.
const NOTABLE_SHARE: f64 = 0.05;

/// Picks a GPU by the rank's number on its node, as MPICH, Open MPI and Slurm give it.
const RANK_WRAPPER: &str = "sh -c 'ACC_DEVICE_NUM=$((${MPI_LOCALRANKID:-${OMPI_COMM_WORLD_LOCAL_RANK:-$SLURM_LOCALID}} % \
                            $(nvidia-smi -L | wc -l))) exec \"$@\"' -";

impl Report<'_> {
    /// What the proofs could not see, and what they took on trust.
    pub fn reliances(&self) -> Vec<String> {
        let (program, plan) = (self.facts.program, self.plan);
        let gap = self.facts.calls.gap.map(|gap| match gap {
            Gap::NoMain => "there is no main program".into(),
            Gap::SeveralMains => "there are several main programs; give one program at a time".into(),
            Gap::ForeignFiles => "some of its files are neither C nor Fortran".into(),
            Gap::Unresolved(proc, call) if program.procs[proc].is_unresolved => format!(
                "genacc cannot tell which procedure `{}` stands for at {}; call that one by its name",
                program.procs[proc].name,
                self.place(program.stmts[call].span)
            ),
            Gap::Unresolved(proc, call) => format!(
                "`{}`, called at {}, is not defined in the given files",
                program.procs[proc].name,
                self.place(program.stmts[call].span)
            ),
        });
        let mut notes: Vec<String> = gap
            .map(|gap| format!("the program is not whole, so unknown code may use whatever it exports: {gap}"))
            .into_iter()
            .collect();
        for proc in program.procs.values() {
            if let Body::Opaque { cause, at, .. } = &proc.body {
                notes.push(format!(
                    "{}: genacc cannot read `{}` because of {cause}, and leaves it alone",
                    self.place(*at),
                    proc.name
                ));
            }
        }
        for span in program.units.values().iter().filter_map(|unit| unit.lost_macro_names) {
            notes.push(format!(
                "{}: some macros could not keep their names, so run genacc again whenever one changes",
                self.path(span)
            ));
        }
        if let Some(span) = program.large_local.filter(|_| !plan.kernels.is_empty() && self.machine.toolchain.is_gcc())
        {
            notes.push(format!(
                "{}: gfortran {} puts this unit's large arrays on the stack, so also pass {STATIC_ARRAYS}",
                self.place(span),
                if self.dialect.family() == Family::OpenAcc { "-fopenacc" } else { "-fopenmp" }
            ));
        }
        notes.extend(self.assertion_notes());
        notes
    }

    /// The same, with what the estimate assumed and what may look odd in the directives.
    pub fn notes(&self) -> Vec<String> {
        let (plan, mut notes) = (self.plan, self.reliances());
        notes.extend(
            plan.unknown_params.iter().map(|name| {
                format!("the settings give `{name}`, but no size or switch of that name is set at run time")
            }),
        );
        notes.extend(
            self.input_notes
                .iter()
                .cloned()
                .chain(self.openmp_note())
                .chain(self.ranks_note())
                .chain(self.nvidia_note()),
        );
        notes.extend(self.restructuring_notes());
        let assumed =
            plan.assumed.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
        notes.extend(
            (!assumed.is_empty()).then(|| format!("the estimate takes {assumed}; --param NAME=VALUE sets these")),
        );
        notes.extend(self.long_run_note());
        self.add_guesses(&mut notes);
        self.add_array_statements(&mut notes);
        self.add_odd_transfers(&mut notes);
        notes
    }

    fn openmp_note(&self) -> Option<String> {
        if !self.plan.excludes_openmp {
            return None;
        }
        let (program, claims) = (self.facts.program, UserClaims::in_any_build(self.facts));
        let is_left = |found: &&LoopReport| {
            found.decision == Decision::Host
                && found.role == Role::Head
                && !found.launches_kernels
                && found.stmt.is_some_and(|id| {
                    claims.governing(self.facts, id).is_some()
                        || program.subtree(id).any(|(_, stmt)| stmt.user_directive.is_some())
                })
        };
        let share: f64 = self.plan.loops.iter().filter(is_left).map(|found| found.share).sum();
        let mut note = String::from("build with OpenACC or with your OpenMP, but not with both");
        if share >= NOTABLE_SHARE {
            let percent = 100.0 * share.min(1.0);
            note +=
                &format!("; {percent:.0}% of the serial time is in OpenMP loops that OpenACC's build runs on one core");
        }
        Some(note)
    }

    fn nvidia_note(&self) -> Option<String> {
        let procs = &self.facts.program.procs;
        let &(callee, _) = self.plan.routines.iter().find(|(callee, _)| procs[*callee].is_external)?;
        (self.dialect == Dialect::OpenAcc && self.machine.toolchain.is_gcc()).then(|| {
            let name = &procs[callee].name;
            format!("nvfortran wants `{name}` named in its caller, which gfortran refuses; for NVIDIA's, pass --machine h100-nvhpc")
        })
    }

    fn ranks_note(&self) -> Option<String> {
        if !self.facts.program.has_ranks() || self.plan.kernels.is_empty() || self.dialect != Dialect::OpenAcc {
            return None;
        }
        let note = "the estimate is for one rank with a GPU of its own";
        Some(match self.placer().choice_of_device(self.plan) {
            Some(_) => format!("{note}, which each takes by its number on the node"),
            None => format!("{note}; on a node with several, start: mpiexec -n N {RANK_WRAPPER} PROGRAM"),
        })
    }

    /// The hot loops whose trip counts are guesses.
    fn add_guesses(&self, notes: &mut Vec<String>) {
        let (program, plan) = (self.facts.program, self.plan);
        let share = |stmt| {
            plan.loops
                .binary_search_by_key(&program.stmts[stmt].span, |found| found.span)
                .map_or(0.0, |at| plan.loops[at].share)
        };
        for &(stmt, guess, trips) in
            plan.guesses.iter().filter(|guess| share(guess.0) >= NOTABLE_SHARE).take(MAX_GUESSES)
        {
            let basis = if guess == Guess::AtCap { ", its cap" } else { "" };
            notes.push(format!(
                "{}: the estimate takes this loop to run {trips:.0} times{basis}",
                self.place(program.stmts[stmt].span)
            ));
        }
    }

    /// The hot statements on whole arrays, which no table of loops shows.
    fn add_array_statements(&self, notes: &mut Vec<String>) {
        let (program, plan) = (self.facts.program, self.plan);
        let mut by_line = BTreeMap::new();
        for &(stmt, share) in &plan.array_statements {
            *by_line.entry(program.stmts[stmt].span).or_insert(0.0) += share;
        }
        let could_pay =
            |share: f64| share >= NOTABLE_SHARE && share * plan.serial.seconds >= self.machine.compiler.start_up_s;
        by_line.retain(|&span, &mut share| could_pay(share) && !self.is_advised(span));
        if !by_line.is_empty() {
            let (places, share) =
                (self.places(&Vec::from_iter(by_line.keys().copied())), by_line.values().sum::<f64>());
            notes.push(format!(
                "{places}: statements on whole arrays take {:.0}% of the serial time here, and stay on the host",
                100.0 * share.min(1.0)
            ));
        }
    }

    /// The directives for data that no kernel seems to need.
    fn add_odd_transfers(&self, notes: &mut Vec<String>) {
        let (program, plan) = (self.facts.program, self.plan);
        for &(point, var) in &plan.pool_keepers {
            let (place, name) = (self.place(program.stmts[point.stmt()].span), &program.vars[var].name);
            let note = format!(
                "{place}: `{name}` is mapped only because the runtime launches kernels faster while a small block is on the device"
            );
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        let mut updated: BTreeMap<Span, BTreeSet<String>> = BTreeMap::new();
        for moved in plan.moves.iter().filter(|moved| program.stmts[moved.point.stmt()].is_inactive()) {
            let name = format!("`{}`", program.vars[moved.section.var].name);
            updated.entry(program.stmts[moved.point.stmt()].span).or_default().insert(name);
        }
        notes.extend(updated.into_iter().map(|(span, names)| {
            let (place, names) = (self.place(span), Vec::from_iter(names).join(", "));
            format!("{place}: this build leaves out code that may use {names} while it is on the device, so that code gets updates")
        }));
    }
}

//! The notes on a plan: what it rests on, and what may surprise.

use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::analysis::structure::Gap;
use crate::front::Family;
use crate::ir::Body;
use crate::profile::Guess;
use crate::source::Span;
use crate::source::gcc::STATIC_ARRAYS;

/// How many guessed loops are worth naming.
const MAX_GUESSES: usize = 5;
/// What takes less of the serial time gets no note.
const NOTABLE_SHARE: f64 = 0.05;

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

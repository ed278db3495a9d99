//! The whole program's result in a line, and what it rests on.

use std::collections::BTreeMap;

use super::Report;
use crate::algebra::Sym;
use crate::analysis::Code;
use crate::analysis::calls::Gap;
use crate::analysis::values::Origin;
use crate::front::Family;
use crate::ir::Body;
use crate::plan::Decision;
use crate::profile::Guess;

/// How many guessed loops are worth naming.
const MAX_GUESSES: usize = 5;

/// Three significant digits.
pub(super) fn rough(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        1e-3..1e7 => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

impl Report<'_> {
    pub fn summary(&self) -> String {
        let plan = self.plan;
        let (total, parallel) = (plan.loops.len(), plan.loops.iter().filter(|found| found.parallel).count());
        let offloaded = plan.loops.iter().filter(|found| found.decision == Decision::Offload).count();
        let noun = if total == 1 { "loop" } else { "loops" };
        let counts = format!("{total} {noun}, {parallel} parallel, {offloaded} offloaded.");
        let (serial, machine) = (
            format!("{} s and {} J serial", rough(plan.serial.seconds), rough(plan.serial.joules)),
            &self.machine.name,
        );
        if offloaded > 0 {
            return format!(
                "{counts} Predicted on {machine}: {serial}, {} s and {} J offloaded.",
                rough(plan.offloaded.seconds),
                rough(plan.offloaded.joules)
            );
        }
        let outlook = match &plan.break_even {
            Some(sizes) if !self.values(&sizes.values).is_empty() => {
                format!("; it would from about {}", self.values(&sizes.values))
            }
            Some(sizes) => format!("; it would with sizes {} times as large", sizes.scale),
            None if plan
                .loops
                .iter()
                .flat_map(|found| &found.reasons)
                .any(|reason| reason.code == Code::UnknownSize) =>
            {
                " for sure; --param gives the sizes that decide it".into()
            }
            None if parallel > 0 => ", and no larger size that genacc tried would".into(),
            None => String::new(),
        };
        format!("{counts} Predicted on {machine}: {serial}. Nothing here pays{outlook}.")
    }

    /// `name = value` for each symbol that has a name.
    pub(super) fn values(&self, values: &[(Sym, f64)]) -> String {
        self.named_values(values)
            .into_iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(super) fn named_values(&self, values: &[(Sym, f64)]) -> BTreeMap<&String, u64> {
        let program = self.facts.program;
        let name = |sym: Sym| match self.facts.values.symbols[sym].origin {
            Origin::Constant(constant) => Some(&program.constants[constant].name),
            _ => self.facts.name_of(sym),
        };
        values.iter().filter_map(|&(sym, value)| Some((name(sym)?, value.round() as u64))).collect()
    }

    /// What the proofs could not see, and what they took on trust.
    pub fn reliances(&self) -> Vec<String> {
        let (program, plan) = (self.facts.program, self.plan);
        let gap = self.facts.calls.gap.map(|gap| match gap {
            Gap::NoMain => "there is no main program".into(),
            Gap::SeveralMains => "there are several main programs; give one program at a time".into(),
            Gap::ForeignFiles => "some of its files are neither C nor Fortran".into(),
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
        if let Some(span) = program.large_local.filter(|_| !plan.kernels.is_empty()) {
            notes.push(format!(
                "{}: gfortran {} puts this unit's large arrays on the stack, so also pass -fmax-stack-var-size=65536",
                self.place(span),
                if self.dialect.family() == Family::OpenAcc { "-fopenacc" } else { "-fopenmp" }
            ));
        }
        notes.extend(self.assertion_notes());
        notes
    }

    /// The same, with what the estimate assumed and what may look odd in the directives.
    pub fn notes(&self) -> Vec<String> {
        let (program, plan, mut notes) = (self.facts.program, self.plan, self.reliances());
        notes.extend(
            plan.unknown_params.iter().map(|name| {
                format!("the settings give `{name}`, but no size or switch of that name is set at run time")
            }),
        );
        notes.extend(self.restructuring_notes());
        let assumed = self.values(&plan.assumed);
        notes.extend(
            (!assumed.is_empty()).then(|| format!("the estimate takes {assumed}; --param NAME=VALUE sets these")),
        );
        let share = |stmt| {
            plan.loops
                .binary_search_by_key(&program.stmts[stmt].span, |found| found.span)
                .map_or(0.0, |at| plan.loops[at].share)
        };
        for &(stmt, guess, trips) in plan.guesses.iter().filter(|guess| share(guess.0) >= 0.05).take(MAX_GUESSES) {
            let basis = if guess == Guess::AtCap { ", its cap" } else { "" };
            notes.push(format!(
                "{}: the estimate takes this loop to run {trips:.0} times{basis}",
                self.place(program.stmts[stmt].span)
            ));
        }
        let mut by_line = BTreeMap::new();
        for &(stmt, share) in &plan.array_statements {
            *by_line.entry(program.stmts[stmt].span).or_insert(0.0) += share;
        }
        let could_pay = |share: f64| share >= 0.05 && share * plan.serial.seconds >= self.machine.compiler.start_up_s;
        for (span, share) in by_line.into_iter().filter(|line| could_pay(line.1)) {
            notes.push(format!(
                "{}: this statement on whole arrays takes {:.0}% of the serial time, and stays on the host; DO loops could move",
                self.place(span),
                100.0 * share
            ));
        }
        for &(point, var) in &plan.pool_keepers {
            let (place, name) = (self.place(program.stmts[point.stmt()].span), &program.vars[var].name);
            let note = format!(
                "{place}: `{name}` is mapped only because the runtime launches kernels faster while a small block is on the device"
            );
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        for moved in &plan.moves {
            let stmt = moved.point.stmt();
            if program.stmts[stmt].is_inactive() {
                let name = &program.vars[moved.section.var].name;
                let note = format!(
                    "{}: this build leaves out code that may use `{name}` while it is on the device, so that code gets updates",
                    self.place(program.stmts[stmt].span)
                );
                notes.extend((!notes.contains(&note)).then_some(note));
            }
        }
        notes
    }
}

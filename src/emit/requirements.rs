//! The lines that stop a build or a run for which a plan was not made.
//!
//! A compiler tests constants, and only where it follows the directives. Variables are tested at run time, and so are
//! Fortran's PARAMETERs, since Fortran has no error at compile time that carries a message.

use std::collections::BTreeSet;

use super::c;
use super::construct::{Construct, Requirement, Stage};
use super::placement::{Pending, Placed, Placer, Rank, above};
use super::syntax::Syntax;
use super::words::{Line, Words, between, conjunction};
use crate::analysis::sections::{Atom, Formula};
use crate::analysis::values::Operation;
use crate::front::Family;
use crate::ir::{Point, Program, StmtId};
use crate::plan::{Kernel, Plan, Test};
use crate::source::{C_CLOSING, Span, WITHOUT_OPENMP, c_stop};

const OTHER_SIZES: &str = "genacc: annotate again for these sizes";
const OTHER_FLAGS: &str = "genacc: annotate again with these flags";

impl Placer<'_> {
    pub(super) fn requirements(&self, stmt: StmtId, tests: &[Test]) -> Vec<Pending> {
        let (program, syntax) = (self.program, self.syntax_at(stmt));
        let stage_of = |test: &Test| match test {
            Test::Compare(left, _, right) => {
                [left, right].map(|side| earliest(program, syntax, side)).into_iter().max()
            }
            _ => None,
        };
        let mut pending = Vec::new();
        for stage in [Stage::Preprocessing, Stage::Compilation, Stage::Run] {
            let text = |test: &Test| match stage {
                Stage::Flags | Stage::FlagsOfAnyBuild | Stage::Preprocessing => c::Printer(program).test_in(test, ""),
                Stage::Compilation => c::Printer(program).test_in(test, "long long"),
                Stage::Run => syntax.test(program, test),
            };
            let own = tests.iter().filter(|test| stage_of(test).unwrap_or(Stage::Run) == stage);
            let terms: Vec<String> = own.map(text).collect();
            if !terms.is_empty() {
                pending.push((
                    Point::Before(stmt),
                    Rank::Requirement,
                    Construct::Require(Requirement { stage, terms }),
                ));
            }
        }
        pending
    }

    /// In C, the preprocessor stops the build. In Fortran, a statement that only OpenMP sees parts a directive from its loop.
    pub(super) fn exclusions_of_openmp(&self, plan: &Plan) -> (Vec<Placed>, Vec<Pending>) {
        let kernels = plan.kernels.iter().filter(|kernel| plan.excludes_openmp && !kernel.schedule.is_serial);
        let (in_c, mut in_fortran): (Vec<StmtId>, Vec<StmtId>) =
            kernels.map(Kernel::stmt).partition(|&stmt| self.syntax_at(stmt) == Syntax::C);
        in_fortran.dedup_by_key(|stmt| self.program.stmts[*stmt].span.file);
        let tops = self.tops_of_files(in_c.into_iter()).into_iter();
        (
            tops.map(|(file, line)| above(Span { file, line }, Construct::WithoutOpenMp)).collect(),
            in_fortran
                .into_iter()
                .map(|stmt| (Point::Before(stmt), Rank::InKernel, Construct::WithoutOpenMp))
                .collect(),
        )
    }

    /// The lines at the ends of files that refuse other builds.
    pub(super) fn stops(&self, plan: &Plan) -> Vec<Placed> {
        let flags = if self.is_restructured { Stage::FlagsOfAnyBuild } else { Stage::Flags };
        let mut placed = Vec::new();
        let mut require = |line: Span, stage: Stage, terms: Vec<String>| {
            let is_needed = !terms.is_empty();
            let new = above(line, Construct::Require(Requirement { stage, terms }));
            if is_needed && !placed.contains(&new) {
                placed.push(new);
            }
        };
        for (&unit, stops) in &plan.stops {
            let unit = &self.program.units[unit];
            for (line, condition) in &unit.early_stops {
                require(*line, flags, vec![condition.clone()]);
            }
            let Some(end) = unit.end else { continue };
            let at_start =
                stops.conditions.iter().filter_map(|condition| unit.tested_at_start.get(condition)).flatten();
            let at_start: BTreeSet<&String> =
                at_start.filter(|test| unit.early_stops.iter().all(|early| early.1 != **test)).collect();
            require(Span { line: 1, ..end }, flags, at_start.into_iter().cloned().collect());
            let at_end = stops.conditions.iter().filter(|condition| !unit.tested_at_start.contains_key(*condition));
            require(end, flags, at_end.cloned().collect());
            if stops.counts_bytes {
                let sizes = unit.number_types.iter().map(|(name, size)| format!("sizeof({name}) == {size}"));
                require(end, Stage::Compilation, sizes.collect());
            }
        }
        placed
    }
}

/// The first stage that can evaluate a formula. In C a macro may hold a cast, which the preprocessor cannot.
fn earliest(program: &Program, syntax: Syntax, formula: &Formula) -> Stage {
    let of_atom = |atom: &Atom| match atom {
        Atom::Constant(_) if syntax == Syntax::C => Stage::Compilation,
        Atom::Constant(id) if program.constants[*id].is_macro => Stage::Preprocessing,
        Atom::Constant(_) | Atom::Var(_) | Atom::Element(..) => Stage::Run,
        Atom::Operation(Operation::Wrap(_), ..) if syntax != Syntax::C => Stage::Run,
        Atom::Operation(_, a, b) => earliest(program, syntax, a).max(earliest(program, syntax, b)),
        Atom::Bracketed(inner) => earliest(program, syntax, inner),
    };
    formula.0.iter().flat_map(|term| &term.1).map(of_atom).max().unwrap_or(Stage::Preprocessing)
}

pub fn spell(syntax: Syntax, family: Family, Requirement { stage, terms }: &Requirement) -> Vec<Line> {
    let opening = format!("#ifdef {}", family.macro_name());
    match stage {
        Stage::Flags | Stage::FlagsOfAnyBuild | Stage::Preprocessing => {
            let opening = match stage {
                Stage::FlagsOfAnyBuild => "#if (".into(),
                Stage::Flags => format!("#if defined({}) && (", family.macro_name()),
                _ => format!("#if defined({}) && !(", family.macro_name()),
            };
            let mut test = conjunction(Syntax::C, &opening, terms, ")");
            for word in test.iter_mut().filter(|word| *stage != Stage::Preprocessing && word.ends_with("&&")) {
                word.replace_range(word.len() - 2.., "||");
            }
            vec![test, vec![format!("#error \"{OTHER_FLAGS}\"")], vec![C_CLOSING.into()]]
        }
        Stage::Compilation => {
            let mut words = conjunction(Syntax::C, "_Static_assert(", terms, ",");
            words.push(format!("\"{OTHER_SIZES}\");"));
            between(&opening, vec![words], C_CLOSING)
        }
        Stage::Run if syntax == Syntax::C => {
            let body = c_stop(OTHER_SIZES).map(|text| vec![format!("    {text};")]);
            let lines = [conjunction(syntax, "if (!(", terms, ")) {")].into_iter().chain(body);
            between(&opening, lines.chain([vec!["}".into()]]).collect(), C_CLOSING)
        }
        Stage::Run => {
            let mut words = Words::starting(syntax, "if")
                .conjunction(&syntax.keyword("(.not. ("), terms, "))")
                .keywords(["error stop"])
                .finish();
            words
                .iter_mut()
                .for_each(|line| line.push(format!("'{}'", syntax.keyword(OTHER_SIZES).replace("GENACC", "genacc"))));
            words
        }
    }
}

pub fn without_openmp(syntax: Syntax) -> Vec<Line> {
    if syntax != Syntax::C {
        return vec![vec![format!("!$    continue ! {WITHOUT_OPENMP}")]];
    }
    let error = vec![format!("#error \"{WITHOUT_OPENMP}\"")];
    between("#if defined(_OPENACC) && defined(_OPENMP)", vec![error], C_CLOSING)
}

//! The lines that carry a NaN through a reduction, as a number that stands for it.

use std::collections::BTreeMap;

use super::construct::Construct;
use super::placement::{Pending, Placer, Rank};
use super::syntax::Syntax;
use super::words::Line;
use crate::ir::{Point, StmtId};
use crate::plan::{Kernel, NanStep, NanWatch};
use crate::source::NAN_STAND_IN;

impl Placer<'_> {
    pub(super) fn nan_lines(&self, kernel: &Kernel) -> Vec<Pending> {
        let syntax = self.syntax_at(kernel.stmt());
        let (suffix, unequal, end) = if syntax == Syntax::C { ("f", "!=", ";") } else { ("", "/=", "") };
        let code = |line: Line| Construct::Code(vec![line]);
        let (mut pending, mut last_steps) = (Vec::new(), BTreeMap::<StmtId, Line>::new());
        for NanWatch { var, is_positive, steps } in &kernel.nan_watches {
            let name = &self.program.vars[*var].name;
            let number = format!("{}{}{suffix}", if *is_positive { "" } else { "-" }, syntax.keyword(NAN_STAND_IN));
            let is_nan = format!("{name} {unequal} {name}");
            let nan = if syntax == Syntax::C {
                "__builtin_nan(\"\")".into()
            } else {
                format!("({name}-{name})/({name}-{name})")
            };
            let when = |test: &str, value: &str| {
                code(vec![format!("{} ({test})", syntax.keyword("if")), format!("{name} = {value}{end}")])
            };
            for &step in steps {
                match step {
                    NanStep::Replace(point) => pending.push((point, Rank::Nan, when(&is_nan, &number))),
                    NanStep::ReplaceForOperands(stmt) => {
                        pending.push((
                            Point::Before(stmt),
                            Rank::Nan,
                            code(self.for_operands(stmt, name, &number, syntax)),
                        ));
                    }
                    NanStep::ReplaceInLoop(stmt) => {
                        last_steps.entry(stmt).or_default().push(format!("{name} = {is_nan} ? {number} : {name},"))
                    }
                    NanStep::Restore(stmt) => {
                        pending.push((Point::After(stmt), Rank::Nan, when(&format!("{name} == {number}"), &nan)))
                    }
                }
            }
        }
        // A second loop, which runs once, gives each iteration its last steps.
        for (stmt, steps) in last_steps {
            let opening =
                ["#define for(...)", "for (__VA_ARGS__)", "for (int genacc_once = 1; genacc_once;"].map(String::from);
            let line = opening.into_iter().chain(steps).chain(["genacc_once = 0)".into()]).collect();
            pending.push((Point::Before(stmt), Rank::Nan, code(line)));
            pending.push((Point::After(stmt), Rank::EndOfMacro, code(vec!["#undef for".into()])));
        }
        pending
    }

    fn for_operands(&self, stmt: StmtId, name: &str, number: &str, syntax: Syntax) -> Line {
        let (program, site) = (self.program, self.program.stmts[stmt].site);
        let operands = site.operands.iter().flat_map(|&operands| program.conditions[operands].lines());
        let tests: Vec<String> = operands.map(|operand| format!("{}({operand})", syntax.keyword("isnan"))).collect();
        let (test, keyword) = (tests.join(&syntax.keyword(" .or. ")), |word| syntax.keyword(word));
        match site.condition {
            None => vec![keyword("if"), format!("({test})"), format!("{name} = {number}")],
            Some(condition) => vec![
                keyword("if"),
                format!("({})", program.conditions[condition]),
                format!("{name} = {}({}({number}, {}({name})),", keyword("merge"), keyword("real"), keyword("kind")),
                format!("{name}, {test})"),
            ],
        }
    }
}

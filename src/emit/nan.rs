//! The lines that carry a NaN through a reduction, as a number that wins it.

use super::construct::Construct;
use super::placement::{Pending, Placer, Rank};
use super::syntax::Syntax;
use super::words::Line;
use crate::ir::{Point, StmtId};
use crate::plan::{NanStep, NanWatch};
use crate::source::NAN_STAND_IN;

impl Placer<'_> {
    pub(super) fn nan_lines(&self, NanWatch { var, is_positive, steps }: &NanWatch, syntax: Syntax) -> Vec<Pending> {
        let (name, sign) = (&self.program.vars[*var].name, if *is_positive { "" } else { "-" });
        let number = format!("{sign}{}{}", syntax.keyword(NAN_STAND_IN), if syntax == Syntax::C { "f" } else { "" });
        let is_nan = if syntax == Syntax::C { format!("{name} != {name}") } else { format!("{name} /= {name}") };
        let end = if syntax == Syntax::C { ";" } else { "" };
        let when = |test: &str, value: &str| {
            vec![format!("{} ({test})", syntax.keyword("if")), format!("{name} = {value}{end}")]
        };
        let code = |line: Line| Construct::Code(vec![line]);
        let mut pending = Vec::new();
        for &step in steps {
            match step {
                NanStep::Replace(point) => pending.push((point, Rank::Nan, code(when(&is_nan, &number)))),
                NanStep::ReplaceForOperands(stmt) => {
                    pending.push((
                        Point::Before(stmt),
                        Rank::Nan,
                        code(self.for_operands(stmt, name, &number, syntax)),
                    ));
                }
                // A second loop, which runs once, gives each iteration a last step.
                NanStep::ReplaceInLoop(stmt) => {
                    let step = format!("{name} = {is_nan} ? {number} : {name})");
                    let line = [
                        "#define for(...)",
                        "for (__VA_ARGS__)",
                        "for (int genacc_once = 1; genacc_once; genacc_once = 0,",
                        &step,
                    ];
                    pending.push((Point::Before(stmt), Rank::Nan, code(line.map(String::from).into())));
                    pending.push((Point::After(stmt), Rank::EndOfMacro, code(vec!["#undef for".into()])));
                }
                NanStep::Restore(stmt) => {
                    let nan = if syntax == Syntax::C {
                        "__builtin_nan(\"\")".into()
                    } else {
                        format!("({name}-{name})/({name}-{name})")
                    };
                    pending.push((Point::After(stmt), Rank::Nan, code(when(&format!("{name} == {number}"), &nan))));
                }
            }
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

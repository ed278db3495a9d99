//! Formulas, sections and tests as Fortran.

use super::syntax::{Syntax, comparison_operator, is_small, signed_terms};
use crate::analysis::Reduction;
use crate::analysis::sections::{Atom, Formula, Part, Section};
use crate::analysis::values::Operation;
use crate::ir::{BinaryOp, Program, Type};
use crate::plan::{Comparison, Test};

#[derive(Clone, Copy)]
pub struct Printer<'a>(pub &'a Program, pub Syntax);

/// The endings of a literal that make a product wide. Unlike `int` and `dble`, no variable can hide them.
pub const WIDE_INTEGER: &str = "_8";
const WIDE_REAL: &str = "d0";

impl Printer<'_> {
    pub fn section(self, section: &Section) -> String {
        let var = &self.0.vars[section.var];
        let subscript = |formula: &Formula| self.formula(formula, WIDE_INTEGER);
        match &section.part {
            Part::Between(first, last) => {
                format!("{}({}{}:{})", var.name, self.faster_subscripts(section), subscript(first), subscript(last))
            }
            Part::Run(start, last) => {
                let mut subscripts: Vec<String> = start.iter().map(subscript).collect();
                if let Some(first) = subscripts.first_mut() {
                    *first += &format!(":{}", subscript(last));
                }
                format!("{}({})", var.name, subscripts.join(","))
            }
            Part::Element(subscripts) => {
                format!("{}({})", var.name, subscripts.iter().map(subscript).collect::<Vec<_>>().join(","))
            }
            Part::Whole | Part::Count(..) | Part::Behind(..) => var.name.clone(),
        }
    }

    pub fn test(self, test: &Test) -> String {
        let keyword = |words: &str| self.1.keyword(words);
        match test {
            Test::Compare(left, comparison, right) => match (self.logical(left), comparison) {
                (Some(name), Comparison::Unequal) if right.0.is_empty() => name,
                (Some(name), Comparison::Equal) if right.0.is_empty() => keyword(".not.") + &name,
                _ => {
                    let operator = comparison_operator(*comparison, "/=");
                    format!("{} {operator} {}", self.formula(left, WIDE_REAL), self.formula(right, WIDE_REAL))
                }
            },
            Test::Apart(sections) => {
                let [[a, a_end], [b, b_end]] = sections.each_ref().map(|section| self.ends(section));
                format!("({a_end} <= {b} {} {b_end} <= {a})", keyword(".or."))
            }
            Test::Not(tests) => match &tests[..] {
                [only @ Test::Apart(_)] => format!("{} {}", keyword(".not."), self.test(only)),
                _ => {
                    let all: Vec<String> = tests.iter().map(|test| self.test(test)).collect();
                    format!("{} ({})", keyword(".not."), all.join(&keyword(" .and. ")))
                }
            },
            Test::Contiguous(var) => format!("{}({})", keyword("is_contiguous"), self.0.vars[*var].name),
            Test::Allocated(var) | Test::Present(var) => {
                format!("{}({})", keyword("allocated"), self.0.vars[*var].name)
            }
            Test::NoneOfBuilds(_) => ".true.".into(),
            Test::Written(condition) => self.0.conditions[*condition].clone(),
        }
    }

    /// The address of a section's first byte, and of the one after its last.
    fn ends(self, section: &Section) -> [String; 2] {
        let (name, loc) = (&self.0.vars[section.var].name, self.1.keyword("loc"));
        let next = |last: &Formula| {
            let constant =
                last.0.iter().filter(|term| term.1.is_empty()).map(|term| term.0).sum::<i64>().saturating_add(1);
            let terms = last.0.iter().filter(|term| !term.1.is_empty()).cloned();
            Formula(terms.chain((constant != 0).then(|| (constant, Vec::new()))).collect())
        };
        let address = |part: Part| format!("{loc}({})", self.section(&Section { part, ..section.clone() }));
        match &section.part {
            Part::Between(first, last) => [first, &next(last)].map(|at| {
                format!("{loc}({name}({}{}))", self.faster_subscripts(section), self.formula(at, WIDE_INTEGER))
            }),
            Part::Run(start, last) => {
                let end = [next(last)].into_iter().chain(start.iter().skip(1).cloned()).collect();
                [start.clone(), end].map(|subscripts| address(Part::Element(subscripts)))
            }
            _ => [format!("{loc}({name})"), format!("{loc}({name})+{}({name})", self.1.keyword("sizeof"))],
        }
    }

    fn faster_subscripts(self, section: &Section) -> String {
        ":,".repeat(self.0.vars[section.var].bounds.as_ref().map_or(0, |bounds| bounds.lower.len().saturating_sub(1)))
    }

    pub fn reduction(reduction: Reduction) -> &'static str {
        match reduction {
            Reduction::And => ".and.",
            Reduction::Or => ".or.",
            Reduction::Product => "*",
            _ => reduction.function().unwrap_or("+"),
        }
    }

    /// The name of the logical variable that a formula is.
    fn logical(self, formula: &Formula) -> Option<String> {
        let [(1, atoms)] = &formula.0[..] else { return None };
        let [Atom::Var(var)] = atoms[..] else { return None };
        (self.0.vars[var].ty == Type::Bool).then(|| self.0.vars[var].name.clone())
    }

    /// A product that could overflow starts with a literal that ends in `wide`.
    pub fn formula(self, formula: &Formula, wide: &str) -> String {
        signed_terms(formula, |factor, atoms| {
            let is_alone = formula.0.len() == 1 && factor == 1 && atoms.len() == 1;
            let is_product = atoms.len() + usize::from(factor.abs() != 1) > 1;
            let is_wide = is_product && !(wide == WIDE_INTEGER && is_small(self.0, factor, atoms))
                || i32::try_from(factor).is_err();
            let literal = format!("{}{}", factor.unsigned_abs(), self.1.keyword(if is_wide { wide } else { "" }));
            let literal = (literal != "1" || atoms.is_empty()).then_some(literal);
            literal.into_iter().chain(atoms.iter().map(|atom| self.atom(atom, is_alone))).collect::<Vec<_>>().join("*")
        })
    }

    fn atom(self, atom: &Atom, is_alone: bool) -> String {
        let (operation, a, b) = match atom {
            Atom::Var(var) if self.0.vars[*var].ty == Type::Bool => {
                return format!("{}(1,0,{})", self.1.keyword("merge"), self.0.vars[*var].name);
            }
            Atom::Var(var) => return self.0.vars[*var].name.clone(),
            Atom::Constant(constant) => return self.0.constants[*constant].name.clone(),
            Atom::Bracketed(inner) => return self.operand(inner),
            Atom::Element(var, subscripts) => {
                let subscripts: Vec<String> = subscripts.iter().map(|own| self.formula(own, WIDE_INTEGER)).collect();
                return format!("{}({})", self.0.vars[*var].name, subscripts.join(","));
            }
            Atom::Operation(operation, a, b) => (*operation, a, b),
        };
        let text = match (operation, operation.function().map(|function| self.1.keyword(function))) {
            (Operation::Wrap(ty), Some(int)) => {
                return format!("{int}({},{})", self.formula(a, WIDE_INTEGER), ty.size().unwrap_or(4));
            }
            // The bit functions want both arguments of one kind.
            (Operation::Binary(BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor), Some(function)) => {
                return format!(
                    "{function}({}+0_8,{}+0_8)",
                    self.formula(a, WIDE_INTEGER),
                    self.formula(b, WIDE_INTEGER)
                );
            }
            (_, Some(function)) => {
                return format!("{function}({},{})", self.formula(a, WIDE_INTEGER), self.formula(b, WIDE_INTEGER));
            }
            (Operation::Binary(BinaryOp::ShiftLeft), _) => format!("{}*2**{}", self.operand(a), self.operand(b)),
            (Operation::Binary(BinaryOp::ShiftRight), _) => format!("{}/2**{}", self.operand(a), self.operand(b)),
            _ => format!("{}/{}", self.operand(a), self.operand(b)),
        };
        if is_alone { text } else { format!("({text})") }
    }

    fn operand(self, formula: &Formula) -> String {
        let text = self.formula(formula, WIDE_INTEGER);
        if text.contains(['+', '-', '*', '/']) { format!("({text})") } else { text }
    }
}

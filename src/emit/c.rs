//! Formulas, sections and tests as C.

use super::syntax::{comparison_operator, is_small, signed_terms};
use crate::analysis::Reduction;
use crate::analysis::sections::{Atom, Formula, Part, Section};
use crate::analysis::values::Operation;
use crate::ir::{BinaryOp, Program, Type};
use crate::plan::Test;

#[derive(Clone, Copy)]
pub struct Printer<'a>(pub &'a Program);

impl Printer<'_> {
    pub fn section(self, section: &Section) -> String {
        let name = &self.0.vars[section.var].name;
        match &section.part {
            Part::Count(first, count) => {
                format!("{name}[{}:{}]", self.formula(first, "long"), self.formula(count, "long"))
            }
            _ => name.clone(),
        }
    }

    pub fn test(self, test: &Test) -> String {
        self.test_in(test, "double")
    }

    /// With its products computed in the type `wide`, or as they stand if that is empty.
    pub fn test_in(self, test: &Test, wide: &str) -> String {
        match test {
            Test::Compare(left, comparison, right) => {
                let operator = comparison_operator(*comparison, "!=");
                format!("{} {operator} {}", self.formula(left, wide), self.formula(right, wide))
            }
            Test::Apart(sections) => {
                let [[a, a_end], [b, b_end]] = sections.each_ref().map(|section| self.ends(section));
                format!("({a_end} <= {b} || {b_end} <= {a})")
            }
            Test::Not(tests) => match &tests[..] {
                [only @ Test::Apart(_)] => format!("!{}", self.test(only)),
                _ => format!("!({})", tests.iter().map(|test| self.test(test)).collect::<Vec<_>>().join(" && ")),
            },
            Test::Present(var) => format!("acc_is_present((void *){}, 1)", self.0.vars[*var].name),
            Test::Contiguous(_) | Test::Allocated(_) => "1".into(),
            Test::NoneOfBuilds(_) => "1".into(),
            Test::Written(condition) => self.0.conditions[*condition].clone(),
        }
    }

    /// The address of a section's first byte, and of the one after its last.
    fn ends(self, section: &Section) -> [String; 2] {
        let name = &self.0.vars[section.var].name;
        let Part::Count(first, count) = &section.part else {
            return [format!("(char *){name}"), format!("(char *)(&{name} + 1)")];
        };
        let start = if first.0.is_empty() { name.clone() } else { format!("{name}+{}", self.operand(first)) };
        [format!("(char *)({start})"), format!("(char *)({start}+{})", self.operand(count))]
    }

    pub fn reduction(reduction: Reduction) -> &'static str {
        match reduction {
            Reduction::Sum => "+",
            Reduction::Product => "*",
            Reduction::Min => "min",
            Reduction::Max => "max",
            Reduction::And => "&&",
            Reduction::Or => "||",
            Reduction::BitAnd => "&",
            Reduction::BitOr => "|",
            Reduction::BitXor => "^",
        }
    }

    /// A product that could overflow is computed in the type `wide`.
    pub fn formula(self, formula: &Formula, wide: &str) -> String {
        let has_difference = formula.0.iter().any(|term| term.0 < 0);
        signed_terms(formula, |factor, atoms| {
            let is_alone = formula.0.len() == 1 && factor == 1 && atoms.len() == 1;
            let signed = |atom: &Atom| match self.unsigned_bytes(atom) {
                // Sums and products of sizes are right as they stand.
                Some(bytes) if wide == "double" || has_difference || bytes < 8 && !is_alone => {
                    format!("(long){}", self.atom(atom, false))
                }
                _ => self.atom(atom, is_alone),
            };
            let mut parts: Vec<String> = atoms.iter().map(signed).collect();
            if factor.abs() != 1 || parts.is_empty() {
                parts.insert(0, factor.unsigned_abs().to_string());
            }
            let needs_cast = parts.len() > 1
                && !wide.is_empty()
                && !(wide == "long" && is_small(self.0, factor, atoms))
                && (wide == "double" || !parts[0].starts_with("(long)"));
            if needs_cast { format!("({wide}){}", parts.join("*")) } else { parts.join("*") }
        })
    }

    /// The width of an atom that C would compute with as unsigned.
    fn unsigned_bytes(self, atom: &Atom) -> Option<i64> {
        let of = |ty: Type| ty.size().filter(|_| ty.is_unsigned());
        match atom {
            Atom::Var(var) => of(self.0.vars[*var].ty),
            Atom::Constant(constant) => of(self.0.constants[*constant].ty),
            Atom::Bracketed(_) | Atom::Element(..) => None,
            Atom::Operation(Operation::Wrap(ty), ..) => of(*ty),
            Atom::Operation(_, a, b) => {
                a.0.iter().chain(&b.0).flat_map(|term| &term.1).filter_map(|atom| self.unsigned_bytes(atom)).max()
            }
        }
    }

    fn atom(self, atom: &Atom, is_alone: bool) -> String {
        let (operation, a, b) = match atom {
            Atom::Var(var) => return self.0.vars[*var].name.clone(),
            Atom::Constant(constant) => return self.0.constants[*constant].name.clone(),
            Atom::Bracketed(inner) => return self.operand(inner),
            Atom::Element(var, subscripts) => {
                let subscripts = subscripts.iter().map(|own| format!("[{}]", self.formula(own, "long")));
                return self.0.vars[*var].name.clone() + &subscripts.collect::<String>();
            }
            Atom::Operation(operation, a, b) => (operation, self.operand(a), self.operand(b)),
        };
        let text = match operation {
            Operation::Min => return format!("({a} < {b} ? {a} : {b})"),
            Operation::Max => return format!("({a} > {b} ? {a} : {b})"),
            Operation::Wrap(ty) => format!("({}){a}", type_name(*ty)),
            Operation::Binary(op) => format!("{a}{}{b}", operator(*op)),
        };
        if is_alone && matches!(operation, Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder)) {
            text
        } else {
            format!("({text})")
        }
    }

    pub fn operand(self, formula: &Formula) -> String {
        if let [(1, atoms)] = &formula.0[..]
            && let [atom] = &atoms[..]
            && self.unsigned_bytes(atom).is_some()
        {
            return format!("(long){}", self.atom(atom, false));
        }
        let text = self.formula(formula, "long");
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') { text } else { format!("({text})") }
    }
}

fn operator(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitOr => "|",
        BinaryOp::BitXor => "^",
        BinaryOp::And => "&&",
        BinaryOp::Or => "||",
        BinaryOp::Less => "<",
        BinaryOp::LessEqual => "<=",
        BinaryOp::Greater => ">",
        BinaryOp::GreaterEqual => ">=",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "!=",
    }
}

pub fn type_name(ty: Type) -> &'static str {
    match (ty.size(), ty.is_unsigned()) {
        _ if ty == Type::Bool => "_Bool",
        (Some(8), _) if matches!(ty, Type::Complex { .. }) => "float _Complex",
        _ if matches!(ty, Type::Complex { .. }) => "double _Complex",
        (Some(4), _) if ty.is_floating() => "float",
        _ if ty.is_floating() => "double",
        (Some(1), false) => "signed char",
        (Some(1), true) => "unsigned char",
        (Some(2), false) => "short",
        (Some(2), true) => "unsigned short",
        (Some(4), false) => "int",
        (Some(4), true) => "unsigned",
        (_, false) => "long",
        (_, true) => "unsigned long",
    }
}

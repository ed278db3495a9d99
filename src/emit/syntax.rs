//! How one file spells a directive.

use bstr::ByteSlice;

use super::{c, fortran};
use crate::analysis::Reduction;
use crate::analysis::sections::{Atom, Formula, Section};
use crate::ir::Program;
use crate::plan::{Comparison, Test};
use crate::source::{Form, FortranFlags, Language, SourceFile};

/// A product of constants below this cannot overflow a 32-bit integer, even in a somewhat larger build.
const SAFE_PRODUCT: u64 = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    C,
    Fortran { form: Form, is_upper_case: bool },
}

impl Syntax {
    pub fn of(file: &SourceFile, flags: &FortranFlags) -> Self {
        if file.language() != Some(Language::Fortran) {
            return Self::C;
        }
        let starting_with = |keywords: [&str; 2]| {
            let starts =
                (1..=file.line_count()).map(|line| file.line(line).trim_start_with(|c| !c.is_alphabetic() && c != '!'));
            starts.filter(|text| keywords.iter().any(|keyword| text.starts_with_str(keyword))).count()
        };
        let is_upper_case = starting_with(["DO", "END"]) > starting_with(["do", "end"]) + starting_with(["Do", "End"]);
        Self::Fortran { form: flags.form_of(&file.path), is_upper_case }
    }

    /// Words of the directive language, in the file's letter case.
    pub fn keyword(self, words: &str) -> String {
        match self {
            Self::Fortran { is_upper_case: true, .. } => words.to_ascii_uppercase(),
            _ => words.to_owned(),
        }
    }

    pub fn section(self, program: &Program, section: &Section) -> String {
        match self {
            Self::C => c::Printer(program).section(section),
            _ => fortran::Printer(program, self).section(section),
        }
    }

    pub fn test(self, program: &Program, test: &Test) -> String {
        match self {
            Self::C => c::Printer(program).test(test),
            _ => fortran::Printer(program, self).test(test),
        }
    }

    /// An integer that cannot overflow on its way.
    pub fn formula(self, program: &Program, formula: &Formula) -> String {
        match self {
            Self::C => c::Printer(program).formula(formula, "long"),
            _ => fortran::Printer(program, self).formula(formula, fortran::WIDE_INTEGER),
        }
    }

    pub fn conjunction(self) -> String {
        self.keyword(if self == Self::C { "&&" } else { ".and." })
    }

    pub fn reduction(self, reduction: Reduction) -> &'static str {
        if self == Self::C { c::Printer::reduction(reduction) } else { fortran::Printer::reduction(reduction) }
    }
}

pub fn comparison_operator(comparison: Comparison, unequal: &'static str) -> &'static str {
    match comparison {
        Comparison::Greater => ">",
        Comparison::AtLeast => ">=",
        Comparison::Less => "<",
        Comparison::Equal => "==",
        Comparison::Unequal => unequal,
    }
}

/// Joins a formula's terms, which `magnitude` writes without their signs.
pub fn signed_terms(formula: &Formula, magnitude: impl Fn(i64, &[Atom]) -> String) -> String {
    let mut terms: Vec<_> = formula.0.iter().collect();
    // Start with a positive term: `n-i`, not `-i+n`.
    if let Some(first) = terms.iter().position(|term| term.0 > 0) {
        terms[..=first].rotate_right(1);
    }
    let signed = |(factor, atoms): &(i64, Vec<Atom>)| {
        format!("{}{}", if *factor < 0 { '-' } else { '+' }, magnitude(*factor, atoms))
    };
    let text: String = terms.into_iter().map(signed).collect();
    if text.is_empty() { "0".into() } else { text.trim_start_matches('+').into() }
}

/// Whether a term is a product of constants that cannot overflow.
pub fn is_small(program: &Program, factor: i64, atoms: &[Atom]) -> bool {
    let value =
        |atom: &Atom| if let Atom::Constant(constant) = atom { Some(program.constants[*constant].value) } else { None };
    let product = atoms.iter().try_fold(factor, |product, atom| product.checked_mul(value(atom)?));
    product.is_some_and(|product| product.unsigned_abs() < SAFE_PRODUCT)
}

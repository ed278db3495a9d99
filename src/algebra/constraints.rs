//! Conjunctions of polynomial constraints, and what follows from them.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::solver::{Answer, Row, System};
use super::{Monomial, Poly, Sym};

/// Each `!=` doubles the work, so later ones are ignored.
const MAX_CASE_SPLITS: usize = 3;
/// The entries of the questions that a thread remembers: 8 MiB.
const MAX_REMEMBERED: usize = 1 << 19;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    NonNegative(Poly),
    Zero(Poly),
    NonZero(Poly),
}

impl Constraint {
    pub fn poly(&self) -> &Poly {
        let (Self::NonNegative(poly) | Self::Zero(poly) | Self::NonZero(poly)) = self;
        poly
    }

    pub fn map(&self, change: impl FnOnce(&Poly) -> Poly) -> Self {
        match self {
            Self::NonNegative(poly) => Self::NonNegative(change(poly)),
            Self::Zero(poly) => Self::Zero(change(poly)),
            Self::NonZero(poly) => Self::NonZero(change(poly)),
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::NonNegative(poly) => Self::NonNegative(-poly - 1),
            Self::Zero(poly) => Self::NonZero(poly.clone()),
            Self::NonZero(poly) => Self::Zero(poly.clone()),
        }
    }

    /// The truth of a constraint that has no unknowns.
    pub fn truth(&self) -> Option<bool> {
        let value = self.poly().as_const()?;
        Some(match self {
            Self::NonNegative(_) => value >= 0,
            Self::Zero(_) => value == 0,
            Self::NonZero(_) => value != 0,
        })
    }
}

/// Constraints that all hold. A product of unknowns is treated as an unknown of its own,
/// which can only admit more solutions: "no solution" is always a proof.
#[derive(Clone, Debug, Default)]
pub struct Constraints(Vec<Constraint>);

impl Constraints {
    pub fn add(&mut self, constraint: Constraint) {
        if !constraint.poly().is_lost() && constraint.truth() != Some(true) && !self.0.contains(&constraint) {
            self.0.push(constraint);
        }
    }

    pub fn at_least_zero(&mut self, poly: Poly) {
        self.add(Constraint::NonNegative(poly));
    }

    pub fn with(&self, constraint: Constraint) -> Self {
        let mut more = self.clone();
        more.add(constraint);
        more
    }

    pub fn iter(&self) -> impl Iterator<Item = &Constraint> {
        self.0.iter()
    }

    pub fn has_solution(&self) -> Answer {
        solve(&self.0.iter().collect::<Vec<_>>())
    }

    /// Whether `poly >= 0` in every solution.
    pub fn proves_non_negative(&self, poly: &Poly) -> bool {
        let goal = Constraint::NonNegative(poly.clone());
        self.proves(&goal) || poly.degree() > 1 && self.with_signs_of_products(poly).proves(&goal)
    }

    /// The same, also by reading `poly` as `a*size + b` for a positive size, as an address in a grid is built.
    pub fn proves_non_negative_by_parts(&self, poly: &Poly) -> bool {
        if self.proves_non_negative(poly) {
            return true;
        }
        let mut factors: Vec<Sym> =
            poly.terms().iter().filter(|term| term.0.len() > 1).flat_map(|term| term.0.iter().copied()).collect();
        factors.sort();
        // The fastest dimension's size is in the most products.
        let mut sizes: Vec<&[Sym]> = factors.chunk_by(Sym::eq).collect();
        sizes.sort_by_key(|uses| std::cmp::Reverse(uses.len()));
        let is_positive = |size: &Sym| self.proves(&Constraint::NonNegative(Poly::from(*size) - 1));
        sizes.into_iter().map(|uses| uses[0]).filter(is_positive).take(2).any(|size| {
            let (times, rest) = poly.divide(&size.into());
            [0, 1].into_iter().any(|borrowed| {
                self.proves_non_negative(&(&rest + Poly::from(size) * borrowed))
                    && self.proves_non_negative_by_parts(&(&times - borrowed))
            })
        })
    }

    pub fn proves(&self, goal: &Constraint) -> bool {
        if let Some(truth) = goal.truth() {
            return truth;
        }
        let denial = goal.negated();
        !denial.poly().is_lost() && solve(&self.connected_to(&denial)) == Answer::No
    }

    /// `seed`, and the constraints that share unknowns with it, directly or through others.
    fn connected_to<'a>(&'a self, seed: &'a Constraint) -> Vec<&'a Constraint> {
        let mut symbols: FxHashSet<Sym> = seed.poly().symbols().collect();
        let (mut connected, mut rest) = (vec![seed], self.0.iter().collect::<Vec<_>>());
        while let Some(at) = rest.iter().position(|other| other.poly().symbols().any(|sym| symbols.contains(&sym))) {
            let found = rest.remove(at);
            symbols.extend(found.poly().symbols());
            connected.push(found);
        }
        connected
    }

    /// Adds `(x - a)*(y - b)*... >= 0` for each product in `poly` whose factors have known
    /// lower bounds `a`, `b`, ... of 0 or 1.
    fn with_signs_of_products(&self, poly: &Poly) -> Self {
        let lower_bound =
            |sym: Sym| [1, 0].into_iter().find(|&bound| self.proves(&Constraint::NonNegative(Poly::from(sym) - bound)));
        let mut more = self.clone();
        for (monomial, _) in poly.terms().iter().filter(|term| term.0.len() > 1) {
            let Some(bounds) = monomial.iter().map(|&sym| lower_bound(sym)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            for subset in 0..1_usize << monomial.len().min(3) {
                let factors = monomial.iter().zip(&bounds).enumerate();
                let shifted = factors.map(|(at, (&sym, &bound))| Poly::from(sym) - bound * (subset >> at & 1) as i64);
                more.at_least_zero(shifted.fold(Poly::from(1), |product, factor| product * factor));
            }
        }
        more
    }
}

/// Constraints with their monomials numbered by first appearance, so that the same question about other symbols is equal.
#[derive(PartialEq, Eq, Hash)]
struct Question(Vec<Entry>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entry {
    Term {
        column: u32,
        coefficient: i64,
    },
    /// These end a constraint.
    NonNegative,
    Zero,
    NonZero,
}

thread_local! {
    /// Recent answers, and the entries of their questions. Alike accesses ask the same, and so does each trial of `restructure`.
    static ANSWERS: RefCell<(FxHashMap<Question, Answer>, usize)> = RefCell::default();
}

fn solve(constraints: &[&Constraint]) -> Answer {
    let (mut columns, mut entries) = (FxHashMap::<&Monomial, u32>::default(), Vec::new());
    for constraint in constraints {
        for (monomial, coefficient) in constraint.poly().terms() {
            let next = columns.len() as u32 + 1;
            let column = if monomial.is_empty() { 0 } else { *columns.entry(monomial).or_insert(next) };
            entries.push(Entry::Term { column, coefficient: *coefficient });
        }
        entries.push(match constraint {
            Constraint::NonNegative(_) => Entry::NonNegative,
            Constraint::Zero(_) => Entry::Zero,
            Constraint::NonZero(_) => Entry::NonZero,
        });
    }
    ANSWERS.with_borrow_mut(|(answers, size)| {
        if *size > MAX_REMEMBERED {
            (*answers, *size) = Default::default();
        }
        *answers.entry(Question(entries)).or_insert_with_key(|question| {
            *size += question.0.len();
            question.answer(columns.len())
        })
    })
}

impl Question {
    fn answer(&self, columns: usize) -> Answer {
        let (mut system, mut non_zero, mut row) = (System::default(), Vec::new(), vec![0; columns + 1]);
        for &entry in &self.0 {
            let rows = match entry {
                Entry::Term { column, coefficient } => {
                    row[column as usize] = coefficient.into();
                    continue;
                }
                Entry::NonNegative => &mut system.non_negative,
                Entry::Zero => &mut system.zero,
                Entry::NonZero => &mut non_zero,
            };
            rows.push(std::mem::replace(&mut row, vec![0; columns + 1]));
        }
        non_zero.truncate(MAX_CASE_SPLITS);
        solve_cases(system, &non_zero)
    }
}

fn solve_cases(system: System, non_zero: &[Row]) -> Answer {
    let Some((row, rest)) = non_zero.split_first() else {
        return system.has_solution();
    };
    let case = |sign: i128| {
        let mut strict: Row = row.iter().map(|value| sign * value).collect();
        strict[0] -= 1;
        let mut case = system.clone();
        case.non_negative.push(strict);
        solve_cases(case, rest)
    };
    case(1).or_else(|| case(-1))
}

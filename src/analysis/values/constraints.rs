//! The constraints that hold at a point: loop bounds, guards, and what derived symbols mean.

use std::collections::BTreeSet;

use super::symbols::type_range;
use super::{Index, Operation, Origin, ScopeId, Trust, Values};
use crate::algebra::{Constraint, Constraints, Poly, Sym};
use crate::ir::BinaryOp;

/// Far guards and long chains of definitions rarely matter, and each one slows the solver.
const MAX_GUARDS: usize = 16;
const MAX_LOOPS: usize = 12;
const MAX_SYMBOLS: usize = 64;
/// A bound beyond this only restates a type's width.
const LARGEST_USEFUL_BOUND: i128 = 1 << 24;

impl Values {
    /// What is known in a scope, about its own symbols and those of `topics`.
    pub fn facts<'p>(&self, scope: ScopeId, trust: Trust, topics: impl IntoIterator<Item = &'p Poly>) -> Constraints {
        let indices = self.indices_around(scope).take(MAX_LOOPS).flat_map(|index| self.index_constraints(index, trust));
        let all: Vec<Constraint> = indices.chain(self.scopes.conditions(scope).take(MAX_GUARDS).cloned()).collect();
        let mut facts = Constraints::default();
        all.iter().for_each(|constraint| facts.add(constraint.map(|poly| self.symbols.fold(poly, trust))));
        let mut symbols = BTreeSet::new();
        let mut note = |sym: Sym| symbols.len() < MAX_SYMBOLS && !self.is_folded(sym, trust) && symbols.insert(sym);
        topics.into_iter().for_each(|poly| self.symbols.for_each_part(poly, &mut note));
        all.iter().for_each(|constraint| self.symbols.for_each_part(constraint.poly(), &mut note));
        // Operands are older than what is derived from them, so they are defined first.
        symbols.into_iter().for_each(|sym| self.define(sym, trust, &mut facts));
        facts
    }

    /// The counters of the loops around a scope, the innermost first.
    pub fn indices_around(&self, scope: ScopeId) -> impl Iterator<Item = &Index> {
        self.scopes.loops(scope).filter_map(|run| self.runs[run].index.as_ref())
    }

    /// Whether `poly >= 0` wherever a scope is reached.
    pub fn proves(&self, scope: ScopeId, trust: Trust, poly: &Poly) -> bool {
        let folded = self.symbols.fold(poly, trust);
        let (low, high) = self.symbols.range(&folded);
        low >= 0 || high >= 0 && self.facts(scope, trust, [poly]).proves_non_negative(&folded)
    }

    fn is_folded(&self, sym: Sym, trust: Trust) -> bool {
        self.symbols[sym].known.is_some_and(|known| trust == Trust::ThisBuild || !known.configurable)
    }

    fn index_constraints(&self, index: &Index, trust: Trust) -> Vec<Constraint> {
        let ([low, high], value) = (index.bounds(), Poly::from(index.sym));
        let mut constraints = vec![Constraint::NonNegative(&value - low), Constraint::NonNegative(high - &value)];
        if let Some(stride @ 2..) = self.symbols.fold(&index.stride, trust).as_const() {
            constraints.push(Constraint::Zero(value - &index.first - Poly::from(index.strides()) * stride));
        }
        constraints
    }

    fn define(&self, sym: Sym, trust: Trust, facts: &mut Constraints) {
        let (symbol, value) = (&self.symbols[sym], Poly::from(sym));
        for (bound, sign) in [(symbol.range.0, 1), (symbol.range.1, -1)] {
            if bound.saturating_abs() < LARGEST_USEFUL_BOUND {
                facts.at_least_zero((&value - bound as i64) * sign);
            }
        }
        let Origin::Derived(operation, a, b) = &symbol.origin else { return };
        let (a, b) = (self.symbols.fold(a, trust), self.symbols.fold(b, trust));
        let proves =
            |facts: &Constraints, poly: &Poly| self.symbols.range(poly).0 >= 0 || facts.proves_non_negative(poly);
        let implied = match (*operation, b.as_const()) {
            (Operation::Min, _) => vec![&a - &value, &b - &value],
            (Operation::Max, _) => vec![&value - &a, &value - &b],
            (Operation::Wrap(ty), _) => {
                let (low, high) = ty.range();
                let fits = (self.symbols.range(&a).0 >= low.into() || proves(facts, &(&a - low)))
                    && (self.symbols.range(&a).1 <= type_range(ty).1 || proves(facts, &(-&a + high)));
                if fits { vec![&value - &a, &a - &value] } else { Vec::new() }
            }
            (Operation::Binary(BinaryOp::Divide), Some(divisor @ 1..)) => {
                let remainder = &a - &value * divisor;
                let least = if proves(facts, &a) { 0 } else { 1 - divisor };
                vec![&remainder - least, -&remainder + (divisor - 1)]
            }
            (Operation::Binary(BinaryOp::ShiftRight), Some(count @ 0..31)) => {
                let remainder = &a - &value * (1_i64 << count);
                vec![-&remainder + ((1_i64 << count) - 1), remainder]
            }
            (Operation::Binary(BinaryOp::Remainder), _) if proves(facts, &(&b - 1)) => {
                let mut implied = vec![&b - &value - 1, &b + &value - 1];
                if proves(facts, &a) {
                    implied.extend([value.clone(), &a - &value]);
                }
                if let Some(divisor) = b.as_const() {
                    // The quotient's symbol follows the remainder's.
                    facts.add(Constraint::Zero(&a - &value - Poly::from(Sym(sym.0 + 1)) * divisor));
                }
                implied
            }
            _ => Vec::new(),
        };
        implied.into_iter().for_each(|poly| facts.at_least_zero(poly));
    }
}

//! What each symbol stands for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{RunId, Time};
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::Locations;
use crate::ir::{Arena, BinaryOp, ConstantId, ObjectId, ProcId, StmtId, Type, VarId};

/// Every walk over a derived symbol's parts can branch at each level, so the levels are few.
const MAX_DERIVATION: u8 = 6;

#[derive(Debug)]
pub struct Symbol {
    pub origin: Origin,
    pub ty: Type,
    /// When its value was last fixed.
    pub born: Time,
    pub known: Option<Known>,
    /// Bounds that hold in every build.
    pub range: Interval,
    /// Where a pointer may point.
    pub targets: Locations,
    /// The first named variable that held it.
    pub var: Option<VarId>,
    /// How many derived symbols lie on the longest path below it.
    depth: u8,
}

/// Whether a proof may use the values that macros have in the analysed build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    AnyBuild,
    ThisBuild,
}

/// A symbol's value in the analysed build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Known {
    pub value: i64,
    /// Whether it rests on a constant or a size that the user may change before another build.
    pub configurable: bool,
}

#[derive(Debug)]
pub enum Origin {
    Constant(ConstantId),
    /// A literal that a variable or a member gives a name to.
    Literal,
    Index(RunId),
    /// The companion of the symbol before it: the strides that an index has made, or a remainder's quotient.
    Multiple,
    /// The address of a variable or of an allocation.
    Block(Block),
    /// One of several values. Phis born together choose together: their lists run in parallel.
    Phi(PhiKind, Vec<Poly>),
    Derived(Operation, Poly, Poly),
    /// What memory held at an address.
    Loaded(Poly),
    /// A parameter that unknown code may pass.
    Parameter,
    Opaque,
}

#[derive(Debug)]
pub struct Block {
    pub size: Option<Poly>,
    pub object: Option<ObjectId>,
    /// The outermost call that allocates it.
    pub site: Option<StmtId>,
    /// Whether it starts with defined contents.
    pub is_filled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhiKind {
    Branches,
    /// The value before the loop, then the value after an iteration.
    Iterations,
    /// The argument at each of the procedure's call sites.
    Calls(ProcId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Binary(BinaryOp),
    Min,
    Max,
    /// The first operand, wrapped into a type's range.
    Wrap(Type),
}

/// Inclusive bounds; the ends of `i128` stand for no bound.
pub type Interval = (i128, i128);

pub fn type_range(ty: Type) -> Interval {
    match ty {
        Type::Int { bytes: 8.., signed: false } => (0, u64::MAX.into()),
        _ => (ty.range().0.into(), ty.range().1.into()),
    }
}

#[derive(Debug, Default)]
pub struct Symbols {
    table: Arena<Sym, Symbol>,
    derived: FxHashMap<(Operation, Poly, Poly), Sym>,
}

impl std::ops::Index<Sym> for Symbols {
    type Output = Symbol;

    fn index(&self, sym: Sym) -> &Symbol {
        &self.table[sym]
    }
}

impl std::ops::IndexMut<Sym> for Symbols {
    fn index_mut(&mut self, sym: Sym) -> &mut Symbol {
        &mut self.table[sym]
    }
}

impl Symbols {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Sym, &Symbol)> {
        self.table.iter()
    }

    pub fn count(&self) -> usize {
        self.table.count()
    }

    pub(super) fn add(&mut self, origin: Origin, ty: Type, born: Time) -> Sym {
        self.table.push(Symbol {
            origin,
            ty,
            born,
            known: None,
            range: type_range(ty),
            targets: Locations::default(),
            var: None,
            depth: 0,
        })
    }

    pub(super) fn add_known(&mut self, origin: Origin, ty: Type, known: Known) -> Sym {
        let sym = self.add(origin, ty, 0);
        let (value, symbol) = (i128::from(known.value), &mut self.table[sym]);
        symbol.known = Some(known);
        // Another build may change a size. The plan's requirements keep it positive.
        symbol.range = if known.configurable {
            (if value > 0 { 1 } else { symbol.range.0 }, symbol.range.1)
        } else {
            (value, value)
        };
        sym
    }

    /// The one symbol for an operation that no polynomial expresses.
    pub(super) fn derive(&mut self, operation: Operation, a: Poly, b: Poly, ty: Type) -> Poly {
        let key = (operation, a, b);
        if let Some(&sym) = self.derived.get(&key) {
            // A narrow unsigned shift drops bits that the same shift in another type keeps.
            let wraps = |ty: Type| ty.is_unsigned() && ty.size() < Some(8);
            let fits = |known: Known| (ty.range().0..=ty.range().1).contains(&known.value);
            let may_differ = operation == Operation::Binary(BinaryOp::ShiftLeft)
                && wraps(self[sym].ty) != wraps(ty)
                && !self[sym].known.is_some_and(fits);
            return if may_differ { Poly::LOST } else { sym.into() };
        }
        let (_, a, b) = &key;
        let folded = self.fold(a, Trust::ThisBuild).as_const().zip(self.fold(b, Trust::ThisBuild).as_const());
        let value = folded
            .and_then(|(a, b)| operation.apply(a, b))
            .filter(|value| (ty.range().0..=ty.range().1).contains(value));
        if let Some(value) = value
            && a.degree() + b.degree() == 0
        {
            return value.into();
        }
        let (bounds, limits) = (self.range_of(operation, a, b), type_range(ty));
        let configurable =
            a.symbols().chain(b.symbols()).any(|sym| self[sym].known.is_some_and(|known| known.configurable));
        let born = self.born(a).max(self.born(b));
        let depth = 1 + a.symbols().chain(b.symbols()).map(|sym| self[sym].depth).max().unwrap_or(0);
        if depth > MAX_DERIVATION {
            return Poly::LOST;
        }
        let sym = self.add(Origin::Derived(operation, a.clone(), b.clone()), ty, born);
        self.table[sym].depth = depth;
        self.table[sym].known = value.map(|value| Known { value, configurable });
        self.table[sym].range = (bounds.0.max(limits.0), bounds.1.min(limits.1));
        if operation == Operation::Binary(BinaryOp::Remainder) {
            self.add(Origin::Multiple, Type::LONG, born);
        }
        self.derived.insert(key, sym);
        sym.into()
    }

    /// The symbol for an operation, if the walk met it.
    pub fn find_derived(&self, operation: Operation, a: Poly, b: Poly) -> Option<Poly> {
        let constant = a.as_const().zip(b.as_const()).and_then(|(a, b)| operation.apply(a, b));
        constant.map(Poly::from).or_else(|| self.derived.get(&(operation, a, b)).map(|&sym| sym.into()))
    }

    fn range_of(&self, operation: Operation, a: &Poly, b: &Poly) -> Interval {
        let ((a_low, a_high), (b_low, b_high)) = (self.range(a), self.range(b));
        match operation {
            Operation::Min => (a_low.min(b_low), a_high.min(b_high)),
            Operation::Max => (a_low.max(b_low), a_high.max(b_high)),
            Operation::Binary(BinaryOp::Divide) if a_low >= 0 && b_low > 0 => (a_low / b_high, a_high / b_low),
            Operation::Binary(BinaryOp::Remainder) if b_low > 0 => {
                (if a_low >= 0 { 0 } else { 1 - b_high }, b_high - 1)
            }
            Operation::Binary(BinaryOp::ShiftRight) if a_low >= 0 => (0, a_high),
            Operation::Binary(BinaryOp::ShiftLeft) if a_low >= 0 && b_low >= 0 => (0, i128::MAX),
            Operation::Binary(BinaryOp::BitAnd) if b_low >= 0 => (0, b_high),
            Operation::Binary(BinaryOp::BitAnd) if a_low >= 0 => (0, a_high),
            _ => (i128::MIN, i128::MAX),
        }
    }

    /// Bounds on a polynomial in every build, from its symbols' bounds alone.
    pub fn range(&self, poly: &Poly) -> Interval {
        let multiply = |(a, b): Interval, (c, d): Interval| {
            let corners = [a.saturating_mul(c), a.saturating_mul(d), b.saturating_mul(c), b.saturating_mul(d)];
            (corners.into_iter().fold(i128::MAX, i128::min), corners.into_iter().fold(i128::MIN, i128::max))
        };
        const HUGE: i128 = 1 << 110;
        let terms = poly.terms().iter().map(|(monomial, coefficient)| {
            monomial.iter().fold(((*coefficient).into(), (*coefficient).into()), |product, &sym| {
                multiply(product, self[sym].range)
            })
        });
        let widen = |sum: i128, term: i128, unbounded: i128| {
            if sum == unbounded || term.saturating_abs() > HUGE { unbounded } else { sum + term }
        };
        let sum =
            terms.fold((0, 0), |(low, high), term| (widen(low, term.0, i128::MIN), widen(high, term.1, i128::MAX)));
        if poly.is_lost() { (i128::MIN, i128::MAX) } else { sum }
    }

    pub fn born(&self, poly: &Poly) -> Time {
        poly.symbols().map(|sym| self[sym].born).max().unwrap_or(0)
    }

    /// Replaces the symbols whose values may be trusted.
    pub fn fold(&self, poly: &Poly, trust: Trust) -> Poly {
        let is_trusted = |known: &Known| trust == Trust::ThisBuild || !known.configurable;
        poly.substitute(|sym| self[sym].known.filter(is_trusted).map(|known| known.value.into()))
    }

    /// A value in the terms of one of a procedure's call sites.
    pub fn at_call(&self, poly: &Poly, calls: PhiKind, site: usize) -> Poly {
        poly.substitute(|sym| match &self[sym].origin {
            Origin::Phi(kind, values) if *kind == calls => values.get(site).cloned(),
            _ => None,
        })
    }

    /// Whether two polynomials are equal in every build.
    pub fn are_equal(&self, a: &Poly, b: &Poly) -> bool {
        a == b || self.fold(&(a - b), Trust::AnyBuild).is_zero()
    }

    /// Splits a pointer into its root and its byte offset. Null has no root.
    pub fn split(&self, pointer: &Poly) -> Option<(Sym, Poly)> {
        let root = self.root(pointer)?;
        Some((root, if pointer.as_sym().is_some() { 0.into() } else { pointer - Poly::from(root) }))
    }

    pub fn root(&self, pointer: &Poly) -> Option<Sym> {
        pointer.symbols().find(|&sym| self[sym].ty == Type::Pointer)
    }

    pub fn block(&self, sym: Sym) -> Option<&Block> {
        if let Origin::Block(block) = &self[sym].origin { Some(block) } else { None }
    }

    /// The variable's storage that a root is the address of.
    pub fn object(&self, root: Sym) -> Option<ObjectId> {
        self.block(root)?.object
    }

    /// Whether a null pointer is among those that were merged into a pointer.
    pub fn may_be_null(&self, pointer: &Poly) -> bool {
        let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
        while let Some(next) = pending.pop() {
            match next.as_sym().filter(|&sym| seen.insert(sym)).map(|sym| &self[sym].origin) {
                Some(Origin::Phi(_, merged)) => pending.extend(merged),
                _ if next.is_zero() => return true,
                _ => {}
            }
        }
        false
    }

    /// Visits a polynomial's symbols, and those that the derived ones are made of.
    pub fn for_each_part(&self, poly: &Poly, visit: &mut dyn FnMut(Sym) -> bool) {
        for sym in poly.symbols() {
            if let (true, Origin::Derived(_, a, b)) = (visit(sym), &self[sym].origin) {
                self.for_each_part(a, visit);
                self.for_each_part(b, visit);
            }
        }
    }
}

impl Operation {
    /// The built-in function that spells it in a language without an operator for it.
    pub fn function(self) -> Option<&'static str> {
        Some(match self {
            Self::Min => "min",
            Self::Max => "max",
            Self::Wrap(_) => "int",
            Self::Binary(BinaryOp::Remainder) => "mod",
            Self::Binary(BinaryOp::BitAnd) => "iand",
            Self::Binary(BinaryOp::BitOr) => "ior",
            Self::Binary(BinaryOp::BitXor) => "ieor",
            Self::Binary(_) => return None,
        })
    }

    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Binary(op) => op.apply(a, b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::Wrap(ty) => (ty.range().0..=ty.range().1).contains(&a).then_some(a),
        }
    }
}

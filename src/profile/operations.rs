//! The operations that a compiler leaves of an expression.

use crate::analysis::set::Set;
use crate::ir::{BinaryOp, Expr, ExprKind, Program, Routine, Type, VarId};

/// A library routine's cost in additions from which it counts as a division, and as one special function.
const DIVISION: f64 = 8.0;
const SPECIAL: f64 = 25.0;
/// A division by a constant becomes a multiplication and shifts.
const CONSTANT_DIVISION: f64 = 5.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Operations {
    pub flops: f64,
    pub single_flops: f64,
    pub integers: f64,
    /// With square roots.
    pub divisions: f64,
    pub integer_divisions: f64,
    /// In exponentials.
    pub specials: f64,
    /// Loads and stores.
    pub accesses: f64,
}

impl Operations {
    pub fn include(&mut self, other: &Self, times: f64) {
        self.flops += times * other.flops;
        self.single_flops += times * other.single_flops;
        self.integers += times * other.integers;
        self.divisions += times * other.divisions;
        self.integer_divisions += times * other.integer_divisions;
        self.specials += times * other.specials;
        self.accesses += times * other.accesses;
    }

    /// Each floating-point operation as one, whatever it is.
    pub fn plain_flops(&self) -> f64 {
        self.flops + self.single_flops + self.divisions + self.specials
    }

    /// Those of an expression's outermost operator.
    pub fn of_operator(program: &Program, expr: &Expr) -> Self {
        let mut own = Self::default();
        match &expr.kind {
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, sides) => own.divide(program, &sides[1]),
            ExprKind::Binary(op, sides) => own.compute(sides[0].ty, *op == BinaryOp::Multiply),
            ExprKind::Intrinsic(routine, args) => own.call(program, routine, args),
            ExprKind::Convert(inner) if inner.ty.is_floating() || expr.ty.is_floating() => {
                own.flops += f64::from(u8::from(!matches!(inner.kind, ExprKind::Int(_) | ExprKind::Real(_))))
            }
            ExprKind::Select(_) => own.integers += 1.0,
            _ => {}
        }
        own
    }

    fn compute(&mut self, ty: Type, is_product: bool) {
        let complex = if is_product { 6.0 } else { 2.0 };
        match ty {
            Type::Real { bytes: ..=4 } => self.single_flops += 1.0,
            Type::Real { .. } => self.flops += 1.0,
            Type::Complex { bytes: ..=8 } => self.single_flops += complex,
            Type::Complex { .. } => self.flops += complex,
            _ => self.integers += 1.0,
        }
    }

    fn divide(&mut self, program: &Program, divisor: &Expr) {
        let constant = match divisor.unconverted().kind {
            ExprKind::Real(value) => Some(value),
            _ => program.constant_value(divisor.unconverted()).map(|value| value as f64),
        };
        match (divisor.ty, constant) {
            (ty, Some(value)) if value.abs().log2().fract() == 0.0 => self.compute(ty, true),
            (Type::Real { bytes: ..=4 }, _) => self.divisions += 0.5,
            (Type::Real { .. }, _) => self.divisions += 1.0,
            (Type::Complex { .. }, _) => self.divisions += 4.0,
            (_, Some(_)) => self.integers += CONSTANT_DIVISION,
            (_, None) => self.integer_divisions += 1.0,
        }
    }

    fn call(&mut self, program: &Program, routine: &Routine, args: &[Expr]) {
        let ty = args.first().map_or(Type::DOUBLE, |arg| arg.ty);
        let scale = if matches!(ty, Type::Real { bytes: ..=4 }) { 0.5 } else { 1.0 };
        match (routine.operations, args) {
            (SPECIAL.., [_, power]) if routine.is_power && is_two(power) => self.compute(ty, true),
            (SPECIAL.., _) => self.specials += scale * routine.operations / SPECIAL,
            (DIVISION.., [_, divisor]) if ty.is_integer() => self.divide(program, divisor),
            (DIVISION.., _) => self.divisions += scale * routine.operations / DIVISION,
            (count, _) => (0..count as usize).for_each(|_| self.compute(ty, false)),
        }
    }

    /// Adds an expression's, but for what a compiler moves out of a loop in which only `changing` is set.
    /// Returns whether its value changes in that loop.
    pub fn count(&mut self, program: &Program, expr: &Expr, changing: Option<&Set<VarId>>, is_address: bool) -> bool {
        let place = if let ExprKind::Load(place) | ExprKind::Address(place) = &expr.kind { Some(place) } else { None };
        let mut varies = changing
            .is_none_or(|changing| place.and_then(|place| place.named_var()).is_some_and(|var| changing.contains(var)));
        expr.for_each_operand(&mut |operand| {
            varies |= self.count(program, operand, changing, is_address || place.is_some())
        });
        // Addresses advance by steps, which the loop's own counting covers.
        let is_stepped = is_address
            && matches!(expr.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply, _));
        if varies && !is_stepped {
            self.include(&Self::of_operator(program, expr), 1.0);
        }
        varies
    }
}

fn is_two(expr: &Expr) -> bool {
    matches!(expr.unconverted().kind, ExprKind::Int(2) | ExprKind::Real(2.0))
}

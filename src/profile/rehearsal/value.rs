//! The numbers of a rehearsal, each with the inputs that it grows and shrinks with.

use crate::ir::{BinaryOp, Function, Meaning, Routine, Type};

/// A set of inputs, by their numbers.
pub type Mask = u128;
pub const MAX_INPUTS: usize = 126;
/// Stands for any default that the input may replace, and that has no number.
pub const DEFAULT: Mask = 1 << 127;
/// Stands for any real number that the user gave.
pub const GIVEN_REAL: Mask = 1 << 126;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub number: Number,
    pub raised_by: Mask,
    pub lowered_by: Mask,
}

impl Number {
    pub fn as_real(self) -> f64 {
        match self {
            Self::Whole(number) => number as f64,
            Self::Real(number) => number,
        }
    }
}

impl Value {
    pub fn whole(number: i64) -> Self {
        Self::of_input(Number::Whole(number), 0)
    }

    pub fn of_input(number: Number, input: Mask) -> Self {
        Self { number, raised_by: input, lowered_by: 0 }
    }

    pub fn inputs(self) -> Mask {
        self.raised_by | self.lowered_by
    }

    pub fn as_whole(self) -> Option<i64> {
        if let Number::Whole(number) = self.number { Some(number) } else { None }
    }

    pub fn as_real(self) -> f64 {
        self.number.as_real()
    }

    pub fn converted(self, ty: Type) -> Option<Self> {
        let number = match ty {
            Type::Bool => Number::Whole((self.as_real() != 0.0).into()),
            Type::Int { .. } | Type::Pointer => {
                let whole = self.as_whole().unwrap_or(self.as_real() as i64);
                Number::Whole(whole.clamp(ty.range().0, ty.range().1))
            }
            Type::Real { .. } if self.as_real().is_finite() => Number::Real(self.as_real()),
            Type::Real { .. } | Type::Complex { .. } | Type::Aggregate => return None,
        };
        Some(Self { number, ..self })
    }
}

pub fn binary(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    let (a, b) = (left.as_real(), right.as_real());
    let number = match (left.as_whole().zip(right.as_whole()), op) {
        (Some((a, b)), _) => Number::Whole(op.apply(a, b)?),
        (None, BinaryOp::Add) => Number::Real(a + b),
        (None, BinaryOp::Subtract) => Number::Real(a - b),
        (None, BinaryOp::Multiply) => Number::Real(a * b),
        (None, BinaryOp::Divide) => Number::Real(a / b),
        (None, _) => Number::Whole(op.mirrored().and(op.apply(a.partial_cmp(&b)? as i64, 0))?),
    };
    let (raises, lowers) = match op {
        BinaryOp::Subtract | BinaryOp::Divide | BinaryOp::ShiftRight => (right.lowered_by, right.raised_by),
        _ => (right.raised_by, right.lowered_by),
    };
    Some(Value { number, raised_by: left.raised_by | raises, lowered_by: left.lowered_by | lowers })
}

/// Those from which programs work out sizes.
pub fn intrinsic(routine: &Routine, args: &[Value]) -> Option<Value> {
    let reals: Vec<f64> = args.iter().map(|arg| arg.as_real()).collect();
    let number = match (routine.meaning, routine.computes, &reals[..]) {
        (Some(Meaning::Min), ..) => reals.iter().copied().reduce(f64::min)?,
        (Some(Meaning::Max), ..) => reals.iter().copied().reduce(f64::max)?,
        (_, Some(Function::Power), [base, power]) => base.powf(*power),
        (_, Some(Function::Shift), [x, places]) => (x * places.exp2()).floor(),
        (_, Some(Function::SquareRoot), [x]) => x.sqrt(),
        (_, Some(Function::CubeRoot), [x]) => x.cbrt(),
        (_, Some(Function::Absolute), [x]) => x.abs(),
        (_, Some(Function::Floor), [x]) => x.floor(),
        (_, Some(Function::Ceiling), [x]) => x.ceil(),
        (_, Some(Function::Round), [x]) => x.round(),
        _ => return None,
    };
    let all = |part: fn(&Value) -> Mask| args.iter().fold(0, |mask, arg| mask | part(arg));
    let (raised_by, lowered_by) = (all(|arg| arg.raised_by), all(|arg| arg.lowered_by));
    number.is_finite().then_some(Value { number: Number::Real(number), raised_by, lowered_by })
}

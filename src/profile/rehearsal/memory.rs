//! The values that a rehearsal knows, with a journal to take changes back.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::ir::{Base, BinaryOp, Expr, ExprKind, Function, Id, Meaning, Place, Program, Routine, Type, UnaryOp, VarId};

/// Each variable and allocation gets this much of an invented address space.
const BLOCK_BYTES: i64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub number: Number,
    /// Whether it rests on a default that the program's input may replace.
    pub is_default: bool,
}

impl Value {
    pub fn whole(number: i64) -> Self {
        Self { number: Number::Whole(number), is_default: false }
    }

    pub fn as_whole(self) -> Option<i64> {
        if let Number::Whole(number) = self.number { Some(number) } else { None }
    }

    pub fn as_real(self) -> f64 {
        match self.number {
            Number::Whole(number) => number as f64,
            Number::Real(number) => number,
        }
    }

    /// What either of two paths leaves. A size that only one of them knows is taken for the default of an input.
    pub fn either(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) => (first.number == second.number).then_some(first),
            _ => first
                .or(second)
                .filter(|known| known.as_whole() > Some(2))
                .map(|known| Self { is_default: true, ..known }),
        }
    }
}

pub struct Memory<'a> {
    program: &'a Program,
    cells: BTreeMap<i64, Value>,
    journal: Vec<(i64, Option<Value>)>,
    blocks: i64,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program) -> Self {
        let blocks = program.objects.count() as i64;
        let mut memory = Self { program, cells: BTreeMap::new(), journal: Vec::new(), blocks };
        let statics =
            program.objects.iter().filter(|(_, object)| object.frame.is_none() && object.defined && !object.leaked);
        for (id, object) in statics {
            let Some(ty) = object.scalar else { continue };
            let value = object.initial.first().map_or(Some(Value::whole(0)), |initial| memory.evaluate(initial));
            memory.set((id.index() as i64 + 1) * BLOCK_BYTES, value.and_then(|value| converted(value, ty)));
        }
        memory
    }

    pub fn allocate(&mut self) -> Value {
        self.blocks += 1;
        Value::whole(self.blocks.saturating_mul(BLOCK_BYTES))
    }

    pub fn address_of(&self, var: VarId) -> i64 {
        self.block_of(var).saturating_add(self.program.vars[var].offset)
    }

    fn block_of(&self, var: VarId) -> i64 {
        (self.program.vars[var].object.index() as i64 + 1).saturating_mul(BLOCK_BYTES)
    }

    pub fn get(&self, address: i64) -> Option<Value> {
        self.cells.get(&address).copied()
    }

    pub fn set(&mut self, address: i64, value: Option<Value>) {
        let old = match value {
            Some(value) => self.cells.insert(address, value),
            None => self.cells.remove(&address),
        };
        self.journal.extend((old != value).then_some((address, old)));
    }

    /// Forgets some bytes, or all from an address to the end of its block.
    pub fn forget(&mut self, start: i64, bytes: Option<i64>) {
        let length = bytes.unwrap_or(BLOCK_BYTES).clamp(0, BLOCK_BYTES - start.rem_euclid(BLOCK_BYTES));
        let known: Vec<i64> = self.cells.range(start..start.saturating_add(length)).map(|cell| *cell.0).collect();
        known.into_iter().for_each(|address| self.set(address, None));
    }

    /// Forgets all that other code can reach. Returns how many values it still knows.
    pub fn forget_shared(&mut self) -> usize {
        let objects = self.program.objects.values();
        let is_shared = |address: &i64| {
            let object = usize::try_from(address / BLOCK_BYTES - 1).ok().and_then(|at| objects.get(at));
            object.is_none_or(|object| !object.is_register() && !object.read_only)
        };
        let shared: Vec<i64> = self.cells.keys().copied().filter(is_shared).collect();
        shared.into_iter().for_each(|address| self.set(address, None));
        self.cells.len()
    }

    /// Returns whether it recorded an element of a table of integers.
    pub fn store(&mut self, place: &Place, value: Option<Value>) -> bool {
        let is_element = !place.subscripts.is_empty();
        let Some(span) = self.span(place).filter(|_| !(is_element && place.ty.is_floating())) else { return false };
        if span.is_empty() && place.ty != Type::Aggregate {
            self.set(span.start, value);
            return is_element && value.is_some() && place.ty.is_integer();
        }
        self.forget(span.start, place.size.map(|size| (span.end - span.start).saturating_add(size)));
        false
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    /// Goes back to a mark, and returns what the cells that changed held last.
    pub fn undo(&mut self, mark: usize) -> BTreeMap<i64, Option<Value>> {
        let changes = self.journal[mark..].iter().map(|entry| (entry.0, self.get(entry.0))).collect();
        for (address, old) in self.journal.drain(mark..).rev() {
            match old {
                Some(old) => self.cells.insert(address, old),
                None => self.cells.remove(&address),
            };
        }
        changes
    }

    /// The least and the greatest address at which a place may start.
    fn span(&self, place: &Place) -> Option<Range<i64>> {
        let whole = |expr: &Expr| self.evaluate(expr)?.as_whole();
        let base = match &place.base {
            Base::Var(var) => self.block_of(*var),
            Base::Pointer(pointer) => whole(pointer)?,
        };
        let (mut start, mut reach) = (base.checked_add(place.offset)?, 0_i64);
        for step in &place.subscripts {
            match (whole(&step.index), whole(&step.stride)) {
                (Some(index), Some(stride)) => start = start.checked_add(index.checked_mul(stride)?)?,
                (_, stride) => {
                    let bytes = || (step.extent.as_ref().and_then(whole)?.checked_sub(1)?).checked_mul(stride?);
                    reach = reach.saturating_add(bytes().unwrap_or(BLOCK_BYTES).clamp(0, BLOCK_BYTES));
                }
            }
        }
        Some(start..start.checked_add(reach)?)
    }

    pub fn evaluate(&self, expr: &Expr) -> Option<Value> {
        let start = |place: &Place| self.span(place).filter(Range::is_empty).map(|span| span.start);
        let value = match &expr.kind {
            ExprKind::Int(number) => Value::whole(*number),
            ExprKind::Real(number) => Value { number: Number::Real(*number), is_default: false },
            ExprKind::Constant(constant) => Value::whole(self.program.constants[*constant].value),
            ExprKind::Load(place) if place.volatile || place.ty.is_floating() && !place.subscripts.is_empty() => {
                return None;
            }
            ExprKind::Load(place) => self.get(start(place)?)?,
            ExprKind::Address(place) => Value::whole(start(place)?),
            ExprKind::Output(param) => self.get(self.address_of(*param))?,
            ExprKind::Convert(inner) => self.evaluate(inner)?,
            ExprKind::Unary(op, inner) => match op {
                UnaryOp::Negate => binary(BinaryOp::Subtract, Value::whole(0), self.evaluate(inner)?)?,
                UnaryOp::Not => binary(BinaryOp::Equal, Value::whole(0), self.evaluate(inner)?)?,
                UnaryOp::Complement => binary(BinaryOp::BitXor, Value::whole(-1), self.evaluate(inner)?)?,
            },
            ExprKind::Binary(op, sides) => binary(*op, self.evaluate(&sides[0])?, self.evaluate(&sides[1])?)?,
            ExprKind::Select(parts) => match self.evaluate(&parts[0]) {
                Some(test) => {
                    let value = self.evaluate(&parts[if test.as_real() == 0.0 { 2 } else { 1 }])?;
                    Value { is_default: value.is_default || test.is_default, ..value }
                }
                None => Value::either(self.evaluate(&parts[1]), self.evaluate(&parts[2]))?,
            },
            ExprKind::Intrinsic(routine, args) => {
                intrinsic(routine, &args.iter().map(|arg| self.evaluate(arg)).collect::<Option<Vec<_>>>()?)?
            }
            ExprKind::Text | ExprKind::Procedure(_) | ExprKind::Unknown(_) => return None,
        };
        converted(value, expr.ty)
    }
}

fn converted(value: Value, ty: Type) -> Option<Value> {
    let number = match ty {
        Type::Bool => Number::Whole((value.as_real() != 0.0).into()),
        Type::Int { .. } | Type::Pointer => {
            let whole = value.as_whole().unwrap_or(value.as_real() as i64);
            Number::Whole(Some(whole).filter(|whole| (ty.range().0..=ty.range().1).contains(whole))?)
        }
        Type::Real { .. } => Number::Real(Some(value.as_real()).filter(|real| real.is_finite())?),
        Type::Complex { .. } | Type::Aggregate => return None,
    };
    Some(Value { number, ..value })
}

fn binary(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    let (a, b) = (left.as_real(), right.as_real());
    let number = match (left.as_whole().zip(right.as_whole()), op) {
        (Some((a, b)), _) => Number::Whole(op.apply(a, b)?),
        (None, BinaryOp::Add) => Number::Real(a + b),
        (None, BinaryOp::Subtract) => Number::Real(a - b),
        (None, BinaryOp::Multiply) => Number::Real(a * b),
        (None, BinaryOp::Divide) => Number::Real(a / b),
        (None, _) => Number::Whole(op.mirrored().and(op.apply(a.partial_cmp(&b)? as i64, 0))?),
    };
    Some(Value { number, is_default: left.is_default || right.is_default })
}

/// Those from which programs work out sizes.
fn intrinsic(routine: &Routine, args: &[Value]) -> Option<Value> {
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
    number
        .is_finite()
        .then(|| Value { number: Number::Real(number), is_default: args.iter().any(|arg| arg.is_default) })
}

//! The value of an expression or an address at one point of the walk, where that is linear.

use super::linear::{Block, Linear};
use super::walk::Walk;
use crate::ir::{Base, BinaryOp, Counter, Expr, ExprKind, Meaning, Place, Subscript, Type, UnaryOp};

impl Walk<'_> {
    /// The first value, the step and the trips.
    pub(super) fn range(&mut self, counter: &Counter) -> Option<(Linear, i64, i64)> {
        let (first, step) = (self.value(&counter.start)?, self.value(&counter.step)?.as_const()?);
        let ty = self.facts.program.vars[counter.var].ty;
        let is_strict = match counter.test {
            Some(BinaryOp::Less | BinaryOp::LessEqual) if step < 0 => return None,
            Some(BinaryOp::Greater | BinaryOp::GreaterEqual) if step > 0 => return None,
            Some(BinaryOp::NotEqual) => return None,
            test => matches!(test, Some(BinaryOp::Less | BinaryOp::Greater)),
        };
        let distance = self.value(&counter.limit)?.plus(first, -1)?.as_const()?.checked_mul(step.signum())?;
        let trips =
            distance.checked_sub(is_strict.into())?.checked_div_euclid(step.checked_abs()?)?.checked_add(1)?.max(0);
        let ends = [first, first.plus(step.into(), trips)?];
        ends.into_iter()
            .all(|end| self.fits(end, ty) && self.fits(end, counter.limit.ty))
            .then_some((first, step, trips))
    }

    fn fits(&self, value: Linear, ty: Type) -> bool {
        let (least, most) = ty.range();
        ty.is_integer() && value.range(&self.trips).is_some_and(|(low, high)| least <= low && high <= most)
    }

    pub(super) fn is_in_bounds(&mut self, subscript: &Subscript) -> Option<bool> {
        let Some(extent) = &subscript.extent else { return Some(true) };
        let index = self.value(&subscript.index)?;
        let room = self.value(extent)?.plus(index, -1)?;
        Some(index.range(&self.trips)?.0 >= 0 && room.range(&self.trips)?.0 > 0)
    }

    pub(super) fn address(&mut self, place: &Place) -> Option<Linear> {
        let base = match &place.base {
            Base::Var(var) => {
                let variable = &self.facts.program.vars[*var];
                Linear::from(Block::Object(variable.object)).plus(variable.offset.into(), 1)?
            }
            Base::Pointer(pointer) => self.value(pointer)?,
        };
        place.subscripts.iter().try_fold(base.plus(place.offset.into(), 1)?, |address, subscript| {
            address.plus(self.value(&subscript.index)?.times(self.value(&subscript.stride)?)?, 1)
        })
    }

    pub(super) fn truth(&mut self, test: &Expr) -> Option<bool> {
        Some(self.value(test)?.apply(BinaryOp::NotEqual, 0.into(), &self.trips)?.constant != 0)
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Option<Linear> {
        if !expr.ty.is_tracked() {
            return None;
        }
        let program = self.facts.program;
        let value = match &expr.kind {
            ExprKind::Int(value) => (*value).into(),
            ExprKind::Constant(id) => {
                self.log.constants.insert(*id);
                program.constants[*id].value.into()
            }
            ExprKind::Load(place) if place.volatile => return None,
            ExprKind::Load(place) => *self.scalars.get(&program.vars[place.as_scalar()?].object)?,
            ExprKind::Output(var) => *self.scalars.get(&program.vars[*var].object)?,
            ExprKind::Address(place) => self.address(place)?,
            ExprKind::Convert(inner) => self.value(inner)?,
            ExprKind::Unary(UnaryOp::Negate, inner) => self.value(inner)?.times((-1).into())?,
            ExprKind::Unary(UnaryOp::Not, inner) => i64::from(!self.truth(inner)?).into(),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), sides) => {
                let first = self.truth(&sides[0])?;
                i64::from(if first == (*op == BinaryOp::Or) { first } else { self.truth(&sides[1])? }).into()
            }
            ExprKind::Binary(op, sides) => self.value(&sides[0])?.apply(*op, self.value(&sides[1])?, &self.trips)?,
            ExprKind::Select(parts) => {
                let holds = self.truth(&parts[0])?;
                self.value(&parts[if holds { 1 } else { 2 }])?
            }
            ExprKind::Intrinsic(routine, args) if args.len() == 2 => {
                let [first, second] = [self.value(&args[0])?, self.value(&args[1])?];
                let holds = |op| first.apply(op, second, &self.trips).is_some_and(|truth| truth.constant != 0);
                let [least, greatest] = if holds(BinaryOp::LessEqual) {
                    [first, second]
                } else {
                    holds(BinaryOp::GreaterEqual).then_some([second, first])?
                };
                match routine.meaning? {
                    Meaning::Min => least,
                    Meaning::Max => greatest,
                    Meaning::Copy | Meaning::Map | Meaning::RankCount => return None,
                }
            }
            _ => return None,
        };
        if expr.ty == Type::Pointer { value.block.map(|_| value) } else { self.fits(value, expr.ty).then_some(value) }
    }
}

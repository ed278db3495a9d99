//! The intrinsic functions that ask about their argument without reading its elements.

use super::arguments::Actual;
use super::values::{Operand, Value, difference, product, retyped, sum};
use super::views::Axis;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::Kind;
use crate::ir::{BinaryOp, Constant, Expr, ExprKind, Type};

impl Lowerer<'_, '_> {
    pub(super) fn inquiry(&mut self, name: &str, kind: Kind, actuals: &[Actual]) -> Lowered<Value> {
        if name == "null" {
            return Ok(Value::scalar(Expr::new(ExprKind::Int(0), Type::Pointer), Kind::Unknown));
        }
        let subject = actuals.first().map(|actual| &actual.operand);
        let dimension = Actual::find(actuals, 1, "dim").map(|dimension| self.value_of_dimension(dimension));
        let is_typed = kind != Kind::Unknown && subject.is_some_and(|subject| subject.kind() != Kind::Unknown);
        if let Some(subject) = subject.filter(|_| is_typed)
            && let Some(answer) = self.answer(name, kind.ir(), subject, dimension)
        {
            // The compiler asks the array itself, which a kernel has only if it uses the elements too.
            if let (Operand::Stored(view), None) = (subject, self.program.constant_value(&answer)) {
                self.body.open.inquired.extend(view.place.named_var());
            }
            // Another build may choose another type.
            let answer = match answer.kind {
                ExprKind::Int(value) if matches!(name, "kind" | "huge") => {
                    let constant = Constant { ty: kind.ir(), ..Constant::new(name, value) };
                    Expr::new(ExprKind::Constant(self.program.constants.push(constant)), kind.ir())
                }
                _ => answer,
            };
            return Ok(Value::scalar(retyped(answer, kind.ir()), kind));
        }
        if !matches!(name, "huge" | "tiny" | "epsilon" | "digits" | "precision" | "radix" | "bit_size") {
            match name {
                "present" => self.uses_binding(0, "PRESENT of an argument of the procedure with the loop"),
                _ => self.host_only("this inquiry function"),
            }
            for (position, actual) in actuals.iter().enumerate() {
                self.locate(actual, position == 0 && actual.keyword.is_none())?;
            }
        }
        let is_array = name == "shape" || name.ends_with("bound") && dimension.is_none();
        let rank = match subject.filter(|_| is_typed) {
            Some(subject) => Expr::int(subject.shape().len() as i64),
            None => Expr::unknown(Type::LONG),
        };
        Ok(Value { shape: is_array.then_some(rank).into_iter().collect(), ..self.opaque(kind) })
    }

    /// A dimension counted from 0, if it is constant.
    fn value_of_dimension(&self, dimension: &Operand) -> Option<usize> {
        let Operand::Computed(value) = dimension else { return None };
        usize::try_from(self.program.constant_value(&value.expr)?.checked_sub(1)?).ok()
    }

    /// An inquiry's value, where the bounds give it.
    fn answer(&self, name: &str, ty: Type, subject: &Operand, dimension: Option<Option<usize>>) -> Option<Expr> {
        let axes = if let Operand::Stored(view) = subject { &view.axes[..] } else { &[] };
        let mut counts = subject.shape().into_iter().map(|count| self.at_least_zero(count));
        match (name, dimension) {
            ("size", None) => Some(counts.fold(Expr::int(1), product)),
            ("size", Some(axis)) => counts.nth(axis?),
            ("lbound", Some(axis)) => axes.get(axis?).map(Axis::reported_lower),
            ("ubound", Some(axis)) => {
                Some(sum(counts.nth(axis?)?, difference(axes.get(axis?)?.reported_lower(), Expr::int(1))))
            }
            ("kind", _) => subject.kind().number().map(Expr::int),
            ("huge", _) if ty.is_integer() => Some(Expr::int(ty.range().1)),
            _ => None,
        }
    }

    /// The number of elements in a dimension, whose extent is negative if its bounds cross.
    fn at_least_zero(&self, extent: Expr) -> Expr {
        let is_fixed = self.program.constant_value(&extent).is_some_and(|count| count >= 0);
        if is_fixed || matches!(extent.kind, ExprKind::Unknown(_)) {
            return extent;
        }
        let has_count = Expr::binary(BinaryOp::GreaterEqual, extent.clone(), Expr::int(0), Type::Bool);
        Expr::new(ExprKind::Select(Box::new([has_count, extent, Expr::int(0)])), Type::LONG)
    }

    /// Reads what it takes to find an argument and its shape. A scalar other than the subject is read itself.
    fn locate(&mut self, actual: &Actual, is_subject: bool) -> Lowered<()> {
        let Operand::Stored(view) = &actual.operand else {
            let value = self.value_of(actual.operand.clone());
            return self.consume(value);
        };
        let first = view.first();
        let mut values: Vec<Expr> = first.operands().cloned().chain(view.shape()).collect();
        values.extend(view.axes.iter().map(|axis| axis.step.clone()));
        if !is_subject && view.axes.is_empty() && matches!(view.kind, Kind::Integer(_)) {
            values.push(Expr::load(first));
        }
        self.discard(values);
        Ok(())
    }
}

/// A DO limit that is the size of one dimension, as that dimension's extent.
/// A loop that counts up from 1 does not tell a negative limit from 0.
pub fn unclamped(limit: Expr) -> Expr {
    match limit.kind {
        ExprKind::Select(parts) if is_clamp(&parts) => retyped(parts[1].clone(), limit.ty),
        ExprKind::Binary(BinaryOp::Subtract, sides) if matches!(sides[1].kind, ExprKind::Int(0..)) => {
            let [size, margin] = *sides;
            Expr::binary(BinaryOp::Subtract, unclamped(size), margin, limit.ty)
        }
        _ => limit,
    }
}

fn is_clamp([test, extent, zero]: &[Expr; 3]) -> bool {
    zero.kind == ExprKind::Int(0)
        && matches!(&test.kind, ExprKind::Binary(BinaryOp::GreaterEqual, sides) if sides[0] == *extent && sides[1] == *zero)
}

//! The intrinsic functions.

use super::arguments::Actual;
use super::arrays::NEEDS_TEMPORARY;
use super::operators::{common_kind, common_shape};
use super::tables::{self, Form, Function, Gives, routine};
use super::values::{Operand, Value};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::Kind;
use crate::ir::{BinaryOp, Expr, ExprKind, Type, UnaryOp, VarId};

/// The functions that the device also has for complex numbers.
const COMPLEX_ON_DEVICE: &str = "abs aimag conjg cmplx sqrt exp log sin cos sum product dot_product";

impl<'a> Lowerer<'a, '_> {
    pub(super) fn intrinsic(&mut self, name: &str, mut actuals: Vec<Actual<'a>>, is_call: bool) -> Lowered<Operand> {
        let function = tables::function(name).filter(|_| !is_call);
        let kind = function.map_or(Kind::Unknown, |function| self.result_kind(name, function, &mut actuals));
        let value = match function.map(|function| function.form) {
            Some(Form::Elemental) => self.elemental(name, kind, actuals)?,
            Some(Form::Inquiry) => self.inquiry(name, kind, &actuals)?,
            Some(Form::Reduction) => self.reduction(name, kind, actuals)?,
            Some(Form::Array) => self.array_function(name, kind, actuals)?,
            _ if name == "move_alloc" => self.move_allocation(actuals).map(|()| Value::scalar(Expr::int(0), kind))?,
            _ => {
                self.library_call(name, actuals)?;
                if is_call { Value::scalar(Expr::int(0), kind) } else { self.opaque(kind) }
            }
        };
        Ok(Operand::Computed(value))
    }

    /// The type of a function's result. Takes the argument that only chooses its kind out of `actuals`.
    fn result_kind(&mut self, name: &str, function: &Function, actuals: &mut Vec<Actual>) -> Kind {
        let position = actuals.iter().enumerate().position(|(at, actual)| {
            actual.keyword.map_or(Some(at) == function.kind && name != "complex", |keyword| keyword == "kind")
        });
        let chosen = position
            .map(|at| self.value_of(actuals.remove(at).operand).expr)
            .map(|kind| self.program.constant_value(&kind));
        let first = actuals.first().map_or(Kind::Unknown, |actual| actual.operand.kind());
        let kind = match (function.gives, first) {
            (Gives::Magnitude, Kind::Complex(bytes)) => Kind::Real(bytes),
            (Gives::Real, Kind::Complex(bytes)) if name == "real" => Kind::Real(bytes),
            (Gives::Complex, Kind::Real(bytes)) if name == "complex" => Kind::Complex(bytes),
            (Gives::Same, _)
                if name.contains("max")
                    || name.contains("min")
                    || name.contains("mod")
                    || name == "matmul"
                    || name == "dot_product" =>
            {
                let count = match function.form {
                    Form::Elemental => actuals.len(),
                    // The second argument of MAXVAL and MINVAL is a dimension or a mask.
                    _ if name.ends_with("val") => 1,
                    _ => 2,
                };
                let operands = actuals.iter().take(count);
                operands.fold(first, |kind, actual| common_kind(kind, actual.operand.kind()).unwrap_or(kind))
            }
            (Gives::Same | Gives::Magnitude, _) => first,
            (Gives::Integer, _) => self.symbols.integer(),
            (Gives::Real, _) => self.symbols.real(),
            (Gives::Double, _) => Kind::Real(self.symbols.real_bytes(true)),
            (Gives::Complex | Gives::DoubleComplex, _) => {
                Kind::Complex(self.symbols.real_bytes(function.gives != Gives::Complex))
            }
            (Gives::Logical, _) => self.symbols.logical(),
            (Gives::Character, _) => Kind::Character(None),
            (Gives::Unknown, _) => Kind::Unknown,
        };
        // Arguments by keyword may come in any order, so the first need not be the one that decides.
        let is_reordered = actuals.first().is_some_and(|actual| actual.keyword.is_some()) && actuals.len() > 1;
        let has_unknown =
            function.form != Form::Inquiry && actuals.iter().any(|actual| actual.operand.kind() == Kind::Unknown);
        if is_reordered || has_unknown { Kind::Unknown } else { chosen.map_or(kind, |bytes| kind.with_bytes(bytes)) }
    }

    fn elemental(&mut self, name: &str, kind: Kind, mut actuals: Vec<Actual>) -> Lowered<Value> {
        // Keywords may put MERGE's mask before its second source.
        if let ("merge", [_, Actual { keyword: Some("mask"), .. }, _]) = (name, &actuals[..]) {
            actuals.swap(1, 2);
        }
        let values: Vec<Value> = actuals.into_iter().map(|actual| self.value_of(actual.operand)).collect();
        let shape = common_shape(values.iter().map(|value| value.shape.clone()));
        let are_numbers = kind.ir() != Type::Aggregate && values.iter().all(|value| value.kind.ir() != Type::Aggregate);
        let Some(expr) = are_numbers.then(|| elemental_expression(name, kind.ir(), &values)).flatten() else {
            self.host_only("this intrinsic function");
            return Ok(Value { shape, ..self.summary(values, kind)? });
        };
        Ok(Value { expr, kind, shape })
    }

    fn reduction(&mut self, name: &str, kind: Kind, actuals: Vec<Actual>) -> Lowered<Value> {
        let is_dimension = |(at, actual): (usize, &Actual)| {
            actual.keyword.map_or(
                at == 1 && name != "dot_product" && matches!(actual.operand.kind(), Kind::Integer(_)),
                |keyword| keyword == "dim",
            )
        };
        let has_dimension = actuals.iter().enumerate().any(is_dimension);
        let values: Vec<Value> = actuals.into_iter().map(|actual| self.value_of(actual.operand)).collect();
        let shape = common_shape(values.iter().map(|value| value.shape.clone()));
        let Some(routine) = routine(name).filter(|_| !has_dimension && kind.ir() != Type::Aggregate) else {
            let axis = values.get(1).and_then(|axis| self.program.constant_value(&axis.expr)).filter(|_| has_dimension);
            let rest = axis.and_then(|axis| without_axis(&shape, axis));
            match &rest {
                Some(rest) if rest.is_empty() || ["sum", "product"].contains(&name) => self.needs_temporary(&shape),
                _ => self.host_only(NEEDS_TEMPORARY),
            }
            let rank = if has_dimension { shape.len().saturating_sub(1) } else { 0 };
            let shape = rest.unwrap_or_else(|| vec![Expr::unknown(Type::LONG); rank]);
            return Ok(Value { shape, ..self.summary(values, kind)? });
        };
        let total = self.temporary(kind.ir());
        let operands = values.into_iter().map(|value| value.expr).chain([Expr::load(total.clone())]).collect();
        let step = Expr::new(ExprKind::Intrinsic(routine, operands), kind.ir());
        self.assign_each(&shape, &total, &step)?;
        Ok(Value::scalar(Expr::load(total), kind))
    }

    fn array_function(&mut self, name: &str, kind: Kind, actuals: Vec<Actual>) -> Lowered<Value> {
        // The compiler writes these out in place.
        let is_inline = ["matmul", "transpose", "maxloc", "minloc"].contains(&name) && kind.ir() != Type::Aggregate;
        if !is_inline || !actuals.iter().all(|actual| self.is_small(&actual.operand.shape())) {
            self.host_only(NEEDS_TEMPORARY);
        }
        self.body.transposes |= name == "transpose";
        let is_positional = actuals.iter().take(2).all(|actual| actual.keyword.is_none());
        let mut values: Vec<Value> = actuals.into_iter().map(|actual| self.value_of(actual.operand)).collect();
        let shapes: Vec<Vec<Expr>> = values.iter().map(|value| value.shape.clone()).collect();
        let unknown = |rank: usize| vec![Expr::unknown(Type::LONG); rank];
        let shape = match (name, &shapes[..]) {
            ("cshift" | "eoshift", [shape, ..]) if is_positional => Some(shape.clone()),
            ("transpose", [shape]) => Some(shape.iter().rev().cloned().collect()),
            ("matmul", [left, right]) if is_positional => {
                let (rows, columns) = (left.first().filter(|_| left.len() == 2), right.get(1));
                // Each element on the left meets a whole row on the right.
                let (var, factor) = (self.undeclared_temporary(Type::LONG), values.remove(0));
                let step = Value {
                    expr: Expr::binary(
                        BinaryOp::Multiply,
                        factor.expr.clone(),
                        Expr::unknown(factor.expr.ty),
                        factor.expr.ty,
                    ),
                    ..factor
                };
                self.repeat(var, columns.unwrap_or(&Expr::int(1)), |this| this.consume(step))?;
                Some(rows.into_iter().chain(columns).cloned().collect())
            }
            ("spread", [shape, ..]) if is_positional => Some(unknown(shape.len() + 1)),
            ("pack", _) => Some(unknown(1)),
            ("maxloc" | "minloc", [shape]) => Some(vec![Expr::int(shape.len() as i64)]),
            ("maxloc" | "minloc", [shape, dimension])
                if dimension.is_empty() && matches!(values[1].kind, Kind::Integer(_)) =>
            {
                Some(unknown(shape.len().saturating_sub(1)))
            }
            ("reshape", [_, extents, ..]) if is_positional => match extents[..] {
                [Expr { kind: ExprKind::Int(rank @ 1..16), .. }] => {
                    let index = self.index(0);
                    Some(
                        listed(&values[1].expr, index, rank as usize)
                            .filter(|_| rank > 1)
                            .unwrap_or_else(|| unknown(rank as usize)),
                    )
                }
                _ => None,
            },
            _ => None,
        };
        // An unknown type stands for an unknown rank too.
        let result = self.summary(values, if shape.is_some() { kind } else { Kind::Unknown })?;
        Ok(Value { shape: shape.unwrap_or_default(), ..result })
    }
}

/// The elements of a short constructor of scalars, which its value chooses among.
fn listed(mut value: &Expr, index: VarId, count: usize) -> Option<Vec<Expr>> {
    let mut elements = Vec::new();
    while elements.len() + 1 < count {
        let ExprKind::Select(parts) = &value.kind else { return None };
        let ExprKind::Binary(BinaryOp::Equal, sides) = &parts[0].kind else { return None };
        if sides[0].as_scalar() != Some(index) || sides[1].kind != ExprKind::Int(elements.len() as i64) {
            return None;
        }
        elements.push(&parts[1]);
        value = &parts[2];
    }
    elements.push(value);
    let is_plain = |element: &&Expr| {
        matches!(element.kind, ExprKind::Int(_) | ExprKind::Constant(_)) || element.as_scalar().is_some()
    };
    elements
        .iter()
        .all(is_plain)
        .then(|| elements.into_iter().map(|element| element.clone().converted(Type::LONG)).collect())
}

fn without_axis(shape: &[Expr], axis: i64) -> Option<Vec<Expr>> {
    let at = usize::try_from(axis).ok()?.checked_sub(1).filter(|&at| at < shape.len())?;
    Some([&shape[..at], &shape[at + 1..]].concat())
}

/// An elemental function of numbers, as far as possible in operations that the analyses follow.
fn elemental_expression(name: &str, ty: Type, values: &[Value]) -> Option<Expr> {
    let binary = |op| Some(Expr::binary(op, values.first()?.as_type(ty), values.get(1)?.as_type(ty), ty));
    let is_complex = values.iter().any(|value| matches!(value.kind, Kind::Complex(_)));
    let is_generic = !name.starts_with(['z', 'd'])
        && !["cabs", "cdabs", "csqrt", "cdsqrt", "cexp", "cdexp", "clog", "cdlog", "csin", "ccos", "imag", "imagpart"]
            .contains(&name);
    let is_missing = is_complex && is_generic && !COMPLEX_ON_DEVICE.split(' ').any(|known| known == name);
    match (name, values) {
        (
            "int" | "ifix" | "idint" | "real" | "float" | "sngl" | "dble" | "dfloat" | "dreal" | "realpart" | "logical",
            [only],
        ) => Some(only.as_type(ty)),
        ("mod", _) if ty.is_integer() => binary(BinaryOp::Remainder),
        ("iand" | "and", _) if ty != Type::Bool => binary(BinaryOp::BitAnd),
        ("ior" | "or", _) if ty != Type::Bool => binary(BinaryOp::BitOr),
        ("ieor" | "xor", _) if ty != Type::Bool => binary(BinaryOp::BitXor),
        ("merge", [yes, no, mask]) if mask.expr.ty == Type::Bool => {
            Some(Expr::new(ExprKind::Select(Box::new([mask.expr.clone(), yes.as_type(ty), no.as_type(ty)])), ty))
        }
        ("abs" | "iabs", [only]) if ty.is_integer() && only.expr.as_scalar().is_some() => Some(Expr::new(
            ExprKind::Intrinsic(
                routine("max")?,
                vec![only.as_type(ty), Expr::unary(UnaryOp::Negate, only.as_type(ty), ty)],
            ),
            ty,
        )),
        _ => match routine(if is_missing { "complex-function" } else { name }).filter(|routine| routine.is_pure())? {
            extreme if extreme.meaning.is_some() => values
                .iter()
                .map(|value| value.as_type(ty))
                .reduce(|a, b| Expr::new(ExprKind::Intrinsic(extreme, vec![a, b]), ty)),
            other => {
                Some(Expr::new(ExprKind::Intrinsic(other, values.iter().map(|value| value.expr.clone()).collect()), ty))
            }
        },
    }
}

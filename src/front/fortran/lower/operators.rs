//! The intrinsic operators, with Fortran's conversions.

use super::arguments::Actual;
use super::tables::routine;
use super::values::{Operand, Value};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::Kind;
use crate::front::fortran::syntax::Term;
use crate::ir::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

/// The type in which two numbers are combined.
pub fn common_kind(a: Kind, b: Kind) -> Option<Kind> {
    Some(match (a, b) {
        (Kind::Integer(a), Kind::Integer(b)) => Kind::Integer(a.max(b)),
        (Kind::Real(a), Kind::Real(b)) => Kind::Real(a.max(b)),
        (Kind::Real(a) | Kind::Complex(a), Kind::Real(b) | Kind::Complex(b)) => Kind::Complex(a.max(b)),
        (Kind::Integer(_), other @ (Kind::Real(_) | Kind::Complex(_)))
        | (other @ (Kind::Real(_) | Kind::Complex(_)), Kind::Integer(_)) => other,
        _ => return None,
    })
}

/// The shape of an elementwise result: as its operands conform, that of the one which is best known.
pub fn common_shape(shapes: impl IntoIterator<Item = Vec<Expr>>) -> Vec<Expr> {
    let is_known = |shape: &Vec<Expr>| shape.iter().all(|extent| !matches!(extent.kind, ExprKind::Unknown(_)));
    let is_variable = |part: &Expr| matches!(part.kind, ExprKind::Load(_) | ExprKind::Unknown(_));
    let is_constant = |shape: &Vec<Expr>| !shape.iter().any(|extent| extent.any(is_variable));
    shapes
        .into_iter()
        .filter(|shape| !shape.is_empty())
        .min_by_key(|shape| (!is_known(shape), !is_constant(shape)))
        .unwrap_or_default()
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn operation(&mut self, operator: &'a str, terms: &'a [Term]) -> Lowered<Value> {
        let operands: Vec<Operand> = terms.iter().map(|term| self.operand(term)).collect::<Lowered<_>>()?;
        let specifics = self.symbols.specifics(self.scope, operator);
        let actuals = || operands.iter().map(|operand| Actual::positional(operand.clone())).collect::<Vec<_>>();
        if !specifics.is_empty()
            && let Some(result) = self.generic_call(&specifics, actuals(), false)?
        {
            return Ok(self.value_of(result));
        }
        if operands.iter().any(|operand| matches!(operand.kind(), Kind::Record(_)))
            && let Some(result) = self.bound_operation(operator, &actuals())?
        {
            return Ok(self.value_of(result));
        }
        let values: Vec<Value> = operands.into_iter().map(|operand| self.value_of(operand)).collect();
        let shape = common_shape(values.iter().map(|value| value.shape.clone()));
        let built = match &values[..] {
            [only] => unary(operator, only),
            [left, right] => self.binary(operator, left, right),
            _ => None,
        };
        if let Some((expr, kind)) = built {
            return Ok(Value { expr, kind, shape });
        }
        let is_text = values.iter().all(|value| matches!(value.kind, Kind::Character(_)));
        let has_known_types = values.iter().all(|value| value.kind != Kind::Unknown);
        let is_users = operator.starts_with('.') && ![".not.", ".and.", ".or.", ".eqv.", ".neqv."].contains(&operator);
        // What is no intrinsic operation is a binding, or comes from a module that is not there.
        if is_users
            || has_known_types && !is_text && self.symbols.lacks_module
            || values.iter().any(|value| matches!(value.kind, Kind::Record(_)))
        {
            let actuals = values.into_iter().map(|value| Actual::positional(Operand::Computed(value)));
            return self.missing_call(operator, actuals.collect()).map(|result| self.value_of(result));
        }
        self.host_only("code with strings or with values of unknown type");
        let kind = if !is_text {
            Kind::Unknown
        } else if operator == "//" {
            Kind::Character(None)
        } else {
            self.symbols.logical()
        };
        Ok(Value { shape, ..self.summary(values, kind)? })
    }

    fn binary(&mut self, operator: &str, left: &Value, right: &Value) -> Option<(Expr, Kind)> {
        let op = match operator {
            "+" => BinaryOp::Add,
            "-" => BinaryOp::Subtract,
            "*" | "**" => BinaryOp::Multiply,
            "/" => BinaryOp::Divide,
            "<" => BinaryOp::Less,
            "<=" => BinaryOp::LessEqual,
            ">" => BinaryOp::Greater,
            ">=" => BinaryOp::GreaterEqual,
            "==" | ".eqv." => BinaryOp::Equal,
            "/=" | ".neqv." => BinaryOp::NotEqual,
            ".and." => BinaryOp::And,
            ".or." => BinaryOp::Or,
            _ => return None,
        };
        let kind = match (left.kind, right.kind) {
            (Kind::Logical(_), Kind::Logical(_)) if operator.starts_with('.') => left.kind,
            (a, b) => common_kind(a, b).filter(|_| !operator.starts_with('.'))?,
        };
        let result = if op.mirrored().is_some() { self.symbols.logical() } else { kind };
        let expr = match operator {
            "**" => self.power(left, right, kind)?,
            _ => Expr::binary(op, left.as_type(kind.ir()), right.as_type(kind.ir()), result.ir()),
        };
        Some((expr, result))
    }

    fn power(&self, base: &Value, exponent: &Value, kind: Kind) -> Option<Expr> {
        let (ty, factor) = (kind.ir(), base.as_type(kind.ir()));
        let is_simple =
            factor.unconverted().as_scalar().is_some() || matches!(factor.unconverted().kind, ExprKind::Constant(_));
        let name = match (kind, &factor.kind, &exponent.expr.kind) {
            (Kind::Integer(_), ExprKind::Int(2), _) => {
                return Some(Expr::binary(
                    BinaryOp::ShiftLeft,
                    Expr::new(ExprKind::Int(1), ty),
                    exponent.as_type(ty),
                    ty,
                ));
            }
            (Kind::Integer(_), _, &ExprKind::Int(count @ 1..=4)) if is_simple => {
                return std::iter::repeat_n(factor, count as usize)
                    .reduce(|a, b| Expr::binary(BinaryOp::Multiply, a, b, ty));
            }
            _ if matches!(exponent.kind, Kind::Integer(_)) => "power-by-products",
            (Kind::Complex(_), ..) => "complex-function",
            _ => "power",
        };
        Some(Expr::new(ExprKind::Intrinsic(routine(name)?, vec![factor, exponent.expr.clone()]), ty))
    }
}

fn unary(operator: &str, operand: &Value) -> Option<(Expr, Kind)> {
    let (expr, is_number) = (operand.expr.clone(), common_kind(operand.kind, operand.kind).is_some());
    let result = match (operator, &expr.kind) {
        ("+", _) if is_number => expr,
        ("-", &ExprKind::Int(value)) if is_number => Expr::new(ExprKind::Int(value.checked_neg()?), expr.ty),
        ("-", _) if is_number => Expr::unary(UnaryOp::Negate, expr, operand.kind.ir()),
        (".not.", _) if matches!(operand.kind, Kind::Logical(_)) => Expr::unary(UnaryOp::Not, expr, Type::Bool),
        _ => return None,
    };
    Some((result, operand.kind))
}

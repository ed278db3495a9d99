//! Pointers that are aligned by hand, as in `(double *)(((uintptr_t)p + 63) & ~63)`.
//!
//! C leaves a pointer that comes back from an integer in the object that it came from. So this is `p`, moved by an unknown number of
//! bytes. That number depends on the host's address, which keeps the statement off the device.

use super::{Lowered, Lowerer};
use crate::front::tree::Node;
use crate::ir::BinaryOp::{Add, BitAnd, Divide, Multiply, ShiftLeft, ShiftRight, Subtract};
use crate::ir::{Base, Draft, Expr, ExprKind, Place, StmtKind, Subscript, Type};

impl<'a> Lowerer<'a> {
    /// The pointer that a number stands for, if it is one pointer that constants round up.
    pub(super) fn aligned(&mut self, number: &Expr, node: Node<'a>) -> Lowered<Option<Expr>> {
        let rounds_up = matches!(number.kind, ExprKind::Binary(BitAnd | Multiply | ShiftLeft, _))
            && number.any(|part| matches!(&part.kind, ExprKind::Binary(Add, sides) if origin_of(&sides[0]).is_some()));
        let Some(pointer) = origin_of(number).filter(|_| rounds_up && self.function.is_some()) else { return Ok(None) };
        let mut place = Place::new(Base::Pointer(pointer.clone()), Type::Int { bytes: 1, signed: false });
        place.subscripts.push(Subscript { index: Expr::unknown(Type::LONG), stride: Expr::int(1), extent: None });
        let mark = self.draft(StmtKind::Block, node, Vec::new());
        self.push(Draft { host_only: Some("arithmetic on an address as a number"), ..mark }, node)?;
        Ok(Some(Expr::address(place)))
    }
}

fn origin_of(number: &Expr) -> Option<&Expr> {
    match &number.kind {
        _ if number.ty.size() != Type::Pointer.size() || !number.ty.is_integer() => None,
        ExprKind::Convert(inner) if inner.ty == Type::Pointer => Some(inner),
        ExprKind::Convert(inner) => origin_of(inner),
        ExprKind::Binary(Add | Subtract | BitAnd | Divide | Multiply | ShiftLeft | ShiftRight, sides) => {
            let is_constant = !sides[1].any(|part| part.ty == Type::Pointer || matches!(part.kind, ExprKind::Load(_)));
            origin_of(&sides[0]).filter(|_| is_constant)
        }
        _ => None,
    }
}

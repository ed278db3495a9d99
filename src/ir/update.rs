//! Statements that combine a value into a place, in a form that can be made atomic.

use super::{BinaryOp, Expr, ExprKind, Meaning, Place, Program, Slot, StmtId, StmtKind, Type};

/// Updates of one kind give the same result in any order, rounding aside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combination {
    Operator(BinaryOp),
    Extreme(Meaning),
}

pub struct Update<'a> {
    /// The source statement, which takes the directive.
    pub source: StmtId,
    /// The old value's place, as the right side reads it.
    pub read: &'a Place,
    pub combination: Combination,
}

impl Program {
    /// The C loop whose whole body a statement is, on the line of its header. A macro for `for` can put a directive between them.
    pub fn loop_of_one_line(&self, stmt: StmtId) -> Option<StmtId> {
        let around = self.enclosing_loop(stmt)?;
        let (own, outer) = (&self.stmts[stmt], &self.stmts[around]);
        let is_body = own.site.before.is_none()
            && own.site.slot == Slot::Sole
            && own.parent == Some(around.next())
            && own.end == outer.end;
        let is_plain =
            outer.counter().is_some_and(|counter| counter.test.is_some()) && outer.as_loop()?.irregularity.is_none();
        (is_body && is_plain && outer.site.before.is_some() && outer.site.after.is_some()).then_some(around)
    }

    pub fn as_update(&self, id: StmtId) -> Option<Update<'_>> {
        let StmtKind::Assign(place, value) = &self.stmts[id].kind else { return None };
        let whole = self.stmts[id]
            .parent
            .filter(|&parent| self.stmts[parent].end == id.next() && self.stmts[id].site.before.is_none());
        let source = [id].into_iter().chain(whole).find(|&stmt| self.stmts[stmt].site.takes_atomic)?;
        let is_supported = matches!(place.ty, Type::Int { bytes: 4 | 8, .. } | Type::Real { bytes: 4 | 8 });
        let has_room = self.stmts[source].site.before.is_some() || self.loop_of_one_line(source).is_some();
        if !is_supported || place.as_scalar().is_some() || place.volatile || !has_room {
            return None;
        }
        let result = widened(value, place.ty);
        let (combination, sides) = match &result.kind {
            ExprKind::Binary(BinaryOp::Subtract, sides) => (Combination::Operator(BinaryOp::Add), &sides[..1]),
            ExprKind::Binary(
                op @ (BinaryOp::Add | BinaryOp::Multiply | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor),
                sides,
            ) => (Combination::Operator(*op), &sides[..]),
            ExprKind::Intrinsic(routine, args) if args.len() == 2 && value.ty == result.ty => {
                (Combination::Extreme(routine.meaning?), &args[..])
            }
            _ => return None,
        };
        let read = sides.iter().find_map(|side| match &widened(side, place.ty).kind {
            ExprKind::Load(read) if read == place => Some(read),
            _ => None,
        })?;
        Some(Update { source, read, combination })
    }
}

/// Looks through a conversion between `ty` and a wider type of its kind.
fn widened(expr: &Expr, ty: Type) -> &Expr {
    let covers =
        |other: Type| std::mem::discriminant(&other) == std::mem::discriminant(&ty) && other.size() >= ty.size();
    match &expr.kind {
        ExprKind::Convert(inner) if covers(expr.ty) && covers(inner.ty) => inner,
        _ => expr,
    }
}

//! Timer and debug calls, which a switch turns on.

use super::PointerFacts;
use crate::ir::{BinaryOp, Expr, ExprKind, StmtId, StmtKind};

impl<'a> PointerFacts<'a> {
    pub fn has_side_effect(&self, stmt: StmtId) -> bool {
        self.effects_of([stmt]).side_effect.is_some()
    }

    /// For an `If` that only guards calls with side effects: what must hold first for them to run.
    pub fn switch_of(&self, stmt: StmtId) -> Option<&'a Expr> {
        let program = self.program;
        let StmtKind::If(condition) = &program.stmts[stmt].kind else { return None };
        let [yes, no] = program.branches(stmt);
        if program.stmts[no].end != no.next()
            || !program.subtree(yes).any(|(id, inner)| inner.as_call().is_some() && self.has_side_effect(id))
        {
            return None;
        }
        let first = |expr: &&'a Expr| match &expr.unconverted().kind {
            ExprKind::Binary(BinaryOp::And, sides) => Some(&sides[0]),
            _ => None,
        };
        std::iter::successors(Some(condition), first).last()
    }

    /// Whether all side effects in a statement, and in what it calls, are under a switch.
    pub fn has_only_switched_effects(&self, stmt: StmtId) -> bool {
        let program = self.program;
        let is_free = |callee| {
            !self.calls.nodes[callee].is_recursive
                && program.procs[callee].root().is_some_and(|root| self.has_only_switched_effects(root))
        };
        self.switch_of(stmt).is_some()
            || (program.stmts[stmt].as_call().is_none()
                || !self.has_side_effect(stmt)
                || program.known_callee(stmt).is_some_and(is_free))
                && program.children(stmt).all(|child| self.has_only_switched_effects(child))
    }

    /// Whether the statements `kept` of a loop leave a test's switch as it is before the loop.
    pub fn keeps_switch(&self, test: StmtId, subject: StmtId, kept: &[StmtId]) -> bool {
        let (program, writes) = (self.program, self.effects_of(kept.iter().copied()).writes);
        let may_change = |part: &Expr| match &part.kind {
            ExprKind::Load(place) => place.base_var().is_none_or(|var| {
                let variable = &program.vars[var];
                let is_set = |&id: &StmtId| {
                    program.stmts[id]
                        .assigned_scalar()
                        .is_some_and(|other| program.vars[other].object == variable.object)
                };
                let is_fixed =
                    place.subscripts.iter().all(|subscript| program.constant_value(&subscript.index).is_some());
                place.volatile
                    || !is_fixed
                    || variable.may_be_absent
                    || variable.is_temporary()
                    || self.program.is_declared_in(var, subject)
                    || kept.iter().any(is_set)
                    || writes.iter().any(|cell| self.points_to.may_reach(cell.0, variable.object))
            }),
            ExprKind::Binary(op, _) => matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
            ExprKind::Unknown(_) | ExprKind::Output(_) => true,
            _ => false,
        };
        self.switch_of(test).is_some_and(|switch| !switch.any(may_change))
    }

    /// Whether an `If` chooses between a loop with its timer or debug calls, and other code for when they are off.
    pub fn chooses_diagnostics(&self, stmt: StmtId) -> bool {
        let program = self.program;
        let StmtKind::If(condition) = &program.stmts[stmt].kind else { return false };
        let [yes, no] = program.branches(stmt);
        let is_part = |switch: &Expr| condition.any(|part| part.unconverted() == switch.unconverted());
        program.stmts[no].end > no.next()
            && program
                .subtree(yes)
                .any(|(id, _)| program.enclosing_loop(id) > Some(stmt) && self.switch_of(id).is_some_and(is_part))
    }

    /// Whether a statement only runs while timer or debug calls are on.
    pub fn is_for_diagnostics(&self, stmt: StmtId) -> bool {
        let program = self.program;
        program.ancestors(stmt).any(|around| self.chooses_diagnostics(around) && program.contains(around.next(), stmt))
    }
}

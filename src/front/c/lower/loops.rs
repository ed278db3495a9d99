//! `for`, `while` and `do`, and which of them count.

use super::{Lowered, Lowerer, required};
use crate::front::tree::Node;
use crate::ir::{Base, BinaryOp, Counter, Draft, Expr, ExprKind, LabelId, Loop, Place, StmtKind, Type, UnaryOp, VarId};

const IRREGULAR_HEADER: &str = "its header is not of the form `for (i = a; i < b; i += c)`";

impl<'a> Lowerer<'a> {
    pub(super) fn loop_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        let ((), mut start) = self.detached(|this| match node.field("initializer") {
            Some(declaration) if declaration.kind() == "declaration" => this.declaration(declaration),
            other => other.map_or(Ok(()), |expression| this.discard(expression)),
        })?;
        let condition_node = node.field("condition");
        let (condition, test) =
            self.detached(|this| condition_node.map(|node| Ok(this.value(node)?.expr)).transpose())?;
        let ((), mut advance) =
            self.detached(|this| node.field("update").map_or(Ok(()), |update| this.discard(update)))?;
        let exit = self.new_label();
        let mut body = self.loop_body(required(node, "body")?, exit)?;
        let is_do = node.kind() == "do_statement";
        if is_do && test.is_empty() && condition.as_ref().is_some_and(|condition| condition.kind == ExprKind::Int(0)) {
            // `do { ... } while (0)` is how a macro spells a block.
            body.push(self.draft(StmtKind::Label(exit), node, Vec::new()));
            return self.push(self.draft(StmtKind::Block, node, body), node);
        }
        let counted = condition
            .as_ref()
            .filter(|_| test.is_empty())
            .and_then(|condition| take_counter(condition, &mut start, &mut advance));
        let (counter, irregularity) = match counted {
            Some((counter, was_initialized)) => {
                let only_counts =
                    was_initialized && start.iter().all(|rest| declares(rest, counter.var)) && advance.is_empty();
                let irregularity = self.irregularity(node, &counter, only_counts);
                (Some(counter), irregularity)
            }
            None => (None, Some(IRREGULAR_HEADER)),
        };
        let mut children = Vec::new();
        let ((), mut leave) = self.detached(|this| {
            let at = condition_node.unwrap_or(node);
            test.into_iter().try_for_each(|draft| this.push(draft, at))?;
            let failed = condition
                .filter(|_| counter.is_none())
                .map(|condition| Expr::unary(UnaryOp::Not, condition, Type::INT));
            failed.map_or(Ok(()), |failed| this.emit_jump_if(failed, exit, at))
        })?;
        if !is_do {
            children.append(&mut leave);
        }
        children.extend(body.into_iter().chain(advance).chain(leave));
        if counter.as_ref().is_some_and(|counter| start.len() == 1 && declares(&start[0], counter.var)) {
            start.clear();
        }
        start.into_iter().try_for_each(|draft| self.push(draft, node))?;
        // What a counted loop's header declares outlives an iteration, so the block starts after it.
        let block =
            self.draft(StmtKind::Block, if counter.is_some() { required(node, "body")? } else { node }, children);
        let found = Loop { counter, exit, irregularity, is_implicit: false };
        self.push(self.draft(StmtKind::Loop(Box::new(found)), node, vec![block]), node)
    }

    /// Why the compiler would refuse a directive on a counted loop. `only_counts` tells that its header starts and
    /// steps the counter, and does nothing else.
    fn irregularity(&self, node: Node, counter: &Counter, only_counts: bool) -> Option<&'static str> {
        let name = self.linker.program.vars[counter.var].name.as_bytes();
        let is_counter = |side: Node| side.tokens().len() == 1 && self.text(side.start()) == name;
        let has_bare_counter = node.field("condition").is_some_and(|test| test.children().any(is_counter));
        let has_parentheses = ["initializer", "update"]
            .into_iter()
            .filter_map(|part| node.field(part))
            .any(|part| self.text(part.start()) == b"(" || self.text(part.start() + 1) == b"(");
        if counter.test == Some(BinaryOp::NotEqual) {
            Some("it tests its counter with `!=`, where the compiler needs `<` or `>`")
        } else if self.enum_vars.contains(&counter.var) {
            Some("its counter is of an `enum` type")
        } else {
            (!only_counts || has_parentheses || !has_bare_counter).then_some(IRREGULAR_HEADER)
        }
    }

    fn loop_body(&mut self, node: Node<'a>, exit: LabelId) -> Lowered<Vec<Draft>> {
        let next = self.new_label();
        let function = self.current(node)?;
        let outer = (function.break_label.replace(exit), function.continue_label.replace(next));
        let mut body = self.body(node)?;
        let function = self.current(node)?;
        (function.break_label, function.continue_label) = outer;
        if function.used_labels.contains(&next) {
            body.push(self.draft(StmtKind::Label(next), node, Vec::new()));
        }
        Ok(body)
    }
}

fn declares(draft: &Draft, var: VarId) -> bool {
    matches!(draft.kind, StmtKind::Declare(declared) if declared == var)
}

/// The variable under at most one implicit conversion.
fn counter_in(expr: &Expr) -> Option<VarId> {
    let inner = if let ExprKind::Convert(inner) = &expr.kind { inner } else { expr };
    inner
        .as_scalar()
        .filter(|_| matches!(inner.ty, Type::Int { .. }) && expr.ty.is_integer() && expr.ty.size() >= inner.ty.size())
}

fn mentions(expr: &Expr, var: VarId) -> bool {
    expr.any(
        |part| matches!(&part.kind, ExprKind::Load(place) | ExprKind::Address(place) if place.base_var() == Some(var)),
    )
}

/// Whether a header statement can change places with the counter's own.
fn is_independent_of(draft: &Draft, var: VarId) -> bool {
    match &draft.kind {
        StmtKind::Assign(place, value) => place.as_scalar().is_some_and(|other| other != var) && !mentions(value, var),
        _ => false,
    }
}

/// The step in `var = var + step` or `var = var - step`.
fn step_of(draft: &Draft, var: VarId) -> Option<(Expr, Type)> {
    let StmtKind::Assign(place, value) = &draft.kind else { return None };
    let sum = if let ExprKind::Convert(sum) = &value.kind { sum } else { value };
    let ExprKind::Binary(op, sides) = &sum.kind else { return None };
    let step = match (op, sides.each_ref().map(|side| counter_in(side) == Some(var))) {
        (BinaryOp::Add, [true, _]) => sides[1].clone(),
        (BinaryOp::Add, [_, true]) => sides[0].clone(),
        (BinaryOp::Subtract, [true, _]) => {
            Expr::unary(UnaryOp::Negate, sides[1].clone().converted(Type::LONG), Type::LONG)
        }
        _ => return None,
    };
    (place.as_scalar() == Some(var) && !place.volatile && !mentions(&step, var)).then_some((step, place.ty))
}

/// Moves the counter's statements out of a `for` header. Also tells whether the header sets its start.
fn take_counter(condition: &Expr, start: &mut Vec<Draft>, advance: &mut Vec<Draft>) -> Option<(Counter, bool)> {
    let ExprKind::Binary(op, sides) = &condition.kind else { return None };
    let mirrored = op.mirrored().filter(|_| *op != BinaryOp::Equal)?;
    let (var, test, limit, at, (step, ty)) = [(*op, &sides[0], &sides[1]), (mirrored, &sides[1], &sides[0])]
        .into_iter()
        .find_map(|(test, side, limit)| {
            let var = counter_in(side).filter(|&var| !mentions(limit, var))?;
            let (at, step) = advance.iter().enumerate().find_map(|(at, draft)| Some((at, step_of(draft, var)?)))?;
            let can_come_last = advance[at + 1..].iter().all(|later| is_independent_of(later, var));
            can_come_last.then(|| (var, test, limit.clone(), at, step))
        })?;
    advance.remove(at);
    let initial =
        start.pop_if(|last| matches!(&last.kind, StmtKind::Assign(place, _) if place.as_scalar() == Some(var)));
    let (start, was_initialized) = match initial.map(|draft| draft.kind) {
        Some(StmtKind::Assign(_, value)) => (value, true),
        _ => (Expr::load(Place::new(Base::Var(var), ty)), false),
    };
    Some((Counter { var, start, test: Some(test), limit, step }, was_initialized))
}

//! Computes from the counter a scalar that takes two values in turn.
//!
//! ```text
//! for (i = 0; i < n; i++) {        s_first = s;
//!     a[i] *= s;                   for (i = 0; i < n; i++) {
//!     s = -s;                          s = i % 2 ? -s_first : s_first;
//! }                                    a[i] *= s;
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::ir::{BinaryOp, Expr, ExprKind, Point, StmtKind, Type, UnaryOp, VarId};
use crate::restructure::band::Level;
use crate::restructure::code::{Node, Sum};
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

pub fn alternate<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts) = (scene.style, scene.facts);
    let level = Level::with_live_counter(scene, &nodes[0]).or_skip()?;
    (level.step.abs() == 1 && scene.is_serial(level.stmt) && !is_repetition(facts, level.stmt)).or_skip()?;
    let set = facts.scalars_set_in(&[level.stmt.next()]);
    let (var, pivot) = set.into_iter().find_map(|var| Some((var, pivot_of(scene, &level, var)?))).or_skip()?;
    let is_steady = scene.reordering(level.stmt, level.stmt).is_some_and(|mut own| own.keeps_inputs_of(level.stmt));
    (is_steady && !level.is_shadowed(scene) && !scene.has_jumps(level.stmt))
        .or_refuse("an iteration may skip the change of sign, or change the loop's bounds")?;
    let at = facts.names_at(Point::Before(level.stmt));
    (at.can_name(var) && (style.is_c() || at.can_call("mod") && at.can_call("merge"))).or_skip()?;
    let (name, first) = (scene.name(var), scene.fresh(&format!("{}_first", scene.name(var))));
    let other = if pivot == 0 { format!("-{first}") } else { format!("{pivot} - {first}") };
    let after = |count: &Sum| match style.is_c() {
        true => format!("{} % 2 ? {other} : {first}", count.operand()),
        false => format!("{}({other}, {first}, {}({count}, 2) /= 0)", style.keyword("merge"), style.keyword("mod")),
    };
    let gone = |to: &Sum| Sum::default().plus(&to.plus(&level.first, -1), level.step);
    let body = [&[style.assignment(name, &after(&gone(&Sum::name(&level.counter))))], nodes[0].body()].concat();
    let mut new = vec![scene.define(&scene.type_of(var).or_skip()?, &first, name), style.refilled(&nodes[0], body)];
    if facts.is_read_after(var, level.stmt) {
        let last = format!("{name} = {}", after(&gone(&level.last).offset(1)));
        new.extend([style.assignment(name, &first), style.short_branch(&level.admits(scene, &level.first), &last)]);
    }
    Ok(Rewrite::new(new, format!("computed `{name}` from the parity of the counter `{}`", level.counter)))
}

/// The literal `c`, if all that a loop does to a scalar is `var = c - var`, once in each iteration.
fn pivot_of(scene: &Scene, level: &Level, var: VarId) -> Option<i64> {
    let program = scene.program;
    let mut setters = program.subtree(level.stmt.next()).filter(|(_, stmt)| stmt.assigned_scalar() == Some(var));
    let (id, setter) = setters.next().filter(|_| setters.next().is_none())?;
    let mut around = program.ancestors(id).take_while(|&above| above > level.stmt);
    if !program.is_register(var)
        || scene.facts.program.is_declared_in(var, level.stmt)
        || !around.all(|above| matches!(program.stmts[above].kind, StmtKind::Block))
    {
        return None;
    }
    let StmtKind::Assign(place, value) = &setter.kind else { return None };
    let is_it = |part: &Expr| part.as_scalar() == Some(var);
    let is_minus_one = |part: &Expr| match &part.unconverted().kind {
        ExprKind::Unary(UnaryOp::Negate, one) => matches!(one.kind, ExprKind::Int(1) | ExprKind::Real(1.0)),
        kind => matches!(kind, ExprKind::Int(-1) | ExprKind::Real(-1.0)),
    };
    match &value.kind {
        ExprKind::Unary(UnaryOp::Negate, inner) if is_it(inner) => Some(0),
        ExprKind::Binary(BinaryOp::Multiply, sides) if sides.iter().any(is_it) && sides.iter().any(is_minus_one) => {
            Some(0)
        }
        ExprKind::Binary(BinaryOp::Subtract, sides) if is_it(&sides[1]) && place.ty.is_integer() => match sides[0].kind
        {
            ExprKind::Int(pivot @ 0..) if Type::INT.can_hold(pivot) => Some(pivot),
            _ => None,
        },
        _ => None,
    }
}

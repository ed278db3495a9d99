//! Finds a maximum or a minimum and its place in two reductions: one of the values, and one of the iterations that have it.
//!
//! ```text
//! for (i = 0; i < n; i++)          for (i = 0; i < n; i++) if (a[i] > top) top = a[i];
//!     if (a[i] > top) {            for (i = 0; i < n; i++) if (a[i] == top && i < top_at) top_at = i;
//!         top = a[i];              if (top > top_first) where = top_at;
//!         where = i;
//!     }
//! ```
//!
//! With `>` the first of equal values wins, and with `>=` the last. The second nest must see the very same values, so they are
//! kept in an array unless they are plain copies of data that the nest leaves alone.

use super::expand::{allocate_scalars, release};
use super::{Needed, Outcome, Refusal, Rewrite};
use crate::ir::{BinaryOp, Expr, ExprKind, StmtId, StmtKind, Type, VarId};
use crate::restructure::band::Band;
use crate::restructure::code::{Kind, Node, closer_of, flat, split};
use crate::restructure::listed;
use crate::restructure::position::Position;
use crate::restructure::scene::Scene;

const COMPARISONS: [&str; 8] = ["<", "<=", ">", ">=", ".lt.", ".le.", ".gt.", ".ge."];

/// `if (value > best) { best = value; ... }`.
struct Update<'a> {
    test: StmtId,
    best: VarId,
    value: &'a Expr,
    is_strict: bool,
    is_maximum: bool,
    /// The statement that sets `best`, and the others with their scalars.
    setter: usize,
    others: Vec<(usize, StmtId, VarId)>,
}

pub fn find_place<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts) = (scene.style, scene.facts);
    nodes[0].stmt.is_some_and(|stmt| scene.is_serial(stmt)).or_skip()?;
    let mut band = Band::rectangular(scene, &nodes[0]).or_skip()?;
    let (outer, inner) = (band.levels[0].stmt, band.inner().node);
    let mut all = inner.body().iter().enumerate();
    let (at, update) = all.find_map(|(at, node)| Some((at, update_in(scene, node)?))).or_skip()?;
    let (branch, best) = (&inner.body()[at], scene.name(update.best));
    check_uses(scene, &mut band, &update)?;
    let is_copy = !update.value.any(|part| is_inexact(part) || is_changing(scene, &band, part))
        && band.reordering.keeps_inputs_of(update.test);
    band.finish(scene);
    let position = Position::of(scene, &band.levels).filter(|_| band.has_harmless_bounds(scene));
    let position = position.or_refuse("its iterations cannot be numbered")?;
    let setter = &branch.body()[update.setter];
    let (head, ty) = (setter.head(), scene.type_of(update.best).or_skip()?);
    let mut value = flat(&head[setter.target().or_skip()?.len() + 1..head.len() - usize::from(style.is_c())]);
    let (first, found) = (scene.fresh(&format!("{best}_first")), scene.fresh(&format!("{best}_at")));
    let (mut new, mut body, mut freed) = (vec![scene.define(&ty, &first, best)], inner.body().to_vec(), None);
    body[at] = style.refilled(branch, vec![setter.clone()]);
    if !is_copy {
        let array = scene.fresh(&format!("{best}_all"));
        let (allocation, element) =
            allocate_scalars(scene, &ty, &array, &band).or_refuse("its values cannot be kept")?;
        body.insert(at, style.assignment(&element, &value));
        new.extend(allocation);
        (value, freed) = (element, Some(release(scene, &array)));
    }
    let (none, order) = if update.is_strict { (position.beyond(), "<") } else { ("-1".into(), ">") };
    let current = position.current();
    let note = style.short_branch(&format!("{current} {order} {found}"), &format!("{found} = {current}"));
    let search = band
        .levels
        .iter()
        .rev()
        .fold(style.branch(&format!("({value}) == {best}"), vec![note], Vec::new()), |body, level| {
            style.anonymous(style.refilled(level.node, vec![body]))
        });
    new.extend([band.around(scene, body), scene.define(&position.ty(), &found, &none), search]);

    let mut replay: Vec<Node> = update.others.iter().map(|other| branch.body()[other.0].bare_copy()).collect();
    // Of two zeros, the reduction may have kept the one with the other sign.
    replay.push(style.assignment(best, &value));
    for (level, text) in band.levels.iter().zip(position.counters(&found)) {
        let name = scene.fresh(&format!("{}_at", level.counter));
        replay.iter_mut().for_each(|node| scene.rename(node, &level.counter, &name));
        replay.insert(0, scene.define(&scene.type_of(level.var).or_skip()?, &name, &text));
    }
    let is_found = match (update.is_strict, update.is_maximum) {
        (true, is_maximum) => format!("{best} {} {first}", if is_maximum { ">" } else { "<" }),
        (false, _) => format!("{found} >= 0"),
    };
    new.push(style.branch(&is_found, replay, vec![style.assignment(best, &first)]));
    new.extend(freed);
    let names = listed(update.others.iter().map(|other| facts.program.vars[other.2].name.as_str()));
    (!facts.program.is_declared_in(update.best, outer)).or_skip()?;
    Ok(Rewrite::new(band.guarded(scene, new), format!("found `{best}` first, and then {names} from its place")))
}

fn update_in<'a>(scene: &Scene<'a>, node: &Node) -> Option<Update<'a>> {
    let (program, head) = (scene.program, node.head());
    if node.kind != Kind::Branch || node.parts.len() != 1 || node.body().len() < 2 || !node.starts_with("if") {
        return None;
    }
    let (test, condition) = (*scene.actions(&scene.statements_of(node)?).first()?, 2..closer_of(head, 1)?);
    let StmtKind::If(Expr { kind: ExprKind::Binary(op, sides), .. }) = &program.stmts[test].kind else { return None };
    let assignments = scene.actions(&[program.branches(test)[0]]);
    if assignments.len() != node.body().len()
        || !COMPARISONS.iter().any(|mark| split(head, condition.clone(), mark).len() == 2)
        || node.body().iter().any(|inner| inner.target().is_none())
    {
        return None;
    }
    let (mut found, mut others) = (None, Vec::new());
    for (at, &id) in assignments.iter().enumerate() {
        let StmtKind::Assign(place, value) = &program.stmts[id].kind else { return None };
        let var = place.as_scalar()?;
        let is_plain = node.body()[at].target().is_some_and(|target| node.body()[at].head()[target.len()].is("="));
        match [0, 1].into_iter().find(|&side| sides[1 - side].as_scalar() == Some(var) && sides[side] == *value) {
            Some(side) if found.is_none() && is_plain => {
                found = Some((at, var, value, if side == 0 { *op } else { op.mirrored()? }))
            }
            _ => others.push((at, id, var)),
        }
    }
    let (setter, best, value, op) = found?;
    let (is_maximum, is_strict) = match op {
        BinaryOp::Greater | BinaryOp::GreaterEqual => (true, op == BinaryOp::Greater),
        BinaryOp::Less | BinaryOp::LessEqual => (false, op == BinaryOp::Less),
        _ => return None,
    };
    Some(Update { test, best, value, is_strict, is_maximum, setter, others })
}

/// Checks that only the last run of the update counts, and that it can be repeated after the nest.
fn check_uses(scene: &Scene, band: &mut Band, update: &Update) -> Outcome<()> {
    let (program, outer) = (scene.program, band.levels[0].stmt);
    let own: Vec<VarId> = update.others.iter().map(|other| other.2).chain([update.best]).collect();
    let mut is_used = update.value.any(|part| part.as_scalar().is_some_and(|var| own.contains(&var)));
    for (_, stmt) in program.subtree(outer).filter(|(id, _)| !program.contains(update.test, *id)) {
        stmt.for_each_var(&mut |var| is_used |= own.contains(&var));
    }
    let has_calls = program.subtree(outer).any(|(_, stmt)| stmt.as_call().is_some());
    let is_reached = |&var: &VarId| !program.is_register(var) && (has_calls || program.object_of(var).address_taken);
    if is_used || own.iter().any(is_reached) || scene.has_jumps(outer) {
        return Err(Refusal::Because("the rest of the loop may use the extremum or its place"));
    }
    for &(_, id, _) in &update.others {
        let mut is_steady = band.reordering.keeps_inputs_of(id);
        program.stmts[id].walk_exprs(&mut |part| is_steady &= !is_changing(scene, band, part));
        let is_spelled_out = band.levels.iter().all(|level| scene.is_spelled_out(level.var, level.node));
        (is_steady && is_spelled_out).or_refuse("what it notes beside the extremum needs more than the counters")?;
    }
    Ok(())
}

/// Whether an expression is a scalar that the nest sets, other than its counters.
fn is_changing(scene: &Scene, band: &Band, expr: &Expr) -> bool {
    expr.as_scalar().is_some_and(|var| {
        band.levels.iter().all(|level| level.var != var)
            && scene.facts.scalars_set_in(&[band.levels[0].stmt]).contains(&var)
    })
}

/// Whether two compilations of an operation may round differently.
fn is_inexact(expr: &Expr) -> bool {
    expr.ty.is_floating()
        && match &expr.kind {
            ExprKind::Intrinsic(routine, _) => {
                !routine.name.contains("abs") || expr.any(|part| matches!(part.ty, Type::Complex { .. }))
            }
            kind => matches!(kind, ExprKind::Binary(BinaryOp::Multiply | BinaryOp::Divide, _) | ExprKind::Unknown(_)),
        }
}

//! Hands on what a loop leaves in its scalars by other means, so that each iteration can have its own.
//!
//! ```text
//! for (i = 0; i < n; i++)        for (i = 0; i < n; i++) { t = a[i]; if (i == n - 1) t_last[0] = t; }
//!     t = a[i];                  t = t_last[0];
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::ir::{StmtKind, VarId};
use crate::restructure::band::Level;
use crate::restructure::code::Node;
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

pub fn keep_last<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts, program) = (scene.style, scene.facts, scene.program);
    let level = Level::with_live_counter(scene, &nodes[0])
        .filter(|level| level.step.abs() == 1 && !level.is_shadowed(scene))
        .or_skip()?;
    let stmt = level.stmt;
    let is_left = |&var: &VarId| facts.is_read_after(var, stmt) && !facts.is_carried(var, stmt);
    let left: Vec<VarId> = facts.scalars_set_in(&[stmt.next()]).into_iter().filter(is_left).collect();
    let counter_is_left = facts.is_read_after(level.var, stmt);
    let is_sure = |&var: &VarId| {
        facts.surely_sets(var, stmt.next())
            && program.is_register(var)
            && scene.var_named(&scene.key_of(var), stmt) == Some(var)
    };
    let leaves_body = program.subtree(stmt).any(|(id, inner)| {
        matches!(inner.kind, StmtKind::Goto(_) | StmtKind::Return(_)) && program.enclosing_loop(id) == Some(stmt)
    });
    ((counter_is_left || !left.is_empty()) && left.iter().all(is_sure) && !leaves_body).or_skip()?;
    (scene.reordering(stmt, stmt).or_skip()?.keeps_inputs_of(stmt) && !is_repetition(facts, stmt)).or_skip()?;
    let is_number = |var: VarId| program.vars[var].ty.size() >= Some(4) && !program.vars[var].ty.may_hold_pointers();
    let (mut body, mut after) = (nodes[0].body().to_vec(), Vec::new());
    for &var in &left {
        let (name, keeper) = (scene.name(var), scene.fresh(&format!("{}_last", scene.name(var))));
        scene
            .declare(&scene.type_of(var).filter(|_| is_number(var)).or_skip()?, &style.element(&keeper, &["1".into()]));
        let element = style.element(&keeper, &[style.either("0", "1")]);
        body.push(style.short_branch(&format!("{} == {}", level.counter, level.last), &format!("{element} = {name}")));
        after.push(style.assignment(name, &element));
    }
    after.extend(counter_is_left.then(|| style.assignment(&level.counter, &level.last.offset(level.step).to_string())));
    let nest = if left.is_empty() { nodes[0].clone() } else { style.refilled(&nodes[0], body) };
    let all = [vec![nest], after].concat();
    let otherwise = Vec::from_iter(counter_is_left.then(|| style.assignment(&level.counter, &level.first.to_string())));
    let names =
        listed(left.iter().map(|&var| scene.name(var)).chain(counter_is_left.then_some(level.counter.as_str())));
    let value = if left.len() + usize::from(counter_is_left) > 1 { "their last values" } else { "its last value" };
    let nodes = level.guard(scene, stmt).map_or(all.clone(), |test| vec![style.branch(&test, all, otherwise)]);
    Ok(Rewrite::new(nodes, format!("set {names} to {value} after the loop")))
}

//! Hands on what a loop leaves in its scalars by other means, so that each iteration can have its own.
//!
//! ```text
//! for (i = 0; i < n; i++)        for (i = 0; i < n; i++) { t = a[i]; if (i == n - 1) t_last[0] = t; }
//!     t = a[i];                  t = t_last[0];
//! ```
//!
//! The counters and the scalars of inner loops get theirs likewise, where each such loop ends the body around it and has the same
//! bounds every time. Nothing runs between the last iteration and the nest's end then, so the values stay what they were.

use super::relabel::relabel;
use super::{Needed, Outcome, Rewrite};
use crate::ir::{StmtId, StmtKind, VarId};
use crate::restructure::band::Level;
use crate::restructure::code::Node;
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

pub fn keep_last<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts, program) = (scene.style, scene.facts, scene.program);
    let mut levels = levels_of(scene, &nodes[0]).or_skip()?;
    let stmt = levels[0].stmt;
    let is_left = |&var: &VarId| {
        facts.is_read_after(var, stmt)
            && !(facts.is_carried(var, stmt) && facts.reads_before_setting(var, &[stmt.next()]))
    };
    let mut left: Vec<VarId> = facts.scalars_set_in(&[stmt.next()]).into_iter().filter(is_left).collect();
    let depth_of = |&var: &VarId| {
        let as_counter = levels.iter().position(|level| level.var == var);
        let depth = as_counter.or_else(|| levels.iter().position(|level| facts.surely_sets(var, level.stmt.next())))?;
        (scene.var_named(&scene.key_of(var), stmt) == Some(var)).then_some(depth)
    };
    let depths: Vec<usize> = left.iter().map(depth_of).collect::<Option<_>>().or_skip()?;
    levels.truncate(depths.into_iter().max().unwrap_or(0) + 1);
    left.retain(|&var| levels.iter().all(|level| level.var != var));
    let counters: Vec<&Level> = levels.iter().filter(|level| facts.is_read_after(level.var, stmt)).collect();
    (left.len() + counters.len() > 0 && !levels.iter().any(|level| leaves_body(scene, level.stmt))).or_skip()?;
    (!is_repetition(facts, stmt)).or_skip()?;
    let is_number = |var: VarId| program.vars[var].ty.size() >= Some(4) && !program.vars[var].ty.may_hold_pointers();
    let is_last = Vec::from_iter(levels.iter().map(|level| format!("{} == {}", level.counter, level.last)));
    let (mut body, mut after) = (levels[levels.len() - 1].node.body().to_vec(), Vec::new());
    for &var in &left {
        let (name, keeper) = (scene.name(var), scene.fresh(&format!("{}_last", scene.name(var))));
        scene
            .declare(&scene.type_of(var).filter(|_| is_number(var)).or_skip()?, &style.element(&keeper, &["1".into()]));
        let element = style.element(&keeper, &[style.either("0", "1")]);
        body.push(style.short_branch(&style.all_of(&is_last), &format!("{element} = {name}")));
        after.push(style.assignment(name, &element));
    }
    after.extend(
        counters.iter().map(|level| style.assignment(&level.counter, &level.last.offset(level.step).to_string())),
    );
    let nest = if left.is_empty() { nodes[0].clone() } else { around(scene, &levels, body) };
    let all = [vec![nest], after].concat();
    let mut tests: Vec<String> = levels.iter().filter_map(|level| level.guard(scene, stmt)).collect();
    tests.dedup();
    let otherwise = match &levels[..] {
        [_] => Vec::from_iter(counters.iter().map(|level| style.assignment(&level.counter, &level.first.to_string()))),
        _ if tests.is_empty() => Vec::new(),
        _ => vec![emptied(scene, &levels).or_skip()?],
    };
    let names = listed(left.iter().map(|&var| scene.name(var)).chain(counters.iter().map(|level| &level.counter[..])));
    let value = if left.len() + counters.len() > 1 { "their last values" } else { "its last value" };
    let nodes = if tests.is_empty() { all } else { vec![style.branch(&style.all_of(&tests), all, otherwise)] };
    Ok(Rewrite::new(nodes, format!("set {names} to {value} after the loop")))
}

/// A loop, and the loops that each end the body of the one before, as long as their bounds can be worked out around the nest.
fn levels_of<'a>(scene: &Scene<'a>, node: &'a Node) -> Option<Vec<Level<'a>>> {
    let stmt = node.stmt?;
    let (mut reordering, set) = (scene.reordering(stmt, stmt)?, scene.facts.scalars_set_in(&[stmt]));
    let (mut levels, mut next) = (Vec::<Level>::new(), Some(node));
    while let Some(level) = next.and_then(|node| Level::with_live_counter(scene, node)) {
        let mut changing = set.iter().copied().chain(scene.declared_in(stmt));
        let is_steady = levels.is_empty()
            || scene.facts.is_harmless(level.stmt)
                && !changing.any(|var| level.bounds_mention(scene, var))
                && levels.iter().all(|outer| outer.var != level.var);
        if level.step.abs() != 1 || level.is_shadowed(scene) || !is_steady || !reordering.keeps_inputs_of(level.stmt) {
            break;
        }
        next = level.node.body().last();
        levels.push(level);
    }
    (!levels.is_empty()).then_some(levels)
}

/// Whether a jump may pass over a statement that is added to the end of a loop's body.
fn leaves_body(scene: &Scene, stmt: StmtId) -> bool {
    let program = scene.program;
    program.subtree(stmt).any(|(id, inner)| match inner.kind {
        StmtKind::Goto(label) => {
            let target = program.labels[label];
            let is_at_end =
                program.stmts[target].parent == Some(stmt.next()) && target.next() == program.stmts[stmt].end;
            program.enclosing_loop(id) == Some(stmt) || is_at_end || !program.contains(stmt, target)
        }
        StmtKind::Return(_) => true,
        _ => false,
    })
}

/// The nest with another innermost body.
fn around(scene: &Scene, levels: &[Level], body: Vec<Node>) -> Node {
    let innermost = scene.style.refilled(levels[levels.len() - 1].node, body);
    levels.iter().rev().skip(1).fold(innermost, |inner, level| {
        let own = level.node.body();
        scene.style.refilled(level.node, [&own[..own.len() - 1], &[inner]].concat())
    })
}

/// A copy of the nest for the runs in which one of its loops is empty. If the innermost is reached, it only sets its counter.
fn emptied(scene: &Scene, levels: &[Level]) -> Option<Node> {
    let (mut copy, innermost) = (levels[0].node.bare_copy(), levels.last()?);
    relabel(scene, &mut copy);
    let around = (2..levels.len()).try_fold(&mut copy, |around, _| around.body_mut().last_mut())?;
    let mut body = around.body().split_last()?.1.to_vec();
    if !scene.program.is_declared_in(innermost.var, innermost.stmt) {
        body.push(scene.style.assignment(&innermost.counter, &innermost.first.to_string()));
    }
    scene.style.fill(around, 0, body);
    Some(copy)
}

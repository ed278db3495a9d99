//! Makes one loop of two whose ranges follow each other, where they are all of a serial loop's body.
//!
//! ```text
//! for (j = 0; j < i; j++) A;        for (j = 0; j < n; j++)
//! for (j = i; j < n; j++) B;            if (j < i) A; else B;
//! ```

use super::{Needed, Outcome, Refusal, Rewrite};
use crate::algebra::Poly;
use crate::analysis::values::Trust;
use crate::restructure::band::Level;
use crate::restructure::code::{Node, Sum};
use crate::restructure::scene::Scene;

pub fn join<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (outer, [first, second]) = (nodes[0].stmt.filter(|&stmt| scene.is_serial(stmt)).or_skip()?, nodes[0].body())
    else {
        return Err(Refusal::DoesNotApply);
    };
    let (first, second) = (Level::of(scene, first).or_skip()?, Level::of(scene, second).or_skip()?);
    let mut reordering = scene.reordering(first.stmt, second.stmt).or_skip()?;
    let proves = |margin: Poly| scene.proves(first.stmt, Trust::AnyBuild, &margin);
    let middle = &second.index.first;
    let are_own = [&first, &second].iter().all(|level| scene.facts.program.is_declared_in(level.var, level.stmt));
    let are_alike =
        first.counter == second.counter && scene.program.vars[first.var].ty == scene.program.vars[second.var].ty;
    let follow = (first.var == second.var || are_own && are_alike)
        && (first.step, second.step) == (1, 1)
        && Level::are_same(scene, (&(&first.index.last + 1), &first.last.offset(1)), (middle, &second.first))
        && proves(middle - &first.index.first)
        && proves(&second.index.last - middle + 1);
    let set = scene.facts.scalars_set_in(&[first.stmt, second.stmt]);
    let is_changed = |level: &Level| set.iter().any(|&var| level.bounds_mention(scene, var));
    (follow
        && !scene.has_jumps(outer)
        && [&first, &second].into_iter().all(|level| reordering.keeps_inputs_of(level.stmt) && !is_changed(level)))
    .or_skip()?;
    let test = first.admits(scene, &Sum::name(&first.counter));
    let mut branch = scene.style.branch(&test, first.node.body().to_vec(), second.node.body().to_vec());
    branch.add_comments(first.node.clone().take_comments());
    let mut joined = scene.style.refilled(second.node, vec![branch]);
    scene.style.replace(joined.head_mut(), second.control.first.clone(), &first.first.to_string());
    let reason = format!("joined the two loops over `{}`", first.counter);
    Ok(Rewrite::new(vec![scene.style.refilled(&nodes[0], vec![joined])], reason))
}

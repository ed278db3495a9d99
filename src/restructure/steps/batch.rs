//! Runs a loop in batches, if its scratch would not fit when expanded all at once.
//!
//! ```text
//! do k = 1, n        do k_first = 1, n, 4096
//!                      do k = k_first, min(k_first + 4095, n)
//! ```

use super::distribute::Parts;
use super::expand::{fits, room, scratch_of};
use super::{Needed, Outcome, Refusal, Rewrite};
use crate::ir::Point;
use crate::restructure::code::{Node, Sum};
use crate::restructure::scene::Scene;

/// The iterations of one batch. They are a power of two.
const MIN_BATCH: i64 = 64;
const MAX_BATCH: f64 = (1 << 20) as f64;

pub fn run_in_batches<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let parts = Parts::of(scene, &nodes[0]).or_skip()?;
    let (all, style, [level]) = (scratch_of(scene, &parts).or_skip()?, scene.style, &parts.band.levels[..]) else {
        return Err(Refusal::DoesNotApply);
    };
    let bytes: f64 = all.iter().map(|scratch| scratch.bytes).sum();
    let batch = (room(scene) / bytes).log2().floor().exp2().min(MAX_BATCH) as i64;
    let is_constant =
        all.iter().all(|scratch| scratch.root.is_none_or(|(root, _)| scene.facts.most_bytes(root).is_some()));
    (!fits(scene, &parts.band, &all)
        && is_constant
        && batch >= MIN_BATCH
        && level.step == 1
        && level.is_signed(scene)
        // The last batch's start must not overflow.
        && scene.rely_on_limit(&level.index.last, i64::from(i32::MAX / 2)))
    .or_skip()?;
    let (start, end) =
        (scene.fresh(&format!("{}_first", level.counter)), scene.fresh(&format!("{}_last", level.counter)));
    let ty = scene.type_of(level.var).or_skip()?;
    scene.declare(&ty, &start);
    let (last, full) = (level.last.to_string(), Sum::name(&start).offset(batch - 1).to_string());
    let mut inner = nodes[0].clone();
    let test = level.control.test.map_or(level.control.limit.clone(), |test| test..level.control.limit.end);
    style.replace(inner.head_mut(), test, &format!("{}{end}", style.either("<= ", "")));
    style.replace(inner.head_mut(), level.control.first.clone(), &start);
    let least = match style.is_c() {
        true => format!("{full} < {last} ? {full} : {last}"),
        false => scene
            .facts
            .names_at(Point::Before(level.stmt))
            .can_call("min")
            .then(|| format!("{}({full}, {last})", style.keyword("min")))
            .or_skip()?,
    };
    let batches =
        style.counted(&start, [&level.first.to_string(), &last], batch, vec![scene.define(&ty, &end, &least), inner]);
    Ok(Rewrite::new(
        vec![batches],
        format!("ran the loop over `{}` in batches of {batch}, to bound its memory", level.counter),
    ))
}

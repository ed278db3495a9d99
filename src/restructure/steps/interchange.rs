//! Reorders a nest: the parallel loops outside, and of those the one along memory innermost.
//!
//! ```text
//! do i = 1, n          do j = 1, m
//!   do j = 1, m          do i = 1, n
//!     a(i,j) = 0           a(i,j) = 0
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::algebra::Constraint;
use crate::analysis::values::Trust;
use crate::restructure::band::{Band, Level};
use crate::restructure::code::Node;
use crate::restructure::listed;
use crate::restructure::scene::Scene;

const MAX_DEPTH: usize = 5;

pub fn interchange<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let mut band = Band::of(scene, &nodes[0], |outer, next| {
        outer.len() < MAX_DEPTH && scene.is_long(next.stmt) && !next.depends_on(scene, outer)
    })
    .or_skip()?;
    let mut order = band.order();
    let rank = |&at: &usize| (scene.is_serial(band.levels[at].stmt), -least_stride(scene, &band.levels[at]));
    order.sort_by_key(rank);
    (order != band.order() && band.is_reorderable(scene)).or_skip()?;
    let (run, overtaken) = (band.inner().run, band.later(&order, -1));
    let reversed =
        |case: &Vec<Constraint>| overtaken.iter().map(|other| [&case[..], other].concat()).collect::<Vec<_>>();
    let cases: Vec<Vec<Constraint>> = band.later(&band.order(), 1).iter().flat_map(reversed).collect();
    band.reordering.set_aside_scratch(run);
    let accesses = band.reordering.accesses(&[band.inner().stmt.next()]);
    (!band.reordering.can_meet(&accesses, &accesses, &cases))
        .or_refuse("another order of its loops would reverse a dependence")?;
    band.finish(scene);
    let swapped = |body: Vec<Node>, (level, &from): (&Level, &usize)| {
        let mut node = scene.style.refilled(level.node, body);
        scene.style.replace(node.head_mut(), level.control.whole.clone(), &band.levels[from].control_text());
        vec![node]
    };
    let nest = band.levels.iter().zip(&order).rev().fold(band.body(), swapped);
    let names = listed(order.iter().map(|&at| band.levels[at].counter.as_str()));
    Ok(Rewrite::new(
        band.guarded(scene, nest),
        format!("put the loops in the order {names}, so that neighbouring threads take neighbouring elements"),
    ))
}

/// The fewest bytes by which a step of the loop moves a write, or else a read.
fn least_stride(scene: &Scene, level: &Level) -> i64 {
    let values = &scene.facts.values;
    let strides = values.accesses_in(level.run).iter().filter_map(|access| {
        let stride = values.symbols.fold(&access.offset.coefficient_of(level.index.sym)?, Trust::ThisBuild);
        Some((!access.is_write, scene.reading.survey.profile.estimate(&stride).abs() as i64))
            .filter(|entry| entry.1 > 0)
    });
    strides.min().map_or(i64::MAX, |entry| entry.1)
}

//! Runs a nest without a parallel loop diagonal by diagonal. The iterations on one diagonal are independent.
//!
//! ```text
//! do j = 1, m                            do wave = 2, n + m
//!   do i = 1, n                            do j = 1, m
//!     a(i,j) = a(i-1,j) + a(i,j-1)           i = wave - j
//!                                            if (i >= 1 .and. i <= n) a(i,j) = a(i-1,j) + a(i,j-1)
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::algebra::{Constraint, Poly};
use crate::analysis::values::Origin;
use crate::restructure::band::{Band, Level};
use crate::restructure::code::{Node, Sum, flat};
use crate::restructure::scene::Scene;

/// How many diagonals each loop's step moves on, the outermost first. Deeper and flatter ones have fewer launches.
const SLOPES: [&[i64]; 6] = [&[1, 1, 1], &[2, 1, 1], &[3, 2, 1], &[4, 2, 1], &[1, 1], &[2, 1]];
/// A few times this still fits a counter.
const MAX_COUNTER: i64 = 1 << 27;

pub fn wavefront<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    SLOPES
        .into_iter()
        .find_map(|slopes| {
            let takes = |outer: &[Level], next: &Level| {
                let is_alike =
                    outer.iter().all(|outer| scene.program.vars[outer.var].ty == scene.program.vars[next.var].ty);
                outer.len() < slopes.len()
                    && scene.is_serial(next.stmt)
                    && scene.is_long(next.stmt)
                    && next.step.abs() == 1
                    && next.is_signed(scene)
                    && is_alike
            };
            let mut band = Band::of(scene, &nodes[0], takes).filter(|band| band.levels.len() == slopes.len())?;
            (band.is_reorderable(scene)
                && keeps_order(&mut band, slopes)
                && band.levels.iter().all(|level| is_modest(scene, level)))
            .then_some(())?;
            band.finish(scene);
            rewrite(scene, &band, slopes)
        })
        .or_skip()
}

/// Whether a counter is small, or a subscript of an array of several dimensions.
fn is_modest(scene: &Scene, level: &Level) -> bool {
    let values = &scene.facts.values;
    let [low, high] = level.index.bounds();
    let is_index = |sym| matches!(values.symbols[sym].origin, Origin::Index(_));
    let mut accesses = values.accesses_in(level.run).iter();
    accesses.any(|access| {
        access.offset.mentions(level.index.sym)
            && access.offset.symbols().any(|sym| sym != level.index.sym && is_index(sym))
    }) || scene.rely_on_limit(&-low, MAX_COUNTER) && scene.rely_on_limit(high, MAX_COUNTER)
}

/// Whether each iteration is on a later diagonal than all that it depends on.
fn keeps_order(band: &mut Band, slopes: &[i64]) -> bool {
    let run = band.inner().run;
    band.reordering.set_aside_scratch(run);
    let lead = band
        .levels
        .iter()
        .zip(slopes)
        .fold(Poly::from(0), |sum, (level, &slope)| sum + level.lead(&band.reordering) * slope);
    let mut cases = band.later(&band.order(), 1);
    cases.iter_mut().for_each(|case| case.push(Constraint::NonNegative(-&lead)));
    let accesses = band.reordering.accesses(&[band.inner().stmt.next()]);
    !band.reordering.can_meet(&accesses, &accesses, &cases)
}

fn rewrite(scene: &Scene, band: &Band, slopes: &[i64]) -> Option<Rewrite> {
    let (style, inner) = (scene.style, band.inner());
    let term = |sum: Sum, (level, slope): (&Level, &i64)| sum.plus(&Sum::name(&level.counter), slope * level.step);
    let diagonal = band.levels.iter().zip(slopes).fold(Sum::default(), term);
    let [first, last] = [false, true].map(|is_last| extreme(scene, band, &diagonal, is_last));
    let wave = scene.fresh("wave");
    let value =
        Sum::default().plus(&Sum::name(&wave).plus(&diagonal, -1), inner.step).plus(&Sum::name(&inner.counter), 1);
    let counter = Sum::name(&inner.counter);
    let started = format!("{counter} {} {}", if inner.step > 0 { ">=" } else { "<=" }, inner.first);
    let test = style.all_of(&[started, inner.admits(scene, &counter)]);
    let declared = flat(&inner.node.head()[inner.control.declared_type()]);
    let target = format!("{declared} {counter}");
    let body =
        vec![style.assignment(target.trim_start(), &value.to_string()), style.branch(&test, band.body(), Vec::new())];

    let outer = band.levels[..band.levels.len() - 1]
        .iter()
        .rev()
        .fold(body, |body, level| vec![style.refilled(level.node, body)]);
    scene.declare(&scene.type_of(inner.var)?, &wave);
    let waves = style.counted(&wave, [&first?.to_string(), &last?.to_string()], 1, outer);
    Some(Rewrite::new(
        band.guarded(scene, vec![waves]),
        format!(
            "ran the nest over {} in wavefronts, as all iterations with one value of {diagonal} are independent",
            band.counter_names()
        ),
    ))
}

/// A bound on a sum of the counters over the whole nest.
fn extreme(scene: &Scene, band: &Band, diagonal: &Sum, is_greatest: bool) -> Option<Sum> {
    band.levels.iter().rev().try_fold(diagonal.clone(), |sum, level| {
        let factor = sum.factor_of(&level.counter);
        let bound = level.bounds()[usize::from((factor > 0) == is_greatest)];
        let rest = sum.plus(&Sum::name(&level.counter), -factor).plus(bound, factor);
        rest.terms.iter().all(|term| !scene.mentions(&scene.style.tokens(&term.1), &level.counter)).then_some(rest)
    })
}

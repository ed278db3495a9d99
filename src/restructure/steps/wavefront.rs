//! Runs a nest without a parallel loop diagonal by diagonal. The iterations on one diagonal are independent.
//!
//! ```text
//! do j = 1, m                            do wave = 2, n + m
//!   do i = 1, n                            do j = 1, m
//!     a(i,j) = a(i-1,j) + a(i,j-1)           i = wave - j
//!                                            if (i >= 1 .and. i <= n) a(i,j) = a(i-1,j) + a(i,j-1)
//! ```
//!
//! That takes a launch for each diagonal. Where no dependence points back along an outer loop, the nest is cut into tiles
//! along those loops and along the diagonals. The tiles then form far fewer fronts, and a gang walks through its tile's
//! diagonals by itself:
//!
//! ```text
//! do front = 0, (m-1)/128 + (n+m-2)/64
//!   do j_tile = 0, (m-1)/128
//!     do wave = 64*(front - j_tile), 64*(front - j_tile) + 63
//!       do j = 128*j_tile + 1, 128*j_tile + 128
//!         i = wave - j + 2
//!         if (j <= m .and. i >= 1 .and. i <= n) a(i,j) = a(i-1,j) + a(i,j-1)
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::algebra::{Constraint, Poly};
use crate::analysis::values::Origin;
use crate::restructure::band::{Band, Level};
use crate::restructure::code::{Node, Sum, flat};
use crate::restructure::scene::Scene;

/// How many diagonals each loop's step moves on, the outermost first. Deeper and flatter ones have fewer launches.
const SLOPES: [&[i64]; 6] = [&[1, 1, 1], &[2, 1, 1], &[3, 2, 1], &[4, 2, 1], &[1, 1], &[2, 1]];
/// A tile's extent along each outer loop and along the diagonals, for two loops and for three. It has a gang's lanes.
const TILES: [&[i64]; 2] = [&[128, 64], &[8, 16, 8]];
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
            let is_tiled = can_be_tiled(scene, &mut band);
            band.finish(scene);
            if is_tiled { in_tiles(scene, &band, slopes) } else { rewrite(scene, &band, slopes) }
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

/// Whether a rectangular nest has all its work in its innermost body, and no dependence that points back along an outer loop.
fn can_be_tiled(scene: &Scene, band: &mut Band) -> bool {
    let levels = &band.levels;
    let is_rectangular = (1..levels.len()).all(|at| !levels[at].depends_on(scene, &levels[..at]));
    if !is_rectangular || scene.has_long_loop(&[band.inner().stmt.next()]) {
        return false;
    }
    let later = band.later(&band.order(), 1);
    let backwards = |level: &Level| {
        let is_behind = Constraint::NonNegative(-&level.lead(&band.reordering) - 1);
        later.iter().map(|case| [&case[..], std::slice::from_ref(&is_behind)].concat()).collect::<Vec<_>>()
    };
    let cases: Vec<Vec<Constraint>> = levels[1..levels.len() - 1].iter().flat_map(backwards).collect();
    let accesses = band.reordering.accesses(&[band.inner().stmt.next()]);
    cases.is_empty() || !band.reordering.can_meet(&accesses, &accesses, &cases)
}

fn in_tiles(scene: &Scene, band: &Band, slopes: &[i64]) -> Option<Rewrite> {
    let (style, (inner, outer)) = (scene.style, band.levels.split_last()?);
    let (&depth, widths) = TILES[outer.len() - 1].split_last()?;
    let ty = scene.type_of(inner.var)?;
    let fresh = |wish: &str| {
        let name = scene.fresh(wish);
        scene.declare(&ty, &name);
        name
    };
    let (front, wave) = (fresh("front"), fresh("wave"));
    let tiles: Vec<String> = outer.iter().map(|level| fresh(&format!("{}_tile", level.counter))).collect();
    let span = |level: &Level| level.bounds()[1].plus(level.bounds()[0], -1);
    let last_tile = |span: Sum, width: i64| Sum::name(&format!("{}/{width}", span.operand()));
    let diagonals =
        band.levels.iter().zip(slopes).fold(Sum::default(), |sum, (level, &slope)| sum.plus(&span(level), slope));
    let (mut last_front, mut slab, mut rest) = (last_tile(diagonals, depth), Sum::name(&front), Sum::name(&wave));
    let mut tests = Vec::new();
    for (at, level) in outer.iter().enumerate() {
        let counter = Sum::name(&level.counter);
        tests.push(level.admits(scene, &counter));
        last_front = last_front.plus(&last_tile(span(level), widths[at]), 1);
        slab = slab.plus(&Sum::name(&tiles[at]), -1);
        rest = rest.plus(&counter.plus(&level.first, -1), -slopes[at] * level.step);
    }
    tests.extend(limits(scene, inner));
    let mut body = vec![
        set_counter(scene, inner, &inner.first.plus(&rest, inner.step)),
        style.branch(&style.all_of(&tests), band.body(), Vec::new()),
    ];
    for ((tile, &width), level) in tiles.iter().zip(widths).zip(outer).rev() {
        let (first, mut node) =
            (level.first.plus(&Sum::name(tile), width * level.step), style.refilled(level.node, body));
        let is_open = level.control.test.is_some_and(|test| node.head()[test].key.len() == 1);
        let limit = first.offset((width - i64::from(!is_open)) * level.step);
        style.replace(node.head_mut(), level.control.limit.clone(), &limit.to_string());
        style.replace(node.head_mut(), level.control.first.clone(), &first.to_string());
        body = vec![node];
    }
    let count = |counter: &str, first: &Sum, last: &Sum, body: Vec<Node>| {
        vec![style.counted(counter, [&first.to_string(), &last.to_string()], 1, body)]
    };
    let first_wave = Sum::name(&format!("{depth}*{}", slab.operand()));
    body = count(&wave, &first_wave, &first_wave.offset(depth - 1), body);
    for ((tile, &width), level) in tiles.iter().zip(widths).zip(outer).rev() {
        body = count(tile, &0.into(), &last_tile(span(level), width), body);
    }
    let reason = format!(
        "ran the nest over {} in wavefronts of tiles, each of which only needs earlier ones",
        band.counter_names()
    );
    Some(Rewrite::new(band.guarded(scene, count(&front, &0.into(), &last_front, body)), reason))
}

fn set_counter(scene: &Scene, level: &Level, value: &Sum) -> Node {
    let declared = flat(&level.node.head()[level.control.declared_type()]);
    scene.style.assignment(format!("{declared} {}", level.counter).trim_start(), &value.to_string())
}

/// The tests that a counter is within its loop's range.
fn limits(scene: &Scene, level: &Level) -> [String; 2] {
    let counter = Sum::name(&level.counter);
    [format!("{counter} {} {}", if level.step > 0 { ">=" } else { "<=" }, level.first), level.admits(scene, &counter)]
}

fn rewrite(scene: &Scene, band: &Band, slopes: &[i64]) -> Option<Rewrite> {
    let (style, inner) = (scene.style, band.inner());
    let term = |sum: Sum, (level, slope): (&Level, &i64)| sum.plus(&Sum::name(&level.counter), slope * level.step);
    let diagonal = band.levels.iter().zip(slopes).fold(Sum::default(), term);
    let [first, last] = [false, true].map(|is_last| extreme(scene, band, &diagonal, is_last));
    let wave = scene.fresh("wave");
    let value =
        Sum::default().plus(&Sum::name(&wave).plus(&diagonal, -1), inner.step).plus(&Sum::name(&inner.counter), 1);
    let test = scene.style.all_of(&limits(scene, inner));
    let body = vec![set_counter(scene, inner, &value), style.branch(&test, band.body(), Vec::new())];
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

//! Makes a nest perfect and its trip counts positive, so that one directive can count all its iterations together.
//!
//! ```text
//! for (i = 0; i < n; i++) {            for (i = 0; i < n; i++)
//!     int row = i * m;                     for (j = 0; j < m; j++) {
//!     for (j = 0; j < m; j++) ...              int row = i * m; ...
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::restructure::band::Band;
use crate::restructure::code::Node;
use crate::restructure::scene::Scene;

pub fn collapse<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let is_parallel = |stmt| scene.reading.survey.verdicts.get(&stmt).is_some_and(Result::is_ok);
    let mut band = Band::of(scene, &nodes[0], |outer, next| {
        is_parallel(next.stmt) && (outer.is_empty() || scene.is_long(next.stmt)) && !next.depends_on(scene, outer)
    })
    .or_skip()?;
    let is_unguarded = band.levels.iter().any(|level| !level.surely_iterates(scene, band.levels[0].stmt));
    (band.levels.len() > 1
        && (band.has_preludes() || is_unguarded)
        && band.can_sink(scene)
        && band.has_harmless_bounds(scene))
    .or_skip()?;
    let nest = if band.has_preludes() { band.around(scene, band.body()) } else { nodes[0].clone() };
    let names = band.counter_names();
    let reason = match band.has_preludes() {
        true => format!("moved scalars inwards so that the loops over {names} collapse"),
        false => "added a test for empty loops so that the nest collapses".into(),
    };
    band.finish(scene);
    Ok(Rewrite::new(if is_unguarded { band.guarded(scene, vec![nest]) } else { vec![nest] }, reason))
}

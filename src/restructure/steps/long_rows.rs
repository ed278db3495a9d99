//! Keeps a nest as it is for very short rows, where a stencil reads past what was filled. A copy then knows them long.
//!
//! ```text
//! do j = 1, m ...        if (n >= 8) then; do j = 1, m ...; else; do j = 1, m ...; end if
//! ```

use super::relabel::relabel;
use super::{Needed, Outcome, Rewrite};
use crate::analysis::values::Trust;
use crate::ir::VarId;
use crate::restructure::band::Level;
use crate::restructure::code::Node;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

/// Room for a wide stencil at each end of a row.
const LEAST_TRIPS: i64 = 8;
const MAX_TESTS: usize = 3;

pub fn assume_long_rows<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (facts, values, style) = (scene.facts, &scene.facts.values, scene.style);
    let outer = Level::of(scene, &nodes[0])
        .filter(|outer| scene.is_serial(outer.stmt) && scene.program.early_exit(outer.stmt).is_none())
        .or_skip()?;
    let accesses = values.accesses_in(outer.run);
    let mut shared = facts.written_roots(outer.run);
    shared.retain(|&root| {
        let is_swept = accesses.iter().any(|access| access.root == root && access.offset.mentions(outer.index.sym));
        !is_swept && facts.is_filled_first(outer.run, root).is_none()
    });
    (!shared.is_empty() && !is_repetition(facts, outer.stmt) && facts.has_only_switched_effects(outer.stmt))
        .or_skip()?;
    let changing: Vec<VarId> =
        facts.scalars_set_in(&[outer.stmt]).into_iter().chain(scene.declared_in(outer.stmt)).collect();
    let test = |level: Level| {
        let fills = values.accesses_in(level.run).iter().any(|access| {
            access.is_write
                && !scene.is_update(access)
                && shared.contains(&access.root)
                && access.offset.mentions(level.index.sym)
        });
        let span = level.index.span();
        let is_steady = values.symbols.born(&span) < outer.run.start
            && !changing.iter().any(|&var| level.bounds_mention(scene, var));
        let is_open = !scene.proves(outer.stmt, Trust::ThisBuild, &(span - (LEAST_TRIPS - 1)));
        (fills && is_steady && is_open && level.step == 1 && scene.is_long(level.stmt) && facts.is_harmless(level.stmt))
            .then(|| level.admits(scene, &level.first.offset(LEAST_TRIPS - 1)))
    };
    let mut tests = Vec::new();
    for inner in nodes[0].body() {
        inner.walk(&mut |node| {
            let new = Level::of(scene, node).and_then(test).filter(|new| !tests.contains(new));
            tests.extend(new);
        });
    }
    tests.truncate(MAX_TESTS);
    (!tests.is_empty()).or_skip()?;
    let (all, mut short) = (style.all_of(&tests), nodes[0].bare_copy());
    relabel(scene, &mut short);
    let reason = format!(
        "left the nest as it was unless `{all}`, since with shorter rows it reads scratch that it has not filled"
    );
    Ok(Rewrite::new(vec![style.branch(&all, vec![nodes[0].clone()], vec![short])], reason))
}

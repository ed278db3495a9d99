//! Keeps a nest as it is for arrays that overlap. A copy then knows them apart.
//!
//! ```text
//! for (...) { ... }        if (a + n <= b || b + n <= a) { for (...) { ... } } else { for (...) { ... } }
//! ```

use super::relabel::relabel;
use super::{Needed, Outcome, Rewrite};
use crate::restructure::code::Node;
use crate::restructure::listed;
use crate::restructure::scene::Scene;

pub fn assume_apart<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (stmt, verdicts) = (nodes[0].stmt.or_skip()?, &scene.reading.survey.verdicts);
    let (test, proof) = (scene.overlap_test(stmt).or_skip()?, verdicts.get(&stmt).or_skip()?.as_ref().ok().or_skip()?);
    // Without scratch to get rid of, the test in the directive is all that it needs.
    (!proof.scratch.is_empty()).or_skip()?;
    let mut old = nodes[0].bare_copy();
    relabel(scene, &mut old);
    let mut names: Vec<&str> =
        proof.tests.iter().flat_map(|test| test.names()).flatten().map(|var| scene.name(var)).collect();
    names.sort_unstable();
    let reason = format!("left the nest as it was in case {} overlap", listed(names));
    Ok(Rewrite::new(vec![scene.style.branch(&test, vec![nodes[0].clone()], vec![old])], reason))
}

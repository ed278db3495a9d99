//! Keeps a nest as it is for arrays that overlap. A copy then knows them apart.

use super::Rewrite;
use super::relabel::relabel;
use crate::restructure::code::Node;
use crate::restructure::listed;
use crate::restructure::scene::Scene;

pub fn assume_apart<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Option<Rewrite> {
    let (stmt, verdicts) = (nodes[0].stmt?, &scene.reading.survey.verdicts);
    let (test, proof) = (scene.overlap_test(stmt)?, verdicts.get(&stmt)?.as_ref().ok()?);
    // Without scratch to get rid of, the test in the directive is all that it needs.
    (!proof.scratch.is_empty()).then_some(())?;
    let mut old = nodes[0].bare_copy();
    relabel(scene, &mut old);
    let mut names: Vec<&str> =
        proof.tests.iter().flat_map(|test| test.names()).flatten().map(|var| scene.name(var)).collect();
    names.sort_unstable();
    let reason = format!("left the nest as it was in case {} overlap", listed(names));
    Some(Rewrite::new(vec![scene.style.branch(&test, vec![nodes[0].clone()], vec![old])], reason))
}

//! The order of an expanded array's dimensions in which lanes coalesce.
//!
//! A recurrence leaves the lanes to the parallel loop just inside it, or else to the one around it. If all recurrences through
//! an array agree on the dimension that this loop walks, that one becomes the fastest. Dimensions count from the slowest, the
//! added ones first.

use crate::algebra::Sym;
use crate::ir::{DataType, Point, StmtId, VarId};
use crate::restructure::band::Band;
use crate::restructure::code::{Node, Reference, Sum, Token, flat, references};
use crate::restructure::scene::Scene;

/// `None` unless the nest names the array's elements one by one.
pub fn lane_dimension(scene: &Scene, (var, root): (VarId, Sym), band: &Band) -> Option<usize> {
    let (facts, program, inner) = (scene.facts, scene.program, band.inner());
    let (_, rank) = program.vars[var].elements()?;
    if scene.style.is_c() && declared_extents(scene, var, band.levels[0].stmt)?.len() != rank {
        return None;
    }
    let mut own = facts.values.accesses_in(inner.run).iter().filter(|access| access.root == root);
    let is_element = |subscripts: &Vec<&[Token]>| {
        subscripts.len() == rank
            && !subscripts.iter().any(|tokens| tokens.iter().any(|token| token.is_any(&[":", "::"])))
    };
    let is_in_array_statement = |stmt: StmtId| program.ancestors(stmt).any(|id| program.stmts[id].is_implicit_loop());
    if scene.takes_address(inner.stmt, |place| place.named_var() == Some(var))
        || !elements(scene, inner.node, var).iter().all(is_element)
        || !own.all(|access| {
            program.contains(inner.stmt, access.stmt)
                && !is_in_array_statement(access.stmt)
                && facts.keeps_to_its_rows(access)
        })
    {
        return None;
    }
    let is_spread = |id: &StmtId| program.stmts[*id].as_loop().is_some() && scene.is_long(*id) && !scene.is_serial(*id);
    let mut votes = Vec::new();
    inner.node.walk(&mut |node| {
        let Some(stmt) = node.stmt.filter(|&stmt| stmt != inner.stmt && scene.is_serial(stmt) && scene.is_long(stmt))
        else {
            return;
        };
        let Some(first) = elements(scene, node, var).into_iter().next() else { return };
        let inside = program.subtree(stmt).map(|(id, _)| id).find(is_spread);
        let lanes = inside.or(program.enclosing_loop(stmt));
        let counter = lanes.and_then(|lanes| program.stmts[lanes].counter());
        let walked =
            counter.and_then(|own| first.iter().position(|tokens| scene.mentions(tokens, scene.name(own.var))));
        votes.push(if lanes == Some(inner.stmt) {
            Some(band.levels.len() - 1)
        } else {
            walked.map(|at| band.levels.len() + at)
        });
    });
    let choice = (*votes.first()?).filter(|&choice| choice + 1 < band.levels.len() + rank);
    choice.filter(|_| votes.iter().all(|&vote| vote == choice))
}

/// The subscripts of each use of an array, the slowest first.
fn elements<'n>(scene: &Scene, node: &'n Node, var: VarId) -> Vec<Vec<&'n [Token]>> {
    let mut all = Vec::new();
    node.lists(&mut |list| {
        let found = references(list, &scene.key_of(var), !scene.style.is_c());
        all.extend(found.iter().map(|found| subscripts(scene, list, found)));
    });
    all
}

fn subscripts<'t>(scene: &Scene, list: &'t [Token], found: &Reference) -> Vec<&'t [Token]> {
    let mut all: Vec<&[Token]> = found.subscripts.iter().map(|range| &list[range.clone()]).collect();
    if !scene.style.is_c() {
        all.reverse();
    }
    all
}

/// Those of a C array, in the names of constants.
pub fn declared_extents(scene: &Scene, var: VarId, stmt: StmtId) -> Option<Vec<Sum>> {
    let (at, mut ty, mut all) =
        (scene.facts.names_at(Point::Before(stmt)), scene.program.vars[var].c_type(), Vec::new());
    while let DataType::Array(element, count) = ty {
        all.push(scene.sum_of(&scene.constant_formula(&scene.facts.size_value(count.as_ref()?, &at)?, stmt)?));
        ty = element;
    }
    Some(all)
}

/// Writes each element of an array as one of another, which has the `added` subscripts too, and `lanes` as its fastest.
pub fn interleave(scene: &Scene, nest: &mut Node, (var, name): (VarId, &str), added: &[String], lanes: usize) {
    nest.lists_mut(&mut |list| {
        while let Some(found) = references(list, &scene.key_of(var), !scene.style.is_c()).pop() {
            let mut all: Vec<String> =
                added.iter().cloned().chain(subscripts(scene, list, &found).into_iter().map(flat)).collect();
            all[lanes..].rotate_left(1);
            scene.style.replace(list, found.range, &scene.style.element(name, &all));
        }
    });
}

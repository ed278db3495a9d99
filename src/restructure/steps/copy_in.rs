//! Starts each iteration of a Fortran nest with the values that a small array had before it, so that the array can be private.
//!
//! ```text
//! f = 0                        f = 0; f_first = f
//! do i = 1, n                  do i = 1, n
//!   f(k) = u(i)                  f = f_first; f(k) = u(i)
//!   g(i,:) = f                   g(i,:) = f
//! ```
//!
//! That is OpenMP's `firstprivate`. OpenACC's gives a copy to each gang, but none to each lane.

use super::{Needed, Outcome, Rewrite};
use crate::algebra::Sym;
use crate::analysis::REGISTER_BYTES;
use crate::ir::{Point, StmtId, VarId};
use crate::restructure::band::Band;
use crate::restructure::code::Node;
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

/// Every iteration copies this much at most, for one array.
const MAX_BYTES: i64 = 4 * REGISTER_BYTES;

pub fn copy_in<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (facts, style, stmt) = (scene.facts, scene.style, nodes[0].stmt.or_skip()?);
    (!style.is_c() && scene.is_serial(stmt) && !is_repetition(facts, stmt)).or_skip()?;
    let mut band = Band::rectangular(scene, &nodes[0]).or_skip()?;
    let (outer, inner) = (band.levels[0].run, band.inner().run);
    let (mut names, mut before, mut first) = (Vec::new(), Vec::new(), Vec::new());
    let roots: Vec<Sym> = facts.written_roots(outer).into_iter().collect();
    for root in roots.into_iter().filter(|&root| !facts.can_be_private(inner, root)) {
        let Some((var, trust)) = facts.first_private(outer, inner, root) else { continue };
        let is_plain = facts.private_bytes(var).is_some_and(|bytes| bytes <= MAX_BYTES)
            && !scene.program.is_declared_in(var, stmt)
            && scene.is_spelled_out(var, &nodes[0]);
        let Some([ty, extents]) = declaration(scene, var, stmt).filter(|_| is_plain) else { continue };
        let (name, copy) = (scene.name(var), scene.fresh(&format!("{}_first", scene.name(var))));
        scene.declare(&ty, &format!("{copy}({extents})"));
        before.push(style.assignment(&copy, name));
        first.push(style.assignment(name, &copy));
        names.push(name);
        scene.trust(trust, facts.values.accesses_in(outer).iter().filter(|access| access.root == root));
    }
    (!names.is_empty()).or_skip()?;
    band.finish(scene);
    before.push(band.around(scene, [first, band.body()].concat()));
    Ok(Rewrite::new(before, format!("started each iteration from the first values of {}", listed(names.into_iter()))))
}

/// The type and the extents of an array like one of numbers.
fn declaration(scene: &Scene, var: VarId, stmt: StmtId) -> Option<[String; 2]> {
    let bounds = scene.program.vars[var].bounds.as_ref()?;
    if bounds.element.may_hold_pointers() || !scene.facts.names_at(Point::Before(stmt)).can_call("size") {
        return None;
    }
    let extent = |axis: usize| format!("{}({},{axis})", scene.style.keyword("size"), scene.name(var));
    Some([scene.type_like(var, 0, bounds.element)?, Vec::from_iter((1..=bounds.lower.len()).map(extent)).join(", ")])
}

//! Writes out a short loop that sums into a few elements, so that each sum can get a scalar.
//!
//! ```text
//! for (k = 0; k < 2; k++)        f[0] += d[0];
//!     f[k] += d[k];              f[1] += d[1];
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::analysis::values::{Access, Trust};
use crate::ir::{ExprKind, Type};
use crate::restructure::band::Level;
use crate::restructure::code::{Kind, Node, Sum};
use crate::restructure::scene::Scene;

/// The most statements that all copies may have together.
const MAX_STATEMENTS: usize = 16;

pub fn unroll<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (program, values, body) = (scene.program, &scene.facts.values, nodes[0].body());
    let level = Level::of(scene, &nodes[0])
        .filter(|level| level.step == 1 && program.vars[level.var].ty == Type::INT)
        .or_skip()?;
    let around = program
        .enclosing_loop(level.stmt)
        .filter(|&around| scene.plain_proof(around).is_none() && scene.is_long(around))
        .or_skip()?;
    let outer = values.run_of(around).or_skip()?;
    let is_sum = |access: &Access| {
        scene.is_update(access)
            && access.offset.mentions(level.index.sym)
            && access.offset.symbols().all(|sym| sym == level.index.sym || !values.varies_in(sym, outer))
    };
    let [first, last] = level.index.bounds().map(|bound| values.symbols.fold(bound, Trust::ThisBuild).as_const());
    let (first, last) = first.zip(last).or_skip()?;
    let trips = usize::try_from(last.checked_sub(first).or_skip()?).ok().or_skip()?.checked_add(1).or_skip()?;
    // A bound that only this program's callers make constant must stay a variable.
    let mut has_variable_bounds = false;
    program.stmts[level.stmt].walk_exprs(&mut |part| has_variable_bounds |= matches!(part.kind, ExprKind::Load(_)));
    let is_plain = |inner: &Node| inner.kind == Kind::Simple && inner.label().is_none();
    let declares = scene.declared_in(level.stmt.next()).any(|var| !scene.name(var).is_empty());
    (trips.saturating_mul(body.len()) <= MAX_STATEMENTS
        && values.accesses_in(level.run).iter().any(is_sum)
        && body.iter().all(is_plain)
        && !(has_variable_bounds || declares || scene.has_jumps(level.stmt))
        && program.is_register(level.var)
        && scene.is_spelled_out(level.var, level.node))
    .or_skip()?;
    level.index.bounds().into_iter().for_each(|bound| scene.rely_on(bound));
    let copy = |value: i64| {
        let level = &level;
        body.iter().map(move |inner| {
            let mut copy = if value == first { inner.clone() } else { inner.bare_copy() };
            scene.rename(&mut copy, &level.counter, &Sum::from(value).operand());
            copy
        })
    };
    let reason = format!("wrote out the {trips} iterations of the loop over `{}`", level.counter);
    Ok(Rewrite::new((first..=last).flat_map(copy).collect(), reason))
}

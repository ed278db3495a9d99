//! Scalar replacement and array contraction: an iteration works on its small blocks in local variables, which become registers.
//!
//! A device compiler must take any two arrays to overlap. So it loads again after each store, and the thread waits each time.
//!
//! ```text
//! for (i = 1; i < n; i++) {                for (i = 1; i < n; i++) {
//!     x[i][0] -= c[i] * x[i-1][1];             double x_block[2], x_block2[2];
//!     x[i][1] -= x[i][0] * x[i-1][0];          for (row = 0; row <= 1; row++) {
//! }                                                x_block[row] = x[i][row];
//!                                                  x_block2[row] = x[i-1][row];
//!                                              }
//!                                              x_block[0] -= c[i] * x_block2[1];
//!                                              x_block[1] -= x_block[0] * x_block2[0];
//!                                              for (row = 0; row <= 1; row++) x[i][row] = x_block[row];
//!                                          }
//! ```
//!
//! An array that each iteration fills before it reads, and that nothing reads afterwards, is not copied at all.

use std::collections::BTreeMap;

use super::{Needed, Outcome, Rewrite};
use crate::algebra::Sym;
use crate::analysis::values::{Access, Run, Trust};
use crate::ir::{StmtId, Type, VarId};
use crate::restructure::band::Level;
use crate::restructure::blocks::{self, Block, Span};
use crate::restructure::code::{Kind, Node, flat, references};
use crate::restructure::listed;
use crate::restructure::scene::Scene;

const COUNTERS: [&str; 5] = ["row", "column", "plane", "cube", "slot"];

struct Local<'a> {
    block: Block<'a>,
    name: String,
    is_contracted: bool,
}

pub fn localize<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    replace(scene, nodes, false)
}

/// The same, but only where some array can be contracted.
pub fn contract<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    replace(scene, nodes, true)
}

/// The same, but only in a recurrence, where few threads are left to hide the waits.
pub fn localize_recurrence<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (stmt, is_long) = (nodes[0].stmt.or_skip()?, |&id: &StmtId| scene.is_long(id));
    let around = scene.program.enclosing_loop(stmt).filter(is_long);
    (scene.is_serial(stmt) || around.is_some_and(|around| scene.is_serial(around))).or_skip()?;
    localize(scene, nodes)
}

fn replace<'a>(scene: &Scene<'a>, nodes: &'a [Node], must_contract: bool) -> Outcome {
    let (facts, style, body) = (scene.facts, scene.style, nodes[0].body());
    let level = Level::with_live_counter(scene, &nodes[0]).filter(|level| is_straight(scene, level)).or_skip()?;
    let parts = scene.parts_of(level.node).or_skip()?;
    let mut accesses: Vec<&Access> = facts.values.accesses_in(level.run).iter().collect();
    accesses.retain(|access| !access.is_scalar && !facts.fits_registers(access.root) && holds_reals(scene, access));
    let first = accesses.iter().map(|access| access.stmt).min().or_skip()?;
    let is_before = |(node, stmts): &(&Node, &Vec<StmtId>)| {
        node.kind == Kind::Simple && stmts.iter().all(|&stmt| scene.program.stmts[stmt].end <= first)
    };
    let lead = body.iter().zip(&parts).take_while(is_before).count();
    // What the name and the subscripts of a block must not depend on.
    let mut changing: Vec<VarId> = facts.scalars_set_in(&parts[lead..].concat()).into_iter().collect();
    changing.extend(parts[lead..].iter().flatten().flat_map(|&stmt| scene.declared_in(stmt)));
    let arrays: Vec<VarId> = accesses.iter().filter_map(|access| access.name).collect();
    let mut roots: Vec<Sym> = accesses.iter().map(|access| access.root).collect();
    roots.sort();
    roots.dedup();
    let waits = reads_after_writing(scene, &level, &accesses);
    let contractions: Vec<Option<Trust>> = roots.iter().map(|&root| contraction(scene, &level, root)).collect();
    (!must_contract || contractions.iter().any(Option::is_some)).or_skip()?;
    let mut locals = Vec::new();
    for (root, contraction) in roots.into_iter().zip(contractions) {
        let Some((mut all, relied)) =
            (waits || contraction.is_some()).then(|| blocks::of_array(scene, &level, root)).flatten()
        else {
            continue;
        };
        all.retain(|block| contraction.is_some() || is_worth_a_copy(block));
        if all.is_empty() || !all.iter().all(|block| has_steady_text(scene, block, &changing, &arrays)) {
            continue;
        }
        relied.iter().for_each(|value| scene.rely_on(value));
        if let Some(trust) = contraction {
            scene.trust(trust, accesses.iter().copied().filter(|access| access.root == root));
        }
        locals.extend(all.into_iter().map(|block| {
            let array = scene.name(block.elements[0].var);
            let name = scene.fresh(&format!("{array}_{}", if block.short.is_empty() { "value" } else { "block" }));
            Local { block, name, is_contracted: contraction.is_some() }
        }));
    }
    let rank = locals.iter().map(|local| local.block.short.len()).max().or_skip()?;
    let counters: Vec<String> = COUNTERS.iter().take(rank).map(|name| scene.shared_counter(name)).collect();
    let mut new = body[..lead].to_vec();
    for local in &locals {
        new.extend(declare(scene, local).or_skip()?);
    }
    new.extend(copies(scene, &locals, &counters, false));
    let starts = locals.iter().flat_map(|local| local.block.elements.iter().map(move |own| (own.start, local)));
    let starts: BTreeMap<(u32, u32), &Local> = starts.collect();
    new.extend(body[lead..].iter().map(|node| redirected(scene, node, &starts)));
    new.extend(copies(scene, &locals, &counters, true));
    let (contracted, copied): (Vec<&Local>, Vec<&Local>) = locals.iter().partition(|local| local.is_contracted);
    let names = listed(contracted.iter().map(|local| scene.name(local.block.elements[0].var)));
    let mut reasons =
        Vec::from_iter((!contracted.is_empty()).then(|| format!("contracted {names} to what one iteration uses")));
    reasons.extend((!copied.is_empty()).then(|| "kept each iteration's elements in local variables".to_owned()));
    Ok(Rewrite::new(vec![style.refilled(level.node, new)], reasons.join("; ")))
}

/// What it takes to prove that an array only passes values within one iteration. It must be scratch of this loop, or of one
/// around it that uses it nowhere else.
fn contraction(scene: &Scene, level: &Level, root: Sym) -> Option<Trust> {
    let (facts, values) = (scene.facts, &scene.facts.values);
    let count = |run: &Run| values.accesses_in(run).iter().filter(|access| access.root == root).count();
    values.accesses_in(level.run).iter().find(|access| access.root == root && access.is_write)?;
    let filled = facts.is_filled_first(level.run, root)?;
    let around = scene.program.ancestors(level.stmt).filter_map(|around| values.run_of(around));
    let mut runs = [level.run].into_iter().chain(around).take_while(|run| count(run) == count(level.run));
    Some(runs.find_map(|run| facts.replaceable(run, root))?.1.max(filled))
}

/// Whether a long loop has only short ones inside, no call, and no store that could move an element.
fn is_straight(scene: &Scene, level: &Level) -> bool {
    let is_plain = |id: StmtId| {
        let stmt = &scene.program.stmts[id];
        stmt.as_call().is_none()
            && !stmt.is_implicit_loop()
            && stmt.target().is_none_or(|place| match place.as_scalar() {
                Some(var) if scene.program.is_register(var) => true,
                _ => matches!(place.ty, Type::Real { .. } | Type::Complex { .. }),
            })
    };
    scene.is_long(level.stmt)
        && !scene.has_long_loop(&[level.stmt.next()])
        && !scene.has_jumps(level.stmt)
        && scene.actions(&[level.stmt.next()]).into_iter().all(is_plain)
        && scene.reordering(level.stmt, level.stmt).is_some()
}

fn holds_reals(scene: &Scene, access: &Access) -> bool {
    access.name.and_then(|var| scene.program.vars[var].elements()).is_none_or(|(ty, _)| !ty.is_integer())
}

/// Whether an iteration loads after it has stored.
fn reads_after_writing(scene: &Scene, level: &Level, accesses: &[&Access]) -> bool {
    let outermost = |stmt: StmtId| {
        let around = scene.program.ancestors(stmt).take_while(|&around| around > level.stmt);
        around.filter(|&around| scene.program.stmts[around].as_loop().is_some()).last()
    };
    let Some(write) = accesses.iter().filter(|access| access.is_write).map(|access| access.stmt).min() else {
        return false;
    };
    let is_later = |stmt: StmtId| stmt > write || outermost(stmt).is_some() && outermost(stmt) == outermost(write);
    accesses.iter().any(|access| !access.is_write && is_later(access.stmt))
}

fn is_worth_a_copy(block: &Block) -> bool {
    let is_single = |hull: Vec<Span>| block.elements.len() == 1 && hull.iter().all(|[low, high]| low == high);
    block.hull(|access| !access.is_write).is_some_and(|hull| !is_single(hull))
}

/// Whether the text of a block's first element names that block all through the iteration.
fn has_steady_text(scene: &Scene, block: &Block, changing: &[VarId], arrays: &[VarId]) -> bool {
    let first = &block.elements[0];
    let mut fixed = first.subscripts.iter().enumerate().filter(|(at, _)| !block.short.contains(at));
    let is_simple = |element: &blocks::Element| {
        element.subscripts.iter().all(|tokens| !arrays.iter().any(|&var| scene.mentions(tokens, scene.name(var))))
    };
    !changing.contains(&first.var)
        && block.elements.iter().all(is_simple)
        && fixed.all(|(_, tokens)| !changing.iter().any(|&var| scene.mentions(tokens, scene.name(var))))
}

/// Declares a local: in C by a statement, and in Fortran at the top of the region.
fn declare(scene: &Scene, local: &Local) -> Option<Option<Node>> {
    let (first, hull) = (&local.block.elements[0], local.block.hull(|_| true)?);
    if scene.style.is_c() {
        // The sign drops a `const`.
        let sign = if local.block.is_written() { "" } else { "+" };
        let ty = format!("__typeof__({sign}{}{})", scene.name(first.var), "[0]".repeat(first.subscripts.len()));
        let rows: String = hull.iter().rev().map(|[_, high]| format!("[{}]", high + 1)).collect();
        return Some(Some(scene.style.statement(&format!("{ty} {}{rows}", local.name))));
    }
    let ranges =
        hull.iter().rev().map(|&[low, high]| if low == 1 { high.to_string() } else { format!("{low}:{high}") });
    scene.declare(&scene.type_like(first.var, 0, first.ty)?, &element(scene, &local.name, ranges.collect()));
    Some(None)
}

/// The subscripts come slowest first.
fn element(scene: &Scene, name: &str, subscripts: Vec<String>) -> String {
    if subscripts.is_empty() { name.into() } else { scene.style.element(name, &subscripts) }
}

/// The statements that fill the locals, or that store what has changed in them. Rows of one length share their loop.
/// A compiler would not unroll a larger nest, and the locals would stay in memory.
fn copies(scene: &Scene, locals: &[Local], counters: &[String], is_back: bool) -> Vec<Node> {
    let mut shapes: BTreeMap<(usize, Vec<Span>), Vec<Node>> = BTreeMap::new();
    for (at, Local { block, name, .. }) in locals.iter().enumerate().filter(|(_, local)| !local.is_contracted) {
        let Some(hull) = block.hull(|access| access.is_write || !is_back) else { continue };
        let value =
            |(&[low, high], counter): (&Span, &String)| if low == high { low.to_string() } else { counter.clone() };
        let inner: Vec<String> = hull.iter().zip(counters).map(value).collect();
        let first = &block.elements[0];
        let mut outer: Vec<String> = first.subscripts.iter().map(|tokens| flat(tokens)).collect();
        block.short.iter().zip(&inner).for_each(|(&at, text)| outer[at].clone_from(text));
        let [own, shared] = [(name.as_str(), inner), (scene.name(first.var), outer)]
            .map(|(name, subscripts)| element(scene, name, subscripts.into_iter().rev().collect()));
        let copy = if is_back { scene.style.assignment(&shared, &own) } else { scene.style.assignment(&own, &shared) };
        shapes.entry((if hull.len() > 1 { at + 1 } else { 0 }, hull)).or_default().push(copy);
    }
    let nest = |((_, hull), body): ((usize, Vec<Span>), Vec<Node>)| {
        let loops = hull.into_iter().zip(counters).filter(|([low, high], _)| low < high);
        loops.fold(body, |body, ([low, high], counter)| {
            vec![scene.style.counted(counter, [&low.to_string(), &high.to_string()], 1, body)]
        })
    };
    shapes.into_iter().flat_map(nest).collect()
}

/// A statement with the locals in the place of the elements that start at some lines and columns.
fn redirected(scene: &Scene, node: &Node, starts: &BTreeMap<(u32, u32), &Local>) -> Node {
    let (mut copy, is_c) = (node.clone(), scene.style.is_c());
    copy.lists_mut(&mut |list| {
        for at in (0..list.len()).rev() {
            let Some(local) = starts.get(&(list[at].line, list[at].column)) else { continue };
            let Some(mut found) = references(&list[at..], &list[at].key, !is_c).into_iter().next() else { continue };
            if is_c {
                found.subscripts.reverse();
            }
            let own = local.block.short.iter().rev().map(|&short| flat(&list[at..][found.subscripts[short].clone()]));
            let text = element(scene, &local.name, own.collect());
            scene.style.replace(list, at..at + found.range.end, &text);
        }
    });
    copy
}

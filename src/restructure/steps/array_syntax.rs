//! Spells out Fortran's statements on whole arrays as DO loops, which a directive can go on.
//!
//! ```text
//! where (a > 0) b = b + a        do i_1 = 1, size(b,1)
//!                                  if (a(i_1) > 0) b(i_1) = b(i_1) + a(i_1)
//!                                end do
//! ```
//!
//! An array statement reads all before it writes. The loops do the same only if no iteration depends on another, which is
//! proved once they have been read. Otherwise the values can go through a temporary array.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::expand::{fortran_allocation, release};
use super::sections::{Distance, Scalarizer, has_default_indices, is_builtin};
use super::{Check, Needed, Outcome, Refusal, Rewrite};
use crate::ir::{BinaryOp, Expr, ExprKind, Proc, ProcId, Stmt, StmtId, StmtKind, Type};
use crate::restructure::code::{Kind, Node, Token, closer_of, flat, split};
use crate::restructure::designators::Designator;
use crate::restructure::scene::Scene;

pub fn spell_out<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (node, stmt) = (&nodes[0], array_statement(scene, &nodes[0])?);
    let mut writer = Scalarizer::new(scene, stmt);
    let new = match node.kind {
        _ if node.starts_with("where") && is_builtin(scene, "where", stmt) => {
            let close = closer_of(node.head(), 1).or_skip()?;
            let nest = writer.open(writer.shape(node.head(), 2..close)?);
            let body = masked(scene, &mut writer, node, &nest.distances())?;
            writer.totals.is_empty().or_refuse("it has a reduction inside WHERE")?;
            writer.close(&nest, body)
        }
        Kind::Simple if node.target().is_some() => assignment(scene, &mut writer, node.head())?,
        Kind::Simple if node.starts_with("print") || node.starts_with("write") => {
            let head = node.head();
            let start = if head[0].is("write") { closer_of(head, 1).or_skip()? + 1 } else { 1 };
            let is_index = |pair: &[Token]| {
                pair[1].is("=")
                    && (!pair[0].is_any(&["dim", "mask"])
                        || scene
                            .visible(&pair[0].key, stmt)
                            .is_some_and(|var| scene.facts.scalars_set_in(&scene.stmts).contains(&var)))
            };
            (!head[start..].windows(2).any(is_index)).or_refuse("its list has an implied DO")?;
            with_totals(&mut writer, node, start..head.len())?
        }
        Kind::Branch if node.starts_with("if") => {
            with_totals(&mut writer, node, 2..closer_of(node.head(), 1).or_skip()?)?
        }
        _ => return Err(Refusal::DoesNotApply),
    };
    finish(scene, node, writer, new, "wrote the array statement as DO loops")
}

/// The same through a temporary array, for an assignment that reads other elements of its target.
pub fn spell_out_with_copy<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, head, stmt) = (scene.style, nodes[0].head(), array_statement(scene, &nodes[0])?);
    let target =
        Designator::read(scene, head, 0, stmt).filter(|own| nodes[0].target().map(<[_]>::len) == Some(own.tokens.end));
    let (target, mut writer) = (target.or_skip()?.tokens, Scalarizer::new(scene, stmt));
    let value = target.end + 1..head.len();
    head[value.clone()].iter().any(|token| token.is(&head[0].key)).or_skip()?;
    keeps_own_bounds(scene, head, target.end, stmt)?;
    let (shape, (_, ty, name)) = (writer.shape(head, target.clone())?, writer.type_of_first(head, target.clone())?);
    shape.iter().all(|run| run.stride == 1).or_refuse("it reads its own target, which has a stride")?;
    let ranges: Vec<String> = shape.iter().map(|run| format!("{}:{}", run.first, run.last)).collect();
    let (copy, nest) = (scene.fresh(&format!("{name}_new")), writer.open(shape));
    let element = format!("{copy}({})", nest.0.iter().map(|entry| entry.0.as_str()).collect::<Vec<_>>().join(","));
    let fill = style.assignment(&element, &writer.element(&head[value], &nest.distances())?);
    let store = style.assignment(&writer.element(&head[target], &nest.distances())?, &element);
    let new = [
        fortran_allocation(scene, &ty, &copy, &ranges),
        nest.around(scene, [std::mem::take(&mut writer.prelude), vec![fill]].concat()),
        nest.around(scene, vec![store]),
        vec![release(scene, &copy)],
    ];
    finish(scene, &nodes[0], writer, new.concat(), "wrote the array statement as DO loops, through a temporary array")
}

/// The first statement that a node with array syntax was lowered to.
fn array_statement(scene: &Scene, node: &Node) -> Outcome<StmtId> {
    let program = scene.program;
    (!scene.style.is_c() && node.kind != Kind::Loop).or_skip()?;
    let stmts = scene.statements_of(node).or_skip()?;
    let actions = scene.actions(&stmts);
    actions.iter().any(|&id| program.stmts[id].is_implicit_loop()).or_skip()?;
    let may_allocate = node.kind == Kind::Simple && actions.iter().any(|id| program.reallocations.contains(id));
    (!may_allocate).or_refuse("the assignment may allocate its target anew; write the target with `(:)`")?;
    (has_default_indices(scene, &stmts) && !has_wide_bounds(scene))
        .or_refuse("its subscripts may not fit a default integer")?;
    // A generic name or an operator may stand for another procedure once it gets elements.
    let takes_arrays = |proc: &Proc| proc.params.iter().any(|&param| program.vars[param].bounds.is_some());
    (!callees(scene, &stmts).into_iter().any(|callee| takes_arrays(&program.procs[callee])))
        .or_refuse("it calls a procedure that takes whole arrays")?;
    let stmt = stmts.first().copied().or_skip()?;
    let is_optional =
        |token: &&Token| scene.visible(&token.key, stmt).is_some_and(|var| program.vars[var].may_be_absent);
    (!node.tokens().iter().filter(|token| token.is_word()).any(is_optional))
        .or_refuse("it may hand on an argument that is absent")?;
    Ok(stmt)
}

fn callees(scene: &Scene, stmts: &[StmtId]) -> Vec<ProcId> {
    scene.actions(stmts).into_iter().filter_map(|id| scene.program.known_callee(id)).collect()
}

fn finish(scene: &Scene, old: &Node, writer: Scalarizer, new: Vec<Node>, reason: &str) -> Outcome {
    (!writer.counters.is_empty()).or_skip()?;
    let called = callees(scene, &scene.statements_of(old).or_skip()?).into_iter();
    let called = called.map(|callee| scene.program.procs[callee].name.clone()).collect();
    let check = means_the_same(writer.counters, writer.totals, called);
    Ok(Rewrite { check: Some(check), ..Rewrite::new([writer.before, new].concat(), reason.into()) })
}

/// A statement with a scalar for each reduction in a range of its tokens.
fn with_totals(writer: &mut Scalarizer, node: &Node, range: Range<usize>) -> Outcome<Vec<Node>> {
    let mut new = node.clone();
    writer.replace(new.head_mut(), range, &[])?;
    Ok(vec![new])
}

fn assignment(scene: &Scene, writer: &mut Scalarizer, head: &[Token]) -> Outcome<Vec<Node>> {
    let [target, _] = <[_; 2]>::try_from(split(head, 0..head.len(), "=")).ok().or_skip()?;
    let is_scalar = writer.shape(head, target)?.is_empty();
    let nest = writer.open(if is_scalar { Vec::new() } else { writer.shape(head, 0..head.len())? });
    let statement = element_assignment(scene, writer, head, &nest.distances())?;
    let body = [std::mem::take(&mut writer.prelude), vec![statement]].concat();
    Ok(writer.close(&nest, body))
}

fn element_assignment(scene: &Scene, writer: &mut Scalarizer, head: &[Token], at: &[Distance]) -> Outcome<Node> {
    let [target, _] = <[_; 2]>::try_from(split(head, 0..head.len(), "=")).ok().or_skip()?;
    if !at.is_empty() {
        keeps_own_bounds(scene, head, target.end, writer.stmt)?;
    }
    let mut tokens = head.to_vec();
    writer.replace(&mut tokens, 0..head.len(), at)?;
    Ok(if tokens[0].start.is_some() { Node::new(Kind::Simple, tokens) } else { scene.style.statement(&flat(&tokens)) })
}

/// Bounds are worked out again in every iteration, so none may read the target.
fn keeps_own_bounds(scene: &Scene, head: &[Token], target_end: usize, stmt: StmtId) -> Outcome<()> {
    let target = Designator::read(scene, &head[..target_end], 0, stmt).or_skip()?;
    let name = &head[target.parts.last().or_skip()?.path.end - 1].key;
    let all = (0..head.len()).filter_map(|at| Designator::read(scene, head, at, stmt));
    let mut subscripts = all.flat_map(|found| found.parts).flat_map(|part| part.subscripts).flatten();
    let is_read =
        subscripts.any(|at| head[at].is(name) && !head[..at].iter().rev().take(6).any(|token| token.is("size")));
    (!is_read).or_refuse("a subscript in it reads the array that it assigns")
}

/// What a WHERE statement or construct does to one element.
fn masked(scene: &Scene, writer: &mut Scalarizer, node: &Node, at: &[Distance]) -> Outcome<Vec<Node>> {
    let head = node.head();
    if !node.starts_with("where") {
        return Ok(vec![element_assignment(scene, writer, head, at)?]);
    }
    let close = closer_of(head, 1).or_skip()?;
    let mask = writer.element(&head[2..close], at)?;
    if node.kind == Kind::Simple {
        let action = element_assignment(scene, writer, &head[close + 1..], at)?;
        return Ok(vec![scene.style.short_branch(&mask, &flat(action.head()))]);
    }
    let mut arms = vec![(Some(mask), Vec::new())];
    for inner in node.body() {
        let head = inner.head();
        if inner.target().is_none() && (inner.starts_with("else") || inner.starts_with("elsewhere")) {
            let open = head.iter().position(|token| token.is("("));
            let range = open.and_then(|open| Some(open + 1..closer_of(head, open)?));
            arms.push((range.map(|range| writer.element(&head[range], at)).transpose()?, Vec::new()));
        } else {
            let new = masked(scene, writer, inner, at)?;
            arms.last_mut().or_skip()?.1.extend(new);
        }
    }
    Ok(arms.into_iter().rev().fold(Vec::new(), |otherwise, (mask, body)| match mask {
        Some(mask) => vec![scene.style.branch(&mask, body, otherwise)],
        None => body,
    }))
}

/// Whether the loops with some counters are parallel and hold no array, call only what the statement did, and each total has the
/// type of its terms.
fn means_the_same(counters: Vec<String>, totals: Vec<String>, called: Vec<String>) -> Check {
    Box::new(move |scene: &Scene| {
        let program = scene.program;
        let is_exact = |id: StmtId| {
            let StmtKind::Assign(place, value) = &program.stmts[id].kind else {
                return !program.stmts[id].is_implicit_loop();
            };
            let mut converts =
                matches!(&value.kind, ExprKind::Convert(inner) if !matches!(inner.kind, ExprKind::Int(_)));
            value.for_each_operand(&mut |term| {
                converts |= matches!(term.kind, ExprKind::Convert(_))
                    && term.ty == place.ty
                    && matches!(value.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Multiply, _))
            });
            !converts
                || !place.as_scalar().is_some_and(|var| totals.iter().any(|name| scene.key(name) == scene.key_of(var)))
        };
        let loops = scene.loops_over(&counters);
        let is_independent = |&id: &StmtId| {
            scene.plain_proof(id).is_some_and(|proof| proof.scratch.is_empty())
                && program.subtree(id).all(|(inner, _)| is_exact(inner))
        };
        let is_old = |callee: ProcId| called.contains(&program.procs[callee].name);
        !loops.is_empty() && loops.iter().all(is_independent) && callees(scene, &loops).into_iter().all(is_old)
    })
}

/// Whether some Fortran array gets its bounds from an integer that is wider than the default.
fn has_wide_bounds(scene: &Scene) -> bool {
    let program = scene.program;
    let is_wide = |part: &Expr| {
        matches!(part.ty, Type::Int { bytes: 8.., .. })
            && match part.as_scalar().map(|var| &program.vars[var]) {
                Some(variable) => !variable.is_c && !variable.is_bound && !variable.name.is_empty(),
                None => program
                    .constant_value(part)
                    .is_some_and(|value| part.anchor.bytes().is_some() && !Type::INT.can_hold(value)),
            }
    };
    *scene.reading.has_wide_bounds.get_or_init(|| {
        let sets_bounds = |&(id, stmt): &(StmtId, &Stmt)| {
            stmt.assigned_scalar().is_some_and(|var| program.vars[var].is_bound)
                || program.library_callee(id).is_some_and(|routine| routine.allocates())
        };
        let line = |stmt: &Stmt| (stmt.span.file, stmt.span.line);
        let lines: FxHashSet<_> = program.stmts.iter().filter(sets_bounds).map(|(_, stmt)| line(stmt)).collect();
        let declared = program.vars.values().iter().filter_map(|variable| variable.bounds.as_ref());
        let mut found = declared
            .flat_map(|bounds| bounds.lower.iter().chain(bounds.extents.iter().flatten()))
            .any(|bound| bound.any(is_wide));
        for stmt in program.stmts.values().iter().filter(|stmt| lines.contains(&line(stmt))) {
            stmt.walk_exprs(&mut |part| found |= is_wide(part));
        }
        found
    })
}

//! Sums into a small array through one scalar for each element, as reductions are much faster than atomic updates.
//!
//! ```text
//! count[k] += 1;        if (k == 0) count_0 += 1;
//!                       if (k == 1) count_1 += 1;
//! ```

use std::ops::Range;

use super::relabel::relabel;
use super::{Needed, Outcome, Refusal, Rewrite};
use crate::algebra::Sym;
use crate::analysis::values::{Access, Trust};
use crate::ir::{Point, Shape, StmtId, VarId};
use crate::restructure::code::{Kind, Node, Sum, flat, references};
use crate::restructure::listed;
use crate::restructure::scene::Scene;

const MAX_ELEMENTS: i64 = 16;

pub fn split_array<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, stmt, values) = (scene.style, nodes[0].stmt.or_skip()?, &scene.facts.values);
    let proof = scene.proof(stmt).filter(|proof| !proof.atomics.is_empty()).or_skip()?;
    // In another build, a callee may read the sums so far.
    if values.accesses_at(stmt, stmt).iter().any(|access| scene.program.stmts[access.stmt].is_inactive()) {
        return Err(Refusal::DoesNotApply);
    }
    let is_atomic = |id: StmtId| proof.atomics.iter().any(|&atomic| scene.program.contains(atomic, id));
    let updates = values.accesses_at(stmt, stmt).iter().filter(|access| access.is_write && is_atomic(access.stmt));
    let mut arrays: Vec<(VarId, Sym)> = updates.filter_map(|access| Some((access.name?, access.root))).collect();
    arrays.sort();
    arrays.dedup();
    let (mut nest, mut before, mut after, mut done) = (nodes[0].clone(), Vec::new(), Vec::new(), Vec::new());
    let mut tests = Vec::new();
    for (var, root) in arrays {
        let Some((subscripts, ty, updates)) = elements(scene, &nodes[0], (var, root), &is_atomic) else { continue };
        let Some(test) = size_tests(scene, stmt, (var, root), &subscripts) else { continue };
        tests.extend(test);
        let array = scene.name(var);
        let scalars: Vec<(i64, String)> =
            subscripts.map(|at| (at, scene.fresh(&format!("{array}_{at}").replace('-', "m")))).collect();
        for (at, name) in &scalars {
            let element = style.element(array, &[at.to_string()]);
            before.push(scene.define(&ty, name, &element));
            after.push(style.assignment(&element, name));
        }
        rewrite_updates(scene, &mut nest, &updates, (array, &scalars));
        done.push(array);
    }
    let reason =
        format!("summed each element of {} in a scalar, in the place of atomic updates", listed(done.iter().copied()));
    let new = [before, vec![nest], after].concat();
    if tests.is_empty() {
        return (!done.is_empty()).then(|| Rewrite::new(new, reason)).or_skip();
    }
    let (all, mut old) = (style.all_of(&tests), nodes[0].bare_copy());
    relabel(scene, &mut old);
    Ok(Rewrite::new(vec![style.branch(&all, new, vec![old])], format!("{reason}, if `{all}`")))
}

/// Has the source test that an array has just these subscripts. Returns the conditions that must wait for run time.
fn size_tests(scene: &Scene, stmt: StmtId, (var, root): (VarId, Sym), subscripts: &Range<i64>) -> Option<Vec<String>> {
    let (facts, program, style, name) = (scene.facts, scene.program, scene.style, scene.name(var));
    let (variable, at, count) =
        (&program.vars[var], facts.names_at(Point::Before(stmt)), subscripts.end - subscripts.start);
    let (mut inquiries, mut is_constant) = (Vec::new(), false);
    if let Some(bounds) = &variable.bounds {
        if let [Some(extent)] = &bounds.extents[..]
            && at.can_call("size")
            && at.can_call("lbound")
        {
            inquiries.push(format!("{}({name}) == {count}", style.keyword("size")));
            inquiries.push(format!("{}({name},1) == {}", style.keyword("lbound"), subscripts.start));
            is_constant =
                program.constant_value(extent) == Some(count) && program.constant_value(&bounds.lower[0]).is_some();
        }
    } else if variable.shape == Shape::Sized {
        inquiries.push(format!("sizeof {name} == {count} * sizeof {name}[0]"));
        is_constant = program.object_of(var).size.as_ref().is_some_and(|size| program.constant_value(size).is_some());
    }
    let is_visible = |place| facts.names_at(Point::Before(place)).can_name(var);
    if is_constant && scene.require(scene.proc, &style.all_of(&inquiries), is_visible).is_some() {
        return Some(Vec::new());
    }
    let (values, extent) = (&facts.values, facts.extent(root)?);
    // Numbers in the loop itself may decide the subscripts, and an array that grows then does no harm.
    let mut own = values.accesses_at(stmt, stmt).iter().filter(|access| access.root == root);
    let last = facts.element_size(var, &at)? * (count - 1);
    let stays_inside = |access: &Access| {
        [&access.offset, &(&last - &access.offset)]
            .iter()
            .all(|room| values.proves(access.scope, Trust::AnyBuild, room))
    };
    if extent.as_const().is_some() && own.all(stays_inside) {
        return Some(Vec::new());
    }
    let lower = facts.dimensions(var, &at)?.first().map_or(0.into(), |(low, _)| low.clone());
    if extent.as_const().is_none() && !scene.has_assigned_size(&extent) && !scene.has_assigned_size(&lower) {
        scene.rely_on(&extent);
        scene.rely_on(&lower);
        return Some(Vec::new());
    }
    if !inquiries.is_empty() {
        return Some(inquiries);
    }
    // A bare number in an allocation has no name that would follow an edit.
    let length = scene.formula(&facts.in_units(&extent, &facts.element_size(var, &at)?)?, stmt)?;
    (style.is_c() && length.parse::<i64>().is_err()).then(|| vec![format!("{length} == {count}")])
}

/// An array's subscripts, type and updates, if it is small and the loop does nothing else to it.
fn elements(
    scene: &Scene,
    node: &Node,
    (var, root): (VarId, Sym),
    is_atomic: &dyn Fn(StmtId) -> bool,
) -> Option<(Range<i64>, String, Vec<StmtId>)> {
    let (facts, values, stmt) = (scene.facts, &scene.facts.values, node.stmt?);
    let (at, run, ty) = (facts.names_at(Point::Before(stmt)), values.run_of(stmt)?, scene.element_type(var, stmt)?);
    let constant = |poly| values.symbols.fold(&poly, Trust::ThisBuild).as_const();
    let count = constant(facts.extent(root)?)? / ty.size()?;
    let first = match &facts.dimensions(var, &at)?[..] {
        [] => 0,
        [(low, _)] => constant(low.clone())?,
        _ => return None,
    };
    let mut users: Vec<(&Node, StmtId)> = scene.assignments(node);
    users.retain(|(node, _)| scene.mentions(node.head(), scene.name(var)));
    let is_update = |(node, id): &(&Node, StmtId)| {
        let all = references(node.head(), &scene.key_of(var), !scene.style.is_c());
        is_atomic(*id) && node.label().is_none() && all.iter().all(|found| found.subscripts.len() == 1)
    };
    let mut meeting = values.accesses_in(run).iter().filter(|access| !facts.never_meet([access.root, root], run.start));
    let is_alone =
        meeting.all(|access| access.root == root && access.is_update && users.iter().any(|user| user.1 == access.stmt));
    let is_whole =
        facts.pointer_value(var, at.state) == Some(root.into()) && !facts.scalars_set_in(&[stmt]).contains(&var);
    ((1..=MAX_ELEMENTS).contains(&count)
        && is_alone
        && is_whole
        && users.iter().all(is_update)
        && scene.is_spelled_out(var, node))
    .then_some(())?;
    Some((first..first + count, scene.type_like(var, 1, ty)?, users.iter().map(|user| user.1).collect()))
}

fn rewrite_updates(scene: &Scene, node: &mut Node, updates: &[StmtId], array: (&str, &[(i64, String)])) {
    for part in 0..node.parts.len() {
        let is_update = |inner: &Node| {
            inner.kind == Kind::Simple && scene.assignments(inner).iter().any(|own| updates.contains(&own.1))
        };
        node.parts[part].body.iter_mut().for_each(|inner| rewrite_updates(scene, inner, updates, array));
        if node.parts[part].body.iter().any(is_update) {
            let cases = |inner: &Node| if is_update(inner) { cases(scene, inner, array) } else { vec![inner.clone()] };
            let body = node.parts[part].body.iter().flat_map(cases).collect();
            scene.style.fill(node, part, body);
        }
    }
}

/// An update as one statement for each element that it can be of.
fn cases(scene: &Scene, update: &Node, (array, scalars): (&str, &[(i64, String)])) -> Vec<Node> {
    let (style, all) = (scene.style, references(update.head(), &scene.key(array), !scene.style.is_c()));
    let subscript = all.first().map_or(Sum::default(), |found| scene.sum(&update.head()[found.subscripts[0].clone()]));
    let case = |(at, name): &(i64, String)| {
        let mut node = update.bare_copy();
        all.iter().rev().for_each(|found| style.replace(node.head_mut(), found.range.clone(), name));
        let action = flat(node.head());
        match subscript.as_constant() {
            Some(only) => (only == *at).then_some(node),
            None => Some(style.short_branch(&format!("{} == {at}", subscript.operand()), action.trim_end_matches(';'))),
        }
    };
    let mut nodes = style.placed(scalars.iter().filter_map(case).collect(), update.indent().unwrap_or_default());
    nodes.first_mut().into_iter().for_each(|first| first.add_comments(update.clone().take_comments()));
    nodes
}

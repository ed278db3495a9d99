//! Lets a nest that shifts an array in place read a copy, since it only ever reads old values.
//!
//! ```text
//! do i = n, 2, -1            a_old(:) = a(:)
//!   a(i) = a(i-1)            do i = n, 2, -1
//! end do                       a(i) = a_old(i-1)
//! ```
//!
//! That is right if no read meets a write of an earlier iteration, or an earlier write of its own.

use super::expand::{c_allocation, fortran_allocation, release};
use super::{Needed, Outcome, Rewrite};
use crate::algebra::{Constraint, Sym};
use crate::analysis::values::Access;
use crate::ir::{Coverage, DataType, Point, Shape, StmtId, Type, VarId};
use crate::restructure::band::Band;
use crate::restructure::code::{Node, Sum, references};
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

pub fn read_from_copy<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (facts, stmt) = (scene.facts, nodes[0].stmt.or_skip()?);
    (scene.is_serial(stmt) && !is_repetition(facts, stmt)).or_skip()?;
    let mut band = Band::rectangular(scene, &nodes[0]).or_skip()?;
    let (all, mut shifted) = (Vec::from_iter(facts.values.accesses_in(band.levels[0].run)), Vec::new());
    let [later, earlier] = [1, -1].map(|sign| band.later(&band.order(), sign));
    let same: Vec<Constraint> =
        band.levels.iter().map(|level| Constraint::Zero(level.lead(&band.reordering))).collect();
    for root in facts.written_roots(band.levels[0].run) {
        let own = all.iter().copied().filter(|access| access.root == root && !access.is_scalar);
        let (writes, reads): (Vec<&Access>, Vec<&Access>) = own.partition(|access| access.is_write);
        if !band.reordering.can_meet(&writes, &reads, &earlier) {
            continue;
        }
        let mut is_old = !band.reordering.can_meet(&writes, &reads, &later);
        for &read in &reads {
            // An assignment that runs once in an iteration reads before it writes.
            let is_single = scene.program.enclosing_loop(read.stmt) == Some(band.inner().stmt);
            let others: Vec<&Access> =
                writes.iter().copied().filter(|write| !is_single || write.stmt != read.stmt).collect();
            is_old &= !band.reordering.can_meet(&others, &[read], std::slice::from_ref(&same));
        }
        is_old.or_skip()?;
        let is_sure = |access: &&Access| access.scope == band.inner().run.scope;
        (facts.values.symbols.block(root).is_some() || writes.iter().chain(&reads).any(is_sure))
            .or_refuse("the array that it shifts may not exist where it is not used")?;
        shifted.push((
            sole_name(scene, &nodes[0], root).or_refuse("it shifts an array that it also uses in other ways")?,
            root,
        ));
    }
    (!shifted.is_empty()).or_skip()?;
    let (mut nest, mut before, mut after) = (nodes[0].clone(), Vec::new(), Vec::new());
    for &(var, root) in &shifted {
        let (key, copy) = (scene.key_of(var), scene.fresh(&format!("{}_old", scene.name(var))));
        let make = if scene.style.is_c() { copy_in_c } else { copy_in_fortran };
        before.extend(
            make(scene, (var, root), &copy, stmt)
                .or_refuse("the size of the array that it shifts cannot be written down")?,
        );
        after.push(release(scene, &copy));
        nest.walk_mut(&mut |node| {
            let start = usize::from(node.target().is_some());
            for part in &mut node.parts {
                for found in references(&part.head, &key, !scene.style.is_c()).into_iter().rev() {
                    if found.range.start >= start {
                        scene.style.replace(&mut part.head, found.range.start..found.range.start + 1, &copy);
                    }
                }
            }
        });
    }
    band.finish(scene);
    let names = listed(shifted.iter().map(|entry| scene.name(entry.0)));
    band.has_harmless_bounds(scene).or_skip()?;
    Ok(Rewrite::new(
        band.guarded(scene, [before, vec![nest], after].concat()),
        format!("read the old values of {names} from a copy"),
    ))
}

/// The one name through which a loop uses an array, if each write is a plain assignment to an element.
fn sole_name(scene: &Scene, node: &Node, root: Sym) -> Option<VarId> {
    let (facts, stmt) = (scene.facts, node.stmt?);
    let run = facts.values.run_of(stmt)?;
    let all = facts.values.accesses_in(run);
    let var = all.iter().find(|access| access.root == root)?.name?;
    let is_plain = |id: StmtId| {
        scene.assignments(node).iter().any(|(own, stmt)| {
            *stmt == id
                && own.starts_with(&scene.key_of(var))
                && own.target().is_some_and(|target| own.head()[target.len()].is("="))
        })
    };
    let is_own = |access: &Access| match access.root == root {
        true => {
            access.name == Some(var)
                && scene.program.contains(stmt, access.stmt)
                && (!access.is_write || is_plain(access.stmt))
        }
        false => facts.never_meet([root, access.root], run.start),
    };
    let is_alone = all.iter().all(is_own)
        && scene.is_spelled_out(var, node)
        && !scene.takes_address(stmt, |place| place.named_var() == Some(var))
        && !scene.words.contains("sizeof")
        && !facts.scalars_set_in(&[stmt]).contains(&var)
        && !facts.program.is_declared_in(var, stmt);
    is_alone.then_some(var)
}

fn copy_in_fortran(scene: &Scene, (var, _): (VarId, Sym), copy: &str, stmt: StmtId) -> Option<Vec<Node>> {
    let (variable, style) = (&scene.program.vars[var], scene.style);
    let bounds = variable.bounds.as_ref().filter(|_| variable.shape == Shape::Sized)?;
    let all: Vec<[String; 2]> =
        (0..bounds.lower.len()).map(|axis| scene.array_bounds(var, axis, stmt)).collect::<Option<_>>()?;
    // A dummy may be declared shorter than it is used.
    (bounds.coverage != Coverage::Claimed || scene.facts.stays_in_bounds(stmt)).then_some(())?;
    let mut nodes = fortran_allocation(
        scene,
        &scene.type_like(var, 0, bounds.element)?,
        copy,
        &Vec::from_iter(all.iter().map(|ends| ends.join(":"))),
    );
    let colons = vec![":"; all.len()].join(",");
    nodes.push(style.assignment(&format!("{copy}({colons})"), scene.name(var)));
    Some(nodes)
}

fn copy_in_c(scene: &Scene, (var, root): (VarId, Sym), copy: &str, stmt: StmtId) -> Option<Vec<Node>> {
    let (facts, style, name) = (scene.facts, scene.style, scene.name(var));
    let (variable, at) = (&scene.program.vars[var], facts.names_at(Point::Before(stmt)));
    let (mut element, mut rank) = (variable.c_type().element()?, 1);
    while let DataType::Array(inner, _) = element {
        (element, rank) = (inner, rank + 1);
    }
    if element.scalar().is_none_or(|ty| ty == Type::Pointer) || facts.pointer_value(var, at.state)? != root.into() {
        return None;
    }
    let length = |depth: usize| format!("(long)(sizeof {name}{0} / sizeof {name}{0}[0])", "[0]".repeat(depth));
    let rows = match variable.ty {
        Type::Pointer => {
            scene.named_formula(&facts.in_units(&facts.extent(root)?, &facts.element_size(var, &at)?)?, stmt)?
        }
        _ => length(0),
    };
    let counters: Vec<String> = (1..=rank).map(|depth| scene.fresh(&format!("i_{depth}"))).collect();
    let mut nest = style.assignment(&style.element(copy, &counters), &style.element(name, &counters));
    for (depth, counter) in counters.iter().enumerate().rev() {
        scene.declare("long", counter);
        let count = if depth == 0 { rows.clone() } else { length(depth) };
        nest = style.counted(counter, ["0", &format!("{count} - 1")], 1, vec![nest]);
    }
    Some([c_allocation(scene, &format!("__typeof__({name}[0])"), copy, &[Sum::name(&rows)]), vec![nest]].concat())
}

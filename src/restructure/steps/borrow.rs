//! Moves the arrays that lie deep in a Fortran record into plain variables while a nest runs. That copies no element.
//!
//! A clause can name a component of a variable, but none behind a further allocatable or pointer.
//!
//! ```text
//! do i = 1, n                          call move_alloc(s%part(k)%u, u)
//!   s%part(k)%u(i) = 0                 do i = 1, n
//! end do                                 u(i) = 0
//!                                      end do
//!                                      call move_alloc(u, s%part(k)%u)
//! ```

use std::collections::BTreeMap;

use super::sections::is_builtin;
use super::{Needed, Outcome, Rewrite};
use crate::ir::{DataType, StmtId, StmtKind, Type};
use crate::restructure::code::{Node, Token, flat};
use crate::restructure::designators::Designator;
use crate::restructure::listed;
use crate::restructure::scene::Scene;

struct Borrowed {
    /// As in `s%part(k)%u`.
    path: Vec<Token>,
    element: Type,
    rank: usize,
    name: String,
}

pub fn borrow_components<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (program, style, stmt) = (scene.program, scene.style, nodes[0].stmt.filter(|_| !scene.style.is_c()).or_skip()?);
    let (mut all, mut other_ends) = (BTreeMap::<String, Borrowed>::new(), Vec::new());
    let (mut are_alike, mut has_records) = (true, false);
    nodes[0].lists(&mut |list| {
        for (_, found) in designators(scene, list, stmt) {
            let Some(own) = deep_array(scene, list, &found) else {
                has_records |= found.ty.record().is_some();
                other_ends.extend(found.parts[1..].iter().map(|part| list[part.path.end - 1].key.clone()));
                continue;
            };
            // Two paths that end alike may lead to one array.
            let known = all.entry(own.path[own.path.len() - 1].key.clone()).or_insert_with(|| Borrowed {
                path: own.path.clone(),
                name: String::new(),
                ..own
            });
            are_alike &= keys(&known.path) == keys(&own.path);
        }
    });
    (!all.is_empty()).or_skip()?;
    let is_closed = program.subtree(stmt).all(|(_, inner)| inner.as_call().is_none())
        && scene.reordering(stmt, stmt).is_some()
        && is_builtin(scene, "move_alloc", stmt);
    (is_closed && are_alike && !has_records && !other_ends.iter().any(|end| all.contains_key(end)))
        .or_refuse("it may reach its components in other ways than by one path each")?;
    let set = scene.facts.scalars_set_in(&[stmt]);
    let targets: Vec<Vec<&str>> =
        scene.assignments(&nodes[0]).iter().filter_map(|own| own.0.target()).map(keys).collect();
    for own in all.values() {
        let (holder, named) = (&own.path[..own.path.len() - 1], &own.path[1..]);
        let is_subscript = |at: usize| named[at].is_word() && (at == 0 || !named[at - 1].is("%"));
        let is_steady = |at: usize| {
            !scene.macros.defines(&named[at].text)
                && scene.visible(&named[at].key, stmt).is_none_or(|var| program.is_register(var) && !set.contains(&var))
        };
        (0..named.len())
            .filter(|&at| is_subscript(at))
            .all(is_steady)
            .or_refuse("the path to a component may change in it")?;
        // That also shows that the record may be changed.
        targets.iter().any(|target| target.starts_with(&keys(holder))).or_skip()?;
    }
    let is_sure = |own: &Borrowed| {
        let is_path = |inner: &(&Node, StmtId)| {
            let mut around = program.ancestors(inner.1).take_while(|&around| around > stmt);
            inner.0.target().is_some_and(|target| keys(target).starts_with(&keys(&own.path[..own.path.len() - 1])))
                && around.all(|around| {
                    program.stmts[around].as_loop().is_none_or(|_| scene.facts.surely_runs(around))
                        && !matches!(program.stmts[around].kind, StmtKind::If(_))
                })
        };
        scene.assignments(&nodes[0]).iter().any(is_path)
    };
    (scene.facts.surely_runs(stmt) && all.values().all(is_sure))
        .or_refuse("it may run without ever reaching the record that holds its arrays")?;
    let (mut before, mut after, call) = (Vec::new(), Vec::new(), style.keyword("call move_alloc"));
    for own in all.values_mut() {
        let path = flat(&own.path);
        own.name = scene.fresh(&own.path[own.path.len() - 1].text);
        // With TARGET, pointers to the array stay associated.
        let ty =
            format!("{}, {}", scene.type_by_kind(&path, own.element).or_skip()?, style.keyword("allocatable, target"));
        scene.declare(&ty, &format!("{}({})", own.name, vec![":"; own.rank].join(",")));
        before.push(style.statement(&format!("{call}({path}, {})", own.name)));
        after.push(style.statement(&format!("{call}({}, {path})", own.name)));
    }
    let mut nest = nodes[0].clone();
    nest.lists_mut(&mut |list| {
        for (start, found) in designators(scene, list, stmt).into_iter().rev() {
            let Some(own) = deep_array(scene, list, &found) else { continue };
            style.replace(list, start..start + own.path.len(), &all[&own.path[own.path.len() - 1].key].name);
        }
    });
    let paths: Vec<String> = all.values().map(|own| flat(&own.path)).collect();
    let reason = format!("moved {} into plain variables while the nest runs", listed(paths.iter().map(String::as_str)));
    Ok(Rewrite::new([before, vec![nest], after].concat(), reason))
}

fn keys(tokens: &[Token]) -> Vec<&str> {
    tokens.iter().map(|token| token.key.as_str()).collect()
}

fn designators(scene: &Scene, list: &[Token], stmt: StmtId) -> Vec<(usize, Designator)> {
    let starts = (0..list.len()).filter(|&at| list[at].is_word() && (at == 0 || !list[at - 1].is("%")));
    starts.filter_map(|at| Some((at, Designator::read(scene, list, at, stmt)?))).collect()
}

/// An allocatable array of numbers at the end of a path through an array of records.
fn deep_array(scene: &Scene, list: &[Token], found: &Designator) -> Option<Borrowed> {
    let ((last, outer), DataType::Number(element)) = (found.parts.split_last()?, &found.ty) else { return None };
    let is_deep = outer.iter().skip(1).any(|part| part.rank > 0) && outer.iter().all(|part| !part.is_array(list));
    let is_allocatable = scene.program.vars[last.var?].bounds.as_ref()?.is_allocatable_component;
    (is_deep && is_allocatable).then(|| Borrowed {
        path: list[last.path.clone()].to_vec(),
        element: *element,
        rank: last.rank,
        name: String::new(),
    })
}

//! Keeps an element that a loop updates over and over in a scalar, which a reduction can name.
//!
//! ```text
//! for (j = 0; j < n; j++)        t = y[i];
//!     y[i] += a[i][j];           for (j = 0; j < n; j++) t += a[i][j];
//!                                y[i] = t;
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::analysis::values::{Access, Trust};
use crate::ir::{Place, StmtId, StmtKind};
use crate::restructure::band::Band;
use crate::restructure::code::{Node, Token, closer_of, flat, selectors};
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

const MAX_ACCUMULATORS: usize = 16;

pub fn accumulate<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let stmt = nodes[0].stmt.filter(|&stmt| scene.is_long(stmt)).or_skip()?;
    let mut band = Band::rectangular(scene, &nodes[0]).filter(|band| band.has_harmless_bounds(scene)).or_skip()?;
    let (mut nest, mut targets) = (nodes[0].clone(), Vec::<Vec<Token>>::new());
    let (mut before, mut after, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (node, id) in scene.assignments(&nodes[0]) {
        let Some(target) = node.target().filter(|target| !targets.iter().any(|known| is_same(known, target))) else {
            continue;
        };
        let Some(ty) =
            (targets.len() < MAX_ACCUMULATORS).then(|| type_if_fixed(scene, &mut band, id, target)).flatten()
        else {
            continue;
        };
        let member =
            target.windows(2).rfind(|pair| pair[0].is_any(&[".", "->"]) || !scene.style.is_c() && pair[0].is("%"));
        let word = member.map(|pair| &pair[1]).or(target.iter().find(|token| token.is_word())).or_skip()?;
        let name = scene.fresh(&format!("{}_acc", word.text));
        nest.lists_mut(&mut |list| replace_all(scene, list, target, &name));
        before.push(scene.define(&ty, &name, &flat(target)));
        after.push(scene.style.assignment(&flat(target), &name));
        targets.push(target.to_vec());
        names.push(name);
    }
    (!names.is_empty() && !is_repetition(scene.facts, stmt)).or_skip()?;
    band.finish(scene);
    let texts: Vec<String> = targets.iter().map(|target| flat(target)).collect();
    let reason = format!(
        "kept {}{} in a scalar while the loop over {} updates it",
        if texts.len() > 1 { "each of " } else { "" },
        listed(texts.iter().map(String::as_str)),
        band.counter_names()
    );
    let check = move |scene: &Scene| names.iter().all(|name| is_left_alone(scene, name) == Some(true));
    Ok(Rewrite {
        check: Some(Box::new(check)),
        ..Rewrite::new(band.guarded(scene, [before, vec![nest], after].concat()), reason)
    })
}

fn is_same(a: &[Token], b: &[Token]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.key == b.key)
}

fn replace_all(scene: &Scene, list: &mut Vec<Token>, target: &[Token], name: &str) {
    let is_one_of = |token: Option<&Token>, keys: &[&str]| token.is_some_and(|token| token.is_any(keys));
    for at in (0..list.len()).rev() {
        let (before, end) = (at.checked_sub(1).and_then(|at| list.get(at)), at + target.len());
        let is_argument_list = target[0].is("(") && before.is_some_and(|token| token.is_word() || token.nesting() < 0);
        let goes_on = target[0].is("*") && is_one_of(list.get(end), &["[", "(", "++", "--", ".", "->"]);
        if list.get(at..end).is_some_and(|found| is_same(found, target))
            && !is_one_of(before, selectors(!scene.style.is_c()))
            && !goes_on
            && !is_argument_list
        {
            scene.style.replace(list, at..end, name);
        }
    }
}

/// The type of an assignment's target, if that is one element in all iterations and nothing else overlaps it.
fn type_if_fixed(scene: &Scene, band: &mut Band, id: StmtId, target: &[Token]) -> Option<String> {
    let (facts, program, values, outer) = (scene.facts, scene.program, &scene.facts.values, band.levels[0].clone());
    let place = program.stmts[id].target().filter(|place| place.as_scalar().is_none() && !place.in_union)?;
    let write = values.accesses_at(id, id).iter().find(|access| access.is_write)?;
    let is_fixed = !write.offset.is_lost()
        && write.offset.symbols().chain([write.root]).all(|sym| !values.varies_in(sym, outer.run));
    let mut changing = facts.scalars_set_in(&[outer.stmt]).into_iter().chain(scene.declared_in(outer.stmt));
    let has_effects = target.iter().any(|token| token.is_any(&["++", "--", "="]));
    let is_own_member =
        place.field.is_some() && place.subscripts.is_empty() && facts.can_be_private(outer.run, write.root);
    (is_fixed
        && !is_own_member
        && !has_effects
        && !scene.takes_address(outer.stmt, |other| other == place)
        && !changing.any(|var| scene.mentions(target, scene.name(var)))
        && !facts.may_be_read_only(write.root))
    .then_some(())?;
    let is_it = |access: &&Access| {
        (access.root, &access.offset, &access.size) == (write.root, &write.offset, &write.size)
            && program.contains(outer.stmt, access.stmt)
    };
    let (same, others): (Vec<&Access>, Vec<&Access>) = values.accesses_in(outer.run).iter().partition(is_it);
    let is_inside = || {
        let room = facts.extent(write.root)? - &write.offset - write.size.as_ref()?;
        let proves = |margin| scene.proves(outer.stmt, Trust::AnyBuild, margin);
        Some(values.symbols.block(write.root)?.object.is_some() && proves(&room) && proves(&write.offset))
    };
    let is_valid = same.iter().any(|access| access.scope == band.inner().run.scope) || is_inside() == Some(true);
    (is_valid && !band.reordering.can_meet(&[write], &others, &[Vec::new()])).then_some(())?;
    spelled_type(scene, place, target, outer.stmt)
}

/// The type of a target, in words that follow its array's declaration where the text names that plainly.
fn spelled_type(scene: &Scene, place: &Place, target: &[Token], stmt: StmtId) -> Option<String> {
    let is_plain = !target
        .iter()
        .any(|token| token.is_any(&[".", "->", "%"]) || scene.macros.defines(&token.text) && token.is(&target[0].key));
    let named = place.named_var().filter(|&var| {
        is_plain && target.iter().find(|token| token.is_word()).is_some_and(|word| word.is(&scene.key_of(var)))
    });
    if !scene.style.is_c() {
        return match named {
            Some(var) => scene.type_like(var, 0, place.ty),
            None => scene.type_by_kind(&flat(target), place.ty),
        };
    }
    if place.ty.size() < Some(4) || place.ty.may_hold_pointers() {
        return None;
    }
    match first_element(target).filter(|_| !scene.macros.defines(&target[0].text)) {
        Some(element) => Some(format!("__typeof__({element})")),
        None => {
            let var = place.named_var().filter(|&var| scene.visible(scene.name(var), stmt) == Some(var))?;
            let (ty, rank) = scene.program.vars[var].numbers.filter(|(ty, _)| *ty == place.ty)?;
            scene.type_like(var, rank, ty)
        }
    }
}

/// A C target with `[0]` for each subscript and each `*`, if it is a name with just those and members.
fn first_element(target: &[Token]) -> Option<String> {
    let (mut text, mut at) = match target {
        [star, rest @ ..] if star.is("*") => return Some(first_element(rest)? + "[0]"),
        [open, ..] if open.is("(") => {
            let close = closer_of(target, 0)?;
            (first_element(&target[1..close])?, close + 1)
        }
        [name, ..] if name.is_word() => (name.text.clone(), 1),
        _ => return None,
    };
    while at < target.len() {
        let (step, last) = match target[at].key.as_str() {
            "[" => ("[0]".into(), closer_of(target, at)?),
            "." | "->" => (flat(target.get(at..at + 2)?), at + 1),
            _ => return None,
        };
        (text, at) = (text + &step, last + 1);
    }
    Some(text)
}

/// Whether the loop before a scalar is stored no longer touches the element. It might have, under another spelling.
fn is_left_alone(scene: &Scene, name: &str) -> Option<bool> {
    let program = scene.program;
    let is_store = |id: &StmtId| match &program.stmts[*id].kind {
        StmtKind::Assign(_, value) => value.as_scalar().is_some_and(|var| scene.name(var) == name),
        _ => false,
    };
    let store = scene.actions(&scene.stmts).into_iter().rfind(is_store)?;
    let siblings = program.children(program.ancestors(store).find(|&around| program.children(around).count() > 1)?);
    let subject = siblings.filter(|&id| id < store && program.stmts[id].as_loop().is_some()).last()?;
    let mut reordering = scene.reordering(subject, subject)?;
    let write: Vec<&Access> =
        scene.facts.values.accesses_at(store, store).iter().filter(|access| access.is_write).collect();
    Some(!write.is_empty() && !reordering.can_meet(&write, &reordering.accesses(&[subject]), &[Vec::new()]))
}

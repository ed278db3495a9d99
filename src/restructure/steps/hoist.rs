//! Declares above a C loop the arrays of run-time length in its body. The device has no stack for them, but they can be expanded.
//!
//! ```text
//! for (i = 0; i < n; i++) {        double row2[m];
//!     double row[m];               for (i = 0; i < n; i++) {
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::ir::{ExprKind, VarId};
use crate::restructure::band::Band;
use crate::restructure::code::{Declared, Kind, Node, declared, flat, is_declaration};
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

pub fn hoist_arrays<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts, program, stmt) = (scene.style, scene.facts, scene.program, nodes[0].stmt.or_skip()?);
    let has_variable_size = |&var: &VarId| {
        program.object_of(var).size.as_ref().is_some_and(|size| size.any(|part| matches!(part.kind, ExprKind::Load(_))))
    };
    let arrays: Vec<VarId> = scene.declared_in(stmt.next()).filter(has_variable_size).collect();
    (style.is_c() && !arrays.is_empty() && !is_repetition(facts, stmt)).or_skip()?;
    let band = Band::rectangular(scene, &nodes[0]).or_skip()?;
    (!scene.has_jumps(stmt) && !facts.has_side_effect(stmt))
        .or_refuse("an iteration may never reach the array's declaration")?;
    let changing: Vec<VarId> = facts.scalars_set_in(&[stmt]).into_iter().chain(scene.declared_in(stmt)).collect();
    let is_local = |word: &str| program.procs[scene.proc].locals.iter().any(|&var| scene.name(var) == word);
    let is_wanted = |own: &Declared| arrays.iter().any(|&var| own.declarator[own.name].is(scene.name(var)));
    let text = |own: &Declared| {
        let value = own.initializer.as_ref().map(|value| format!(" = {}", flat(value))).unwrap_or_default();
        style.statement(&format!("{} {}{value}", flat(&own.specifiers), flat(&own.declarator)))
    };
    let (mut above, mut body, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for node in band.inner().node.body() {
        let head = node.head();
        let all =
            (node.kind == Kind::Simple && is_declaration(head)).then(|| declared(&head[..head.len() - 1], &is_local));
        let Some(all) = all.flatten().filter(|all| all.iter().any(is_wanted)) else {
            body.push(node.clone());
            continue;
        };
        for own in &all {
            if !is_wanted(own) {
                body.push(text(own));
                continue;
            }
            let (name, lengths) = (&own.declarator[own.name].text, &own.declarator[own.name + 1..]);
            let is_steady = !changing.iter().any(|&var| scene.mentions(lengths, scene.name(var)))
                && lengths
                    .iter()
                    .all(|token| scene.visible(&token.key, stmt).is_none_or(|var| program.is_register(var)))
                && !lengths.iter().any(|token| token.is_any(&["(", "/", "%", "++", "--", "="]))
                && scene.vars_named(name, stmt).len() == 1;
            is_steady.or_refuse("the length of an array that it declares may change from one iteration to the next")?;
            let mut declaration = text(own);
            names.push((name.clone(), scene.fresh(name)));
            scene.rename(&mut declaration, name, &names[names.len() - 1].1);
            above.push(declaration);
        }
    }
    (names.len() == arrays.len()).or_skip()?;
    for (old, new) in &names {
        body.iter_mut().for_each(|node| scene.rename(node, old, new));
    }
    above.push(band.around(scene, body));
    let reason = format!("declared {} above the loop", listed(names.iter().map(|entry| entry.0.as_str())));
    Ok(Rewrite::new(band.guarded(scene, above), reason))
}

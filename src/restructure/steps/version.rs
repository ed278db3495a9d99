//! Takes timer and debug calls out of a loop. The loop as it was still runs when their switch is on.
//!
//! ```text
//! for (...) {                     if (timed) { for (...) { if (timed) tick(); A; } }
//!     if (timed) tick(); A; }     else { for (...) { A; } }
//! ```

use super::relabel::relabel;
use super::{Needed, Outcome, Rewrite};
use crate::ir::{StmtId, StmtKind};
use crate::restructure::code::{Kind, Node, Token, closer_of, flat, split};
use crate::restructure::listed;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

pub fn version<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts, program, stmt) = (scene.style, scene.facts, scene.program, nodes[0].stmt.or_skip()?);
    (scene.is_serial(stmt) && program.stmts[stmt].counter().is_some() && program.early_exit(stmt).is_none())
        .or_skip()?;
    let (mut plain, mut removed) = (nodes[0].bare_copy(), Vec::new());
    remove_diagnostics(scene, &mut plain, &mut removed);
    let is_kept = |id: &StmtId| !removed.iter().any(|(test, _)| program.contains(*test, *id));
    let kept: Vec<StmtId> = program.subtree(stmt).map(|(id, _)| id).filter(is_kept).collect();

    let is_removable = |(test, _): &(StmtId, String)| {
        let end = program.stmts[*test].end;
        facts.keeps_switch(*test, stmt, &kept) && !program.is_jumped_into(*test, end)
    };
    (!removed.is_empty()
        && removed.iter().all(is_removable)
        && facts.has_only_switched_effects(stmt)
        && !is_repetition(facts, stmt))
    .or_skip()?;
    let mut switches: Vec<String> = removed.into_iter().map(|entry| entry.1).collect();
    switches.sort();
    switches.dedup();
    relabel(scene, &mut plain);
    let either = switches.join(&style.either(" || ", " .or. "));
    let reason = format!(
        "took the timer and debug calls out of a copy of the loop, which runs unless {} holds",
        listed([either.as_str()])
    );
    Ok(Rewrite::new(vec![style.branch(&either, vec![nodes[0].clone()], vec![plain])], reason))
}

/// Removes each test that only guards output or a clock, and notes it with the text of its switch.
fn remove_diagnostics(scene: &Scene, node: &mut Node, removed: &mut Vec<(StmtId, String)>) {
    for part in 0..node.parts.len() {
        let mut body = std::mem::take(&mut node.parts[part].body);
        let count = body.len();
        body.retain(|inner| {
            let found = diagnostic(scene, inner);
            let is_kept = found.is_none() && (scene.style.is_c() || !inner.starts_with("format"));
            removed.extend(found);
            is_kept
        });
        body.iter_mut().for_each(|inner| remove_diagnostics(scene, inner, removed));
        match body.len() < count && body.is_empty() {
            true => scene.style.fill(node, part, body),
            false => node.parts[part].body = body,
        }
    }
}

fn diagnostic(scene: &Scene, node: &Node) -> Option<(StmtId, String)> {
    let head = node.head();
    (node.kind == Kind::Branch && node.parts.len() == 1 && node.starts_with("if") && head[0].label().is_none())
        .then_some(())?;
    let &[test] = &scene.statements_of(node)?[..] else { return None };
    let (condition, switch) = (2..closer_of(head, 1)?, scene.facts.switch_of(test)?);
    let first = split(head, condition.clone(), if scene.style.is_c() { "&&" } else { ".and." }).into_iter().next()?;
    // The text must be what the analysis took for the switch.
    let is_whole = matches!(&scene.program.stmts[test].kind, StmtKind::If(whole) if whole == switch);
    let is_plain = |token: &Token| !token.is_any(&["?", ",", ".eqv.", ".neqv."]) && scene.macros.is_closed(&token.text);
    let has_one_conjunct = !head[first.clone()].iter().any(|token| token.is_any(&["&&", ".and.", "||", ".or."]));
    let hides_logic = head[first.clone()].iter().any(|token| scene.macros.defines(&token.text));
    (head[condition.clone()].iter().all(is_plain) && (is_whole || has_one_conjunct && !hides_logic))
        .then(|| (test, flat(&head[if is_whole { condition } else { first }])))
}

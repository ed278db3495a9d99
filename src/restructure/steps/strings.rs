//! Tests strings above a Fortran loop that leaves them alone, since the device cannot.
//!
//! ```text
//! do i = 1, n                              is_model = model == 'decay'
//!   if (model == 'decay') c(i) = 0         do i = 1, n
//! end do                                     if (is_model) c(i) = 0
//! ```
//!
//! A SELECT CASE on a string is made once above the loop, and gives the number of the case.

use super::sections::is_builtin;
use super::{Needed, Outcome, Rewrite};
use crate::analysis::pointers::Location;
use crate::ir::{DataType, StmtId, Type, VarId};
use crate::restructure::code::{Kind, Node, Token, closer_of, flat};
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

const FUNCTIONS: [&str; 5] = ["trim", "adjustl", "index", "len_trim", "len"];

pub fn test_strings_above<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, stmt) = (scene.style, nodes[0].stmt.or_skip()?);
    (!style.is_c() && !is_repetition(scene.facts, stmt)).or_skip()?;
    let mut has_own_names = false;
    nodes[0].walk(&mut |node| has_own_names |= node.head().iter().any(|token| token.is("=>") || token.is("block")));
    (!has_own_names).or_skip()?;
    let (mut nest, mut above) = (nodes[0].clone(), Vec::new());
    nest.walk_mut(&mut |node| {
        let is_select =
            node.kind == Kind::Other && node.head().iter().take(2).any(|word| word.is_any(&["case", "selectcase"]));
        if !is_select && node.kind != Kind::Branch {
            return;
        }
        for part in 0..node.parts.len() {
            let head = &node.parts[part].head;
            let open = head.iter().position(|token| token.is("("));
            let Some(range) = open.and_then(|open| Some(open + 1..closer_of(head, open)?)) else { continue };
            let Some(word) = steady_string(scene, &head[range.clone()], stmt) else { continue };
            let name = scene.fresh(&if is_select { format!("{word}_case") } else { format!("is_{word}") });
            if is_select {
                above.extend([scene.define(&style.keyword("integer"), &name, "0"), numbered(scene, node, &name)]);
            } else {
                above.push(scene.define(&style.keyword("logical"), &name, &flat(&head[range.clone()])));
            }
            style.replace(&mut node.parts[part].head, range, &name);
        }
    });
    (!above.is_empty()).or_skip()?;
    above.push(nest);
    Ok(Rewrite::new(above, "tested the strings above the loop".into()))
}

/// Numbers the cases of a SELECT CASE. Returns a copy with the old ones, which sets `name`.
fn numbered(scene: &Scene, node: &mut Node, name: &str) -> Node {
    let (style, mut cases) = (scene.style, Vec::new());
    let is_case = |inner: &&mut Node| {
        inner.target().is_none() && inner.starts_with("case") && inner.head().get(1).is_some_and(|next| next.is("("))
    };
    for (number, inner) in (1..).zip(node.body_mut().iter_mut().filter(is_case)) {
        let close = closer_of(inner.head(), 1).unwrap_or(1);
        cases.extend([style.statement(&flat(&inner.head()[..=close])), style.assignment(name, &format!("{number}"))]);
        style.replace(inner.head_mut(), 2..close.max(2), &format!("{number}"));
    }
    style.anonymous(style.refilled(node, cases))
}

/// The first string in an expression of strings and literals alone, if a loop changes none and it is safe to work out anywhere.
fn steady_string(scene: &Scene, tokens: &[Token], stmt: StmtId) -> Option<String> {
    let (facts, program) = (scene.facts, scene.program);
    let written = facts.effects_within(stmt).writes;
    let is_steady = |var: VarId| {
        let mut ty = &program.vars[var].declared;
        if let DataType::Pointer(inner) = ty {
            ty = inner;
        }
        let is_string = matches!(ty, DataType::Array(letter, _) if **letter == DataType::Number(Type::Int { bytes: 1, signed: false }));
        let mut storage = facts.points_to.targets_of_var(var).clone();
        storage.insert(Location::Object(program.vars[var].object));
        let variable = &program.vars[var];
        let is_plain_dummy = || {
            let value = facts.pointer_value(var, &facts.values.visits[stmt].before);
            program.procs[scene.proc].params.contains(&var)
                && variable.restricted
                && !variable.is_output
                && value.is_some_and(|value| !facts.values.symbols.may_be_null(&value))
        };
        let may_be_missing = variable.may_be_absent || variable.ty == Type::Pointer && !is_plain_dummy();
        let changed = written.iter().map(|cell| cell.0).collect();
        is_string
            && !may_be_missing
            && !facts.program.is_declared_in(var, stmt)
            && !facts.points_to.may_overlap(&storage, &changed)
    };
    let mut first = None;
    for token in tokens.iter().filter(|token| token.is_word()) {
        match scene.visible(&token.key, stmt) {
            Some(var) if is_steady(var) => first = first.or(Some(token.text.clone())),
            None if token.is_any(&FUNCTIONS) && is_builtin(scene, &token.key, stmt) => {}
            _ => return None,
        }
    }
    first
}

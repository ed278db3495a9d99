//! Writes out an operation on records member by member, so that each member of a sum can become a reduction.
//!
//! ```text
//! total = total + one        total%mass = total%mass + one%mass
//!                            total%heat = total%heat + one%heat
//! ```
//!
//! The operator's function must do nothing but assign each member of its result once, from its arguments' members.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::sections::is_builtin;
use super::{Needed, Outcome, Refusal, Rewrite};
use crate::ir::{DataType, ExprKind, ProcId, StmtId, StmtKind};
use crate::restructure::code::{Kind, Node, Token, closer_of, flat, split};
use crate::restructure::designators::Designator;
use crate::restructure::scene::Scene;

const NOT_MEMBERWISE: &str = "the function that it calls does more than assign each member of its result";

pub fn by_members<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (program, node, head) = (scene.program, &nodes[0], nodes[0].head());
    (!scene.style.is_c() && node.kind == Kind::Simple).or_skip()?;
    let actions = scene.actions(&scene.statements_of(node).or_skip()?);
    let mut calls = actions.iter().copied().filter(|&id| program.stmts[id].as_call().is_some());
    let call = calls.next().filter(|_| calls.next().is_none()).or_skip()?;
    let callee = program.known_callee(call).or_skip()?;
    let target = Designator::read(scene, head, 0, call).filter(|own| own.is_scalar(head)).or_skip()?;
    let record = &program.records[target.ty.record().or_skip()?];
    head.get(target.tokens.end).is_some_and(|next| next.is("=")).or_skip()?;
    let operands = operands(scene, &head[target.tokens.end + 1..], call).or_skip()?;
    let target = flat(&head[target.tokens]);
    // Anything else is a kernel's to call as it is.
    operands.iter().any(|operand| scene.key(operand) == scene.key(&target)).or_skip()?;
    let is_plain =
        !record.has_private_members && record.members.iter().all(|member| matches!(member.ty, DataType::Number(_)));
    is_plain.or_refuse("the record has private members, or some that are no numbers")?;

    let (result, mut body) = statements(scene, callee).or_refuse(NOT_MEMBERWISE)?;
    let params = &program.procs[callee].params;
    let are_records =
        params.iter().all(|&param| program.vars[param].declared.element().is_some_and(|ty| ty.record().is_some()));
    (params.len() == operands.len() && are_records).or_refuse(NOT_MEMBERWISE)?;
    let mut names: FxHashMap<String, String> = params.iter().map(|&param| scene.key_of(param)).zip(operands).collect();
    let (definitions, mut done) = (&program.units[program.procs[callee].unit].definitions, Vec::<String>::new());
    for statement in &body {
        let [first, selector, member, equals, value @ ..] = statement.head() else {
            return Err(Refusal::Because(NOT_MEMBERWISE));
        };
        let is_known = |(at, token): (usize, &Token)| match value.get(at + 1).map(|next| next.key.as_str()) {
            _ if !token.is_word() => !token.text.contains('_'),
            // The target may be an argument too, and its earlier members have changed.
            _ if at > 0 && value[at - 1].is("%") => !done.contains(&token.key),
            Some("%") => names.contains_key(&token.key),
            Some("(") => {
                is_builtin(scene, &token.key, call)
                    && !definitions.contains_key(&token.key)
                    && scene.visible(&token.key, program.procs[callee].root().unwrap_or(call)).is_none()
            }
            _ => false,
        };
        let is_assignment = first.is(&result) && selector.is("%") && equals.is("=") && !done.contains(&member.key);
        (is_assignment && value.iter().enumerate().all(is_known)).or_refuse(NOT_MEMBERWISE)?;
        done.push(member.key.clone());
    }
    record.members.iter().all(|member| done.contains(&member.name)).or_refuse(NOT_MEMBERWISE)?;
    names.insert(result, target.clone());
    body.iter_mut().for_each(|statement| scene.rename_all(statement.head_mut(), &names));
    let new = body.iter().map(|statement| scene.style.statement(&flat(statement.head()))).collect();
    Ok(Rewrite::new(new, format!("wrote `{}` out for each member of `{target}`", program.procs[callee].name)))
}

/// The two plain variables of `a op b` or `f(a, b)`.
fn operands(scene: &Scene, value: &[Token], stmt: StmtId) -> Option<Vec<String>> {
    let pieces = match Designator::read(scene, value, 0, stmt) {
        Some(first) => vec![first.tokens.clone(), (first.tokens.end + 1).min(value.len())..value.len()],
        None if closer_of(value, 1)? + 1 == value.len() => split(value, 2..value.len() - 1, ","),
        None => return None,
    };
    let text = |piece: Range<usize>| {
        let found = Designator::read(scene, value, value.get(piece.start).map(|_| piece.start)?, stmt)?;
        let is_plain = found.tokens == piece
            && found.is_scalar(value)
            && !value[piece.clone()].iter().skip(2).any(|token| token.is("%"));
        is_plain.then(|| flat(&value[piece]))
    };
    pieces.into_iter().map(text).collect()
}

/// The name of a function's result, and its statements.
fn statements(scene: &Scene, callee: ProcId) -> Option<(String, Vec<Node>)> {
    let (program, reading, proc) = (scene.program, scene.reading, &scene.program.procs[callee]);
    let result = program.statements_of(callee).find_map(|(_, stmt)| match &stmt.kind {
        StmtKind::Return(Some(value)) => match &value.kind {
            ExprKind::Load(place) => place.base_var(),
            _ => None,
        },
        _ => None,
    })?;
    let (_, lines) = scene.body_of(callee)?;
    let nodes = reading.nodes_on(callee, lines.clone())?;
    let (macros, is_written) =
        (reading.macros(proc.span.file)?, |id: StmtId| lines.contains(&program.stmts[id].span.line));
    let is_plain = |token: &Token| !macros.defines(&token.text) && !scene.macros.defines(&token.text);
    let is_all = program.statements_of(callee).all(|(id, stmt)| {
        stmt.as_call().is_none() && !stmt.is_inactive() && (is_written(id) || stmt.span.line == proc.span.line)
    });
    (is_all && nodes.iter().flat_map(Node::tokens).all(is_plain)).then(|| (scene.key_of(result), nodes))
}

//! Computes the elements of a scratch row where they are read, so that the row and the loop that fills it can go.

use super::Rewrite;
use super::accumulate::target_of;
use crate::analysis::Stretch;
use crate::ir::{ExprKind, StmtId, StmtKind, Type, VarId};
use crate::restructure::band::{Level, listed};
use crate::restructure::code::{Node, Sum, Token, flat, references};
use crate::restructure::scene::Scene;

/// The tokens that all copies of the values may have together.
const MAX_TOKENS: usize = 1200;

struct Row<'a> {
    var: VarId,
    value: &'a [Token],
}

pub fn substitute<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Option<Rewrite> {
    let (node, stmt) = (&nodes[0], nodes[0].stmt?);
    let (producer, consumers) = node.body().split_first().filter(|(_, rest)| !rest.is_empty())?;
    let level = Level::of(scene, producer).filter(|level| !scene.has_jumps(stmt) && scene.is_long(level.stmt))?;
    let parts = scene.parts_of(producer)?;
    let rows: Vec<Row> = producer
        .body()
        .iter()
        .zip(&parts)
        .map(|(own, stmts)| row(scene, node, &level, own, stmts))
        .collect::<Option<_>>()?;
    // What the values are made of must stay as it is until they are read.
    let (first, last) = (level.stmt, scene.program.children(stmt.next()).last()?);
    let mut stretch = Stretch::new(scene.facts, first, last)?;
    let inputs: Vec<_> = stretch.accesses(&[level.stmt.next()]).into_iter().filter(|access| !access.is_write).collect();
    let all: Vec<StmtId> = scene.program.children(stmt.next()).collect();
    let is_changed = |var: VarId| {
        scene.key(scene.name(var)) != scene.key(&level.counter)
            && rows.iter().any(|row| scene.mentions(row.value, scene.name(var)))
    };
    let mut locals = scene.program.procs[scene.proc]
        .locals
        .iter()
        .copied()
        .filter(|&var| scene.facts.is_declared_in(var, stmt.next()));
    let is_steady = !scene.facts.scalars_set_in(&all).into_iter().any(is_changed) && !locals.any(is_changed);
    (is_steady
        && !stretch.can_meet(&inputs, &stretch.accesses(&all), &[Vec::new()])
        && scene.is_spelled_out(level.var, producer))
    .then_some(())?;
    let (mut body, mut tokens, mut is_plain) = (consumers.to_vec(), 0, true);
    for consumer in &mut body {
        consumer.lists_mut(&mut |list| {
            for row in &rows {
                for found in references(list, &scene.key(scene.name(row.var)), !scene.style.is_c()).into_iter().rev() {
                    let subscript = found.subscripts.first().map(|only| &list[only.clone()]);
                    let Some(subscript) = subscript.filter(|only| {
                        is_pure(scene, only, &rows)
                            && has_type_of(scene, only, &level, stmt)
                            && !list[found.range.start.saturating_sub(1)].is("&")
                    }) else {
                        is_plain = false;
                        continue;
                    };
                    let text = value_at(scene, row.value, &level.counter, &scene.sum(subscript));
                    tokens += row.value.len();
                    scene.style.replace(list, found.range, &format!("({text})"));
                }
            }
        });
    }
    (is_plain && tokens <= MAX_TOKENS).then_some(())?;
    scene.assumed.borrow_mut().append(&mut stretch.assumed);
    body[0].add_comments(producer.clone().take_comments());
    let names = listed(rows.iter().map(|row| scene.name(row.var)));
    Some(Rewrite::new(
        vec![scene.style.refilled(node, body)],
        format!("computed the elements of {names} where they are read"),
    ))
}

/// A statement `row[counter] = value`, if it is all that the loop around writes to that scratch array.
fn row<'a>(scene: &Scene, around: &Node, level: &Level, node: &'a Node, stmts: &[StmtId]) -> Option<Row<'a>> {
    let (facts, program, head, target) = (scene.facts, scene.program, node.head(), target_of(node)?);
    let (&[id], [name, _, subscript, _]) = (&scene.actions(stmts)[..], target) else { return None };
    let StmtKind::Assign(place, value) = &program.stmts[id].kind else { return None };
    let (run, write) =
        (facts.values.run_of(around.stmt?)?, facts.values.accesses_at(id, id).iter().find(|access| access.is_write)?);
    let (var, trust) = facts.replaceable(run, write.root)?;
    let own: Vec<_> = facts.values.accesses_in(run).iter().filter(|access| access.root == write.root).collect();
    let is_only_write = own.iter().all(|access| {
        program.contains(run.stmt, access.stmt)
            && access.is_write == program.contains(level.stmt, access.stmt)
            && (!access.is_write || access.stmt == id)
    });
    let is_exact = place.ty.is_floating()
        && !matches!(value.kind, ExprKind::Convert(_))
        && value.ty == place.ty
        && head[target.len()].is("=");
    let has_counter_value = value.any(|part| matches!(&part.kind, ExprKind::Convert(inner) if part.ty.is_floating() && inner.any(|part| part.as_scalar() == Some(level.var))));
    let is_elementwise =
        program.subtree(run.stmt).all(|(_, stmt)| !stmt.is_implicit_loop() && !stmt.inquired.contains(&var));
    (is_only_write
        && is_exact
        && !has_counter_value
        && is_elementwise
        && name.is(&scene.key(scene.name(var)))
        && subscript.is(&scene.key(&level.counter)))
    .then_some(())?;
    scene.is_spelled_out(var, around).then_some(())?;
    scene.trust(trust, own.into_iter());
    Some(Row { var, value: &head[target.len() + 1..head.len() - usize::from(scene.style.is_c())] })
}

/// Whether a subscript can be written out several times.
fn is_pure(scene: &Scene, subscript: &[Token], rows: &[Row]) -> bool {
    let is_plain = |token: &Token| {
        token.is_word() || token.text.parse::<u32>().is_ok() || ["+", "-", "*"].contains(&token.key.as_str())
    };
    subscript.iter().all(is_plain) && !rows.iter().any(|row| scene.mentions(subscript, scene.name(row.var)))
}

/// Whether a subscript can stand for the counter in arithmetic and in comparisons.
fn has_type_of(scene: &Scene, subscript: &[Token], level: &Level, around: StmtId) -> bool {
    let vars = &scene.program.vars;
    let named: Vec<VarId> = subscript.iter().flat_map(|token| scene.vars_named(&token.key, around)).collect();
    named.iter().all(|&var| vars[var].ty == vars[level.var].ty)
        && (!named.is_empty() || vars[level.var].ty == Type::INT)
}

/// An expression with another value for its counter.
fn value_at(scene: &Scene, value: &[Token], counter: &str, at: &Sum) -> String {
    let mut tokens = value.to_vec();
    for found in references(value, &scene.key(counter), !scene.style.is_c()).into_iter().rev() {
        let start = found.range.start;
        let opens = start > 0 && (value[start - 1].nesting() > 0 || value[start - 1].is(","));
        let closes =
            value.get(start + 1).is_some_and(|next| next.nesting() < 0 || [",", "+", "-"].contains(&next.key.as_str()));
        let is_safe = opens && closes && !value[..start].iter().any(|token| scene.macros.defines(&token.text));
        scene.style.replace(
            &mut tokens,
            start..start + 1,
            &if is_safe { at.to_string().replace(" + ", "+").replace(" - ", "-") } else { at.operand() },
        );
    }
    flat(&tokens)
}

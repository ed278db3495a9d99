//! Finds what the statements of a text were lowered to.

use super::code::{Kind, Macros, Node};
use crate::ir::{Program, StmtId, StmtKind};

/// Gives each loop among `nodes` its counterpart below `stmts`. `None` if they do not pair up.
pub fn match_loops(program: &Program, macros: &Macros, stmts: &[StmtId], nodes: &mut [Node]) -> Option<()> {
    let all = stmts.iter().flat_map(|&stmt| program.subtree(stmt));
    let mut loops = all.filter(|(_, stmt)| stmt.as_loop().is_some_and(|found| !found.is_implicit));
    if let ([node], &[stmt]) = (&mut *nodes, stmts)
        && node.kind == Kind::Branch
    {
        node.lowered = Some(stmt);
    }
    let mut is_matched = true;
    for node in nodes {
        node.walk_mut(&mut |node| {
            if node.kind == Kind::Loop || node.kind == Kind::Other && node.starts_with("do") {
                node.stmt = loops.next().filter(|(_, stmt)| stmt.span.line == node.line()).map(|(id, _)| id);
                is_matched &= node.stmt.is_some();
            }
            match_bodies(program, macros, node);
        });
    }
    (is_matched && loops.next().is_none()).then_some(())
}

/// Pairs the statements in a loop or a branch by their order, which also tells apart those that share a line.
fn match_bodies(program: &Program, macros: &Macros, node: &mut Node) {
    let test = node.lowered.filter(|&id| matches!(program.stmts[id].kind, StmtKind::If(_)));
    let has_plain_else = node.parts.last().is_some_and(|last| last.head.len() <= 2) && node.parts.len() == 2;
    let (blocks, skipped) = match (node.kind, node.stmt, test) {
        // A loop without a counter starts with its test.
        (Kind::Loop, Some(id), _) => (vec![id.next()], usize::from(program.stmts[id].counter().is_none())),
        (Kind::Branch, _, Some(id)) => (program.branches(id)[..=usize::from(has_plain_else)].to_vec(), 0),
        _ => return,
    };
    for (part, block) in node.parts.iter_mut().zip(blocks) {
        let is_written = |&id: &StmtId| !matches!(program.stmts[id].kind, StmtKind::Label(_));
        let mut children: Vec<StmtId> = program.children(block).skip(skipped).filter(is_written).collect();
        let is_empty = |id: &mut StmtId| program.subtree(*id).all(|(_, stmt)| matches!(stmt.kind, StmtKind::Block));
        while children.len() > part.body.len() && children.pop_if(is_empty).is_some() {}
        // A macro may stand for any number of statements.
        let agrees = |(inner, &id): (&Node, &StmtId)| {
            program.stmts[id].span.line == inner.line()
                && (children.len() == 1 || !macros.defines(&inner.head()[0].text))
        };
        if children.len() == part.body.len() && part.body.iter().zip(&children).all(agrees) {
            part.body.iter_mut().zip(children).for_each(|(inner, id)| inner.lowered = Some(id));
        }
    }
}

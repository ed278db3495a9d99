//! Ties written statements to those that they were lowered to, by the byte at which both start.

use rustc_hash::FxHashMap;

use super::code::{Kind, Node};
use crate::ir::{Program, StmtId, StmtKind};
use crate::source::SourceFile;

/// `None` if a macro hides one of the loops below `stmts`.
pub fn match_statements(program: &Program, file: &SourceFile, stmts: &[StmtId], nodes: &mut [Node]) -> Option<()> {
    // The outermost statement that starts at each byte, and the loop.
    let (mut outermost, mut loops) = (FxHashMap::default(), FxHashMap::default());
    for (id, stmt) in stmts.iter().flat_map(|&stmt| program.subtree(stmt)) {
        let start = stmt.anchor.bytes().map(|(_, bytes)| bytes.start as u32);
        if stmt.as_loop().is_some_and(|found| !found.is_implicit) && loops.insert(start?, id).is_some() {
            return None;
        }
        // A loop's or a branch's own block may have the bytes of any statement near it.
        let is_body = stmt.parent.is_some_and(|parent| !matches!(program.stmts[parent].kind, StmtKind::Block));
        if let Some(start) = start.filter(|_| !is_body && !matches!(stmt.kind, StmtKind::Label(_))) {
            outermost.entry(start).or_insert(id);
        }
    }
    let mut is_matched = true;
    for node in nodes {
        node.walk_mut(&mut |node| {
            let start = node.head()[0].offset(file);
            (node.stmt, node.lowered) = (loops.remove(&start), outermost.get(&start).copied());
            is_matched &=
                node.stmt.is_some() == (node.kind == Kind::Loop || node.kind == Kind::Other && node.starts_with("do"));
        });
    }
    (is_matched && loops.is_empty()).then_some(())
}

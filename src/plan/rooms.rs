//! The insertion points around a statement.

use crate::ir::{Point, Slot, StmtId};
use crate::plan::context::Context;

/// The statements on which directives before and after some code can hang.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Room {
    pub before: Option<StmtId>,
    pub after: Option<StmtId>,
}

pub fn room_at(context: Context, stmt: StmtId) -> Room {
    let site = context.facts.program.stmts[stmt].site;
    let is_free =
        (site.before.is_some() || site.after.is_some()) && context.claims.governing(context.facts, stmt).is_none();
    let takes_braces = site.before.is_some() && site.after.is_some();
    Room {
        before: (is_free && site.before.is_some() && (site.slot == Slot::Listed || takes_braces)).then_some(stmt),
        after: (is_free && site.after.is_some() && (site.slot != Slot::Sole || takes_braces)).then_some(stmt),
    }
}

impl Room {
    pub fn points(self) -> [Option<Point>; 2] {
        [self.before.map(Point::Before), self.after.map(Point::After)]
    }
}

//! Control flow: where jumps lead, and what can run after what.

use smallvec::{SmallVec, smallvec};

use super::{Expr, ExprKind, Program, StmtId, StmtKind};

/// The moment before a statement starts, or after it has ended normally.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    Before(StmtId),
    After(StmtId),
}

impl Point {
    pub fn stmt(self) -> StmtId {
        let (Self::Before(stmt) | Self::After(stmt)) = self;
        stmt
    }
}

impl Program {
    /// The edges of the control-flow graph. The procedure's end has none.
    pub fn successors(&self, point: Point) -> SmallVec<[Point; 2]> {
        let iterate = |id: StmtId| match self.stmts[id].counter() {
            Some(_) => smallvec![Point::Before(id.next()), Point::After(id)],
            None => smallvec![Point::Before(id.next())],
        };
        match point {
            Point::Before(id) => match &self.stmts[id].kind {
                StmtKind::Block if id.next() < self.stmts[id].end => smallvec![Point::Before(id.next())],
                StmtKind::If(_) => self.branches(id).into_iter().map(Point::Before).collect(),
                StmtKind::Loop(_) if self.surely_iterates(id) => smallvec![Point::Before(id.next())],
                StmtKind::Loop(_) => iterate(id),
                StmtKind::Goto(label) => smallvec![Point::After(self.labels[*label])],
                StmtKind::Return(_) => self.procs[self.stmts[id].proc].root().map(Point::After).into_iter().collect(),
                _ => smallvec![Point::After(id)],
            },
            Point::After(id) => {
                let Some(parent) = self.stmts[id].parent else { return SmallVec::new() };
                match self.stmts[parent].kind {
                    StmtKind::Block if self.stmts[id].end < self.stmts[parent].end => {
                        smallvec![Point::Before(self.stmts[id].end)]
                    }
                    StmtKind::Loop(_) => iterate(parent),
                    _ => smallvec![Point::After(parent)],
                }
            }
        }
    }

    /// Whether a loop's constant bounds give it an iteration in every build.
    fn surely_iterates(&self, stmt: StmtId) -> bool {
        let Some(counter) = self.stmts[stmt].counter().filter(|counter| counter.test.is_none()) else { return false };
        let is_configurable =
            |part: &Expr| matches!(part.kind, ExprKind::Constant(id) if self.constants[id].configurable);
        let value = |bound: &Expr| self.constant_value(bound).filter(|_| !bound.any(is_configurable));
        let bounds = value(&counter.start).zip(value(&counter.limit)).zip(value(&counter.step));
        bounds.is_some_and(|((start, limit), step)| if step > 0 { start <= limit } else { step < 0 && start >= limit })
    }

    /// The jumps among the statements `first..end` that lead out of them.
    pub fn jumps_out(&self, first: StmtId, end: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        (first.0..end.0).map(StmtId).filter(move |&id| match self.stmts[id].kind {
            StmtKind::Goto(label) => !(first..end).contains(&self.labels[label]),
            StmtKind::Return(_) => true,
            _ => false,
        })
    }

    /// Whether a jump from elsewhere leads into the statements `first..end`.
    pub fn is_jumped_into(&self, first: StmtId, end: StmtId) -> bool {
        let has_label = (first.0..end.0).any(|id| matches!(self.stmts[StmtId(id)].kind, StmtKind::Label(_)));
        has_label
            && self.statements_of(self.stmts[first].proc).any(|(id, stmt)| {
                matches!(stmt.kind, StmtKind::Goto(label) if !(first..end).contains(&id) && (first..end).contains(&self.labels[label]))
            })
    }

    /// A jump that ends a loop before its counter does.
    pub fn early_exit(&self, stmt: StmtId) -> Option<StmtId> {
        self.jumps_out(stmt.next(), self.stmts[stmt].end).next()
    }

    /// A jump into the body of a loop from outside it. No analysis accepts one.
    pub fn jump_into_loop(&self, root: StmtId) -> Option<StmtId> {
        let enters =
            |from, label| self.enclosing_loop(self.labels[label]).is_some_and(|target| !self.contains(target, from));
        self.subtree(root)
            .find(|(id, stmt)| matches!(stmt.kind, StmtKind::Goto(label) if enters(*id, label)))
            .map(|(id, _)| id)
    }

    /// Whether `jump` goes up to a label that may already have run.
    pub fn is_backward_jump(&self, jump: StmtId) -> bool {
        let StmtKind::Goto(label) = self.stmts[jump].kind else { return false };
        let target = self.labels[label];
        target < jump && self.stmts[target].as_loop().is_none()
    }
}

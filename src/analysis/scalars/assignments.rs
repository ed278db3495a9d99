//! What becomes of the values that statements give to scalar variables.

use super::ScalarFacts;
use crate::ir::{StmtId, StmtKind, VarId};

impl ScalarFacts<'_> {
    /// Whether the value that a loop leaves in a scalar may be read.
    pub fn is_read_after(&self, var: VarId, stmt: StmtId) -> bool {
        !self.program.is_declared_in(var, stmt) && self.liveness.is_live_after(self.program.vars[var].object, stmt)
    }

    /// Whether an iteration may read a value that a scalar had before it.
    pub fn is_carried(&self, var: VarId, stmt: StmtId) -> bool {
        !self.program.is_declared_in(var, stmt.next())
            && self.liveness.is_live_at_iteration_start(self.program.vars[var].object, stmt)
    }

    /// Whether the only older value of a scalar that an iteration can read is the one from before the loop.
    pub fn reads_only_first_value(&self, var: VarId, stmt: StmtId) -> bool {
        super::paths::reads_only_first_value(self.program, var, stmt)
    }

    pub fn surely_sets(&self, var: VarId, stmt: StmtId) -> bool {
        Exposure { facts: self, var, is_read: false, has_jumped: false }.sets(stmt)
    }

    /// Whether statements that follow each other may read the value that a scalar had before them.
    pub fn reads_before_setting(&self, var: VarId, stmts: &[StmtId]) -> bool {
        let mut all = stmts.iter().flat_map(|&stmt| self.program.subtree(stmt));
        let has_jumped = all.any(|(id, _)| self.program.is_backward_jump(id));
        let mut exposure = Exposure { facts: self, var, is_read: false, has_jumped };
        stmts.iter().any(|&stmt| exposure.sets(stmt));
        exposure.is_read
    }
}

/// Follows statements up to one that surely sets a variable, and notes a read on the way.
struct Exposure<'a> {
    facts: &'a ScalarFacts<'a>,
    var: VarId,
    is_read: bool,
    /// After a jump, an assignment may be passed over.
    has_jumped: bool,
}

impl Exposure<'_> {
    /// Whether a statement surely sets the variable.
    fn sets(&mut self, id: StmtId) -> bool {
        let (program, stmt) = (self.facts.program, &self.facts.program.stmts[id]);
        let object = program.vars[self.var].object;
        let is_it = |var: Option<VarId>| var.is_some_and(|var| program.vars[var].object == object);
        stmt.walk_exprs(&mut |expr| self.is_read |= is_it(expr.as_scalar()));
        self.has_jumped |= matches!(stmt.kind, StmtKind::Goto(_));
        match stmt.kind {
            _ if is_it(stmt.assigned_scalar()) && !self.has_jumped => true,
            StmtKind::Block => program.children(id).any(|child| self.sets(child)),
            StmtKind::If(_) => program.branches(id).map(|branch| self.sets(branch)) == [true; 2] && !self.has_jumped,
            StmtKind::Loop(_) => {
                // The body of a loop sees the value that its header gives.
                _ = is_it(stmt.assigned_scalar()) || self.sets(id.next());
                false
            }
            _ => false,
        }
    }
}

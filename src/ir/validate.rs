//! Checks what the analyses take for granted about a program. Debug builds run it on all that the front ends make.
//!
//! - Each id is that of something in the program.
//! - A procedure's statements are one tree, numbered in preorder. An `If` has two blocks, a loop has one, and only
//!   blocks have other children.
//! - A jump leads to its label, or past the loop that has it, within its procedure.
//! - A counter is an integer, an address is a pointer, and a whole variable has no subscripts.

use super::{Arena, Callee, Expr, ExprKind, Id, LabelId, Place, ProcId, Program, StmtId, StmtKind, Type};

type Checked = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn exists<I: Id, T>(id: I, arena: &Arena<I, T>) -> Checked {
    require(id.index() < arena.count(), "an id stands for nothing")
}

impl Program {
    /// Describes the first fault, if there is one.
    pub fn validate(&self) -> Result<(), String> {
        for (id, var) in self.vars.iter() {
            let checked = exists(var.object, &self.objects)
                .and_then(|()| var.path.iter().try_for_each(|path| self.check_place(&path.place)));
            checked.map_err(|fault| format!("variable {}: {fault}", self.show_var(id)))?;
        }
        for (id, proc) in self.procs.iter() {
            self.check_proc(id).map_err(|fault| format!("procedure {}: {fault}", proc.name))?;
        }
        // The other checks walk the trees.
        for check in [Self::check_links, Self::check_children, Self::check_operands] {
            for (id, stmt) in self.stmts.iter() {
                check(self, id).map_err(|fault| format!("statement s{} on line {}: {fault}", id.0, stmt.span.line))?;
            }
        }
        Ok(())
    }

    fn check_proc(&self, id: ProcId) -> Checked {
        let proc = &self.procs[id];
        proc.params.iter().chain(&proc.locals).chain(&proc.paths).try_for_each(|&var| exists(var, &self.vars))?;
        require(proc.paths.iter().all(|&var| self.vars[var].path.is_some()), "a variable is listed as a path")?;
        let Some(root) = proc.root() else { return Ok(()) };
        exists(proc.unit, &self.units)?;
        exists(root, &self.stmts)?;
        require(self.stmts[root].parent.is_none() && self.stmts[root].proc == id, "its body is not its own")
    }

    fn check_links(&self, id: StmtId) -> Checked {
        let stmt = &self.stmts[id];
        exists(stmt.proc, &self.procs)?;
        require(id < stmt.end && stmt.end <= self.stmts.next_id(), "its end is out of range")?;
        let Some(parent) = stmt.parent else { return Ok(()) };
        require(parent < id && stmt.end <= self.stmts[parent].end, "it lies outside its parent")?;
        require(self.stmts[parent].proc == stmt.proc, "its parent is in another procedure")
    }

    fn check_children(&self, id: StmtId) -> Checked {
        require(self.children(id).all(|child| self.stmts[child].parent == Some(id)), "a child has another parent")?;
        let blocks = match self.stmts[id].kind {
            StmtKind::Block => return Ok(()),
            StmtKind::If(_) => 2,
            StmtKind::Loop(_) => 1,
            _ => 0,
        };
        require(self.children(id).count() == blocks, "it has the wrong number of children")?;
        require(self.children(id).all(|child| matches!(self.stmts[child].kind, StmtKind::Block)), "a child is no block")
    }

    fn check_operands(&self, id: StmtId) -> Checked {
        let stmt = &self.stmts[id];
        let mut checked = stmt.target().map_or(Ok(()), |place| self.check_place(place));
        stmt.walk_exprs(&mut |expr| checked = checked.and_then(|()| self.check_expr(expr)));
        checked?;
        if let Some(counter) = stmt.counter() {
            exists(counter.var, &self.vars)?;
            require(self.vars[counter.var].ty.is_integer(), "its counter is no integer")?;
        }
        match &stmt.kind {
            StmtKind::Declare(var) => exists(*var, &self.vars),
            StmtKind::Goto(label) => self.check_jump(id, *label),
            StmtKind::Call(call) => match call.callee {
                Callee::Procedure(callee) => exists(callee, &self.procs),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn check_jump(&self, jump: StmtId, label: LabelId) -> Checked {
        exists(label, &self.labels)?;
        exists(self.labels[label], &self.stmts)?;
        let target = &self.stmts[self.labels[label]];
        let has_label = match &target.kind {
            StmtKind::Label(own) => *own == label,
            StmtKind::Loop(found) => found.exit == label,
            _ => false,
        };
        require(has_label && target.proc == self.stmts[jump].proc, "its label is not in its procedure")
    }

    /// Leaves the operands to the caller.
    fn check_expr(&self, expr: &Expr) -> Checked {
        match &expr.kind {
            ExprKind::Constant(constant) => exists(*constant, &self.constants),
            ExprKind::Procedure(proc) => exists(*proc, &self.procs),
            ExprKind::Output(param) => exists(*param, &self.vars),
            ExprKind::Load(place) => self.check_place(place),
            ExprKind::Address(place) => {
                require(expr.ty == Type::Pointer, "an address is no pointer")?;
                self.check_place(place)
            }
            _ => Ok(()),
        }
    }

    fn check_place(&self, place: &Place) -> Checked {
        place.base_var().into_iter().chain(place.path).try_for_each(|var| exists(var, &self.vars))?;
        place.record.into_iter().try_for_each(|record| exists(record, &self.records))?;
        require(place.path.is_none_or(|var| self.vars[var].path.is_some()), "a place has a variable as its path")?;
        let is_bare = place.base_var().is_some() && place.subscripts.is_empty();
        require(!place.is_whole || is_bare, "a part is marked as a whole variable")
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Body, Draft, Proc, Unit, VarId};
    use super::*;
    use crate::source::Span;

    fn draft(kind: StmtKind, children: Vec<Draft>) -> Draft {
        Draft::new(kind, Span::default(), 0..0, children)
    }

    fn program_of(statement: Draft) -> Program {
        let mut program = Program::default();
        program.units.push(Unit::default());
        program.labels.push(StmtId::default());
        let proc = program.procs.push(Proc::default());
        let root = program.add_statements(proc, None, draft(StmtKind::Block, vec![statement]));
        program.procs[proc].body = Body::Statements(root);
        program
    }

    #[track_caller]
    fn assert_fault(program: &Program, fault: &str) {
        assert_eq!(program.validate(), Err(format!("statement s1 on line 0: {fault}")));
    }

    #[test]
    fn an_if_needs_two_blocks() {
        let with_blocks = |count| {
            let blocks = (0..count).map(|_| draft(StmtKind::Block, Vec::new())).collect();
            program_of(draft(StmtKind::If(Expr::int(1)), blocks))
        };
        assert_eq!(with_blocks(2).validate(), Ok(()));
        assert_fault(&with_blocks(1), "it has the wrong number of children");
    }

    #[test]
    fn a_jump_needs_its_label() {
        let program = program_of(draft(StmtKind::Goto(LabelId(0)), Vec::new()));
        assert_fault(&program, "its label is not in its procedure");
    }

    #[test]
    fn ids_and_ends_are_in_range() {
        let mut program = program_of(draft(StmtKind::Declare(VarId(7)), Vec::new()));
        assert_fault(&program, "an id stands for nothing");
        program.stmts[StmtId(1)].end = StmtId(9);
        assert_fault(&program, "its end is out of range");
    }
}

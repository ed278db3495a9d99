//! The code that the user lets a plan move.

use crate::analysis::{Code, Reason};
use crate::ir::StmtId;
use crate::plan::context::Context;
use crate::plan::options::Selector;
use crate::source::{Error, Result};

impl Context<'_> {
    fn selects(self, selector: &Selector, id: StmtId) -> bool {
        let (program, stmt) = (self.facts.program, &self.facts.program.stmts[id]);
        match selector {
            Selector::Procedure(name) => {
                stmt.parent.is_none() && program.procs[stmt.proc].name.eq_ignore_ascii_case(name)
            }
            Selector::Loop(file, line) => {
                stmt.span.file == *file && program.users_line(stmt.span) == *line && stmt.parent.is_some()
            }
        }
    }

    pub fn check_scope(self, stmt: StmtId) -> std::result::Result<(), Reason> {
        let (program, scope) = (self.facts.program, &self.options.scope);
        let around = || program.ancestors(stmt).chain([stmt]);
        let is_wanted =
            |only: &Vec<Selector>| only.iter().any(|selector| around().any(|id| self.selects(selector, id)));
        let touches = |selector: &Selector| {
            around().chain(program.subtree(stmt).map(|(id, _)| id)).any(|id| self.selects(selector, id))
        };
        match scope.only.as_ref().is_none_or(is_wanted) && !scope.skipped.iter().any(touches) {
            true => Ok(()),
            false => Err(Reason::new(Code::Skipped, program.stmts[stmt].span, "you left it out of this run")),
        }
    }

    pub fn check_selectors(self) -> Result<()> {
        let program = self.facts.program;
        let is_loop_or_body =
            |id: &StmtId| program.stmts[*id].as_loop().is_some() || program.stmts[*id].parent.is_none();
        let is_unmatched = |(selector, _): &&(Selector, String)| {
            !program.stmts.ids().filter(is_loop_or_body).any(|id| self.selects(selector, id))
        };
        match self.options.scope.required.iter().find(is_unmatched).filter(|_| program.origins.is_empty()) {
            Some((_, text)) => Err(Error::new(
                format!("`{text}` is neither a function nor the first line of a loop"),
                "`genacc explain` lists the loops",
            )),
            None => Ok(()),
        }
    }
}

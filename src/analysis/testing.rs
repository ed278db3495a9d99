//! What the unit tests share: the facts of a few lines of C, and the things in them by name and line.

use super::Facts;
use super::values::Run;
use crate::algebra::Sym;
use crate::front::read_text;
use crate::ir::{ProcId, Program, StmtId, VarId};

pub fn program_of(source: &str) -> Program {
    read_text("main.c", source).0
}

/// The last variable with a name.
pub fn var(program: &Program, name: &str) -> VarId {
    program.vars.iter().rfind(|(_, var)| var.name == name).unwrap().0
}

pub fn proc(program: &Program, name: &str) -> ProcId {
    program.procs.iter().find(|(_, proc)| proc.name == name).unwrap().0
}

/// The outermost loop that starts on a line.
pub fn loop_on(program: &Program, line: u32) -> StmtId {
    program.loops().find(|(id, _)| program.stmts[*id].span.line == line).unwrap().0
}

pub fn run_on<'a>(facts: &'a Facts, line: u32) -> &'a Run {
    facts.values.run_of(loop_on(facts.program, line)).unwrap()
}

/// The root through which the loop on a line first accesses an array or a pointer.
pub fn root_in(facts: &Facts, line: u32, name: &str) -> Sym {
    let mut accesses = facts.values.accesses_in(run_on(facts, line)).iter();
    let is_named = |var: VarId| facts.program.vars[var].name == name;
    accesses.find(|access| !access.is_scalar && access.name.is_some_and(is_named)).unwrap().root
}

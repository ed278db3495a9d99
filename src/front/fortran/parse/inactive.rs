//! Code that the preprocessor leaves out of this build.

use super::Parser;
use crate::front::fortran::syntax::{Action, Control, Statement, Term};
use crate::front::fortran::text::Inactive;

/// The statement that stands for a branch. It has room only if the branch runs straight through and moves no storage.
pub fn statement(block: Inactive) -> Statement {
    let (mut parser, mut declarations, mut body) = (Parser::new(block.items, &[]), Vec::new(), Vec::new());
    while !parser.is_at_unit_end() {
        parser.item(&mut declarations, &mut body);
    }
    let is_understood = parser.items.is_empty() && parser.unit.problem.is_none();
    let (mut is_straight, mut assigned, mut may_assign_any) =
        (is_understood && declarations.is_empty(), Vec::new(), !is_understood);
    for statement in &body {
        statement.walk(&mut |inner| {
            is_straight &= inner.jumps.is_empty() && runs_straight_through(&inner.action);
            match &inner.action {
                Action::Assign(Term::Path(parts), _) => assigned.push(parts[0].name.clone()),
                Action::Do(Control::Counted(range), _) => assigned.push(range.name.clone()),
                action => may_assign_any |= matches!(action, Action::Call(_) | Action::InputOutput("read", ..)),
            }
        });
    }
    let assigned = if may_assign_any { block.names.clone() } else { assigned };
    let site = if is_straight { block.site } else { Default::default() };
    Statement { site, ..Statement::new(block.at, Action::Inactive { names: block.names, assigned }) }
}

fn runs_straight_through(action: &Action) -> bool {
    match action {
        Action::Call(parts) => parts[0].name != "move_alloc",
        Action::Cycle(_) | Action::Exit(_) | Action::Return(_) | Action::Entry(_) => false,
        Action::Allocate(_) | Action::Deallocate(_) | Action::Nullify(_) | Action::Point(..) => false,
        _ => true,
    }
}

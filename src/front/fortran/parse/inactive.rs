//! Code that only another build has.

use super::Parser;
use crate::front::fortran::syntax::{Action, Arm, Control, LeftOut, Statement, Term};
use crate::front::fortran::text::{Inactive, InactiveSource};

const MOVING_WORDS: [&str; 4] = ["allocate", "deallocate", "nullify", "move_alloc"];

/// The statement that stands for some code, then a branch for each jump out of it.
/// It has room only if it runs straight through and moves no storage.
pub fn statements(block: Inactive) -> Vec<Statement> {
    let Inactive { at, source, names, items, hides_statements, site } = block;
    let (mut parser, mut declarations, mut body) = (Parser::new(items, &[]), Vec::new(), Vec::new());
    while !parser.is_at_unit_end() {
        parser.item(&mut declarations, &mut body);
    }
    if source == InactiveSource::Header && body.is_empty() && !hides_statements {
        return Vec::new();
    }
    let is_understood = parser.items.is_empty() && parser.unit.problem.is_none();
    let mentions = |words: &[&str]| hides_statements && names.iter().any(|name| words.contains(&name.as_str()));
    let (mut assigned, mut labels, mut has_entry) = (Vec::new(), Vec::new(), false);
    let (mut may_change_any, mut moves_storage) = (!is_understood || hides_statements, mentions(&MOVING_WORDS));
    let mut references = Vec::new();
    for statement in &body {
        statement.walk(&mut |inner| {
            references.push(names_referred_to(&inner.action));
            labels.extend(inner.label.into_iter().chain(inner.end_label));
            match &inner.action {
                Action::Assign(Term::Path(parts), _) => assigned.push(parts[0].name.clone()),
                Action::Do(Control::Counted(range), _) => assigned.push(range.name.clone()),
                Action::Allocate(_) | Action::Deallocate(_) | Action::Nullify(_) | Action::Point(..) => {
                    moves_storage = true
                }
                Action::Call(parts) if parts[0].name == "move_alloc" => moves_storage = true,
                Action::InputOutput("read", _, items) => {
                    may_change_any = true;
                    assigned.extend(items.iter().filter_map(Term::as_name).map(String::from));
                }
                Action::Call(_) => may_change_any = true,
                Action::Entry(_) => has_entry = true,
                _ => {}
            }
        });
    }
    let outward = body.iter().flat_map(|statement| &statement.jumps).filter(|label| !labels.contains(label));
    let mut jumps: Vec<Action> = outward.map(|&label| Action::Goto(label)).collect();
    add_exits(&body, &mut Vec::new(), &mut jumps);
    if mentions(&["return", "goto"]) {
        jumps.push(Action::Return(None));
    }
    let is_whole = is_understood && declarations.is_empty() && !has_entry;
    let is_straight = is_whole && jumps.is_empty() && !moves_storage && !mentions(&["exit", "cycle"]);
    let action = Action::Inactive(LeftOut { source, names, assigned, references, may_change_any, moves_storage });
    let own = Statement { site: if is_straight { site } else { Default::default() }, ..Statement::new(at, action) };
    let branch = |jump: Action| {
        let arm = Arm { at, tests: vec![Term::Star], ty: None, body: vec![Statement::new(at, jump)] };
        Statement::new(at, Action::If(vec![arm], None))
    };
    [own].into_iter().chain(jumps.into_iter().map(branch)).collect()
}

fn names_referred_to(action: &Action) -> Vec<String> {
    let mut names = Vec::new();
    match action {
        Action::Assign(_, value) => value.for_each_name(&mut |name| names.push(name.clone())),
        Action::Call(parts) => {
            names.extend(parts.iter().map(|part| part.name.clone()));
            for argument in parts.iter().flat_map(|part| part.lists.iter().flatten()) {
                argument.value.for_each_name(&mut |name| names.push(name.clone()));
            }
        }
        _ => {}
    }
    names
}

/// Adds each RETURN, and each CYCLE or EXIT whose construct is not among `statements`. `open` has those around them.
fn add_exits<'a>(statements: &'a [Statement], open: &mut Vec<&'a Statement>, jumps: &mut Vec<Action>) {
    for statement in statements {
        let is_outside = |name: &Option<String>| {
            !open.iter().any(|around| {
                if name.is_some() { around.name == *name } else { matches!(around.action, Action::Do(..)) }
            })
        };
        match &statement.action {
            Action::Return(_) => jumps.push(Action::Return(None)),
            Action::Cycle(name) if is_outside(name) => jumps.push(Action::Cycle(name.clone())),
            Action::Exit(name) if is_outside(name) => jumps.push(Action::Exit(name.clone())),
            _ => {}
        }
        open.push(statement);
        statement.action.bodies().into_iter().for_each(|body| add_exits(body, open, jumps));
        open.pop();
    }
}

/// The procedures that some words define.
pub fn defined_in(names: &[String]) -> impl Iterator<Item = &String> {
    names.windows(2).filter(|pair| matches!(&*pair[0], "subroutine" | "function" | "entry")).map(|pair| &pair[1])
}

//! The parser's tests, and a short notation for the trees that they expect.

mod bytes;
mod misreadings;
mod statements;

use std::path::Path;

use super::parse;
use crate::front::fortran::syntax::{Action, Argument, Control, Range, Statement, Term, Unit};
use crate::front::fortran::text::Text;
use crate::source::{Compiler, Flags, SourceFile};

/// The units of the first of some files.
fn units_of(files: &[(&str, &str)]) -> Vec<Unit> {
    let (folder, flags) = (tempfile::tempdir().unwrap(), Flags::default());
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let file = SourceFile::new(folder.path().join(files[0].0), files[0].1.into(), true);
    let text = Text::read(&file, &Compiler::new(Path::new("gcc"), &flags).unwrap(), &flags).unwrap();
    parse(text.items, &text.macros.integers).unwrap().units
}

/// A free-form subroutine with these statements.
fn subroutine(statements: &str) -> Unit {
    units_of(&[("a.f90", &format!("subroutine s\n{statements}\nend\n"))]).remove(0)
}

#[track_caller]
fn readable(unit: Unit) -> Unit {
    assert!(unit.problem.is_none(), "{:?} in\n{}", unit.problem, String::from_utf8_lossy(&unit.text));
    unit
}

#[track_caller]
fn check(statements: &str, expected: &str) {
    assert_eq!(show_body(&readable(subroutine(statements)).body), expected);
}

#[track_caller]
fn check_fixed(statements: &str, expected: &str) {
    let unit = units_of(&[("a.f", &format!("{statements}\n      END\n"))]).remove(0);
    assert_eq!(show_body(&readable(unit).body), expected);
}

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

/// Each operation stands in braces.
fn show(term: &Term) -> String {
    match term {
        Term::Int(value, _) => value.to_string(),
        Term::Real { value, .. } => format!("{value:?}"),
        Term::Text => "text".into(),
        Term::Star => "*".into(),
        Term::Label(label) => format!("*{label}"),
        Term::Path(parts) => joined(parts, "%", |part| {
            part.name.clone() + &joined(&part.lists, "", |list| format!("({})", show_arguments(list)))
        }),
        Term::Parentheses(inner) => format!("({})", show(inner)),
        Term::Operation(name, operands, _) if operands.len() == 1 => format!("{{{name}{}}}", show(&operands[0])),
        Term::Operation(name, operands, _) => format!("{{{}}}", joined(operands, name, show)),
        Term::Constructor(items) => format!("[{}]", joined(items, ",", show)),
        Term::Sized(_, lengths) => format!("sized({})", joined(lengths, ",", show)),
        Term::ImpliedDo(items, range) => format!("({} for {})", joined(items, ",", show), show_range(range)),
        Term::Triplet(parts) => joined(&parts[..], ":", |part| part.as_ref().map(show).unwrap_or_default()),
        _ => format!("{term:?}"),
    }
}

fn show_arguments(list: &[Argument]) -> String {
    joined(list, ",", |argument| match &argument.keyword {
        Some(keyword) => format!("{keyword}={}", show(&argument.value)),
        None => show(&argument.value),
    })
}

fn show_range(range: &Range) -> String {
    format!("{}={}..{}", range.name, show(&range.first), show(&range.last))
}

fn show_body(body: &[Statement]) -> String {
    joined(body, "; ", |statement| match &statement.action {
        Action::Assign(target, value) => format!("{}={}", show(target), show(value)),
        Action::Do(Control::Counted(range), body) => format!("do {} [{}]", show_range(range), show_body(body)),
        Action::Do(Control::Concurrent { ranges, mask, is_do }, body) => {
            let (keyword, mask) = (if *is_do { "concurrent" } else { "forall" }, mask.as_ref().map(show));
            format!("{keyword} {} {} [{}]", joined(ranges, ",", show_range), mask.unwrap_or_default(), show_body(body))
        }
        Action::If(arms, _) | Action::Where(arms) | Action::Select(_, arms) => {
            joined(arms, " ", |arm| format!("when {} [{}]", joined(&arm.tests, ",", show), show_body(&arm.body)))
        }
        Action::Call(parts) => {
            format!("call {}({})", parts[0].name, joined(&parts[0].lists, "", |list| show_arguments(list)))
        }
        Action::InputOutput(keyword, specifiers, items) => {
            format!("{keyword}({}) {}", show_arguments(specifiers), joined(items, ",", show))
        }
        Action::Allocate(arguments) => format!("allocate {}", show_arguments(arguments)),
        Action::ComputedGoto(selector, labels) => format!("goto {labels:?} by {}", show(selector)),
        other => format!("{other:?}"),
    })
}

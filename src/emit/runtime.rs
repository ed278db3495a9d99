//! The moves in C that no directive can make, as calls of the OpenACC runtime in `#ifdef _OPENACC` blocks.

use std::collections::BTreeMap;

use super::c::Printer;
use super::edits::Insertion;
use super::openacc::{Line, Rank};
use super::syntax::Syntax;
use crate::analysis::naming::Formula;
use crate::analysis::sections::Part;
use crate::cost::Direction;
use crate::ir::{Point, Program};
use crate::plan::{Move, MoveKind};
use crate::source::{C_CLOSING, C_OPENING, FileId};

const COUNTER: &str = "genacc_i";

/// A directive cannot map a member without its record, a table's rows, or a block of unknown size.
/// It also drops the update of a whole declared variable.
pub fn is_needed(program: &Program, moved: &Move) -> bool {
    program.vars[moved.section.var].path.is_some()
        || matches!(moved.section.part, Part::Rows(..) | Part::Element(_))
        || moved.kind == MoveKind::Attach
        || moved.kind == MoveKind::Refresh && moved.section.part == Part::Whole
}

pub fn lines(program: &Program, moves: &[&Move]) -> Vec<Line> {
    let mut blocks: BTreeMap<_, (Point, Vec<Vec<String>>)> = BTreeMap::new();
    for moved in moves {
        let rank = match moved.kind {
            MoveKind::Enter { .. } | MoveKind::Attach => Rank::Attach,
            MoveKind::Exit { .. } => Rank::Exit,
            _ => Rank::Update,
        };
        let key = (moved.point.stmt(), matches!(moved.point, Point::After(_)), rank);
        let calls = &mut blocks.entry(key).or_insert((moved.point, Vec::new())).1;
        let call = statement(program, moved);
        // A slot can be attached only once all blocks have entered.
        let attaches = |words: &Vec<String>| words.iter().any(|word| word.starts_with("acc_attach"));
        let position = calls.iter().position(|other| attaches(other) && !attaches(&call)).unwrap_or(calls.len());
        if !calls.contains(&call) {
            calls.insert(position, call);
        }
    }
    let block = |((_, _, rank), (point, calls)): ((_, _, Rank), (Point, Vec<Vec<String>>))| {
        enclosed(calls).map(move |words| (point, rank, words))
    };
    blocks.into_iter().flat_map(block).collect()
}

fn enclosed(lines: Vec<Vec<String>>) -> impl Iterator<Item = Vec<String>> {
    [vec![C_OPENING.into()]].into_iter().chain(lines).chain([vec![C_CLOSING.into()]])
}

fn statement(program: &Program, Move { kind, section, guard, .. }: &Move) -> Vec<String> {
    let (printer, name) = (Printer(program), &program.vars[section.var].name);
    let mut tests: Vec<String> = guard.iter().map(|test| printer.test(test)).collect();
    let mut words = Vec::new();
    let mut each = |first: &Formula, count: &Formula| {
        if count.0 == [(1, Vec::new())] {
            return format!("{name}[{}]", printer.formula(first, "long"));
        }
        words.push(format!("for (long {COUNTER} = 0; {COUNTER} < {}; {COUNTER}++)", printer.operand(count)));
        format!("{name}[{COUNTER}{}]", offset(printer, first))
    };
    let arguments = match &section.part {
        Part::Count(first, count) if *kind == MoveKind::Attach => format!("(void **)&{}", each(first, count)),
        Part::Count(first, count) => {
            format!("{name}{}, {} * sizeof *{name}", offset(printer, first), printer.operand(count))
        }
        Part::Rows(first, count, bytes) => {
            format!(
                "{}, {}",
                each(first, count),
                bytes.as_ref().map_or("1".into(), |bytes| printer.formula(bytes, "long"))
            )
        }
        Part::Element(_) => format!("{name}, 1"),
        _ => format!("&{name}, sizeof {name}"),
    };
    let function = match *kind {
        MoveKind::Enter { copies } => {
            if copies {
                "copyin"
            } else {
                "create"
            }
        }
        MoveKind::Exit { copies } => {
            if copies {
                "copyout"
            } else {
                "delete"
            }
        }
        MoveKind::Attach => "attach",
        MoveKind::Update { direction: Direction::ToHost, .. } => "update_self",
        _ => "update_device",
    };
    if matches!(kind, MoveKind::Update { if_present: true, .. } | MoveKind::Refresh) {
        tests.push(format!("acc_is_present({arguments})"));
    }
    let test = |(at, test): (usize, &String)| {
        let is_written = guard.get(at).is_some_and(|test| matches!(test, crate::plan::Test::Written(_)));
        let test = if is_written && tests.len() > 1 { format!("({test})") } else { test.clone() };
        format!("{}{test}{}", if at == 0 { "if (" } else { "" }, if at + 1 == tests.len() { ")" } else { " &&" })
    };
    tests.iter().enumerate().map(test).chain(words).chain([format!("acc_{function}({arguments});")]).collect()
}

fn offset(printer: Printer, first: &Formula) -> String {
    if first.0.is_empty() { String::new() } else { format!(" + {}", printer.operand(first)) }
}

/// The runtime's header, above the first function in each file that calls it.
pub fn includes(program: &Program, moves: &[&Move]) -> impl Iterator<Item = Insertion> {
    let mut lines: BTreeMap<FileId, u32> = BTreeMap::new();
    for stmt in moves.iter().map(|moved| &program.stmts[moved.point.stmt()]) {
        let proc = &program.procs[stmt.proc];
        let is_always_built = program.is_always_built(stmt.proc);
        let line = proc.directive_line.filter(|_| is_always_built && proc.span.file == stmt.span.file).unwrap_or(1);
        lines.entry(stmt.span.file).and_modify(|known| *known = line.min(*known)).or_insert(line);
    }
    lines.into_iter().flat_map(|(file, line)| {
        enclosed(vec![vec!["#include <openacc.h>".into()]]).map(move |words| Insertion {
            file,
            line,
            indent_like: line,
            words,
            syntax: Syntax::C,
        })
    })
}

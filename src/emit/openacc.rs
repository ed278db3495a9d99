//! A plan as OpenACC directives.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::edits::Insertion;
use super::expressions::Printer;
use crate::analysis::Reduction;
use crate::cost::Direction;
use crate::ir::{Point, ProcId, Program, Slot, StmtId};
use crate::plan::{Kernel, Level, Mapping, Move, MoveKind, Plan, SpreadLoop, Test};
use crate::source::Span;

/// The order of the lines at one side of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    OpeningBrace,
    Enter,
    Update,
    Exit,
    Scope,
    Loop,
    ClosingBrace,
}

/// Between two lines, statements end from the inside out, then start from the outside in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    After(Reverse<StmtId>),
    Before(StmtId),
}

/// A directive's clauses that hold lists, in order of first use.
#[derive(Default)]
struct Lists(Vec<(String, Vec<String>)>);

impl Lists {
    /// `opening` is the clause up to its first item, such as `copy(`.
    fn add(&mut self, opening: impl Into<String>, item: String) {
        let opening = opening.into();
        match self.0.iter_mut().find(|(known, _)| *known == opening) {
            Some((_, items)) if items.contains(&item) => {}
            Some((_, items)) => items.push(item),
            None => self.0.push((opening, vec![item])),
        }
    }

    fn words(self) -> impl Iterator<Item = String> {
        self.0.into_iter().flat_map(|(opening, items)| {
            let last = items.len() - 1;
            items.into_iter().enumerate().map(move |(at, item)| {
                format!("{}{item}{}", if at == 0 { &opening } else { "" }, if at == last { ")" } else { "," })
            })
        })
    }
}

/// All the lines that a plan adds, in the order in which they must stand.
pub fn insertions(program: &Program, plan: &Plan) -> Vec<Insertion> {
    let printer = Printer(program);
    let mut lines: Vec<(Point, Rank, Vec<String>)> = data_directives(printer, &plan.moves);
    let needs_braces = |&(point, rank, _): &(Point, Rank, _)| match point {
        Point::Before(stmt) => (rank != Rank::Scope && program.stmts[stmt].site.slot != Slot::Listed).then_some(stmt),
        Point::After(stmt) => (program.stmts[stmt].site.slot == Slot::Sole).then_some(stmt),
    };
    for stmt in lines.iter().filter_map(needs_braces).collect::<std::collections::BTreeSet<StmtId>>() {
        lines.push((Point::Before(stmt), Rank::OpeningBrace, vec!["{".into()]));
        lines.push((Point::After(stmt), Rank::ClosingBrace, vec!["}".into()]));
    }
    for kernel in &plan.kernels {
        lines.push((Point::Before(kernel.stmt()), Rank::Loop, kernel_directive(printer, kernel)));
        lines.extend(kernel.schedule.loops[1..].iter().map(|inner| {
            (Point::Before(inner.stmt), Rank::Loop, loop_words("#pragma acc loop", inner, Vec::new(), program))
        }));
    }
    lines.sort_by_key(|&(point, rank, _)| match point {
        Point::Before(stmt) => (Side::Before(stmt), rank),
        Point::After(stmt) => (Side::After(Reverse(stmt)), rank),
    });
    let placed = lines.into_iter().filter_map(|(point, _, words)| {
        let id = point.stmt();
        let stmt = &program.stmts[id];
        let line = if point == Point::Before(id) { stmt.site.before } else { stmt.site.after };
        Some(Insertion { file: stmt.span.file, line: line?, indent_like: stmt.span.line, words })
    });
    // A directive that names a routine must come before one that applies to the definition below it.
    let mut all: Vec<Insertion> =
        plan.routines.iter().flat_map(|&(callee, caller)| routine_directives(program, callee, caller)).collect();
    all.sort_by(|a, b| (a.file, a.line, &b.words).cmp(&(b.file, b.line, &a.words)));
    all.dedup();
    all.extend(placed);
    all.sort_by_key(|insertion| (insertion.file, insertion.line));
    all
}

fn data_directives(printer: Printer, moves: &[Move]) -> Vec<(Point, Rank, Vec<String>)> {
    let mut directives: BTreeMap<_, Lists> = BTreeMap::new();
    for Move { point, kind, section, guard } in moves {
        let (rank, name, clause, tail) = match *kind {
            MoveKind::Enter { copies } => (Rank::Enter, "enter data", if copies { "copyin(" } else { "create(" }, None),
            MoveKind::Exit { copies } => (Rank::Exit, "exit data", if copies { "copyout(" } else { "delete(" }, None),
            MoveKind::Scope(mapping) => (Rank::Scope, "data", data_clause(mapping), None),
            MoveKind::Update { direction, if_present } => (
                Rank::Update,
                "update",
                if direction == Direction::ToHost { "self(" } else { "device(" },
                if_present.then(|| "if_present".to_owned()),
            ),
        };
        let stmt = point.stmt();
        let tail: Vec<String> = tail.into_iter().chain(condition(printer, guard)).collect();
        // GCC refuses two sections of one array in one directive.
        let item = printer.section(section);
        let names_it = |lists: &Lists| {
            lists
                .0
                .iter()
                .flat_map(|(_, items)| items)
                .any(|other| *other != item && other.split('[').next() == item.split('[').next())
        };
        let key = |copy: usize| (stmt, *point == Point::After(stmt), rank, name, tail.clone(), copy);
        let copy = (0..).find(|&copy| !directives.get(&key(copy)).is_some_and(names_it)).unwrap_or(0);
        directives.entry(key(copy)).or_default().add(clause, item);
    }
    let finished = directives.into_iter().map(|((stmt, is_after, rank, name, tail, _), lists)| {
        let words = [format!("#pragma acc {name}")].into_iter().chain(lists.words()).chain(tail).collect();
        (if is_after { Point::After(stmt) } else { Point::Before(stmt) }, rank, words)
    });
    finished.collect()
}

fn data_clause(mapping: Mapping) -> &'static str {
    match mapping {
        Mapping::Copied { to_device: true, to_host: true } => "copy(",
        Mapping::Copied { to_device: true, to_host: false } => "copyin(",
        Mapping::Copied { to_device: false, to_host: true } => "copyout(",
        Mapping::Copied { to_device: false, to_host: false } => "create(",
        Mapping::Present => "present(",
    }
}

fn condition(printer: Printer, guard: &[Test]) -> Vec<String> {
    let last = guard.len().wrapping_sub(1);
    let word = |(at, test): (usize, &Test)| {
        format!("{}{}{}", if at == 0 { "if(" } else { "" }, printer.test(test), if at == last { ")" } else { " &&" })
    };
    guard.iter().enumerate().map(word).collect()
}

fn kernel_directive(printer: Printer, kernel: &Kernel) -> Vec<String> {
    let schedule = &kernel.schedule;
    let sizes =
        [("num_gangs", schedule.gangs), ("num_workers", schedule.workers), ("vector_length", schedule.vector_length)];
    let sizes = sizes.into_iter().filter_map(|(clause, size)| Some(format!("{clause}({})", size?))).collect();
    let (mut data, mut lists) = (kernel.data.iter().collect::<Vec<_>>(), Lists::default());
    data.sort_by_key(|(mapping, _)| *mapping);
    data.into_iter().for_each(|(mapping, section)| lists.add(data_clause(*mapping), printer.section(section)));
    let mut words = loop_words("#pragma acc parallel loop", &schedule.loops[0], sizes, printer.0);
    words.extend(lists.words().chain(condition(printer, &kernel.guard)));
    words
}

fn loop_words(name: &str, spread: &SpreadLoop, sizes: Vec<String>, program: &Program) -> Vec<String> {
    let levels = spread.levels.iter().map(|level| match level {
        Level::Gang => "gang",
        Level::Worker => "worker",
        Level::Vector => "vector",
    });
    let collapse = (!spread.collapsed.is_empty()).then(|| format!("collapse({})", spread.collapsed.len() + 1));
    let mut lists = Lists::default();
    spread.privates.iter().for_each(|&var| lists.add("private(", program.vars[var].name.clone()));
    for &(var, operation) in &spread.reductions {
        lists.add(format!("reduction({}:", operator(operation)), program.vars[var].name.clone());
    }
    [name].into_iter().chain(levels).map(str::to_owned).chain(collapse).chain(sizes).chain(lists.words()).collect()
}

fn operator(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::Sum => "+",
        Reduction::Product => "*",
        Reduction::Min => "min",
        Reduction::Max => "max",
        Reduction::And => "&&",
        Reduction::Or => "||",
        Reduction::BitAnd => "&",
        Reduction::BitOr => "|",
        Reduction::BitXor => "^",
    }
}

/// The directive on a routine's definition, and those that name it before a unit first uses it.
fn routine_directives(program: &Program, callee: ProcId, caller: ProcId) -> Vec<Insertion> {
    let above = |span: Span, name: String| Insertion {
        file: span.file,
        line: span.line,
        indent_like: span.line,
        words: vec![name, "seq".into()],
    };
    let routine = &program.procs[callee];
    let early_uses =
        [routine.unit, program.procs[caller].unit].map(|unit| *program.units[unit].early_uses.get(&callee)?);
    let named =
        early_uses.into_iter().flatten().map(|span| above(span, format!("#pragma acc routine({})", routine.name)));
    let own = routine.directive_line.map(|line| above(Span { line, ..routine.span }, "#pragma acc routine".into()));
    named.chain(own).filter(|_| !routine.is_user_routine).collect()
}

//! A plan as OpenACC directives.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::edits::Insertion;
use super::runtime;
use super::syntax::Syntax;
use crate::cost::Direction;
use crate::ir::{ObjectId, Point, ProcId, Program, Slot, StmtId};
use crate::plan::{Kernel, Level, Mapping, Move, MoveKind, Plan, SpreadLoop, Test};
use crate::source::{FileId, FortranFlags, Sources, Span};

/// The order of the lines at one side of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    OpeningBrace,
    EndOfKernel,
    EndOfScope,
    EnterHolder,
    Enter,
    Attach,
    Update,
    Exit,
    Holder,
    Scope,
    KernelHolder,
    KernelScope,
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

/// A line at one side of a statement.
pub type Line = (Point, Rank, Vec<String>);

struct Writer<'a> {
    program: &'a Program,
    syntaxes: BTreeMap<FileId, Syntax>,
}

/// All the lines that a plan adds, in the order in which they must stand.
pub fn insertions(program: &Program, plan: &Plan, sources: &Sources, flags: &FortranFlags) -> Vec<Insertion> {
    let writer =
        Writer { program, syntaxes: sources.given().map(|(id, file)| (id, Syntax::of(file, flags))).collect() };
    let (calls, directives): (Vec<&Move>, Vec<&Move>) = plan
        .moves
        .iter()
        .partition(|moved| writer.syntax_at(moved.point.stmt()) == Syntax::C && runtime::is_needed(program, moved));
    let mut lines: Vec<Line> = writer.data_directives(directives.into_iter(), false);
    lines.extend(runtime::lines(program, &calls));
    let needs_braces = |&(point, rank, _): &Line| match point {
        Point::Before(stmt) => (!matches!(rank, Rank::Holder | Rank::Scope)
            && program.stmts[stmt].site.slot != Slot::Listed)
            .then_some(stmt),
        Point::After(stmt) => (program.stmts[stmt].site.slot == Slot::Sole).then_some(stmt),
    };
    for stmt in lines.iter().filter_map(needs_braces).collect::<BTreeSet<StmtId>>() {
        lines.push((Point::Before(stmt), Rank::OpeningBrace, vec!["{".into()]));
        lines.push((Point::After(stmt), Rank::ClosingBrace, vec!["}".into()]));
    }
    for kernel in &plan.kernels {
        lines.extend(writer.data_directives(record_moves(program, kernel).iter(), true));
        lines.push((Point::Before(kernel.stmt()), Rank::Loop, writer.kernel_directive(kernel)));
        let syntax = writer.syntax_at(kernel.stmt());
        if program.stmts[kernel.stmt()].as_loop().is_none() && syntax != Syntax::C {
            lines.push((Point::After(kernel.stmt()), Rank::EndOfKernel, vec![syntax.directive("end parallel")]));
        }
        lines.extend(
            kernel.atomics.iter().map(|&stmt| {
                (Point::Before(stmt), Rank::Loop, vec![writer.syntax_at(stmt).directive("atomic update")])
            }),
        );
        let inner = kernel.schedule.loops[1..].iter();
        lines.extend(inner.map(|inner| (Point::Before(inner.stmt), Rank::Loop, writer.loop_words("loop", inner, &[]))));
    }
    lines.sort_by_key(|&(point, rank, _)| match point {
        Point::Before(stmt) => (Side::Before(stmt), rank),
        Point::After(stmt) => (Side::After(Reverse(stmt)), rank),
    });
    let placed = lines.into_iter().filter_map(|(point, _, words)| {
        let id = point.stmt();
        let stmt = &program.stmts[id];
        let line = if point == Point::Before(id) { stmt.site.before } else { stmt.site.after };
        Some(Insertion {
            file: stmt.span.file,
            line: line?,
            indent_like: stmt.span.line,
            words,
            syntax: writer.syntax_at(id),
        })
    });
    // A directive that names a routine must come before one that applies to the definition below it.
    let mut all: Vec<Insertion> =
        plan.routines.iter().flat_map(|&(callee, caller)| writer.routine_directives(callee, caller)).collect();
    all.sort_by(|a, b| (a.file, a.line, &b.words).cmp(&(b.file, b.line, &a.words)));
    all.dedup();
    all.splice(
        0..0,
        runtime::includes(program, &calls)
            .chain(plan.declared.iter().map(|&(line, object)| writer.declaration(line, object))),
    );
    all.extend(placed);
    all.sort_by_key(|insertion| (insertion.file, insertion.line));
    all
}

/// The constructs around a kernel that follows members. GCC crashes on a Fortran component in the kernel's own clauses.
fn record_moves(program: &Program, kernel: &Kernel) -> Vec<Move> {
    let components = kernel.data.iter().filter(|(_, section)| program.is_component(section.var));
    let all = kernel
        .holders
        .iter()
        .map(|section| (MoveKind::Holder { is_scoped: true }, section))
        .chain(components.map(|(mapping, section)| (MoveKind::Scope(*mapping), section)));
    all.map(|(kind, section)| Move {
        point: Point::Before(kernel.stmt()),
        kind,
        section: section.clone(),
        guard: kernel.guard.clone(),
    })
    .collect()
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

impl Writer<'_> {
    fn syntax_of(&self, file: FileId) -> Syntax {
        self.syntaxes.get(&file).copied().unwrap_or(Syntax::C)
    }

    fn syntax_at(&self, stmt: StmtId) -> Syntax {
        self.syntax_of(self.program.stmts[stmt].span.file)
    }

    fn declaration(&self, Span { file, line }: Span, object: ObjectId) -> Insertion {
        let syntax = self.syntax_of(file);
        let words = vec![
            syntax.directive("declare"),
            format!("{}{})", syntax.keyword("copyin("), self.program.objects[object].name),
        ];
        Insertion { file, line, indent_like: line, words, syntax }
    }

    fn data_directives<'m>(&self, moves: impl Iterator<Item = &'m Move>, is_kernels: bool) -> Vec<Line> {
        let mut directives: BTreeMap<_, Lists> = BTreeMap::new();
        for Move { point, kind, section, guard } in moves {
            let (stmt, syntax) = (point.stmt(), self.syntax_at(point.stmt()));
            let (rank, name, clause, tail) = match *kind {
                MoveKind::Enter { copies } => {
                    (Rank::Enter, "enter data", if copies { "copyin(" } else { "create(" }, None)
                }
                MoveKind::Exit { copies } => {
                    (Rank::Exit, "exit data", if copies { "copyout(" } else { "delete(" }, None)
                }
                MoveKind::Scope(mapping) => {
                    (if is_kernels { Rank::KernelScope } else { Rank::Scope }, "data", data_clause(mapping), None)
                }
                MoveKind::Holder { is_scoped: false } => (Rank::EnterHolder, "enter data", "create(", None),
                MoveKind::Holder { is_scoped: true } => {
                    (if is_kernels { Rank::KernelHolder } else { Rank::Holder }, "data", "copyin(", None)
                }
                MoveKind::Attach => (Rank::Attach, "enter data", "attach(", None),
                MoveKind::Refresh => (Rank::Update, "update", "device(", Some(syntax.keyword("if_present"))),
                MoveKind::Update { direction, if_present } => (
                    Rank::Update,
                    "update",
                    if direction == Direction::ToHost { "self(" } else { "device(" },
                    if_present.then(|| syntax.keyword("if_present")),
                ),
            };
            let tail: Vec<String> = tail.into_iter().chain(self.condition(syntax, guard)).collect();
            // GCC refuses two sections of one array in one directive.
            let item = syntax.section(self.program, section);
            // It also maps all that lies between two components of one record.
            let ends: &[char] = if name.ends_with(" data") { &['[', '(', '%'] } else { &['[', '('] };
            let names_it = |lists: &Lists| {
                lists
                    .0
                    .iter()
                    .flat_map(|(_, items)| items)
                    .any(|other| *other != item && other.split(ends).next() == item.split(ends).next())
            };
            let key = |copy: usize| (stmt, *point == Point::After(stmt), rank, name, tail.clone(), copy);
            let copy = (0..).find(|&copy| !directives.get(&key(copy)).is_some_and(names_it)).unwrap_or(0);
            directives.entry(key(copy)).or_default().add(syntax.keyword(clause), item);
        }
        let mut lines = Vec::new();
        for ((stmt, is_after, rank, name, tail, _), lists) in directives {
            let syntax = self.syntax_at(stmt);
            let words = [syntax.directive(name)].into_iter().chain(lists.words()).chain(tail).collect();
            lines.push((if is_after { Point::After(stmt) } else { Point::Before(stmt) }, rank, words));
            if name == "data" && syntax != Syntax::C {
                lines.push((Point::After(stmt), Rank::EndOfScope, vec![syntax.directive("end data")]));
            }
        }
        lines
    }

    fn condition(&self, syntax: Syntax, guard: &[Test]) -> Vec<String> {
        let word = |(at, test): (usize, &Test)| {
            let opening = syntax.keyword(if at == 0 { "if(" } else { "" });
            let closing = if at + 1 == guard.len() { ")".into() } else { format!(" {}", syntax.conjunction()) };
            match syntax.test(self.program, test) {
                text if guard.len() > 1 && matches!(test, Test::Written(_)) => format!("{opening}({text}){closing}"),
                text => format!("{opening}{text}{closing}"),
            }
        };
        guard.iter().enumerate().map(word).collect()
    }

    fn kernel_directive(&self, kernel: &Kernel) -> Vec<String> {
        let (schedule, syntax) = (&kernel.schedule, self.syntax_at(kernel.stmt()));
        let sizes = [
            ("num_gangs", schedule.gangs),
            ("num_workers", schedule.workers),
            ("vector_length", schedule.vector_length),
        ];
        let sizes: Vec<String> =
            sizes.into_iter().filter_map(|(clause, size)| Some(format!("{clause}({})", size?))).collect();
        let (mut data, mut lists) = (
            kernel.data.iter().filter(|(_, section)| !self.program.is_component(section.var)).collect::<Vec<_>>(),
            Lists::default(),
        );
        data.sort_by_key(|(mapping, _)| *mapping);
        for (mapping, section) in data {
            lists.add(syntax.keyword(data_clause(*mapping)), syntax.section(self.program, section));
        }
        let mut words = self.loop_words(
            if self.program.stmts[kernel.stmt()].as_loop().is_some() { "parallel loop" } else { "parallel" },
            &schedule.loops[0],
            &sizes,
        );
        words.extend(lists.words().chain(self.condition(syntax, &kernel.guard)));
        words
    }

    fn loop_words(&self, name: &str, spread: &SpreadLoop, sizes: &[String]) -> Vec<String> {
        let (vars, syntax) = (&self.program.vars, self.syntax_at(spread.stmt));
        let levels = spread.levels.iter().map(|level| match level {
            Level::Gang => "gang",
            Level::Worker => "worker",
            Level::Vector => "vector",
        });
        let collapse = (!spread.collapsed.is_empty()).then(|| format!("collapse({})", spread.collapsed.len() + 1));
        let mut lists = Lists::default();
        spread.privates.iter().for_each(|&var| lists.add(syntax.keyword("private("), vars[var].name.clone()));
        for &(var, operation) in &spread.reductions {
            lists.add(syntax.keyword(&format!("reduction({}:", syntax.reduction(operation))), vars[var].name.clone());
        }
        let clauses = levels.chain(collapse.as_deref()).chain(sizes.iter().map(String::as_str));
        [syntax.directive(name)]
            .into_iter()
            .chain(clauses.map(|clause| syntax.keyword(clause)))
            .chain(lists.words())
            .collect()
    }

    /// The directive on a routine's definition, and those that name it before a unit first uses it.
    fn routine_directives(&self, callee: ProcId, caller: ProcId) -> Vec<Insertion> {
        let (program, routine) = (self.program, &self.program.procs[callee]);
        let above = |span: Span, name: String| {
            let syntax = self.syntax_of(span.file);
            let words = vec![syntax.directive(&name), syntax.keyword("seq")];
            Insertion { file: span.file, line: span.line, indent_like: span.line, words, syntax }
        };
        let early_uses =
            [routine.unit, program.procs[caller].unit].map(|unit| *program.units[unit].early_uses.get(&callee)?);
        let named = early_uses.into_iter().flatten().map(|span| above(span, format!("routine({})", routine.name)));
        let own = routine.directive_line.map(|line| above(Span { line, ..routine.span }, "routine".into()));
        named.chain(own).filter(|_| !routine.is_user_routine).collect()
    }
}

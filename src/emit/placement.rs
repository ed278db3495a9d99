//! A plan as constructs, each with the line above which it stands.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::construct::{Call, Compute, Construct, Data, DataKind, Item, Spread};
use super::edits::Insertion;
use super::openacc::names_of;
use super::syntax::Syntax;
use super::{Dialect, runtime, sunway};
use crate::analysis::sections::Section;
use crate::cost::Direction;
use crate::ir::{Point, ProcId, Program, Slot, StmtId, VarId};
use crate::plan::{Kernel, Mapping, Move, MoveKind, Plan, SpreadLoop, Spreading, Test};
use crate::source::{FileId, FortranFlags, Sources, Span};

/// The order of the lines at one side of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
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
    Device,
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

type Pending = (Point, Rank, Construct);

#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    /// It goes above this line.
    pub at: Span,
    pub indent_like: u32,
    pub construct: Construct,
    /// The kernel that it belongs to.
    pub kernel: Option<StmtId>,
}

pub struct Placer<'a> {
    program: &'a Program,
    dialect: Dialect,
    syntaxes: BTreeMap<FileId, Syntax>,
}

impl<'a> Placer<'a> {
    pub fn new(program: &'a Program, dialect: Dialect, sources: &Sources, flags: &FortranFlags) -> Self {
        Self { program, dialect, syntaxes: sources.given().map(|(id, file)| (id, Syntax::of(file, flags))).collect() }
    }

    /// All that a plan adds, in the order in which it must stand.
    pub fn place(&self, plan: &Plan) -> Vec<Placed> {
        let program = self.program;
        let (calls, directives): (Vec<&Move>, Vec<&Move>) = plan
            .moves
            .iter()
            .partition(|moved| self.syntax_at(moved.point.stmt()) == Syntax::C && runtime::is_needed(program, moved));
        let mut pending = self.data_directives(directives.into_iter(), false);
        pending.extend(self.calls(&calls));
        let needs_braces = |&(point, rank, _): &Pending| match point {
            Point::Before(stmt) => (!matches!(rank, Rank::Holder | Rank::Scope)
                && program.stmts[stmt].site.slot != Slot::Listed)
                .then_some(stmt),
            Point::After(stmt) => (program.stmts[stmt].site.slot == Slot::Sole).then_some(stmt),
        };
        for stmt in pending.iter().filter_map(needs_braces).collect::<BTreeSet<StmtId>>() {
            pending.push((Point::Before(stmt), Rank::OpeningBrace, Construct::Brace("{")));
            pending.push((Point::After(stmt), Rank::ClosingBrace, Construct::Brace("}")));
        }
        let in_kernels = plan
            .kernels
            .iter()
            .flat_map(|kernel| self.kernel(kernel).into_iter().map(|own| (own, Some(kernel.stmt()))));
        let mut pending: Vec<_> = pending.into_iter().map(|own| (own, None)).chain(in_kernels).collect();
        pending.sort_by_key(|&((point, rank, _), _)| match point {
            Point::Before(stmt) => (Side::Before(stmt), rank),
            Point::After(stmt) => (Side::After(Reverse(stmt)), rank),
        });
        let beside = pending.into_iter().filter_map(|((point, _, construct), kernel)| {
            let stmt = &program.stmts[point.stmt()];
            let line = if point == Point::Before(point.stmt()) { stmt.site.before } else { stmt.site.after };
            Some(Placed { at: Span { line: line?, ..stmt.span }, indent_like: stmt.span.line, construct, kernel })
        });
        let mut routines: Vec<Placed> =
            plan.routines.iter().flat_map(|&(callee, caller)| self.routine(callee, caller)).collect();
        // One that ends a procedure comes first, and one that names a routine before one that applies to the definition below it.
        routines.sort_by_key(|placed| match &placed.construct {
            Construct::EndRoutine => (placed.at, 0, Reverse(String::new())),
            Construct::NamedRoutine(name) => (placed.at, 1, Reverse(name.clone())),
            _ => (placed.at, 2, Reverse(String::new())),
        });
        routines.dedup();
        let declared = plan
            .declared
            .iter()
            .map(|&(at, object)| above(at, Construct::Declare(program.objects[object].name.clone())));
        let mut all: Vec<Placed> = self.includes(&calls).chain(declared).chain(routines).chain(beside).collect();
        all.sort_by_key(|placed| (placed.at, placed.construct != Construct::EndRoutine));
        all
    }

    /// The lines that say some constructs of one file.
    pub fn insertions<'p>(&self, placed: impl IntoIterator<Item = &'p Placed>) -> Vec<Insertion> {
        let lines = |placed: &'p Placed| {
            let (Span { file, line }, syntax) = (placed.at, self.syntax_of(placed.at.file));
            let all = self.dialect.spell(syntax, &placed.construct).into_iter();
            all.map(move |words| Insertion { file, line, indent_like: placed.indent_like, words, syntax })
        };
        placed.into_iter().flat_map(lines).collect()
    }

    pub fn syntax_of(&self, file: FileId) -> Syntax {
        self.syntaxes.get(&file).copied().unwrap_or(Syntax::C)
    }

    fn syntax_at(&self, stmt: StmtId) -> Syntax {
        self.syntax_of(self.program.stmts[stmt].span.file)
    }

    fn item(&self, syntax: Syntax, section: &Section) -> Item {
        Item { name: self.program.vars[section.var].name.clone(), text: syntax.section(self.program, section) }
    }

    fn names(&self, vars: &[VarId]) -> Vec<String> {
        vars.iter().map(|&var| self.program.vars[var].name.clone()).collect()
    }

    /// `has_more` says that another term will follow.
    fn condition(&self, syntax: Syntax, guard: &[Test], has_more: bool) -> Vec<String> {
        let term = |test: &Test| match syntax.test(self.program, test) {
            text if (guard.len() > 1 || has_more) && matches!(test, Test::Written(_)) => format!("({text})"),
            text => text,
        };
        guard.iter().map(term).collect()
    }

    fn data_directives<'m>(&self, moves: impl Iterator<Item = &'m Move>, is_kernels: bool) -> Vec<Pending> {
        let mut directives: BTreeMap<_, Data> = BTreeMap::new();
        for moved in moves {
            let (stmt, syntax, (kind, if_present)) =
                (moved.point.stmt(), self.syntax_at(moved.point.stmt()), kind_of(moved.kind));
            let rank = match (moved.kind, is_kernels) {
                (MoveKind::Enter { .. }, _) => Rank::Enter,
                (MoveKind::Exit { .. }, _) => Rank::Exit,
                (MoveKind::Scope(_), true) => Rank::KernelScope,
                (MoveKind::Scope(_), false) => Rank::Scope,
                (MoveKind::Holder { is_scoped: false }, _) => Rank::EnterHolder,
                (MoveKind::Holder { .. }, true) => Rank::KernelHolder,
                (MoveKind::Holder { .. }, false) => Rank::Holder,
                (MoveKind::Attach, _) => Rank::Attach,
                (MoveKind::Refresh | MoveKind::Update { .. }, _) => Rank::Update,
            };
            let (item, condition) = (self.item(syntax, &moved.section), self.condition(syntax, &moved.guard, false));
            // GCC refuses two sections of one array in one directive. It also maps all that lies between two components of one record.
            let ends: &[char] = if names_of(kind).0.ends_with(" data") { &['[', '(', '%'] } else { &['[', '('] };
            let names_it = |data: &Data| {
                let mut others = data.items.iter().map(|(_, other)| &other.text);
                others.any(|other| *other != item.text && other.split(ends).next() == item.text.split(ends).next())
            };
            let key = |copy: usize| {
                (stmt, moved.point == Point::After(stmt), rank, Reverse(if_present), condition.clone(), copy)
            };
            let copy = (0..).find(|&copy| !directives.get(&key(copy)).is_some_and(names_it)).unwrap_or(0);
            let data = directives.entry(key(copy)).or_insert_with(|| Data {
                items: Vec::new(),
                if_present,
                condition: condition.clone(),
            });
            data.items.push((kind, item));
        }
        let mut pending = Vec::new();
        for ((stmt, is_after, rank, ..), data) in directives {
            if data.is_scope() && self.syntax_at(stmt) != Syntax::C {
                pending.push((Point::After(stmt), Rank::EndOfScope, Construct::EndData(data.clone())));
            }
            pending.push((
                if is_after { Point::After(stmt) } else { Point::Before(stmt) },
                rank,
                Construct::Data(data),
            ));
        }
        pending
    }

    fn calls(&self, moves: &[&Move]) -> Vec<Pending> {
        let mut blocks: BTreeMap<_, (Point, Vec<Call>)> = BTreeMap::new();
        for moved in moves {
            let rank = match moved.kind {
                MoveKind::Enter { .. } | MoveKind::Attach => Rank::Attach,
                MoveKind::Exit { .. } => Rank::Exit,
                _ => Rank::Update,
            };
            let key = (moved.point.stmt(), matches!(moved.point, Point::After(_)), rank);
            let calls = &mut blocks.entry(key).or_insert((moved.point, Vec::new())).1;
            let mut call = runtime::call(self.program, moved, kind_of(moved.kind));
            call.condition = self.condition(Syntax::C, &moved.guard, call.if_present);
            // A slot can be attached only once all blocks have entered.
            let attaches = |call: &Call| call.kind == DataKind::Attach;
            let position = calls.iter().position(|other| attaches(other) && !attaches(&call)).unwrap_or(calls.len());
            if !calls.contains(&call) {
                calls.insert(position, call);
            }
        }
        blocks.into_iter().map(|((_, _, rank), (point, calls))| (point, rank, Construct::Calls(calls))).collect()
    }

    /// The runtime's header, above the first function in each file that calls it.
    fn includes(&self, moves: &[&Move]) -> impl Iterator<Item = Placed> {
        let (program, mut lines) = (self.program, BTreeMap::<FileId, u32>::new());
        for stmt in moves.iter().map(|moved| &program.stmts[moved.point.stmt()]) {
            let (proc, is_always_built) = (&program.procs[stmt.proc], program.is_always_built(stmt.proc));
            let line = proc.directive_line.filter(|_| is_always_built && proc.span.file == stmt.span.file).unwrap_or(1);
            lines.entry(stmt.span.file).and_modify(|known| *known = line.min(*known)).or_insert(line);
        }
        lines.into_iter().map(|(file, line)| above(Span { file, line }, Construct::Include))
    }

    fn kernel(&self, kernel: &Kernel) -> Vec<Pending> {
        let (stmt, compute) = (kernel.stmt(), Box::new(self.compute(kernel)));
        let mut pending = self.data_directives(record_moves(self.program, kernel).iter(), true);
        let is_fpga = kernel.schedule.spreading == Spreading::Pipeline;
        pending.push((Point::Before(stmt), Rank::Device, Construct::Device { is_fpga }));
        if !compute.is_loop && self.syntax_at(stmt) != Syntax::C {
            pending.push((Point::After(stmt), Rank::EndOfKernel, Construct::EndCompute(compute.clone())));
        }
        pending.push((Point::Before(stmt), Rank::Loop, Construct::Compute(compute)));
        pending.extend(
            kernel.atomics.iter().map(|&stmt| (Point::Before(stmt), Rank::Loop, Construct::Atomic("update".into()))),
        );
        let inner = kernel.schedule.loops[1..].iter();
        pending.extend(
            inner.map(|inner| (Point::Before(inner.stmt), Rank::Loop, Construct::Loop(Box::new(self.spread(inner))))),
        );
        pending
    }

    fn compute(&self, kernel: &Kernel) -> Compute {
        let (program, schedule, syntax) = (self.program, &kernel.schedule, self.syntax_at(kernel.stmt()));
        let own = kernel.data.iter().filter(|(_, section)| !program.is_component(section.var));
        let results = self
            .names(&kernel.results)
            .into_iter()
            .map(|name| (Mapping::Copied { to_device: true, to_host: true }, Item::whole(name)));
        let mut data: Vec<(Mapping, Item)> =
            own.map(|(mapping, section)| (*mapping, self.item(syntax, section))).chain(results).collect();
        data.sort_by_key(|(mapping, _)| *mapping);
        let mut spread = self.spread(&schedule.loops[0]);
        let arrays = schedule.array_reductions.iter();
        spread.reductions.extend(
            arrays.map(|array| (syntax.reduction(array.operation).into(), syntax.section(program, &array.section))),
        );
        let is_pipeline = schedule.spreading == Spreading::Pipeline;
        let [gangs, workers, vector_length] = if is_pipeline {
            [Some(1), Some(1), None]
        } else {
            [schedule.gangs, schedule.workers, schedule.vector_length]
        }
        .map(|size| size.map(|size| size.to_string()));
        Compute {
            spread,
            is_loop: program.stmts[kernel.stmt()].as_loop().is_some() && !is_pipeline,
            gangs,
            workers,
            vector_length,
            data,
            staged: schedule
                .staged
                .iter()
                .flat_map(|(var, staging)| sunway::clauses(program, syntax, *var, staging))
                .collect(),
            condition: self.condition(syntax, &kernel.guard, false),
            is_tested: kernel.is_tested,
            ..Compute::default()
        }
    }

    fn spread(&self, spread: &SpreadLoop) -> Spread {
        let (vars, syntax) = (&self.program.vars, self.syntax_at(spread.stmt));
        let reductions = spread
            .reductions
            .iter()
            .map(|&(var, operation)| (syntax.reduction(operation).into(), vars[var].name.clone()));
        // OpenMP wants a SIMD loop's own counters left to it.
        let is_counter = |var: &VarId| {
            spread.collapsed.iter().any(|&inner| self.program.stmts[inner].assigned_scalar() == Some(*var))
        };
        let privates: Vec<VarId> = spread.privates.iter().copied().filter(|var| !is_counter(var)).collect();
        Spread {
            levels: spread.levels.clone(),
            collapse: (!spread.collapsed.is_empty()).then(|| (spread.collapsed.len() + 1).to_string()),
            privates: self.names(&privates),
            first_values: self.names(&spread.first_values),
            last_values: self.names(&spread.last_values),
            reductions: reductions.collect(),
            block: spread.block,
            width: spread.width,
            condition: Vec::new(),
        }
    }

    /// What stands on a routine's definition, and what names it before a unit first uses it.
    fn routine(&self, callee: ProcId, caller: ProcId) -> Vec<Placed> {
        let (program, routine) = (self.program, &self.program.procs[callee]);
        let early_uses =
            [routine.unit, program.procs[caller].unit].map(|unit| *program.units[unit].early_uses.get(&callee)?);
        let named =
            early_uses.into_iter().flatten().map(|span| above(span, Construct::NamedRoutine(routine.name.clone())));
        let own = routine.directive_line.map(|line| above(Span { line, ..routine.span }, Construct::Routine));
        let end = routine.line_below.filter(|_| own.is_some());
        let end = end.map(|line| Placed {
            indent_like: routine.span.line,
            ..above(Span { line, ..routine.span }, Construct::EndRoutine)
        });
        named.chain(own).chain(end).filter(|_| !routine.is_user_routine).collect()
    }
}

fn above(at: Span, construct: Construct) -> Placed {
    Placed { at, indent_like: at.line, construct, kernel: None }
}

/// With whether it may find nothing on the device.
fn kind_of(kind: MoveKind) -> (DataKind, bool) {
    match kind {
        MoveKind::Enter { copies } => (DataKind::Enter { copies }, false),
        MoveKind::Exit { copies } => (DataKind::Exit { copies }, false),
        MoveKind::Scope(mapping) => (DataKind::Scope(mapping), false),
        MoveKind::Holder { is_scoped: false } => (DataKind::Enter { copies: false }, false),
        MoveKind::Holder { is_scoped: true } => {
            (DataKind::Scope(Mapping::Copied { to_device: true, to_host: false }), false)
        }
        MoveKind::Attach => (DataKind::Attach, false),
        MoveKind::Refresh => (DataKind::Update(Direction::ToDevice), true),
        MoveKind::Update { direction, if_present } => (DataKind::Update(direction), if_present),
    }
}

/// The constructs around a kernel that follows members. GCC crashes on a Fortran component in the kernel's own clauses.
fn record_moves(program: &Program, kernel: &Kernel) -> Vec<Move> {
    let components = kernel.data.iter().filter(|(_, section)| program.is_component(section.var));
    let holders = kernel.holders.iter().map(|section| (MoveKind::Holder { is_scoped: true }, section));
    let all = holders.chain(components.map(|(mapping, section)| (MoveKind::Scope(*mapping), section)));
    all.map(|(kind, section)| Move {
        point: Point::Before(kernel.stmt()),
        kind,
        section: section.clone(),
        guard: kernel.guard.clone(),
    })
    .collect()
}

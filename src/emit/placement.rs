//! A plan as constructs, each with the line above which it stands.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::construct::{Construct, Item};
use super::edits::Insertion;
use super::syntax::Syntax;
use super::{Dialect, runtime};
use crate::analysis::sections::Section;
use crate::cost::Toolchain;
use crate::ir::{ConditionId, Point, ProcId, Program, Slot, StmtId};
use crate::plan::{Kernel, Move, Plan, Test};
use crate::source::{C_CLOSING, C_OPENINGS, FileId, FortranFlags, RESTRUCTURED, SourceFile, Sources, Span};
use crate::target::{Capabilities, Target};

/// The order of the lines at one side of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    OpeningBrace,
    OpeningConditional,
    EndOfKernel,
    EndOfMacro,
    EndOfScope,
    Unlink,
    Requirement,
    Nan,
    EnterHolder,
    Enter,
    Attach,
    Update,
    Exit,
    Link,
    Holder,
    Scope,
    Device,
    KernelHolder,
    KernelScope,
    Loop,
    InKernel,
    ClosingConditional,
    ClosingBrace,
}

/// Between two lines, statements end from the inside out, then start from the outside in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    After(Reverse<StmtId>),
    Before(StmtId),
}

/// A construct beside a statement, before its line is known.
pub(super) type Pending = (Point, Rank, Construct);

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
    pub(super) program: &'a Program,
    pub(super) dialect: Dialect,
    toolchain: Toolchain,
    syntaxes: BTreeMap<FileId, Syntax>,
    pub(super) preprocessed: BTreeSet<FileId>,
    /// The lines that an earlier run inserted, which are about to go.
    marked: BTreeSet<(FileId, u32)>,
    pub(super) is_restructured: bool,
}

impl<'a> Placer<'a> {
    pub fn new(program: &'a Program, dialect: Dialect, sources: &Sources, flags: &FortranFlags) -> Self {
        let syntaxes = sources.given().map(|(id, file)| (id, Syntax::of(file, flags))).collect();
        let is_restructured = sources.given().any(|(_, file)| file.bytes.contains_str(RESTRUCTURED));
        let mut marked = BTreeSet::new();
        for (id, file) in sources.given() {
            marked.extend((1..=file.line_count()).filter(|&line| file.is_marked(line)).map(|line| (id, line)));
        }
        let is_preprocessed =
            |file: &SourceFile| Syntax::of(file, flags) == Syntax::C || flags.is_preprocessed(&file.path);
        let preprocessed = sources.given().filter(|(_, file)| is_preprocessed(file)).map(|(id, _)| id).collect();
        Self { program, dialect, toolchain: Toolchain::Gcc, syntaxes, preprocessed, marked, is_restructured }
    }

    pub(super) fn capabilities(&self) -> Capabilities {
        Target { toolchain: self.toolchain, ..self.dialect.target() }.capabilities()
    }

    pub fn for_toolchain(self, toolchain: Toolchain) -> Self {
        Self { toolchain, ..self }
    }

    /// All that a plan adds, in the order in which it must stand.
    pub fn place(&self, plan: &Plan) -> Vec<Placed> {
        let program = self.program;
        let is_call =
            |moved: &&Move| self.syntax_at(moved.point.stmt()) == Syntax::C && runtime::is_needed(program, moved);
        let calls: Vec<&Move> = plan.moves.iter().filter(is_call).collect();
        let constructs = |moves: Vec<&Move>| {
            let (calls, directives): (Vec<&Move>, Vec<&Move>) = moves.into_iter().partition(is_call);
            [self.data_directives(directives.into_iter(), false), self.calls(&calls)].concat()
        };
        let mut by_builds = BTreeMap::<_, Vec<&Move>>::new();
        for moved in &plan.moves {
            by_builds.entry(moved.guard.iter().find_map(Test::builds)).or_default().push(moved);
        }
        let mut pending: Vec<Pending> =
            by_builds.into_iter().flat_map(|(builds, moves)| self.in_builds(builds, constructs(moves))).collect();
        pending.extend(plan.kernels.iter().flat_map(|kernel| self.links(kernel)));
        let choice = self.choice_of_device(plan);
        pending.extend(choice.map(|stmt| (Point::Before(stmt), Rank::Requirement, Construct::ChoiceOfDevice)));
        pending.extend(self.direct_messages(plan));
        pending.extend(plan.requirements.iter().flat_map(|(stmt, tests)| self.requirements(*stmt, tests)));
        pending.extend(plan.kernels.iter().flat_map(|kernel| self.nan_lines(kernel)));
        let (exclusions, beside_kernels) = self.exclusions_of_openmp(plan);
        pending.extend(beside_kernels);
        let start_up = plan.start_up.filter(|_| self.dialect == Dialect::OpenAcc);
        pending.extend(start_up.map(|stmt| (Point::Before(stmt), Rank::Requirement, Construct::StartDevice)));
        let mut conditional = Vec::new();
        for (point, ..) in &pending {
            if let Some(condition) = program.stmts[point.stmt()]
                .site
                .other_build
                .filter(|_| !conditional.iter().any(|own: &Pending| own.0 == *point))
            {
                conditional.push((
                    *point,
                    Rank::OpeningConditional,
                    Construct::Conditional(format!("#if {}", program.conditions[condition])),
                ));
                conditional.push((*point, Rank::ClosingConditional, Construct::Conditional(C_CLOSING.into())));
            }
        }
        pending.extend(conditional);
        let needs_braces = |(point, rank, construct): &Pending| match *point {
            _ if matches!(construct, Construct::Code(lines) if lines.iter().all(|line| line[0].starts_with('#'))) => {
                None
            }
            Point::Before(stmt) => (!matches!(rank, Rank::Holder | Rank::Scope)
                && program.stmts[stmt].site.slot != Slot::Listed)
                .then_some(stmt),
            Point::After(stmt) => (program.stmts[stmt].site.slot == Slot::Sole).then_some(stmt),
        };
        for stmt in pending.iter().filter_map(needs_braces).collect::<BTreeSet<StmtId>>() {
            pending.push((Point::Before(stmt), Rank::OpeningBrace, Construct::Brace("{")));
            pending.push((Point::After(stmt), Rank::ClosingBrace, Construct::Brace("}")));
        }
        // The lines for a NaN inside a kernel, and the macro around it, are a part of it.
        let owner = |(point, _, construct): &Pending| {
            let is_macro = matches!(construct, Construct::Code(lines) if lines[0][0].starts_with('#'));
            let before = plan.kernels.partition_point(|kernel| kernel.stmt() <= point.stmt());
            let kernel = plan.kernels[..before].last()?.stmt();
            (program.contains(kernel, point.stmt()) && (is_macro || kernel != point.stmt())).then_some(kernel)
        };
        let in_kernels = plan.kernels.iter().flat_map(|kernel| {
            self.in_builds(kernel.guard.iter().find_map(Test::builds), self.kernel(kernel, &plan.moves))
                .into_iter()
                .map(|own| (own, Some(kernel.stmt())))
        });
        let mut pending: Vec<_> = pending
            .into_iter()
            .map(|own| {
                let kernel = owner(&own);
                (own, kernel)
            })
            .chain(in_kernels)
            .collect();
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
        let mut all: Vec<Placed> = self
            .includes(
                &Vec::from_iter(calls.iter().copied().chain(plan.kernels.iter().flat_map(|kernel| &kernel.links))),
                &plan.kernels,
                choice.filter(|&stmt| self.syntax_at(stmt) == Syntax::C),
            )
            .chain(self.saves(plan))
            .chain(declared)
            .chain(routines)
            .chain(beside)
            .collect();
        if self.dialect == Dialect::OpenAcc {
            let guarded =
                || plan.kernels.iter().map(Kernel::stmt).chain(plan.moves.iter().map(|moved| moved.point.stmt()));
            let tops = self.tops_of_files(guarded());
            let definitions = self.name_guards(&mut all, |file| tops.get(&file).copied().unwrap_or(1));
            all.splice(0..0, definitions);
        }
        all.splice(0..0, exclusions);
        all.extend(self.stops(plan));
        all.sort_by_key(|placed| (placed.at, placed.construct != Construct::EndRoutine));
        all
    }

    /// GCC maps what a host shares with its internal procedures as one record, unless it is saved.
    fn saves(&self, plan: &Plan) -> Vec<Placed> {
        let program = self.program;
        let mut is_needed = plan.moves.iter().any(|moved| program.vars[moved.section.var].lacks_save);
        for (_, stmt) in plan.kernels.iter().flat_map(|kernel| program.subtree(kernel.stmt())) {
            stmt.for_each_var(&mut |var| is_needed |= program.vars[var].lacks_save);
        }
        if !is_needed {
            return Vec::new();
        }
        program.unsaved.iter().map(|(&at, names)| above(at, Construct::Save(names.iter().cloned().collect()))).collect()
    }

    /// The lines that say some constructs of one file.
    pub fn insertions<'p>(&self, placed: impl IntoIterator<Item = &'p Placed>) -> Vec<Insertion> {
        let (mut all, mut previous) = (Vec::<Insertion>::new(), None::<&Placed>);
        for placed in placed {
            let (Span { file, line }, syntax) = (placed.at, self.syntax_of(placed.at.file));
            let mut lines = self.dialect.spell(syntax, &placed.construct);
            let is_block = lines.first().is_some_and(|first| C_OPENINGS.contains(&first[0].as_str()));
            if is_block && previous.is_some_and(|previous| self.shares_block(previous, placed)) {
                all.pop();
                lines.remove(0);
            }
            previous = is_block.then_some(placed);
            all.extend(lines.into_iter().map(|words| Insertion {
                file,
                line,
                indent_like: placed.indent_like,
                words,
                syntax,
            }));
        }
        all
    }

    /// Whether two neighbours can stand between one `#ifdef` and its `#endif`. `translate` takes each block as one kind of thing.
    fn shares_block(&self, first: &Placed, second: &Placed) -> bool {
        let are_alike = match (&first.construct, &second.construct) {
            (Construct::Calls(_), Construct::Calls(_)) | (Construct::Require(_), Construct::Require(_)) => true,
            (Construct::Include, Construct::Code(lines)) => lines[0][0].contains(runtime::WHOLE_BLOCK),
            _ => false,
        };
        let file = first.at.file;
        are_alike
            && second.at.file == file
            && (first.at.line..second.at.line).all(|line| self.marked.contains(&(file, line)))
    }

    /// For each file, the line above the first of some statements' functions.
    pub(super) fn tops_of_files(&self, stmts: impl Iterator<Item = StmtId>) -> BTreeMap<FileId, u32> {
        let (program, mut lines) = (self.program, BTreeMap::<FileId, u32>::new());
        for stmt in stmts.map(|stmt| &program.stmts[stmt]) {
            let (proc, is_always_built) = (&program.procs[stmt.proc], program.is_always_built(stmt.proc));
            let line = proc.directive_line.filter(|_| is_always_built && proc.span.file == stmt.span.file).unwrap_or(1);
            lines.entry(stmt.span.file).and_modify(|known| *known = line.min(*known)).or_insert(line);
        }
        lines
    }

    pub fn syntax_of(&self, file: FileId) -> Syntax {
        self.syntaxes.get(&file).copied().unwrap_or(Syntax::C)
    }

    pub(super) fn syntax_at(&self, stmt: StmtId) -> Syntax {
        self.syntax_of(self.program.stmts[stmt].span.file)
    }

    pub(super) fn item(&self, syntax: Syntax, section: &Section) -> Item {
        Item { name: self.program.vars[section.var].name.clone(), text: syntax.section(self.program, section) }
    }

    /// `has_more` says that another term will follow.
    pub(super) fn condition(&self, syntax: Syntax, guard: &[Test], has_more: bool) -> Vec<String> {
        let term = |test: &Test| match syntax.test(self.program, test) {
            text if (guard.len() > 1 || has_more) && matches!(test, Test::Written(_)) => format!("({text})"),
            text => text,
        };
        guard.iter().filter(|test| test.builds().is_none()).map(term).collect()
    }

    /// Constructs for the builds in which one of some conditions holds, or none.
    fn in_builds(&self, builds: Option<(&[ConditionId], bool)>, constructs: Vec<Pending>) -> Vec<Pending> {
        let Some((conditions, holds)) = builds else { return constructs };
        let any = Vec::from_iter(conditions.iter().map(|&own| self.program.conditions[own].as_str())).join(" || ");
        let is_written = |(_, _, construct): &Pending| !matches!(construct, Construct::Device { .. });
        let opening = if holds { format!("#if {any}") } else { format!("#if !({any})") };
        let enclosed = |(point, rank, construct): Pending| {
            [Construct::Conditional(opening.clone()), construct, Construct::Conditional(C_CLOSING.into())]
                .map(|own| (point, rank, own))
        };
        constructs.into_iter().filter(is_written).flat_map(enclosed).collect()
    }

    /// What stands on a routine's definition, and what names it before a unit first uses it.
    fn routine(&self, callee: ProcId, caller: ProcId) -> Vec<Placed> {
        let (program, routine) = (self.program, &self.program.procs[callee]);
        let early_uses =
            [routine.unit, program.procs[caller].unit].map(|unit| *program.units[unit].early_uses.get(&callee)?);
        // The specification wants a caller to name an external Fortran routine, and gfortran refuses that.
        let user = &program.procs[caller];
        let is_unseen =
            routine.is_external && self.dialect == Dialect::OpenAcc && self.capabilities().names_routines_in_callers;
        let in_caller = user.directive_line.filter(|_| is_unseen).map(|line| Span { line, ..user.span });
        let named = early_uses
            .into_iter()
            .flatten()
            .chain(in_caller)
            .map(|span| above(span, Construct::NamedRoutine(routine.name.clone())));
        let own = routine.directive_line.map(|line| above(Span { line, ..routine.span }, Construct::Routine));
        let end = routine.line_below.filter(|_| own.is_some());
        let end = end.map(|line| Placed {
            indent_like: routine.span.line,
            ..above(Span { line, ..routine.span }, Construct::EndRoutine)
        });
        named.chain(own).chain(end).filter(|_| !routine.is_user_routine).collect()
    }
}

pub(super) fn above(at: Span, construct: Construct) -> Placed {
    Placed { at, indent_like: at.line, construct, kernel: None }
}

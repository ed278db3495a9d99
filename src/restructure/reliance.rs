//! Makes the source test what a change relied on of the constants and assigned sizes that the user may change.
//!
//! A step records the constraints that its proof or its text needed. A constraint on constants is tested by the compiler, in
//! any procedure that can name them. One on variables is tested at run time, before the region or before each call that leads
//! to it. A step is dropped if neither can be done. Once the changes are chosen, the tests go between the outermost statements
//! of their procedures, where they part no nest:
//!
//! ```c
//! _Static_assert(BINS == 4, "run genacc strip, and restructure again");
//! ```
//!
//! Fortran has no such statement, so a BLOCK divides a constant by zero, on a line that names genacc. Unlike the tests that a
//! plan needs, these are part of the code: they hold without OpenACC, and through any later `annotate`.
//! So is the `#error` for other builds, where the program was read for one alone.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::code::{Line, Node, Style};
use super::draft::{Draft, Edit};
use super::reading::Manners;
use super::regions::is_claimed;
use super::scene::Scene;
use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::values::{Origin, Trust};
use crate::ir::{Point, ProcId, Program, Slot, StmtId};
use crate::plan::test_for;
use crate::source::{FileId, RESTRUCTURED, Span, c_stop};

const ADVICE: &str = "run genacc strip, and restructure again";
/// How far up the call graph a test may go.
const MAX_CALLERS: usize = 6;

/// A condition without which a change is wrong.
#[derive(Clone, Debug)]
pub struct Reliance {
    /// The line of the user's above which it is tested.
    at: Span,
    pub condition: String,
    is_constant: bool,
}

impl Scene<'_> {
    /// Records that new text has the value of a size, where the old had its names.
    pub fn rely_on(&self, size: &Poly) {
        self.assumed.borrow_mut().extend(self.facts.pins(&self.facts.constants_in([size])));
    }

    /// Whether a value stays below a limit. If that depends on the build, it records what keeps it so.
    pub fn rely_on_limit(&self, value: &Poly, limit: i64) -> bool {
        let symbols = &self.facts.values.symbols;
        let fits = |trust| symbols.range(&symbols.fold(value, trust)).1 < i128::from(limit);
        if fits(Trust::AnyBuild) || !fits(Trust::ThisBuild) {
            return fits(Trust::AnyBuild);
        }
        match symbols.fold(value, Trust::ThisBuild).as_const() {
            Some(_) => self.assumed.borrow_mut().push(Constraint::NonNegative(-value + (limit - 1))),
            None => self.rely_on(value),
        }
        true
    }

    /// Whether two sizes are equal. If that depends on the build, it records that they must stay so.
    pub fn rely_on_equal(&self, a: &Poly, b: &Poly) -> bool {
        let symbols = &self.facts.values.symbols;
        if symbols.are_equal(a, b) {
            return true;
        }
        let are_equal_now = symbols.fold(&(a - b), Trust::ThisBuild).is_zero();
        if are_equal_now {
            self.assumed.borrow_mut().push(Constraint::Zero(symbols.fold(&(a - b), Trust::AnyBuild)));
        }
        are_equal_now
    }

    /// Records a constant condition on the names of a procedure. `can_name` tells where those can be used.
    pub fn require(&self, proc: ProcId, condition: &str, can_name: impl Fn(StmtId) -> bool) -> Option<()> {
        let at = self.line_of(self.places_in(proc, self.stmts[0]).find(|&stmt| can_name(stmt))?)?;
        self.reliances.borrow_mut().push(Reliance { at, condition: condition.into(), is_constant: true });
        Some(())
    }

    /// All that has been recorded. `None` if the source cannot test some of it.
    pub fn take_reliances(&self) -> Option<Vec<Reliance>> {
        let (mut all, mut seen) = (self.reliances.take(), FxHashSet::default());
        for constraint in self.assumed.take().into_iter().filter(|constraint| seen.insert(constraint.clone())) {
            match self.test_of_constants(&constraint) {
                Some(test) => all.push(test),
                None => all.extend(self.tests_before(self.stmts[0], &constraint, MAX_CALLERS)?),
            }
        }
        Some(all)
    }

    /// The numbers in a value that the source assigns to a variable, or passes as an argument.
    pub fn assigned_sizes(&self, value: &Poly) -> Vec<Sym> {
        let (symbols, mut all) = (&self.facts.values.symbols, Vec::new());
        symbols.for_each_part(value, &mut |sym| {
            if matches!(symbols[sym].origin, Origin::Literal) {
                all.push(sym);
            }
            true
        });
        all
    }

    pub fn has_assigned_size(&self, value: &Poly) -> bool {
        !self.assigned_sizes(value).is_empty()
    }

    fn test_of_constants(&self, constraint: &Constraint) -> Option<Reliance> {
        if self.has_assigned_size(constraint.poly()) {
            return None;
        }
        let called = BTreeSet::from_iter(self.facts.called_from(&self.stmts));
        let procs = [self.proc].into_iter().chain(called).chain(self.program.procs.ids());
        procs
            .flat_map(|proc| self.places_in(proc, self.stmts[0]))
            .find_map(|stmt| self.test_above(stmt, constraint, true))
    }

    /// Tests that run before a statement does: in its procedure, or else before each call of that.
    fn tests_before(&self, stmt: StmtId, constraint: &Constraint, depth: usize) -> Option<Vec<Reliance>> {
        let (proc, calls) = (self.program.stmts[stmt].proc, &self.facts.calls);
        let mut earlier = self.places_in(proc, stmt).filter(|&place| place <= stmt);
        if let Some(test) = earlier.find_map(|place| self.test_above(place, constraint, false)) {
            return Some(vec![test]);
        }
        let sites = &calls.nodes[proc].sites;
        if depth == 0 || sites.is_empty() || !calls.knows_all_calls_of(proc) {
            return None;
        }
        let each = sites.iter().map(|&site| self.tests_before(site, constraint, depth - 1));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    fn test_above(&self, stmt: StmtId, constraint: &Constraint, is_constant: bool) -> Option<Reliance> {
        let at = self.facts.names_at(Point::Before(stmt));
        let test = test_for(constraint, &if is_constant { at.without_variables() } else { at })?;
        let condition = self.reading.style(self.program.stmts[stmt].span.file)?.syntax.test(self.program, &test);
        Some(Reliance { at: self.line_of(stmt)?, condition, is_constant })
    }

    /// The outermost statements of a procedure that a test can stand above, any that holds `inner` first.
    fn places_in(&self, proc: ProcId, inner: StmtId) -> impl Iterator<Item = StmtId> {
        let (program, file) = (self.program, self.program.procs[proc].span.file);
        let all: Vec<StmtId> = program.procs[proc].root().into_iter().flat_map(|root| program.children(root)).collect();
        let around = all.iter().copied().find(|&stmt| program.contains(stmt, inner));
        // The test must be in each build that has the change.
        let group = around.map(|stmt| program.stmts[stmt].site.group);
        around.into_iter().chain(all).filter(move |&id| {
            let (stmt, site) = (&program.stmts[id], program.stmts[id].site);
            let can_write = self
                .reading
                .style(file)
                .is_some_and(|style| style.is_c() || self.facts.names_at(Point::Before(id)).can_call("merge"));
            site.before.is_some()
                && site.slot == Slot::Listed
                && (site.group == 0 || Some(site.group) == group)
                && !site.adjoins_pragma
                && stmt.user_directive.is_none()
                && stmt.span.file == file
                && can_write
                && self.reading.is_editable(file)
                && !is_claimed(self.facts, id)
        })
    }

    fn line_of(&self, stmt: StmtId) -> Option<Span> {
        let stmt = &self.program.stmts[stmt];
        Some(self.reading.draft.origin(Span { line: stmt.site.before?, ..stmt.span }))
    }
}

/// The edits that insert the tests for a draft's changes.
pub fn tests(draft: &Draft, manners: &Manners) -> Vec<Edit> {
    let mut places: BTreeMap<Span, Vec<&Reliance>> = BTreeMap::new();
    for reliance in draft.hunks.iter().flat_map(|hunk| &hunk.changes).flat_map(|change| &change.reliances) {
        places.entry(draft.line_above(reliance.at)).or_default().push(reliance);
    }
    let edit = |(place, all): (Span, Vec<&Reliance>)| {
        let (style, file) = (&manners[&place.file].0, &draft.original[place.file]);
        let indent = String::from_utf8_lossy(file.indentation(all[0].at.line));
        let test_of = |is_constant: bool| {
            let own = all.iter().filter(|reliance| reliance.is_constant == is_constant);
            let conditions = Vec::from_iter(BTreeSet::from_iter(own.map(|reliance| reliance.condition.clone())));
            let write = if is_constant { compiled_test } else { run_time_test };
            (!conditions.is_empty()).then(|| write(style, &style.all_of(&conditions)))
        };
        let nodes = style.placed([true, false].into_iter().filter_map(test_of).collect(), style.code_indent(&indent));
        let comment = style.comment(&format!("{RESTRUCTURED} for these sizes only."), &indent);
        let comment = comment.into_iter().map(|text| Line { text: text.into_bytes(), origin: 0 });
        let new = comment.chain(style.print(&nodes)).collect();
        Edit { file: place.file, old: place.line..place.line, new, changes: Vec::new() }
    };
    places.into_iter().map(edit).collect()
}

/// The edits that stop, for good, the builds whose code a reading for one build leaves out.
pub fn stops(draft: &Draft, manners: &Manners, program: &Program) -> Vec<Edit> {
    // By each file's first or last line.
    let mut places: BTreeMap<(FileId, bool), BTreeSet<&String>> = BTreeMap::new();
    for (unit, end) in program.units.values().iter().filter_map(|unit| Some((unit, unit.end?))) {
        for condition in &unit.unread_builds {
            match unit.tested_at_start.get(condition) {
                Some(tests) => places.entry((end.file, false)).or_default().extend(tests),
                None => _ = places.entry((end.file, true)).or_default().insert(condition),
            }
        }
    }
    let edit = |((file, is_last), conditions): ((FileId, bool), BTreeSet<&String>)| {
        let comment = manners[&file].0.comment(&format!("{RESTRUCTURED} for this build's code only."), "");
        let tests: Vec<String> = conditions.iter().map(|condition| format!("({condition})")).collect();
        let stop = format!("#if {}\n#error \"{ADVICE}\"\n#endif", tests.join(" || \\\n    "));
        let lines = comment.iter().map(String::as_str).chain(stop.lines());
        let mut new: Vec<Line> = lines.map(|text| Line { text: text.into(), origin: 0 }).collect();
        if !is_last {
            return Edit { file, old: 1..1, new, changes: Vec::new() };
        }
        let last = draft.last_line(file);
        let old = last.origin..last.origin + 1;
        new.insert(0, last);
        Edit { file, old, new, changes: Vec::new() }
    };
    places.into_iter().filter(|(_, conditions)| !conditions.is_empty()).map(edit).collect()
}

fn compiled_test(style: &Style, condition: &str) -> Node {
    if style.is_c() {
        return style.statement(&format!("_Static_assert({condition}, \"{ADVICE}\")"));
    }
    let holds = format!("{}(1, 0, {condition})", style.keyword("integer, parameter :: genacc_holds = merge"));
    let stops = style.keyword("integer, parameter :: run_genacc_strip = 1/genacc_holds");
    style.scope(&[], vec![style.statement(&holds), style.statement(&stops)])
}

fn run_time_test(style: &Style, condition: &str) -> Node {
    if !style.is_c() {
        let failed = format!("{} ({condition})", style.keyword(".not."));
        return style.short_branch(&failed, &format!("{} '{ADVICE}'", style.keyword("error stop")));
    }
    let body = c_stop(ADVICE);
    style.branch(&format!("!({condition})"), body.iter().map(|text| style.statement(text)).collect(), Vec::new())
}

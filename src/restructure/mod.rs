//! Changes to the code itself that let more of it run on the device, or run faster there.
//!
//! Each transformation is proved legal by the analyses, written as an edit of the user's tokens, and priced by `plan`.

mod band;
mod blocks;
mod code;
mod cold;
mod constants;
mod designators;
mod draft;
mod entry_labels;
mod locate;
mod matching;
mod new_names;
mod openmp;
mod overlap;
mod position;
mod reading;
mod record;
mod regions;
mod reliance;
mod rename;
mod repetition;
mod scene;
mod search;
mod shared_lines;
mod steps;
mod strict;
mod types;
mod undeclared;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use tracing::{debug, trace};

pub use self::draft::Change;
use self::draft::{Draft, Edit, Hunk};
pub use self::record::{Original, record_beside, records};
use self::search::Search;
use crate::analysis::{Code, Facts};
use crate::cost::Machine;
use crate::front::Parses;
use crate::ir::{Assertion, Program};
use crate::plan::{Decision, LoopReport, Options, Plan, Role};
use crate::source::{Compiler, FileId, FortranFlags, Result, Sources, Span};

/// The statements that all trials together may read: for a change of the code, and for a hint at one.
const BUDGET: usize = 1_500_000;
const HINT_BUDGET: usize = 150_000;
/// A quick hint gets this many, or a few readings of a program that is not larger than the limit.
const QUICK_BUDGET: usize = 4_000;
const QUICK_READINGS: usize = 2;
const QUICK_LIMIT: usize = 10_000;
/// The part of the planned run that must be left on the host for a quick hint to be looked for.
const QUICK_SHARE: f64 = 0.2;
/// How much cheaper the whole program must get.
const REQUIRED_GAIN: f64 = 1.05;

pub struct Task<'a> {
    /// The user's files.
    pub sources: &'a Sources,
    pub read: &'a (dyn Fn(&mut Sources, &mut Parses) -> Result<Program> + Sync),
    pub is_editable: &'a (dyn Fn(FileId) -> bool + Sync),
    pub compiler: &'a Compiler,
    pub flags: &'a FortranFlags,
    pub machine: &'a Machine,
    pub options: &'a Options,
    /// Whether `read` leaves out the code of other builds.
    pub is_for_one_build: bool,
    /// Why a step has left a statement of the user's alone, by its line.
    pub refusals: Mutex<BTreeMap<Span, &'static str>>,
    pub parses: Mutex<Parses>,
}

/// The changes that pay.
pub struct Restructuring {
    pub changes: Vec<Change>,
    /// What the whole program is predicted to take without them and with them.
    pub seconds: [f64; 2],
    /// If not, they are only hints.
    pub is_applied: bool,
    /// The lines that they replace in each file, if they are applied.
    hunks: BTreeMap<FileId, Vec<record::Hunk>>,
}

/// The program with some changes, ready to be planned.
pub struct Version {
    pub sources: Sources,
    pub program: Program,
    pub options: Options,
}

/// How hard to look for what `--restructure` would gain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hints {
    None,
    /// Only where much is at stake, and in a few trials.
    Quick,
    Thorough,
}

impl Task<'_> {
    /// The changes that pay, given the plan for the program as it is.
    pub fn restructure(&self, facts: &Facts, plan: &Plan) -> Result<Option<(Restructuring, Version, Plan)>> {
        self.search(facts, plan, BUDGET, None)
    }

    /// The same for just the statements that something keeps on the host.
    pub fn hints(&self, facts: &Facts, plan: &Plan, effort: Hints) -> Result<Option<Restructuring>> {
        let program = facts.program;
        let size = program.stmts.count();
        let budget = match effort {
            Hints::Thorough => HINT_BUDGET,
            Hints::Quick if size <= QUICK_LIMIT && self.is_promising(plan) => QUICK_BUDGET.max(QUICK_READINGS * size),
            _ => return Ok(None),
        };
        let is_blocked = |found: &&LoopReport| found.decision == Decision::Host && !found.launches_kernels;
        let loops = plan.loops.iter().filter(is_blocked).map(|found| found.span);
        let spans: Vec<Span> =
            loops.chain(plan.array_statements.iter().map(|entry| program.stmts[entry.0].span)).collect();
        if spans.is_empty() {
            return Ok(None);
        }
        Ok(self.search(facts, plan, budget, Some(&|span| spans.contains(&span)))?.map(|found| found.0))
    }

    /// Whether much of the planned run is in code that stays on the host for a reason that some step can remove.
    fn is_promising(&self, plan: &Plan) -> bool {
        use Code::{CarriedScalar, Contention, Dependence, DeviceMemory, LastValue, LoopForm, MayAlias};
        use Code::{NotOnDevice, Routine, SideEffect, TooSmall, UnknownSubscript};
        let is_mendable = |found: &&LoopReport| {
            let code = found.reasons.first().map(|reason| reason.code);
            let is_form =
                matches!(code, Some(Dependence | UnknownSubscript | MayAlias | CarriedScalar | LastValue | SideEffect));
            is_form || matches!(code, Some(LoopForm | NotOnDevice | Routine | DeviceMemory | Contention | TooSmall))
        };
        let nests = plan.loops.iter().filter(|found| found.role == Role::Head && found.decision == Decision::Host);
        let shares =
            nests.filter(is_mendable).map(|found| found.share).chain(plan.array_statements.iter().map(|entry| entry.1));
        let seconds = shares.sum::<f64>() * plan.serial.seconds;
        seconds >= (QUICK_SHARE * plan.offloaded.seconds).max(self.machine.compiler.start_up_s)
    }

    fn search(
        &self,
        facts: &Facts,
        plan: &Plan,
        budget: usize,
        only: Option<&dyn Fn(Span) -> bool>,
    ) -> Result<Option<(Restructuring, Version, Plan)>> {
        if !self.options.all_safe && plan.serial.seconds < self.machine.compiler.start_up_s {
            return Ok(None);
        }
        let mut stopped = facts.program.units.values().iter().filter(|unit| !unit.unread_builds.is_empty());
        if self.is_for_one_build && !stopped.all(|unit| unit.end.is_none_or(|end| (self.is_editable)(end.file))) {
            return Ok(None);
        }
        let (manners, is_applied) = (reading::manners(self), only.is_none());
        let mut draft = Draft::new(self.sources);
        let (threaded, mut omitted) = (openmp::removable(self, facts), cold::lines(self, facts, plan));
        omitted.extend(threaded.iter().flat_map(openmp::Removable::lines));
        draft.omitted = omitted.into();
        Search { task: self, manners: &manners, budget: budget.into(), only }.run(&mut draft)?;
        while is_applied && strict::drop_refused(self, &mut draft) {}
        draft.omitted = Default::default();
        while !draft.hunks.is_empty() {
            let unthreaded: Vec<_> = threaded.iter().filter(|own| own.must_go(&draft)).collect();
            let mut removals: Vec<Edit> = unthreaded.iter().flat_map(|own| own.edits(&draft, &manners)).collect();
            removals.sort_by_key(|edit| (edit.file, edit.old.start));
            let (tested, _) = draft.with(&removals);
            let (tested, _) = tested.with(&if is_applied { reliance::tests(&tested, &manners) } else { Vec::new() });
            let stops_others = is_applied && self.is_for_one_build;
            let (tested, _) =
                tested.with(&if stops_others { reliance::stops(&tested, &manners, facts.program) } else { Vec::new() });
            let mut version = self.read(&tested)?;
            for unit in version.program.units.ids().filter(|_| stops_others) {
                let stopped = &facts.program.units[unit].unread_builds;
                version.program.units[unit].unread_builds.retain(|condition| !stopped.contains(condition));
            }
            let options = match is_applied {
                true => version.options.clone(),
                false => Options { explains: false, steps: 0, ..version.options.clone() },
            };
            // A macro or an included file may have written one more.
            let has_directive =
                |proc| version.program.statements_of(proc).any(|(_, stmt)| stmt.user_directive.is_some());
            let lost = |name: &String| unthreaded.iter().any(|own| facts.program.procs[own.proc].name == *name);
            if version.program.procs.iter().any(|(id, proc)| lost(&proc.name) && has_directive(id)) {
                break;
            }
            let mut new = Plan::new(&Facts::new(&version.program), self.machine, &options)?;
            new.excludes_openmp |= !unthreaded.is_empty();
            for (_, file) in version.sources.given() {
                trace!(target: "genacc::draft", "{}:\n{}", file.path.display(), bstr::BStr::new(&file.bytes));
            }
            let is_unused = |hunk: &&Hunk| !hunk.changes.is_empty() && !runs_on_device(hunk, &version.program, &new);
            let unused: Vec<&Hunk> = tested.hunks.iter().filter(is_unused).collect();
            debug!(hunks = draft.hunks.len(), unused = unused.len(), "planned");
            if !unused.is_empty() {
                draft.retain(|hunk| !unused.iter().any(|other| other.holds(hunk)));
                continue;
            }
            let [before, after] = [plan.offloaded, new.offloaded].map(|cost| self.options.objective.score(cost));
            if !self.options.all_safe && after * REQUIRED_GAIN >= before {
                break;
            }
            let found = Restructuring {
                changes: draft.hunks.iter().flat_map(|hunk| hunk.changes.clone()).collect(),
                seconds: [plan.offloaded.seconds, new.offloaded.seconds],
                is_applied,
                hunks: if is_applied { self.undo_records(&tested, &version)? } else { BTreeMap::new() },
            };
            return Ok(Some((found, version, new)));
        }
        Ok(None)
    }

    fn undo_records(&self, draft: &Draft, version: &Version) -> Result<BTreeMap<FileId, Vec<record::Hunk>>> {
        let mut hunks: BTreeMap<FileId, Vec<record::Hunk>> = BTreeMap::new();
        draft.hunks.iter().for_each(|hunk| hunks.entry(hunk.file).or_default().push(draft.texts(hunk)));
        for (&file, own) in &hunks {
            record::check_undoing(&self.sources[file], &version.sources[file], own)?;
        }
        Ok(hunks)
    }

    fn read(&self, draft: &Draft) -> Result<Version> {
        let mut sources = draft.sources();
        let mut program = Program {
            origins: draft.origins(),
            ..(self.read)(&mut sources, &mut self.parses.lock().unwrap_or_else(PoisonError::into_inner))?
        };
        for id in program.assertions.ids() {
            let Assertion { file, line, .. } = &program.assertions[id];
            let own = sources.given().find(|(_, own)| own.path == Path::new(file));
            program.assertions[id].line = own.map_or(*line, |(file, _)| program.users_line(Span { file, line: *line }));
        }
        Ok(Version {
            sources,
            program,
            options: Options { counts: draft.carry(&self.options.counts), ..self.options.clone() },
        })
    }
}

/// Whether some changed lines hold a kernel or lie in one, or are the declarations of a device routine.
fn runs_on_device(hunk: &Hunk, program: &Program, plan: &Plan) -> bool {
    let mut kernels = plan.kernels.iter().flat_map(|kernel| program.subtree(kernel.stmt())).map(|(_, stmt)| stmt.span);
    let above =
        program.procs.iter().filter(|(_, proc)| proc.span.file == hunk.file && proc.span.line <= hunk.lines.start);
    let is_routine = above
        .max_by_key(|(_, proc)| proc.span.line)
        .is_some_and(|(id, _)| plan.routines.iter().any(|entry| entry.0 == id));
    kernels.any(|span| span.file == hunk.file && hunk.lines.contains(&span.line))
        || is_routine && hunk.changes.iter().any(|change| change.seconds.is_none())
}

/// Names in backticks, as a sentence lists them.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.dedup();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

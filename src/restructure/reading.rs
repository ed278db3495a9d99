//! A draft that has been read, analysed and priced.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Line, Macros, Node, Style};
use super::draft::{Change, Draft, Edit};
use super::{Task, Version};
use crate::analysis::{Facts, Verdict};
use crate::cost::Machine;
use crate::emit::Syntax;
use crate::ir::{Arena, ObjectId, ProcId, StmtId, StmtKind};
use crate::plan::{Options, Survey};
use crate::source::{FileId, RESTRUCTURED, Result, Sources, Span};

/// The part of the whole run that a change must save.
pub const LEAST_SHARE: f64 = 0.002;

/// What stays the same in all drafts of each file: its style, and its macros once they are needed.
pub type Manners = BTreeMap<FileId, (Style, OnceLock<Option<Macros>>)>;

pub struct Reading<'a> {
    pub task: &'a Task<'a>,
    manners: &'a Manners,
    pub draft: &'a Draft<'a>,
    pub machine: &'a Machine,
    pub sources: &'a Sources,
    pub facts: &'a Facts<'a>,
    pub options: &'a Options,
    pub survey: Survey,
    /// The scalars that some loop sets. A transformation may change what those hold where nothing reads them.
    pub set_in_loops: FxHashSet<ObjectId>,
    /// The first and the last line of what each statement holds.
    lines: Arena<StmtId, Option<(u32, u32)>>,
    /// Kept for the step that asks.
    pub has_wide_bounds: OnceLock<bool>,
}

/// A draft that differs from one that has been read, in some lines of each.
pub struct Trial<'a> {
    pub base: &'a Reading<'a>,
    pub changed: Vec<(FileId, [Range<u32>; 2])>,
}

impl Trial<'_> {
    /// Whether each loop is parallel that the changed lines neither hold nor call.
    fn untouched(&self, facts: &Facts) -> FxHashMap<StmtId, bool> {
        let is_changed = |facts: &Facts, id: StmtId, side: usize| {
            let span = facts.program.stmts[id].span;
            self.changed.iter().any(|(file, lines)| *file == span.file && lines[side].contains(&span.line))
        };
        let old = self.base.facts.written_loops().filter(|&id| !is_changed(self.base.facts, id, 0));
        let (changed, new): (Vec<StmtId>, Vec<StmtId>) =
            facts.written_loops().partition(|&id| is_changed(facts, id, 1));
        let called = facts.called_from(&changed);
        let pairs = new.into_iter().zip(old).filter(|(id, _)| !called.contains(&facts.program.stmts[*id].proc));
        pairs.map(|(id, old)| (id, self.base.survey.verdicts.get(&old).is_some_and(Verdict::is_ok))).collect()
    }
}

pub fn manners(task: &Task) -> Manners {
    let of = |file| (Style::of(file, Syntax::of(file, task.flags)), OnceLock::new());
    task.sources.given().map(|(id, file)| (id, of(file))).collect()
}

impl<'a> Reading<'a> {
    /// `size` is that of an earlier survey. A trial only judges the loops that its changes can bear on.
    pub fn with<T>(
        task: &Task,
        manners: &Manners,
        draft: &Draft,
        size: Option<f64>,
        trial: Option<Trial>,
        work: impl FnOnce(&Reading) -> T,
    ) -> Result<T> {
        let Version { sources, program, options } = task.read(draft)?;
        let facts = Facts::new(&program);
        let known = trial.map(|trial| trial.untouched(&facts)).unwrap_or_default();
        let survey = Survey::new(&facts, task.machine, &options, size, &known);
        let in_loops =
            program.stmts.iter().filter(|(id, stmt)| stmt.as_loop().is_some() || program.enclosing_loop(*id).is_some());
        let set_in_loops =
            in_loops.filter_map(|(_, stmt)| Some(program.vars[stmt.assigned_scalar()?].object)).collect();
        let mut lines: Arena<StmtId, Option<(u32, u32)>> = program.stmts.table();
        let widen = |known: Option<(u32, u32)>, (first, last): (u32, u32)| {
            Some(known.map_or((first, last), |known| (known.0.min(first), known.1.max(last))))
        };
        for (id, stmt) in program.stmts.iter().rev() {
            if !matches!(stmt.kind, StmtKind::Block) {
                let own = if stmt.span.file == program.procs[stmt.proc].span.file { stmt.span.line } else { 0 };
                lines[id] = widen(lines[id], (own, own));
            }
            stmt.parent.zip(lines[id]).into_iter().for_each(|(parent, own)| lines[parent] = widen(lines[parent], own));
        }
        Ok(work(&Reading {
            task,
            manners,
            draft,
            machine: task.machine,
            sources: &sources,
            facts: &facts,
            has_wide_bounds: OnceLock::new(),
            options: task.options,
            survey,
            set_in_loops,
            lines,
        }))
    }

    pub fn is_editable(&self, file: FileId) -> bool {
        (self.task.is_editable)(file) && self.facts.program.build_order.contains(&file)
    }

    pub fn style(&self, file: FileId) -> Option<&'a Style> {
        Some(&self.manners.get(&file)?.0)
    }

    /// The statements on some lines of a procedure, as they are written.
    pub fn nodes_on(&self, proc: ProcId, lines: Range<u32>) -> Option<Vec<Node>> {
        let proc = &self.facts.program.procs[proc];
        let (file, style) = (&self.sources[proc.span.file], self.style(proc.span.file)?);
        style.nest(file, &proc.outline, style.tokens_on(file, lines)?)
    }

    pub fn macros(&self, file: FileId) -> Option<&'a Macros> {
        let read = || Macros::of(&self.task.sources[file], self.task.compiler, self.task.flags).ok();
        self.manners.get(&file)?.1.get_or_init(read).as_ref()
    }

    /// The outermost statements that lie wholly on some lines, whole procedures aside.
    pub fn statements_on(&self, file: FileId, lines: &Range<u32>) -> Vec<StmtId> {
        let program = self.facts.program;
        let roots = program.procs.values().iter().filter(|proc| proc.span.file == file).filter_map(|proc| proc.root());
        let (mut pending, mut found): (Vec<StmtId>, _) = (roots.collect(), Vec::new());
        while let Some(id) = pending.pop() {
            let Some((first, last)) = self.lines[id].filter(|own| own.0 < lines.end && lines.start <= own.1) else {
                continue;
            };
            match lines.contains(&first) && lines.contains(&last) && !matches!(program.stmts[id].kind, StmtKind::Block)
            {
                true => found.push(id),
                false => pending.extend(program.children(id)),
            }
        }
        found.sort();
        found
    }

    /// An edit that gains nothing by itself, under a comment that gives its reason.
    pub fn preparation(&self, file: FileId, old: Range<u32>, new: Vec<Line>, reason: String) -> Edit {
        let indent = String::from_utf8_lossy(self.sources[file].indentation(old.start));
        let comment = self.style(file).map(|style| style.comment(&format!("{RESTRUCTURED}, which {reason}."), &indent));
        let comment = comment.into_iter().flatten().map(|text| Line { text: text.into_bytes(), origin: 0 });
        let span = self.draft.origin(Span { file, line: old.start });
        let (lines, reasons) = (span.line..span.line, vec![reason]);
        let change = Change { span, lines, reasons, seconds: None, reliances: Vec::new(), turns: 0 };
        Edit { file, old, new: comment.chain(new).collect(), changes: vec![change] }
    }

    /// Whether a statement takes enough of the time to be worth a change.
    pub fn is_hot(&self, stmt: StmtId) -> bool {
        self.survey.seconds[stmt] > self.least_gain()
    }

    pub fn least_gain(&self) -> f64 {
        LEAST_SHARE * (self.survey.total_s + self.task.machine.compiler.start_up_s)
    }
}

//! A draft that has been read, analysed and priced.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::{Task, Version};
use super::code::{Macros, Style};
use super::draft::Draft;
use crate::analysis::Facts;
use crate::cost::Machine;
use crate::emit::Syntax;
use crate::ir::{Arena, ObjectId, StmtId, StmtKind};
use crate::plan::{Options, Survey};
use crate::source::{FileId, Result, Sources};

/// What stays the same in all drafts of a file.
pub type Manners = BTreeMap<FileId, (Style, OnceLock<Option<Macros>>)>;

pub struct Reading<'a> {
    task: &'a Task<'a>,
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
}

pub fn manners(task: &Task) -> Manners {
    let of = |file| (Style::of(file, Syntax::of(file, task.flags)), OnceLock::new());
    task.sources.given().map(|(id, file)| (id, of(file))).collect()
}

impl<'a> Reading<'a> {
    /// `size` is that of an earlier survey.
    pub fn with<T>(
        task: &Task,
        manners: &Manners,
        draft: &Draft,
        size: Option<f64>,
        work: impl FnOnce(&Reading) -> T,
    ) -> Result<T> {
        let Version { sources, program, options } = task.read(draft)?;
        let facts = Facts::new(&program);
        let survey = Survey::new(&facts, task.machine, &options, size);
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
            options: task.options,
            survey,
            set_in_loops,
            lines,
        }))
    }

    pub fn style(&self, file: FileId) -> Option<&'a Style> {
        Some(&self.manners.get(&file)?.0)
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

    /// Whether a statement takes enough of the time to be worth a change.
    pub fn is_hot(&self, stmt: StmtId) -> bool {
        self.survey.seconds[stmt] > self.least_gain()
    }

    pub fn least_gain(&self) -> f64 {
        /// The part of the whole run that a change must save.
        const LEAST_SHARE: f64 = 0.002;
        LEAST_SHARE * (self.survey.total_s + self.task.machine.compiler.start_up_s)
    }
}

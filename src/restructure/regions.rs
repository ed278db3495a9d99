//! The hot parts of a program that may be edited, each on lines of its own.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::reading::Reading;
use super::repetition::is_repetition;
use crate::analysis::Facts;
use crate::analysis::device::UserClaims;
use crate::ir::{Claim, ProcId, Slot, StmtId, StmtKind};
use crate::source::FileId;

#[derive(Clone, Debug)]
pub struct Region {
    pub file: FileId,
    pub lines: Range<u32>,
    pub stmts: Vec<StmtId>,
    /// Whether several statements can stand where it does.
    pub is_listed: bool,
    /// How many other regions lead to it through calls. Those take their turn first.
    pub depth: usize,
    proc: ProcId,
    callees: FxHashSet<ProcId>,
}

impl Region {
    pub fn meets(&self, file: FileId, lines: &Range<u32>) -> bool {
        self.file == file && self.lines.start < lines.end && lines.start < self.lines.end
    }

    /// Whether a change to one of the two can change the other.
    pub fn bears_on(&self, other: &Self) -> bool {
        self.meets(other.file, &other.lines) || self.callees.contains(&other.proc) || other.callees.contains(&self.proc)
    }
}

/// How much one region holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Nest,
    /// Also a loop that only repeats a nest.
    WithRepetition,
    /// Also the loops that follow it.
    Run,
}

pub fn find(reading: &Reading, is_editable: &dyn Fn(FileId) -> bool, extent: Extent) -> Vec<Region> {
    let (facts, program) = (reading.facts, reading.facts.program);
    let (claims, mut regions, mut end) = (UserClaims::in_any_build(facts), Vec::<Region>::new(), StmtId::default());
    for (id, stmt) in program.stmts.iter() {
        if !reading.is_hot(id) {
            // The loops in a fast kernel are priced as if they were on their own.
            end = end.max(stmt.end);
            continue;
        }
        let is_array_statement = || {
            let mut inside = program.subtree(id).filter(|(_, inner)| inner.as_loop().is_some()).peekable();
            let line = reading.sources[stmt.span.file].line(stmt.span.line).trim_ascii_start().to_ascii_lowercase();
            let is_construct = line.starts_with(b"where") || line.starts_with(b"forall");
            matches!(stmt.kind, StmtKind::Block | StmtKind::If(_))
                && inside.peek().is_some()
                && inside.all(|(_, inner)| inner.is_implicit_loop() && (is_construct || inner.span == stmt.span))
        };
        // What a C loop's header sets is lowered beside the loop, in a block that has the lines.
        let holder = stmt.parent.filter(|&parent| {
            stmt.site.before.is_none()
                && program.stmts[parent].span == stmt.span
                && program.stmts[parent].end == stmt.end
        });
        let site = program.stmts[holder.unwrap_or(id)].site;
        let (file, Some((first, after))) = (stmt.span.file, site.before.zip(site.after)) else { continue };
        let is_frame = || {
            let is_nest = extent != Extent::Nest
                && program.children(id.next()).count() == 1
                && program.stmts[id.next().next()].as_loop().is_some();
            stmt.as_loop().is_some() && !stmt.is_implicit_loop() && !is_nest && is_repetition(facts, id)
        };
        if id < end
            || stmt.as_loop().is_none() && !is_array_statement()
            || !is_editable(file)
            || !program.build_order.contains(&file)
            || is_frame()
        {
            continue;
        }
        let is_users = claims.governing(facts, id).is_some()
            || program.subtree(id).any(|(_, inner)| inner.user_directive.is_some());
        if is_users || is_claimed(facts, id) || facts.is_for_diagnostics(id) {
            continue;
        }
        end = stmt.end;
        let follows = |last: &&mut Region| {
            extent == Extent::Run
                && last
                    .stmts
                    .last()
                    .is_some_and(|&last| program.stmts[last].end == id && program.stmts[last].parent == stmt.parent)
        };
        match regions.last_mut().filter(follows) {
            Some(last) => {
                last.lines.end = after;
                last.stmts.push(id);
            }
            None => regions.push(Region {
                file,
                lines: first..after,
                stmts: vec![id],
                is_listed: site.slot == Slot::Listed,
                depth: 0,
                proc: stmt.proc,
                callees: FxHashSet::default(),
            }),
        }
    }
    regions.iter_mut().for_each(|region| region.callees = facts.called_from(&region.stmts));
    for at in 0..regions.len() {
        regions[at].depth = regions.iter().filter(|other| other.callees.contains(&regions[at].proc)).count();
    }
    regions.sort_by_key(|region| (region.file, region.lines.start));
    regions.dedup_by(|later, earlier| later.file == earlier.file && later.lines.start < earlier.lines.end);
    regions
}

/// Whether one of the user's assertions is about a statement, or about something in it or around it.
pub fn is_claimed(facts: &Facts, id: StmtId) -> bool {
    let touches = |other: StmtId| facts.program.contains(other, id) || facts.program.contains(id, other);
    let is_about_it = |claim: &Claim| match *claim {
        Claim::Skip(other) | Claim::Force(other) | Claim::Independent(other) | Claim::Apart(other, _) => touches(other),
        Claim::Effects(_) | Claim::Nothing => false,
    };
    facts.program.find_assertion(is_about_it).is_some()
}

//! What the line counts of a real run say about sizes, trip counts and branches.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Assumptions, Certainty, Inputs, Profile};
use crate::analysis::Facts;
use crate::ir::{Program, StmtId, StmtKind};
use crate::source::LineCounts;

/// Each step of the search for a size profiles the program once.
const SECANT_STEPS: usize = 8;
const MAX_SIZES: usize = 16;

#[derive(Debug, Default)]
pub struct Measured {
    /// The run's sizes and step counts, by variable name.
    pub params: BTreeMap<String, f64>,
    /// The factor on each loop's estimate that gives its real trips at those sizes. It carries over to other sizes.
    pub(super) corrections: FxHashMap<StmtId, f64>,
    /// How often each `If` took its first branch.
    pub(super) probabilities: FxHashMap<StmtId, f64>,
}

impl Measured {
    pub fn new(facts: &Facts, inputs: &Inputs, counts: &LineCounts) -> Self {
        let (program, lines) = (facts.program, Lines { program: facts.program, counts });
        let mut trips: Vec<(StmtId, f64)> =
            program.loops().filter_map(|(id, _)| Some((id, lines.trips(id)?))).collect();
        trips.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut assumptions = Assumptions::default();
        let span = |stmt: StmtId| {
            let index = facts.values.run_of(stmt)?.index.as_ref().filter(|_| program.early_exit(stmt).is_none())?;
            Some(index.span())
        };
        let is_open = |stmt: StmtId| span(stmt).is_none_or(|span| inputs.certainty(&span) != Certainty::Fixed);
        while assumptions.given.len() < MAX_SIZES {
            let solvable = trips.iter().filter(|entry| entry.1 > 0.0).find_map(|&(stmt, real)| {
                let span = span(stmt).filter(|span| inputs.certainty(span) == Certainty::Input)?;
                let mut sources = inputs.behind(facts, &[span]);
                sources.retain(|&sym| {
                    inputs.certainty(&sym.into()) == Certainty::Input
                        && facts.name_of(sym).is_none_or(|name| !assumptions.given.contains_key(name))
                });
                if let [sym] = sources[..] { Some((facts.name_of(sym)?, stmt, real)) } else { None }
            });
            let Some((name, stmt, real)) = solvable else { break };
            let value = solve(real, |value| {
                assumptions.given.insert(name.clone(), value);
                Profile::new(facts, inputs, &assumptions).trips[stmt]
            });
            assumptions.given.insert(name.clone(), value);
        }
        let estimated = Profile::new(facts, inputs, &assumptions).trips;
        let open = trips.into_iter().filter(|&(stmt, _)| is_open(stmt) && estimated[stmt] > 0.0);
        Self {
            params: assumptions.given,
            corrections: open.map(|(stmt, real)| (stmt, real / estimated[stmt])).collect(),
            probabilities: program.stmts.ids().filter_map(|id| Some((id, lines.probability(id)?))).collect(),
        }
    }
}

/// The whole number at which a function that grows like a power reaches a value.
fn solve(wanted: f64, mut function: impl FnMut(f64) -> f64) -> f64 {
    let mut error = |log: f64| (function(log.exp()).max(0.1) / wanted).ln();
    let start = wanted.max(4.0).ln();
    let (mut old, mut new) = ((start - 0.5, error(start - 0.5)), (start, error(start)));
    for _ in 0..SECANT_STEPS {
        if (new.1 - old.1).abs() < 1e-12 {
            break;
        }
        let next = (new.0 - new.1 * (new.0 - old.0) / (new.1 - old.1)).clamp(0.0, 40.0);
        (old, new) = (new, (next, error(next)));
    }
    new.0.exp().round()
}

/// gcov counts a loop's first line once for each start and once for each iteration.
struct Lines<'a> {
    program: &'a Program,
    counts: &'a LineCounts,
}

impl Lines<'_> {
    /// The first statement in a block that has a count, if it is on a line of its own.
    fn first_in(&self, block: StmtId) -> Option<StmtId> {
        let (stmts, owner) = (&self.program.stmts, self.program.stmts[block].parent?);
        let does_something = |kind: &StmtKind| !matches!(kind, StmtKind::Block | StmtKind::Declare(_));
        let mut counted = self.program.subtree(block).filter(|(_, stmt)| does_something(&stmt.kind));
        let (first, stmt) = counted.find(|(_, stmt)| self.counts.contains_key(&stmt.span))?;
        (stmt.span != stmts[owner].span).then_some(first)
    }

    fn starts(&self, id: StmtId) -> Option<f64> {
        let stmt = &self.program.stmts[id];
        let count = self.counts.get(&stmt.span).copied();
        match stmt.as_loop() {
            None => count,
            Some(_) => {
                let iterations = self.first_in(id.next()).and_then(|first| self.starts(first));
                let from_inside = count.zip(iterations).filter(|_| self.program.early_exit(id).is_none());
                from_inside
                    .map(|(count, iterations)| count - iterations)
                    .filter(|&starts| starts > 0.0)
                    .or_else(|| self.reached(id))
            }
        }
    }

    /// How often control gets to a statement, from the lines above it.
    fn reached(&self, id: StmtId) -> Option<f64> {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let Some(parent) = stmt.parent else { return self.counts.get(&program.procs[stmt.proc].span).copied() };
        match program.stmts[parent].kind {
            StmtKind::Loop(_) => Some(self.counts.get(&program.stmts[parent].span)? - self.reached(parent)?),
            StmtKind::Block => {
                let is_plain = |&other: &StmtId| {
                    let other = &program.stmts[other];
                    other.span != stmt.span && matches!(other.kind, StmtKind::Assign(..) | StmtKind::Call(_))
                };
                let above = program.children(parent).take_while(|&other| other < id).filter(is_plain);
                let counts = above.filter_map(|other| self.counts.get(&program.stmts[other].span).copied());
                counts.last().or_else(|| self.reached(parent))
            }
            _ => None,
        }
    }

    fn trips(&self, id: StmtId) -> Option<f64> {
        let (stmts, span) = (&self.program.stmts, self.program.stmts[id].span);
        let mut others = self.program.subtree(id).skip(1).map(|(other, _)| other).chain(self.program.ancestors(id));
        let shares_line = others.any(|other| stmts[other].span == span && stmts[other].as_loop().is_some());
        let starts = self.starts(id).filter(|&starts| starts > 0.0 && !shares_line)?;
        let inside = self.first_in(id.next()).and_then(|first| self.starts(first));
        Some(inside.or_else(|| Some(self.counts.get(&span)? - starts))?.max(0.0) / starts)
    }

    fn probability(&self, id: StmtId) -> Option<f64> {
        let tests = self.starts_of_test(id)?;
        let [yes, no] = self.program.branches(id).map(|branch| Some(self.starts(self.first_in(branch)?)? / tests));
        yes.or(no.map(|no| 1.0 - no)).filter(|share| (0.0..=1.0).contains(share))
    }

    fn starts_of_test(&self, id: StmtId) -> Option<f64> {
        let stmt = &self.program.stmts[id];
        let is_header =
            self.program.enclosing_loop(id).is_some_and(|around| self.program.stmts[around].span == stmt.span);
        (matches!(stmt.kind, StmtKind::If(_)) && !is_header).then(|| self.starts(id))?.filter(|&tests| tests > 0.0)
    }
}

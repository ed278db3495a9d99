//! What the line counts of a real run say about sizes, trip counts and branches.
//!
//! `lines` reads trips and shares off the counts, and `fit` finds the inputs that give those trips. What the estimate still
//! gets wrong at those inputs becomes a factor on each loop.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::fit::fit_inputs;
use super::lines::Lines;
use super::{Assumptions, Certainty, Guess, Inputs, LongRun, Profile};
use crate::analysis::Facts;
use crate::ir::{ExprKind, Meaning, ProcId, StmtId};
use crate::source::gcov::{LineCount, TestCount};
use crate::source::{LineCounts, Span};

/// In fewer tests than this, a branch that is taken once may as well be taken every other time.
const SEVERAL_TESTS: f64 = 4.0;

#[derive(Debug, Default)]
pub struct Measured {
    /// The run's sizes and step counts, by variable name.
    pub params: BTreeMap<String, f64>,
    /// The value for the sizes that `params` lacks, at which their loops have the planned trips.
    pub size: Option<f64>,
    /// The factor on each loop's estimate that gives its real trips at those sizes. It carries over to other sizes.
    pub(super) corrections: FxHashMap<StmtId, f64>,
    /// The trips of the loops that the estimate gives none, which stand in its place.
    pub(super) unforeseen: FxHashMap<StmtId, f64>,
    /// The loops whose bounds the estimate lost, each with the size that its trips matched, and that size's value.
    pub(super) ties: FxHashMap<StmtId, (String, f64)>,
    /// How often each `If` took its first branch.
    pub(super) probabilities: FxHashMap<StmtId, f64>,
    /// The `If`s that went one way just once in several tests.
    pub(super) exceptions: Vec<StmtId>,
    /// How often the run entered each procedure that no call names.
    pub(super) indirect_calls: Vec<(ProcId, f64)>,
    /// The same for the long run, where that is known.
    pub(super) entries: FxHashMap<ProcId, f64>,
    pub(super) loops: BTreeMap<StmtId, Counted>,
    /// Set once the run has been extrapolated. The fields above then describe the long run.
    pub long_run: Option<LongRun>,
}

/// A loop that the run started.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counted {
    pub starts: f64,
    pub trips: f64,
    /// The most trips that the source allows, if the loop can stop before that.
    pub cap: Option<f64>,
}

/// The variables that get the number of ranks, each with that number, and the mean counts of one rank.
fn per_rank(facts: &Facts, counts: &LineCounts) -> (BTreeMap<String, f64>, LineCounts) {
    let program = facts.program;
    let is_rank_count =
        |id: &StmtId| program.library_callee(*id).is_some_and(|own| own.meaning == Some(Meaning::RankCount));
    let calls: Vec<StmtId> = program.stmts.ids().filter(is_rank_count).collect();
    let starts = facts.calls.main.and_then(|main| counts.get(&program.procs[main].span)).map(|count| count.runs);
    let Some(ranks) = starts.filter(|&ranks| ranks >= 1.0 && !calls.is_empty()) else {
        return (BTreeMap::new(), counts.clone());
    };
    let name = |&id: &StmtId| match &program.stmts[id].as_call()?.args.get(1)?.unconverted().kind {
        ExprKind::Address(place) => Some((program.vars[place.as_scalar()?].name.clone(), ranks)),
        _ => None,
    };
    let mean = |(&span, count): (&Span, &LineCount)| {
        let test = count.test.map(|test| TestCount { falls: test.falls / ranks, jumps: test.jumps / ranks });
        (span, LineCount { runs: count.runs / ranks, test })
    };
    (calls.iter().filter_map(name).collect(), counts.iter().map(mean).collect())
}

impl Measured {
    pub fn new(facts: &Facts, inputs: &Inputs, counts: &LineCounts) -> Self {
        let (known, counts) = &per_rank(facts, counts);
        let (program, lines) = (facts.program, Lines::new(facts.program, counts));
        let trips: Vec<(StmtId, f64)> = program.loops().filter_map(|(id, _)| Some((id, lines.trips(id)?))).collect();
        let span = |stmt: StmtId| Some(facts.values.run_of(stmt)?.index.as_ref()?.span());
        let is_bounded = |&(stmt, real): &(StmtId, f64)| real > 0.0 && span(stmt).is_some() && lines.ran_to_end(stmt);
        let bounded: Vec<(StmtId, f64)> = trips.iter().copied().filter(is_bounded).collect();
        let assumptions =
            Assumptions { given: fit_inputs(facts, inputs, &bounded, known.clone()), ..Assumptions::default() };
        let Profile { trips: estimated, guesses, .. } = Profile::new(facts, inputs, &assumptions);
        let is_open = |stmt: StmtId| {
            program.early_exit(stmt).is_some()
                || span(stmt).is_none_or(|span| inputs.certainty(&span) != Certainty::Fixed)
        };
        let mut measured = Self { params: assumptions.given, size: Some(assumptions.size), ..Self::default() };
        for (stmt, trips) in trips {
            if is_open(stmt) && estimated[stmt] > 0.0 {
                measured.corrections.insert(stmt, trips / estimated[stmt]);
            } else if is_open(stmt) && trips > 0.0 {
                measured.corrections.insert(stmt, 1.0);
                measured.unforeseen.insert(stmt, trips);
            }
            let cap = guesses.contains(&(stmt, Guess::AtCap)).then_some(estimated[stmt]);
            measured.loops.extend(lines.starts(stmt).map(|starts| (stmt, Counted { starts, trips, cap })));
        }
        // Nothing tells the trips of a loop that never ran, and a guess could outweigh all that did.
        let unused = program.loops().map(|(id, _)| id).filter(|&id| lines.runs(id) == Some(0.0));
        measured.corrections.extend(unused.map(|id| (id, 0.0)));
        for id in program.stmts.ids() {
            let Some((tests, share)) = lines.branch(id) else { continue };
            measured.probabilities.insert(id, share);
            if tests >= SEVERAL_TESTS && (share.min(1.0 - share) * tests).round() == 1.0 {
                measured.exceptions.push(id);
            }
        }
        for (id, proc) in
            program.procs.iter().filter(|&(id, proc)| !proc.is_main && facts.calls.nodes[id].sites.is_empty())
        {
            measured.indirect_calls.extend(counts.get(&proc.span).map(|count| (id, count.runs)));
        }
        measured
    }

    /// Whether the sizes in `params` are only guessed from those of a smaller run.
    pub fn has_grown(&self) -> bool {
        self.long_run.as_ref().is_some_and(|run| run.doublings > 0)
    }
}

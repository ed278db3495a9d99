//! The search for the steps that gain most, and their prices.
//!
//! A step's worth is its gain, as a ratio, for each obstacle that it holds. The proposals are each obstacle alone, and the
//! chain of sets that is left when the least useful obstacle is put back again and again. The planner prices the best one.
//! If it meets an obstacle that only shows once the others are gone, that joins the rest and the search starts over.

use rustc_hash::FxHashMap;
use tracing::debug;

use super::blocked::Prospect;
use super::obstacles::{Obstacle, Obstacles, Owner};
use super::sketch::{Estimate, Sketch};
use crate::analysis::device::UserClaims;
use crate::analysis::{Code, Reason, Verdict};
use crate::ir::StmtId;
use crate::plan::context::Context;
use crate::plan::data::index::DataIndex;
use crate::plan::kernel::candidates::{Candidate, routines_of};
use crate::plan::select::search::{Outcome, Search};

/// What a step must gain for each of its obstacles to be worth the edits.
const LEAST_GAIN: f64 = 1.1;
/// What takes less of the planned run is no obstacle.
const LEAST_SHARE: f64 = 0.002;
/// The accesses of the loops that are proved again, for the hot loops and once more for those that cause transfers.
const PROOF_BUDGET: usize = 60_000;
const MAX_LOOPS: usize = 200;
/// Of the real candidates, only the hottest are priced again.
const MAX_CANDIDATES: usize = 1_000;
const MAX_PULLS: usize = 24;
/// The statements that the sketches for one step may visit, and those of the programs that are planned again for it.
const SKETCH_BUDGET: usize = 3_000_000;
const PLAN_BUDGET: usize = 40_000;
const MAX_PLANS: usize = 4;

#[derive(Clone, Debug)]
pub struct Step {
    /// They gain this only together. The one that holds most time back comes first.
    pub obstacles: Vec<Obstacle>,
    /// The whole run before it, and after.
    pub seconds: [f64; 2],
    /// Whether the planner placed the data for that. If not, the transfers are the fewest that would do.
    pub is_planned: bool,
}

struct Adviser<'a> {
    search: &'a Search<'a>,
    prospects: Vec<Prospect>,
    sketch: Sketch<'a>,
    obstacles: Obstacles,
    /// The obstacles of the steps so far.
    removed: Vec<usize>,
    /// The run after those.
    seconds: f64,
}

enum Price {
    Planned(f64),
    Sketched(f64),
    /// The placement refuses these prospects.
    Refused(Vec<(usize, Reason)>),
}

impl<'a> Search<'a> {
    pub fn advice(&'a self, outcome: &Outcome, array_statements: &[(StmtId, f64)]) -> Vec<Step> {
        let (wanted, start_up_s) = (self.context.options.steps, self.context.machine.compiler.start_up_s);
        let seconds = outcome.cost.seconds.min(self.timing.total.seconds);
        if wanted == 0 || seconds <= LEAST_GAIN * start_up_s {
            return Vec::new();
        }
        let mut adviser = Adviser::new(self, outcome, array_statements);
        std::iter::from_fn(|| adviser.next_step()).take(wanted).collect()
    }

    /// The first of some loops, as many as the budget for their proofs allows.
    fn affordable(&self, mut loops: Vec<(StmtId, f64)>) -> Vec<StmtId> {
        loops.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut left = PROOF_BUDGET;
        let fits = |&id: &StmtId| {
            let accesses = self.context.facts.values.inside(id).0.len();
            let fits = accesses <= left / 2;
            left -= if fits { accesses } else { 0 };
            fits
        };
        loops.into_iter().map(|entry| entry.0).filter(fits).take(MAX_LOOPS).collect()
    }
}

impl<'a> Adviser<'a> {
    fn new(search: &'a Search<'a>, outcome: &Outcome, array_statements: &[(StmtId, f64)]) -> Self {
        let (facts, program) = (search.context.facts, search.context.facts.program);
        let seconds = outcome.cost.seconds.min(search.timing.total.seconds);
        let host_seconds = |index: usize| search.timing.costs[search.candidates[index].stmt].seconds;
        let runs = |&index: &usize| search.timing.profile.executions[search.candidates[index].stmt] > 0.0;
        let mut real: Vec<usize> = (0..search.candidates.len()).filter(runs).collect();
        real.sort_by(|&a, &b| host_seconds(b).total_cmp(&host_seconds(a)));
        let mut prospects: Vec<Prospect> =
            real.into_iter().take(MAX_CANDIDATES).map(|index| search.prospect_of(index, outcome)).collect();
        let routines = routines_of(search.candidates, &outcome.selection.chosen);
        let is_outside_kernels = |&id: &StmtId| {
            !routines.contains(&program.stmts[id].proc)
                && !program.ancestors(id).any(|around| search.is_kernel(outcome, around))
        };
        let loops = facts.written_loops().chain(array_statements.iter().map(|entry| entry.0));
        let (hot, cold): (Vec<_>, Vec<_>) = loops
            .map(|id| (id, search.timing.costs[id].seconds))
            .filter(|entry| entry.1 > 0.0 && is_outside_kernels(&entry.0))
            .partition(|entry| entry.1 >= LEAST_SHARE * seconds);
        prospects.extend(search.blocked(&search.affordable(hot)));

        // A cold loop matters if it would pull the hot ones' data back.
        let at_best = |prospects: &[Prospect], sketch: &Sketch| {
            sketch.estimate(prospects, &Vec::from_iter(0..prospects.len()), &[])
        };
        let mut sketch = Sketch::new(search, &prospects);
        let mut best = at_best(&prospects, &sketch);
        let pulled = |id: StmtId| {
            let site = [id].into_iter().chain(program.ancestors(id));
            let found = site.filter_map(|site| best.pulls.binary_search_by_key(&site, |pull| pull.site).ok());
            found.map(|at| best.pulls[at].seconds).sum()
        };
        let pulling = cold
            .into_iter()
            .map(|(id, _)| (id, pulled(id)))
            .filter(|entry: &(_, f64)| entry.1 >= LEAST_SHARE * seconds);
        let more = search.blocked(&search.affordable(pulling.collect()));
        if !more.is_empty() {
            prospects.extend(more);
            sketch = Sketch::new(search, &prospects);
            best = at_best(&prospects, &sketch);
        }

        let mut obstacles = Obstacles::default();
        prospects.iter().enumerate().for_each(|(index, prospect)| obstacles.add_to_prospect(index, &prospect.reasons));
        // A nest that could move, and stays for its price, is not for the user to mend.
        let is_prospect = |site: StmtId| prospects.iter().any(|found| program.contains(site, found.candidate.stmt));
        best.pulls.retain(|pull| pull.times >= 2.0 && pull.seconds >= LEAST_SHARE * seconds && !is_prospect(pull.site));
        best.pulls.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        best.pulls.iter().take(MAX_PULLS).for_each(|pull| obstacles.add_pull(facts, pull));
        debug!(prospects = prospects.len(), obstacles = obstacles.places.len(), at_best = best.seconds, "advice");
        Self { search, prospects, sketch, obstacles, removed: Vec::new(), seconds }
    }

    fn next_step(&mut self) -> Option<Step> {
        let mut plans_left = (PLAN_BUDGET / self.search.context.facts.program.stmts.count().max(1)).min(MAX_PLANS);
        let (mut proposals, mut may_plan) = (self.proposals(), plans_left > 0);
        while let Some(added) = proposals.pop() {
            let removed = [&self.removed[..], &added].concat();
            let estimate = self.estimate(&removed);
            let price = if may_plan { self.plan(&removed, &estimate) } else { Price::Sketched(estimate.seconds) };
            plans_left = plans_left.saturating_sub(1);
            let (after, is_planned) = match price {
                Price::Planned(seconds) => (seconds, true),
                Price::Sketched(seconds) => (seconds, false),
                Price::Refused(refused) => {
                    for (index, reason) in refused {
                        self.prospects[index].is_placeable = false;
                        self.obstacles.add_to_prospect(index, &[reason]);
                    }
                    (proposals, may_plan) = (self.proposals(), plans_left > 0);
                    continue;
                }
            };
            debug!(?added, sketched = estimate.seconds, after, is_planned, "a step");
            if after * LEAST_GAIN.powi(added.len() as i32) <= self.seconds {
                let step =
                    Step { obstacles: self.describe(&added, &estimate), seconds: [self.seconds, after], is_planned };
                (self.removed, self.seconds) = (removed, after);
                return Some(step).filter(|step| !step.obstacles.is_empty());
            }
            if plans_left == 0 {
                break;
            }
        }
        None
    }

    fn estimate(&self, removed: &[usize]) -> Estimate {
        let estimate =
            self.sketch.estimate(&self.prospects, &self.obstacles.open(removed), &self.obstacles.sites(removed));
        Estimate { seconds: estimate.seconds + self.added_seconds(removed), ..estimate }
    }

    /// The price of the kernels that the user would write for the host's uses of the data.
    fn added_seconds(&self, removed: &[usize]) -> f64 {
        self.obstacles.launches(removed) * self.search.context.machine.compiler.launch_s
    }

    /// The sets of obstacles that would gain enough, the best last.
    fn proposals(&self) -> Vec<Vec<usize>> {
        let without = |added: &[usize]| self.estimate(&[&self.removed[..], added].concat()).seconds;
        let mut left: Vec<usize> =
            (0..self.obstacles.places.len()).filter(|number| !self.removed.contains(number)).collect();
        left.sort_by(|&a, &b| self.weight(b).total_cmp(&self.weight(a)));
        // The chain takes three sketches for each obstacle.
        left.truncate((SKETCH_BUDGET / self.sketch.effort() / 3).max(1));
        let mut found: Vec<(Vec<usize>, f64)> = left.iter().map(|&number| (vec![number], without(&[number]))).collect();
        // One ranking serves for the whole chain. An obstacle whose removal is of no use goes back at once, so that the
        // others of its nest are seen to be of no use either.
        let mut seconds = without(&left);
        let others =
            |all: &[usize], number: usize| Vec::from_iter(all.iter().copied().filter(|&other| other != number));
        let mut ranked: Vec<(usize, f64)> = Vec::new();
        for number in left.clone().into_iter().rev() {
            let fewer = others(&left, number);
            match without(&fewer) {
                with_it if with_it <= seconds * (1.0 + LEAST_SHARE) => (left, seconds) = (fewer, with_it),
                with_it => ranked.push((number, with_it)),
            }
        }
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (number, _) in ranked {
            if left.len() > 1 {
                found.push((left.clone(), seconds));
                left = others(&left, number);
                seconds = without(&left);
            }
        }
        let now = without(&[]);
        debug!(now, at_best = found.iter().map(|entry| entry.1).fold(now, f64::min), "sketched");
        let worth = |(added, seconds): &(Vec<usize>, f64)| (self.seconds / seconds).ln() / added.len() as f64;
        found.retain(|entry| entry.1 * LEAST_GAIN.sqrt() <= now);
        found.reverse();
        found.sort_by(|a, b| worth(a).total_cmp(&worth(b)));
        let (doubtful, good) = found.split_at(found.partition_point(|entry| worth(entry) < LEAST_GAIN.ln()));
        // The sketch can be too gloomy about the whole, and still right about what a change saves.
        let saving = |entry: &&(Vec<usize>, f64)| (now - entry.1) / entry.0.len() as f64;
        let last_hope = doubtful.iter().max_by(|a, b| saving(a).total_cmp(&saving(b)));
        let last_hope = last_hope.filter(|entry| saving(entry) >= (1.0 - LEAST_GAIN.recip()) * self.seconds);
        last_hope.into_iter().chain(good).map(|entry| entry.0.clone()).collect()
    }

    fn stmt_of(&self, owner: Owner) -> StmtId {
        match owner {
            Owner::Prospect(index) => self.prospects[index].candidate.stmt,
            Owner::Host(site) => site,
        }
    }

    /// The serial time of the hottest loop that has an obstacle. The host's uses were listed because they are costly.
    fn weight(&self, number: usize) -> f64 {
        let seconds = |owner: Owner| match owner {
            Owner::Prospect(_) => self.search.timing.costs[self.stmt_of(owner)].seconds,
            Owner::Host(_) => LEAST_SHARE * self.seconds,
        };
        self.obstacles.places[number].iter().map(|place| seconds(place.0)).fold(0.0, f64::max)
    }

    /// Plans the program as it would be without some obstacles.
    fn plan(&self, removed: &[usize], estimate: &Estimate) -> Price {
        let (search, program) = (self.search, self.search.context.facts.program);
        let has = |code: Code| {
            removed.iter().flat_map(|&number| &self.obstacles.places[number]).any(|place| place.1.code == code)
        };
        if has(Code::UnknownCall) || estimate.chosen.iter().any(|&index| !self.prospects[index].is_placeable) {
            return Price::Sketched(estimate.seconds);
        }
        // A later prospect of one statement is the better form of an earlier one.
        let mut open = self.obstacles.open(removed);
        open.retain(|&index| self.prospects[index].is_placeable);
        open.sort_by_key(|&index| (self.prospects[index].candidate.stmt, std::cmp::Reverse(index)));
        open.dedup_by_key(|index| self.prospects[*index].candidate.stmt);
        let prospects = || open.iter().map(|&index| &self.prospects[index]);
        let mut verdicts: FxHashMap<StmtId, Verdict> = search.context.verdicts.clone();
        verdicts
            .extend(prospects().flat_map(|prospect| &prospect.verdicts).map(|(id, proof)| (*id, Ok(proof.clone()))));
        let unclaimed = UserClaims::default();
        let claims = if has(Code::UserDirective) { &unclaimed } else { search.context.claims };
        let context = Context { verdicts: &verdicts, claims, ..search.context };
        let (sites, mut own_index) = (self.obstacles.sites(removed), None);
        if !sites.is_empty() || has(Code::UserDirective) {
            let index = own_index.insert(DataIndex::new(context));
            sites.iter().flat_map(|&site| program.subtree(site)).for_each(|(id, _)| index.accesses[id].clear());
        }
        let candidates: Vec<Candidate> = prospects().map(|prospect| prospect.candidate.clone()).collect();
        let schedules = prospects().map(|prospect| prospect.schedule.clone()).collect();
        let data_index = own_index.as_ref().unwrap_or(search.data_index);
        let changed = Search::scheduled(context, data_index, &candidates, search.timing, schedules);
        // The single changes are the costly part of a search, and cannot gain much on a start that is as good as the sketch.
        let start = changed.best(false);
        let outcome = if start.cost.seconds <= LEAST_GAIN * estimate.seconds { start } else { changed.best(true) };
        let is_missed = |&(&at, _): &(&usize, &Reason)| {
            !outcome.selection.chosen.contains(&at) && estimate.chosen.contains(&open[at])
        };
        let refused: Vec<_> =
            outcome.dropped.iter().filter(is_missed).map(|(&at, reason)| (open[at], reason.clone())).collect();
        if !refused.is_empty() && outcome.cost.seconds * LEAST_GAIN > self.seconds {
            return Price::Refused(refused);
        }
        Price::Planned(outcome.cost.seconds + self.added_seconds(removed))
    }

    /// Some obstacles, each with the places where its removal counts.
    fn describe(&self, added: &[usize], estimate: &Estimate) -> Vec<Obstacle> {
        let program = self.search.context.facts.program;
        let mut added = added.to_vec();
        added.sort_by(|&a, &b| self.weight(b).total_cmp(&self.weight(a)));
        let describe = |number: usize| {
            let counts = |owner: Owner| !matches!(owner, Owner::Prospect(index) if !estimate.chosen.contains(&index));
            let mut places: Vec<&(Owner, Reason)> =
                self.obstacles.places[number].iter().filter(|place| counts(place.0)).collect();
            let gain = |owner: Owner| if let Owner::Prospect(index) = owner { self.sketch.gain(index) } else { 0.0 };
            places.sort_by(|a, b| gain(b.0).total_cmp(&gain(a.0)));
            let (owner, reason) = (*places.first()?).clone();
            let mut others: Vec<_> =
                places.iter().map(|place| place.1.span).filter(|&span| span != reason.span).collect();
            others.sort();
            others.dedup();
            Some(Obstacle { reason, nest: program.stmts[self.stmt_of(owner)].span, others })
        };
        added.into_iter().filter_map(describe).collect()
    }
}

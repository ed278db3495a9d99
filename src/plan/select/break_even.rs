//! The same plan at other sizes, and the size from which it pays.

use crate::algebra::Sym;
use crate::cost::Spending;
use crate::plan::schedule::scheduler::Scheduler;
use crate::plan::schedule::timing::Timing;
use crate::plan::select::search::{Outcome, Search};
use crate::profile::Assumptions;

/// Each step of the search for the break-even size halves an interval of powers of two.
const BISECTIONS: usize = 7;
const SMALLEST_SCALE: f64 = 1.0 / (1_u64 << 28) as f64;
/// The statements that the search for a size that would pay may visit.
const WHAT_IF_BUDGET: usize = 60_000;
/// The same for the nests' own break-even sizes, and the powers of two between which those are looked for.
const LADDER_BUDGET: usize = 400_000;
const LADDER: (f64, f64) = (-20.0, 10.0);

/// A factor on all sizes, and what it makes of each.
#[derive(Clone, Debug)]
pub struct Sizes {
    pub scale: f64,
    pub values: Vec<(Sym, f64)>,
}

impl Search<'_> {
    /// The least scale up to 1, as `scaled` applies it, at which a plan still beats the host.
    pub fn least_scale(&self, outcome: &Outcome, scaled: impl Fn(f64) -> Assumptions) -> (f64, Timing) {
        let (context, objective) = (self.context, self.context.options.objective);
        let (mut loses, mut pays) = (SMALLEST_SCALE, 1.0);
        for _ in 0..BISECTIONS {
            let middle = f64::sqrt(loses * pays);
            let timing = Timing::new(context, &scaled(middle));
            let (_, spending) = self.whole_run(&timing, &outcome.selection, |index| self.launches_at(index, &timing));
            let (offloaded, serial) = (context.cost(&spending), context.serial_cost(timing.total));
            let is_better = offloaded.seconds < serial.seconds && objective.score(offloaded) < objective.score(serial);
            *if is_better { &mut pays } else { &mut loses } = middle;
        }
        (pays, Timing::new(context, &scaled(pays)))
    }

    /// All launches of a candidate under its schedule, at other sizes.
    fn launches_at(&self, index: usize, timing: &Timing) -> Spending {
        let launch = Scheduler { context: self.context, timing }.launch_cost(&self.schedules[index].0);
        launch.spending * timing.profile.executions[self.candidates[index].stmt]
    }

    fn sizes_at(&self, scale: f64, timing: &Timing, symbols: &[Sym]) -> Sizes {
        let values = symbols.iter().map(|&sym| (sym, timing.profile.estimate(&sym.into())));
        let changed = values.filter(|&(sym, value)| value != self.timing.profile.estimate(&sym.into()));
        Sizes { scale, values: changed.collect() }
    }

    /// For a plan that pays, start-up and transfers included.
    pub fn size_that_still_pays(&self, outcome: &Outcome, assumptions: &Assumptions) -> Sizes {
        let (scale, timing) = self.least_scale(outcome, |scale| assumptions.scaled(scale));
        self.sizes_at(scale, &timing, &self.context.inputs.sizes)
    }

    pub fn size_that_would_pay(&self, assumptions: &Assumptions) -> Option<Sizes> {
        let context = self.context;
        let attempts = (WHAT_IF_BUDGET / context.facts.program.stmts.count().max(1)).min(16);
        let is_open = !self.candidates.is_empty() && self.unguardable.is_empty() && !context.options.all_safe;
        (1..=attempts as i32).filter(|_| is_open).find_map(|power| {
            let scale = 2_f64.powi(power);
            let timing = Timing::new(context, &assumptions.scaled(scale));
            let best = Search::new(context, self.data_index, self.candidates, &timing).best(false);
            (!best.selection.chosen.is_empty()).then(|| self.sizes_at(scale, &timing, &context.inputs.sizes))
        })
    }

    /// For each of some candidates, the sizes from which it gains with its data on the device already.
    pub fn nest_break_evens(&self, wanted: &[usize], assumptions: &Assumptions) -> Vec<Option<Sizes>> {
        let (context, facts) = (self.context, self.context.facts);
        let rungs = (LADDER_BUDGET / facts.program.stmts.count().max(1)).clamp(3, 30);
        let sizes_of = |&index: &usize| {
            let loops =
                facts.program.subtree(self.candidates[index].stmt).filter_map(|(id, _)| facts.values.run_of(id));
            let spans: Vec<_> = loops.flat_map(|run| &run.index).map(|index| index.span()).collect();
            context.inputs.behind(facts, &spans)
        };
        let symbols: Vec<Vec<Sym>> = wanted.iter().map(sizes_of).collect();
        let (mut found, mut below) = (vec![None; wanted.len()], vec![None::<(f64, f64)>; wanted.len()]);
        for rung in (0..=rungs).filter(|_| !wanted.is_empty()) {
            let power = LADDER.0 + (LADDER.1 - LADDER.0) * rung as f64 / rungs as f64;
            let timing = Timing::new(context, &assumptions.scaled(power.exp2()));
            for (at, &index) in wanted.iter().enumerate() {
                let host = context.weigh(&timing.costs[self.candidates[index].stmt].into());
                let lead = (host / context.weigh(&self.launches_at(index, &timing))).log2().max(-60.0);
                if let Some((lower, deficit)) = below[at].filter(|entry| entry.1 <= 0.0 && lead > 0.0) {
                    let crossing = lower + (power - lower) * deficit / (deficit - lead);
                    let value = |&sym: &Sym| {
                        (sym, self.timing.profile.estimate(&sym.into()), timing.profile.estimate(&sym.into()))
                    };
                    let scaled = symbols[at]
                        .iter()
                        .map(value)
                        .filter(|(_, now, then)| now != then || power == 0.0 && *now > 8.0);
                    let values = scaled.map(|(sym, now, _)| (sym, now * crossing.exp2())).collect();
                    found[at].get_or_insert(Sizes { scale: crossing.exp2(), values });
                }
                below[at] = Some((power, lead));
            }
        }
        found
    }
}

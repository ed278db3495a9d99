//! Run-time tests of sizes, which keep on the host the runs that are too small to pay or too large to fit.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::sections::{Atom, DataName, Formula, NamesInScope};
use crate::analysis::set::Set;
use crate::analysis::values::{Origin, PhiKind, Trust};
use crate::ir::{Point, StmtId, VarId};
use crate::plan::data::outcome::Presence;
use crate::plan::model::{Comparison, MoveKind, Test};
use crate::plan::schedule::timing::Timing;
use crate::plan::select::search::{Outcome, Search};
use crate::profile::{Assumptions, Certainty, FEW_TRIPS};

/// `product of factors  <comparison>  bound`.
#[derive(Clone, Debug)]
pub struct SizeTest {
    pub factors: Vec<Poly>,
    comparison: Comparison,
    bound: i64,
}

impl SizeTest {
    /// A variable to test in place of a size that has no name of its own: `n > 2700` for `n/100 > 27`.
    fn multiple(value: &Poly, at: &NamesInScope) -> Option<(VarId, i64, Poly)> {
        let is_quotient =
            |factor: Formula| matches!(&factor.0[..], [(1, atoms)] if matches!(atoms[..], [Atom::Operation(..)]));
        at.multiple_of(value.as_sym()?, Trust::ThisBuild).filter(|_| at.formula(value).is_none_or(is_quotient))
    }

    /// What holds wherever it passes. Sizes are not negative, so each factor of a positive product is positive.
    pub fn implied(&self) -> Vec<Constraint> {
        let least = if self.factors.len() == 1 { self.bound.saturating_add(1) } else { 1 };
        let factors = self.factors.iter().filter(|_| self.comparison == Comparison::Greater && self.bound >= 0);
        factors.map(|factor| Constraint::NonNegative(factor - least)).collect()
    }

    /// What makes its spelling at one point agree with those at the others.
    pub fn assumptions(&self, at: &NamesInScope) -> Vec<Constraint> {
        let factors: Vec<Poly> = self.factors.iter().filter_map(|value| Some(Self::multiple(value, at)?.2)).collect();
        at.facts.pins(&at.facts.constants_in(&factors))
    }

    pub fn at(&self, at: &NamesInScope) -> Option<Test> {
        let (mut factors, mut bound) = (Vec::new(), self.bound);
        for value in &self.factors {
            match Self::multiple(value, at) {
                Some((var, times, _)) => {
                    bound = bound.saturating_mul(times);
                    factors.push(Atom::Var(var));
                }
                None => factors.push(Atom::Bracketed(at.formula(value)?)),
            }
        }
        Some(Test::Compare(Formula(vec![(1, factors)]), self.comparison, Formula(vec![(bound, Vec::new())])))
    }
}

/// Two significant digits say all that the model knows.
fn rounded(value: f64) -> i64 {
    let unit = 10_f64.powf((value.max(1.0).log10().floor() - 1.0).max(0.0));
    ((value / unit).round() * unit).min(1e18) as i64
}

impl Search<'_> {
    /// For each cluster: where its directives stand, and its hottest kernel.
    pub fn clusters(&self, outcome: &Outcome) -> BTreeMap<usize, (Vec<Point>, usize)> {
        let mut clusters = BTreeMap::new();
        for (&index, (cluster, _)) in &outcome.data.kernels {
            let (points, hottest) = clusters.entry(*cluster).or_insert((Vec::new(), index));
            points.push(Point::Before(self.candidates[index].stmt));
            *hottest = if self.host_seconds(index) > self.host_seconds(*hottest) { index } else { *hottest };
        }
        for (moved, cluster) in
            outcome.data.moves.iter().filter(|(moved, cluster)| !outcome.data.follows_presence(moved, *cluster))
        {
            clusters.get_mut(cluster).into_iter().for_each(|(points, _)| points.push(moved.point));
        }
        clusters
    }

    /// The name by which a kernel can ask whether its cluster's data has entered, and so whether the size tests held.
    pub fn witness(&self, outcome: &Outcome, index: usize) -> Option<VarId> {
        let (facts, presence) = (self.context.facts, &outcome.data.kernels[&index].1);
        let is_fit = |name: &DataName| {
            let var = &facts.program.vars[name.var];
            var.is_c
                && var.c_type().element().is_some()
                && name.offset.is_zero()
                && facts.bytes_to_inside(name.root) == Some(0)
        };
        let mut names = self.candidates[index].needs.data.iter().zip(presence);
        let (name, _) = names.find(|(name, presence)| presence.is_sure() && is_fit(name))?;
        (self.context.capabilities.follows_addresses && outcome.data.uncertain.is_empty()).then_some(name.var)
    }

    /// The places of a cluster that must test a size themselves, if the others follow what is on the device.
    fn deciding_points(&self, outcome: &Outcome, cluster: usize) -> Vec<Point> {
        let kernels = outcome.data.kernels.iter().filter(|(_, entry)| entry.0 == cluster).map(|(&index, _)| index);
        let blind = kernels.filter(|&index| self.witness(outcome, index).is_none());
        let moves = outcome.data.moves.iter().filter(|entry| entry.1 == cluster).map(|entry| &entry.0);
        let deciding = moves.filter(|moved| {
            !matches!(moved.kind, MoveKind::Update { if_present: true, .. })
                && !outcome.data.follows_presence(moved, cluster)
        });
        blind.map(|index| Point::Before(self.candidates[index].stmt)).chain(deciding.map(|moved| moved.point)).collect()
    }

    /// The factors of a cluster's work that its directives can test. If not all can test a size, those that decide do.
    fn testable_factors(&self, outcome: &Outcome, cluster: usize, points: &[Point], hottest: usize) -> Vec<Poly> {
        let at = |points: &[Point]| {
            let mut factors = self.factors_of_work(hottest, points);
            factors.retain(|factor| self.can_test(factor, points, outcome.data.lifelong == Some(cluster)));
            factors
        };
        let (everywhere, program) = (at(points), self.context.facts.program);
        if everywhere.iter().any(|factor| self.is_size(factor))
            || program.stmts.values().iter().any(|stmt| program.followed_directive(stmt).is_some())
        {
            return everywhere;
        }
        let deciding = self.deciding_points(outcome, cluster);
        if deciding.is_empty() { everywhere } else { at(&deciding) }
    }

    /// The clusters whose run-time sizes decide where they run: all but those with a forced kernel.
    fn sized_clusters(&self, outcome: &Outcome) -> BTreeMap<usize, (Vec<Point>, usize)> {
        let mut clusters = self.clusters(outcome);
        for (_, (cluster, _)) in outcome.data.kernels.iter().filter(|(index, _)| self.candidates[**index].is_forced) {
            clusters.remove(cluster);
        }
        clusters
    }

    fn can_name(&self, value: &Poly, points: &[Point]) -> bool {
        let can_say = |at: NamesInScope| at.formula(value).is_some() || SizeTest::multiple(value, &at).is_some();
        points.iter().all(|&point| can_say(self.context.facts.names_at(point)))
    }

    /// Whether all of a cluster's directives can test a value, and find the same.
    fn can_test(&self, value: &Poly, points: &[Point], is_lifelong: bool) -> bool {
        let (facts, visits) = (self.context.facts, &self.context.facts.values.visits);
        let leads_to_points = facts.calls.callers_of(points.iter().map(|point| facts.program.stmts[point.stmt()].proc));
        let is_set_once = |sym: Sym| {
            let born = facts.values.symbols[sym].born;
            let holds = |stmt| visits[stmt].before.time < born && born <= visits[stmt].after.time;
            let main = facts.calls.main.filter(|&main| facts.calls.nodes[main].sites.is_empty());
            let in_main = main.and_then(|main| facts.program.procs[main].root()).is_some_and(holds);
            // A loop that reads the options has ended before any directive runs.
            let has_directives = |id: StmtId| {
                points.iter().any(|point| facts.program.contains(id, point.stmt()))
                    || facts.program.subtree(id).any(|(inner, _)| {
                        facts.program.known_callee(inner).is_some_and(|callee| leads_to_points[callee])
                    })
            };
            let repeats = |id| {
                facts.program.stmts[id].as_loop().is_some() && holds(id) && has_directives(id)
                    || facts.program.is_backward_jump(id)
                        && facts.program.procs[facts.program.stmts[id].proc].root().is_some_and(holds)
            };
            born == 0 || in_main && !facts.program.stmts.ids().any(repeats)
        };
        self.can_name(value, points) && (!is_lifelong || value.symbols().all(is_set_once))
    }

    /// Whether a factor of the work does more than count repetitions.
    fn is_size(&self, factor: &Poly) -> bool {
        factor.symbols().any(|sym| self.context.inputs.steps.binary_search(&sym).is_err())
    }

    /// The kernels that must go, because their gain rests on a guessed size that no guard can test.
    pub fn unguardable(&self, outcome: &Outcome) -> Vec<usize> {
        let facts = self.context.facts;
        let is_given = |sym: Sym| self.timing.profile.is_given(facts, &self.context.options.params, sym);
        let mut doomed = Vec::new();
        for (cluster, (points, hottest)) in self.sized_clusters(outcome) {
            let mut sizes = self.factors_of_work(hottest, &points);
            sizes.retain(|factor| self.is_size(factor));
            if sizes.is_empty()
                || !self.context.inputs.measured.has_grown() && sizes.iter().flat_map(Poly::symbols).all(is_given)
                || self.testable_factors(outcome, cluster, &points, hottest).iter().any(|factor| self.is_size(factor))
            {
                continue;
            }
            if self.is_resident_time_loop(outcome, hottest) {
                continue;
            }
            let members = outcome.data.kernels.iter().filter(|(_, entry)| entry.0 == cluster).map(|(index, _)| *index);
            let blind: Vec<usize> = members
                .filter(|&index| !self.can_name(&sizes[0], &[Point::Before(self.candidates[index].stmt)]))
                .collect();
            doomed.extend(if blind.is_empty() { vec![hottest] } else { blind });
        }
        doomed
    }

    /// Whether a kernel runs again and again on data that stays on the device. A run that is worth a port gains by that.
    fn is_resident_time_loop(&self, outcome: &Outcome, index: usize) -> bool {
        let presence = &outcome.data.kernels[&index].1;
        self.context.facts.calls.main.is_some()
            && self.timing.profile.executions[self.candidates[index].stmt] >= FEW_TRIPS
            && (presence.is_empty() || presence.iter().any(|&own| own != Presence::Never))
    }

    /// For each cluster whose work depends on run-time sizes, the tests that all its directives share.
    pub fn size_guards(&self, outcome: &Outcome, assumptions: &Assumptions) -> FxHashMap<usize, Vec<SizeTest>> {
        let factors = self
            .sized_clusters(outcome)
            .into_iter()
            .map(|(cluster, (points, hottest))| (cluster, self.testable_factors(outcome, cluster, &points, hottest)));
        let is_size = |factor: &Poly| self.is_size(factor);
        let factors: Vec<(usize, Vec<Poly>)> = factors.filter(|(_, factors)| factors.iter().any(is_size)).collect();
        if factors.is_empty() {
            return FxHashMap::default();
        }
        let ((_, least), most) = rayon::join(
            || self.least_scale(outcome, |input_scale| Assumptions { input_scale, ..assumptions.clone() }),
            || self.largest_fit(outcome, assumptions),
        );
        let test = |mut factors: Vec<Poly>, comparison, timing: &Timing| {
            if factors.iter().all(|factor| *factor == factors[0]) {
                factors.truncate(1);
            }
            let product = factors.iter().map(|factor| timing.profile.estimate(factor)).product();
            SizeTest { bound: rounded(product), factors, comparison }
        };
        let tests = |factors: Vec<Poly>| {
            let can_grow = factors.iter().any(|factor| is_size(factor) && !self.is_bounded_by_array(factor, outcome));
            let fits = most.as_ref().filter(|_| can_grow).map(|most| {
                test(factors.iter().filter(|factor| is_size(factor)).cloned().collect(), Comparison::Less, most)
            });
            // No `int` gets much past this.
            let fits = fits.filter(|test| test.factors.len() > 1 || test.bound < 2_000_000_000);
            std::iter::once(test(factors, Comparison::Greater, &least)).chain(fits).collect()
        };
        factors.into_iter().map(|(cluster, factors)| (cluster, tests(factors))).collect()
    }

    /// Whether a kernel runs up to a size through an array that the source declares, which it then cannot outgrow.
    fn is_bounded_by_array(&self, size: &Poly, outcome: &Outcome) -> bool {
        let (facts, values) = (self.context.facts, &self.context.facts.values);
        let accesses = outcome.selection.chosen.iter().flat_map(|&index| values.inside(self.candidates[index].stmt).0);
        let is_declared = |root: Sym| {
            facts.extent(root).is_some_and(|bytes| bytes.symbols().all(|sym| values.symbols[sym].known.is_some()))
        };
        accesses.filter(|access| !access.is_scalar && is_declared(access.root)).any(|access| {
            let mut indices = values.indices_around(access.scope).filter(|index| access.offset.mentions(index.sym));
            indices.any(|index| size.symbols().all(|sym| index.width().mentions(sym)))
        })
    }

    /// The run-time values whose product a kernel's total work grows with.
    fn factors_of_work(&self, index: usize, points: &[Point]) -> Vec<Poly> {
        let (facts, inputs) = (self.context.facts, self.context.inputs);
        let executions = &self.timing.profile.executions;
        let busiest = facts
            .program
            .subtree(self.candidates[index].stmt)
            .map(|(id, _)| id)
            .max_by(|&a, &b| executions[a].total_cmp(&executions[b]));
        let indices =
            busiest.into_iter().flat_map(|id| facts.values.indices_around(facts.values.visits[id].before.scope));
        let mut factors = Vec::new();
        for span in indices.map(|index| index.width()) {
            let leading = span.terms().iter().find(|term| term.1 > 0).into_iter().flat_map(|term| term.0.iter());
            let mut own: Vec<Poly> = Vec::new();
            for &sym in leading {
                let mut sources = inputs.behind(facts, &[sym.into()]).into_iter();
                let Some(source) = sources.find(|&source| inputs.certainty(&source.into()) == Certainty::Input) else {
                    continue;
                };
                // A procedure that does all of the data motion can test its own parameter.
                let is_parameter = matches!(facts.values.symbols[sym].origin, Origin::Phi(PhiKind::Calls(_), _));
                own.push(if is_parameter && self.can_name(&sym.into(), points) { sym } else { source }.into());
            }
            // A callee may know `n*n` as an array's length, but not `n`.
            let whole = own.iter().cloned().reduce(|a, b| a * b);
            let is_better = |whole: &Poly| !self.can_name(&own[0], points) && self.can_name(whole, points);
            factors.extend(whole.filter(is_better).map_or(own.clone(), |whole| vec![whole]));
        }
        factors
    }

    /// The timing at the greatest run-time sizes whose data fits the device, if a larger run is conceivable.
    fn largest_fit(&self, outcome: &Outcome, assumptions: &Assumptions) -> Option<Timing> {
        let facts = self.context.facts;
        let blocks: Set<Sym> = outcome.selection.chosen.iter().flat_map(|&index| self.blocks_of(index)).collect();
        let bytes = |timing: &Timing| {
            blocks
                .iter()
                .filter_map(|block| facts.extent(block))
                .map(|extent| timing.profile.estimate(&extent))
                .sum::<f64>()
        };
        let timing_at =
            |input_scale: f64| Timing::new(self.context, &Assumptions { input_scale, ..assumptions.clone() });
        // Memory grows as a power of the sizes; two points give the exponent.
        let (now, half) = (bytes(self.timing), bytes(&timing_at(0.5)));
        let scale = (0.9 * self.context.machine.device.memory_bytes / now).powf(1.0 / (now / half).log2());
        let timing = (now > 1.5 * half).then(|| timing_at(scale))?;
        // Where the sizes' own types stop them first, no test is needed.
        (bytes(&timing) > 0.5 * self.context.machine.device.memory_bytes).then_some(timing)
    }
}

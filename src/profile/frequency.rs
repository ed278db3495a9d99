//! Trip counts and call frequencies, and from them how often each statement runs.

use super::estimates::apply;
use super::{Assumptions, Certainty, Inputs, Profile};
use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::values::{Index, Origin, PhiKind, Run};
use crate::ir::{Arena, Id, ProcId, StmtId, StmtKind};

/// The trips assumed for a loop that runs until something converges, and has no cap.
const CONVERGENCE_TRIPS: f64 = 100.0;
/// The same for an inner one that does no large work.
const SCALAR_TRIPS: f64 = 8.0;
/// One that has a cap makes this many times the cap's square root.
const CONVERGED_TRIPS: f64 = 4.0;
/// A loop over sweeps that starts this often is deep in a step, where an unknown count is mostly 1.
const MANY_STARTS: f64 = 1e5;
const LIST_STARTS: f64 = 1e7;
/// The trips assumed for a loop whose limit is read from an array.
const DATA_TRIPS: f64 = 16.0;
/// The trips assumed for a loop that halves or doubles its way to a limit.
const GEOMETRIC_TRIPS: f64 = 8.0;
/// The calls that one call into a recursion is taken to make.
const RECURSIVE_CALLS: f64 = 8.0;
/// Keeps products of absurd trip counts finite.
const MAX_COUNT: f64 = 1e30;
/// Three-point Gauss quadrature on [-1, 1], exact for the nests of degree 5 and below.
const SAMPLES: [(f64, f64); 3] =
    [(-0.774_596_669_241_483, 5.0 / 18.0), (0.0, 8.0 / 18.0), (0.774_596_669_241_483, 5.0 / 18.0)];
const MAX_SAMPLED_LOOPS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    /// It may stop early, and is counted up to its cap.
    AtCap,
    /// It is taken to converge before its cap.
    BelowCap,
    Uncapped,
}

pub(super) struct Estimator<'a> {
    pub(super) facts: &'a Facts<'a>,
    pub(super) inputs: &'a Inputs,
    pub(super) assumptions: &'a Assumptions,
    pub(super) profile: Profile,
    /// The counted loops around the current statement, in its procedure, outermost first.
    nest: Vec<&'a Index>,
}

impl<'a> Estimator<'a> {
    pub fn new(facts: &'a Facts<'a>, inputs: &'a Inputs, assumptions: &'a Assumptions) -> Self {
        let stmts = &facts.program.stmts;
        let profile = Profile {
            estimates: Arena::default(),
            executions: stmts.table(),
            trips: stmts.table(),
            probabilities: stmts.table(),
            rehearsal: inputs.rehearsals.as_ref().map(|all| all.at(facts, assumptions)),
            guesses: Vec::new(),
        };
        Self { facts, inputs, assumptions, profile, nest: Vec::new() }
    }

    pub fn run(mut self) -> Profile {
        let (program, calls) = (self.facts.program, &self.facts.calls);
        // A library that a program calls seldom calls back by name.
        let is_left_over = |proc: ProcId| {
            calls.main.is_some_and(|main| main != proc)
                && !program.has_foreign_files
                && !program.procs[proc].address_taken
        };
        for group in calls.groups.iter().rev() {
            let entries = |&proc: &ProcId| {
                let node = &calls.nodes[proc];
                let from_sites: f64 = node.sites.iter().map(|&site| self.profile.executions[site]).sum();
                let by_pointer = self.profile.rehearsal.as_ref().and_then(|own| own.entries.get(&proc));
                if let Some(by_pointer) = self.inputs.measured.entries.get(&proc).or(by_pointer) {
                    from_sites + by_pointer
                } else if node.sites.is_empty() && is_left_over(proc) {
                    0.0
                } else if node.is_reachable && (node.sites.is_empty() || node.is_recursive && node.has_unknown_callers)
                {
                    from_sites + 1.0
                } else {
                    from_sites
                }
            };
            let count = group.iter().map(entries).sum::<f64>()
                * if calls.nodes[group[0]].is_recursive { RECURSIVE_CALLS } else { 1.0 };
            group
                .iter()
                .filter_map(|&proc| program.procs[proc].root())
                .for_each(|root| self.visit(root, count.min(MAX_COUNT)));
        }
        self.estimate_up_to(self.facts.values.symbols.count());
        self.profile
    }

    /// Estimates in order of age: a parameter's estimate needs the frequencies of its callers.
    fn estimate_up_to(&mut self, count: usize) {
        while self.profile.estimates.count() < count {
            let Profile { estimates, executions, rehearsal, .. } = &mut self.profile;
            let rehearsed = rehearsal.as_ref().and_then(|own| own.values.get(&estimates.next_id())?.mean());
            let value = self.inputs.estimate(
                self.facts,
                self.assumptions,
                estimates.next_id(),
                estimates,
                executions,
                rehearsed,
            );
            estimates.push(if value.is_nan() { 0.0 } else { value.clamp(-MAX_COUNT, MAX_COUNT) });
        }
    }

    /// A polynomial's value where some indices have the given ones.
    pub(super) fn value(&mut self, poly: &Poly, indices: &[(Sym, f64)]) -> f64 {
        self.estimate_up_to(poly.symbols().map(|sym| sym.index() + 1).max().unwrap_or(0));
        let facts = self.facts;
        poly.evaluate(|sym| match (indices.iter().find(|entry| entry.0 == sym), &facts.values.symbols[sym].origin) {
            (Some(&(_, value)), _) => value,
            (None, Origin::Derived(operation, a, b))
                if indices.iter().any(|entry| a.mentions(entry.0) || b.mentions(entry.0)) =>
            {
                apply(*operation, self.value(a, indices), self.value(b, indices))
            }
            _ => self.profile.estimates[sym],
        })
    }

    fn visit(&mut self, id: StmtId, count: f64) {
        let program = self.facts.program;
        self.profile.executions[id] = count;
        match program.stmts[id].kind {
            StmtKind::If(_) => {
                let (probability, [yes, no]) = (self.probability(id), program.branches(id));
                self.profile.probabilities[id] = probability;
                self.visit(yes, count * probability);
                self.visit(no, count * (1.0 - probability));
            }
            StmtKind::Loop(_) => {
                let (run, depth) = (self.facts.values.run_of(id), self.nest.len());
                let correction = self.inputs.measured.corrections.get(&id);
                let growth = self.inputs.measured.ties.get(&id).and_then(|(size, seen)| {
                    Some(self.assumptions.given.get(size)? * self.assumptions.input_scale / seen)
                });
                let unforeseen = self.inputs.measured.unforeseen.get(&id).copied();
                let trips = unforeseen.unwrap_or_else(|| run.map_or(1.0, |run| self.trips(run, count)))
                    * correction.unwrap_or(&1.0)
                    * growth.unwrap_or(1.0);
                self.profile.guesses.pop_if(|guess| guess.0 == id && correction.is_some());
                self.profile.trips[id] = trips;
                self.nest.extend(run.and_then(|run| run.index.as_ref()));
                self.visit(id.next(), (count * trips).min(MAX_COUNT));
                self.nest.truncate(depth);
            }
            _ => program.children(id).for_each(|child| self.visit(child, count)),
        }
    }

    /// `starts` is how often the loop runs.
    fn trips(&mut self, run: &'a Run, starts: f64) -> f64 {
        let (id, guesses) = (run.stmt, self.profile.guesses.len());
        let rehearsals = self.inputs.rehearsals.as_ref().filter(|all| all.counts(id));
        let rehearsal = rehearsals.and(self.profile.rehearsal.as_ref());
        let (trips, is_given) = match rehearsal.and_then(|own| Some((own.trips.get(&id)?, own.given))) {
            Some((tally, given)) if tally.mean().is_some() => {
                let is_scaled = tally.inputs == 0 && rehearsals.is_some_and(|all| all.scalable.contains(&id));
                let trips = tally.mean().unwrap_or(0.0) * if is_scaled { self.assumptions.fixed_scale } else { 1.0 };
                let is_given = tally.inputs != 0 && tally.inputs & !given == 0;
                self.profile.guesses.extend(tally.is_cap.then_some((id, Guess::AtCap)));
                (trips.min(MAX_COUNT), is_given)
            }
            _ => (self.trips_by_formula(run).min(self.most_trips(run, starts)), false),
        };
        let is_capped = self.profile.guesses[guesses..].iter().any(|guess| guess.1 == Guess::AtCap);
        let shape = self.inputs.shapes[id];
        if !shape.sweeps
            && starts > 1.5
            && self.profile.guesses[guesses..].iter().any(|guess| guess.1 == Guess::Uncapped)
        {
            return if starts > MANY_STARTS { 2.0 } else { SCALAR_TRIPS };
        }
        // A search goes through its array, and a time loop to its end. An iteration converges long before its cap.
        let is_main_loop = shape.sweeps && (starts < 1.5 || is_given);
        if is_capped && !is_main_loop && !shape.is_sweep && CONVERGED_TRIPS * trips.sqrt() < trips {
            self.profile.guesses[guesses].1 = Guess::BelowCap;
            return CONVERGED_TRIPS * trips.sqrt();
        }
        trips
    }

    /// A bound for an inner loop whose count rests on a guess. Only one loop of a nest counts the steps.
    fn most_trips(&self, run: &Run, starts: f64) -> f64 {
        let Some(index) = run.index.as_ref().filter(|_| starts > CONVERGENCE_TRIPS) else { return f64::MAX };
        let (inputs, shape) = (self.inputs, self.inputs.shapes[run.stmt]);
        let mut guessed = inputs.behind(self.facts, &[index.span()]);
        guessed.retain(|&sym| {
            inputs.certainty(&sym.into()) != Certainty::Fixed
                && !self.profile.is_given(self.facts, &self.assumptions.given, sym)
        });
        let is_guessed = !guessed.is_empty() || inputs.certainty(&index.span()) == Certainty::Data;
        if shape.sweeps && !shape.is_sweep && starts > MANY_STARTS && is_guessed {
            return 1.0;
        }
        // Where the rehearsal has found the problem's sizes, a count that it lost deep in a nest is a short list's.
        let is_lost = |sym: &Sym| {
            inputs.rehearsals.as_ref().is_some_and(|all| all.sizes() != 0 && !all.inputs_of.contains_key(sym))
        };
        if starts > LIST_STARTS && !guessed.is_empty() && guessed.iter().all(is_lost) {
            return DATA_TRIPS;
        }
        if guessed.iter().any(|sym| inputs.steps.binary_search(sym).is_ok()) { DATA_TRIPS } else { f64::MAX }
    }

    fn trips_by_formula(&mut self, run: &'a Run) -> f64 {
        let Some(index) = &run.index else { return self.trips_without_counter(run) };
        if self.facts.program.early_exit(run.stmt).is_some() {
            self.profile.guesses.push((run.stmt, Guess::AtCap));
        }
        match self.inputs.certainty(&index.span()) {
            Certainty::Fixed => self.mean_trips(index),
            Certainty::Input => self.mean_trips(index).min(self.room(run, index).unwrap_or(f64::MAX)),
            Certainty::Data => {
                // Ranges that start where the data says are taken to tile their array, as a sparse matrix's rows do.
                let enclosing =
                    self.facts.program.enclosing_loop(run.stmt).map_or(1.0, |outer| self.profile.trips[outer]);
                let outer = self.table_length(&index.first).unwrap_or(enclosing).max(1.0);
                match self.room(run, index) {
                    Some(room) if self.inputs.certainty(&index.first) == Certainty::Data => (room / outer).max(1.0),
                    room => room.unwrap_or(f64::MAX).min(DATA_TRIPS),
                }
            }
        }
    }

    /// The number of entries in the array that a value is read from.
    fn table_length(&mut self, value: &Poly) -> Option<f64> {
        let facts = self.facts;
        let (extent, size) = value.symbols().find_map(|sym| match &facts.values.symbols[sym].origin {
            Origin::Loaded(address) => {
                facts.extent(facts.values.symbols.root(address)?).zip(facts.values.symbols[sym].ty.size())
            }
            _ => None,
        })?;
        Some(self.value(&extent, &[]) / size as f64)
    }

    /// The most trips that the arrays which a loop steps through have room for.
    fn room(&mut self, run: &Run, index: &Index) -> Option<f64> {
        let fits = rooms(self.facts, run, index)
            .map(|(extent, stride)| (self.value(&extent, &[]) / self.value(&stride, &[]).abs()).max(1.0));
        fits.filter(|room| room.is_finite()).reduce(f64::min)
    }

    /// The mean over the enclosing loops, which matters where bounds use their indices.
    fn mean_trips(&mut self, index: &'a Index) -> f64 {
        let mut chain = vec![index];
        for &outer in self.nest.iter().rev() {
            let mut is_used = false;
            let bounds = chain.iter().flat_map(|inner| inner.bounds());
            bounds.for_each(|bound| {
                self.facts.values.symbols.for_each_part(bound, &mut |sym| {
                    is_used |= sym == outer.sym;
                    !is_used
                })
            });
            if is_used && chain.len() <= MAX_SAMPLED_LOOPS {
                chain.insert(0, outer);
            }
        }
        let outer_points = self.points(&chain[..chain.len() - 1], &mut Vec::new());
        if outer_points > 0.0 { self.points(&chain, &mut Vec::new()) / outer_points } else { 0.0 }
    }

    /// The number of points in a nest.
    fn points(&mut self, nest: &[&Index], indices: &mut Vec<(Sym, f64)>) -> f64 {
        let Some((outer, inner)) = nest.split_first() else { return 1.0 };
        let [low, high] = outer.bounds().map(|bound| self.value(bound, indices));
        let stride = self.value(&outer.stride, indices).max(1.0);
        let trips = ((high - low) / stride + 1.0).clamp(0.0, MAX_COUNT);
        let trips = if stride > 1.0 { trips.floor() } else { trips };
        if inner.is_empty() || trips.is_nan() {
            return trips.max(0.0);
        }
        let sample = |&(position, weight): &(f64, f64)| {
            indices.push((outer.sym, (low + high) / 2.0 + position * (high - low + 1.0) / 2.0));
            let points = self.points(inner, indices);
            indices.pop();
            weight * points
        };
        trips * SAMPLES.iter().map(sample).sum::<f64>()
    }

    /// Looks for a variable that steps towards a cap in one of the loop's tests.
    fn trips_without_counter(&mut self, run: &Run) -> f64 {
        let (program, values) = (self.facts.program, &self.facts.values);
        let exits = program
            .jumps_out(run.stmt.next(), program.stmts[run.stmt].end)
            .filter_map(|jump| program.stmts[program.stmts[jump].parent?].parent);
        let mut caps = Vec::new();
        for test in exits.filter(|&test| matches!(program.stmts[test].kind, StmtKind::If(_))) {
            let scope = values.visits[program.branches(test)[1]].before.scope;
            let constraints = values.scopes[scope].constraints();
            let gaps = values.pointer_gaps.get(&test).into_iter().flatten();
            for (margin, sym) in constraints
                .iter()
                .map(Constraint::poly)
                .chain(gaps)
                .flat_map(|margin| margin.symbols().map(move |sym| (margin, sym)))
            {
                let Origin::Phi(PhiKind::Iterations, incoming) = &values.symbols[sym].origin else { continue };
                let ([first, next], true) = (&incoming[..], values.symbols[sym].born == run.start) else { continue };
                let at = |value: &Poly| margin.substitute(|other| (other == sym).then(|| value.clone()));
                let is_geometric = |part: Sym| {
                    part == sym || matches!(&values.symbols[part].origin, Origin::Derived(_, a, _) if a.mentions(sym))
                };
                caps.extend(match (margin - at(next)).as_const() {
                    _ if values.symbols.split(&at(first)).is_some() => None,
                    Some(step) => (step != 0).then(|| (self.value(&at(first), &[]) / step as f64).abs() + 1.0),
                    None => (next.terms().len() == 1 && next.symbols().all(is_geometric)).then_some(GEOMETRIC_TRIPS),
                });
            }
        }
        let cap = caps.into_iter().reduce(f64::min);
        self.profile.guesses.push((run.stmt, if cap.is_some() { Guess::AtCap } else { Guess::Uncapped }));
        cap.unwrap_or(CONVERGENCE_TRIPS).min(MAX_COUNT)
    }
}

/// The extent of each array that a loop steps through, and the stride.
pub(super) fn rooms(facts: &Facts, run: &Run, index: &Index) -> std::vec::IntoIter<(Poly, Poly)> {
    const MAX_ACCESSES: usize = 32;
    let sym = index.sym;
    let all = facts.values.accesses_in(run).iter().take(MAX_ACCESSES).filter_map(move |access| {
        let row = access.bounds.iter().find(|promise| promise.index.mentions(sym));
        let row = row.map(|promise| (promise.extent.clone(), Poly::from(1)));
        row.or_else(|| facts.extent(access.root).zip(access.offset.coefficient_of(sym)))
    });
    all.filter(|(_, stride)| !stride.is_zero()).collect::<Vec<_>>().into_iter()
}

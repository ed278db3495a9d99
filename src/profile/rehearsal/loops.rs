//! Loops: iteration by iteration where that is short and tells more, and otherwise once for all.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Walk;
use super::memory::{Cell, Unknown};
use super::value::{Mask, Number, Value, binary};
use crate::ir::{BinaryOp, Callee, Counter, Expr, ExprKind, StmtId, StmtKind, Type};

/// The most iterations that it walks one by one, in a loop and in a nest.
const MAX_TRIPS: i64 = 64;
const MAX_NEST_TRIPS: i64 = 4096;

/// How far from equal the two sides of a comparison are, by its statement and its place there.
type Margin = ((StmtId, usize), Value);

#[derive(Default)]
pub struct Loops {
    /// Whether a loop is worth walking iteration by iteration.
    steers: FxHashMap<StmtId, bool>,
    /// The loops whose very first iteration it has walked.
    entered: FxHashSet<StmtId>,
    /// The loops whose ends hang on data alone.
    hopeless: FxHashSet<StmtId>,
    /// The cells besides its own scalars that a loop changes.
    carried: FxHashMap<StmtId, Vec<i64>>,
    /// The loop whose exits are being watched, with their margins.
    watched: Option<(StmtId, Vec<Margin>)>,
    /// The product of the trips that are being walked one by one, less 1.
    nest_trips: i64,
    /// The inputs behind the loops around the current statement.
    pub around: Mask,
}

impl Walk<'_> {
    pub(super) fn counted_loop(&mut self, id: StmtId, counter: &Counter, weight: f64) -> bool {
        let Some((start, step, trips)) = self.range(counter) else {
            self.found.trips.entry(id).or_default().add(None, weight);
            return self.all_at_once(id, weight, self.script.guessed.trips[id]);
        };
        let (address, count) = (self.memory.address_of(counter.var), trips.as_real() as i64);
        let index = |at: i64| Some(Cell::Known(Value::whole(start.checked_add(at.checked_mul(step)?)?)));
        self.insights += usize::from(self.script.wanted.contains(&id));
        let (budget, around, waiting) = (self.budget, self.loops.around, self.waiting.len());
        self.loops.around |= trips.raised_by;
        let is_short = count <= MAX_TRIPS && count * (self.loops.nest_trips + 1) <= MAX_NEST_TRIPS;
        let is_exact = match count {
            0 if !self.guesses.decide(trips.inputs()) => false,
            _ if self.guesses.is_size(trips.inputs()) && count != 1 => false,
            0 | 1 => true,
            _ => is_short && self.steers(id, address, index(0)),
        };
        let (mut goes_on, mut done) = (true, count);
        let mut may_end = self.program.early_exit(id).is_some();
        if is_exact {
            let outer = self.loops.nest_trips;
            self.loops.nest_trips = (outer + 1) * count.max(1) - 1;
            self.memory.set(address, index(0));
            for at in 1..=count {
                let before = self.budget;
                if !self.run(id.next(), weight, true) {
                    (goes_on, done) = (false, at);
                    break;
                }
                self.memory.set(address, index(at));
                // One walk stands for the rest, if they would take most of what is left.
                if (before - self.budget) * (count - at) as usize > self.budget / 2 {
                    goes_on = self.all_at_once(id, weight, (count - at) as f64);
                    break;
                }
            }
            self.loops.nest_trips = outer;
            may_end = self.waiting.len() > waiting + usize::from(!goes_on);
        } else {
            goes_on = self.all_at_once(id, weight, count.max(1) as f64);
        }
        self.loops.around = around;
        self.note_use(id, trips, budget - self.budget);
        self.count(id, Value { number: Number::Whole(done), ..trips }, weight, may_end);
        goes_on
    }

    fn count(&mut self, id: StmtId, trips: Value, weight: f64, may_end: bool) {
        let tally = self.found.trips.entry(id).or_default();
        tally.add(Some(trips), weight);
        tally.is_cap |= may_end && weight > 0.0;
    }

    /// The first value, the step and the trips.
    fn range(&mut self, counter: &Counter) -> Option<(i64, i64, Value)> {
        let [start, limit, step] = [&counter.start, &counter.limit, &counter.step].map(|part| self.evaluate(part));
        let (start, limit, step) = (start?, limit?, step?);
        let is_rising = step.as_whole()? > 0;
        let distance = if is_rising {
            binary(BinaryOp::Subtract, limit, start)
        } else {
            binary(BinaryOp::Subtract, start, limit)
        }?;
        let is_strict = matches!(counter.test, Some(BinaryOp::Less | BinaryOp::Greater | BinaryOp::NotEqual));
        let span = distance.as_whole()?.checked_sub(is_strict.into())?;
        let trips = span.checked_div_euclid(step.as_whole()?.checked_abs()?)?.saturating_add(1).max(0);
        let trips = Value { number: Number::Whole(trips), lowered_by: distance.lowered_by | step.inputs(), ..distance };
        Some((start.as_whole()?, step.as_whole()?, trips))
    }

    /// Whether knowing a loop's counter, and what it carries, tells more than not knowing.
    fn steers(&mut self, id: StmtId, address: i64, first: Option<Cell>) -> bool {
        if let Some(&known) = self.loops.steers.get(&id) {
            return known;
        }
        let only_counts = self.program.subtree(id).skip(1).all(|(_, stmt)| {
            stmt.as_loop().is_none()
                && stmt.target().is_none_or(|place| place.as_scalar().is_some() && place.ty.is_integer())
        });
        let informed = self.trial(|walk| {
            walk.memory.set(address, first);
            walk.run(id.next(), 0.0, true)
        });
        let steers = only_counts || informed.0 > self.trial(|walk| walk.widened(id, 0.0)).0;
        self.loops.steers.insert(id, steers);
        steers
    }

    /// One walk of the body stands for all, so what the loop changes is unknown in it and after it.
    fn all_at_once(&mut self, id: StmtId, weight: f64, mut trips: f64) -> bool {
        let program = self.program;
        self.glance((program.stmts[id].end.0 - id.0) as usize);
        let reaches_far = program.subtree(id).any(|(_, stmt)| {
            stmt.as_call().is_some_and(|call| !matches!(call.callee, Callee::Library(_)))
                || stmt.target().is_some_and(|place| place.as_scalar().is_none() && place.subscripts.is_empty())
        });
        // A procedure may set itself up in its first call.
        if reaches_far && weight > 0.0 && trips > 2.0 && self.loops.entered.insert(id) {
            let (outer, start) = (self.widen(id), self.memory.mark());
            if !self.run(id.next(), weight, true) {
                self.go_back(start);
            }
            (self.varying_since, trips) = (outer, trips - 1.0);
        }
        if reaches_far && weight > 0.0 && !self.loops.carried.contains_key(&id) {
            let changed = self.trial(|walk| {
                let start = walk.memory.mark();
                walk.widened(id, 0.0);
                let mut old = walk.memory.state_at(start);
                old.retain(|&address, old| matches!(old, Some(Cell::Known(_))) && *old != walk.memory.get(address));
                old.into_keys().collect()
            });
            self.loops.carried.insert(id, changed.1);
        }
        self.widened(id, weight * trips)
    }

    /// Makes unknown what a loop is known to change. Returns what `varying_since` was.
    fn widen(&mut self, id: StmtId) -> Option<u32> {
        let (program, outer) = (self.program, self.varying_since);
        self.varying_since.get_or_insert(self.clock);
        let scalars = program.subtree(id).filter_map(|(_, stmt)| stmt.assigned_scalar());
        let scalars = scalars.filter(|&var| program.vars[var].ty != Type::Pointer);
        let mut cells: Vec<_> = scalars.map(|var| (self.memory.address_of(var), Some(var))).collect();
        let carried = self.loops.carried.get(&id).into_iter().flatten();
        cells.extend(carried.map(|address| (*address, self.names.get(address).copied())));
        for (address, name) in cells {
            if !matches!(self.memory.get(address), Some(Cell::Known(old)) if old.is_address()) {
                let is_counter = program.stmts[id].counter().is_some_and(|counter| Some(counter.var) == name);
                let is_menu =
                    !is_counter && !matches!(self.memory.get(address), Some(Cell::Unknown(old)) if !old.is_menu);
                let unknown = Unknown { is_menu, ..self.overwritten(address, (id, name), name) };
                self.memory.set(address, Some(Cell::Unknown(unknown)));
            }
        }
        outer
    }

    /// Walks a loop's body once for any of its iterations.
    fn widened(&mut self, id: StmtId, weight: f64) -> bool {
        let outer = self.widen(id);
        // The path that makes no trip.
        let (body, start) = (id.next(), self.memory.mark());
        if self.run(body, weight, true) {
            self.jump(body, true);
        }
        self.go_back(start);
        self.varying_since = outer;
        self.join(body, true)
    }

    /// A loop without a counter.
    pub(super) fn open_loop(&mut self, id: StmtId, weight: f64) -> bool {
        let budget = self.budget;
        let is_hopeless = self.loops.hopeless.contains(&id);
        let (ahead, may_end) = if is_hopeless { (None, true) } else { self.trial(|walk| walk.extrapolate(id)).1 };
        self.loops.hopeless.extend((ahead.is_none() && may_end).then_some(id));
        let is_cheap = (budget - self.budget) * MAX_TRIPS as usize <= self.budget;
        let iterate = |walk: &mut Self, weight: f64| {
            let waiting = walk.waiting.len();
            for trips in 1..=MAX_TRIPS {
                if !walk.run(id.next(), weight, true) {
                    return Some(trips);
                }
                if walk.waiting.len() > waiting {
                    break;
                }
            }
            None
        };
        let is_short = is_cheap && !may_end && self.loops.steers.get(&id) != Some(&false);
        let is_counting = ahead.is_some_and(|trips| self.guesses.is_size(trips.inputs()) && trips.as_real() > 4.0);
        if is_short && !is_counting {
            let ends = self.trial(|walk| iterate(walk, 0.0)).1.is_some();
            self.loops.steers.insert(id, ends);
            if let Some(trips) = ends.then(|| iterate(self, weight)).flatten() {
                let inputs = ahead.map_or(0, Value::inputs);
                self.count(id, Value::of_input(Number::Whole(trips), inputs), weight, false);
                return false;
            }
        }
        let Some(trips) = ahead else {
            self.found.trips.entry(id).or_default().add(None, weight);
            return self.all_at_once(id, weight, self.script.guessed.trips[id]);
        };
        let goes_on = self.all_at_once(id, weight, trips.as_real());
        self.note_use(id, trips, budget - self.budget);
        self.count(id, trips, weight, may_end);
        goes_on
    }

    /// The trips after which a test that closes in at a steady pace ends a loop, and whether another may end it sooner.
    fn extrapolate(&mut self, id: StmtId) -> (Option<Value>, bool) {
        let (outer, mut rounds) = (self.loops.watched.take(), Vec::new());
        let mut may_end = false;
        for _ in 0..3 {
            self.loops.watched = Some((id, Vec::new()));
            let goes_on = self.run(id.next(), 0.0, true);
            rounds.extend(self.loops.watched.take().map(|watched| watched.1));
            may_end |= self.waiting.len() > self.frame + usize::from(!goes_on);
            if !goes_on || rounds.iter().any(Vec::is_empty) {
                break;
            }
        }
        self.loops.watched = outer;
        let trips = |(place, first): &Margin| {
            let later = |round: usize| Some(rounds.get(round)?.iter().find(|own| own.0 == *place)?.1.as_real());
            let (pace, next) = (first.as_real() - later(1)?, later(1)? - later(2)?);
            let trips = (first.as_real() / pace).round();
            let rising = if pace > 0.0 { *first } else { binary(BinaryOp::Subtract, Value::whole(0), *first)? };
            let is_steady = (pace - next).abs() <= 1e-6 * pace.abs();
            (is_steady && trips.is_finite() && trips > 0.0)
                .then_some(Value { number: Number::Real(trips + 1.0), ..rising })
        };
        let all = rounds.first().into_iter().flatten().filter_map(trips);
        (all.min_by(|a, b| a.as_real().total_cmp(&b.as_real())), may_end)
    }

    /// Notes the comparisons of a test that can end the watched loop.
    pub(super) fn note_margins(&mut self, id: StmtId, test: &Expr) {
        let (program, Some((watched, _))) = (self.program, &self.loops.watched) else { return };
        let leaves = |jump: StmtId| match program.stmts[jump].kind {
            StmtKind::Goto(label) => !program.contains(watched.next(), program.labels[label]),
            _ => true,
        };
        if program.enclosing_loop(id) != Some(*watched) || !program.jumps_out(id, program.stmts[id].end).any(leaves) {
            return;
        }
        let mut comparisons = Vec::new();
        test.walk(&mut |part| match &part.kind {
            ExprKind::Binary(op, sides) if op.mirrored().is_some() => comparisons.push(sides),
            _ => {}
        });
        for (position, sides) in comparisons.into_iter().enumerate() {
            let [left, right] = sides.each_ref().map(|side| self.evaluate(side));
            let margin = left.zip(right).and_then(|(left, right)| binary(BinaryOp::Subtract, right, left));
            if let Some(((_, margins), margin)) = self.loops.watched.as_mut().zip(margin) {
                margins.push(((id, position), margin));
            }
        }
    }
}

//! Finds a program's inputs by rehearsing it, and puts what rehearsals find in place of guesses.
//!
//! The first rehearsals give every input a trial value, and `roles` tells from them what each is for. An input that steers the
//! set-up, such as a number of tiles, hides others until it has its own guess, so that takes a few rounds. Each later profile
//! has a rehearsal with its own sizes.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::frequency::rooms;
use super::rehearsal::{Guesses, InputTable, Mask, Rehearsal, Role, Script, short_name};
use super::{Assumptions, Certainty, Inputs, Profile, roles};
use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::pointers::Location;
use crate::analysis::values::{Origin, PhiKind};
use crate::ir::{Expr, ExprKind, ProcId, StmtId, StmtKind};

const MAX_ROUNDS: usize = 3;
/// The size of the first rehearsals.
const TRIAL_SIZE: f64 = 128.0;
/// The most places at which one symbol is read off.
const MAX_PROBES: usize = 16;
const MAX_ACCESSES: usize = 32;
const KEPT_REHEARSALS: usize = 8;

#[derive(Debug)]
pub struct Rehearsals {
    script: Script,
    table: InputTable,
    /// The inputs behind each symbol that had a value.
    pub inputs_of: FxHashMap<Sym, Mask>,
    /// The counted loops that grow with the sizes that the source fixes.
    pub scalable: FxHashSet<StmtId>,
    kept: Mutex<Vec<(Assumptions, Arc<Rehearsal>)>>,
}

impl Rehearsals {
    pub fn at(&self, facts: &Facts, assumptions: &Assumptions) -> Arc<Rehearsal> {
        let mut key = Assumptions { fixed_scale: 1.0, ..assumptions.clone() };
        if self.sizes() == 0 {
            (key.size, key.input_scale) = (TRIAL_SIZE, 1.0);
        }
        let known = self.kept.lock().ok().and_then(|kept| Some(kept.iter().find(|own| own.0 == key)?.1.clone()));
        known.unwrap_or_else(|| {
            let guesses = Guesses::new(facts.program, Cow::Borrowed(&self.table), &key);
            let found = Arc::new(Rehearsal::new(facts, &self.script, guesses).0);
            if let Ok(mut kept) = self.kept.lock() {
                kept.truncate(KEPT_REHEARSALS);
                kept.insert(0, (key.clone(), found.clone()));
            }
            found
        })
    }

    /// Whether no formula gives a loop's trips.
    pub fn counts(&self, stmt: StmtId) -> bool {
        self.script.wanted.contains(&stmt)
    }

    pub fn sizes(&self) -> Mask {
        self.table.with_role(|role| matches!(role, Role::Size(_)))
    }

    /// The names under which the program reads anything.
    pub fn names<'a>(&self, facts: &Facts<'a>) -> impl Iterator<Item = &'a str> {
        let program = facts.program;
        let names = self.table.read_into.iter().map(move |&var| program.vars[var].name.as_str());
        names.flat_map(|name| [name, short_name(name)])
    }

    /// The inputs that the work hangs on, the most important first, each with its value in a rehearsal.
    pub fn listed<'a>(&self, facts: &Facts<'a>, found: &Rehearsal) -> Vec<(&'a str, f64)> {
        let mut inputs: Vec<_> = self.table.inputs.iter().enumerate().filter(|own| own.1.role != Role::Other).collect();
        inputs.sort_by(|a, b| b.1.importance.total_cmp(&a.1.importance));
        let mut listed: Vec<(&str, f64)> = Vec::new();
        for (number, input) in inputs {
            let mut names = self.table.names_of(input).iter().map(|&var| short_name(&facts.program.vars[var].name));
            let (Some(name), Some(&value)) = (names.find(|name| !name.is_empty()), found.numbers.get(&number)) else {
                continue;
            };
            if input.importance >= 0.1 && listed.iter().all(|known| known.0 != name) {
                listed.push((name, value));
            }
        }
        listed
    }
}

impl Inputs {
    pub(super) fn rehearse(&mut self, facts: &Facts, is_parallel: impl Fn(StmtId) -> bool) {
        if facts.calls.main.is_none() {
            return;
        }
        let (program, trial) = (facts.program, Assumptions { size: TRIAL_SIZE, ..Assumptions::default() });
        let guessed = Profile::new(facts, self, &trial);
        let doubled = Profile::new(facts, self, &Assumptions { fixed_scale: 2.0, ..trial.clone() });
        let wanted: FxHashSet<StmtId> =
            program.loops().map(|(id, _)| id).filter(|&id| has_no_formula(facts, id)).collect();
        let scalable = wanted.iter().copied().filter(|&id| doubled.trips[id] > guessed.trips[id]).collect();
        let rooms = self.fixed_rooms(facts, &guessed);
        let is_working = |proc: &ProcId| program.procs[*proc].root().is_some_and(|root| self.shapes[root].sweeps);
        let working = program.procs.ids().filter(is_working).collect();
        let variables =
            program.objects.iter().filter(|(_, object)| !object.read_only).map(|(id, _)| Location::Object(id));
        let escaped = variables.filter(|&location| facts.points_to.has_escaped(location)).collect();
        let script =
            Script { escaped, wanted, working, probes: probes(facts), failures: self.failures(facts), guessed };
        let (mut table, mut seen) = (InputTable::default(), Rehearsal::default());
        for _ in 0..MAX_ROUNDS {
            let (found, added) = Rehearsal::new(facts, &script, Guesses::new(program, Cow::Owned(table), &trial));
            (seen, table) = (found, added.unwrap_or_default());
            if !roles::assign(program, &mut table, &seen, &rooms) {
                break;
            }
        }
        let known = seen.values.iter().filter(|(_, tally)| tally.mean().is_some());
        let inputs_of: FxHashMap<Sym, Mask> = known.map(|(&sym, tally)| (sym, tally.inputs)).collect();
        let is_settled = |sym: &Sym| inputs_of.get(sym) == Some(&0);
        self.settled = self.run_time_sizes().chain(self.steps.iter().copied()).filter(is_settled).collect();
        let kept = Mutex::new(if table.inputs.is_empty() { vec![(trial, Arc::new(seen))] } else { Vec::new() });
        self.rehearsals = Some(Rehearsals { script, table, inputs_of, scalable, kept });
        self.classify(facts);
        self.find_sizes(facts, is_parallel);
    }

    /// Each sweep, with the trips that its arrays have room for if the source fixes that.
    pub(super) fn fixed_rooms(&self, facts: &Facts, profile: &Profile) -> FxHashMap<StmtId, Option<f64>> {
        let values = &facts.values;
        // The loops with fixed bounds that do most on a block show the length of its rows.
        let mut rows = FxHashMap::<Sym, (f64, f64)>::default();
        let stepped = |id: StmtId| {
            let run = values.run_of(id).into_iter().flat_map(|run| Some((run, run.index.as_ref()?.sym)));
            let all = run.flat_map(|(run, sym)| {
                values.accesses_in(run).iter().filter(move |access| access.offset.mentions(sym))
            });
            all.take(MAX_ACCESSES).map(|access| access.root)
        };
        for (id, _) in facts.program.loops().filter(|(id, _)| self.shapes[*id].is_sweep && !has_no_formula(facts, *id))
        {
            for root in stepped(id) {
                let (work, known) = (profile.executions[id.next()], rows.entry(root).or_default());
                *known = if work > known.0 { (work, profile.trips[id]) } else { *known };
            }
        }
        let room = |id: StmtId| {
            let (run, index) = values.run_of(id).and_then(|run| Some((run, run.index.as_ref()?)))?;
            let is_fixed = |poly: &Poly| poly.symbols().all(|sym| values.symbols[sym].known.is_some());
            let fixed = rooms(facts, run, index).filter(|(extent, stride)| is_fixed(extent) && is_fixed(stride));
            let fixed = fixed.map(|(extent, stride)| profile.estimate(&extent) / profile.estimate(&stride).abs());
            let room = fixed.filter(|room| *room > 1.0).reduce(f64::min)?;
            let nested = stepped(id)
                .filter_map(|root| rows.get(&root))
                .filter(|row| row.0 >= room && row.1 * row.1 >= 0.1 * room);
            Some(nested.fold(room, |room, row| room.min(row.1)))
        };
        facts.program.loops().filter(|(id, _)| self.shapes[*id].is_sweep).map(|(id, _)| (id, room(id))).collect()
    }

    /// The branches that print something and then leave their procedure or the program.
    fn failures(&self, facts: &Facts) -> FxHashSet<StmtId> {
        let program = facts.program;
        let tests = program.stmts.ids().filter(|&id| matches!(program.stmts[id].kind, StmtKind::If(_)));
        let fails = |&branch: &StmtId| {
            let mut jumps = program.jumps_out(branch, program.stmts[branch].end);
            self.shapes[branch].prints
                && !self.shapes[branch].sweeps
                && facts.values.visits[branch].after.is_dead
                && jumps.all(|jump| matches!(program.stmts[jump].kind, StmtKind::Return(_)))
        };
        tests.flat_map(|id| program.branches(id)).filter(fails).collect()
    }

    /// Whether a symbol only counts repetitions or parts, as far as a rehearsal has told.
    pub(super) fn is_rehearsed_as_size(&self, sym: Sym) -> Option<bool> {
        let rehearsals = self.rehearsals.as_ref().filter(|_| self.certainty(&sym.into()) == Certainty::Input)?;
        Some(rehearsals.inputs_of.get(&sym)? & rehearsals.sizes() != 0)
    }
}

fn has_no_formula(facts: &Facts, stmt: StmtId) -> bool {
    let values = &facts.values;
    let Some(index) = values.run_of(stmt).and_then(|run| run.index.as_ref()) else { return true };
    let mut is_open = false;
    values.symbols.for_each_part(&index.span(), &mut |sym| {
        let symbol = &values.symbols[sym];
        is_open |= symbol.known.is_none() && !matches!(symbol.origin, Origin::Index(_) | Origin::Derived(..));
        !is_open
    });
    is_open
}

/// The loads that give the symbols which no formula does.
fn probes(facts: &Facts) -> FxHashMap<StmtId, Vec<(Expr, Sym)>> {
    let (mut probes, mut counts) = (FxHashMap::<StmtId, Vec<_>>::default(), FxHashMap::<Sym, usize>::default());
    let is_open = |sym: &Sym| {
        let symbol = &facts.values.symbols[*sym];
        symbol.known.is_none() && !matches!(symbol.origin, Origin::Index(_) | Origin::Phi(PhiKind::Iterations, _))
    };
    // Loop bounds come first, as they say most.
    let (loops, others): (Vec<_>, Vec<_>) = facts.program.stmts.iter().partition(|(_, stmt)| stmt.as_loop().is_some());
    for (id, stmt) in loops.into_iter().chain(others).filter(|(_, stmt)| facts.calls.nodes[stmt.proc].is_reachable) {
        stmt.walk_exprs(&mut |expr| {
            if !matches!(expr.kind, ExprKind::Load(_)) || !expr.ty.is_integer() {
                return;
            }
            let value = facts.value_at(expr, &facts.values.visits[id].before);
            let Some(sym) = value.and_then(|value| value.as_sym()).filter(is_open) else { return };
            let count = counts.entry(sym).or_default();
            if *count < MAX_PROBES {
                *count += 1;
                probes.entry(id).or_default().push((expr.clone(), sym));
            }
        });
    }
    probes
}

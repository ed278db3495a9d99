//! Puts what a rehearsal found in place of guesses.

use rustc_hash::FxHashSet;

use super::rehearsal::Rehearsal;
use super::{Assumptions, Certainty, Inputs, Profile};
use crate::algebra::Sym;
use crate::analysis::Facts;
use crate::analysis::values::Origin;
use crate::ir::StmtId;

impl Inputs {
    pub(super) fn rehearse(&mut self, facts: &Facts, is_parallel: impl Fn(StmtId) -> bool) -> Option<()> {
        facts.calls.main?;
        let (program, values) = (facts.program, &facts.values);
        let span = |stmt: StmtId| values.run_of(stmt)?.index.as_ref().map(|index| index.span());
        let has_no_formula = |&stmt: &StmtId| {
            span(stmt).is_none_or(|span| {
                let mut is_open = false;
                values.symbols.for_each_part(&span, &mut |sym| {
                    let symbol = &values.symbols[sym];
                    is_open |=
                        symbol.known.is_none() && !matches!(symbol.origin, Origin::Index(_) | Origin::Derived(..));
                    !is_open
                });
                is_open
            })
        };
        let wanted: FxHashSet<StmtId> = program.loops().map(|(id, _)| id).filter(has_no_formula).collect();
        let neutral = Assumptions::default();
        let found = Rehearsal::new(facts, &wanted, &Profile::new(facts, self, &neutral))?;
        let tally = |sym: Sym| {
            found.values.get(&values.symbols[sym].var?).and_then(|tally| Some((sym, tally.mean()?, tally.is_default)))
        };
        let seen: Vec<(Sym, f64, bool)> =
            self.run_time_sizes().chain(self.steps.iter().copied()).filter_map(tally).collect();
        self.settled = seen.iter().filter(|entry| !entry.2).map(|entry| (entry.0, entry.1)).collect();
        if !self.settled.is_empty() {
            self.classify(facts);
            self.find_sizes(facts, is_parallel);
        }
        seen.iter().filter(|entry| entry.2).for_each(|entry| _ = self.defaults.entry(entry.0).or_insert(entry.1));

        // A correction is a factor, which carries over to other sizes. So it compares at the sizes that were rehearsed.
        let lasting = self.settled.clone();
        self.settled.extend(self.defaults.clone());
        let estimated = Profile::new(facts, self, &neutral).trips;
        let is_comparable = |stmt: StmtId| {
            let sources = self.behind(facts, span(stmt).as_slice());
            sources
                .into_iter()
                .all(|sym| self.certainty(&sym.into()) != Certainty::Input || self.settled.contains_key(&sym))
        };
        let counted = wanted.into_iter().filter(|&stmt| estimated[stmt] > 0.0 && is_comparable(stmt));
        self.measured.corrections =
            counted.filter_map(|stmt| Some((stmt, found.trips.get(&stmt)?.mean()? / estimated[stmt]))).collect();
        self.settled = lasting;
        // A test of an input itself is left to the value that the user may give.
        let tests_input = |stmt: StmtId| {
            let scopes = program.branches(stmt).map(|branch| &values.scopes[values.visits[branch].before.scope]);
            scopes
                .iter()
                .flat_map(|scope| scope.constraints())
                .any(|test| self.certainty(test.poly()) == Certainty::Input)
        };
        let certain = found.taken.iter().filter(|(stmt, tally)| !tally.is_default || !tests_input(**stmt));
        self.measured.probabilities = certain.filter_map(|(&stmt, tally)| Some((stmt, tally.mean()?))).collect();
        Some(())
    }
}

//! What a whole run costs with one selection of kernels.

use std::collections::BTreeMap;

use crate::cost::Spending;
use crate::ir::VarId;
use crate::plan::data::outcome::{DataPlan, Selection};
use crate::plan::data::residency::Residency;
use crate::plan::model::{Mapping, MoveKind};
use crate::plan::schedule::timing::Timing;
use crate::plan::select::search::{Outcome, Search};

impl Search<'_> {
    pub fn price(&self, selection: Selection) -> Outcome {
        if selection.chosen.is_empty() {
            let (cost, spending) = (self.context.serial_cost(self.timing.total), self.timing.total.into());
            return Outcome { selection, cost, spending, ..Outcome::default() };
        }
        let (data, spending) = self.whole_run(self.timing, &selection, |index| self.on_device(index));
        let untouched = self.context.machine.first_touch_cost(self.device_only_bytes(&data));
        let spending = spending + Spending::from(untouched) * -1.0;
        Outcome { selection, data, cost: self.context.cost(&spending), spending, ..Outcome::default() }
    }

    /// The size of the allocations that never cross the link, and that the host therefore gets no pages for.
    fn device_only_bytes(&self, data: &DataPlan) -> f64 {
        let facts = self.context.facts;
        let mut by_name: BTreeMap<VarId, Option<f64>> = BTreeMap::new();
        for (moved, _) in &data.moves {
            let stays = matches!(
                moved.kind,
                MoveKind::Enter { copies: false }
                    | MoveKind::Exit { copies: false }
                    | MoveKind::Scope(Mapping::Copied { to_device: false, to_host: false })
            );
            let bytes = stays.then(|| self.timing.profile.estimate(&moved.section.bytes));
            let known = by_name.entry(moved.section.var).or_insert(bytes);
            *known = known.zip(bytes).map(|(a, b)| a.max(b));
        }
        let is_local = |var: VarId| facts.program.object_of(var).frame.is_some();
        let bytes = by_name.into_iter().filter(|entry| is_local(entry.0)).filter_map(|entry| entry.1);
        bytes.sum::<f64>().min(self.timing.reuse.total_bytes)
    }

    /// The data motion at some sizes, and the start-up, host code, kernels and transfers together.
    /// `on_device` gives all launches of a candidate.
    pub fn whole_run(
        &self,
        timing: &Timing,
        selection: &Selection,
        on_device: impl Fn(usize) -> Spending,
    ) -> (DataPlan, Spending) {
        let (machine, chosen, mut rest) = (self.context.machine, || selection.chosen.iter().copied(), timing.total);
        chosen().for_each(|index| rest.include(&timing.costs[self.candidates[index].stmt], -1.0));
        let uses = |is_pipeline| chosen().any(|index| self.candidates[index].pipeline.is_some() == is_pipeline);
        let start_up_s = if uses(false) { machine.compiler.start_up_s } else { 0.0 }
            + machine.fpga.as_ref().filter(|_| uses(true)).map_or(0.0, |fpga| fpga.start_up_s);
        let data = Residency::new(self.context, self.data_index, &timing.profile, self.candidates, selection).plan();
        let (kernels, link) = (chosen().map(on_device).sum(), machine.link_spending(data.seconds));
        (data, Spending { start_up_s, ..rest.into() } + kernels + link)
    }
}

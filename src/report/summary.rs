//! The whole program's result in a line.

use std::collections::BTreeMap;

use super::{Report, rough};
use crate::algebra::Sym;
use crate::analysis::Code;
use crate::analysis::values::Origin;
use crate::cost::Cost;

impl Report<'_> {
    pub fn summary(&self) -> String {
        let plan = self.plan;
        let (total, parallel) = (plan.loops.len(), plan.loops.iter().filter(|found| found.parallel).count());
        let offloaded = self.offloaded().count();
        let noun = if total == 1 { "loop" } else { "loops" };
        let counts = format!("{total} {noun}, {parallel} parallel, {offloaded} offloaded.");
        let spent = |cost: Cost| format!("{} s and {} J", rough(cost.seconds), rough(cost.joules));
        let opening = format!("{counts} Predicted on {}: {} serial", self.machine.name, spent(plan.serial));
        if offloaded > 0 {
            return format!("{opening}, {} offloaded.", spent(plan.offloaded));
        }
        // Cost is to blame only if the hottest nest could move, or a larger run would.
        let is_size_enough = plan.advice.is_empty() && plan.break_even.is_some();
        match self.first_obstacle() {
            _ if is_size_enough => {}
            Some((nest, code)) if !code.is_cost() => {
                return format!("{opening}. Nothing moves, because of [{}] at {}.", code.id(), self.place(nest));
            }
            None if parallel == 0 => return format!("{opening}. Nothing moves, because no loop is parallel."),
            None => return format!("{opening}. Nothing moves, because no loop takes a notable part of the time."),
            Some(_) => {}
        }
        if !plan.advice.is_empty() {
            return format!("{opening}. Nothing here pays as it is written.");
        }
        let lacks_sizes =
            plan.loops.iter().flat_map(|found| &found.reasons).any(|reason| reason.code == Code::UnknownSize);
        let outlook = match &plan.break_even {
            Some(sizes) if !self.values(&sizes.values).is_empty() => {
                format!("; it would from about {}", self.values(&sizes.values))
            }
            Some(sizes) => format!("; it would with sizes {} times as large", sizes.scale),
            None if lacks_sizes => " for sure; --param gives the sizes that decide it".into(),
            None => ", and no larger size that genacc tried would".into(),
        };
        format!("{opening}. Nothing here pays{outlook}.")
    }

    /// `name = value` for each symbol that has a name.
    pub(super) fn values(&self, values: &[(Sym, f64)]) -> String {
        self.named_values(values)
            .into_iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(super) fn named_values(&self, values: &[(Sym, f64)]) -> BTreeMap<&String, u64> {
        let program = self.facts.program;
        let name = |sym: Sym| match self.facts.values.symbols[sym].origin {
            Origin::Constant(constant) => Some(&program.constants[constant].name),
            _ => self.facts.name_of(sym),
        };
        values.iter().filter_map(|&(sym, value)| Some((name(sym)?, value.round() as u64))).collect()
    }
}

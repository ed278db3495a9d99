//! The model's predictions: for each nest, and for the program.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::{Report, rough, write_table};
use crate::cost::{Bound, Components, Cost, Granularity};
use crate::plan::{LoopReport, Nest, Sizes};

impl Report<'_> {
    /// The serial run, which has no device, and the offloaded one.
    fn energy(&self, granularity: Granularity) -> [Components; 2] {
        let [serial, offloaded] = self.plan.spending.map(|spent| self.machine.energy(&spent, granularity));
        let serial = Components { working_host: serial.host(), ..Components::default() };
        [serial, if self.plan.kernels.is_empty() { serial } else { offloaded }]
    }

    /// `None` if all of the program is parallel.
    fn amdahl_limit(&self) -> Option<f64> {
        Some(1.0 / (1.0 - self.plan.parallel_share)).filter(|limit| *limit < 1e9)
    }

    fn sizes_text(&self, sizes: &Sizes) -> String {
        Some(self.values(&sizes.values))
            .filter(|named| !named.is_empty())
            .unwrap_or_else(|| format!("{} times the sizes", rough(sizes.scale)))
    }

    fn sizes_json(&self, sizes: &Sizes) -> Value {
        json!({"scale": sizes.scale, "sizes": self.named_values(&sizes.values)})
    }

    pub(super) fn nest_json(&self, nest: &Nest) -> Value {
        let side = |(cost, bound): (Cost, Bound)| json!({"seconds": cost.seconds, "joules": cost.joules, "bound": bound.name()});
        json!({
            "runs": nest.runs,
            "host": side(nest.host),
            "device": nest.device.map(side),
            "break_even": nest.break_even.as_ref().map(|sizes| self.sizes_json(sizes)),
        })
    }

    pub(super) fn estimate_json(&self) -> Value {
        let (plan, [serial, spent]) = (self.plan, self.plan.spending);
        let energy = Granularity::ALL.map(|(granularity, name)| {
            let [serial, run] = self.energy(granularity);
            (name.to_owned(), json!({"serial_j": serial.host(), "host_j": run.host(), "device_j": run.device()}))
        });
        let [_, parts] = self.energy(Granularity::Component);
        json!({
            "serial_s": plan.serial.seconds,
            "offloaded_s": plan.offloaded.seconds,
            "serial_j": plan.serial.joules,
            "offloaded_j": plan.offloaded.joules,
            "time": {"host_s": spent.host_s, "start_up_s": spent.start_up_s, "link_s": spent.link_s, "kernels_s": spent.kernel_s},
            "energy": Map::from_iter(energy),
            "components": {
                "working_host_j": parts.working_host, "waiting_host_j": parts.waiting_host, "idle_j": parts.idle,
                "compute_j": parts.compute, "memory_j": parts.memory, "link_j": parts.link,
            },
            "roofline": {"serial_s": serial.roofline_s, "offloaded_s": spent.roofline_s + spent.start_up_s + spent.link_s},
            "parallel_share": plan.parallel_share,
            "amdahl_limit": self.amdahl_limit(),
            "break_even": plan.break_even.as_ref().map(|sizes| self.sizes_json(sizes)),
            "assumed": plan.assumed.iter().map(|(name, value)| (name, *value as u64)).collect::<std::collections::BTreeMap<_, _>>(),
        })
    }

    pub(super) fn nest_table(&self, out: &mut impl Write, loops: &[&LoopReport]) -> io::Result<()> {
        let side = |side: Option<(Cost, Bound)>| match side {
            Some((cost, bound)) => {
                [format!("{} s", rough(cost.seconds)), format!("{} J", rough(cost.joules)), bound.name().into()]
            }
            None => ["-", "-", "-"].map(String::from),
        };
        let row = |found: &&LoopReport| {
            let nest = found.nest.as_ref()?;
            let break_even = nest.break_even.as_ref().map_or("-".into(), |sizes| self.sizes_text(sizes));
            Some([&[self.place(found.span)][..], &side(Some(nest.host)), &side(nest.device), &[break_even]].concat())
        };
        let header = ["nest", "host", "energy", "bound", "device", "energy", "bound", "gains from"].map(String::from);
        let rows: Vec<Vec<String>> = [header.to_vec()].into_iter().chain(loops.iter().filter_map(row)).collect();
        if rows.len() > 1 {
            writeln!(out)?;
            write_table(out, &rows)?;
        }
        Ok(())
    }

    pub(super) fn outlook(&self, out: &mut impl Write) -> io::Result<()> {
        let (plan, [_, spent]) = (self.plan, self.plan.spending);
        let limit = self
            .amdahl_limit()
            .map_or(String::new(), |limit| format!(", so no device gains more than {} times", rough(limit)));
        writeln!(out, "Parallel loops take {:.1}% of the serial time{limit}.", 100.0 * plan.parallel_share)?;
        if plan.kernels.is_empty() {
            return Ok(());
        }
        let [host, start, link, kernels] = [spent.host_s, spent.start_up_s, spent.link_s, spent.kernel_s].map(rough);
        writeln!(
            out,
            "Offloaded, the host takes {host} s, start-up {start} s, transfers {link} s and kernels {kernels} s."
        )?;
        if let Some(sizes) = &plan.break_even {
            writeln!(out, "That pays from about {}.", self.sizes_text(sizes))?;
        }
        let row = |(granularity, name): (Granularity, &str)| {
            let [serial, run] = self.energy(granularity);
            let total = [serial.host(), run.host() + run.device(), run.host(), run.device()];
            [name.to_owned()].into_iter().chain(total.map(|joules| format!("{} J", rough(joules)))).collect()
        };
        let header = ["energy by", "serial", "offloaded", "host", "device"].map(String::from).to_vec();
        writeln!(out)?;
        write_table(out, &[header].into_iter().chain(Granularity::ALL.map(row)).collect::<Vec<Vec<String>>>())?;
        let [_, parts] = self.energy(Granularity::Component);
        let [waiting, idle, compute, memory, link] =
            [parts.waiting_host, parts.idle, parts.compute, parts.memory, parts.link].map(rough);
        writeln!(
            out,
            "By component: idle {idle} J, compute {compute} J, memory {memory} J, link {link} J, waiting host {waiting} J."
        )
    }
}

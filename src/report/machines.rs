//! Several machines, ranked for one program.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Report, rough, write_table};
use crate::cost::{Cost, Machine};
use crate::plan::{Options, Plan};
use crate::source::Result;

/// One machine's place in a comparison.
pub struct Standing {
    machine: String,
    serial: Cost,
    offloaded: Cost,
    kernels: usize,
    measured_parameters: usize,
    parameters: usize,
}

impl Report<'_> {
    /// How its own machine and some rivals stand, the best first. `options` are those of its own plan.
    pub fn standings(&self, rivals: &[Machine], options: &Options) -> Result<Vec<Standing>> {
        let options = Options { explains: false, steps: 0, ..options.clone() };
        let mut standings = vec![Standing::new(self.machine, self.plan)];
        for machine in rivals {
            standings.push(Standing::new(machine, &Plan::new(self.facts, machine, &options)?));
        }
        let score = |standing: &Standing| options.objective.score(standing.offloaded);
        standings.sort_by(|a, b| score(a).total_cmp(&score(b)));
        Ok(standings)
    }
}

impl Standing {
    fn new(machine: &Machine, plan: &Plan) -> Self {
        Self {
            machine: machine.name.clone(),
            serial: plan.serial,
            offloaded: plan.offloaded,
            kernels: plan.kernels.len(),
            measured_parameters: machine.measured_count(),
            parameters: machine.sources.len(),
        }
    }

    pub fn json(&self) -> Value {
        json!({
            "machine": self.machine,
            "pays": self.kernels > 0 && self.offloaded.seconds < self.serial.seconds,
            "kernels": self.kernels,
            "serial_s": self.serial.seconds,
            "offloaded_s": self.offloaded.seconds,
            "serial_j": self.serial.joules,
            "offloaded_j": self.offloaded.joules,
            "measured_parameters": self.measured_parameters,
        })
    }

    pub fn write_table(out: &mut impl Write, ranked: &[Self]) -> io::Result<()> {
        let row = |own: &Self| {
            let gain = |serial: f64, offloaded: f64| {
                if own.kernels == 0 { "none".into() } else { format!("{}x", rough(serial / offloaded)) }
            };
            [
                own.machine.clone(),
                format!("{} s", rough(own.offloaded.seconds)),
                gain(own.serial.seconds, own.offloaded.seconds),
                format!("{} J", rough(own.offloaded.joules)),
                gain(own.serial.joules, own.offloaded.joules),
                own.kernels.to_string(),
                format!("{} of {}", own.measured_parameters, own.parameters),
            ]
        };
        let header = ["machine", "time", "gain", "energy", "gain", "kernels", "parameters measured"].map(String::from);
        writeln!(out)?;
        write_table(out, &[header].into_iter().chain(ranked.iter().map(row)).collect::<Vec<_>>())
    }
}

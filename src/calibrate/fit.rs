//! From the benchmarks' results to a machine. A parameter without a result keeps the base machine's value.

use super::Results;
use super::results::Draw;
use crate::cost::{Machine, Source};

/// A method that returns `Option<()>` stops at the first result that it lacks, and keeps what it has set.
pub(super) struct Fit<'a> {
    pub machine: Machine,
    pub results: &'a Results,
}

pub fn fit(results: &Results, base: &Machine, name: &str) -> Machine {
    let mut fit = Fit { machine: base.clone(), results };
    // What was measured on the base machine is only a guess about this one.
    fit.machine
        .sources
        .values_mut()
        .filter(|source| **source == Source::Measured)
        .for_each(|source| *source = Source::Assumed);
    fit.host();
    fit.device();
    let device = results.card.clone().unwrap_or_else(|| format!("The device of {}, not measured,", base.name));
    let processor = results.processor.as_deref().unwrap_or("this host");
    Machine {
        name: name.into(),
        description: format!("{device} beside one core of {processor}. Calibrated."),
        toolchain: results.toolchain,
        ..fit.machine
    }
}

impl Fit<'_> {
    /// Three digits are more than a benchmark repeats to, except for the counts that the hardware reports.
    pub fn set(&mut self, path: &str, value: Option<f64>) {
        self.set_exactly(path, value.and_then(|value| format!("{value:.2e}").parse().ok()));
    }

    pub fn set_exactly(&mut self, path: &str, value: Option<f64>) {
        if let Some(value) = value {
            self.machine.set(path, value, Source::Measured);
        }
    }

    pub fn set_rate(&mut self, path: &str, seconds: Option<f64>) {
        self.set(path, seconds.map(f64::recip));
    }
}

/// A difference of two measurements, which noise may make negative.
pub(super) fn excess(total: f64, part: f64) -> f64 {
    (total - part).max(0.01 * total)
}

impl Draw {
    /// The joules for a unit of work above a base power, without those that are known to go elsewhere.
    pub fn joules(self, base_w: f64, elsewhere: f64) -> f64 {
        excess(excess(self.watts, base_w) / self.rate, elsewhere)
    }
}

pub(super) fn mean(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    let values: Vec<f64> = values.into_iter().flatten().collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

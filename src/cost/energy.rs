//! Energy as each side's power times the time that it spends in each state.

use super::Machine;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub seconds: f64,
    pub joules: f64,
}

/// What a plan should minimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Objective {
    #[default]
    Time,
    Energy,
    /// The product of the two.
    EnergyDelay,
}

impl Objective {
    /// A score that grows in proportion when a whole run is stretched.
    pub fn score(self, cost: Cost) -> f64 {
        match self {
            Self::Time => cost.seconds,
            Self::Energy => cost.joules,
            Self::EnergyDelay => (cost.seconds * cost.joules).sqrt(),
        }
    }
}

impl Machine {
    /// A run that never starts the device.
    pub fn serial_cost(&self, seconds: f64) -> Cost {
        Cost { seconds, joules: seconds * self.host.active_w }
    }

    /// A run with these seconds of host work, of kernels and of transfers, and the device's start-up.
    pub fn offloaded_cost(&self, host: f64, kernels: f64, transfers: f64) -> Cost {
        let host_busy = host + transfers + self.compiler.start_up_s;
        let joules = host_busy * (self.host.active_w + self.device.idle_w)
            + kernels * (self.host.waiting_w + self.device.active_w);
        Cost { seconds: host_busy + kernels, joules }
    }
}

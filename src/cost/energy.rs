//! Energy at three granularities, and what a plan minimizes.

use std::iter::Sum;
use std::ops::{Add, Mul};

use super::{HostCost, Machine};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub seconds: f64,
    pub joules: f64,
}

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

    /// A score that adds up over a run's parts, in seconds of a run that draws `watts`.
    pub fn weigh(self, part: Cost, watts: f64) -> f64 {
        match self {
            Self::Time => part.seconds,
            Self::Energy => part.joules / watts,
            Self::EnergyDelay => (part.seconds + part.joules / watts) / 2.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    /// Each side's power times its time.
    Device,
    /// Each part's power times the time that it is busy.
    Component,
    /// Joules for each operation, and for each byte at each level.
    #[default]
    Operation,
}

impl Granularity {
    pub const ALL: [(Self, &'static str); 3] =
        [(Self::Device, "device"), (Self::Component, "component"), (Self::Operation, "operation")];
}

macro_rules! additive {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: f64,)*
        }

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field,)* }
            }
        }

        impl Mul<f64> for $name {
            type Output = Self;
            fn mul(self, times: f64) -> Self {
                Self { $($field: self.$field * times,)* }
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::default(), Add::add)
            }
        }
    };
}

additive! {
    /// What a run or a part of it takes. The first four times follow each other.
    Spending {
        host_s,
        start_up_s,
        link_s,
        kernel_s,
        /// How long the device's arithmetic and its memories would be busy at their full rates.
        compute_s,
        memory_s,
        host_operations_j,
        device_operations_j,
        link_bytes,
        /// The host's and the kernels' time by the textbook Roofline.
        roofline_s,
    }
}

impl Spending {
    pub fn seconds(&self) -> f64 {
        self.host_s + self.start_up_s + self.link_s + self.kernel_s
    }
}

impl From<HostCost> for Spending {
    fn from(cost: HostCost) -> Self {
        Self {
            host_s: cost.seconds.max(0.0),
            host_operations_j: cost.operations_j.max(0.0),
            roofline_s: cost.roofline_s.max(0.0),
            ..Self::default()
        }
    }
}

/// Joules. A granularity that cannot tell two parts apart puts both under the first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Components {
    pub working_host: f64,
    pub waiting_host: f64,
    pub idle: f64,
    pub compute: f64,
    pub memory: f64,
    pub link: f64,
}

impl Components {
    pub fn host(&self) -> f64 {
        self.working_host + self.waiting_host
    }

    pub fn device(&self) -> f64 {
        self.idle + self.compute + self.memory + self.link
    }
}

impl Machine {
    /// The energy of a run that has the device, or of a part of one.
    pub fn energy(&self, spent: &Spending, granularity: Granularity) -> Components {
        let (host, device) = (&self.host, &self.device);
        let driving = (spent.start_up_s + spent.link_s) * host.active_w;
        let coarse = Components {
            working_host: driving + spent.host_s * host.active_w,
            waiting_host: spent.kernel_s * host.waiting_w,
            idle: spent.seconds() * device.idle_w + spent.kernel_s * device.awake_w,
            ..Components::default()
        };
        match granularity {
            Granularity::Device => Components {
                idle: (spent.seconds() - spent.kernel_s) * device.idle_w,
                compute: spent.kernel_s * device.active_w,
                ..coarse
            },
            Granularity::Component => Components {
                compute: spent.compute_s * device.compute_w,
                memory: spent.memory_s * device.memory_w,
                link: spent.link_s * self.link.active_w,
                ..coarse
            },
            Granularity::Operation => Components {
                working_host: driving + spent.host_s * host.waiting_w + spent.host_operations_j,
                compute: spent.device_operations_j,
                link: spent.link_bytes * self.link.byte_j,
                ..coarse
            },
        }
    }

    /// A run that never starts the device counts the host alone.
    pub fn cost(&self, spent: &Spending, granularity: Granularity, has_device: bool) -> Cost {
        let energy = self.energy(spent, granularity);
        Cost { seconds: spent.seconds(), joules: energy.host() + if has_device { energy.device() } else { 0.0 } }
    }
}

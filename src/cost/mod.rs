//! Time and energy, as pure functions of a machine and an amount of work.

mod device;
mod energy;
mod host;
mod machine;
mod parameters;
mod roofline;
mod transfer;

pub use device::{KernelCost, KernelLoad};
pub use energy::{Components, Cost, Granularity, Objective, Spending};
pub use host::{HostCost, HostLoad};
pub use machine::{DEFAULT_MACHINE, Machine, Source};
pub use roofline::Bound;
pub use transfer::Direction;

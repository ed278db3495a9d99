//! Time and energy, as pure functions of a machine and an amount of work.

mod energy;
mod machine;
mod roofline;
mod transfer;

pub use energy::{Cost, Objective};
pub use machine::{DEFAULT_MACHINE, Machine};
pub use roofline::{HostLoad, KernelLoad};
pub use transfer::Direction;

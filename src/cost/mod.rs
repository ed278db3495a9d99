//! Time and energy, as pure functions of a machine and an amount of work.

mod cores;
mod device;
mod energy;
mod host;
mod machine;
mod parameters;
mod pipeline;
mod roofline;
mod transfer;

pub use cores::CoresLoad;
pub use device::{KernelCost, KernelLoad};
pub use energy::{Components, Cost, Granularity, Objective, Spending};
pub use host::{HostCost, HostLoad};
pub use machine::{CLANG_MACHINE, DEFAULT_MACHINE, Machine, Source, Toolchain};
pub use parameters::{Cores, Fpga, Scratchpad};
pub use pipeline::Stage;
pub use roofline::{Bound, PlainLoad};
pub use transfer::Direction;

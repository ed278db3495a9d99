//! Where data lives and when it moves, for one selection of kernels.
//!
//! The invariant: while a block is on the device, the device's copy is valid everywhere outside a run of host statements that
//! updates bracket. A call that keeps it so therefore looks like one kernel to its caller.
//!
//! 1. `touches` lists which side uses which root at each statement, and `groups` joins the roots that may be one block.
//! 2. `updates` runs the dataflow over a procedure: is the host's copy stale here? It hoists each update out of loops or sinks it
//!    into a rare branch, and `transfers` narrows it to what is touched, or leaves the extent to the runtime.
//! 3. A block's stay on the device is a region, where one procedure can name it over some statements (`regions`). Where none can,
//!    or kernels reach it through pointers in memory, it stays from its allocation to its release (`allocations`, `lifetime`).
//! 4. `place` carries both over the call graph, and `settle` tells each kernel what it finds on the device. A callee without
//!    kernels leaves its updates to its callers, unless its own move far less (`host_callees`).

pub mod allocations;
pub mod dead_data;
pub mod direct;
pub mod groups;
pub mod host_callees;
pub mod index;
pub mod lifelong;
pub mod lifelong_updates;
pub mod lifetime;
pub mod motion;
pub mod outcome;
pub mod pieces;
pub mod place;
pub mod pool;
pub mod ranks;
pub mod records;
pub mod refresh;
pub mod regions;
pub mod residency;
pub mod settle;
pub mod start_up;
pub mod touches;
pub mod transfers;
pub mod updates;
pub mod usage;

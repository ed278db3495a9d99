//! How a nest is spread over a device, and what a launch then costs.
//!
//! Each kind of target lists the ways that it has, and prices them. The cheapest wins, and a more elaborate one must win clearly.

pub mod fpga;
pub mod gangs;
pub mod kernel_time;
pub mod lanes;
pub mod scheduler;
pub mod sunway;
pub mod teams;
pub mod threads;
pub mod timing;

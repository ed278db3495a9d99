//! genacc proves a serial program's loops parallel and inserts OpenACC directives where a GPU pays.
//!
//! The modules are layers, and each imports only from those before it: `source`, `algebra`, `ir`,
//! `front`, `suite`, `analysis`, `profile`, `cost`, `plan`, `emit`, `translate`, `split`, `restructure`,
//! `report`, `verify`, `calibrate`, `cli`.
//! The command line is the supported interface.

mod algebra;
mod analysis;
mod calibrate;
mod cli;
mod cost;
mod emit;
mod front;
mod ir;
mod plan;
mod profile;
mod report;
mod restructure;
mod source;
mod split;
mod suite;
mod target;
mod translate;
mod verify;

pub use cli::main;

//! `genacc verify`.

mod commands;
mod faults;
mod handwritten;
mod measures;
mod results;
mod stage;

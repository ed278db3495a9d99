//! `genacc verify`.

mod commands;
mod faults;
mod handwritten;
mod stage;

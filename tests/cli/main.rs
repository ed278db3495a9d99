//! Tests that drive the built `genacc` binary as a user does.

mod support;

mod aliases;
mod bad_input;
mod calls;
mod commands;
mod cost;
mod end_to_end;
mod files;
mod fortran;
mod fuzz;
mod limits;
mod loops;
mod profile;
mod scalars;
mod subscripts;
mod syntax;
mod verify;
mod writing;

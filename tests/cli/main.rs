//! Tests that drive the built `genacc` binary as a user does.

mod support;

mod aliases;
mod assertions;
mod bad_input;
mod batch;
mod calibrate;
mod calls;
mod commands;
mod compile_commands;
mod cost;
mod dialects;
mod end_to_end;
mod files;
mod forecast;
mod formatters;
mod fortran;
mod fuzz;
mod inlining;
mod layers;
mod limits;
mod loops;
mod privatization;
mod profile;
mod reports;
mod restructure;
mod review;
mod scalars;
mod stages;
mod subscripts;
mod syntax;
mod tuning;
mod verify;
mod writing;

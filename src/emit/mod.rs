//! From a plan to edited files. `placement` says what stands where, and each dialect's file spells that.

mod c;
mod construct;
mod dialect;
mod edits;
mod fortran;
mod fpga;
mod guards;
mod kernels;
mod moves;
mod nan;
mod openacc;
mod openmp;
mod openmp_target;
mod phi;
mod placement;
mod ranks;
mod requirements;
mod runtime;
mod sunway;
mod syntax;
mod words;

pub use c::type_name as c_type_name;
pub use construct::{Call, Compute, Construct, Data, DataKind, Item, Operands, Spread};
pub use dialect::Dialect;
pub use edits::{Insertion, finish_line, rewrite, rewrite_directives, write_line};
pub use placement::{Placed, Placer};
pub use syntax::Syntax;

//! From a plan to edited files.

mod c;
mod edits;
mod fortran;
mod openacc;
mod runtime;
mod syntax;

pub use edits::{Insertion, rewrite};
pub use openacc::insertions;
pub use syntax::Syntax;

//! From a plan to edited files.

mod c;
mod edits;
mod fortran;
mod openacc;
mod syntax;

pub use edits::rewrite;
pub use openacc::insertions;

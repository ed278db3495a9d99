//! From a plan to edited files.

mod edits;
mod expressions;
mod openacc;

pub use edits::rewrite;
pub use openacc::insertions;

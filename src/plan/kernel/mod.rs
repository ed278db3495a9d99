//! What one nest needs in order to be a kernel, whichever others are.
//!
//! A parallel loop becomes a candidate if the device can compile it, a directive has room, and the source can test what its proof
//! assumed. It then gets the sections with which it could map its own data, and those that find its data on the device.

pub mod brackets;
pub mod candidates;
pub mod clauses;
mod enclosing;
pub mod fortran;
mod language;
pub mod nan;
pub mod requirements;
pub mod scope;
pub mod statements;

//! The tests that a plan needs: of sizes and overlaps at run time, and of the build.
//!
//! The directives that share resident data form a cluster, and must all find the same. A cluster's size test is the break-even
//! size of the chosen plan, found by pricing it at smaller sizes.

pub mod directives;
pub mod empty;
pub mod guarded;
pub mod other_builds;
pub mod sizes;

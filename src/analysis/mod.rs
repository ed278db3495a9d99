//! What is true of a program in every run, and which of its loops that makes parallel.
//!
//! Each folder is one analysis with one result type, which holds the one before it and dereferences to that.
//! A folder therefore sees only those before it, and [`Facts`] answers for all.
//!
//! | Folder | Result | Answers |
//! |---|---|---|
//! | `structure` | `ProgramFacts` | The call graph |
//! | `pointers` | `PointerFacts` | Points-to sets and mod/ref |
//! | `values` | `ValueFacts` | Each integer and pointer as a polynomial, and each access |
//! | `storage` | `StorageFacts` | Aliasing, the sizes of blocks, tables of rows |
//! | `sections` | `SectionFacts` | Array sections, in the names that are in scope |
//! | `scalars` | `ScalarFacts` | Liveness and reductions |
//! | `stages` | `StageFacts` | The bytes touched where strides double or halve |
//! | `privatization` | `PrivatizationFacts` | Upward-exposed reads, live-out arrays |
//! | `dependence` | `DependenceFacts` | Loop-carried dependences, their remedies, each loop's verdict |
//! | `device` | `DeviceFacts` | Whether a loop can be a kernel, and what it needs there |

mod dependence;
pub mod device;
mod facts;
mod layer;
pub mod memo;
pub mod pointers;
mod privatization;
pub mod reallocation;
mod reason;
mod scalars;
pub mod sections;
pub mod set;
mod stages;
mod storage;
pub mod structure;
#[cfg(test)]
mod testing;
pub mod type_sizes;
pub mod values;

pub use self::dependence::{ArrayReduction, Condition, Proof, Reordering, Rules, RunTimeTest, Verdict};
pub use self::facts::Facts;
pub use self::privatization::REGISTER_BYTES;
pub use self::reason::{Code, Objections, Reason};
pub use self::scalars::Reduction;

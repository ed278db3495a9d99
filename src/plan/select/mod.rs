//! Which candidates become kernels.
//!
//! A selection is priced as a whole run, with its data placed. The search starts from three selections, each the best set of
//! non-nested candidates under some value, less those that conflict. It then makes single changes while they help.

pub mod assignments;
pub mod break_even;
pub mod choice;
pub mod conflicts;
pub mod price;
pub mod search;

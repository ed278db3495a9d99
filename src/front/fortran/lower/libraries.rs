//! Calls of intrinsic subroutines and of known libraries.
//!
//! Only a routine that the table lists is trusted. Any other with a library's prefix may keep its arguments, and may
//! be the user's own code from a file that is not given.

use super::arguments::{Actual, Convention};
use super::tables::{self, library, routine};
use super::{Lowered, Lowerer};
use crate::ir::{ArgumentUse, SideEffect};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn library_call(&mut self, name: &str, actuals: Vec<Actual<'a>>) -> Lowered<()> {
        let entry = routine(name);
        let effect = entry.map(|entry| entry.effect);
        let keeps_arguments = effect == Some(SideEffect::Background);
        let is_transfer = effect == Some(SideEffect::InputOutput) && tables::is_from_library(name);
        self.seen.library_holds_addresses |= keeps_arguments;
        for (position, actual) in actuals.iter().enumerate() {
            let is_buffer = position == 0 || !actual.operand.shape().is_empty();
            let is_read = entry.is_some_and(|entry| entry.use_of(position) == ArgumentUse::Read);
            if is_transfer && is_buffer {
                self.transfer_rest_of_block(&actual.operand, !is_read || actual.keyword.is_some());
            }
        }
        let convention =
            if keeps_arguments { Convention::KeepsAddresses } else { Convention::Fortran { may_rebind: false } };
        self.outside_call(library(name), convention, None, actuals, None)?;
        if entry.is_some_and(|entry| entry.name != name) {
            self.missing_call(name, Vec::new())?;
        } else if is_transfer && self.known.library_holds_addresses {
            // As with a datatype made of addresses, a window, or the user's own reduction.
            self.hand_over(name, Vec::new());
        }
        Ok(())
    }
}

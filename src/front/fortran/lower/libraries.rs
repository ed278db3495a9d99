//! Calls of intrinsic subroutines and of known libraries.
//!
//! Only a routine that the table lists is trusted. Any other with a library's prefix may keep its arguments, and may
//! be the user's own code from a file that is not given.

use super::arguments::{Actual, Convention};
use super::tables::{self, library, routine};
use super::values::{Operand, Value};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role};
use crate::front::fortran::syntax::{Argument, Attributes, Term};
use crate::ir::{ArgumentUse, Callee, Expr, ExprKind, Meaning, SideEffect, Type};

const MAX_ALIASES: usize = 8;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn library_call(&mut self, name: &str, actuals: Vec<Actual<'a>>) -> Lowered<()> {
        let mut entry = routine(name);
        if let Some(posting) = entry.filter(|entry| entry.posts())
            && (self.known.library_holds_addresses
                || actuals.iter().any(|actual| actual.keyword.is_some())
                || actuals.first().is_some_and(|buffer| !self.rest_of_block(&buffer.operand).is_empty()))
        {
            entry = posting.unmodelled.as_deref();
        }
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
        let needs_addresses = keeps_arguments
            || entry.is_some_and(|entry| entry.request.is_some() || entry.meaning == Some(Meaning::RankCount));
        let convention =
            if needs_addresses { Convention::KeepsAddresses } else { Convention::Fortran { may_rebind: false } };
        self.outside_call(entry.map_or_else(|| library(name), Callee::Library), convention, None, actuals, None)?;
        if entry.is_some_and(|entry| entry.name != name) {
            self.missing_call(name, Vec::new())?;
        } else if is_transfer && self.known.library_holds_addresses {
            // As with a datatype made of addresses, a window, or the user's own reduction.
            self.hand_over(name, Vec::new());
        }
        Ok(())
    }

    /// Passes a message's counts by value, and the bytes of an item in place of a datatype that is the buffer's own type.
    pub(super) fn size_messages(&mut self, name: &str, list: &[Argument], actuals: &mut [Actual<'a>]) {
        let Some(entry) = routine(name).filter(|entry| !entry.buffers.is_empty() || entry.request.is_some()) else {
            return;
        };
        let positional = actuals.iter().take_while(|actual| actual.keyword.is_none()).count().min(list.len());
        for (position, actual) in actuals[..positional].iter_mut().enumerate() {
            let is_number = matches!(actual.operand.kind(), Kind::Integer(_)) && actual.operand.shape().is_empty();
            if is_number
                && entry.use_of(position) == ArgumentUse::Read
                && entry.buffers.iter().all(|own| own[0] != position)
            {
                actual.operand = Operand::Computed(self.value_of(actual.operand.clone()));
            }
        }
        for &[_, _, datatype] in entry.buffers.iter().filter(|own| own[2] < positional) {
            let Some(bytes) = self.datatype_bytes(&list[datatype].value) else { continue };
            let fits = |own: &[usize; 3]| match &actuals[own[0]].operand {
                Operand::Stored(view) if !view.place.is_whole || !view.axes.is_empty() => {
                    !self.has_gaps(view) && view.kind.ir().size() == Some(bytes)
                }
                _ => true,
            };
            if entry.buffers.iter().filter(|own| own[2] == datatype).all(fits) {
                let size = Value::scalar(Expr::new(ExprKind::Int(bytes), Type::LONG), Kind::Integer(8));
                actuals[datatype].operand = Operand::Computed(size);
            }
        }
    }

    /// The size of a predefined datatype, which a constant of the user's may stand for.
    fn datatype_bytes(&self, term: &Term) -> Option<i64> {
        let (mut name, mut scope) = (term.as_name()?, self.scope);
        for _ in 0..MAX_ALIASES {
            let symbol = self.symbols.find(scope, name).map(|id| &self.symbols[id]);
            let constant = symbol.filter(|symbol| symbol.attributes.has(Attributes::PARAMETER));
            if let Some((own, alias)) = constant.and_then(|own| Some((own, own.initial?.as_name()?))) {
                (name, scope) = (alias, own.scope);
                continue;
            }
            if constant.is_none() && symbol.is_some_and(|own| !matches!(own.role, Role::Absent)) {
                return None;
            }
            return match symbol.and_then(|own| own.library_name).unwrap_or(name).strip_prefix("mpi_")? {
                "real" | "real4" | "integer" | "integer4" => Some(4),
                "double_precision" | "real8" | "integer8" | "complex" | "complex8" => Some(8),
                "double_complex" | "complex16" => Some(16),
                _ => None,
            };
        }
        None
    }
}

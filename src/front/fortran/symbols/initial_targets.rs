//! Pointers that have a target before any statement gives them one, as after `procedure(), pointer :: p => report`.
//!
//! Such a pointer counts as coming from unknown code, and its target as handed to that code.

use super::{Kind, Role, ScopeId, SymbolId, Symbols};
use crate::front::fortran::syntax::{Attributes, Term};

impl Symbols<'_> {
    pub(super) fn mark_initial_targets(&mut self) {
        let mut may_be_in_any_record = false;
        for id in self.table.ids() {
            let Some(initial) = self[id].initial else { continue };
            if self[id].attributes.has(Attributes::POINTER) {
                if self.expose_targets(self[id].scope, initial) {
                    self.mark(id, Attributes::HAS_INITIAL_TARGET);
                }
            } else if matches!(self.kind_of(id), Kind::Record(_) | Kind::Unknown) {
                may_be_in_any_record |= self.expose_targets(self[id].scope, initial);
            }
        }
        for scope in self.scopes.ids() {
            for value in self.scopes[scope].data_values.clone() {
                may_be_in_any_record |= self.expose_targets(scope, value);
            }
        }
        // Which pointer a constructor or a DATA statement sets is not followed.
        for id in self.table.ids() {
            if may_be_in_any_record && self[id].attributes.has(Attributes::POINTER) {
                self.mark(id, Attributes::HAS_INITIAL_TARGET);
            }
        }
    }

    /// Marks what an initial value may point to, and tells whether a variable is among that.
    fn expose_targets(&mut self, scope: ScopeId, initial: &Term) -> bool {
        let named: Vec<SymbolId> =
            initial.possible_targets().into_iter().filter_map(|name| self.find(scope, name)).collect();
        let mut has_variable = false;
        for id in named {
            match self[id].role {
                Role::Procedure(_) | Role::External(_) => self.bound.push(id),
                Role::Absent => has_variable = true,
                _ if self[id].attributes.has(Attributes::TARGET) => {
                    self.mark(id, Attributes::IS_INITIAL_TARGET);
                    has_variable = true;
                }
                _ => {}
            }
        }
        has_variable
    }
}

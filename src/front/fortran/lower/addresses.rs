//! Tests such as `loc(a) + sizeof(a) <= loc(b)`, which ask whether two arrays overlap and let neither escape.

use super::values::Value;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::Kind;
use crate::front::fortran::syntax::{Part, Term};
use crate::ir::{BinaryOp, Expr, Type};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn is_address(&self, term: &'a Term) -> bool {
        self.located(term).is_some()
    }

    /// The value of `first <= second`, for two addresses.
    pub(super) fn address_order(&mut self, sides: &'a [Term]) -> Lowered<Value> {
        let parts: Vec<&Part> = sides.iter().filter_map(|side| self.located(side)).flatten().collect();
        for subscript in parts.into_iter().flat_map(|part| &part.lists).flatten() {
            self.consume_term(&subscript.value)?;
        }
        self.host_only("LOC");
        let address = || Expr::unknown(Type::Pointer);
        Ok(Value::scalar(Expr::binary(BinaryOp::LessEqual, address(), address(), Type::Bool), Kind::Logical(4)))
    }

    /// The variable in `loc(a)` or in `loc(a) + sizeof(a)`.
    fn located(&self, term: &'a Term) -> Option<&'a [Part]> {
        match term {
            Term::Operation(operator, sides, _) if operator == "+" => {
                let [start, size] = &sides[..] else { return None };
                self.argument_of("sizeof", size).filter(|parts| parts.iter().all(|part| part.lists.is_empty()))?;
                self.argument_of("loc", start)
            }
            _ => self.argument_of("loc", term),
        }
    }

    /// The variable that a term passes to a built-in function.
    fn argument_of(&self, function: &str, term: &'a Term) -> Option<&'a [Part]> {
        let Term::Path(parts) = term else { return None };
        let ([call], None) = (&parts[..], self.symbols.find(self.scope, function)) else { return None };
        let [list] = &call.lists[..] else { return None };
        let is_builtin = call.name == function && self.symbols.specifics(self.scope, function).is_empty();
        let [argument] = &list[..] else { return None };
        let Term::Path(variable) = &argument.value else { return None };
        let symbol = self.symbols.find(self.scope, &variable.first()?.name)?;
        (is_builtin && self.is_variable(symbol)).then_some(variable)
    }
}

//! The code that nobody writes: what runs when a derived type starts its life, is copied, or ends its life.
//!
//! Default values are a write, and a plain copy reads all that a record owns. All else is a call of unknown code that is handed the record: it may copy or free what
//! the record owns, and run any bound or FINAL procedure. A polymorphic variable may have any type.

use super::arguments::Actual;
use super::tables::library;
use super::values::{Operand, Value, unknown_pointer};
use super::views::View;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, SymbolId};
use crate::front::fortran::syntax::Attributes;
use crate::front::fortran::usage::Base;
use crate::ir::{Expr, ExprKind, Type};

pub const COPY: &str = "the copy of a derived type";
/// How deep in a record, and how many of its allocatables, a copy is followed.
const MAX_DEPTH: usize = 4;
const MAX_OWNED: usize = 200;
const FINAL: &str = "a FINAL procedure";

impl Lowerer<'_, '_> {
    /// Handles an assignment that runs a procedure or copies allocatable components, if this is one.
    pub(super) fn defined_assignment(&mut self, view: &View, source: &Operand) -> Lowered<bool> {
        let specifics = self.symbols.specifics(self.scope, "=");
        let actuals = || [Operand::Stored(view.clone()), source.clone()].map(Actual::positional).into();
        let is_intrinsic = view.kind.ir() != Type::Aggregate
            && source.kind() == view.kind
            && [0, view.axes.len()].contains(&source.shape().len());
        let may_be_defined = !specifics.is_empty() && !is_intrinsic;
        Ok(may_be_defined && self.generic_call(&specifics, actuals(), true)?.is_some()
            || self.copies_deeply(view, source)?)
    }

    pub(super) fn is_polymorphic(&self, id: SymbolId) -> bool {
        self.symbols[id].attributes.has(Attributes::POLYMORPHIC)
    }

    /// Whether a copy of a variable may allocate, or call a procedure.
    pub(super) fn owns_storage(&self, view: &View) -> bool {
        self.is_polymorphic(view.last) || self.symbols.record_of(view.kind).is_some_and(|record| record.owns_storage)
    }

    pub(super) fn holds_pointers(&self, kind: Kind) -> bool {
        self.symbols.record_of(kind).is_some_and(|record| record.holds_pointers)
    }

    /// Handles the copy of a record that owns storage, if this is one.
    pub(super) fn copies_deeply(&mut self, view: &View, source: &Operand) -> Lowered<bool> {
        let is_deep = match source {
            Operand::Stored(source) => self.owns_storage(source),
            other => self.symbols.record_of(other.kind()).is_some_and(|record| record.owns_storage),
        };
        let pointers = self.pointer_components(view.kind);
        self.seen.rebound.extend(pointers);
        if !is_deep && !self.owns_storage(view) {
            return Ok(false);
        }
        let mut actuals = vec![Actual::positional(Operand::Stored(view.clone()))];
        // Only the same type is sure to be copied by the compiler's own code.
        if !matches!(source, Operand::Stored(source) if source.kind == view.kind && self.copy_out(source)) {
            actuals.push(Actual::positional(source.clone()));
        }
        self.runtime_call(COPY, actuals, true).map(|()| true)
    }

    /// Reads a record and all that it owns, and tells whether the copy then shares nothing with it.
    /// Otherwise unknown code gets the record.
    pub(super) fn copy_out(&mut self, view: &View) -> bool {
        let mut addresses = vec![view.address()];
        let is_apart = self.add_owned(view.clone(), 0, &mut addresses).is_some();
        if is_apart {
            self.host_only(COPY);
            self.emit_call(library("deep-copy"), addresses, None);
        } else {
            self.share(view);
        }
        is_apart
    }

    /// Stands for a copy of a record's own bytes, through which all that it owns may be used.
    pub(super) fn share(&mut self, view: &View) {
        if self.owns_storage(view) {
            self.hand_over(COPY, vec![view.address()]);
        }
    }

    /// Adds the addresses of the allocatables in some records. `None` if they have pointers, or a copy may run a procedure.
    fn add_owned(&mut self, view: View, depth: usize, addresses: &mut Vec<Expr>) -> Option<()> {
        if self.is_polymorphic(view.last)
            || view.kind == Kind::Unknown
            || depth > MAX_DEPTH
            || addresses.len() > MAX_OWNED
        {
            return None;
        }
        let Some(record) = self.symbols.record_of(view.kind) else { return Some(()) };
        if record.has_final || record.has_assignment {
            return None;
        }
        let mut components: Vec<SymbolId> = record.components.values().copied().collect();
        components.sort();
        let place = view.element(std::iter::repeat(Expr::unknown(Type::LONG)));
        let any_one = View { place, axes: Vec::new(), ..view };
        for id in components {
            if self.symbols[id].attributes.has(Attributes::POINTER) {
                return None;
            }
            let part = self.component(any_one.clone(), id, None).ok()?;
            addresses.extend(part.descriptor.is_some().then(|| part.address()));
            if self.owns_storage(&part) || self.holds_pointers(part.kind) || part.kind == Kind::Unknown {
                self.add_owned(part, depth + 1, addresses)?;
            }
        }
        Some(())
    }

    /// The pointers in a record, and in the records that are parts of it.
    fn pointer_components(&self, kind: Kind) -> Vec<SymbolId> {
        let (mut found, mut pending) = (Vec::new(), vec![kind]);
        let mut next = 0;
        while let Some(&kind) = pending.get(next) {
            next += 1;
            for &id in self.symbols.record_of(kind).into_iter().flat_map(|record| record.components.values()) {
                let inner = self.symbols.kind_of(id);
                if self.symbols[id].attributes.has(Attributes::POINTER) {
                    found.push(id);
                } else if self.holds_pointers(inner) && !pending.contains(&inner) {
                    pending.push(inner);
                }
            }
        }
        found
    }

    /// The value of a structure constructor.
    pub(super) fn structure(&mut self, kind: Kind, actuals: Vec<Actual>) -> Lowered<Operand> {
        let (mut pointers, components) = (Vec::new(), self.pointer_components(kind));
        for actual in actuals {
            // Any pointer component may be given its target here.
            if let Operand::Stored(view) = &actual.operand
                && view.key.base == Base::Targets
                && !components.is_empty()
            {
                pointers.push(view.address());
                self.touch(view, true);
                self.seen.links.extend(components.iter().map(|&component| (view.last, component)));
                self.seen.has_gaps.extend(components.iter().filter(|_| view.has_gaps));
            }
            let value = self.value_of(actual.operand);
            if value.expr.ty == Type::Pointer && value.kind == Kind::Unknown && value.expr.kind != ExprKind::Int(0) {
                self.seen.has_gaps.extend(&components);
            }
            pointers.extend((value.expr.ty.may_hold_pointers() && value.shape.is_empty()).then(|| value.expr.clone()));
            // The records in an array are handed to unknown code as they are read.
            pointers.extend(self.holds_pointers(value.kind).then(unknown_pointer));
            self.consume(value)?;
        }
        if self.symbols.record_of(kind).is_some_and(|record| record.owns_storage) {
            self.host_only("a constructor that allocates");
            pointers.push(unknown_pointer());
        }
        let value = Value::scalar(Expr::new(ExprKind::Unknown(pointers), Type::Aggregate), kind);
        self.finalize_value(&value);
        Ok(Operand::Computed(value))
    }

    /// Gives a local variable its components' default values, or the value of a flag such as `-finit-real`.
    pub(super) fn initialize(&mut self, id: SymbolId) -> Lowered<()> {
        let (symbol, record) = (&self.symbols[id], self.symbols.record_of(self.symbols.kind_of(id)));
        let starts_with_them = self.lasts(id) && self.is_static(id);
        let has_defaults = !starts_with_them && record.is_some_and(|record| record.has_defaults);
        let is_filled_by_flag = self.symbols.flags.initializes_locals && !self.is_saved(id);
        if symbol.has_descriptor() || !has_defaults && !is_filled_by_flag {
            return Ok(());
        }
        let view = self.variable(id, symbol.name)?;
        self.overwrite(&view)
    }

    /// Whether the end of a variable's life may run a FINAL procedure.
    pub(super) fn may_be_finalized(&self, id: SymbolId) -> bool {
        let kind = self.symbols.kind_of(id);
        self.is_polymorphic(id)
            || kind == Kind::Unknown
            || self.symbols.record_of(kind).is_some_and(|record| record.has_final)
    }

    /// Runs the FINAL procedures of a variable and of its parts.
    pub(super) fn finalize(&mut self, view: &View) -> Lowered<()> {
        if !self.may_be_finalized(view.last) {
            return Ok(());
        }
        self.runtime_call(FINAL, vec![Actual::positional(Operand::Stored(view.clone()))], false)
    }

    /// The same for a function's result or a constructor's, whose life ends with the statement.
    pub(super) fn finalize_value(&mut self, value: &Value) {
        if self.symbols.record_of(value.kind).is_some_and(|record| record.has_final) {
            self.hand_over(FINAL, vec![value.expr.clone()]);
        }
    }
}

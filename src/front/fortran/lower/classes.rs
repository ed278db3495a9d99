//! How each symbol is stored, and whether a directive can name it.

use super::Lowerer;
use crate::front::fortran::symbols::{ClusterId, Kind, Role, SymbolId};
use crate::front::fortran::syntax::Attributes;
use crate::ir::Type;
use crate::source::Span;

/// gfortran's default for `-fmax-stack-var-size`.
const LARGE_LOCAL_BYTES: i64 = 65536;

/// What a symbol's cells hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Value,
    /// The array, the string or the record itself.
    Inline,
    Address,
    /// An address, the extents, and the strides if elements may lie apart.
    Shape,
    /// The same, and then the lower bounds.
    Descriptor,
}

impl Lowerer<'_, '_> {
    pub(super) fn class_of(&self, id: SymbolId) -> Class {
        let (symbol, kind) = (&self.symbols[id], self.symbols.kind_of(id));
        let is_number = symbol.dimensions.is_empty() && kind.ir() != Type::Aggregate;
        let keeps_reference = self.known.shared.contains(&id)
            || symbol.attributes.has(Attributes::TARGET | Attributes::VOLATILE | Attributes::ASYNCHRONOUS);
        match () {
            _ if !matches!(symbol.role, Role::Data) => Class::Address,
            _ if symbol.has_descriptor() => Class::Descriptor,
            _ if symbol.attributes.has(Attributes::DUMMY) => match () {
                _ if symbol.is_assumed_shape() => Class::Shape,
                _ if is_number && (!keeps_reference || symbol.attributes.has(Attributes::VALUE)) => Class::Value,
                _ => Class::Address,
            },
            _ if is_number && symbol.placement.is_none_or(|(cluster, _)| self.is_scalar_cluster(cluster)) => {
                Class::Value
            }
            // Static storage cannot have the size that each call gives an automatic array.
            _ if self.known.captured.contains(&id)
                && !symbol.dimensions.is_empty()
                && self.symbols.constant_bounds(id).is_none() =>
            {
                Class::Address
            }
            _ => Class::Inline,
        }
    }

    /// Whether the compiler gives it one place for all calls.
    pub(super) fn is_saved(&self, id: SymbolId) -> bool {
        let (symbol, scope) = (&self.symbols[id], &self.symbols.scopes[self.symbols[id].scope]);
        let Some(routine) = scope.routine.map(|routine| &self.symbols.routines[routine]) else { return true };
        let saves_all =
            scope.saves_all || self.symbols.flags.no_automatic && !routine.header.attributes.has(Attributes::RECURSIVE);
        symbol.attributes.has(Attributes::SAVE)
            || symbol.initial.is_some()
            || symbol.placement.is_some()
            || saves_all && self.can_be_saved(id)
    }

    /// Whether it lives until the program ends.
    pub(super) fn lasts(&self, id: SymbolId) -> bool {
        self.is_saved(id) || self.is_mains(id)
    }

    fn is_mains(&self, id: SymbolId) -> bool {
        let scope = self.symbols[id].scope;
        let routine = self.symbols.scopes[scope].routine;
        routine.is_some_and(|routine| self.is_main(routine) && self.symbols.routines[routine].scope == scope)
    }

    /// Whether it is a local variable that gfortran keeps off the stack, unless it builds for OpenACC.
    pub(super) fn is_large_local(&self, id: SymbolId) -> bool {
        self.class_of(id) == Class::Inline
            && !self.is_saved(id)
            && self.symbols.constant_size(id) > Some(LARGE_LOCAL_BYTES)
    }

    /// Whether it keeps its value between calls only because it is large. Old programs count on that.
    fn is_static_by_size(&self, id: SymbolId) -> bool {
        let routine = self.symbols.scopes[self.symbols[id].scope].routine;
        routine.is_some_and(|id| !self.symbols.routines[id].header.attributes.has(Attributes::RECURSIVE))
            && self.can_be_saved(id)
            && self.is_large_local(id)
    }

    fn can_be_saved(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        !symbol.attributes.has(Attributes::DUMMY | Attributes::RESULT)
            && (symbol.has_descriptor() || self.symbols.constant_bounds(id).is_some())
    }

    /// Whether the analyses see one place for all calls. That also suits what a host shares with its internal
    /// procedures, and a main program's arrays, which old programs count on to start as zeros.
    pub(super) fn is_static(&self, id: SymbolId) -> bool {
        self.is_saved(id)
            || self.known.captured.contains(&id)
            || self.is_mains(id) && !self.symbols[id].dimensions.is_empty() && self.can_be_saved(id)
            || self.is_static_by_size(id)
    }

    /// Whether GCC gets it wrong in a kernel. It keeps all that a host shares with its internal procedures
    /// in one record, and maps that over the top of any array that is in it.
    pub(super) fn is_in_shared_frame(&self, id: SymbolId) -> bool {
        let is_in_frame = |id: SymbolId| self.known.captured.contains(&id) && !self.is_saved(id);
        let mut neighbours = self.symbols.scopes[self.symbols[id].scope].own.iter();
        is_in_frame(id) && (neighbours.any(|&other| is_in_frame(other) && self.class_of(other) != Class::Value))
    }

    /// The line above which a SAVE statement takes a variable out of that record. A main program's are saved in any case.
    pub(super) fn line_for_save(&self, id: SymbolId) -> Option<Span> {
        let routine = self.symbols.scopes[self.symbols[id].scope].routine?;
        let main = &self.program.procs[*self.procs.get(&routine)?];
        let line = main.directive_line?;
        (self.is_mains(id) && self.known.captured.contains(&id) && !self.is_saved(id) && self.can_be_saved(id))
            .then_some(Span { line, ..main.span })
    }

    pub(super) fn has_strides(&self, id: SymbolId) -> bool {
        self.known.has_gaps.contains(&id)
    }

    pub(super) fn is_scalar_cluster(&self, cluster: ClusterId) -> bool {
        self.symbols.clusters[cluster].is_scalar && self.c_object_of_block(cluster).is_none()
    }

    /// Why no directive can name a symbol.
    pub(super) fn obstacle(&self, id: SymbolId) -> Option<&'static str> {
        let (symbol, kind, class) = (&self.symbols[id], self.symbols.kind_of(id), self.class_of(id));
        let is_number = symbol.dimensions.is_empty() && !matches!(kind, Kind::Record(_));
        let has_entries =
            self.symbols.scopes[symbol.scope].routine.is_some_and(|id| self.symbols.routines[id].entries.len() > 1);
        Some(match class {
            _ if symbol.attributes.has(Attributes::PARAMETER) => {
                "is a PARAMETER array, which GCC would copy back into read-only memory; a variable with that value can be mapped"
            }
            _ if matches!(kind, Kind::Character(_)) => "is a string",
            _ if symbol.attributes.has(Attributes::POLYMORPHIC) || self.symbols.size_of(kind).is_none() => {
                "has a type whose size is not fixed"
            }
            _ if symbol.attributes.has(Attributes::ASYNCHRONOUS) => {
                "is ASYNCHRONOUS, so a transfer in the background may be using it"
            }
            _ if self.has_strides(id) => "may be a section whose elements lie apart",
            _ if self.is_in_shared_frame(id) && self.line_for_save(id).is_none() => {
                "is shared with an internal procedure, and GCC cannot map that without SAVE"
            }
            _ if symbol.attributes.has(Attributes::RESULT) && has_entries => "has another name for each ENTRY",
            Class::Value => return None,
            Class::Inline | Class::Address if symbol.attributes.has(Attributes::RESULT) => {
                "is a function's result, whose storage is the caller's"
            }
            Class::Descriptor if symbol.dimensions.is_empty() => "is a scalar pointer or allocatable",
            Class::Inline if is_number => "shares its storage through COMMON or EQUIVALENCE",
            _ if is_number => "is an argument that may share its storage with something else that the procedure uses",
            _ => return None,
        })
    }
}

//! Derived types: their components, and where each lies.

use bstr::ByteSlice;

use super::{Kind, Record, RecordId, Role, Scope, ScopeId, SymbolId, Symbols};
use crate::front::fortran::syntax::{Attributes, TypeDefinition};

impl<'a> Symbols<'a> {
    pub(super) fn define_record(&mut self, host: ScopeId, definition: &'a TypeDefinition) {
        let Some(id) = self.find_record(host, &definition.name) else { return };
        if definition.attributes.has(Attributes::PUBLIC | Attributes::PRIVATE) {
            self.scopes[host].access.insert(&definition.name, definition.attributes.has(Attributes::PUBLIC));
        }
        let scope = self.scopes.push(Scope { file: self.scopes[host].file, host: Some(host), ..Scope::default() });
        let parent =
            definition.parent.as_ref().map(|name| (name, self.find_record(host, name).filter(|&parent| parent != id)));
        let mut record =
            Record { size: Some(0), has_final: definition.bindings.contains_str("\nfinal"), ..Record::default() };
        if let Some((name, parent)) = parent {
            (record.parent, record.lacks_parent) = (parent, parent.is_none());
            record.components = parent.map(|parent| self.records[parent].components.clone()).unwrap_or_default();
            let symbol = self.local(scope, name);
            self.table[symbol].kind = Some(parent.map_or(Kind::Unknown, Kind::Record));
        }
        record.has_private_parts = record.parent.is_some_and(|parent| self.records[parent].has_private_parts);
        for components in &definition.components {
            record.has_private_parts |= components.attributes.has(Attributes::PRIVATE);
            self.declare_entities(scope, components);
            // A component's name hides nothing from the bounds of the next.
            self.scopes[scope].names.clear();
        }
        for component in self.scopes[scope].own.clone() {
            self.add_component(&mut record, id, component);
        }
        record.has_assignment = definition.bindings.contains_str("assignment(=)");
        record.owns_storage |= record.has_final || record.has_assignment;
        record.alignment = record.components.values().map(|&component| self.alignment_of(component)).max().unwrap_or(1);
        record.size = record.size.map(|size| (size as u64).next_multiple_of(record.alignment) as i64);
        self.records[id] = record;
    }

    pub(super) fn alignment_of(&self, symbol: SymbolId) -> u64 {
        match self.kind_of(symbol) {
            _ if self[symbol].has_descriptor() => 8,
            Kind::Record(record) => self.records[record].alignment.max(1),
            kind => kind.number().map_or(8, |bytes| (bytes as u64).next_power_of_two()),
        }
    }

    fn add_component(&mut self, record: &mut Record<'a>, id: RecordId, component: SymbolId) {
        /// Stands for the size of a part whose own is not known, so that the later ones stay apart.
        const AMPLE: i64 = 1 << 32;
        let (symbol, kind) = (&self[component], self.kind_of(component));
        let is_reference = symbol.has_descriptor() || !matches!(symbol.role, Role::Data);
        let inner = if let (Kind::Record(inner), false) = (kind, is_reference) {
            Some(&self.records[inner]).filter(|_| inner != id)
        } else {
            None
        };
        record.owns_storage |= symbol.attributes.has(Attributes::ALLOCATABLE)
            || kind == Kind::Unknown && !is_reference
            || inner.is_some_and(|inner| inner.owns_storage);
        let is_owned = !symbol.attributes.has(Attributes::POINTER);
        let may_be_final = match kind {
            _ if symbol.attributes.has(Attributes::POLYMORPHIC) => true,
            Kind::Record(part) => self.records[part].has_final || part != id && self.records[part].alignment == 0,
            _ => kind == Kind::Unknown,
        };
        record.has_final |= is_owned && may_be_final;
        record.has_defaults |= symbol.initial.is_some() || inner.is_some_and(|inner| inner.has_defaults);
        record.holds_pointers |=
            is_reference || kind == Kind::Unknown || inner.is_some_and(|inner| inner.holds_pointers);
        let size =
            if is_reference { Some(8 + 24 * symbol.dimensions.len() as i64) } else { self.constant_size(component) };
        let start = record.size.unwrap_or(AMPLE * record.components.len() as i64);
        let offset = (start as u64).next_multiple_of(self.alignment_of(component)) as i64;
        record.size = record.size.and(size).map(|size| offset + size).filter(|&size| size < AMPLE);
        record.components.insert(symbol.name, component);
        self.table[component].offset = offset;
    }
}

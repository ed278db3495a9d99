//! Declared types as the IR describes them.
//!
//! A pointer or an allocatable is a pointer to its array, whose bounds lie in the cells behind it. An array of rank two is
//! an array of its columns. The extents are those of this build.

use std::sync::Arc;

use super::Lowerer;
use crate::front::fortran::symbols::{self, Kind, Role, SymbolId};
use crate::ir::{DataType, Expr, Member, Record, RecordId, Type};

impl Lowerer<'_, '_> {
    /// Adds a record for each derived type, from `first_record` on.
    pub(super) fn add_records(&mut self) {
        for id in self.symbols.records.ids() {
            let record = self.described(id);
            self.program.records.push(record);
        }
    }

    fn described(&self, id: symbols::RecordId) -> Record {
        let records = &self.symbols.records;
        let ancestors: Vec<Kind> = std::iter::successors(records[id].parent, |&parent| records[parent].parent)
            .take(records.count())
            .map(Kind::Record)
            .collect();
        let mut members = Vec::new();
        for &component in records[id].components.values() {
            let symbol = &self.symbols[component];
            // A parent shares its storage with the components that come from it.
            if symbol.offset == 0 && ancestors.contains(&self.symbols.kind_of(component)) {
                continue;
            }
            let ty = match symbol.role {
                Role::Data => self.data_type(component, symbol.has_descriptor()),
                _ => DataType::Pointer(Arc::new(DataType::Unknown)),
            };
            members.push(Member { name: symbol.name.into(), ty, offset: symbol.offset, shift: None });
        }
        members.sort_by(|a, b| (a.offset, &a.name).cmp(&(b.offset, &b.name)));
        Record {
            members,
            unlisted: Vec::new(),
            size: records[id].size.map(Expr::int),
            has_private_members: records[id].has_private_parts,
        }
    }

    /// The type of a symbol's storage, or of the pointer to that.
    pub(super) fn data_type(&self, id: SymbolId, is_pointer: bool) -> DataType {
        let array = |element, count: Option<i64>| DataType::Array(Arc::new(element), count.map(Expr::int));
        let mut ty = match self.symbols.kind_of(id) {
            Kind::Unknown => DataType::Unknown,
            Kind::Record(record) => DataType::Record(RecordId(self.first_record.0 + record.0)),
            Kind::Character(length) => {
                array(DataType::Number(Type::Int { bytes: 1, signed: false }), length.map(i64::from))
            }
            number => DataType::Number(number.ir()),
        };
        let bounds = self.symbols.constant_bounds(id);
        for axis in 0..self.symbols[id].dimensions.len() {
            ty = array(ty, bounds.as_ref().map(|bounds| bounds[axis][1]));
        }
        if is_pointer { DataType::Pointer(Arc::new(ty)) } else { ty }
    }
}

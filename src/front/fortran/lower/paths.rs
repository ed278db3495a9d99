//! The source's own text for components, and for elements that hold a size.

use super::values::product;
use super::views::{Descriptor, View};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role, SymbolId};
use crate::front::fortran::syntax::{Attributes, Part, Term};
use crate::ir::{Bounds, Coverage, Shape, Type};

/// How deep in records that a procedure does not mention its arrays get names.
const MAX_DEPTH: usize = 3;

impl<'a> Lowerer<'a, '_> {
    /// A path as a directive can repeat it. `is_whole` leaves out the last part's subscripts.
    pub(super) fn path_text(&self, parts: &[Part], is_whole: bool) -> Option<String> {
        (self.body.bindings.is_empty() && self.symbols.scopes[self.scope].routine == Some(self.body.routine))
            .then_some(())?;
        let part = |(at, part): (usize, &Part)| {
            let name = self.spelled(&part.name);
            match &part.lists[..] {
                _ if is_whole && at + 1 == parts.len() => Some(name),
                [] => Some(name),
                [list] => {
                    let subscripts: Option<Vec<String>> =
                        list.iter().map(|subscript| self.subscript_text(&subscript.value)).collect();
                    Some(format!("{name}({})", subscripts?.join(",")))
                }
                _ => None,
            }
        };
        Some(parts.iter().enumerate().map(part).collect::<Option<Vec<_>>>()?.join("%"))
    }

    fn subscript_text(&self, term: &Term) -> Option<String> {
        match term {
            Term::Int(value, None) => Some(value.to_string()),
            Term::Path(parts) if matches!(&parts[..], [part] if part.lists.is_empty()) => {
                Some(self.spelled(&parts[0].name))
            }
            Term::Operation(operator, sides)
                if ["+", "-"].contains(&operator.as_str()) && matches!(&sides[..], [_, Term::Int(..)]) =>
            {
                Some(format!("{}{operator}{}", self.subscript_text(&sides[0])?, self.subscript_text(&sides[1])?))
            }
            _ => None,
        }
    }

    /// Gives an allocatable or pointer component its path.
    pub(super) fn name_component(&mut self, descriptor: &mut Descriptor, id: SymbolId, text: &str) {
        let Some((var, is_new)) =
            (!descriptor.has_strides).then(|| self.program.path(self.body.proc, text, &descriptor.cells[0])).flatten()
        else {
            return;
        };
        descriptor.cells[0].path = Some(var);
        let step = self.element_size_of(id);
        let axes = descriptor.axes(step.clone(), None);
        let (Some(last), true) = (axes.last(), is_new) else { return };
        let is_rebound = self.known.rebound.contains(&id);
        let is_block = !is_rebound || self.symbols[id].attributes.has(Attributes::ALLOCATABLE);
        let variable = &mut self.program.vars[var];
        (variable.shape, variable.element_size) = (Shape::Sized, Some(last.stride.clone()));
        variable.bounds = Some(Bounds {
            lower: axes.iter().map(|axis| axis.lower.clone()).collect(),
            element: self.symbols.kind_of(id).ir(),
            extents: axes.iter().map(|axis| axis.count.clone()).collect(),
            step,
            size: Some(product(last.stride.clone(), last.extent())),
            coverage: if is_block { Coverage::Block } else { Coverage::Exact },
            is_rebound,
        });
    }

    /// Gives a number in a record, or an integer in an array, its path.
    pub(super) fn name_scalar(&mut self, view: &mut View, parts: &[Part]) {
        let is_fixed =
            view.place.subscripts.iter().all(|subscript| self.program.constant_value(&subscript.index).is_some());
        let is_member = parts.len() > 1 && parts.iter().all(|part| part.lists.is_empty());
        let is_wanted = view.place.ty.is_integer() && is_fixed || is_member && view.place.ty != Type::Aggregate;
        if is_wanted && view.axes.is_empty() && !view.place.is_whole && view.descriptor.is_none() {
            let text = self.path_text(parts, false);
            view.place.path =
                text.and_then(|text| self.program.path(self.body.proc, &text, &view.place)).map(|(var, _)| var);
        }
    }

    /// Names the arrays in a record variable, so that a procedure can keep them on the device for its callees.
    pub(super) fn name_parts_of(&mut self, id: SymbolId, name: &'a str) -> Lowered<()> {
        let record = self.symbols.record_of(self.symbols.kind_of(id));
        let is_record = record.is_some_and(|record| record.owns_storage || record.holds_pointers);
        if is_record && self.symbols[id].dimensions.is_empty() && !self.symbols[id].has_descriptor() {
            let view = self.variable(id, name)?;
            self.name_parts(view, self.spelled(name), 0)?;
        }
        Ok(())
    }

    fn name_parts(&mut self, view: View, text: String, depth: usize) -> Lowered<()> {
        let (Kind::Record(record), true) = (view.kind, depth < MAX_DEPTH) else { return Ok(()) };
        let mut components: Vec<(&str, SymbolId)> =
            self.symbols.records[record].components.iter().map(|(name, id)| (*name, *id)).collect();
        components.sort();
        for (name, id) in components {
            let (symbol, text) = (&self.symbols[id], format!("{text}%{}", self.spelled(name)));
            if !matches!(symbol.role, Role::Data) || self.symbols.records[record].has_private_parts {
                continue;
            }
            if symbol.has_descriptor() {
                self.component(view.clone(), id, Some(text))?;
            } else if symbol.dimensions.is_empty() {
                let inner = self.component(view.clone(), id, None)?;
                self.name_parts(inner, text, depth + 1)?;
            }
        }
        Ok(())
    }
}

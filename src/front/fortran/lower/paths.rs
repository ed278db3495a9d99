//! The source's own text for components, and for elements that hold a size.

use super::bounds::inquiry_name;
use super::values::product;
use super::views::{Descriptor, View};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role, SymbolId};
use crate::front::fortran::syntax::{Argument, Attributes, Part, Term};
use crate::ir::{Bounds, Coverage, Inquiry, PathStep, Place, Shape, Type, VarId};

/// How deep in records that a procedure does not mention its arrays get names.
const MAX_DEPTH: usize = 3;

/// A path as a directive can repeat it.
#[derive(Clone)]
pub struct WrittenPath<'a> {
    text: String,
    /// The variable and then each component, with its subscripts.
    parts: Vec<(&'a str, &'a [Argument])>,
}

impl<'a> Lowerer<'a, '_> {
    /// `is_whole` leaves out the last part's subscripts.
    pub(super) fn written_path(&self, parts: &'a [Part], is_whole: bool) -> Option<WrittenPath<'a>> {
        let text = self.path_text(parts, is_whole)?;
        let mut parts: Vec<(&str, &[Argument])> =
            parts.iter().map(|part| (part.name.as_str(), part.lists.first().map_or(&[][..], Vec::as_slice))).collect();
        if is_whole {
            parts.last_mut()?.1 = &[];
        }
        Some(WrittenPath { text, parts })
    }

    /// A new variable for a path. Its subscripts are lowered again, which has no effects if a directive can repeat them.
    fn add_path(&mut self, path: &WrittenPath<'a>, place: &Place) -> Option<VarId> {
        if !self.program.can_add_path(self.body.proc, place) {
            return None;
        }
        let mut steps = Vec::new();
        for (at, &(name, subscripts)) in path.parts.iter().enumerate() {
            if at > 0 {
                steps.push(PathStep::Member(name.into()));
            }
            if !subscripts.is_empty() {
                let values = subscripts.iter().map(|subscript| Ok(self.value(&subscript.value)?.expr));
                steps.push(PathStep::Subscripts(values.collect::<Lowered<_>>().ok()?));
            }
        }
        self.program.add_path(self.body.proc, &path.text, place, steps)
    }

    fn path_text(&self, parts: &[Part], is_whole: bool) -> Option<String> {
        (self.binding(&parts.first()?.name).is_none()
            && self.symbols.scopes[self.scope].routine == Some(self.body.routine))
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
            Term::Path(parts) if matches!(&parts[..], [part] if part.lists.is_empty() && self.binding(&part.name).is_none()) => {
                Some(self.spelled(&parts[0].name))
            }
            Term::Operation(operator, sides, _)
                if ["+", "-"].contains(&operator.as_str()) && matches!(&sides[..], [_, Term::Int(..)]) =>
            {
                Some(format!("{}{operator}{}", self.subscript_text(&sides[0])?, self.subscript_text(&sides[1])?))
            }
            _ => None,
        }
    }

    /// Gives an allocatable or pointer component its path.
    pub(super) fn name_component(&mut self, descriptor: &mut Descriptor, id: SymbolId, path: &WrittenPath<'a>) {
        if descriptor.has_strides {
            return;
        }
        let known = self.program.find_path(self.body.proc, &path.text, &descriptor.cells[0]);
        let Some(var) = known.or_else(|| self.add_path(path, &descriptor.cells[0])) else { return };
        self.program.vars[var].declared = self.data_type(id, true);
        descriptor.cells[0].path = Some(var);
        let step = self.element_size_of(id);
        let axes = descriptor.axes(step.clone(), None);
        let (Some(last), None) = (axes.last(), known) else { return };
        let is_rebound = self.known.rebound.contains(&id);
        let is_block = !is_rebound || self.symbols[id].attributes.has(Attributes::ALLOCATABLE);
        let (rank, mut inquiries) = (descriptor.rank, Vec::new());
        for (at, cell) in descriptor.cells[1..].iter().enumerate() {
            let inquiry = Inquiry { array: var, axis: at % rank, is_lower: at >= rank };
            let text = inquiry_name(if inquiry.is_lower { "lbound" } else { "size" }, &path.text, inquiry.axis, rank);
            inquiries.extend(self.program.add_inquiry(text, cell, inquiry));
        }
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
            has_descriptor: false,
            is_allocatable_component: self.symbols[id].attributes.has(Attributes::ALLOCATABLE),
            inquiries,
        });
    }

    /// Gives a number in a record, or an integer in an array, its path.
    pub(super) fn name_scalar(&mut self, view: &mut View, parts: &'a [Part]) {
        let is_fixed =
            view.place.subscripts.iter().all(|subscript| self.program.constant_value(&subscript.index).is_some());
        let is_member = parts.len() > 1 && parts.iter().all(|part| part.lists.is_empty());
        let is_wanted = view.place.ty.is_integer() && is_fixed || is_member && view.place.ty != Type::Aggregate;
        if is_wanted && view.axes.is_empty() && !view.place.is_whole && view.descriptor.is_none() {
            view.place.path = self.written_path(parts, false).and_then(|path| {
                self.program
                    .find_path(self.body.proc, &path.text, &view.place)
                    .or_else(|| self.add_path(&path, &view.place))
            });
        }
    }

    /// Names the arrays in a record variable, so that a procedure can keep them on the device for its callees.
    pub(super) fn name_parts_of(&mut self, id: SymbolId, name: &'a str) -> Lowered<()> {
        let record = self.symbols.record_of(self.symbols.kind_of(id));
        let is_record = record.is_some_and(|record| record.owns_storage || record.holds_pointers);
        if is_record && self.symbols[id].dimensions.is_empty() && !self.symbols[id].has_descriptor() {
            let view = self.variable(id, name)?;
            self.name_parts(view, WrittenPath { text: self.spelled(name), parts: vec![(name, &[])] }, 0)?;
        }
        Ok(())
    }

    fn name_parts(&mut self, view: View, outer: WrittenPath<'a>, depth: usize) -> Lowered<()> {
        let (Kind::Record(record), true) = (view.kind, depth < MAX_DEPTH) else { return Ok(()) };
        let mut components: Vec<(&'a str, SymbolId)> =
            self.symbols.records[record].components.iter().map(|(name, id)| (*name, *id)).collect();
        components.sort();
        for (name, id) in components {
            let (symbol, mut path) = (&self.symbols[id], outer.clone());
            path.text += &format!("%{}", self.spelled(name));
            path.parts.push((name, &[]));
            if !matches!(symbol.role, Role::Data) || self.symbols.records[record].has_private_parts {
                continue;
            }
            if symbol.has_descriptor() {
                self.component(view.clone(), id, Some(path))?;
            } else if symbol.dimensions.is_empty() {
                let inner = self.component(view.clone(), id, None)?;
                self.name_parts(inner, path, depth + 1)?;
            }
        }
        Ok(())
    }
}

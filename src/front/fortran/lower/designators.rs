//! Variables and their parts: elements, sections, components and substrings.

use super::paths::WrittenPath;
use super::values::{Operand, Value, difference, product, unknown_pointer};
use super::views::{Axis, Descriptor, View, trip_count};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role, SymbolId};
use crate::front::fortran::syntax::{Argument, Attributes, Part, Term};
use crate::front::fortran::usage::{self, Key};
use crate::ir::{Anchor, Base, Expr, ExprKind, Place, Type};

impl<'a> Lowerer<'a, '_> {
    /// A whole variable.
    pub(super) fn variable(&mut self, id: SymbolId, name: &'a str) -> Lowered<View> {
        let (storage, symbol) = (self.storage_of(id, name)?, &self.symbols[id]);
        let base = match symbol.placement {
            _ if symbol.attributes.has(Attributes::POINTER | Attributes::TARGET) => usage::Base::Targets,
            Some((cluster, _)) => usage::Base::Cluster(cluster),
            None => usage::Base::Variable(id),
        };
        if self.symbols.scopes[symbol.scope].routine.is_some_and(|owner| owner != self.body.routine)
            && !symbol.attributes.has(Attributes::PARAMETER)
        {
            self.seen.captured.insert(id);
        }
        if let Some((cluster, _)) = symbol.placement.filter(|_| storage.place.is_whole)
            && *self.body.common_names.entry(cluster).or_insert(id) != id
        {
            return self.unreadable(format!("`{name}`, which has a second name here through COMMON"));
        }
        Ok(View {
            place: storage.place.clone(),
            axes: storage.axes.clone(),
            kind: self.symbols.kind_of(id),
            variable: id,
            last: id,
            key: Key { base, part: None },
            descriptor: storage.descriptor.clone(),
            has_gaps: false,
            is_scattered: false,
            is_element: false,
        })
    }

    /// Notes that the current procedure uses some storage that others may reach too.
    pub(super) fn touch(&mut self, view: &View, is_write: bool) {
        if is_write {
            self.seen.modified.insert(view.variable);
        }
        if view.key.base != usage::Base::Variable(view.variable)
            || self.is_static(view.variable)
            || self.seen.captured.contains(&view.variable)
        {
            self.seen.touches.insert((self.body.routine, view.key, is_write));
        }
    }

    pub(super) fn has_gaps(&self, view: &View) -> bool {
        !view.axes.is_empty() && (view.has_gaps || self.has_strides(view.last))
    }

    /// What the lists and components of a path select from the view of its first name.
    pub(super) fn select(&mut self, mut view: View, parts: &'a [Part]) -> Lowered<Operand> {
        for (at, part) in parts.iter().enumerate() {
            let component = match view.kind {
                Kind::Record(record) if at > 0 => self.symbols.records[record].components.get(&*part.name).copied(),
                _ => None,
            };
            match component.filter(|&component| matches!(self.symbols[component].role, Role::Data)) {
                Some(component) => {
                    let has_descriptor = self.symbols[component].has_descriptor();
                    let path = if has_descriptor { self.written_path(&parts[..=at], true) } else { None };
                    view = self.component(view, component, path)?;
                }
                None if at == 0 => {}
                None if matches!(view.kind, Kind::Complex(_)) && ["re", "im"].contains(&&*part.name) => {
                    if view.place.is_whole {
                        // A part of a scalar variable would escape what follows that variable by its name.
                        self.host_only("%re or %im of a scalar variable");
                        view.place = Place::new(Base::Pointer(view.address()), view.place.ty);
                    }
                    view = view.complex_part(part.name == "im")
                }
                None if matches!(view.kind, Kind::Record(_)) => return self.bound_call(view, &parts[at..]),
                None => return self.unreadable(format!("the part `{}`", part.name)),
            }
            if view.kind == Kind::Unknown {
                return self.undeclared_use(&part.name, Some(view), &parts[at..]);
            }
            for (number, list) in part.lists.iter().enumerate() {
                view = if view.axes.is_empty() || number > 0 {
                    self.substring(view, list)?
                } else {
                    self.subscripted(view, list)?
                };
            }
        }
        if matches!(view.kind, Kind::Character(_)) {
            self.host_only("code with strings");
        }
        self.name_scalar(&mut view, parts);
        self.touch(&view, false);
        Ok(Operand::Stored(view))
    }

    pub(super) fn component(&mut self, mut view: View, id: SymbolId, path: Option<WrittenPath<'a>>) -> Lowered<View> {
        let (kind, offset, rank) =
            (self.symbols.kind_of(id), self.symbols[id].offset, self.symbols[id].dimensions.len());
        let mut record = Place { anchor: Anchor::NONE, ..view.place.clone() };
        // Records in COMMON or EQUIVALENCE may lie across each other.
        let has_fields = self.symbols[view.variable].placement.is_none();
        let at = |record: &Place, offset: i64, ty: Type, size| {
            // Two records never overlap in part, so a number's offset in the innermost one tells it from all others.
            let field = (ty != Type::Aggregate && has_fields).then_some(offset as u32);
            Place { offset: record.offset + offset, field, ty, size, is_whole: false, ..record.clone() }
        };
        view.descriptor = None;
        if self.symbols[id].has_descriptor() {
            // Each cell repeats the way to the record, which would multiply along a long path.
            let is_near = |pointer: &Expr| match &pointer.kind {
                ExprKind::Load(place) => {
                    !matches!(&place.base, Base::Pointer(further) if further.as_scalar().is_none())
                }
                _ => false,
            };
            if matches!(&record.base, Base::Pointer(pointer) if !is_near(pointer)) {
                record = Place::new(Base::Pointer(self.pinned(Expr::address(record))), Type::Aggregate);
            }
            let has_strides = self.has_strides(id);
            let types = [
                (Type::Pointer, 1),
                (Type::INT, rank),
                (Type::LONG, rank * usize::from(has_strides)),
                (Type::INT, rank),
            ];
            let types = types.into_iter().flat_map(|(ty, count)| std::iter::repeat_n(ty, count));
            let mut descriptor = Descriptor {
                cells: (0..).zip(types).map(|(cell, ty)| at(&record, offset + 8 * cell, ty, ty.size())).collect(),
                rank,
                has_strides,
            };
            if let Some(path) = path {
                self.name_component(&mut descriptor, id, &path);
            }
            let mut pointer = descriptor.pointer();
            if self.symbols[id].attributes.has(Attributes::HAS_INITIAL_TARGET) {
                pointer = Expr::new(ExprKind::Unknown(vec![pointer, unknown_pointer()]), Type::Pointer);
            }
            view.place = Place {
                size: self.symbols.element_bytes(id),
                volatile: view.place.volatile,
                ..Place::new(Base::Pointer(pointer), kind.ir())
            };
            (view.axes, view.descriptor, view.has_gaps) =
                (descriptor.axes(self.element_size_of(id), None), Some(descriptor), false);
        } else {
            view.place = at(&record, offset, kind.ir(), self.symbols.size_of(kind));
            let bounds = self.within(self.symbols[id].scope, |this| this.stated_bounds(id, "", &mut Vec::new()))?;
            view.has_gaps = !view.axes.is_empty();
            view.axes.iter_mut().for_each(|axis| axis.lower = Expr::int(1));
            // Of the two arrays in `a(:)%b(i)`, the component's subscripts come next.
            view.axes.splice(0..0, Axis::contiguous(bounds, self.element_size(kind), true));
        }
        if self.symbols[id].attributes.has(Attributes::POINTER) {
            view.key.base = usage::Base::Targets;
        }
        view.key.part = (!matches!(kind, Kind::Record(_))).then_some(id);
        Ok(View { kind, last: id, ..view })
    }

    fn substring(&mut self, view: View, list: &'a [Argument]) -> Lowered<View> {
        let ([Argument { value: Term::Triplet(ends), .. }], Kind::Character(_)) = (list, view.kind) else {
            return self.unreadable(format!("the subscripts of `{}`", self.symbols[view.last].name));
        };
        let ends = ends.iter().flatten().map(|end| self.integer(end)).collect::<Lowered<_>>()?;
        self.discard(ends);
        Ok(View { descriptor: None, ..view })
    }

    fn subscripted(&mut self, mut view: View, list: &'a [Argument]) -> Lowered<View> {
        let mut axes = std::mem::take(&mut view.axes).into_iter();
        if list.len() > axes.len() || list.len() < axes.len() && list.len() != self.symbols[view.last].dimensions.len()
        {
            return self.unreadable(format!("the number of subscripts of `{}`", self.symbols[view.last].name));
        }
        // A section is contiguous if all its dimensions are whole, up to one range with a step of 1.
        let mut is_full = true;
        for (subscript, axis) in list.iter().zip(axes.by_ref()) {
            if let Term::Triplet(parts) = &subscript.value {
                let (range, is_whole) = self.range(axis, parts)?;
                view.has_gaps |= !is_full || parts[2].as_ref().is_some_and(|step| !matches!(step, Term::Int(1, _)));
                view.axes.push(range);
                is_full &= is_whole;
                continue;
            }
            let index = self.operand_at(&subscript.value, &subscript.bytes)?;
            let index = self.value_of(index);
            is_full = false;
            if let Some(count) = index.shape.first().cloned() {
                let origin = self.summary(vec![index], Kind::Integer(8))?.expr;
                (view.has_gaps, view.is_scattered) = (true, true);
                view.axes.push(Axis { lower: Expr::int(1), count: Some(count), origin, step: Expr::int(0), ..axis });
            } else {
                view.place.subscripts.push(axis.subscript(difference(index.as_type(Type::LONG), axis.lower.clone())));
            }
        }
        view.axes.extend(axes);
        view.is_element = true;
        Ok(View { descriptor: None, ..view })
    }

    /// The axis of `first:last:step`, and whether that is all of the dimension.
    fn range(&mut self, axis: Axis, parts: &'a [Option<Term>; 3]) -> Lowered<(Axis, bool)> {
        let mut part = |at: usize, default: Expr| parts[at].as_ref().map_or(Ok(default), |part| self.integer(part));
        let (first, last, step) = (part(0, axis.lower.clone())?, part(1, axis.upper())?, part(2, Expr::int(1))?);
        let is_same = |a: &Expr, b: &Expr| {
            a == b || self.program.constant_value(a).is_some_and(|a| Some(a) == self.program.constant_value(b))
        };
        let is_whole = is_same(&first, &axis.lower) && is_same(&last, &axis.upper()) && step.kind == ExprKind::Int(1);
        let count = match parts {
            [None, None, None] => axis.extent(),
            _ => trip_count(first.clone(), last, step.clone()),
        };
        let origin =
            axis.subscript(if parts[0].is_some() { difference(first, axis.lower.clone()) } else { Expr::int(0) }).index;
        Ok((
            Axis { lower: Expr::int(1), count: Some(count), origin, step: product(axis.step.clone(), step), ..axis },
            is_whole,
        ))
    }

    /// The same storage, whatever happens to the variables in its subscripts.
    pub(super) fn pinned_view(&mut self, mut view: View) -> View {
        let is_repointed = view.key.base == usage::Base::Targets;
        for subscript in &mut view.place.subscripts {
            subscript.index = self.pinned(subscript.index.clone());
        }
        for axis in &mut view.axes {
            (axis.origin, axis.step, axis.lower) =
                (self.pinned(axis.origin.clone()), self.pinned(axis.step.clone()), self.pinned(axis.lower.clone()));
            axis.count = axis.count.take().map(|count| self.pinned(count));
        }
        if let Base::Pointer(pointer) = &mut view.place.base
            && (is_repointed || pointer.as_scalar().is_none())
        {
            *pointer = self.pinned(pointer.clone());
        }
        view
    }

    /// The storage that a statement is about to write.
    pub(super) fn target(&mut self, term: &'a Term) -> Lowered<Option<View>> {
        match self.operand(term)? {
            Operand::Stored(view) => Ok(Some(view)),
            Operand::Computed(Value { kind: Kind::Unknown, .. }) => Ok(None),
            _ => self.unreadable("a write to something that is not a variable"),
        }
    }
}

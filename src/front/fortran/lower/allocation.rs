//! Whatever changes where an allocatable or a pointer is: ALLOCATE, DEALLOCATE, `=>`, MOVE_ALLOC and reallocation.

use super::arguments::Actual;
use super::tables::library;
use super::values::{Operand, Value, difference, product, retyped, sum};
use super::views::{Axis, View};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role};
use crate::front::fortran::syntax::{Argument, Attributes, Part, Term};
use crate::ir::{Base, BinaryOp, Expr, ExprKind, Place, Type};

/// Marks the `If` of a reallocation until its statement has a number.
pub const REALLOCATION: &str = "a statement that may reallocate an array";

/// The extent of an array without storage, which no value's equals.
const NO_EXTENT: i64 = i32::MIN as i64;

/// What the cells of an array without storage hold. Its next lower bounds are most likely 1.
pub fn unallocated(rank: usize, has_strides: bool) -> Vec<Expr> {
    let cells = [
        (0, Type::Pointer, 1),
        (NO_EXTENT, Type::INT, rank),
        (0, Type::LONG, rank * usize::from(has_strides)),
        (1, Type::INT, rank),
    ];
    cells
        .into_iter()
        .flat_map(|(value, ty, count)| std::iter::repeat_n(Expr::new(ExprKind::Int(value), ty), count))
        .collect()
}

impl<'a> Lowerer<'a, '_> {
    /// A path's last name, taken whole, and the list that follows it.
    fn allocation_object(&mut self, term: &'a Term) -> Lowered<(Option<View>, &'a [Argument])> {
        let Term::Path(parts) = term else { return self.unreadable("this allocation or pointer assignment") };
        let Some((Part { name, lists, .. }, record)) = parts.split_last() else { return Ok((None, &[])) };
        let list = lists.first().map_or(&[][..], Vec::as_slice);
        let view = match record {
            [] => match self.symbols.find(self.scope, name).filter(|&id| matches!(self.symbols[id].role, Role::Data)) {
                Some(id) => Some(self.variable(id, name)?),
                None => None,
            },
            _ => match self.path(record)? {
                Operand::Stored(view @ View { kind: Kind::Record(record), .. }) => {
                    let component = self.symbols.records[record].components.get(&**name).copied();
                    component
                        .map(|component| self.component(view, component, self.written_path(parts, true)))
                        .transpose()?
                }
                _ => None,
            },
        };
        let view = view.filter(|view| view.descriptor.is_some() && view.kind != Kind::Unknown);
        if view.is_none() {
            self.undeclared_use(name, None, parts)?;
        }
        Ok((view, list))
    }

    /// Stores `description` in a descriptor's cells, all values being read first.
    pub(super) fn describe(&mut self, view: &View, description: Vec<Expr>) {
        self.touch(view, true);
        self.seen.reshaped.insert(view.last);
        self.host_only("code that allocates or sets a pointer");
        let cells = view.descriptor.iter().flat_map(|descriptor| descriptor.cells.clone());
        let values: Vec<Expr> = description
            .into_iter()
            .map(|value| if matches!(value.kind, ExprKind::Unknown(_)) { value } else { self.pinned(value) })
            .collect();
        let values = values.into_iter().map(Some).chain(std::iter::repeat(None));
        for (cell, value) in cells.zip(values).collect::<Vec<_>>() {
            let value = value.unwrap_or(Expr::unknown(cell.ty));
            self.assign(cell, value);
        }
    }

    /// The description of contiguous storage with some bounds, at `address`.
    fn laid_out(&self, view: &View, address: Expr, bounds: Vec<(Expr, Option<Expr>)>) -> Vec<Expr> {
        let place = Place::new(Base::Pointer(address), view.place.ty);
        let laid_out =
            View { place, axes: Axis::contiguous(bounds, self.element_size_of(view.last), true), ..view.clone() };
        laid_out.description(self.has_strides(view.last))
    }

    fn allocate(&mut self, view: &View, bounds: Vec<(Expr, Expr)>) -> Lowered<()> {
        let bounds: Vec<(Expr, Option<Expr>)> =
            bounds.into_iter().map(|(lower, count)| (lower, Some(self.pinned(count)))).collect();
        let size = bounds.iter().flat_map(|(_, count)| count.clone()).fold(self.element_size_of(view.last), product);
        let address = self.temporary(Type::Pointer);
        self.emit_call(library("allocate"), vec![size], Some(address.clone()));
        self.describe(view, self.laid_out(view, Expr::load(address), bounds));
        Ok(())
    }

    pub(super) fn free(&mut self, view: &View) {
        self.emit_call(library("deallocate"), vec![view.address()], None);
        self.describe(view, unallocated(view.axes.len(), self.has_strides(view.last)));
    }

    pub(super) fn allocate_statement(&mut self, arguments: &'a [Argument]) -> Lowered<()> {
        let mut lengths = arguments.iter().filter(|argument| argument.keyword.as_deref() == Some("len"));
        lengths.try_for_each(|length| self.consume_term(&length.value))?;
        let model = arguments.iter().find(|argument| matches!(argument.keyword.as_deref(), Some("source" | "mold")));
        let model = model
            .map(|model| Ok((self.operand(&model.value)?, model.keyword.as_deref() == Some("source"))))
            .transpose()?;
        for object in arguments.iter().filter(|argument| argument.keyword.is_none()) {
            let (Some(view), list) = self.allocation_object(&object.value)? else {
                model.iter().try_for_each(|(model, _)| self.undeclared_use_of(model.clone()))?;
                continue;
            };
            let bounds = match model.as_ref().filter(|_| list.is_empty()) {
                Some((Operand::Stored(model), _)) => {
                    model.axes.iter().map(|axis| (axis.lower.clone(), axis.extent())).collect()
                }
                Some((model, _)) => model.shape().into_iter().map(|count| (Expr::int(1), count)).collect(),
                None => {
                    list.iter().map(|dimension| self.stated_range(&dimension.value)).collect::<Lowered<Vec<_>>>()?
                }
            };
            let unknown = || (Expr::unknown(Type::LONG), Expr::unknown(Type::LONG));
            let may_fail = arguments.iter().any(|argument| argument.keyword.as_deref() == Some("stat"))
                && self.symbols[view.last].attributes.has(Attributes::ALLOCATABLE);
            let old: Vec<Expr> =
                view.description(false).into_iter().filter(|_| may_fail).map(|cell| self.pinned(cell)).collect();
            self.allocate(
                &view,
                if bounds.len() == view.axes.len() { bounds } else { view.axes.iter().map(|_| unknown()).collect() },
            )?;
            if may_fail {
                self.restore_if_allocated(&view, old)?;
            }
            match &model {
                Some((source, true)) => self.copy_source(&view, source)?,
                // Its components get their default values.
                _ if matches!(view.kind, Kind::Record(_)) => self.overwrite(&view)?,
                _ => {}
            }
        }
        self.set_status(arguments)
    }

    /// With STAT, allocating an array twice is no error, and leaves it as `old` describes it.
    fn restore_if_allocated(&mut self, view: &View, old: Vec<Expr>) -> Lowered<()> {
        let none = Expr::new(ExprKind::Int(NO_EXTENT), Type::INT);
        // A scalar has no extent to tell by.
        let was_allocated = match old.get(1) {
            Some(extent) => Expr::binary(BinaryOp::NotEqual, extent.clone(), none, Type::Bool),
            None => Expr::unknown(Type::Bool),
        };
        let restore = |this: &mut Self| {
            this.describe(view, old);
            Ok(())
        };
        self.emit_unlikely(was_allocated, restore, |_| Ok(()))
    }

    /// Fills fresh storage with the value after `SOURCE=`.
    fn copy_source(&mut self, view: &View, source: &Operand) -> Lowered<()> {
        if self.copies_deeply(view, source)? {
            return Ok(());
        }
        let value = self.value_of(source.clone());
        let place = self.current_element(view);
        self.assign_each(&view.shape(), &place, &value.as_type(place.ty))
    }

    fn stated_range(&mut self, dimension: &'a Term) -> Lowered<(Expr, Expr)> {
        let (lower, upper) = dimension.bounds();
        let lower = lower.map_or(Ok(Expr::int(1)), |lower| self.integer(lower))?;
        let upper = upper.map_or(Ok(Expr::unknown(Type::LONG)), |upper| self.integer(upper))?;
        Ok((lower.clone(), sum(upper, difference(Expr::int(1), lower))))
    }

    fn set_status(&mut self, arguments: &'a [Argument]) -> Lowered<()> {
        let mut results =
            arguments.iter().filter(|argument| matches!(argument.keyword.as_deref(), Some("stat" | "errmsg")));
        results.try_for_each(|result| self.target(&result.value)?.map_or(Ok(()), |view| self.overwrite(&view)))
    }

    /// DEALLOCATE, or with `frees` false NULLIFY.
    pub(super) fn release_statement(&mut self, arguments: &'a [Argument], frees: bool) -> Lowered<()> {
        for object in arguments.iter().filter(|argument| argument.keyword.is_none()) {
            match self.allocation_object(&object.value)? {
                (Some(view), _) if frees => {
                    self.finalize(&view)?;
                    self.free(&view)
                }
                (Some(view), _) => self.describe(&view, vec![Expr::new(ExprKind::Int(0), Type::Pointer)]),
                _ => {}
            }
        }
        self.set_status(arguments)
    }

    pub(super) fn pointer_assignment(&mut self, pointer: &'a Term, target: &'a Term) -> Lowered<()> {
        let target = self.operand(target)?;
        let (Some(view), list) = self.allocation_object(pointer)? else { return self.undeclared_use_of(target) };
        let description = match target {
            Operand::Stored(mut target) => {
                self.seen.links.push((target.last, view.last));
                // Whatever the pointer writes, the target's owner must be told of.
                self.touch(&target, true);
                if target.has_gaps && !target.axes.is_empty() {
                    self.seen.has_gaps.insert(view.last);
                }
                let bounds: Vec<(Expr, Expr)> =
                    list.iter().map(|dimension| self.stated_range(&dimension.value)).collect::<Lowered<_>>()?;
                let is_remapped = list.iter().any(|dimension| dimension.value.bounds().1.is_some());
                if is_remapped && self.has_gaps(&target) || !is_remapped && target.axes.len() != view.axes.len() {
                    return self.unreadable("this pointer assignment");
                }
                target.axes.iter_mut().zip(&bounds).for_each(|(axis, bounds)| axis.lower = bounds.0.clone());
                match is_remapped {
                    true => self.laid_out(
                        &view,
                        target.address(),
                        bounds.into_iter().map(|(lower, count)| (lower, Some(count))).collect(),
                    ),
                    false => target.description(self.has_strides(view.last)),
                }
            }
            Operand::Computed(Value {
                expr: null @ Expr { kind: ExprKind::Int(0), ty: Type::Pointer, .. }, ..
            }) => {
                self.describe(&view, vec![null]);
                return Ok(());
            }
            other => {
                self.seen.has_gaps.insert(view.last);
                vec![self.pointer_in(other)?]
            }
        };
        self.seen.rebound.insert(view.last);
        self.describe(&view, description);
        Ok(())
    }

    /// The pointer that a function gave.
    fn pointer_in(&mut self, operand: Operand) -> Lowered<Expr> {
        let value = self.value_of(operand);
        if value.expr.ty == Type::Pointer { Ok(value.expr) } else { self.unreadable("this pointer's target") }
    }

    pub(super) fn move_allocation(&mut self, actuals: Vec<Actual<'a>>) -> Lowered<()> {
        let find = |position: usize, keyword| Actual::find(&actuals, position, keyword).cloned();
        let (Some(Operand::Stored(from)), Some(Operand::Stored(to))) = (find(0, "from"), find(1, "to")) else {
            return self.missing_call("move_alloc", actuals).map(drop);
        };
        self.seen.rebound.extend([from.last, to.last]);
        self.finalize(&to)?;
        self.emit_call(library("deallocate"), vec![to.address()], None);
        self.describe(&to, from.description(false));
        self.describe(&from, unallocated(from.axes.len(), false));
        for status in [find(2, "stat"), find(3, "errmsg")] {
            if let Some(Operand::Stored(view)) = status {
                self.overwrite(&view)?;
            }
        }
        Ok(())
    }

    /// Whether an assignment allocates its target afresh when the shapes differ.
    pub(super) fn may_reallocate(&self, view: &View, element: &Place, value: &Value) -> bool {
        let is_allocatable =
            view.descriptor.is_some() && self.symbols[view.last].attributes.has(Attributes::ALLOCATABLE);
        // A right side that is computed from the target's own elements has its shape.
        let uses_itself = value.shape == view.shape()
            && value.expr.any(|part| matches!(&part.kind, ExprKind::Load(place) if **place == *element));
        is_allocatable
            && (view.axes.is_empty() || !uses_itself && (!value.shape.is_empty() || value.kind == Kind::Unknown))
    }

    /// Gives an allocatable the shape of a value, with `lower` if that is a whole array.
    /// Returns the shape to assign over, and the value to assign.
    pub(super) fn reallocate(
        &mut self,
        view: &View,
        value: Value,
        lower: Option<Vec<Expr>>,
    ) -> Lowered<(Vec<Expr>, Value)> {
        let is_known = value.shape.len() == view.axes.len() && !view.axes.is_empty();
        let shape =
            if is_known { value.shape.clone() } else { view.axes.iter().map(|_| Expr::unknown(Type::LONG)).collect() };
        // The right side may read a part of the old storage, and does so first.
        let name = view.place.named_var();
        let reads_old = value
            .expr
            .any(|part| matches!(&part.kind, ExprKind::Load(place) if !place.is_whole && place.named_var() == name));
        let value = if reads_old {
            Value { shape: shape.clone(), ..self.summary(vec![value.clone()], value.kind)? }
        } else {
            value
        };
        let differs = |(old, new): (Expr, &Expr)| Expr::binary(BinaryOp::NotEqual, old, new.clone(), Type::Bool);
        let test = view
            .shape()
            .into_iter()
            .zip(&shape)
            .map(differs)
            .reduce(|a, b| Expr::binary(BinaryOp::Or, a, b, Type::Bool));
        let unknown = (!is_known).then(|| Expr::unknown(Type::LONG));
        let lower =
            |axis: usize| unknown.clone().or_else(|| lower.as_ref()?.get(axis).cloned()).unwrap_or(Expr::int(1));
        let bounds = shape.iter().enumerate().map(|(axis, count)| (lower(axis), count.clone())).collect();
        // Saying what the test found lets both branches end with the same extents.
        let unchanged = |this: &mut Self| {
            let extents = view.descriptor.iter().flat_map(|descriptor| descriptor.cells[1..].iter().cloned());
            extents.zip(&shape).for_each(|(cell, count)| this.assign(cell, retyped(count.clone(), Type::INT)));
            Ok(())
        };
        let afresh = |this: &mut Self| {
            this.emit_call(library("deallocate"), vec![view.address()], None);
            this.allocate(view, bounds)
        };
        self.emit_unlikely(test.unwrap_or(Expr::unknown(Type::Bool)), afresh, unchanged)?;
        Ok((view.shape(), value))
    }

    /// An `If` on an array's extents that the analyses should try to prove never holds.
    fn emit_unlikely(
        &mut self,
        test: Expr,
        yes: impl FnOnce(&mut Self) -> Lowered<()>,
        no: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        self.emit_if(test, yes, no)?;
        if let Some(test) = self.body.open.drafts.last_mut() {
            test.host_only = Some(REALLOCATION);
        }
        Ok(())
    }
}

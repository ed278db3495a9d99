//! How actual arguments reach a procedure, and what comes back through them.

use super::classes::Class;
use super::operators::common_shape;
use super::records::COPY;
use super::tables::library;
use super::values::{Operand, Value, retyped};
use super::views::{Axis, View};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role, RoutineId, SymbolId};
use crate::front::fortran::syntax::{Argument, Attributes, Term};
use crate::front::fortran::usage::{Base, CallSite, Passed};
use crate::ir::{self, ArgumentUse, Callee, Expr, ExprKind, Place, Type, VarId};

/// No entry in the routine table lists more arguments.
const MAX_LISTED_ARGUMENTS: usize = 16;

#[derive(Clone, Debug)]
pub struct Actual<'a> {
    pub keyword: Option<&'a str>,
    pub operand: Operand,
}

/// A call being put together.
#[derive(Default)]
struct Passing {
    args: Vec<Expr>,
    /// Loads that stand for storage which the callee may get in place of its copy.
    lent: Vec<Expr>,
    /// What is stored after the call: elements first, as their subscripts may be among the rest.
    results: Vec<(Place, Expr)>,
    copied_back: Vec<View>,
}

/// How code that genacc does not follow treats its arguments.
#[derive(Clone, Copy)]
pub enum Convention {
    /// It may keep the address of a scalar, as C can.
    KeepsAddresses,
    Fortran {
        may_rebind: bool,
    },
}

impl Actual<'_> {
    pub fn positional(operand: Operand) -> Self {
        Self { keyword: None, operand }
    }

    pub fn find<'s>(all: &'s [Self], position: usize, keyword: &str) -> Option<&'s Operand> {
        let by_position = all.get(position).filter(|actual| actual.keyword.is_none());
        by_position.or(all.iter().find(|actual| actual.keyword == Some(keyword))).map(|actual| &actual.operand)
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn actuals(&mut self, list: &'a [Argument]) -> Lowered<Vec<Actual<'a>>> {
        let actual = |argument: &'a Argument| {
            let operand = match &argument.value {
                // Only what comes from an absent module has a range here.
                range @ Term::Triplet(_) => self.consume_term(range).and_then(|()| self.operand(&Term::Star))?,
                term => self.operand_at(term, &argument.bytes)?,
            };
            Ok(Actual { keyword: argument.keyword.as_deref(), operand })
        };
        list.iter().map(actual).collect()
    }

    /// The actual argument for each of a routine's dummies; `None` if one fits none.
    pub(super) fn matched<'s>(&self, routine: RoutineId, actuals: &'s [Actual]) -> Option<Vec<Option<&'s Operand>>> {
        let names = &self.symbols.routines[routine].header.dummies;
        let mut matched = vec![None; names.len()];
        for (position, actual) in actuals.iter().enumerate() {
            let position =
                actual.keyword.map_or(Some(position), |keyword| names.iter().position(|name| name == keyword))?;
            *matched.get_mut(position)? = Some(&actual.operand);
        }
        Some(matched)
    }

    /// Calls a procedure whose statements are known.
    pub(super) fn known_call(&mut self, routine: RoutineId, matched: Vec<Option<Operand>>) -> Lowered<Operand> {
        let found = &self.symbols.routines[routine];
        let (master, result) = (found.master, found.result);
        let is_elemental = found.header.attributes.has(Attributes::ELEMENTAL);
        let shape = common_shape(matched.iter().flatten().filter(|_| is_elemental).map(Operand::shape));
        let given: Vec<(SymbolId, Operand)> =
            found.dummies.iter().zip(matched).filter_map(|(dummy, actual)| dummy.zip(actual)).collect();
        let passed = given.iter().filter_map(|(dummy, actual)| self.passed(*dummy, actual, is_elemental)).collect();
        self.seen.calls.push(CallSite { caller: self.body.routine, callee: master, passed });
        let kind = result.map_or(Kind::Unknown, |result| self.symbols.kind_of(result));
        let place = result.map(|result| self.result_type(result)).map(|ty| self.temporary(ty));
        if let Some((result, var)) = result.zip(place.as_ref().and_then(Place::base_var)) {
            let object = &mut self.program.objects[self.program.vars[var].object];
            object.size = object.size.take().or(self.symbols.constant_size(result).map(Expr::int));
        }
        self.needs_temporary(&shape);
        self.pass_whole_blocks(&given);
        self.for_each(&shape, &mut |this| {
            let mut passing = Passing::default();
            for dummy in this.all_dummies(master) {
                let actual = given.iter().find(|given| given.0 == dummy).map(|given| given.1.clone());
                let actual = actual.map(|actual| if shape.is_empty() { actual } else { this.element_of(actual) });
                this.pass(dummy, actual, &mut passing)?;
            }
            let entries = &this.symbols.routines[master].entries;
            if entries.len() > 1 {
                let chosen = entries.iter().position(|&entry| entry == routine);
                passing.args.extend(chosen.map(|at| Expr::int(at as i64)));
            }
            this.finish_call(Callee::Procedure(this.procs[&master]), passing, place.clone())
        })?;
        Ok(self.call_result(result, place, kind, shape))
    }

    /// What a function's result is to its caller.
    pub(super) fn call_result(
        &mut self,
        result: Option<SymbolId>,
        place: Option<Place>,
        kind: Kind,
        shape: Vec<Expr>,
    ) -> Operand {
        let Some(place) = place else { return Operand::Computed(Value::scalar(Expr::int(0), Kind::Unknown)) };
        let rank = result.map_or(0, |result| self.symbols[result].dimensions.len());
        let fixed =
            result.filter(|&result| !self.symbols[result].has_descriptor()).and_then(|result| self.fixed_shape(result));
        let is_plain = match kind {
            Kind::Record(_) => self.symbols.record_of(kind).is_some_and(|own| !own.holds_pointers && !own.owns_storage),
            _ => kind.ir() != Type::Aggregate,
        };
        let is_on_stack = is_plain && fixed.as_ref().is_some_and(|shape| self.is_small(shape));
        if (rank > 0 || place.ty.may_hold_pointers()) && !is_on_stack {
            self.host_only("a function whose result is neither a number, a plain record nor a small array");
        }
        let shape = if rank > 0 { fixed.unwrap_or_else(|| vec![Expr::unknown(Type::LONG); rank]) } else { shape };
        // Only the type of a pointer tells a pointer assignment from a use of the target.
        let is_pointer = result.is_some_and(|result| self.symbols[result].attributes.has(Attributes::POINTER));
        let value = match (is_pointer, place.ty == kind.ir() || kind == Kind::Unknown) {
            (true, _) => {
                let pointer = Expr::load(place);
                self.hand_over("a pointer function's target", vec![pointer.clone()]);
                return Operand::Computed(Value { expr: pointer, kind: Kind::Unknown, shape });
            }
            (_, true) => Expr::load(place),
            _ => self.stored_result(result, Expr::load(place), kind),
        };
        let value = Value { expr: value, kind, shape };
        self.finalize_value(&value);
        Operand::Computed(value)
    }

    /// The extents of an array whose bounds are constants.
    fn fixed_shape(&mut self, id: SymbolId) -> Option<Vec<Expr>> {
        self.symbols.constant_bounds(id)?;
        let bounds = self.within(self.symbols[id].scope, |this| this.stated_bounds(id, "", &mut Vec::new())).ok()?;
        Some(Axis::contiguous(bounds, Expr::int(1), true).iter().map(Axis::extent).collect())
    }

    /// The value of a result that is not handed back by itself. An allocatable one is read, and then freed.
    fn stored_result(&mut self, result: Option<SymbolId>, storage: Expr, kind: Kind) -> Expr {
        let attributes = result.map(|result| self.symbols[result].attributes).unwrap_or_default();
        if !attributes.has(Attributes::ALLOCATABLE) || storage.ty != Type::Pointer {
            return Expr::new(ExprKind::Unknown(vec![storage]), kind.ir());
        }
        if attributes.has(Attributes::POLYMORPHIC) {
            self.hand_over(COPY, vec![storage.clone()]);
        }
        let contents = Place { size: None, ..Place::new(ir::Base::Pointer(storage.clone()), kind.ir()) };
        let value = self.pinned(Expr::new(ExprKind::Unknown(vec![Expr::load(contents)]), kind.ir()));
        self.emit_call(library("deallocate"), vec![storage], None);
        Expr::new(ExprKind::Unknown(vec![value]), kind.ir())
    }

    fn passed(&mut self, dummy: SymbolId, actual: &Operand, is_elemental: bool) -> Option<Passed> {
        let Operand::Stored(view) = actual else {
            self.seen.has_gaps.extend((self.body.transposes && self.symbols[dummy].takes_gaps()).then_some(dummy));
            return None;
        };
        self.seen.passed.insert(view.variable);
        Some(Passed {
            dummy,
            variable: view.variable,
            last: view.last,
            key: view.key,
            is_array: !view.axes.is_empty() && !is_elemental,
            is_element: view.is_element,
            has_gaps: view.has_gaps && !view.is_scattered,
            shares_descriptor: view.descriptor.is_some() && self.symbols[dummy].has_descriptor(),
        })
    }

    fn element_of(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Stored(view) => {
                Operand::Stored(View { place: self.current_element(&view), axes: Vec::new(), descriptor: None, ..view })
            }
            Operand::Computed(value) => Operand::Computed(Value::scalar(value.expr, value.kind)),
            procedure => procedure,
        }
    }

    fn pass(&mut self, dummy: SymbolId, actual: Option<Operand>, passing: &mut Passing) -> Lowered<()> {
        let (params, class) = (self.params_of(dummy), self.class_of(dummy));
        let is_modified = self.known.modified.contains(&dummy);
        let mut args = match (actual, class) {
            (None, Class::Value) => Vec::new(),
            (None, _) => vec![Expr::new(ExprKind::Int(0), Type::Pointer)],
            (Some(Operand::Procedure(pointer)), _) => vec![pointer],
            (Some(actual), Class::Value) => {
                vec![self.by_value(params[0], self.symbols.kind_of(dummy), actual, passing)?]
            }
            (Some(Operand::Computed(Value { expr, .. })), _) if expr.ty == Type::Pointer => vec![expr],
            (Some(actual), Class::Address) if self.symbols[dummy].attributes.has(Attributes::VALUE) => {
                if let Operand::Stored(view) = &actual {
                    self.share(view);
                }
                vec![self.array_temporary(actual)?]
            }
            (Some(Operand::Stored(view)), Class::Shape | Class::Descriptor)
                if view.axes.len() != self.symbols[dummy].dimensions.len() =>
            {
                return self.unreadable(format!("the rank of the argument `{}`", self.symbols[view.last].name));
            }
            (Some(Operand::Stored(view)), _)
                if !self.has_gaps(&view) || self.has_strides(dummy) && !view.is_scattered =>
            {
                let cells = view.descriptor.iter().flat_map(|descriptor| &descriptor.cells).zip(params.iter());
                for (cell, &param) in cells.filter(|(_, param)| self.program.vars[**param].is_output) {
                    passing.results.push((cell.clone(), Expr::new(ExprKind::Output(param), cell.ty)));
                }
                view.description(self.has_strides(dummy))
            }
            (Some(actual), _) => {
                let shape = actual.shape();
                let extents = shape.into_iter().map(|extent| retyped(extent, Type::INT));
                let address = self.by_copy(actual, is_modified, passing)?;
                [address].into_iter().chain(extents).collect()
            }
        };
        args.truncate(params.len());
        args.extend(params[args.len()..].iter().map(|&param| Expr::unknown(self.program.vars[param].ty)));
        passing.args.extend(args);
        Ok(())
    }

    fn by_value(&mut self, param: VarId, kind: Kind, actual: Operand, passing: &mut Passing) -> Lowered<Expr> {
        // A callee that takes the bytes for another type sees no conversion of the value.
        let is_alike = actual.kind() == kind;
        let (ty, is_output) = (self.program.vars[param].ty, self.program.vars[param].is_output);
        let value = match actual {
            Operand::Stored(view) => {
                let place =
                    if is_output && !view.place.is_whole { self.pinned_view(view).first() } else { view.first() };
                let output = if is_alike { ExprKind::Output(param) } else { ExprKind::Unknown(Vec::new()) };
                passing.results.extend(is_output.then(|| (place.clone(), Expr::new(output, place.ty))));
                Expr::load(place)
            }
            other => {
                let value = self.value_of(other);
                if value.shape.is_empty() { value.expr } else { self.summary(vec![value], kind)?.expr }
            }
        };
        Ok(if is_alike && value.ty == ty { value } else { Expr::new(ExprKind::Unknown(vec![value]), ty) })
    }

    /// The address of a copy of an expression, or of a section with gaps.
    fn by_copy(&mut self, actual: Operand, is_modified: bool, passing: &mut Passing) -> Lowered<Expr> {
        let Operand::Stored(view) = actual else { return self.array_temporary(actual) };
        let view = self.pinned_view(view);
        self.share(&view);
        // The compiler skips the copy if the section turns out to have no gaps.
        passing.lent.push(Expr::load(view.first()));
        passing.copied_back.extend(is_modified.then(|| view.clone()));
        self.array_temporary(Operand::Stored(view))
    }

    fn finish_call(&mut self, callee: Callee, passing: Passing, result: Option<Place>) -> Lowered<()> {
        let Passing { mut args, lent, mut results, copied_back } = passing;
        args.extend(lent);
        self.emit_call(callee, args, result);
        results.sort_by_key(|(place, _)| place.is_whole);
        results.into_iter().for_each(|(place, value)| self.assign(place, value));
        copied_back.iter().try_for_each(|view| self.overwrite(view))
    }

    /// Calls a library routine, C, or code that is not known. Any of them may have an `interface`.
    pub(super) fn outside_call(
        &mut self,
        callee: Callee,
        convention: Convention,
        interface: Option<RoutineId>,
        actuals: Vec<Actual>,
        result: Option<Place>,
    ) -> Lowered<()> {
        let mut passing = Passing::default();
        let is_positional = actuals.iter().all(|actual| actual.keyword.is_none());
        let is_followed = matches!(callee, Callee::Procedure(proc) if self.program.procs[proc].root().is_some());
        for (position, Actual { operand, keyword }) in actuals.into_iter().enumerate() {
            let dummy = interface
                .and_then(|routine| *self.symbols.routines[routine].dummies.get(position)?)
                .filter(|_| is_positional);
            let attributes = dummy.map(|dummy| self.symbols[dummy].attributes).unwrap_or_default();
            let is_read_only = attributes.has(Attributes::VALUE | Attributes::INTENT_IN)
                || is_positional
                    && matches!(callee, Callee::Library(routine) if routine.use_of(position) == ArgumentUse::Read);
            let arg = match operand {
                Operand::Procedure(pointer) => pointer,
                scalar if attributes.has(Attributes::VALUE) && scalar.shape().is_empty() => self.value_of(scalar).expr,
                Operand::Computed(value)
                    if value.expr.ty == Type::Pointer
                        || value.expr.ty != Type::Aggregate && value.shape.is_empty() && !is_followed =>
                {
                    value.expr
                }
                Operand::Stored(view) if !(is_followed && self.has_gaps(&view)) => {
                    let may_rebind = matches!(convention, Convention::Fortran { may_rebind: true })
                        && dummy.is_none_or(|dummy| self.symbols[dummy].has_descriptor());
                    self.by_address(view, convention, is_read_only, may_rebind, &mut passing)
                }
                other => self.by_copy(other, !is_read_only, &mut passing)?,
            };
            // The table knows arguments by position, so one with a keyword takes a position that is written.
            if let (Callee::Library(routine), Some(_)) = (&callee, keyword) {
                let mut later = (passing.args.len()..).take(MAX_LISTED_ARGUMENTS);
                let written = later.find(|&position| routine.use_of(position) == ArgumentUse::Write);
                passing.args.resize(written.unwrap_or(passing.args.len()), Expr::int(0));
            }
            passing.args.push(arg);
        }
        self.finish_call(callee, passing, result)
    }

    fn by_address(
        &mut self,
        view: View,
        convention: Convention,
        is_read_only: bool,
        may_rebind: bool,
        passing: &mut Passing,
    ) -> Expr {
        let attributes = self.symbols[view.variable].attributes;
        let is_counter = view
            .place
            .as_scalar()
            .is_some_and(|var| self.body.constructs.iter().any(|construct| construct.counter == Some(var)));
        let is_written = !is_read_only && !is_counter && !attributes.has(Attributes::INTENT_IN | Attributes::PARAMETER);
        self.touch(&view, is_written);
        self.seen.passed.insert(view.variable);
        self.seen.spilled.insert(view.variable);
        if let Some(descriptor) = view.descriptor.as_ref().filter(|_| may_rebind && !is_read_only) {
            self.seen.reshaped.insert(view.last);
            self.seen.rebound.insert(view.last);
            self.seen.has_gaps.extend(self.symbols[view.last].takes_gaps().then_some(view.last));
            let outside = |cell: &Place| Expr::new(ExprKind::Convert(Box::new(Expr::unknown(Type::LONG))), cell.ty);
            passing.results.extend(descriptor.cells.iter().map(|cell| (cell.clone(), outside(cell))));
        }
        let is_plain = view.place.is_whole
            && view.key.base != Base::Targets
            && !attributes.has(Attributes::VOLATILE | Attributes::ASYNCHRONOUS)
            && matches!(self.symbols[view.variable].role, Role::Data);
        if is_plain && matches!(convention, Convention::Fortran { .. }) {
            passing.results.extend(is_written.then(|| (view.place.clone(), Expr::unknown(view.place.ty))));
            return Expr::load(view.place);
        }
        view.address()
    }
}

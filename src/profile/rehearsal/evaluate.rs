//! Expressions, loads and stores.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::Walk;
use super::guesses::short_name;
use super::memory::{BLOCK_BYTES, Cell, Unknown};
use super::value::{DEFAULT, GIVEN_REAL, Number, Value, binary, intrinsic};
use crate::analysis::pointers::{Location, Locations};
use crate::ir::{Base, BinaryOp, DataType, Expr, ExprKind, Id, Place, ProcId, StmtId, Type, UnaryOp, VarId};

/// An element of an array counts as a value of its own only up to this literal subscript.
const MAX_SUBSCRIPT: i64 = 8;
/// How far into a record options are looked for.
const MAX_OPTION_BYTES: i64 = 1 << 14;
const TYPICAL_PERIOD: f64 = 100.0;

impl Walk<'_> {
    pub(super) fn set_initial_values(&mut self) {
        let objects = self.program.objects.iter();
        for (id, object) in objects.filter(|(_, object)| object.frame.is_none() && object.defined) {
            let Some(ty) = object.scalar else { continue };
            let value = object.initial.first().map_or(Some(Value::whole(0)), |initial| self.evaluate(initial));
            let cell = value.and_then(|value| value.converted(ty)).map(Cell::Known);
            self.memory.set((id.index() as i64 + 1) * BLOCK_BYTES, cell);
        }
        for (id, var) in self.program.vars.iter().filter(|(_, var)| matches!(var.declared, DataType::Array(..))) {
            let object = &self.program.objects[var.object];
            let (None, [initializer]) = (object.frame, &object.initial[..]) else { continue };
            if let Some(cells) = self.list(id, initializer) {
                self.memory.write(self.memory.address_of(id), None, &cells);
            }
        }
    }

    /// A new unknown, which each rehearsal tells by `site` and the calls that led here.
    pub(super) fn unknown(&mut self, site: impl Hash, name: Option<VarId>) -> Unknown {
        self.clock += 1;
        Unknown { key: FxBuildHasher.hash_one((self.context, site)), name, born: self.clock, ..Unknown::default() }
    }

    /// The same in place of what a cell holds, which an input may leave as it is.
    pub(super) fn overwritten(&mut self, address: i64, site: impl Hash, name: Option<VarId>) -> Unknown {
        let fresh = self.unknown(site, name);
        match self.memory.get(address) {
            Some(Cell::Known(old)) => Unknown { default: Some(old.number), ..fresh.or(old) },
            Some(Cell::Unknown(old)) => Unknown { default: old.default, largest: old.largest, ..fresh },
            None => fresh,
        }
    }

    pub(super) fn assign(&mut self, id: StmtId, place: &Place, value: &Expr) {
        if place.ty == Type::Aggregate {
            let listed = place.base_var().filter(|_| place.is_whole).and_then(|var| self.list(var, value));
            let cells = listed.unwrap_or_else(|| self.record(value));
            return self.store_record(place, &cells);
        }
        if is_data(place) {
            return;
        }
        let cell = match &value.unconverted().kind {
            // Unknown code seldom moves what it may.
            ExprKind::Unknown(_) if place.ty == Type::Pointer => return,
            ExprKind::Unknown(_) if value.any(|part| matches!(&part.kind, ExprKind::Load(old) if **old == *place)) => {
                self.start_of(place).map(|address| Cell::Unknown(self.overwritten(address, id, name_of(place))))
            }
            _ if place.ty.is_floating() => self.aside(|walk| walk.copy(value)),
            _ => self.copy(value),
        };
        let is_result = value.unconverted().as_scalar().is_some_and(|var| self.program.vars[var].is_temporary());
        self.store(id, place, cell, is_result || matches!(value.unconverted().kind, ExprKind::Output(_)));
    }

    /// `is_returned` if a callee made the value, whose own name for it then matters less.
    pub(super) fn store(&mut self, id: StmtId, place: &Place, cell: Option<Cell>, is_returned: bool) {
        let Some(span) = self.span(place) else {
            if place.ty != Type::Pointer
                && !matches!(cell, Some(Cell::Known(_)))
                && place.subscripts.is_empty()
                && place.field.is_none()
            {
                self.set_options(id, &self.facts.points_to.locations(place));
            }
            return;
        };
        if !span.is_empty() {
            let bytes = place.size.map(|size| (span.end - span.start).saturating_add(size));
            return self.memory.write(span.start, bytes, &[]);
        }
        let name = name_of(place).filter(|&var| !self.program.vars[var].is_temporary());
        let cell = match cell {
            Some(Cell::Known(value)) if place.ty.is_integer() && value.inputs() & !(DEFAULT | GIVEN_REAL) != 0 => {
                let numbered = |inputs| inputs & !(DEFAULT | GIVEN_REAL);
                Cell::Known(Value {
                    raised_by: numbered(value.raised_by),
                    lowered_by: numbered(value.lowered_by),
                    ..value
                })
            }
            // A size that follows from real numbers alone is an input of its own.
            Some(Cell::Known(value)) if place.ty.is_integer() && value.inputs() & (DEFAULT | GIVEN_REAL) != 0 => {
                let (default, is_sure) = (Some(value.number), value.inputs() & DEFAULT == 0);
                Cell::Unknown(Unknown { default, is_sure, ..self.unknown(id, name).or(value) })
            }
            Some(Cell::Unknown(unknown)) => {
                self.guesses.add_name(unknown.key, name, is_returned && unknown.born > self.last_call);
                Cell::Unknown(Unknown { name: unknown.name.or(name), ..unknown })
            }
            Some(known) => known,
            None => Cell::Unknown(self.unknown(id, name)),
        };
        self.names.extend(name.map(|name| (span.start, name)));
        if place.ty.is_integer() {
            self.insights += usize::from(!place.subscripts.is_empty() && matches!(cell, Cell::Known(_)));
        }
        self.memory.set(span.start, Some(cell));
    }

    /// A store through a pointer that a table of options holds may set any variable that the table lists.
    pub(super) fn set_options(&mut self, id: StmtId, locations: &Locations) {
        for location in locations.iter() {
            if let Location::Object(object) = location {
                self.unsettle(id, (object.index() as i64 + 1) * BLOCK_BYTES);
            }
        }
    }

    /// Makes defaults of the numbers in a record.
    pub(super) fn unsettle(&mut self, id: StmtId, start: i64) {
        for (offset, cell) in self.memory.read(start, Some(MAX_OPTION_BYTES)) {
            if matches!(cell, Cell::Known(old) if !old.is_address() && old.inputs() == 0) {
                let name = self.names.get(&(start + offset)).copied();
                let unknown = self.overwritten(start + offset, (id, name, offset), name);
                self.memory.set(start + offset, Some(Cell::Unknown(unknown)));
            }
        }
    }

    /// The share of runs in which a test holds, if it asks for every so many steps.
    pub(super) fn periodic_share(&mut self, test: &Expr) -> Option<f64> {
        match &test.unconverted().kind {
            ExprKind::Unary(UnaryOp::Not, inner) => Some(1.0 - self.periodic_share(inner)?),
            ExprKind::Binary(BinaryOp::Remainder, sides) => {
                let period = match self.evaluate(&sides[1]).filter(|period| period.as_real() >= 1.0) {
                    // A default suits a trial run, and a long one reports less often.
                    Some(period) if period.inputs() & !self.guesses.given != 0 => period.as_real().max(TYPICAL_PERIOD),
                    Some(period) => period.as_real(),
                    None => TYPICAL_PERIOD,
                };
                Some(1.0 - period.recip())
            }
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), sides) => {
                let is_remainder =
                    |side: &&Expr| matches!(side.unconverted().kind, ExprKind::Binary(BinaryOp::Remainder, _));
                let differs = self.periodic_share(sides.iter().find(is_remainder)?)?;
                Some(if *op == BinaryOp::Equal { 1.0 - differs } else { differs })
            }
            // What stands beside such a test picks the first or the last step, or turns the output on.
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), sides) => {
                match sides.each_ref().map(|side| self.periodic_share(side)) {
                    [Some(a), Some(b)] => Some(if *op == BinaryOp::And { a * b } else { a + b - a * b }),
                    [a, b] => a.or(b),
                }
            }
            _ => None,
        }
    }

    /// The cells of a short array of numbers, if its initializer lists them all.
    fn list(&mut self, var: VarId, initializer: &Expr) -> Option<Vec<(i64, Cell)>> {
        let (mut ty, mut items) = (&self.program.vars[var].declared, vec![initializer]);
        while let DataType::Array(element, length) = ty {
            let length = self.whole(length.as_ref()?)?;
            let parts = items.into_iter().map(|item| match &item.kind {
                ExprKind::Unknown(parts) if parts.len() as i64 == length => Some(parts),
                _ => None,
            });
            (items, ty) = (parts.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect(), element);
        }
        let DataType::Number(number) = ty else { return None };
        let offsets = (0..).map(|at| at * number.size().unwrap_or(0));
        Some(offsets.zip(items).filter_map(|(offset, item)| Some((offset, self.copy(item)?))).collect())
    }

    /// The cells of a record, by their offsets.
    pub(super) fn record(&mut self, value: &Expr) -> Vec<(i64, Cell)> {
        let ExprKind::Load(source) = &value.unconverted().kind else { return Vec::new() };
        self.start_of(source).map_or(Vec::new(), |start| self.memory.read(start, source.size))
    }

    pub(super) fn store_record(&mut self, place: &Place, cells: &[(i64, Cell)]) {
        let Some(span) = self.span(place) else { return };
        let bytes = place.size.map(|size| (span.end - span.start).saturating_add(size));
        self.memory.write(span.start, bytes, if span.is_empty() { cells } else { &[] });
    }

    /// A value, or the unknown that a plain copy hands on.
    pub(super) fn copy(&mut self, expr: &Expr) -> Option<Cell> {
        let source = match &expr.unconverted().kind {
            ExprKind::Load(place) if place.ty.is_floating() == expr.ty.is_floating() => self.start_of(place),
            ExprKind::Output(param) => Some(self.memory.address_of(*param)),
            _ => None,
        };
        match source.and_then(|address| self.memory.get(address)) {
            Some(unknown @ Cell::Unknown(_)) => Some(unknown),
            _ => self.evaluate(expr).map(Cell::Known),
        }
    }

    /// Evaluates something that no size can come from, so that its unknowns take no number.
    pub(super) fn aside<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let was_aside = std::mem::replace(&mut self.is_aside, true);
        let result = evaluate(self);
        self.is_aside = was_aside;
        result
    }

    pub(super) fn start_of(&mut self, place: &Place) -> Option<i64> {
        self.span(place).filter(Range::is_empty).map(|span| span.start)
    }

    /// The least and the greatest address at which a place may start.
    fn span(&mut self, place: &Place) -> Option<Range<i64>> {
        let base = match &place.base {
            Base::Var(var) => self.memory.block_of(*var),
            Base::Pointer(pointer) => self.whole(pointer).filter(|&address| address != 0)?,
        };
        let (mut start, mut reach) = (base.checked_add(place.offset)?, 0_i64);
        for step in &place.subscripts {
            match (self.whole(&step.index), self.whole(&step.stride)) {
                (Some(index), Some(stride)) => start = start.checked_add(index.checked_mul(stride)?)?,
                (_, stride) => {
                    let extent = step.extent.as_ref().and_then(|extent| self.whole(extent));
                    let bytes = || extent?.checked_sub(1)?.checked_mul(stride?);
                    reach = reach.saturating_add(bytes().unwrap_or(BLOCK_BYTES).clamp(0, BLOCK_BYTES));
                }
            }
        }
        Some(start..start.checked_add(reach)?)
    }

    pub(super) fn whole(&mut self, expr: &Expr) -> Option<i64> {
        self.aside(|walk| walk.evaluate(expr))?.as_whole()
    }

    fn load(&mut self, place: &Place) -> Option<Value> {
        if place.volatile || place.ty == Type::Aggregate || is_data(place) {
            return None;
        }
        let (address, name) = (self.start_of(place)?, name_of(place));
        let mut is_aside = self.is_aside;
        let unknown = match self.memory.get(address) {
            Some(Cell::Known(value)) if name.is_some_and(|var| self.is_parameter(var)) && value.inputs() == 0 => {
                return Some(value);
            }
            Some(Cell::Known(value)) => return Some(self.guesses.overridden(value, name)),
            Some(Cell::Unknown(unknown)) => unknown,
            // Code that is not followed has filled it, as `fread` does a header.
            None if is_single(place) => {
                is_aside |= self.varying_since.is_some();
                let own = Some(&self.program.vars[name?].name).filter(|own| !own.is_empty())?;
                Unknown { key: FxBuildHasher.hash_one(short_name(own)), name, ..Unknown::default() }
            }
            None => return None,
        };
        if place.ty == Type::Pointer || self.varying_since.is_some_and(|since| unknown.born > since) {
            return None;
        }
        self.guesses.value(&unknown, name, place.ty.is_floating(), is_aside)
    }

    fn is_parameter(&self, var: VarId) -> bool {
        self.program.object_of(var).frame.is_some_and(|proc| self.program.procs[proc].params.contains(&var))
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Option<Value> {
        let value = match &expr.kind {
            ExprKind::Int(number) => Value::whole(*number),
            ExprKind::Real(number) => Value::of_input(Number::Real(*number), 0),
            ExprKind::Constant(constant) => Value::whole(self.program.constants[*constant].value),
            ExprKind::Load(place) => self.load(place)?,
            ExprKind::Address(place) => Value::whole(self.start_of(place)?),
            ExprKind::Output(param) => self.load(&Place::new(Base::Var(*param), self.program.vars[*param].ty))?,
            ExprKind::Procedure(proc) => {
                Value::whole(((self.program.objects.count() + proc.index()) as i64 + 1) * BLOCK_BYTES)
            }
            ExprKind::Convert(inner) => self.evaluate(inner)?,
            ExprKind::Unary(op, inner) => match op {
                UnaryOp::Negate => binary(BinaryOp::Subtract, Value::whole(0), self.evaluate(inner)?)?,
                UnaryOp::Not => binary(BinaryOp::Equal, Value::whole(0), self.evaluate(inner)?)?,
                UnaryOp::Complement => binary(BinaryOp::BitXor, Value::whole(-1), self.evaluate(inner)?)?,
            },
            ExprKind::Binary(op, sides) => match (self.evaluate(&sides[0]), self.evaluate(&sides[1])) {
                (Some(left), Some(right)) => {
                    if *op == BinaryOp::Divide && expr.ty.is_integer() && left.inputs() != 0 {
                        self.found.divisors |= right.raised_by & !left.inputs();
                    }
                    binary(*op, left, right)?
                }
                (left, right) => {
                    let known = left.or(right)?;
                    let decisive = if known.as_real() == 0.0 { BinaryOp::And } else { BinaryOp::Or };
                    return known.converted(Type::Bool).filter(|_| *op == decisive);
                }
            },
            ExprKind::Select(parts) => match self.aside(|walk| walk.evaluate(&parts[0])) {
                Some(test) => self.evaluate(&parts[if test.as_real() == 0.0 { 2 } else { 1 }])?,
                None => self.either(&parts[1], &parts[2])?,
            },
            ExprKind::Intrinsic(routine, args) => {
                intrinsic(routine, &args.iter().map(|arg| self.evaluate(arg)).collect::<Option<Vec<_>>>()?)?
            }
            ExprKind::Unknown(_) => Value::of_input(Number::Real(real_constant(expr)?), 0),
            ExprKind::Text => return None,
        };
        value.converted(expr.ty)
    }

    /// A constant beside an unknown, as in `argc > 1 ? atoi(argv[1]) : 100`, is a default.
    fn either(&mut self, first: &Expr, second: &Expr) -> Option<Value> {
        let as_default = |value: Value| Value { raised_by: value.raised_by | DEFAULT, ..value };
        match (self.evaluate(first), self.evaluate(second)) {
            (Some(a), Some(b)) if a == b || a.is_address() => Some(a),
            (None, Some(only)) | (Some(only), None) if self.varying_since.is_none() => Some(as_default(only)),
            _ => None,
        }
    }

    /// The procedure that a pointer holds.
    pub(super) fn procedure_at(&mut self, pointer: &Expr) -> Option<ProcId> {
        let index = usize::try_from(self.whole(pointer)? / BLOCK_BYTES - 1).ok()?;
        let index = index.checked_sub(self.program.objects.count())?;
        (index < self.program.procs.count()).then(|| ProcId::new(index))
    }
}

pub(super) fn name_of(place: &Place) -> Option<VarId> {
    place.as_scalar().or(place.path)
}

/// The value of a Fortran PARAMETER, which the front end notes behind its number.
fn real_constant(expr: &Expr) -> Option<f64> {
    let ExprKind::Unknown(parts) = &expr.kind else { return None };
    match &parts[..] {
        [Expr { kind: ExprKind::Int(_), .. }, Expr { kind: ExprKind::Real(value), .. }] => Some(*value),
        _ => None,
    }
}

/// Whether a place is a real number in an array that is more than a few coordinates.
fn is_data(place: &Place) -> bool {
    let is_short = |extent: &Expr| matches!(extent.unconverted().kind, ExprKind::Int(..=MAX_SUBSCRIPT));
    place.ty.is_floating() && !place.subscripts.iter().all(|step| step.extent.as_ref().is_some_and(is_short))
}

/// Whether a place is a variable, a member or an element of a short list, and not one of many.
fn is_single(place: &Place) -> bool {
    let is_listed = |index: &Expr| matches!(index.unconverted().kind, ExprKind::Int(..=MAX_SUBSCRIPT));
    place.as_scalar().is_some() || place.path.is_some() && place.subscripts.iter().all(|step| is_listed(&step.index))
}

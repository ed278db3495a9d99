//! The walk through expressions, loads and stores.

use super::memory::{Content, Load, Store};
use super::symbols::type_range;
use super::walk::Walker;
use super::{Access, Known, MergeKind, Operation, Origin, State, Time, Trust};
use crate::algebra::{Constraint, Poly};
use crate::analysis::points_to::{Location, Locations};
use crate::ir::{ArgumentUse, Base, BinaryOp, Expr, ExprKind, Meaning, Place, Type, UnaryOp, VarId};

/// A bound on the registers that one state follows, as each statement keeps a copy.
const MAX_REGISTERS: usize = 400;

/// What a condition implies, and whether that is all of it.
type Implied = (Vec<Constraint>, bool);

impl Walker<'_> {
    /// The value of an integer or a pointer; lost for any other type. Records the accesses.
    pub fn value(&mut self, expr: &Expr) -> Poly {
        let value = self.compute(expr);
        if !expr.ty.is_tracked() {
            Poly::LOST
        } else if value.is_lost() || expr.ty.is_extended() {
            let targets = if expr.ty == Type::Pointer { self.points_to.targets(expr) } else { Locations::default() };
            self.opaque(expr.ty, targets)
        } else {
            value
        }
    }

    fn compute(&mut self, expr: &Expr) -> Poly {
        match &expr.kind {
            ExprKind::Int(value) => (*value).into(),
            ExprKind::Constant(id) => {
                let (constant, symbols) = (&self.program.constants[*id], &mut self.values.symbols);
                let known = Known { value: constant.value, configurable: constant.configurable };
                (*self
                    .values
                    .constants
                    .entry(*id)
                    .or_insert_with(|| symbols.add_known(Origin::Constant(*id), expr.ty, known)))
                .into()
            }
            ExprKind::Load(place) => self.load(place),
            ExprKind::Address(place) => self.address(place).0,
            ExprKind::Convert(inner) => {
                let value = self.value(inner);
                self.convert(value, inner.ty, expr.ty)
            }
            ExprKind::Unary(UnaryOp::Negate, inner) => {
                let value = self.value(inner);
                self.wrapped(-&value, expr.ty)
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, _) => {
                self.truth_value(expr)
            }
            ExprKind::Binary(op, _) if op.mirrored().is_some() => self.truth_value(expr),
            ExprKind::Binary(op, sides) => {
                let (a, b) = (self.value(&sides[0]), self.value(&sides[1]));
                self.arithmetic(*op, a, b, expr.ty)
            }
            ExprKind::Select(parts) => self.select(parts, expr.ty),
            ExprKind::Intrinsic(routine, args)
                if expr.ty.is_integer() && args.len() == 2 && routine.meaning.is_some() =>
            {
                let (a, b) = (self.value(&args[0]), self.value(&args[1]));
                self.derive(
                    if routine.meaning == Some(Meaning::Min) { Operation::Min } else { Operation::Max },
                    a,
                    b,
                    expr.ty,
                )
            }
            _ => {
                expr.for_each_operand(&mut |operand| drop(self.value(operand)));
                Poly::LOST
            }
        }
    }

    fn opaque(&mut self, ty: Type, targets: Locations) -> Poly {
        let born = self.tick();
        let sym = self.values.symbols.add(Origin::Opaque, ty, born);
        self.values.symbols[sym].targets = targets;
        sym.into()
    }

    pub fn opaque_for(&mut self, var: VarId) -> Poly {
        let ty = self.program.vars[var].ty;
        self.opaque(ty, if ty == Type::Pointer { self.points_to.targets_of_var(var) } else { Locations::default() })
    }

    fn derive(&mut self, operation: Operation, a: Poly, b: Poly, ty: Type) -> Poly {
        if a.is_lost() || b.is_lost() { Poly::LOST } else { self.values.symbols.derive(operation, a, b, ty) }
    }

    fn truth_value(&mut self, condition: &Expr) -> Poly {
        self.constraints(condition);
        self.opaque(Type::Bool, Locations::default())
    }

    fn arithmetic(&mut self, op: BinaryOp, a: Poly, b: Poly, ty: Type) -> Poly {
        match (op, b.as_const()) {
            _ if !ty.is_integer() => Poly::LOST,
            (BinaryOp::Add, _) => self.wrapped(a + b, ty),
            (BinaryOp::Subtract, _) => self.wrapped(a - b, ty),
            (BinaryOp::Multiply, _) => self.wrapped(a * b, ty),
            // Programs shift signed values out of range too, and compilers let them.
            (BinaryOp::ShiftLeft, Some(count @ 0..31)) => self.exact(a * (1_i64 << count), ty),
            _ => {
                let (a, b) = if ty.is_unsigned() { (self.exact(a, ty), self.exact(b, ty)) } else { (a, b) };
                let quotient = a.divide_exactly(&b).filter(|_| op == BinaryOp::Divide);
                quotient.unwrap_or_else(|| self.derive(Operation::Binary(op), a, b, ty))
            }
        }
    }

    /// The result of arithmetic in a type. Signed overflow is undefined, and so does not happen.
    /// A 64-bit unsigned value is right modulo 2^64, which is all that an address needs.
    fn wrapped(&mut self, value: Poly, ty: Type) -> Poly {
        let is_hash = value.terms().iter().any(|term| term.1.unsigned_abs() >> 40 != 0) && value.degree() > 0;
        if ty.is_unsigned() && (ty.size() < Some(8) || is_hash) { self.exact(value, ty) } else { value }
    }

    /// A polynomial that equals the machine's value, not just modulo the type's size.
    pub fn exact(&mut self, value: Poly, ty: Type) -> Poly {
        let ((low, high), (least, greatest)) = (self.values.symbols.range(&value), type_range(ty));
        let is_signed_value = !ty.is_unsigned()
            && value.symbols().all(|sym| ty.holds_all_of(self.values.symbols[sym].ty) && ty.size() >= Some(4));
        let fits =
            least <= low && high <= greatest || is_signed_value && value.degree() > 0 && value.content() < 1 << 16;
        if fits { value } else { self.derive(Operation::Wrap(ty), value, 0.into(), ty) }
    }

    pub fn convert(&mut self, value: Poly, from: Type, to: Type) -> Poly {
        match to {
            _ if from == to => value,
            Type::Pointer if value.is_zero() => value,
            Type::Int { bytes: 8, signed: false } if from.is_integer() => value,
            Type::Int { .. }
                if from.is_integer() && to.holds_all_of(from) && (from.size() < Some(8) || !from.is_unsigned()) =>
            {
                value
            }
            Type::Int { .. } if from.is_integer() => {
                let ((low, high), (least, greatest)) = (self.values.symbols.range(&value), type_range(to));
                // Array sizes pass through `size_t` and back; a macro among them is taken to keep fitting.
                let folded = self.values.symbols.fold(&value, Trust::ThisBuild).as_const();
                let fits = least <= low && high <= greatest
                    || folded.is_some_and(|value| value > 0 && i128::from(value) <= greatest) && to.size() >= Some(4);
                if fits { value } else { self.derive(Operation::Wrap(to), value, 0.into(), to) }
            }
            _ => Poly::LOST,
        }
    }

    fn select(&mut self, [condition, yes, no]: &[Expr; 3], ty: Type) -> Poly {
        let (outer, guards) = (self.state.scope, self.condition(condition));
        let tested = match &guards[0] {
            super::ScopeKind::Guard { constraints, is_exact: true } if ty.is_integer() => constraints.clone(),
            _ => Vec::new(),
        };
        let mut values = Vec::new();
        for (guard, side) in guards.into_iter().zip([yes, no]) {
            self.enter_scope(guard, 0..0);
            values.push(self.value(side));
            self.state.scope = outer;
        }
        let (a, b) = (values[0].clone(), values[1].clone());
        let tests = |difference: Poly| matches!(&tested[..], [Constraint::NonNegative(test)] if matches!((&difference - test).as_const(), Some(0 | 1)));
        if tests(&b - &a) {
            self.derive(Operation::Min, a, b, ty)
        } else if tests(&a - &b) {
            self.derive(Operation::Max, a, b, ty)
        } else {
            let born = self.tick();
            self.merge(MergeKind::Branches, values, ty, None, born)
        }
    }

    /// What a condition implies when it is true, and when it is false.
    pub fn constraints(&mut self, condition: &Expr) -> [Implied; 2] {
        let single = |constraint: Constraint| match constraint.poly().is_lost() {
            true => [(Vec::new(), false), (Vec::new(), false)],
            false => [(vec![constraint.clone()], true), (vec![constraint.negated()], true)],
        };
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => {
                let [holds, fails] = self.constraints(inner);
                [fails, holds]
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), sides) => {
                // The side on which the right operand runs: true for `and`, false for `or`.
                let (side, outer) = (usize::from(*op == BinaryOp::Or), self.state.scope);
                let (mut constraints, is_exact) = self.constraints(&sides[0])[side].clone();
                self.enter_scope(super::ScopeKind::Guard { constraints: constraints.clone(), is_exact }, 0..0);
                let right = self.constraints(&sides[1])[side].clone();
                self.state.scope = outer;
                constraints.extend(right.0);
                let mut both = [(Vec::new(), false), (Vec::new(), false)];
                both[side] = (constraints, is_exact && right.1);
                both
            }
            ExprKind::Binary(op, sides) if op.mirrored().is_some() => {
                let difference = self.comparable(&sides[0]) - self.comparable(&sides[1]);
                single(match op {
                    BinaryOp::Less => Constraint::NonNegative(-&difference - 1),
                    BinaryOp::LessEqual => Constraint::NonNegative(-&difference),
                    BinaryOp::Greater => Constraint::NonNegative(difference - 1),
                    BinaryOp::GreaterEqual => Constraint::NonNegative(difference),
                    BinaryOp::Equal => Constraint::Zero(difference),
                    _ => Constraint::NonZero(difference),
                })
            }
            _ => single(Constraint::NonZero(self.comparable(condition))),
        }
    }

    fn comparable(&mut self, expr: &Expr) -> Poly {
        let value = self.value(expr);
        match expr.ty {
            ty if ty.is_unsigned() => self.exact(value, ty),
            ty if ty.is_integer() => value,
            _ => Poly::LOST,
        }
    }

    /// A place's address, and its subscripts that have an extent.
    fn address(&mut self, place: &Place) -> (Poly, Vec<(Poly, Poly)>) {
        let mut address = match &place.base {
            Base::Var(var) => self.address_of(self.program.vars[*var].object).into(),
            Base::Pointer(pointer) => self.value(pointer),
        };
        let mut bounds = Vec::new();
        for subscript in &place.subscripts {
            let index = self.value(&subscript.index);
            address = address + &index * self.value(&subscript.stride);
            bounds.extend(subscript.extent.as_ref().map(|extent| (index, self.value(extent))));
        }
        address = address + place.offset;
        if self.values.symbols.split(&address).is_none() {
            address = self.opaque(Type::Pointer, self.points_to.locations(place));
        }
        (address, bounds)
    }

    fn record_access(&mut self, place: &Place, is_write: bool) -> Poly {
        let (address, bounds) = self.address(place);
        let (size, is_scalar) = (place.size.map(Poly::from), place.as_scalar().is_some());
        if let Some(access) = self.access(&address, place.named_var()) {
            self.values.accesses.push(Access { is_write, is_scalar, size, bounds, ..access });
        }
        address
    }

    fn access(&self, address: &Poly, name: Option<VarId>) -> Option<Access> {
        let (root, offset) = self.values.symbols.split(address)?;
        let (stmt, is_home, scope) = (self.stmt, self.frame.is_home, self.state.scope);
        Some(Access {
            stmt,
            is_home,
            is_write: true,
            is_release: false,
            is_scalar: false,
            root,
            offset,
            size: None,
            bounds: Vec::new(),
            scope,
            name,
        })
    }

    pub fn record_library_access(&mut self, arg: &Expr, address: &Poly, size: Option<Poly>, used: ArgumentUse) {
        let name = Place::new(Base::Pointer(arg.clone()), Type::Aggregate).named_var();
        if let Some(access) = self.access(address, name).filter(|_| arg.kind != ExprKind::Text) {
            self.values.accesses.push(Access {
                is_write: used != ArgumentUse::Read,
                is_release: used == ArgumentUse::Free,
                size,
                ..access
            });
        }
    }

    /// Records that anything behind a pointer may be read and written.
    pub fn record_unsized_access(&mut self, address: Poly, name: VarId) {
        if let Some(access) = self.access(&address, Some(name)) {
            self.values.accesses.push(access);
        }
    }

    /// A pointer variable's value, or an aggregate's address.
    pub fn pointer_held_by(&mut self, var: VarId) -> Poly {
        if self.program.vars[var].ty == Type::Pointer {
            self.variable(var)
        } else {
            self.address_of(self.program.vars[var].object).into()
        }
    }

    fn load(&mut self, place: &Place) -> Poly {
        if let Some(var) = place.as_scalar().filter(|&var| self.program.is_register(var)) {
            return self.variable(var);
        }
        let address = self.record_access(place, false);
        match place.as_scalar() {
            _ if !place.ty.is_tracked() || place.volatile => Poly::LOST,
            Some(var) => self.variable(var),
            None => {
                let load =
                    Load { address, locations: self.points_to.locations(place), field: place.field, ty: place.ty };
                self.read(&load, &self.snapshot())
            }
        }
    }

    /// The current value of a scalar variable.
    pub fn variable(&mut self, var: VarId) -> Poly {
        if !self.program.vars[var].ty.is_tracked() {
            return Poly::LOST;
        }
        if !self.program.is_register(var) {
            return self.scalar_in_memory(var, &self.snapshot());
        }
        self.state.register(var).cloned().unwrap_or_else(|| {
            let value = self.opaque_for(var);
            self.set_variable(var, value.clone());
            value
        })
    }

    pub fn scalar_in_memory(&mut self, var: VarId, state: &State) -> Poly {
        let (object, ty) = (self.program.vars[var].object, self.program.vars[var].ty);
        let address = self.address_of(object);
        let load = self.values.scalar_load(object, address, ty);
        let (storage, location) = (&self.program.objects[object], Location::Object(object));
        let never_changes = storage.frame.is_none()
            && storage.defined
            && !storage.leaked
            && (storage.read_only || !self.written.contains(&location) && !self.points_to.has_escaped(location));
        let value = match if never_changes {
            Content::Since(Time::MAX)
        } else {
            self.values.content(self.points_to, &load, state)
        } {
            Content::Value(value) => value,
            Content::Since(time @ (0 | Time::MAX)) if storage.frame.is_none() && storage.defined && !storage.leaked => {
                self.initial_value(var, &load, time)
            }
            Content::Since(time) => self.unexplained(&load, time),
        };
        self.note_holder(var, &value);
        value
    }

    fn initial_value(&mut self, var: VarId, load: &Load, time: Time) -> Poly {
        let key = (load.address.clone(), load.ty, time);
        if let Some(value) = self.values.memory.named.get(&key) {
            return value.clone();
        }
        // An initializer that names its own variable must not come back here.
        let value = self.unexplained(load, 0);
        self.values.memory.named.insert(key.clone(), value.clone());
        let initial = self.program.object_of(var).initial.first().map_or(0.into(), |initial| self.value(initial));
        let is_constant = self.values.symbols.born(&initial) == 0;
        let value = if is_constant { self.named(var, initial) } else { value };
        self.values.memory.named.insert(key, value.clone());
        value
    }

    fn read(&mut self, load: &Load, state: &State) -> Poly {
        match self.values.content(self.points_to, load, state) {
            Content::Value(value) => value,
            Content::Since(time) => self.unexplained(load, time),
        }
    }

    /// The one symbol for what an address has held since a time.
    fn unexplained(&mut self, load: &Load, time: Time) -> Poly {
        let symbols = &mut self.values.symbols;
        let new = || {
            let sym = symbols.add(Origin::Loaded(load.address.clone()), load.ty, time.max(symbols.born(&load.address)));
            if load.ty == Type::Pointer {
                symbols[sym].targets = self.points_to.held_in(&load.locations, load.field);
            }
            sym.into()
        };
        self.values.memory.named.entry((load.address.clone(), load.ty, time)).or_insert_with(new).clone()
    }

    pub fn store(&mut self, place: &Place, value: Poly) {
        if let Some(var) = place.as_scalar() {
            if !self.program.is_register(var) {
                self.record_access(place, true);
            }
            let value = self.named(var, value);
            return self.set_variable(var, value);
        }
        let address = self.record_access(place, true);
        self.write(address, &self.points_to.locations(place), place, value);
    }

    fn write(&mut self, address: Poly, locations: &Locations, place: &Place, value: Poly) {
        let (time, scope) = (self.tick(), self.state.scope);
        let ty = if value.is_lost() { Type::Aggregate } else { place.ty };
        let is_logged = |location: &Location| {
            self.loaded.contains(location) || self.points_to.has_escaped(*location) || place.as_scalar().is_some()
        };
        let mut cells = locations.iter().filter(is_logged).map(|location| (location, place.field)).peekable();
        if cells.peek().is_some() {
            self.values.memory.record(
                self.points_to,
                time,
                cells,
                place.size.map(|size| Store { address, size, value, ty, scope }),
            );
        }
    }

    /// Lets a size that a variable is set to once keep that variable's name.
    pub fn named(&mut self, var: VarId, value: Poly) -> Poly {
        let variable = &self.program.vars[var];
        let is_size = |&value: &i64| {
            value > 2 && variable.ty.is_integer() && !variable.name.is_empty() && self.assignments[variable.object] <= 1
        };
        let Some(value) = value.as_const().filter(is_size) else { return value };
        self.values.symbols.add_known(Origin::Literal, variable.ty, Known { value, configurable: false }).into()
    }

    pub fn set_variable(&mut self, var: VarId, mut value: Poly) {
        let (object, ty) = (self.program.vars[var].object, self.program.vars[var].ty);
        if value.is_lost() && ty.is_tracked() {
            value = self.opaque_for(var);
        }
        self.note_holder(var, &value);
        if self.program.is_register(var) {
            let is_counter =
                value.as_sym().is_some_and(|sym| matches!(self.values.symbols[sym].origin, Origin::Index(_)));
            let is_kept = ty.is_tracked() && (self.state.registers.len() < MAX_REGISTERS || is_counter);
            return self.state.set_register(var, is_kept.then_some(value));
        }
        let (address, place) = (self.address_of(object).into(), Place::new(Base::Var(var), ty));
        self.write(address, &Locations::one(Location::Object(object)), &place, value);
        if ty.is_tracked() {
            self.scalar_writes.push((self.clock, var));
        }
    }

    fn note_holder(&mut self, var: VarId, value: &Poly) {
        let variable = &self.program.vars[var];
        if let Some(sym) = value.as_sym().filter(|_| !variable.name.is_empty()) {
            self.values.symbols[sym].var.get_or_insert(var);
        }
        for sym in value.symbols().filter(|_| !self.program.is_register(var)) {
            let holders = self.values.holders.entry(sym).or_default();
            if holders.len() < MAX_REGISTERS && !holders.contains(&variable.object) {
                holders.push(variable.object);
            }
        }
    }
}

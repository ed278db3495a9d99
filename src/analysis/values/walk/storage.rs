//! The walk through loads and stores, of variables and of memory.

use super::Walker;
use crate::algebra::Poly;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::memory::{Content, Load, Store};
use crate::analysis::values::{Access, Origin, PointerStore, Promise, State, Time, Trust};
use crate::ir::{Anchor, ArgumentUse, Base, DataType, Expr, ExprKind, Place, Type, VarId};

/// A bound on the registers that one state follows, as each statement keeps a copy.
const MAX_REGISTERS: usize = 400;
/// A bound on the variables and on the paths that are noted as holding one symbol.
const MAX_HOLDERS: usize = 400;

impl Walker<'_> {
    /// A place's address, and its subscripts that have an extent.
    pub fn address(&mut self, place: &Place) -> (Poly, Vec<Promise>) {
        let mut address = match &place.base {
            Base::Var(var) => self.address_of(self.program.vars[*var].object).into(),
            Base::Pointer(pointer) => self.value(pointer),
        };
        let (mut bounds, mut first_rows) = (Vec::new(), Vec::new());
        for subscript in &place.subscripts {
            let index = self.value(&subscript.index);
            let stride = self.value(&subscript.stride);
            address = address + &index * &stride;
            if place.subscripts.len() > 1 && self.values.symbols.fold(&index, Trust::ThisBuild).is_zero() {
                first_rows.push(stride.clone());
            }
            bounds.extend(subscript.extent.as_ref().map(|extent| Promise {
                index,
                extent: self.value(extent),
                stride,
                is_first_row: false,
            }));
        }
        if !first_rows.is_empty() {
            for promise in bounds.iter_mut() {
                let row = &promise.stride * &promise.extent;
                promise.is_first_row = first_rows.iter().any(|stride| self.values.symbols.are_equal(stride, &row));
            }
        }
        address = address + place.offset;
        if self.values.symbols.root(&address).is_none() {
            address = self.opaque(Type::Pointer, self.points_to.locations(place));
        }
        (address, bounds)
    }

    fn record_access(&mut self, place: &Place, is_write: bool) -> Poly {
        let (address, mut bounds) = self.address(place);
        // What is reached from a passed element onwards shows that the element exists.
        let pointer = place.named_var().and_then(|var| self.state.register(var));
        for (start, promised) in self.passed_elements.iter().filter(|(start, _)| Some(start) == pointer) {
            if self.values.symbols.range(&(&address - start)).0 >= 0 {
                bounds.extend_from_slice(promised);
            }
        }
        let (size, is_scalar) = (place.size.map(Poly::from), place.as_scalar().is_some());
        if let Some(access) = self.access(&address, place.name_of_base()) {
            let is_update =
                self.program.as_update(self.stmt).is_some_and(|update| is_write || std::ptr::eq(update.read, place));
            self.values.accesses.push(Access {
                is_write,
                is_scalar,
                is_update,
                size,
                bounds,
                anchor: place.anchor,
                ..access
            });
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
            anchor: Anchor::NONE,
            subscripts: Default::default(),
            is_lent: false,
            is_scalar: false,
            is_update: false,
            root,
            offset,
            pointee: None,
            size: None,
            bounds: Vec::new(),
            scope,
            name,
        })
    }

    pub fn record_library_access(&mut self, arg: &Expr, address: &Poly, size: Option<Poly>, used: ArgumentUse) {
        let name = Place::new(Base::Pointer(arg.clone()), Type::Aggregate).name_of_base();
        if let Some(access) = self.access(address, name)
            && arg.kind != ExprKind::Text
        {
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

    /// The same for any row, if a variable is a table of rows.
    pub fn record_rows_access(&mut self, table: &Poly, name: VarId) {
        let Some(DataType::Pointer(_)) = self.program.vars[name].c_type().element() else { return };
        let Some(root) = self.values.symbols.root(table) else { return };
        let address = table + self.opaque(Type::LONG, Locations::default()) * Type::Pointer.size().unwrap_or(0);
        let load =
            Load { address, locations: self.values.symbols[root].targets.clone(), field: None, ty: Type::Pointer };
        let row = self.read(&load, &self.snapshot());
        self.record_unsized_access(row, name);
    }

    /// A pointer variable's value, or an aggregate's address.
    pub fn pointer_held_by(&mut self, var: VarId) -> Poly {
        if self.program.vars[var].ty == Type::Pointer {
            self.variable(var)
        } else {
            self.address_of(self.program.vars[var].object).into()
        }
    }

    pub fn load(&mut self, place: &Place) -> Poly {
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
                let value = self.read(&load, &self.snapshot());
                self.note_path(place, &value);
                if let Some(own) = self.values.accesses.ids().next_back()
                    && place.ty == Type::Pointer
                {
                    self.values.accesses[own].pointee = self.values.symbols.root(&value);
                }
                value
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
        let load = Load::of_scalar(object, address, ty);
        let (storage, location) = (&self.program.objects[object], Location::Object(object));
        let has_initial_value = storage.frame.is_none() && storage.defined && !storage.leaked;
        let never_changes = has_initial_value
            && (storage.read_only || !self.written.contains(&location) && !self.points_to.has_escaped(location));
        let content =
            if never_changes { Content::Since(Time::MAX) } else { self.values.content(self.points_to, &load, state) };
        let value = match content {
            Content::Value(value) => value,
            Content::Since(time @ (0 | Time::MAX)) if has_initial_value => self.initial_value(var, &load, time),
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
        let value = match is_constant {
            true if self.program.object_of(var).initial.is_empty() => initial,
            true => self.named(var, initial),
            false => value,
        };
        self.values.memory.named.insert(key, value.clone());
        value
    }

    pub(super) fn read(&mut self, load: &Load, state: &State) -> Poly {
        let time = match self.values.content(self.points_to, load, state) {
            Content::Value(value) => return value,
            Content::Since(time) => time,
        };
        let key = (load.address.clone(), load.ty, time);
        if !self.values.memory.named.contains_key(&key)
            && let Some(&proc) = self.entries.get(&time)
            && let Some(value) = self.member_at_entry(load, proc, time)
        {
            self.values.memory.named.insert(key, value);
        }
        self.unexplained(load, time)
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
        let value = if place.ty == Type::Pointer && value.is_lost() {
            self.opaque(Type::Pointer, self.points_to.held_in(&self.points_to.locations(place), place.field))
        } else {
            self.named_place(place, value)
        };
        if let Some(access) = self.values.accesses.ids().next_back()
            && place.ty == Type::Pointer
        {
            self.values.pointer_stores.push(PointerStore { access, value: value.clone() });
        }
        self.note_path(place, &value);
        // `swap(&a, &b)` sets pointer variables, which a join must then merge like any other.
        let object = address.as_sym().and_then(|root| self.values.symbols.object(root));
        let var = match object {
            Some(object) if place.ty == Type::Pointer => self.pointer_vars.get(&object).copied(),
            _ => None,
        };
        if let Some(var) = var {
            self.note_holder(var, &value);
        }
        self.write(address, &self.points_to.locations(place), place, value);
        self.scalar_writes.extend(var.map(|var| (self.clock, var)));
    }

    pub(super) fn write(&mut self, address: Poly, locations: &Locations, place: &Place, value: Poly) {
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

    fn note_path(&mut self, place: &Place, value: &Poly) {
        if !self.frame.is_home {
            return;
        }
        let Some(path) = place.path else { return };
        if let Some(sym) = value.as_sym().filter(|&sym| matches!(self.values.symbols[sym].origin, Origin::Literal)) {
            self.values.symbols[sym].var.get_or_insert(path);
        }
        let reads = self.values.path_reads.entry(path).or_default();
        let read = (value.clone(), self.state.scope);
        reads.extend((reads.last() != Some(&read)).then_some(read));
        if place.ty.is_integer() {
            for sym in value.symbols() {
                let holders = self.values.path_holders.entry(sym).or_default();
                holders.extend((holders.len() < MAX_HOLDERS && !holders.contains(&path)).then_some(path));
            }
        }
    }

    fn note_holder(&mut self, var: VarId, value: &Poly) {
        let variable = &self.program.vars[var];
        if let Some(sym) = value.as_sym()
            && !variable.is_temporary()
        {
            self.values.symbols[sym].var.get_or_insert(var);
        }
        if !self.program.is_register(var) {
            for sym in value.symbols() {
                let holders = self.values.holders.entry(sym).or_default();
                if holders.len() < MAX_HOLDERS && !holders.contains(&variable.object) {
                    holders.push(variable.object);
                }
            }
        }
    }
}

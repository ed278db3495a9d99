//! What a reference to a procedure calls.

use super::arguments::{Actual, Convention};
use super::operators::common_shape;
use super::tables;
use super::values::{Operand, Value};
use super::views::View;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role, RoutineId, SymbolId, link_name};
use crate::front::fortran::syntax::{Attributes, Part, alternate_returns};
use crate::ir::{Body, Callee, Expr, ExprKind, Proc, ProcId, Routine, Type};

pub const UNSEEN_FORTRAN: Convention = Convention::Fortran { may_rebind: true };

impl<'a> Lowerer<'a, '_> {
    pub(super) fn call_statement(&mut self, parts: &'a [Part]) -> Lowered<()> {
        let name = &parts[0].name;
        let bound = self.binding(name).cloned();
        match (bound, self.symbols.find(self.scope, name)) {
            (_, found) if parts.len() == 1 => self.reference(found, parts, true),
            (Some(Operand::Stored(_)), _) => self.path(parts),
            (None, Some(id)) if matches!(self.symbols[id].role, Role::Data) => {
                self.variable(id, name).and_then(|view| self.select(view, parts))
            }
            _ => self.undeclared_use(name, None, parts),
        }?;
        alternate_returns(parts).try_for_each(|label| self.may_jump(label))
    }

    /// A call of a subroutine, or a reference to a function.
    pub(super) fn reference(&mut self, found: Option<SymbolId>, parts: &'a [Part], is_call: bool) -> Lowered<Operand> {
        let written: &'a str = &parts[0].name;
        let renamed = found.and_then(|id| self.symbols[id].library_name).filter(|name| tables::is_from_library(name));
        let name = renamed.unwrap_or(written);
        let role = found.map(|id| self.symbols[id].role.clone());
        let (specifics, record) =
            (self.symbols.specifics(self.scope, written), self.symbols.find_record(self.scope, written));
        let may_be_absent =
            matches!(role, Some(Role::Absent)) || found.is_none() && self.symbols.may_be_absent(self.scope, written);
        if parts.len() > 1 || parts[0].lists.len() > 1 {
            return if may_be_absent {
                self.undeclared_use(name, None, parts)
            } else {
                self.unreadable(format!("a part of the result of `{name}`"))
            };
        }
        let list = parts[0].lists.first().map_or(&[][..], Vec::as_slice);
        let mut actuals = self.actuals(list)?;
        if !specifics.is_empty()
            && let Some(result) = self.generic_call(&specifics, actuals.clone(), is_call)?
        {
            return Ok(result);
        }
        if let Some(record) = record.filter(|_| found.is_none() && !is_call) {
            return self.structure(Kind::Record(record), actuals);
        }
        let is_dummy = found.is_some_and(|id| self.symbols[id].attributes.has(Attributes::DUMMY));
        let is_free = !is_dummy && matches!(role, None | Some(Role::Data | Role::Intrinsic));
        let is_defined = self.symbols.externals.contains_key(name);
        let is_users = found.is_some_and(|id| {
            self.symbols[id].attributes.has(Attributes::POINTER)
                || self.definition_of(id).is_some()
                || self.c_proc_of(id).is_some()
        });
        let is_in_c = self.c_procs.contains_key(&link_name(name, None));
        let is_library = !is_dummy && !is_defined && !is_users && !is_in_c && tables::is_from_library(name);
        let is_free = is_free && (is_library || !tables::is_from_library(name));
        if (is_free || is_library) && tables::exists(name, is_call) && !(is_defined && tables::has_effects(name)) {
            if let Some(id) = found.filter(|_| is_free) {
                self.symbols.table[id].role = Role::Intrinsic;
            }
            self.size_messages(name, list, &mut actuals);
            return self.intrinsic(name, actuals, is_call);
        }
        match found {
            _ if may_be_absent && (!is_defined || !is_call) || !specifics.is_empty() => {
                self.missing_call(name, actuals)
            }
            Some(id) => self.specific_call(id, actuals, is_call),
            None => {
                let id = self.implicit_variable(name);
                self.specific_call(id, actuals, is_call)
            }
        }
    }

    /// Calls the specific procedure that fits, if one does.
    pub(super) fn generic_call(
        &mut self,
        specifics: &[SymbolId],
        actuals: Vec<Actual<'a>>,
        is_call: bool,
    ) -> Lowered<Option<Operand>> {
        let mut fitting: Vec<SymbolId> =
            specifics.iter().copied().filter(|&id| self.fits(id, &actuals, false)).collect();
        if fitting.is_empty() {
            fitting = specifics.iter().copied().filter(|&id| self.fits(id, &actuals, true)).collect();
        }
        let is_certain = actuals
            .iter()
            .all(|actual| actual.operand.kind() != Kind::Unknown || matches!(actual.operand, Operand::Procedure(_)));
        match fitting[..] {
            [] => Ok(None),
            [only] if is_certain && self.symbols.interface_of(only).is_some() => {
                self.specific_call(only, actuals, is_call).map(Some)
            }
            _ => {
                let pointers: Vec<Expr> =
                    fitting.iter().map(|&id| self.procedure_pointer(id)).collect::<Lowered<_>>()?;
                let callee = Callee::Indirect(Expr::new(ExprKind::Unknown(pointers), Type::Pointer));
                self.unseen_call(callee, UNSEEN_FORTRAN, actuals).map(Some)
            }
        }
    }

    pub(super) fn fits(&self, specific: SymbolId, actuals: &[Actual], by_element: bool) -> bool {
        let Some(id) = self.symbols.interface_of(specific) else { return true };
        let (routine, Some(matched)) = (&self.symbols.routines[id], self.matched(id, actuals)) else { return false };
        let fits = |(dummy, actual): (&Option<SymbolId>, Option<&Operand>)| match (*dummy, actual) {
            (Some(dummy), None) => self.symbols[dummy].attributes.has(Attributes::OPTIONAL),
            (Some(dummy), Some(actual)) if actual.kind() != Kind::Unknown => {
                let has_rank = by_element || actual.shape().len() == self.symbols[dummy].dimensions.len();
                has_rank && self.symbols.is_compatible(actual.kind(), self.symbols.kind_of(dummy))
            }
            _ => true,
        };
        (!by_element || routine.header.attributes.has(Attributes::ELEMENTAL))
            && routine.dummies.iter().zip(matched).all(fits)
    }

    /// The definition that a procedure's name leads to from here.
    pub(super) fn definition_of(&self, id: SymbolId) -> Option<RoutineId> {
        let symbol = &self.symbols[id];
        match symbol.role {
            Role::Procedure(routine) => Some(routine),
            _ if symbol.attributes.has(Attributes::DUMMY | Attributes::POINTER)
                || matches!(symbol.role, Role::Absent) =>
            {
                None
            }
            _ => {
                let file_of = |routine: RoutineId| self.symbols.scopes[self.symbols.routines[routine].scope].file;
                self.symbols.nearest(
                    self.symbols.scopes[self.scope].file,
                    self.symbols.linked.get(&self.symbols.link_name_of(id))?,
                    file_of,
                )
            }
        }
    }

    pub(super) fn specific_call(&mut self, id: SymbolId, actuals: Vec<Actual<'a>>, is_call: bool) -> Lowered<Operand> {
        if matches!(self.symbols[id].role, Role::Data) && !self.symbols[id].attributes.has(Attributes::RESULT) {
            self.symbols.table[id].role = Role::External(None);
        }
        let (definition, interface) = (self.definition_of(id), self.symbols.interface_of(id));
        // With a user's procedure of its name, which of the two the compiler calls depends on its flags.
        let is_ambiguous = interface.is_none()
            && !self.symbols[id].attributes.has(Attributes::EXTERNAL)
            && tables::exists(self.symbols[id].name, is_call);
        let kind = interface
            .and_then(|routine| self.symbols.routines[routine].result)
            .map_or(self.symbols.kind_of(id), |result| self.symbols.kind_of(result));
        let is_usable = |routine: &RoutineId| {
            let found = &self.symbols.routines[*routine];
            let agrees = found
                .result
                .map_or(is_call, |result| !is_call && self.symbols.is_compatible(kind, self.symbols.kind_of(result)));
            agrees && !is_ambiguous && !self.known.unreadable.contains_key(&found.master)
        };
        if let Some(routine) = definition.filter(is_usable)
            && let Some(matched) = self
                .matched(interface.unwrap_or(routine), &actuals)
                .filter(|matched| matched.len() == self.symbols.routines[routine].dummies.len())
        {
            let matched = matched.into_iter().map(Option::<&Operand>::cloned).collect();
            return self.known_call(routine, matched);
        }
        let (callee, convention) = self.outside_callee(id, definition, &actuals)?;
        // An undeclared function may be an intrinsic that the tables lack, and then give an array.
        let may_be_intrinsic = !is_call && definition.is_none() && self.symbols[id].is_implicit;
        if may_be_intrinsic && actuals.iter().any(|actual| !actual.operand.shape().is_empty()) {
            return self.unseen_call(callee, convention, actuals);
        }
        let result = interface.and_then(|routine| self.symbols.routines[routine].result);
        let is_plain = kind.ir() != Type::Aggregate
            && result.is_none_or(|result| {
                self.symbols[result].dimensions.is_empty() && !self.symbols[result].has_descriptor()
            });
        let place = (!is_call).then(|| {
            self.temporary(if is_plain {
                kind.ir()
            } else if matches!(kind, Kind::Record(_)) {
                Type::Aggregate
            } else {
                Type::Pointer
            })
        });
        let is_elemental = interface
            .is_some_and(|routine| self.symbols.routines[routine].header.attributes.has(Attributes::ELEMENTAL));
        let shape = common_shape(actuals.iter().filter(|_| is_elemental).map(|actual| actual.operand.shape()));
        self.outside_call(callee, convention, interface, actuals, place.clone())?;
        Ok(self.call_result(result, place, kind, shape))
    }

    /// What a call reaches if it cannot be matched with the statements of a Fortran procedure.
    fn outside_callee(
        &mut self,
        id: SymbolId,
        definition: Option<RoutineId>,
        actuals: &[Actual],
    ) -> Lowered<(Callee, Convention)> {
        let (name, interface) = (self.symbols[id].name, self.symbols.interface_of(id));
        let fortran = Convention::Fortran { may_rebind: interface.is_some() };
        if definition.is_some() || self.symbols[id].attributes.has(Attributes::DUMMY | Attributes::POINTER) {
            let pointer = self.procedure_pointer(id)?;
            // An unreadable procedure is still called by name, so that a reason can name it.
            let callee = match definition.map(|routine| self.symbols.routines[routine].master) {
                Some(master) if self.known.unreadable.contains_key(&master) => Callee::Procedure(self.procs[&master]),
                _ => Callee::Indirect(pointer),
            };
            return Ok((callee, fortran));
        }
        if ["loc", "c_loc"].contains(&name) {
            self.seen.library_holds_addresses = true;
            if let Some(Actual { operand: Operand::Stored(view), .. }) = actuals.first() {
                self.seen.measured.extend(self.symbols[view.variable].placement.map(|(cluster, _)| cluster));
            }
            return Ok((Callee::Procedure(self.outside_proc(name, Body::Missing)), Convention::KeepsAddresses));
        }
        let takes_descriptors = interface.is_some_and(|routine| self.takes_descriptors(routine));
        Ok(match (self.c_proc_of(id), self.declared_routine(name, actuals)) {
            (Some(proc), _) => (Callee::Procedure(proc), Convention::KeepsAddresses),
            (_, Some(routine)) if !takes_descriptors => (Callee::Library(routine), Convention::KeepsAddresses),
            _ => (Callee::Procedure(self.outside_proc(name, Body::Missing)), fortran),
        })
    }

    pub(super) fn procedure_pointer(&mut self, id: SymbolId) -> Lowered<Expr> {
        if self.symbols[id].attributes.has(Attributes::DUMMY | Attributes::POINTER) {
            let view = self.variable(id, self.symbols[id].name)?;
            return Ok(view.address());
        }
        let own = self.definition_of(id).map(|routine| self.procs[&self.symbols.routines[routine].master]);
        let proc = own
            .or_else(|| self.c_proc_of(id))
            .unwrap_or_else(|| self.outside_proc(self.symbols[id].name, Body::Missing));
        Ok(Expr::new(ExprKind::Procedure(proc), Type::Pointer))
    }

    fn outside_proc(&mut self, name: &str, body: Body) -> ProcId {
        let key = (name.to_owned(), matches!(body, Body::Missing));
        let name = self.spelled(name);
        *self.outside.entry(key).or_insert_with(|| self.program.procs.push(Proc { name, body, ..Proc::default() }))
    }

    /// Calls code of which not even the interface is known. Its result may point anywhere outside.
    pub(super) fn unseen_call(
        &mut self,
        callee: Callee,
        convention: Convention,
        actuals: Vec<Actual>,
    ) -> Lowered<Operand> {
        let result = self.temporary(Type::Pointer);
        self.outside_call(callee, convention, None, actuals, Some(result.clone()))?;
        Ok(Operand::Computed(Value::scalar(Expr::load(result), Kind::Unknown)))
    }

    pub(super) fn missing_call(&mut self, name: &str, actuals: Vec<Actual>) -> Lowered<Operand> {
        // An external procedure of this name may be the one that is meant.
        for routine in self.symbols.externals.get(name).into_iter().flatten() {
            self.program.procs[self.procs[&self.symbols.routines[*routine].master]].address_taken = true;
        }
        if let Some(routine) =
            self.declared_routine(name, &actuals).filter(|_| !self.symbols.externals.contains_key(name))
        {
            return self.unseen_call(Callee::Library(routine), Convention::KeepsAddresses, actuals);
        }
        let proc = self.outside_proc(name, Body::Missing);
        let is_operator = !name.starts_with(char::is_alphabetic);
        self.program.procs[proc].is_unresolved |= is_operator || !self.symbols.specifics(self.scope, name).is_empty();
        self.unseen_call(Callee::Procedure(proc), UNSEEN_FORTRAN, actuals)
    }

    /// What the user says of an outside routine, which counts its arguments by position.
    fn declared_routine(&self, name: &str, actuals: &[Actual]) -> Option<&'static Routine> {
        let routine = self.declared.iter().map(|entry| entry.0).find(|routine| routine.name.eq_ignore_ascii_case(name));
        routine.filter(|_| actuals.iter().all(|actual| actual.keyword.is_none()))
    }

    fn takes_descriptors(&self, routine: RoutineId) -> bool {
        self.symbols.routines[routine].dummies.iter().flatten().any(|&dummy| self.symbols[dummy].has_descriptor())
    }

    /// Stands for what the compiler's own code does to some records.
    pub(super) fn runtime_call(&mut self, what: &str, actuals: Vec<Actual>, may_rebind: bool) -> Lowered<()> {
        let callee = Callee::Procedure(self.outside_proc(what, Body::System));
        self.outside_call(callee, Convention::Fortran { may_rebind }, None, actuals, None)
    }

    /// The same for code that gets the pointers in some values.
    pub(super) fn hand_over(&mut self, what: &str, values: Vec<Expr>) {
        let callee = Callee::Procedure(self.outside_proc(what, Body::System));
        self.emit_call(callee, values, None);
    }

    pub(super) fn all_actuals(&mut self, own: Option<View>, parts: &'a [Part]) -> Lowered<Vec<Actual<'a>>> {
        let mut actuals: Vec<Actual> = own.map(|view| Actual::positional(Operand::Stored(view))).into_iter().collect();
        for list in parts.iter().flat_map(|part| &part.lists) {
            actuals.extend(self.actuals(list)?);
        }
        Ok(actuals)
    }

    /// A use of something whose declaration or type is not known: it may read and write anything that it can reach.
    pub(super) fn undeclared_use(&mut self, name: &str, own: Option<View>, parts: &'a [Part]) -> Lowered<Operand> {
        if own.is_none() && tables::is_from_library(name) && parts.len() == 1 && parts[0].lists.is_empty() {
            self.host_only("code with a library's constants");
            return Ok(Operand::Computed(self.opaque(self.symbols.integer())));
        }
        let is_absent =
            self.symbols.find(self.scope, name).is_none_or(|id| matches!(self.symbols[id].role, Role::Absent));
        let is_foreign = is_absent && own.is_none() && self.symbols.lacks_module;
        let actuals = self.all_actuals(own, parts)?;
        let callee = Callee::Procedure(self.outside_proc(name, Body::Undeclared));
        let result = self.unseen_call(callee, UNSEEN_FORTRAN, actuals)?;
        // The missing module may have the variable from a given one, or in COMMON.
        if is_foreign {
            self.missing_call(name, Vec::new())?;
        }
        Ok(result)
    }

    /// Hands a value to something whose declaration is not known.
    pub(super) fn undeclared_use_of(&mut self, operand: Operand) -> Lowered<()> {
        self.runtime_call("an assignment to a variable of unknown type", vec![Actual::positional(operand)], false)
    }
}

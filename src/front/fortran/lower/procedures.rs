//! Whole procedures: their parameters, the start of their variables' lives, and their results.

use rustc_hash::FxHashMap;

use super::allocation::{REALLOCATION, unallocated};
use super::arguments::Actual;
use super::classes::Class;
use super::tables::library;
use super::values::Operand;
use super::{Body, Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role, RoutineId, ScopeId, SymbolId};
use crate::front::fortran::syntax::{Attributes, Problem, Statement, UnitKind};
use crate::front::fortran::text::Location;
use crate::ir::{self, BinaryOp, Expr, Proc, StmtKind, Type, Unit};
use crate::source::Span;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn is_main(&self, routine: RoutineId) -> bool {
        self.symbols.routines[routine].unit.header.kind == UnitKind::Program
    }

    pub(super) fn lower_procedures(&mut self) {
        let is_defined =
            |id: &RoutineId| self.symbols.routines[*id].master == *id && !self.symbols.routines[*id].is_interface;
        let routines: Vec<RoutineId> = self.symbols.routines.ids().filter(is_defined).collect();
        routines.iter().for_each(|&routine| self.add_procedure(routine));
        // A host and its internal procedures share variables, so they are readable only together.
        let mut families: FxHashMap<RoutineId, Problem> = FxHashMap::default();
        for &routine in &routines {
            if let Err(problem) = self.lower_procedure(routine) {
                self.give_up_on(routine, &problem);
                families.entry(self.head_of(routine)).or_insert(problem);
            }
        }
        for routine in routines {
            self.seen.unreadable.extend(families.get(&self.head_of(routine)).map(|problem| (routine, problem.clone())));
        }
        self.link();
    }

    /// The procedure or main program that a routine is, or is contained in.
    fn head_of(&self, routine: RoutineId) -> RoutineId {
        self.symbols
            .chain(self.symbols.routines[routine].scope)
            .filter_map(|scope| scope.routine)
            .last()
            .unwrap_or(routine)
    }

    fn add_procedure(&mut self, id: RoutineId) {
        let routine = &self.symbols.routines[id];
        let (file, name) = (self.file_of(routine.scope), &routine.header.name);
        let span = file.span(routine.unit.at);
        let unit = self.program.units.push(Unit {
            clashing_macro: file.macros.clashing.clone(),
            lost_macro_names: (file.macros.lost_names && std::ptr::eq(routine.unit, &file.units[0]))
                .then_some(Span { file: file.ids[0], line: 1 }),
            ..Unit::default()
        });
        // gfortran refuses `routine` in a procedure that has the name of a generic interface.
        let is_generic = self.symbols.chain(routine.scope).any(|scope| scope.generics.contains_key(name.as_str()));
        let takes_directive =
            !is_generic && routine.entries.len() == 1 && routine.unit.at.file == 0 && file.macros.clashing.is_none();
        let proc = Proc {
            name: file.spelling(name).unwrap_or(if name.is_empty() { "main" } else { name }).into(),
            span,
            unit,
            is_main: self.is_main(id),
            is_elemental: routine.header.attributes.has(Attributes::ELEMENTAL),
            exported: routine.entries.iter().any(|&entry| self.symbols.routines[entry].is_exported),
            is_external: self.symbols.scopes[routine.scope].host.is_none(),
            outline: routine.unit.outline.as_slice().into(),
            directive_line: routine.unit.directive_line.filter(|_| takes_directive),
            is_user_routine: routine.unit.is_user_routine,
            ..Proc::default()
        };
        self.procs.insert(id, self.program.procs.push(proc));
    }

    /// The dummies of a procedure and of its entries, each once.
    pub(super) fn all_dummies(&self, master: RoutineId) -> Vec<SymbolId> {
        let (entries, mut all) = (&self.symbols.routines[master].entries, Vec::new());
        for &dummy in entries.iter().flat_map(|&entry| &self.symbols.routines[entry].dummies).flatten() {
            all.extend((!all.contains(&dummy)).then_some(dummy));
        }
        all
    }

    fn lower_procedure(&mut self, id: RoutineId) -> Lowered<()> {
        let (unit, proc) = (self.symbols.routines[id].unit, self.procs[&id]);
        self.scope = self.symbols.routines[id].scope;
        self.body = Body { routine: id, proc, ..Body::default() };
        let inherited = self.symbols.chain(self.scope).find_map(|scope| scope.problem.clone());
        if let Some(problem) = self.known.unreadable.get(&id).cloned().or(inherited) {
            return Err(problem);
        }
        for &label in unit.body.iter().flat_map(|statement| &statement.jumps) {
            *self.body.jump_counts.entry(label).or_default() += 1;
        }
        let mut params: Vec<_> =
            self.all_dummies(id).into_iter().flat_map(|dummy| self.params_of(dummy).to_vec()).collect();
        self.body.open.at = unit.at;
        let mut root = self.block(|this| {
            this.begin_lives(this.scope)?;
            this.other_body()?;
            params.extend(this.dispatch_entries()?);
            this.statements(&unit.body, false)?;
            let has_results = this.symbols.routines[id].result.is_some()
                || !this.finalized_in(this.scope).is_empty()
                || this.all_dummies(id).iter().any(|&dummy| this.is_static(dummy));
            if has_results {
                this.emit_return()?;
            }
            Ok(())
        })?;
        // The declarations are no statements of their own.
        if self.symbols.scopes[self.scope].uses_ieee {
            self.host_only("a procedure that uses an IEEE module");
        }
        root.host_only = self.body.open.host_only;
        if let Some(label) = self.body.jump_counts.keys().filter(|label| !self.body.placed_labels.contains(label)).min()
        {
            return self.unreadable(format!("a jump to the missing label {label}"));
        }
        let attributes = unit.header.attributes;
        let is_pure = attributes.has(Attributes::PURE | Attributes::ELEMENTAL) && !attributes.has(Attributes::IMPURE);
        // The compiler allows no directive that runs in a pure procedure.
        if is_pure || self.file_of(self.scope).macros.clashing.is_some() {
            root.close_sites();
        }
        let root = self.program.add_statements(proc, None, root);
        if let Some(jump) = self.program.jump_into_loop(root) {
            let at = Location { file: 0, line: self.program.stmts[jump].span.line };
            self.program.discard_statements(root);
            return Err(Problem { at, cause: "a jump into the middle of a loop".into() });
        }
        let tests = self
            .program
            .subtree(root)
            .filter(|(_, stmt)| matches!(stmt.kind, StmtKind::If(_)) && stmt.host_only == Some(REALLOCATION));
        let tests: Vec<_> = tests.map(|(id, _)| id).collect();
        self.program.reallocations.extend(tests);
        let result = self.symbols.routines[id].result.map(|result| self.result_type(result));
        let found = &mut self.program.procs[proc];
        (found.body, found.params, found.result) = (ir::Body::Statements(root), params, result);
        self.list_names()
    }

    /// Emits the jumps to the ENTRY statements, and returns the parameter that chooses among them.
    fn dispatch_entries(&mut self) -> Lowered<Option<ir::VarId>> {
        let entries = self.symbols.routines[self.body.routine].entries.clone();
        if entries.len() == 1 {
            return Ok(None);
        }
        let results: Vec<SymbolId> = entries.iter().filter_map(|&entry| self.symbols.routines[entry].result).collect();
        if results.iter().any(|&result| self.symbols.kind_of(result) != self.symbols.kind_of(results[0])) {
            return self.unreadable("entries whose results have different types");
        }
        // The results of all entries are one variable.
        for &result in results.iter().skip(1) {
            self.symbols.scopes[self.scope].names.insert(self.symbols.table[result].name, results[0]);
        }
        let choice = self.unnamed(Type::LONG);
        for number in 1..entries.len() {
            let label = self.new_label();
            self.body.entries.insert(0, label);
            self.jump_if(
                Expr::binary(BinaryOp::Equal, Expr::load(self.place_of(choice)), Expr::int(number as i64), Type::Bool),
                label,
            )?;
        }
        Ok(Some(choice))
    }

    /// Starts the lives of a scope's variables: works out their bounds, and copies in the captured dummies.
    fn begin_lives(&mut self, scope: ScopeId) -> Lowered<()> {
        let is_variable = |id: &SymbolId| {
            let symbol = &self.symbols[*id];
            (matches!(symbol.role, Role::Data) || symbol.attributes.has(Attributes::DUMMY))
                && !symbol.attributes.has(Attributes::PARAMETER)
                && !symbol.name.starts_with('/')
        };
        let own: Vec<SymbolId> = self.symbols.scopes[scope].own.iter().copied().filter(is_variable).collect();
        for &id in &own {
            if !self.symbols[id].attributes.has(Attributes::DUMMY) || !self.is_static(id) {
                continue;
            }
            for (&cell, &param) in self.cells_of(id).iter().zip(self.params_of(id).iter()) {
                self.assign(self.place_of(cell), Expr::load(self.place_of(param)));
            }
        }
        own.into_iter().try_for_each(|id| self.begin_life(id))?;
        let mut lengths = self.symbols.scopes[scope].lengths.clone();
        lengths.retain(|length| self.symbols.evaluate(scope, length).is_none());
        lengths.into_iter().try_for_each(|length| self.consume_term(length))
    }

    /// The variables of a scope that may be finalized when it ends.
    fn finalized_in(&self, scope: ScopeId) -> Vec<SymbolId> {
        let ends_here = |id: SymbolId| {
            self.is_variable(id)
                && !self.lasts(id)
                && !self.symbols[id].attributes.has(Attributes::DUMMY | Attributes::RESULT | Attributes::POINTER)
        };
        self.symbols.scopes[scope]
            .own
            .iter()
            .copied()
            .filter(|&id| ends_here(id) && self.may_be_finalized(id))
            .collect()
    }

    fn end_lives(&mut self, scope: ScopeId) -> Lowered<()> {
        for id in self.finalized_in(scope) {
            let view = self.within(scope, |this| this.variable(id, this.symbols[id].name))?;
            self.finalize(&view)?;
        }
        Ok(())
    }

    fn begin_life(&mut self, id: SymbolId) -> Lowered<()> {
        let (class, attributes, name) = (self.class_of(id), self.symbols[id].attributes, self.symbols[id].name);
        let storage = self.storage_of(id, name)?;
        let is_local = !attributes.has(Attributes::DUMMY);
        let may_have_address =
            class == Class::Inline || self.known.passed.contains(&id) || attributes.has(Attributes::TARGET);
        if is_local
            && !self.is_static(id)
            && (may_have_address || self.scope != self.symbols.routines[self.body.routine].scope)
        {
            self.emit(StmtKind::Declare(storage.vars[0]), Vec::new());
        }
        if self.is_large_local(id) {
            self.program.large_local.get_or_insert(self.program.procs[self.body.proc].span);
        }
        let is_automatic = !self.is_static(id) || self.known.captured.contains(&id) && !self.is_saved(id);
        if is_local && is_automatic && attributes.has(Attributes::ALLOCATABLE) {
            let values = unallocated(self.symbols[id].dimensions.len(), false);
            storage.vars.iter().zip(values).for_each(|(&cell, value)| self.assign(self.place_of(cell), value));
        }
        if is_local && class == Class::Address {
            let size = self.program.vars[storage.vars[0]].bounds.as_ref().and_then(|bounds| bounds.size.clone());
            self.emit_call(library("allocate"), size.into_iter().collect(), Some(self.place_of(storage.vars[0])));
        }
        if is_local {
            return self.initialize(id);
        }
        if !attributes.has(Attributes::INTENT_OUT) || attributes.has(Attributes::POINTER) {
            return Ok(());
        }
        let view = self.variable(id, name)?;
        if self.owns_storage(&view) || view.kind == Kind::Unknown {
            self.runtime_call("the release of a derived type", vec![Actual::positional(Operand::Stored(view))], true)?;
        } else if class == Class::Descriptor {
            self.free(&view);
        } else if matches!(view.kind, Kind::Record(_)) {
            self.overwrite(&view)?;
        }
        Ok(())
    }

    pub(super) fn block_construct(&mut self, scope: Option<ScopeId>, body: &'a [Statement]) -> Lowered<()> {
        let Some(scope) = scope.filter(|&scope| self.symbols.scopes[scope].problem.is_none()) else {
            return self.unreadable("this BLOCK");
        };
        let (outer, start) = (std::mem::replace(&mut self.scope, scope), self.next_position());
        let names: Vec<&str> = self.symbols.scopes[scope].names.keys().copied().collect();
        // Bindings are looked up first, so the names that hide one cannot be followed.
        if self.body.bindings.iter().any(|(bound, _)| names.contains(bound)) {
            return self.unreadable("a BLOCK that hides an ASSOCIATE name");
        }
        if !self.finalized_in(scope).is_empty() && body.iter().any(Statement::may_jump) {
            return self.unreadable("a jump in a BLOCK whose variables are finalized");
        }
        let mut block = self.block(|this| {
            this.begin_lives(scope)?;
            this.statements(body, false)?;
            this.end_lives(scope)
        })?;
        let is_imported = names.len() > self.symbols.scopes[scope].own.len();
        // A directive in there could name the wrong variable.
        if is_imported || names.iter().any(|name| self.symbols.find(outer, name).is_some()) {
            block.close_sites();
        }
        let end = self.next_position();
        for var in self.own_vars(scope)? {
            self.program.vars[var].scope = start..end;
            self.program.procs[self.body.proc].locals.push(var);
        }
        self.scope = outer;
        self.body.open.drafts.push(block);
        Ok(())
    }

    /// The type of what a function hands back: its value, its storage or a pointer to that.
    pub(super) fn result_type(&self, result: SymbolId) -> Type {
        match self.class_of(result) {
            Class::Value => self.symbols.kind_of(result).ir(),
            Class::Inline => Type::Aggregate,
            _ => Type::Pointer,
        }
    }

    pub(super) fn emit_return(&mut self) -> Lowered<()> {
        self.end_lives(self.symbols.routines[self.body.routine].scope)?;
        let mut captured = self.all_dummies(self.body.routine);
        captured.retain(|&dummy| self.is_static(dummy));
        for dummy in captured {
            for (&cell, &param) in self.cells_of(dummy).iter().zip(self.params_of(dummy).iter()) {
                if self.program.vars[param].is_output {
                    self.assign(self.place_of(param), Expr::load(self.place_of(cell)));
                }
            }
        }
        let result = self.symbols.routines[self.body.routine].result.map(|result| self.cells_of(result)[0]);
        self.emit(StmtKind::Return(result.map(|var| Expr::load(self.place_of(var)))), Vec::new());
        Ok(())
    }
}

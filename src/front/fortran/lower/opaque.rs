//! Procedures that could not be read. Anything that one may name may be read, changed or called behind genacc's back.

use bstr::ByteSlice;

use super::values::unknown_pointer;
use super::{Lowerer, tables};
use crate::front::fortran::symbols::{Role, RoutineId, SymbolId};
use crate::front::fortran::syntax::{Attributes, Problem, Unit, is_operator};
use crate::front::fortran::text::words;
use crate::ir::{Body, Call, Callee, Draft, Proc, Routine, SideEffect, StmtKind};

impl Lowerer<'_, '_> {
    pub(super) fn give_up_on(&mut self, id: RoutineId, problem: &Problem) {
        let unit = self.symbols.routines[id].unit;
        self.scope = self.symbols.routines[id].scope;
        self.expose_visible_names(unit);
        self.expose_generics(unit);
        self.expose_externals(unit);
        self.expose_common_blocks(unit);
        self.keep_lasting_calls(id);
        let file = self.file_of(self.scope);
        let is_located = (problem.at.file as usize) < file.ids.len() && problem.at.line > 0;
        let at = file.span(if is_located { problem.at } else { unit.at });
        let loops = unit.loops.iter().map(|&at| file.span(at)).collect();
        self.program.procs[self.procs[&id]].body = Body::Opaque { cause: problem.cause.clone(), at, loops };
    }

    /// Some library calls bear on loops anywhere in the program. A stand-in makes those that a procedure's text holds.
    fn keep_lasting_calls(&mut self, id: RoutineId) {
        let unit = self.symbols.routines[id].unit;
        let called = unit.text.split_str("call").skip(1).filter_map(|rest| words(rest).next());
        let is_asynchronous = may_name(unit, "asynchronous=").then(|| "asynchronous-transfer".to_owned());
        let lasts = |routine: &&Routine| {
            matches!(routine.effect, SideEffect::Background | SideEffect::Handler | SideEffect::FloatingEnvironment)
        };
        let named = called.chain(is_asynchronous).filter_map(|name| tables::routine(&name));
        let routines: Vec<&Routine> = named.map(|own| own.unmodelled.as_deref().unwrap_or(own)).filter(lasts).collect();
        if routines.is_empty() {
            return;
        }
        self.seen.library_holds_addresses = true;
        let Proc { ref name, span, unit, .. } = self.program.procs[self.procs[&id]];
        let stand_in = Proc { name: name.clone(), span, unit, address_taken: true, ..Proc::default() };
        let proc = self.program.procs.push(stand_in);
        let call = |routine| {
            let (callee, args) = (Callee::Library(routine), vec![unknown_pointer()]);
            let call = Call { callee, args, result: None, lends_places: false };
            Draft::new(StmtKind::Call(call.into()), span, 0..0, Vec::new())
        };
        let root = Draft::new(StmtKind::Block, span, 0..0, routines.into_iter().map(call).collect());
        self.program.procs[proc].body = Body::Statements(self.program.add_statements(proc, None, root));
    }

    fn expose_visible_names(&mut self, unit: &Unit) {
        let named = self.symbols.visible(self.scope).into_iter().filter(|(name, _)| may_name(unit, name));
        let mut named: Vec<SymbolId> = named.map(|(_, id)| id).collect();
        // A group may be listed by several statements.
        if named.iter().any(|&id| matches!(self.symbols[id].role, Role::Namelist(_))) {
            let is_member = |id: &SymbolId| self.symbols[*id].attributes.has(Attributes::IN_NAMELIST);
            named.extend(self.symbols.table.ids().filter(is_member));
        }
        for id in named {
            self.expose_procedure(id);
            let symbol = &self.symbols[id];
            if matches!(symbol.role, Role::Data) && (symbol.scope != self.scope || symbol.placement.is_some()) {
                for &cell in self.cells_of(id).iter() {
                    self.program.objects[self.program.vars[cell].object].leaked = true;
                }
            }
        }
    }

    fn expose_generics(&mut self, unit: &Unit) {
        let generics = self.symbols.chain(self.scope).flat_map(|scope| &scope.generics);
        let used = generics.filter(|(name, _)| is_operator(name) || may_name(unit, name));
        let specifics: Vec<SymbolId> = used.flat_map(|(_, specifics)| specifics).copied().collect();
        for specific in specifics {
            self.expose_procedure(specific);
        }
    }

    fn expose_externals(&mut self, unit: &Unit) {
        let in_fortran =
            self.symbols.externals.iter().filter(|(name, _)| **name != unit.header.name && may_name(unit, name));
        let in_fortran =
            in_fortran.flat_map(|(_, all)| all).map(|&routine| self.procs[&self.symbols.routines[routine].master]);
        let in_c =
            self.c_procs.iter().filter(|(name, _)| may_name(unit, &name.trim_end_matches('_').to_ascii_lowercase()));
        for proc in in_fortran.chain(in_c.map(|(_, &proc)| proc)) {
            self.program.procs[proc].address_taken = true;
        }
    }

    fn expose_common_blocks(&mut self, unit: &Unit) {
        for cluster in self.symbols.clusters.ids() {
            let Some(block) = self.symbols.clusters[cluster].block else { continue };
            // A COMMON statement may be the one that could not be read.
            let is_written = || may_name(unit, "common") && (block.is_empty() || may_name(unit, &format!("/{block}/")));
            if self.symbols.declares_common(self.scope, block) || is_written() {
                let object = self.c_object_of_block(cluster).unwrap_or_else(|| self.cluster_object(cluster));
                self.program.objects[object].leaked = true;
            }
        }
    }
}

/// A unit's text has no blanks, so a name may start anywhere in it.
fn may_name(unit: &Unit, name: &str) -> bool {
    unit.text.contains_str(name)
}

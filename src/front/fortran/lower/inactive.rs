//! What code that only another build has may use.
//!
//! Each of its words is looked up in the scope. That build may also have other USE and COMMON statements, and other
//! procedures, so a word that is not declared here stands for all that any module or block calls so.
//! Code that another build leaves out goes under an `If` on a constant without a name, as in C.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Actual;
use super::values::Operand;
use super::views::View;
use super::{Lowered, Lowerer, tables};
use crate::front::fortran::symbols::{Kind, Role, SymbolId, link_name};
use crate::front::fortran::syntax::{Action, Attributes, LeftOut, Statement, is_operator};
use crate::front::fortran::text::{InactiveSource, Location};
use crate::front::fortran::usage::Base;
use crate::ir::{Constant, Expr, ExprKind, ProcId, StmtKind, Type, UnaryOp, VarId};

/// What a procedure could name if it had other declarations.
#[derive(Default)]
pub struct OutsideNames<'a> {
    /// The variables of modules, and the members of COMMON by their blocks' names.
    variables: FxHashMap<&'a str, Vec<SymbolId>>,
    blocks: FxHashMap<&'a str, Vec<SymbolId>>,
    procedures: FxHashMap<&'a str, Vec<ProcId>>,
    /// The words of each procedure that only another build has.
    bodies: FxHashMap<&'a str, Vec<&'a [String]>>,
}

#[derive(Default)]
struct Uses {
    vars: Vec<VarId>,
    procs: Vec<ProcId>,
    assigned: Vec<VarId>,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn inactive(&mut self, code: &'a LeftOut) -> Lowered<()> {
        let may_assign = |name: &String| code.may_change_any || code.assigned.contains(name);
        let Uses { vars, procs, assigned } = self.uses_of(&code.names, &may_assign)?;
        for names in &code.references {
            self.note_overlapping_arguments(names)?;
        }
        let is_in_construct = !self.body.constructs.is_empty() && code.source != InactiveSource::Operand;
        if vars.is_empty() && procs.is_empty() && !is_in_construct {
            self.emit(StmtKind::Block, Vec::new());
            return Ok(());
        }
        self.emit(StmtKind::Inactive { vars, procs, assigned }, Vec::new());
        // The room then belongs to a block around it, whose directives every build has.
        if code.source != InactiveSource::Branch {
            self.emit(StmtKind::Block, Vec::new());
        }
        Ok(())
    }

    /// Old code passes one array twice, whatever the standard says. Its callees cannot count on separate arguments.
    fn note_overlapping_arguments(&mut self, names: &'a [String]) -> Lowered<()> {
        let mut seen = FxHashSet::default();
        for name in names.iter().filter(|&name| !seen.insert(name)) {
            if self.view_named(name)?.is_some_and(|view| !view.axes.is_empty() || matches!(view.kind, Kind::Record(_)))
            {
                let callees = self.uses_of(names, &|_| false)?.procs;
                self.may_get_overlapping.extend(callees);
                break;
            }
        }
        Ok(())
    }

    /// Lets the scalars that such code sets change, and the pointers that it sets point anywhere.
    pub(super) fn after_inactive(&mut self, code: &'a LeftOut, at: Location) -> Lowered<()> {
        let (mut scalars, mut moved) = (Vec::new(), Vec::new());
        for name in distinct(&code.names) {
            let Some(view) = self.view_named(name)? else { continue };
            let has_pointers = view.descriptor.is_some() || self.holds_pointers(view.kind);
            let is_scalar = view.axes.is_empty() && view.place.ty.is_integer();
            if code.moves_storage && (has_pointers || view.key.base == Base::Targets) {
                moved.push(Actual::positional(Operand::Stored(view)));
            } else if is_scalar && code.assigned.contains(name) {
                scalars.push(view);
            }
        }
        if scalars.is_empty() && moved.is_empty() {
            return Ok(());
        }
        let draft = self.as_statement(at, |this| {
            scalars.iter().try_for_each(|view| this.overwrite(view))?;
            if moved.is_empty() { Ok(()) } else { this.runtime_call("another build's allocation", moved, true) }
        })?;
        self.body.open.drafts.push(draft);
        Ok(())
    }

    /// How many statements lie in one branch of an `#if` that starts inside the current procedure and branch.
    pub(super) fn optional_length(&self, statements: &[Statement]) -> usize {
        let start = self.body.branch_line.max(self.symbols.routines[self.body.routine].unit.at.line);
        let is_inside = |statement: &&Statement| {
            statement.site.group > start
                && statement.site.group == statements[0].site.group
                && !matches!(statement.action, Action::Inactive(_) | Action::Entry(_))
        };
        statements.iter().take_while(is_inside).count()
    }

    pub(super) fn optional(&mut self, statements: &'a [Statement], ends_loop: bool) -> Lowered<()> {
        let is_left_out =
            Expr::new(ExprKind::Constant(self.program.constants.push(Constant::new("#if", 0))), Type::INT);
        let outer = std::mem::replace(&mut self.body.branch_line, statements[0].site.group);
        let draft = self.as_statement(statements[0].at, |this| {
            let is_built = Expr::unary(UnaryOp::Not, is_left_out, Type::Bool);
            this.emit_if(is_built, |this| this.statements(statements, ends_loop), |_| Ok(()))
        })?;
        self.body.branch_line = outer;
        self.body.open.drafts.push(draft);
        Ok(())
    }

    /// Stands for the body that another build gives the current procedure.
    pub(super) fn other_body(&mut self) -> Lowered<()> {
        let header = self.symbols.routines[self.body.routine].header;
        let Some(bodies) = self.file_of(self.scope).other_bodies.get(&header.name) else { return Ok(()) };
        for names in bodies.iter().map(|words| &words[..]).chain([&header.dummies[..]]) {
            let Uses { vars, mut procs, assigned } = self.uses_of(names, &|_| false)?;
            procs.retain(|&proc| proc != self.body.proc);
            self.emit(StmtKind::Inactive { vars, procs, assigned }, Vec::new());
        }
        Ok(())
    }

    fn view_named(&mut self, name: &'a str) -> Lowered<Option<View>> {
        if let Some(bound) = self.binding(name) {
            return Ok(if let Operand::Stored(view) = bound { Some(view.clone()) } else { None });
        }
        let found = self.symbols.find(self.scope, name).filter(|&id| self.is_variable(id));
        found.map(|id| self.variable(id, name)).transpose()
    }

    fn uses_of(&mut self, names: &'a [String], may_assign: &dyn Fn(&String) -> bool) -> Lowered<Uses> {
        let (outside, mut uses) = (self.outside_names(), Uses::default());
        // The words of the procedures that it reaches mean nothing in this scope, unless those are internal.
        let (mut texts, mut reached) = (vec![names], FxHashSet::default());
        let mut next = 0;
        while let Some(&text) = texts.get(next) {
            for name in distinct(text) {
                let view = self.view_named(name)?;
                if let Some(view) = &view {
                    self.add_variable(view, next == 0 && may_assign(name), &mut uses);
                }
                if view.is_none() || next > 0 {
                    self.add_outside(name, &outside, &mut uses);
                }
                match self.symbols.find(self.scope, name).map(|id| (&self.symbols[id].role, self.symbols[id].scope)) {
                    Some((Role::StatementFunction(_, body), _)) if reached.insert(name) => {
                        body.for_each_name(&mut |name| texts.push(std::slice::from_ref(name)));
                    }
                    // Its members come from several statements.
                    Some((Role::Namelist([]), scope)) => uses.vars.extend(self.own_vars(scope)?),
                    Some((Role::Namelist(members), _)) if reached.insert(name) => texts.push(members),
                    _ => {}
                }
                texts.extend(outside.bodies.get(&**name).filter(|_| reached.insert(name)).into_iter().flatten());
            }
            let calls_unknown = text.windows(2).any(|pair| pair[0] == "call" && self.is_unknown(&pair[1], &outside));
            let has_common = text.iter().any(|name| name == "common");
            let blocks = outside.blocks.iter().filter(|(block, _)| {
                calls_unknown || has_common && (block.is_empty() || text.iter().any(|name| name == **block))
            });
            let statics = blocks.chain(outside.variables.iter().filter(|_| calls_unknown));
            let mut statics: Vec<SymbolId> = statics.flat_map(|(_, all)| all).copied().collect();
            statics.sort();
            uses.vars.extend(statics.into_iter().map(|id| self.cells_of(id)[0]));
            next += 1;
        }
        uses.vars.sort();
        uses.vars.dedup();
        uses.procs.sort();
        uses.procs.dedup();
        Ok(uses)
    }

    fn add_variable(&mut self, view: &View, is_assigned: bool, uses: &mut Uses) {
        let var = view.place.named_var();
        uses.vars.extend(var);
        uses.assigned.extend(var.filter(|_| is_assigned));
        if !matches!(view.kind, Kind::Record(_) | Kind::Unknown) {
            return;
        }
        // Any binding or operator may run for a record.
        let generics = self.symbols.chain(self.scope).flat_map(|scope| &scope.generics);
        let operators = generics.filter(|(name, _)| is_operator(name)).flat_map(|(_, specifics)| specifics);
        uses.procs.extend(
            operators
                .chain(&self.symbols.bound)
                .chain(self.symbols.bindings.iter().flat_map(|entry| &entry.1))
                .filter_map(|&id| self.proc_of(id)),
        );
    }

    fn add_outside(&mut self, name: &str, outside: &OutsideNames, uses: &mut Uses) {
        for &id in outside.variables.get(name).into_iter().flatten() {
            uses.vars.push(self.cells_of(id)[0]);
        }
        let visible = self.symbols.specifics(self.scope, name).into_iter().chain(self.symbols.find(self.scope, name));
        uses.procs.extend(visible.filter_map(|id| self.proc_of(id).or_else(|| self.c_proc_of(id))));
        uses.procs.extend(outside.procedures.get(name).into_iter().flatten());
        uses.procs.extend(self.c_procs.get(&link_name(name, None)));
    }

    pub(super) fn proc_of(&self, id: SymbolId) -> Option<ProcId> {
        self.procs.get(&self.symbols.routines[self.definition_of(id)?].master).copied()
    }

    /// Whether a CALL of a name may run code that genacc does not see.
    fn is_unknown(&self, name: &str, outside: &OutsideNames) -> bool {
        if let Some(id) = self.symbols.find(self.scope, name)
            && self.symbols[id].attributes.has(Attributes::DUMMY | Attributes::POINTER)
        {
            return !matches!(self.symbols.kind_of(id), Kind::Record(_));
        }
        let is_listed = name == "move_alloc" || tables::routine(name).is_some_and(|routine| routine.name == name);
        let is_declared = self.symbols.find(self.scope, name).is_some_and(|id| {
            matches!(self.symbols[id].role, Role::Data | Role::Procedure(_)) || self.c_proc_of(id).is_some()
        });
        let is_macro = self.file_of(self.scope).macros.names.iter().any(|known| known.eq_ignore_ascii_case(name));
        !(is_listed
            || is_declared
            || is_macro
            || outside.procedures.contains_key(name)
            || outside.bodies.contains_key(name)
            || self.c_procs.contains_key(&link_name(name, None)))
    }

    fn outside_names(&mut self) -> Rc<OutsideNames<'a>> {
        if let Some(known) = &self.outside_names {
            return Rc::clone(known);
        }
        let (symbols, mut names) = (&*self.symbols, OutsideNames::default());
        for scope in symbols.scopes.values().iter().filter(|scope| scope.module.is_some()) {
            for &id in scope.own.iter().filter(|&&id| self.is_variable(id)) {
                names.variables.entry(symbols[id].name).or_default().push(id);
            }
            for (name, specifics) in &scope.generics {
                names.procedures.entry(name).or_default().extend(specifics.iter().filter_map(|&id| self.proc_of(id)));
            }
        }
        for cluster in symbols.clusters.values() {
            if let Some(block) = cluster.block {
                names.blocks.entry(block).or_default().push(cluster.members[0]);
            }
        }
        for routine in symbols.routines.values().iter().filter(|routine| routine.is_exported) {
            let proc = self.procs.get(&routine.master).filter(|_| !self.is_main(routine.master));
            names.procedures.entry(&routine.header.name).or_default().extend(proc);
        }
        for (name, bodies) in symbols.files.iter().flat_map(|file| &file.other_bodies) {
            names.bodies.entry(name).or_default().extend(bodies.iter().map(|words| &words[..]));
        }
        Rc::clone(self.outside_names.insert(Rc::new(names)))
    }
}

/// Each name once, in order.
fn distinct(names: &[String]) -> impl Iterator<Item = &String> {
    let mut seen = FxHashSet::default();
    names.iter().filter(move |name| seen.insert(*name))
}

//! The names through which a kernel reaches its data.

use rustc_hash::FxHashSet;

use super::DeviceFacts;
use super::indirect::Indirection;
use crate::algebra::Sym;
use crate::analysis::dependence::Proof;
use crate::analysis::pointers::Location;
use crate::analysis::sections::DataName;
use crate::analysis::values::{Access, ScopeKind};
use crate::analysis::{Code, Reason};
use crate::ir::{ProcId, StmtId, Type, VarId};

/// The roots from outside a kernel that it reaches, other than as scalars or as its scratch.
#[derive(Default)]
struct Roots {
    touched: FxHashSet<Sym>,
    written: FxHashSet<Sym>,
}

impl DeviceFacts<'_> {
    /// The names that a kernel's clauses must cover. Adds the rows that it reaches to `indirection`.
    pub(super) fn data_names(
        &self,
        id: StmtId,
        proof: &Proof,
        indirection: &mut Indirection,
        globals: &[(VarId, ProcId)],
    ) -> Result<Vec<DataName>, Reason> {
        let (program, symbols) = (self.program, &self.values.symbols);
        let refuse = |code, message: String| Err(Reason::new(code, program.stmts[id].span, message));
        let Roots { touched, written } = self.roots_reached(id, proof, indirection)?;
        let declared = || globals.iter().map(|global| program.vars[global.0].object);
        let may_be_declared =
            |&root: &Sym| declared().any(|object| symbols[root].targets.contains(Location::Object(object)));
        if written.iter().any(may_be_declared) {
            let message = "it may write a static variable that its routines use, and the host would miss that";
            return refuse(Code::Routine, message.into());
        }

        let mut names = self.outside_names(id, proof);
        let needs_clause = |var: VarId| program.vars[var].bounds.is_some() || program.vars[var].path.is_some();
        let is_lost = |&var: &VarId| needs_clause(var) && names.iter().all(|name| name.var != var);
        if let Some(var) = self.outside_vars(id, proof).into_iter().find(is_lost) {
            let message = format!("genacc cannot tell which storage {} stands for", self.quoted(Some(var)));
            return refuse(Code::IndirectData, message);
        }
        // The compiler copies an array that has no clause both ways, even for its bounds alone.
        names.retain(|name| {
            touched.contains(&name.root) || program.vars[name.var].ty == Type::Aggregate || needs_clause(name.var)
        });
        let all = names.clone();
        for name in &mut names {
            name.is_written = written.iter().any(|&other| other == name.root || !self.are_distinct(name.root, other));
            name.is_changed =
                written.contains(&name.root) && self.accesses_through(id, name, &all).any(|access| access.is_write);
            let mut paths = indirection.paths.iter().filter_map(|&path| program.vars[path].path.as_ref());
            name.is_holder = paths.any(|path| path.holder == Some(name.var));
        }

        if let Some(name) = names.iter().find(|name| self.may_be_missing(id, name, &all)) {
            let name = self.quoted(Some(name.var));
            let message = format!("it uses {name} only under a condition, and GCC stops if that is not allocated");
            return refuse(Code::Unmappable, message);
        }

        let records = self.records_of(&indirection.paths);
        let changes_record = |name: &&DataName| {
            name.is_changed
                && self.points_to.may_overlap(&symbols[name.root].targets, &records)
                && program.vars[name.var].path.is_none()
        };
        if let Some(name) = names.iter().find(changes_record) {
            let message =
                format!("it writes {}, which also holds the pointers that it follows", self.quoted(Some(name.var)));
            return refuse(Code::IndirectData, message);
        }
        let is_on_device = |&root: &Sym| {
            let object = symbols.object(root);
            names.iter().any(|name| name.root == root)
                || indirection.rows.iter().any(|row| row.0 == root)
                || declared().any(|declared| Some(declared) == object)
                || object.is_some_and(|object| program.objects[object].scalar.is_some()) && !written.contains(&root)
        };
        if !touched.iter().all(is_on_device) {
            return refuse(Code::IndirectData, "genacc cannot tell which arrays its pointers reach".into());
        }
        Ok(names)
    }

    /// Whether a component may have no storage when a loop starts that names it.
    fn may_be_missing(&self, id: StmtId, name: &DataName, names: &[DataName]) -> bool {
        let (program, symbols) = (self.program, &self.values.symbols);
        if !program.is_component(name.var) {
            return false;
        }
        let is_allocated = !symbols.may_be_null(&name.root.into())
            && self.sources_of(name.root, |_, _| true).iter().all(|source| symbols.block(source).is_some());
        let outer = self.values.visits[id].before.scope;
        let is_conditional = |access: &Access| {
            let inside = self.values.scopes.chain(access.scope);
            let mut inside = inside.take_while(|(scope, _)| !self.values.scopes.dominates(*scope, outer));
            inside.any(|(_, scope)| matches!(scope.kind, ScopeKind::Guard { .. }))
        };
        !is_allocated && self.accesses_through(id, name, names).all(is_conditional)
    }

    fn roots_reached(&self, id: StmtId, proof: &Proof, indirection: &mut Indirection) -> Result<Roots, Reason> {
        let (program, symbols) = (self.program, &self.values.symbols);
        let (all, start) = self.values.inside(id);
        let accesses = || all.iter().filter(|access| proof.scratch.iter().all(|own| own.1 != access.root));
        let (mut roots, mut rows) = (Roots::default(), self.points_to.held_in(&indirection.tables, None));
        rows.absorb(&indirection.linked());
        for access in accesses().filter(|access| !access.is_scalar) {
            for root in self.sources_since(access.root, start) {
                let targets = &symbols[root].targets;
                let is_row = targets.intersects(&rows) || targets.intersects(&indirection.tables);
                if is_row && !indirection.rows.contains(&(root, access.is_write)) {
                    indirection.rows.push((root, access.is_write));
                }
                if symbols[root].born < start {
                    roots.touched.insert(root);
                    roots.written.extend(access.is_write.then_some(root));
                } else if !is_row && symbols.object(root).is_none() {
                    let message = format!("genacc cannot tell which array {} points into", self.quoted(access.name));
                    return Err(Reason::new(Code::IndirectData, program.stmts[access.stmt].span, message));
                }
            }
        }
        // A scalar that the kernel names is a copy, which a write through a pointer would miss.
        let is_overwritten = |access: &&Access| {
            access.is_scalar && roots.written.iter().any(|&root| !self.are_distinct(root, access.root))
        };
        if let Some(access) = accesses().find(is_overwritten) {
            let message =
                format!("{} is used by name, and may also be written through a pointer", self.quoted(access.name));
            return Err(Reason::new(Code::MayAlias, program.stmts[access.stmt].span, message));
        }
        Ok(roots)
    }
}

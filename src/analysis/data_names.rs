//! The names through which a kernel reaches its data.

use rustc_hash::FxHashSet;

use super::indirect::Indirection;
use super::points_to::Location;
use super::values::{Access, ScopeKind};
use super::{Code, Facts, Proof, Reason};
use crate::algebra::{Poly, Sym};
use crate::ir::{ExprKind, ProcId, StmtId, Type, VarId};

/// A name through which a kernel reaches data that lives outside it.
#[derive(Clone, Debug)]
pub struct DataName {
    pub var: VarId,
    pub root: Sym,
    /// From the root to where the name points, in bytes.
    pub offset: Poly,
    /// Whether the kernel may write its block, through any name.
    pub is_written: bool,
    /// Whether it may do so through this name.
    pub is_changed: bool,
    /// Whether it is a record whose members the kernel follows.
    pub is_holder: bool,
}

/// The roots from outside a kernel that it reaches, other than as scalars or as its scratch.
#[derive(Default)]
struct Roots {
    touched: FxHashSet<Sym>,
    written: FxHashSet<Sym>,
}

impl Facts<'_> {
    /// The arrays and pointers from outside a loop that its own statements name.
    fn outside_vars(&self, id: StmtId, proof: &Proof) -> Vec<VarId> {
        let (mut vars, mut seen) = (Vec::new(), FxHashSet::default());
        for (_, stmt) in self.program.subtree(id) {
            stmt.for_each_var(&mut |var| {
                let is_new = self.program.vars[var].ty.may_hold_pointers() && seen.insert(var);
                if is_new && !proof.is_private(var) && !self.is_declared_in(var, id) && !vars.contains(&var) {
                    vars.push(var);
                }
            });
            stmt.walk_exprs(&mut |expr| {
                if let ExprKind::Load(place) = &expr.kind {
                    vars.extend(self.steady_path(place, id).filter(|path| !vars.contains(path)));
                }
            });
        }
        vars
    }

    /// Those of them whose values are known.
    pub fn outside_names(&self, id: StmtId, proof: &Proof) -> Vec<DataName> {
        let (visits, body) = (&self.values.visits, if self.values.run_of(id).is_some() { id.next() } else { id });
        let name = |var: VarId| {
            // The body's state also knows the pointers that nothing read before the loop.
            let value =
                self.pointer_value(var, &visits[id].before).or_else(|| self.pointer_value(var, &visits[body].after));
            let (root, offset) = self.values.symbols.split(&value?)?;
            Some(DataName { var, root, offset, is_written: false, is_changed: false, is_holder: false })
        };
        self.outside_vars(id, proof).into_iter().filter_map(name).collect()
    }

    /// The one of a loop's names through which an access goes, if that is known.
    pub(super) fn holder_of<'n>(&self, access: &Access, id: StmtId, names: &'n [DataName]) -> Option<&'n DataName> {
        let is_steady = !access.is_scalar && self.values.symbols[access.root].born < self.values.inside(id).1;
        let mut holders = names.iter().filter(|name| is_steady && name.root == access.root);
        match holders.clone().count() {
            1 => holders.next(),
            _ => holders.find(|name| access.name == Some(name.var) && self.program.contains(id, access.stmt)),
        }
    }

    /// A loop's accesses that may go through one of its names.
    pub fn accesses_through<'s>(
        &'s self,
        id: StmtId,
        name: &'s DataName,
        names: &'s [DataName],
    ) -> impl Iterator<Item = &'s Access> {
        let (accesses, start) = self.values.inside(id);
        accesses.iter().filter(move |access| {
            self.sources_since(access.root, start).contains(name.root)
                && self.holder_of(access, id, names).is_none_or(|holder| holder.var == name.var)
        })
    }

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

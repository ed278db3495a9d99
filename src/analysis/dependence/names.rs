//! The arrays and pointers from outside a loop that it names, and which of its accesses go through each.

use rustc_hash::FxHashSet;

use super::DependenceFacts;
use super::proof::Proof;
use crate::analysis::sections::DataName;
use crate::analysis::values::Access;
use crate::ir::{ExprKind, Place, StmtId, StmtKind, Type, VarId};

impl DependenceFacts<'_> {
    /// The arrays and pointers from outside a loop that its own statements name.
    pub fn outside_vars(&self, id: StmtId, proof: &Proof) -> Vec<VarId> {
        let (mut vars, mut seen) = (Vec::new(), FxHashSet::default());
        for (_, stmt) in self.program.subtree(id) {
            stmt.for_each_var(&mut |var| {
                let is_new = self.program.vars[var].ty.may_hold_pointers() && seen.insert(var);
                if is_new && !proof.is_private(var) && !self.program.is_declared_in(var, id) && !vars.contains(&var) {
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

    /// The path through which a kernel can have a pointer mapped.
    pub fn steady_path(&self, place: &Place, kernel: StmtId) -> Option<VarId> {
        if place.ty != Type::Pointer {
            return None;
        }
        let (program, var) = (self.program, place.path?);
        let path = program.vars[var].path.as_ref().filter(|path| path.holder.is_some() && place.field.is_some())?;
        let operands = place.plain_operands()?;
        let changes = program.subtree(kernel).any(|(_, stmt)| {
            let declared = if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None };
            declared.or(stmt.assigned_scalar()).is_some_and(|var| operands.contains(&var))
        });
        let is_own = program.object_of(var).frame == Some(program.stmts[kernel].proc);
        let is_supported = if program.vars[var].bounds.is_some() {
            !path.is_subscripted()
        } else {
            path.ends_in_member() && program.vars[var].element_size.is_some()
        };
        (is_own && is_supported && !changes).then_some(var)
    }
}

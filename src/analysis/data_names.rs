//! The names through which a kernel reaches its data.

use rustc_hash::FxHashSet;

use super::values::Access;
use super::{Code, Facts, Proof, Reason};
use crate::algebra::{Poly, Sym};
use crate::ir::{StmtId, Type, VarId};

/// A name through which a kernel reaches data that lives outside it.
#[derive(Clone, Debug)]
pub struct DataName {
    pub var: VarId,
    pub root: Sym,
    /// From the root to where the name points, in bytes.
    pub offset: Poly,
    pub is_written: bool,
}

impl Facts<'_> {
    pub(super) fn data_names(&self, id: StmtId, proof: &Proof) -> Result<Vec<DataName>, Reason> {
        let (program, values) = (self.program, &self.values);
        let mut vars: Vec<VarId> = Vec::new();
        for (_, stmt) in program.subtree(id) {
            stmt.for_each_var(&mut |var| {
                if program.vars[var].ty.may_hold_pointers()
                    && !vars.contains(&var)
                    && !proof.privates.contains(&var)
                    && !self.is_declared_in(var, id)
                {
                    vars.push(var);
                }
            });
        }
        let accesses = values.run_of(id).map_or(&[][..], |run| values.accesses_in(run));
        let start = values.run_of(id).map_or(0, |run| run.start);
        let (mut touched, mut written) = (FxHashSet::default(), FxHashSet::default());
        for access in accesses.iter().filter(|access| !access.is_scalar) {
            for root in self.sources_since(access.root, start).iter() {
                let object = values.symbols.block(root).and_then(|block| block.object);
                let is_local = values.symbols[root].born >= start;
                if is_local && object.is_none() {
                    let message = format!("genacc cannot tell which array {} points into", self.quoted(access.name));
                    return Err(Reason::new(Code::IndirectData, program.stmts[access.stmt].span, message));
                }
                touched.extend((!is_local).then_some(root));
                written.extend((!is_local && access.is_write).then_some(root));
            }
        }
        // A scalar that the kernel names is a copy, which a write through a pointer would miss.
        let is_overwritten =
            |access: &&Access| access.is_scalar && written.iter().any(|&root| !self.are_distinct(root, access.root));
        if let Some(access) = accesses.iter().find(is_overwritten) {
            let message =
                format!("{} is used by name, and may also be written through a pointer", self.quoted(access.name));
            return Err(Reason::new(Code::MayAlias, program.stmts[access.stmt].span, message));
        }
        // The body's state also knows the pointers that nothing read before the loop.
        let value = |var: VarId| {
            self.pointer_value(var, &values.visits[id].before)
                .or_else(|| self.pointer_value(var, &values.visits[id.next()].after))
        };
        let mut names = Vec::new();
        for var in vars {
            // The compiler copies an array that has no clause both ways, even for its bounds alone.
            let is_array = program.vars[var].ty == Type::Aggregate || program.vars[var].bounds.is_some();
            let Some((root, offset)) = value(var)
                .and_then(|value| values.symbols.split(&value))
                .filter(|(root, _)| touched.contains(root) || is_array)
            else {
                if program.vars[var].bounds.is_some() {
                    let message = format!("genacc cannot tell which storage {} stands for", self.quoted(Some(var)));
                    return Err(Reason::new(Code::IndirectData, program.stmts[id].span, message));
                }
                continue;
            };
            names.push(DataName {
                var,
                root,
                offset,
                is_written: written.iter().any(|&other| other == root || !self.are_distinct(root, other)),
            });
        }
        let is_scalar = |root: Sym| {
            values
                .symbols
                .block(root)
                .and_then(|block| block.object)
                .is_some_and(|object| program.objects[object].scalar.is_some())
        };
        match touched
            .iter()
            .all(|&root| names.iter().any(|name| name.root == root) || is_scalar(root) && !written.contains(&root))
        {
            true => Ok(names),
            false => Err(Reason::new(
                Code::IndirectData,
                program.stmts[id].span,
                "genacc cannot tell which arrays its pointers reach",
            )),
        }
    }
}

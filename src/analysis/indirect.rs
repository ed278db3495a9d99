//! The pointers that a kernel reads from memory, and what must be on the device for them to work there.

use super::effects::Cell;
use super::points_to::Locations;
use super::{Code, Facts, Reason};
use crate::algebra::Sym;
use crate::ir::{ExprKind, Place, StmtId, StmtKind, Type, VarId};

#[derive(Clone, Debug, Default)]
pub struct Indirection {
    /// The members that it follows. Each is mapped with the record that holds it.
    pub paths: Vec<VarId>,
    /// The numbers that it reads from those records by a path, and the parts that it reads in other ways.
    pub members: Vec<VarId>,
    pub other_reads: Vec<Cell>,
    /// The tables of pointers that it reads.
    pub tables: Locations,
    /// The roots of those tables and their rows, and whether it writes each. They must be on the device for life.
    pub rows: Vec<(Sym, bool)>,
}

impl Facts<'_> {
    /// Visits each place that a kernel or one of its routines reads, with the statement.
    fn for_each_read<'s>(&'s self, bodies: &[StmtId], visit: &mut dyn FnMut(StmtId, &'s Place)) {
        for (id, stmt) in bodies.iter().flat_map(|&body| self.program.subtree(body)) {
            stmt.walk_exprs(&mut |expr| match &expr.kind {
                ExprKind::Load(place) if place.as_scalar().is_none() => visit(id, place),
                _ => {}
            });
        }
    }

    /// The path through which a kernel can have a pointer mapped.
    pub(super) fn steady_path(&self, place: &Place, kernel: StmtId) -> Option<VarId> {
        let (program, var) = (self.program, place.path.filter(|_| place.ty == Type::Pointer)?);
        let path = program.vars[var].path.as_ref().filter(|path| path.holder.is_some() && place.field.is_some())?;
        let operands = place.plain_operands()?;
        let changes = program.subtree(kernel).any(|(_, stmt)| {
            let declared = if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None };
            declared.or(stmt.assigned_scalar()).is_some_and(|var| operands.contains(&var))
        });
        let is_own = program.object_of(var).frame == Some(program.stmts[kernel].proc);
        let is_supported = if program.vars[var].bounds.is_some() {
            !path.is_subscripted
        } else {
            !program.vars[var].name.ends_with(']') && program.vars[var].element_size.is_some()
        };
        (is_own && is_supported && !changes).then_some(var)
    }

    /// `bodies` has the kernel, then the routines that it calls.
    pub(super) fn indirection(&self, bodies: &[StmtId]) -> Result<Indirection, Reason> {
        let (program, kernel) = (self.program, bodies[0]);
        let (mut found, mut problem) = (Indirection::default(), None);
        self.for_each_read(bodies, &mut |stmt, place| {
            if place.ty != Type::Pointer {
                return;
            }
            let locations = self.points_to.locations(place);
            match self.steady_path(place, kernel) {
                Some(path) => found.paths.extend((!found.paths.contains(&path)).then_some(path)),
                None if self.are_tables(&locations) => _ = found.tables.absorb(&locations),
                None => _ = problem.get_or_insert((stmt, place)),
            }
        });
        if let Some((stmt, place)) = problem {
            let message = format!(
                "it follows a pointer or an allocatable part in {} that no clause can name for the whole loop",
                self.quoted(place.named_var())
            );
            return Err(Reason::new(Code::IndirectData, program.stmts[stmt].span, message));
        }
        let records = self.records_of(&found.paths);
        self.for_each_read(bodies, &mut |stmt, place| {
            let locations = if records.is_empty() { return } else { self.points_to.locations(place) };
            let is_member = |var: &VarId| {
                program.contains(kernel, stmt)
                    && program.vars[*var]
                        .path
                        .as_ref()
                        .is_some_and(|path| path.holder.is_some() && !path.is_subscripted)
            };
            match place.path.filter(is_member) {
                _ if !self.points_to.may_overlap(&locations, &records) => {}
                Some(var) if place.ty != Type::Pointer => {
                    found.members.extend((!found.members.contains(&var)).then_some(var))
                }
                _ => found.other_reads.extend(locations.iter().map(|location| (location, place.field))),
            }
        });
        Ok(found)
    }

    /// The storage that holds some paths.
    pub fn records_of(&self, paths: &[VarId]) -> Locations {
        paths
            .iter()
            .filter_map(|&var| self.program.vars[var].path.as_ref())
            .flat_map(|path| self.points_to.locations(&path.place))
            .collect()
    }
}

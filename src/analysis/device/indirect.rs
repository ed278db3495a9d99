//! The pointers that a kernel reads from memory, and what must be on the device for them to work there.

use super::DeviceFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::{Cell, Locations};
use crate::analysis::sections::{Designator, NamesInScope, Slots};
use crate::analysis::{Code, Reason};
use crate::ir::{ExprKind, Place, Point, StmtId, Type, VarId};

#[derive(Clone, Debug, Default)]
pub struct Indirection {
    /// The members that it follows. Each is mapped with the record that holds it.
    pub paths: Vec<VarId>,
    /// The numbers that it reads from those records by a path, and the parts that it reads in other ways.
    pub members: Vec<VarId>,
    pub other_reads: Vec<Cell>,
    /// The tables of pointers that it reads.
    pub tables: Locations,
    /// The other pointers that it reads. Each is attached for a launch.
    pub links: Vec<Link>,
    /// The roots of those tables, their rows and what the links lead to, and whether it writes each. They must be on the device for life.
    pub rows: Vec<(Sym, bool)>,
}

#[derive(Clone, Debug)]
pub struct Link {
    /// Where the pointer is kept, as a designator from one of the kernel's names.
    pub slot: Designator,
    pub targets: Locations,
}

impl Indirection {
    /// The storage that its links lead to.
    pub fn linked(&self) -> Locations {
        self.links.iter().flat_map(|link| link.targets.iter()).collect()
    }
}

impl DeviceFacts<'_> {
    /// A link for each pointer that some statements of a kernel read, other than its paths and tables.
    fn links(&self, bodies: &[StmtId], stmts: &[StmtId], found: &Indirection) -> Option<Vec<Link>> {
        let (kernel, start) = (bodies[0], self.values.inside(bodies[0]).1);
        let (symbols, at) = (&self.values.symbols, self.names_at(Point::Before(kernel)));
        let place_of = |&path: &VarId| self.address_at(&self.program.vars[path].path.as_ref()?.place, at.state);
        let paths: Vec<Poly> = found.paths.iter().filter_map(place_of).collect();
        let mut named = Vec::new();
        self.program.subtree(kernel).for_each(|(_, stmt)| stmt.for_each_var(&mut |var| named.push(var)));
        let mut reached: Vec<(Sym, Designator)> = Vec::new();
        for &var in named.iter().chain(&found.paths).filter(|&&var| at.can_name(var)) {
            if let Some((root, offset)) = self.pointer_value(var, at.state).and_then(|value| symbols.split(&value)) {
                reached.push((root, self.named_pointer(var, offset)));
            }
        }
        let mut links: Vec<Link> = Vec::new();
        for access in self.values.inside(kernel).0 {
            let Some(pointee) = access.pointee else { continue };
            let is_path = self.program.contains(kernel, access.stmt)
                && paths.contains(&(&access.offset + Poly::from(access.root)));
            let is_covered =
                is_path || !stmts.contains(&access.stmt) || symbols[access.root].targets.is_subset(&found.tables);
            let holder = reached.iter().find(|known| known.0 == access.root);
            let slot = holder
                .and_then(|(_, holder)| self.slot_in(holder.clone(), access.root, &access.offset, &at, Slots::All));
            reached.extend(slot.clone().map(|slot| (pointee, slot)));
            if is_covered {
                continue;
            }
            let is_own = |root: Sym| symbols.block(root).is_some() && symbols[root].born >= start;
            if !is_own(access.root) {
                self.add_link(&mut links, slot?, pointee)?;
                continue;
            }
            // A record of the iteration's own has its pointers from a copy of another record, or from the kernel's names.
            let copied = self.copied_pointers(bodies, &reached, &at)?;
            for source in self.sources_since(pointee, start).iter().filter(|&source| !is_own(source)) {
                let slots: Vec<_> = copied.iter().filter(|own| own.0 == source).collect();
                if slots.is_empty() && reached.iter().all(|known| known.0 != source) {
                    return None;
                }
                for (_, slot) in slots {
                    self.add_link(&mut links, slot.clone(), source)?;
                    reached.push((source, slot.clone()));
                }
            }
        }
        Some(links)
    }

    fn add_link(&self, links: &mut Vec<Link>, slot: Designator, pointee: Sym) -> Option<()> {
        if self.bytes_to_inside(pointee) != Some(0) {
            return None;
        }
        let targets = &self.values.symbols[pointee].targets;
        match links.iter_mut().find(|link| link.slot.var == slot.var && link.slot.steps == slot.steps) {
            Some(link) => _ = link.targets.absorb(targets),
            None => links.push(Link { slot, targets: targets.clone() }),
        }
        Some(())
    }

    /// The pointers in the records from outside that a kernel copies whole, as it does to pass one by value.
    fn copied_pointers(
        &self,
        bodies: &[StmtId],
        reached: &[(Sym, Designator)],
        at: &NamesInScope,
    ) -> Option<Vec<(Sym, Designator)>> {
        let (program, symbols, mut records) = (self.program, &self.values.symbols, Vec::new());
        let is_own = |var: VarId| {
            let frame = program.object_of(var).frame;
            frame.is_some() && program.is_declared_in(var, bodies[0])
                || bodies[1..].iter().any(|&body| frame == Some(program.stmts[body].proc))
        };
        self.for_each_read(bodies, &mut |stmt, place| {
            let holds_pointers = || !self.points_to.held_in(&self.points_to.locations(place), place.field).is_empty();
            if place.ty == Type::Aggregate && !place.base_var().is_some_and(is_own) && holds_pointers() {
                records.push((stmt, place));
            }
        });
        let mut found = Vec::new();
        for (stmt, place) in records {
            let address = self.address_at(place, at.state).filter(|_| program.contains(bodies[0], stmt))?;
            let ((root, offset), record) = (symbols.split(&address)?, place.record?);
            let holder = &reached.iter().find(|known| known.0 == root)?.1;
            for leaf in program.leaves(record).into_iter().filter(|leaf| leaf.ty == Type::Pointer) {
                let shift = self.offset_of_leaf(&leaf, at.state)?;
                let value = self.leaf_at(&(&address + &shift), &leaf, at.state)?;
                if let Some(pointee) = symbols.root(&value) {
                    found.push((pointee, self.slot_in(holder.clone(), root, &(&offset + shift), at, Slots::All)?));
                }
            }
        }
        Some(found)
    }

    /// Visits each place that a kernel or one of its routines reads, with the statement.
    pub(super) fn for_each_read<'s>(&'s self, bodies: &[StmtId], visit: &mut dyn FnMut(StmtId, &'s Place)) {
        for (id, stmt) in bodies.iter().flat_map(|&body| self.program.subtree(body)) {
            stmt.walk_exprs(&mut |expr| match &expr.kind {
                ExprKind::Load(place) if place.as_scalar().is_none() => visit(id, place),
                _ => {}
            });
        }
    }

    /// `bodies` has the kernel, then the routines that it calls.
    pub(super) fn indirection(&self, bodies: &[StmtId]) -> Result<Indirection, Reason> {
        let (program, kernel) = (self.program, bodies[0]);
        let (mut found, mut others) = (Indirection::default(), Vec::new());
        self.for_each_read(bodies, &mut |stmt, place| {
            if place.ty != Type::Pointer {
                return;
            }
            let locations = self.points_to.locations(place);
            match self.steady_path(place, kernel) {
                Some(path) => found.paths.extend((!found.paths.contains(&path)).then_some(path)),
                None if self.are_tables(&locations) => _ = found.tables.absorb(&locations),
                None => others.push((stmt, place)),
            }
        });
        if let Some(&(stmt, place)) = others.first() {
            let stmts: Vec<StmtId> = others.iter().map(|other| other.0).collect();
            let Some(links) = self.links(bodies, &stmts, &found) else {
                let message = format!(
                    "it follows a pointer or an allocatable part in {} that no clause can name for the whole loop",
                    self.quoted(place.named_var())
                );
                return Err(Reason::new(Code::IndirectData, program.stmts[stmt].span, message));
            };
            found.links = links;
        }
        let records = self.records_of(&found.paths);
        self.for_each_read(bodies, &mut |stmt, place| {
            let locations = if records.is_empty() { return } else { self.points_to.locations(place) };
            let is_member = |var: &VarId| {
                program.contains(kernel, stmt)
                    && program.vars[*var]
                        .path
                        .as_ref()
                        .is_some_and(|path| path.holder.is_some() && !path.is_subscripted())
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

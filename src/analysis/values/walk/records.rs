//! The walk through records: copies member by member, and what a member holds when a procedure starts.
//!
//! A record that is assigned, passed, returned or copied by `memcpy` takes the values of its integers and pointers along.
//! A procedure with several calls finds in a member what each call left there, as it does in a parameter.

use super::Walker;
use crate::algebra::Poly;
use crate::analysis::pointers::Locations;
use crate::analysis::values::memory::{Load, Store};
use crate::analysis::values::{PhiKind, Time};
use crate::ir::{Base, Call, Expr, ExprKind, Leaf, Place, ProcId, RecordId, Type, VarId};

/// A member is looked up at no more calls than this.
const MAX_SITES: usize = 16;

/// The values of a record's leaves. Empty if they are not known.
#[derive(Clone, Debug, Default)]
pub struct Members {
    record: RecordId,
    values: Vec<Poly>,
}

impl Walker<'_> {
    pub(super) fn members_of(&mut self, value: &Expr) -> Members {
        let ExprKind::Load(place) = &value.kind else { return Members::default() };
        if place.in_union || place.volatile {
            return Members::default();
        }
        let Some(record) = place.record else {
            return Members::default();
        };
        let address = self.unrecorded(|this| this.address(place).0);
        self.members_at(&address, self.points_to.locations(place), record)
    }

    fn members_at(&mut self, address: &Poly, locations: Locations, record: RecordId) -> Members {
        let mut values = Vec::new();
        for leaf in self.program.leaves(record) {
            let load = Load {
                address: self.leaf_address(address, &leaf),
                locations: locations.clone(),
                field: leaf.field,
                ty: leaf.ty,
            };
            values.push(self.read(&load, &self.snapshot()));
        }
        Members { record, values }
    }

    fn leaf_address(&mut self, record: &Poly, leaf: &Leaf) -> Poly {
        leaf.shifts.iter().fold(record + leaf.offset, |address, shift| address + self.value(shift))
    }

    /// Follows a store of a whole record with those of its members.
    pub(super) fn store_members(&mut self, place: &Place, members: Members) {
        if place.in_union || members.values.is_empty() {
            return;
        }
        let Some(record) = place.record else { return };
        let address = self.unrecorded(|this| this.address(place).0);
        self.write_members(&address, &self.points_to.locations(place), record, members);
    }

    pub(super) fn bind_members(&mut self, param: VarId, members: Members) {
        let place = Place {
            record: self.program.vars[param].c_type().record(),
            ..Place::new(Base::Var(param), Type::Aggregate)
        };
        self.store_members(&place, members);
    }

    fn write_members(&mut self, address: &Poly, locations: &Locations, record: RecordId, members: Members) {
        if members.values.is_empty() {
            return;
        }
        let leaves = self.program.leaves(record);
        if record != members.record && leaves != self.program.leaves(members.record) {
            return;
        }
        for (leaf, value) in leaves.iter().zip(members.values).filter(|(_, value)| !value.is_lost()) {
            let (address, size) = (self.leaf_address(address, leaf), leaf.ty.size().unwrap_or(0));
            let (time, store) = (self.tick(), Store { address, size, value, ty: leaf.ty, scope: self.state.scope });
            self.values.memory.record(
                self.points_to,
                time,
                locations.iter().map(|location| (location, leaf.field)),
                Some(store),
            );
        }
    }

    /// What `memcpy` reads, if it copies exactly one record.
    pub(super) fn copied_members(&mut self, call: &Call, args: &[Poly]) -> Members {
        let ([_, from, _], [_, address, bytes]) = (&call.args[..], args) else { return Members::default() };
        let Some(record) = self.program.record_behind(from) else { return Members::default() };
        let size = self.program.records[record].size.as_ref().map(|size| self.value(size));
        if !size.is_some_and(|size| self.values.symbols.are_equal(&size, bytes)) {
            return Members::default();
        }
        self.members_at(address, self.points_to.targets(from), record)
    }

    pub(super) fn paste_members(&mut self, call: &Call, args: &[Poly], members: Members) {
        if let Some((to, address)) = call.args.first().zip(args.first()) {
            self.write_members(address, &self.points_to.targets(to), members.record, members);
        }
    }

    /// The members that are, together, those of one of some records.
    pub(super) fn merge_members(&mut self, kind: PhiKind, incoming: &[&Members], born: Time) -> Members {
        let Some(first) = incoming.first().filter(|first| !first.values.is_empty()) else { return Members::default() };
        let leaves = self.program.leaves(first.record);
        if incoming.iter().any(|other| other.values.is_empty() || self.program.leaves(other.record) != leaves) {
            return Members::default();
        }
        let merge = |(at, leaf): (usize, &Leaf)| {
            self.phi(kind, incoming.iter().map(|members| members.values[at].clone()).collect(), leaf.ty, None, born)
        };
        Members { record: first.record, values: leaves.iter().enumerate().map(merge).collect() }
    }

    /// What a member holds at the start of a procedure, from what it holds at each call.
    pub(super) fn member_at_entry(&mut self, load: &Load, proc: ProcId, entry: Time) -> Option<Poly> {
        let states = self.values.memory.callers.get(&proc)?;
        if load.field.is_none() || states.is_empty() || states.len() > MAX_SITES {
            return None;
        }
        let mut incoming = Vec::new();
        for (site, state) in states.clone().iter().enumerate() {
            let symbols = &self.values.symbols;
            let address = symbols.at_call(&load.address, PhiKind::Calls(proc), site);
            let root = symbols.root(&address)?;
            if symbols.born(&address) >= entry {
                return None;
            }
            let at_call = Load { address, locations: symbols[root].targets.clone(), ..load.clone() };
            incoming.push(self.read(&at_call, state));
        }
        Some(self.phi(PhiKind::Calls(proc), incoming, load.ty, None, entry)).filter(|value| !value.is_lost())
    }
}

//! The kernels of a selection that turn out not to work together with the others.

use rustc_hash::FxHashSet;

use crate::algebra::Sym;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::set::Set;
use crate::analysis::{Code, Reason};
use crate::cost::Direction;
use crate::ir::{Point, VarId};
use crate::plan::data::outcome::{Presence, Selection};
use crate::plan::kernel::candidates::Candidate;
use crate::plan::model::{Move, MoveKind};
use crate::plan::select::search::{Outcome, Search};
use crate::target::Memory;

impl Search<'_> {
    /// Each kernel that must go, or take its fallback, with the reason.
    pub fn conflicts(&self, outcome: &Outcome) -> Vec<(usize, Reason)> {
        let mut conflicts = outcome.data.unserved.clone();
        if conflicts.is_empty() {
            conflicts.extend(self.unnamed(outcome).chain(self.overflow(&outcome.selection)));
            conflicts.extend(self.declared_conflicts(outcome).into_iter().chain(self.descriptor_conflicts(outcome)));
            conflicts.extend(self.unstated(outcome).chain(self.unkept(outcome)));
        }
        conflicts
    }

    fn conflict(&self, index: usize, code: Code, message: String) -> (usize, Reason) {
        (index, Reason::new(code, self.context.facts.program.stmts[self.candidates[index].stmt].span, message))
    }

    /// A candidate's names, or those without a section, for a message.
    pub fn quoted_names(&self, index: usize, only_unsized: bool) -> String {
        let all = self.candidates[index].needs.data.iter().zip(&self.candidates[index].sections);
        let names = all.filter(|(_, section)| !only_unsized || section.is_none());
        names.map(|(name, _)| self.context.facts.quoted(Some(name.var))).collect::<Vec<_>>().join(", ")
    }

    /// The kernels that cannot map some data themselves, and do not always find it on the device.
    fn unnamed(&self, outcome: &Outcome) -> impl Iterator<Item = (usize, Reason)> {
        let lacks_data = |index: usize, presence: &[Presence]| {
            let Candidate { sections, resident_sections, .. } = &self.candidates[index];
            (0..presence.len())
                .any(|at| if presence[at].is_sure() { &resident_sections[at] } else { &sections[at] }.is_none())
        };
        let kernels = outcome.data.kernels.iter().filter(|(index, _)| !outcome.selection.guarded.contains(index));
        kernels.filter(move |(index, (_, presence))| lacks_data(**index, presence)).map(|(&index, _)| {
            let message =
                format!("no directive can name the storage behind {} with its size", self.quoted_names(index, true));
            self.conflict(index, Code::UnknownExtent, message)
        })
    }

    /// The kernels whose data some move would keep under a name that the dialect cannot take.
    fn unkept(&self, outcome: &Outcome) -> impl Iterator<Item = (usize, Reason)> {
        let is_refused =
            |moved: &Move| !self.context.can_keep(moved.section.var, !matches!(moved.kind, MoveKind::Enter { .. }));
        let refused: Vec<_> =
            outcome.data.moves.iter().chain(&outcome.data.refreshes).filter(|(moved, _)| is_refused(moved)).collect();
        outcome.data.kernels.iter().filter_map(move |(&index, (cluster, _))| {
            let name = self.context.facts.quoted(Some(refused.iter().find(|entry| entry.1 == *cluster)?.0.section.var));
            Some(self.conflict(
                index,
                Code::Dialect,
                format!("its data would stay on the device as {name}, which gfortran's OpenMP cannot keep there"),
            ))
        })
    }

    /// Where the runtime does not know what is on the device, no directive may leave that open.
    fn unstated(&self, outcome: &Outcome) -> impl Iterator<Item = (usize, Reason)> {
        let is_stated = self.context.options.target.memory == Memory::Stated;
        outcome.data.kernels.iter().filter(move |_| is_stated).filter_map(|(&index, (cluster, presence))| {
            let names = &self.candidates[index].needs.data;
            let own: Vec<Sym> =
                (0..names.len()).filter(|&at| !presence[at].is_sure()).map(|at| names[at].root).collect();
            let may_repeat =
                |at: usize| own[..at].iter().any(|&other| !self.context.facts.are_distinct(own[at], other));
            let cause = match () {
                _ if outcome.data.uncertain.contains(cluster) => "would be on the device at some calls only",
                _ if (0..own.len()).any(may_repeat) => "may name one block twice",
                _ => return None,
            };
            let message =
                format!("{} {cause}, and this dialect must state what is there", self.quoted_names(index, false));
            Some(self.conflict(index, Code::Dialect, message))
        })
    }

    /// The blocks that a candidate uses.
    pub fn blocks_of(&self, index: usize) -> Set<Sym> {
        let roots =
            self.candidates[index].needs.data.iter().map(|name| self.context.facts.sources_of(name.root, |_, _| true));
        roots.flatten().collect()
    }

    /// The kernels to drop so that all blocks fit the device at once. The most useful ones stay.
    fn overflow(&self, selection: &Selection) -> Vec<(usize, Reason)> {
        let mut order: Vec<usize> = selection.chosen.iter().copied().collect();
        order.sort_by(|&a, &b| self.gain(b).total_cmp(&self.gain(a)));
        let (mut counted, mut room) = (FxHashSet::default(), self.context.machine.device.memory_bytes);
        order.retain(|&index| {
            let new: Vec<Sym> = self.blocks_of(index).iter().filter(|block| !counted.contains(block)).collect();
            let sizes = new.iter().filter_map(|&block| self.context.facts.extent(block));
            let bytes: f64 = sizes.map(|bytes| self.timing.profile.estimate(&bytes)).sum();
            let fits = bytes <= room;
            if fits {
                room -= bytes;
                counted.extend(new);
            }
            !fits
        });
        let conflict = |index| {
            self.conflict(
                index,
                Code::DeviceMemory,
                format!("{} would not fit in the device's memory", self.quoted_names(index, false)),
            )
        };
        order.into_iter().map(conflict).collect()
    }

    /// The host's copy of a declared variable must stay the valid one, and each kernel must be able to send it.
    fn declared_conflicts(&self, outcome: &Outcome) -> Vec<(usize, Reason)> {
        let (facts, chosen) = (self.context.facts, &outcome.selection.chosen);
        let globals = chosen
            .iter()
            .flat_map(|&index| self.candidates[index].needs.globals.iter().map(move |global| (index, global.0)));
        let mut conflicts = Vec::new();
        for (user, var) in globals {
            let (object, name) = (facts.program.vars[var].object, facts.quoted(Some(var)));
            let at = |index: usize| facts.names_at(Point::Before(self.candidates[index].stmt));
            for &other in chosen {
                let names = self.candidates[other].needs.data.iter();
                let own = Locations::one(Location::Object(object));
                let mut reaching =
                    names.filter(|name| facts.points_to.may_overlap(&facts.values.symbols[name.root].targets, &own));
                let mut assigned =
                    facts.program.subtree(self.candidates[other].stmt).filter_map(|(_, stmt)| stmt.assigned_scalar());
                let sets_it = assigned.any(|var| facts.program.vars[var].object == object);
                if sets_it || reaching.any(|name| name.is_written || facts.program.vars[name.var].object != object) {
                    let loser = if self.gain(other) <= self.gain(user) { other } else { user };
                    let message =
                        format!("one kernel's routines read {name}, which another would write or reach by a pointer");
                    conflicts.push(self.conflict(loser, Code::Routine, message));
                }
            }
            if facts.may_change(object)
                && (facts.declared_object(object, &at(user)).is_none()
                    || self.data_index.rooms[self.candidates[user].stmt].before.is_none())
            {
                conflicts.push(self.conflict(
                    user,
                    Code::Routine,
                    format!("its routines read {name}, which no update here can name"),
                ));
            }
        }
        conflicts
    }

    /// An update through a component is fatal if its block came to the device under another name.
    fn descriptor_conflicts(&self, outcome: &Outcome) -> Vec<(usize, Reason)> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let moves = || outcome.data.moves.iter().map(|(moved, cluster)| (moved.kind, moved.section.var, *cluster));
        let targets = |var: VarId| match &program.vars[var].path {
            Some(path) => facts.points_to.held_in(&facts.points_to.locations(&path.place), path.place.field),
            None => facts.points_to.targets_of_var(var),
        };
        let is_sent = |kind| matches!(kind, MoveKind::Update { direction: Direction::ToDevice, .. });
        let sent: Locations = moves()
            .filter(|&(kind, var, _)| is_sent(kind) && program.is_component(var))
            .flat_map(|(_, var, _)| targets(var))
            .collect();
        let maps = |kind| matches!(kind, MoveKind::Enter { .. } | MoveKind::Scope(_));
        let clashing = moves().filter(|&(kind, var, _)| {
            !sent.is_empty() && maps(kind) && !program.is_component(var) && targets(var).intersects(&sent)
        });
        let clusters: Set<usize> = clashing.map(|(_, _, cluster)| cluster).collect();
        let kernels = outcome.data.kernels.iter().filter(|(_, entry)| clusters.contains(entry.0));
        let message = "the host writes its data as a component while the device knows it under another name";
        kernels.map(|(&index, _)| self.conflict(index, Code::IndirectData, message.into())).collect()
    }
}

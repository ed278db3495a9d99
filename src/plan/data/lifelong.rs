//! Allocations that stay on the device from their start to their end.
//!
//! A region needs one place that can name a block and all its time on the device. A matrix's rows and the arrays deep in
//! a structure have none. They enter where they are allocated and leave where they are freed, and every host statement
//! that touches one in between, anywhere in the program, gets updates.

use tracing::trace;

use crate::algebra::Sym;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::set::Set;
use crate::analysis::values::AccessId;
use crate::analysis::{Code, Reason};
use crate::ir::{StmtId, StmtKind};
use crate::plan::data::allocations::{Class, Hindrance};
use crate::plan::data::direct;
use crate::plan::data::lifelong_updates::Touches;
use crate::plan::data::lifetime::Lifetimes;
use crate::plan::data::motion::{Motion, Price};
use crate::plan::data::outcome::DataPlan;
use crate::plan::data::residency::Residency;
use crate::plan::data::usage::{Source, Touch, Usage};

/// Lifelong blocks put directives all over a program, so they must divide the transfers by this.
const REQUIRED_GAIN: f64 = 2.0;

impl Residency<'_> {
    /// A class's moves for life, if they cost clearly less than `regional` spends on it.
    pub fn gain_for_life(&self, class: &Class, regional: &DataPlan) -> Option<Result<Motion, Hindrance>> {
        let (facts, machine) = (self.context.facts, self.context.machine);
        let round_trip = |location| {
            let Location::Heap(site) = location else { return None };
            let bytes = facts.extent(*self.data_index.blocks_from(facts, site).first()?)?;
            Some(self.executions(site) * machine.mapping_seconds(self.profile.estimate(&bytes), true, true))
        };
        let least = class.locations.iter().map(round_trip).sum::<Option<f64>>();
        trace!(?least, "the least transfers for the life of {:?}", class.locations);
        let least = least?;
        let now: Price =
            regional.costs.iter().filter(|cost| cost.0.intersects(&class.locations)).map(|cost| cost.1).sum();
        if !Price::seconds(least).is_below(REQUIRED_GAIN.recip(), now) {
            return None;
        }
        let is_keepable =
            |motion: &Motion| motion.moves.iter().all(|(moved, _)| self.context.can_keep(moved.section.var, false));
        let gain = if self.context.options.all_safe { 1.0 } else { REQUIRED_GAIN };
        Some(self.keep_for_life(class)).filter(|kept| {
            !kept.as_ref().is_ok_and(|motion| !motion.price.is_below(f64::recip(gain), now) || !is_keepable(motion))
        })
    }

    /// The kernels without which a class could live on the device.
    pub fn blockers(&self, class: &Class, hindrance: &Hindrance) -> Vec<(usize, Reason)> {
        let (Hindrance::Kernels(culprits), stmts) = (hindrance, &self.context.facts.program.stmts) else {
            return Vec::new();
        };
        let message =
            "its data can stay on the device only if this part of its procedure, and so all of it, runs on the host";
        let blame = |index: usize| {
            let culprit =
                culprits.iter().find(|&&culprit| stmts[culprit].proc == stmts[self.candidates[index].stmt].proc)?;
            Some((index, Reason::new(Code::TransfersDominate, stmts[*culprit].span, message)))
        };
        class.kernels.iter().filter_map(blame).collect()
    }

    /// The plan that says why the kernels which read a class's tables cannot be.
    pub fn failure(&self, class: &Class, hindrance: Hindrance) -> DataPlan {
        let Hindrance::At(culprit, cause) = hindrance else {
            return DataPlan { unserved: self.blockers(class, &hindrance), ..DataPlan::default() };
        };
        let stmts = &self.context.facts.program.stmts;
        let readers = class.kernels.iter().filter(|&index| {
            let indirection = &self.candidates[index].needs.indirection;
            indirection.tables.intersects(&class.tables) || indirection.linked().intersects(&class.locations)
        });
        let reason = Reason::new(
            Code::IndirectData,
            stmts[culprit].span,
            format!(
                "its {} must stay on the device for life, but {cause}",
                if class.tables.is_empty() { "arrays" } else { "rows" }
            ),
        );
        DataPlan { unserved: readers.map(|index| (index, reason.clone())).collect(), ..DataPlan::default() }
    }

    /// All the moves that keep a class on the device for life.
    pub fn keep_for_life(&self, class: &Class) -> Result<Motion, Hindrance> {
        self.check_class(class)?;
        let mut touches = Touches::new();
        let program = self.context.facts.program;
        let mut add = |touch: Touch| touches.entry(program.stmts[touch.stmt].proc).or_default().push(touch);
        self.kernel_touches(class)?.into_iter().for_each(&mut add);
        let (mut lifetimes, host) = (Lifetimes::new(self, class), self.host_accesses(class)?);
        for id in host {
            let access = &self.context.facts.values.accesses[id];
            let is_table = self.locations_of(access.root).any(|location| class.tables.contains(location));
            let usage = match (access.is_release, is_table) {
                (true, _) => lifetimes.release(id).map(|()| Usage::on_device(false))?,
                (_, true) if access.is_write && !program.stmts[access.stmt].is_inactive() => {
                    lifetimes.attach(id).map(|()| Usage::on_device(false))?
                }
                (_, true) => continue,
                _ if direct::serves(&self.direct, self.context.facts, access) => Usage::on_device(access.is_write),
                _ => Usage {
                    host_reads: !access.is_write || access.size.is_none(),
                    host_writes: access.is_write,
                    ..Usage::default()
                },
            };
            add(Touch { stmt: access.stmt, root: access.root, usage, source: Source::Access(id) });
        }
        let [above, in_place] =
            [true, false].map(|passes_up| self.update_everywhere(class, touches.clone(), lifetimes.clone(), passes_up));
        match (above, in_place) {
            (Ok(above), Ok(in_place)) => Ok(if in_place.is_clearly_cheaper_than(&above) { in_place } else { above }),
            (above, in_place) => above.or(in_place),
        }
    }

    fn check_class(&self, class: &Class) -> Result<(), Hindrance> {
        let (facts, kernel) = (self.context.facts, self.candidates[class.kernels.as_slice()[0]].stmt);
        let is_followed = |location| {
            (matches!(location, Location::Heap(_)) || class.tables.contains(location))
                && !facts.points_to.has_escaped(location)
        };
        if let Some(receive) = facts.messages.holder_of(facts, &class.locations) {
            return Err(Hindrance::At(receive, "this receive may fill them at any moment"));
        }
        let is_claimed = class.locations.intersects(&self.context.claims.data)
            || self.context.claims.is_copied(facts, &class.locations);
        if !class.locations.iter().all(is_followed) || self.data_index.has_unwinding || is_claimed {
            return Err(Hindrance::At(kernel, "not all of them are allocations that only the given files use"));
        }
        match self
            .unseen_uses(&class.locations)
            .find(|&id| !class.is_required || facts.program.stmts[id].site.branch.is_none())
        {
            Some(id) => Err(Hindrance::At(id, "another build may use them here")),
            None => Ok(()),
        }
    }

    /// The inactive code that may reach some storage other than through the pointers and the tables that it names.
    /// The builds that a macro's other meaning stands for are stopped in any case.
    pub fn unseen_uses(&self, locations: &Locations) -> impl Iterator<Item = StmtId> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        self.data_index.inactive.iter().copied().filter(move |&id| {
            let (StmtKind::Inactive { vars, procs, .. }, None) =
                (&program.stmts[id].kind, program.stmts[id].site.other_build)
            else {
                return false;
            };
            let named: Locations = vars.iter().flat_map(|&var| facts.points_to.targets_of_var(var)).collect();
            let accessed = self.data_index.accesses[id].iter().map(|&access| facts.values.accesses[access].root);
            let accessed: Locations = accessed.flat_map(|root| self.locations_of(root)).collect();
            let unseen =
                facts.points_to.reachable_from(named).into_iter().filter(|&location| !accessed.contains(location));
            // What its procedures get as arguments is named here, so only their static variables add to that.
            let by_callees = facts
                .points_to
                .reachable_from(procs.iter().flat_map(|&proc| self.all_effects_of(proc).locations).collect());
            let is_held = |location| locations.contains(location) && self.is_held_by_static(location);
            !program.is_stopped(id)
                && (unseen.into_iter().any(|location| locations.contains(location)) || by_callees.iter().any(is_held))
        })
    }

    fn is_held_by_static(&self, location: Location) -> bool {
        let (program, points_to) = (self.context.facts.program, &self.context.facts.points_to);
        let statics = program.objects.iter().filter(|(_, object)| object.frame.is_none());
        points_to.reachable_from(statics.map(|(id, _)| Location::Object(id)).collect()).contains(location)
    }

    fn kernel_touches(&self, class: &Class) -> Result<Vec<Touch>, Hindrance> {
        let mut touches = Vec::new();
        for index in class.kernels.iter() {
            let (candidate, is_guarded) = (&self.candidates[index], self.selection.guarded.contains(&index));
            let own = self.candidates[index].roots().enumerate();
            for (position, (root, device_writes)) in own.filter(|(_, (root, _))| self.is_in(*root, &class.locations)) {
                let name = candidate.needs.data.get(position);
                let is_bracketed = name.is_none() || candidate.brackets(position, is_guarded).is_some();
                if !is_bracketed || self.is_in_wrapper(candidate.stmt) || name.is_some_and(|name| name.is_holder) {
                    return Err(Hindrance::At(candidate.stmt, "this loop could not use them there"));
                }
                touches.push(Touch {
                    stmt: candidate.stmt,
                    root,
                    usage: Usage::on_device(device_writes),
                    source: Source::Other,
                });
            }
        }
        Ok(touches)
    }

    pub fn is_in(&self, root: Sym, locations: &Locations) -> bool {
        self.context.facts.values.symbols[root].targets.intersects(locations)
    }

    pub fn is_in_kernel(&self, stmt: StmtId) -> bool {
        self.context.facts.program.ancestors(stmt).any(|around| self.kernel_at.contains_key(&around))
    }

    fn host_accesses(&self, class: &Class) -> Result<Set<AccessId>, Hindrance> {
        let facts = self.context.facts;
        let all: Set<AccessId> =
            class.locations.iter().flat_map(|location| self.data_index.accesses_to(facts, location)).copied().collect();
        let mut found = Vec::new();
        for (id, access) in all.iter().map(|id| (id, &facts.values.accesses[id])) {
            let is_new = self.is_in_wrapper(access.stmt) && facts.values.symbols.block(access.root).is_some();
            let is_reachable = facts.calls.nodes[facts.program.stmts[access.stmt].proc].is_reachable;
            if access.is_lent && self.launches_kernels(access.stmt) || self.keeps_contents(access.stmt) {
                return Err(Hindrance::At(access.stmt, "this statement hands their storage on"));
            }
            let is_stopped = facts.program.is_stopped(access.stmt);
            found.extend(
                (is_reachable
                    && !is_stopped
                    && !is_new
                    && self.runs_on_host(access.stmt)
                    && !self.is_in_kernel(access.stmt))
                .then_some(id),
            );
        }
        Ok(found.into_iter().collect())
    }
}

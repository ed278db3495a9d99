//! Allocations that stay on the device from their start to their end.
//!
//! A region needs one place that can name a block and all its time on the device. A matrix's rows and the arrays deep in
//! a structure have none. They enter where they are allocated and leave where they are freed, and every host statement
//! that touches one in between, anywhere in the program, gets updates.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use super::MoveKind;
use super::groups::Group;
use super::lifetime::Lifetimes;
use super::residency::{DataPlan, Residency};
use super::touches::{Source, Touch, UNMAPPABLE, Usage};
use super::updates::Motion;
use crate::algebra::Sym;
use crate::analysis::points_to::{Location, Locations};
use crate::analysis::set::Set;
use crate::analysis::values::{AccessId, MergeKind, Origin};
use crate::analysis::{Code, Reason};
use crate::ir::{ProcId, StmtId, StmtKind};

/// Storage that kernels cannot tell apart, and that therefore lives on the device together or not at all.
#[derive(Debug, Default)]
pub struct Class {
    pub locations: Locations,
    /// The tables of pointers in it that kernels read. Such a class has no other way to the device.
    pub tables: Locations,
    pub kernels: Set<usize>,
}

/// What keeps a class from living on the device.
pub enum Hindrance {
    /// A statement, and what is wrong with it.
    At(StmtId, &'static str),
    /// Statements that would be no hindrance if their procedures ran no kernels.
    Kernels(Vec<StmtId>),
}

type Touches = BTreeMap<ProcId, Vec<Touch>>;

/// Lifelong blocks put directives all over a program, so they must divide the transfers by this.
const REQUIRED_GAIN: f64 = 2.0;

const UNNAMED: &str = "no update can name what the host touches here";

const DEVICE: Usage = Usage { device: true, ..Usage::NONE };

impl Residency<'_> {
    /// Where a root may point, without the wrappers' own allocations, which only stand for their callers'.
    pub(super) fn locations_of(&self, root: Sym) -> impl Iterator<Item = Location> {
        let facts = self.context.facts;
        let is_inner = |location: &Location| matches!(location, Location::Heap(site) if self.is_in_wrapper(*site));
        facts.values.symbols[root].targets.iter().filter(move |location| !is_inner(location))
    }

    fn is_in_wrapper(&self, stmt: StmtId) -> bool {
        self.context.facts.points_to.wrappers.contains(&self.context.facts.program.stmts[stmt].proc)
    }

    pub(super) fn classes(&self) -> Vec<Class> {
        let mut joined: Vec<(usize, Locations, Option<Location>)> = Vec::new();
        for &index in &self.selection.chosen {
            joined.extend(
                self.candidates[index].roots().map(|(root, _)| (index, self.locations_of(root).collect(), None)),
            );
            for table in self.candidates[index].needs.indirection.tables.iter() {
                let rows = self.context.facts.points_to.held_in(&Locations::one(table), None);
                joined.push((index, rows.into_iter().chain([table]).collect(), Some(table)));
            }
        }
        let all: Locations = joined.iter().flat_map(|entry| entry.1.iter()).collect();
        let position = |location: Location| all.as_slice().partition_point(|&other| other < location);
        let mut sets = UnionFind::<usize>::new(all.as_slice().len());
        for pair in joined.iter().flat_map(|entry| entry.1.as_slice().windows(2)) {
            sets.union(position(pair[0]), position(pair[1]));
        }
        let mut classes: BTreeMap<usize, Class> = BTreeMap::new();
        for (index, locations, table) in joined {
            let Some(first) = locations.iter().next() else { continue };
            let class = classes.entry(sets.find(position(first))).or_default();
            class.locations.absorb(&locations);
            class.kernels.insert(index);
            table.into_iter().for_each(|table| _ = class.tables.insert(table));
        }
        classes.into_values().collect()
    }

    /// A class's moves for life, if they cost clearly less than `regional` spends on it.
    pub(super) fn gain_for_life(&self, class: &Class, regional: &DataPlan) -> Option<Result<Motion, Hindrance>> {
        let (facts, machine) = (self.context.facts, self.context.machine);
        let now: f64 =
            regional.costs.iter().filter(|cost| cost.0.intersects(&class.locations)).map(|cost| cost.1).sum();
        let round_trip = |location| {
            let Location::Heap(site) = location else { return None };
            let bytes = facts.extent(*self.groundwork.blocks_from(facts, site).first()?)?;
            Some(self.executions(site) * machine.mapping_seconds(self.profile.estimate(&bytes), true, true))
        };
        (now > REQUIRED_GAIN * class.locations.iter().map(round_trip).sum::<Option<f64>>()?).then_some(())?;
        let is_keepable =
            |motion: &Motion| motion.moves.iter().all(|(moved, _)| self.context.can_keep(moved.section.var, false));
        let gain = if self.context.options.all_safe { 1.0 } else { REQUIRED_GAIN };
        Some(self.keep_for_life(class))
            .filter(|kept| !kept.as_ref().is_ok_and(|motion| gain * motion.seconds >= now || !is_keepable(motion)))
    }

    /// The kernels without which a class could live on the device.
    pub(super) fn spoilers(&self, class: &Class, hindrance: &Hindrance) -> Vec<(usize, Reason)> {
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
    pub(super) fn failure(&self, class: &Class, hindrance: Hindrance) -> DataPlan {
        let Hindrance::At(culprit, cause) = hindrance else {
            return DataPlan { seconds: UNMAPPABLE, faults: self.spoilers(class, &hindrance), ..DataPlan::default() };
        };
        let stmts = &self.context.facts.program.stmts;
        let readers = class
            .kernels
            .iter()
            .filter(|&index| self.candidates[index].needs.indirection.tables.intersects(&class.tables));
        let reason = Reason::new(
            Code::IndirectData,
            stmts[culprit].span,
            format!("its rows must stay on the device for life, but {cause}"),
        );
        DataPlan {
            seconds: UNMAPPABLE,
            faults: readers.map(|index| (index, reason.clone())).collect(),
            ..DataPlan::default()
        }
    }

    /// All the moves that keep a class on the device for life.
    pub(super) fn keep_for_life(&self, class: &Class) -> Result<Motion, Hindrance> {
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
                (true, _) => lifetimes.release(id).map(|()| DEVICE)?,
                (_, true) if access.is_write => lifetimes.attach(id).map(|()| DEVICE)?,
                (_, true) => continue,
                _ => Usage {
                    host_reads: !access.is_write || access.size.is_none(),
                    host_writes: access.is_write,
                    ..Usage::NONE
                },
            };
            add(Touch { stmt: access.stmt, root: access.root, usage, source: Source::Access(id) });
        }
        let [above, in_place] =
            [true, false].map(|passes_up| self.update_everywhere(class, touches.clone(), lifetimes.clone(), passes_up));
        match (above, in_place) {
            (Ok(above), Ok(in_place)) => Ok(if in_place.seconds < 0.99 * above.seconds { in_place } else { above }),
            (above, in_place) => above.or(in_place),
        }
    }

    fn check_class(&self, class: &Class) -> Result<(), Hindrance> {
        let (facts, kernel) = (self.context.facts, self.candidates[class.kernels.as_slice()[0]].stmt);
        let is_followed = |location| {
            (matches!(location, Location::Heap(_)) || class.tables.contains(location))
                && !facts.points_to.has_escaped(location)
        };
        let is_claimed = class.locations.intersects(&self.context.claims.data);
        if !class.locations.iter().all(is_followed) || self.groundwork.has_unwinding || is_claimed {
            return Err(Hindrance::At(kernel, "not all of them are allocations that only the given files use"));
        }
        for &id in &self.groundwork.inactive {
            let StmtKind::Inactive { vars, procs, .. } = &facts.program.stmts[id].kind else { continue };
            let effects = procs.iter().flat_map(|&proc| self.all_effects_of(proc).locations);
            let mut reached: Locations =
                vars.iter().flat_map(|&var| facts.points_to.targets_of_var(var)).chain(effects).collect();
            while !reached.absorb(&facts.points_to.held_in(&reached, None)).is_empty() {}
            if reached.intersects(&class.locations) {
                return Err(Hindrance::At(id, "another build may use them here"));
            }
        }
        Ok(())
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
                    usage: Usage { device_writes, ..DEVICE },
                    source: Source::Other,
                });
            }
        }
        Ok(touches)
    }

    pub(super) fn is_in(&self, root: Sym, locations: &Locations) -> bool {
        self.context.facts.values.symbols[root].targets.intersects(locations)
    }

    fn is_in_kernel(&self, stmt: StmtId) -> bool {
        self.context.facts.program.ancestors(stmt).any(|around| self.kernel_at.contains_key(&around))
    }

    fn host_accesses(&self, class: &Class) -> Result<Set<AccessId>, Hindrance> {
        let facts = self.context.facts;
        let all: Set<AccessId> =
            class.locations.iter().flat_map(|location| self.groundwork.accesses_to(facts, location)).copied().collect();
        let mut found = Vec::new();
        for (id, access) in all.iter().map(|id| (id, &facts.values.accesses[id])) {
            let is_new = self.is_in_wrapper(access.stmt) && facts.values.symbols.block(access.root).is_some();
            let is_reachable = facts.calls.nodes[facts.program.stmts[access.stmt].proc].is_reachable;
            if access.is_lent && self.launches_kernels(access.stmt) || self.keeps_contents(access.stmt) {
                return Err(Hindrance::At(access.stmt, "this statement hands their storage on"));
            }
            found.extend(
                (is_reachable && !is_new && self.runs_on_host(access.stmt) && !self.is_in_kernel(access.stmt))
                    .then_some(id),
            );
        }
        Ok(found.into_iter().collect())
    }

    /// Goes up the call graph. A procedure makes its own updates, or leaves them to its callers if it only uses the host.
    fn update_everywhere(
        &self,
        class: &Class,
        mut touches: Touches,
        mut lifetimes: Lifetimes,
        passes_up: bool,
    ) -> Result<Motion, Hindrance> {
        let (facts, mut motion, mut spoilers) = (self.context.facts, Motion::default(), Vec::new());
        let routines: FxHashSet<ProcId> = self
            .selection
            .chosen
            .iter()
            .flat_map(|&index| &self.candidates[index].needs.routines)
            .map(|entry| entry.0)
            .collect();
        for procs in &facts.calls.groups {
            // In a recursion, any call may lead to the device.
            let first = procs.iter().find_map(|proc| touches.get(proc)?.first().copied());
            if let Some(touch) = first.filter(|_| facts.calls.nodes[procs[0]].is_recursive) {
                procs.iter().for_each(|&proc| {
                    self.tell_callers(
                        proc,
                        &[Touch { usage: Usage { device_writes: true, ..DEVICE }, ..touch }],
                        class,
                        &mut touches,
                    )
                });
            }
            for &proc in procs {
                let (mut own, node) = (touches.remove(&proc).unwrap_or_default(), &facts.calls.nodes[proc]);
                own.sort_by_key(|touch| touch.stmt);
                lifetimes.enter_in(proc, &mut own)?;
                let Some(&first) = own.first() else { continue };
                let is_callers = |touch: &Touch| !touch.usage.device && self.is_given_to(proc, touch.root);
                let is_disputed = self.reaches_kernel[proc] && self.may_be_in_region(class, &own);
                let can_pass =
                    !node.is_recursive && !node.sites.is_empty() && !is_disputed && own.iter().all(is_callers);
                let device_writes = own.iter().any(|touch| touch.usage.device_writes || touch.usage.host_writes);
                let is_left_to_callers =
                    passes_up && can_pass && own.iter().all(|touch| self.is_argument(proc, touch.root));
                let local = if routines.contains(&proc) || is_left_to_callers {
                    None
                } else {
                    self.update_in(proc, class, &own)
                };
                match local {
                    Some(local) if node.is_recursive => motion = motion.then(local),
                    Some(local) => {
                        motion = motion.then(local);
                        self.tell_callers(
                            proc,
                            &[Touch { usage: Usage { device_writes, ..DEVICE }, ..first }],
                            class,
                            &mut touches,
                        );
                    }
                    None if can_pass || routines.contains(&proc) => self.tell_callers(proc, &own, class, &mut touches),
                    None => {
                        let culprit = own
                            .iter()
                            .find(|touch| self.update_in(proc, class, &[**touch]).is_none())
                            .unwrap_or(&first);
                        let is_kernel = |touch: &Touch| self.kernel_at.contains_key(&touch.stmt) && touch.usage.device;
                        let could_pass = own.iter().any(is_kernel)
                            && own.iter().all(|touch| {
                                (is_kernel(touch) || !touch.usage.device) && self.is_given_to(proc, touch.root)
                            });
                        if !could_pass || node.is_recursive || node.sites.is_empty() {
                            return Err(Hindrance::At(culprit.stmt, UNNAMED));
                        }
                        spoilers.push(culprit.stmt);
                    }
                }
            }
        }
        if !spoilers.is_empty() {
            return Err(Hindrance::Kernels(spoilers));
        }
        for (moved, _) in &mut motion.moves {
            if let MoveKind::Update { if_present, .. } = &mut moved.kind {
                *if_present = true;
            }
        }
        Ok(lifetimes.motion.then(motion))
    }

    /// Whether a root stands for nothing but what a procedure's callers know.
    fn is_given_to(&self, proc: ProcId, root: Sym) -> bool {
        let (facts, entered) = (self.context.facts, self.context.facts.values.entered[proc]);
        facts
            .sources_of(root, |sym, kind| facts.values.symbols[sym].born >= entered && kind != MergeKind::Calls(proc))
            .iter()
            .all(|source| {
                let symbol = &facts.values.symbols[source];
                symbol.born < entered || matches!(symbol.origin, Origin::Parameter)
            })
    }

    /// Whether callers hand a root over, and so can name it.
    fn is_argument(&self, proc: ProcId, root: Sym) -> bool {
        let (facts, found) = (self.context.facts, &self.context.facts.program.procs[proc]);
        let passed = found.root().into_iter().flat_map(|body| {
            found.params.iter().filter_map(move |&param| facts.values.visits[body].before.register(param))
        });
        self.seen_by_caller(proc, root).all(|source| passed.clone().any(|value| value.mentions(source)))
    }

    fn tell_callers(&self, proc: ProcId, own: &[Touch], class: &Class, touches: &mut Touches) {
        let facts = self.context.facts;
        let mut roots: BTreeMap<Sym, Usage> = BTreeMap::new();
        for touch in own {
            let seen: Vec<Sym> =
                if touch.usage.device { vec![touch.root] } else { self.seen_by_caller(proc, touch.root).collect() };
            seen.into_iter().for_each(|root| *roots.entry(root).or_default() |= touch.usage);
        }
        for &site in facts.calls.nodes[proc].sites.iter().filter(|&&site| !self.is_in_kernel(site)) {
            for (&own, &usage) in &roots {
                let root = if usage.device { Some(own) } else { self.root_at_call(site, proc, own) };
                let touch = root.filter(|&root| self.is_in(root, &class.locations)).map(|root| Touch {
                    stmt: site,
                    root,
                    usage,
                    source: Source::Callee(proc, own),
                });
                touches.entry(facts.program.stmts[site].proc).or_default().extend(touch);
            }
        }
    }

    /// Whether the host may touch a region's data here too. Its updates would not agree with ours on what is stale.
    fn may_be_in_region(&self, class: &Class, touches: &[Touch]) -> bool {
        let mut locations =
            touches.iter().filter(|touch| touch.usage.is_host()).flat_map(|touch| self.locations_of(touch.root));
        locations.any(|location| !class.locations.contains(location) && self.used.contains(location))
    }

    fn update_in(&self, proc: ProcId, class: &Class, touches: &[Touch]) -> Option<Motion> {
        let facts = self.context.facts;
        let roots: Set<Sym> = touches.iter().filter(|touch| touch.usage.is_host()).map(|touch| touch.root).collect();
        (!self.may_be_in_region(class, touches)).then_some(())?;
        let sources = roots.iter().flat_map(|root| facts.sources_in_call(root)).collect();
        let group = Group { sources, targets: class.locations.clone(), touches: touches.to_vec() };
        let (mover, body) = self.mover(facts.program.procs[proc].root()?, &group);
        mover.update(body, &mut class.locations.intersects(&self.written))
    }
}

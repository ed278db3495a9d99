//! The updates of lifelong blocks, in each procedure that touches them or in its callers.

use std::collections::BTreeMap;

use crate::algebra::Sym;
use crate::analysis::set::Set;
use crate::analysis::values::{Origin, PhiKind};
use crate::ir::ProcId;
use crate::plan::data::allocations::{Class, Hindrance};
use crate::plan::data::groups::Group;
use crate::plan::data::lifetime::Lifetimes;
use crate::plan::data::motion::Motion;
use crate::plan::data::residency::Residency;
use crate::plan::data::usage::{Source, Touch, Usage};
use crate::plan::kernel::candidates::routines_of;
use crate::plan::model::MoveKind;

pub type Touches = BTreeMap<ProcId, Vec<Touch>>;

const UNNAMED: &str = "no update can name what the host touches here";

impl Residency<'_> {
    /// Goes up the call graph. A procedure makes its own updates, or leaves them to its callers if it only uses the host.
    pub fn update_everywhere(
        &self,
        class: &Class,
        mut touches: Touches,
        mut lifetimes: Lifetimes,
        passes_up: bool,
    ) -> Result<Motion, Hindrance> {
        let (facts, mut motion, mut blockers) = (self.context.facts, Motion::default(), Vec::new());
        let routines = routines_of(self.candidates, &self.selection.chosen);
        for procs in &facts.calls.groups {
            // In a recursion, any call may lead to the device.
            let first = procs.iter().find_map(|proc| touches.get(proc)?.first().copied());
            if let Some(touch) = first.filter(|_| facts.calls.nodes[procs[0]].is_recursive) {
                procs.iter().for_each(|&proc| {
                    self.tell_callers(proc, &[Touch { usage: Usage::on_device(true), ..touch }], class, &mut touches)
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
                            &[Touch { usage: Usage::on_device(device_writes), ..first }],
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
                        blockers.push(culprit.stmt);
                    }
                }
            }
        }
        if !blockers.is_empty() {
            return Err(Hindrance::Kernels(blockers));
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
            .sources_of(root, |sym, kind| facts.values.symbols[sym].born >= entered && kind != PhiKind::Calls(proc))
            .iter()
            .all(|source| {
                let symbol = &facts.values.symbols[source];
                symbol.born < entered
                    || matches!(symbol.origin, Origin::Parameter)
                    || self.is_row_of_given_table(proc, source)
            })
    }

    /// Each call that was walked has such a row in its own terms.
    fn is_row_of_given_table(&self, proc: ProcId, root: Sym) -> bool {
        let facts = self.context.facts;
        facts.slot_of(root).is_some_and(|slot| self.is_given_to(proc, slot.table))
            && facts.calls.nodes[proc].sites.iter().all(|&site| facts.values.unwalked_at(site, site).is_empty())
    }

    /// Whether callers hand a root over, and so can name it.
    fn is_argument(&self, proc: ProcId, root: Sym) -> bool {
        let (facts, found) = (self.context.facts, &self.context.facts.program.procs[proc]);
        let passed = found.root().into_iter().flat_map(|body| {
            found.params.iter().filter_map(move |&param| facts.values.visits[body].before.register(param))
        });
        let root = facts.slot_of(root).map_or(root, |slot| slot.table);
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
                let is_row = !usage.device
                    && facts.values.symbols[own].born >= facts.values.entered[proc]
                    && facts.slot_of(own).is_some();
                let seen: Set<Sym> = match () {
                    _ if usage.device => Set::one(own),
                    _ if is_row => {
                        let roots = facts.values.accesses_at(site, site).iter().map(|access| access.root);
                        roots.filter(|&root| self.is_in(root, &facts.values.symbols[own].targets)).collect()
                    }
                    _ => self.root_at_call(site, proc, own).into_iter().collect(),
                };
                let touch = |root| Touch { stmt: site, root, usage, source: Source::Callee(proc, own) };
                let in_class = seen.iter().filter(|&root| self.is_in(root, &class.locations));
                touches.entry(facts.program.stmts[site].proc).or_default().extend(in_class.map(touch));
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

//! The way down the call graph: each procedure learns from its callers what is resident, and keeps the motion for that.

use std::collections::BTreeSet;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::algebra::Sym;
use crate::ir::{Arena, ProcId, StmtId};
use crate::plan::data::groups::Group;
use crate::plan::data::motion::{Motion, Price};
use crate::plan::data::outcome::{DataPlan, Presence};
use crate::plan::data::pool::Offer;
use crate::plan::data::residency::Residency;
use crate::plan::data::usage::Source;
use crate::plan::model::{Move, MoveKind};
use crate::target::Memory;

/// What the calls of a procedure say about some of its roots.
#[derive(Clone, Default)]
struct Arrivals {
    is_ever_absent: bool,
    /// The share of the calls at which they are.
    absent_share: f64,
    /// The clusters that keep them resident at some call.
    clusters: Vec<usize>,
}

struct Settler<'a> {
    residency: &'a Residency<'a>,
    clusters: UnionFind<usize>,
    arrivals: FxHashMap<(ProcId, Sym), Arrivals>,
    offers: Vec<Offer>,
    plan: DataPlan,
}

impl Residency<'_> {
    /// `for_life` has the moves of the lifelong blocks, which make one cluster.
    pub fn settle(&self, mut plans: Arena<ProcId, Vec<GroupPlan>>, for_life: &Motion) -> DataPlan {
        let facts = self.context.facts;
        let (arrivals, offers) = (FxHashMap::default(), Vec::new());
        let mut settler =
            Settler { residency: self, clusters: UnionFind::new(0), arrivals, offers, plan: DataPlan::default() };
        settler.start(for_life);
        for (proc, body) in facts.calls.top_down().filter_map(|proc| Some((proc, facts.program.procs[proc].root()?))) {
            let groups = std::mem::take(&mut plans[proc]);
            // A recursion may hand any of its roots on as any other.
            let shared = facts.calls.nodes[proc]
                .is_recursive
                .then(|| settler.arrived(proc, groups.iter().map(|plan| &plan.group)));
            for plan in groups {
                let arrived = shared.clone().unwrap_or_else(|| settler.arrived(proc, [&plan.group].into_iter()));
                settler.settle_group(body, plan, arrived);
            }
        }
        let Settler { clusters, mut offers, mut plan, .. } = settler;
        plan.moves.iter_mut().for_each(|entry| entry.1 = clusters.find(entry.1));
        plan.kernels.values_mut().for_each(|entry| entry.0 = clusters.find(entry.0));
        plan.lifelong = plan.lifelong.map(|cluster| clusters.find(cluster));
        offers.iter_mut().for_each(|offer| offer.cluster = clusters.find(offer.cluster));
        plan.uncertain.iter_mut().for_each(|cluster| *cluster = clusters.find(*cluster));
        if self.context.options.target.memory == Memory::Tracked && !self.context.capabilities.has_steady_launches {
            self.keep_pools_alive(&offers, &mut plan);
        }
        self.refresh(&mut plan);
        plan
    }
}

impl Settler<'_> {
    fn start(&mut self, for_life: &Motion) {
        let residency = self.residency;
        self.plan.lifelong = (!residency.lifelong.is_empty()).then(|| self.clusters.new_set());
        for &index in &residency.selection.chosen {
            let needs = &residency.candidates[index].needs;
            let presence =
                |root: Sym| if residency.is_in(root, &residency.lifelong) { Presence::Here } else { Presence::Never };
            let presence: Vec<Presence> = needs.data.iter().map(|name| presence(name.root)).collect();
            let is_lifelong = presence.contains(&Presence::Here) || !needs.indirection.rows.is_empty();
            let cluster = self.plan.lifelong.filter(|_| is_lifelong).unwrap_or_else(|| self.clusters.new_set());
            self.plan.kernels.insert(index, (cluster, presence));
        }
        if let Some(cluster) = self.plan.lifelong {
            self.plan.seconds += for_life.price.seconds;
            self.plan.moves.extend(for_life.moves.iter().map(|(moved, _)| (moved.clone(), cluster)));
            self.offers.push(residency.lifelong_offer(for_life, cluster));
        }
    }

    fn arrived<'g>(&self, proc: ProcId, groups: impl Iterator<Item = &'g Group>) -> Arrivals {
        let facts = self.residency.context.facts;
        let mut all = Arrivals { is_ever_absent: facts.calls.nodes[proc].has_unknown_callers, ..Arrivals::default() };
        let roots = groups.flat_map(|group| &group.touches).map(|touch| (touch.root, touch.usage.mapped));
        for (root, is_mapped) in roots.collect::<BTreeSet<_>>() {
            for source in facts.sources_since(root, facts.values.entered[proc]).iter() {
                let arrived = self.arrivals.get(&(proc, source));
                all.is_ever_absent |= is_mapped && arrived.is_none_or(|arrived| arrived.is_ever_absent);
                let share = arrived
                    .filter(|_| !facts.calls.nodes[proc].has_unknown_callers)
                    .map_or(1.0, |arrived| arrived.absent_share.min(1.0));
                all.absent_share = all.absent_share.max(if is_mapped { share } else { 0.0 });
                all.clusters.extend(arrived.into_iter().flat_map(|arrived| &arrived.clusters));
            }
        }
        all
    }

    fn settle_group(&mut self, body: StmtId, GroupPlan { group, if_present, if_absent }: GroupPlan, arrived: Arrivals) {
        let (residency, program) = (self.residency, self.residency.context.facts.program);
        let (outer, before) = (arrived.clusters.first().copied(), self.plan.seconds);
        arrived.clusters.windows(2).for_each(|pair| _ = self.clusters.union(pair[0], pair[1]));
        let absent_share = if outer.is_some() { arrived.absent_share } else { 1.0 };
        let is_always = !arrived.is_ever_absent && outer.is_some();
        let own =
            if is_always { Motion::default() } else { if_absent.unwrap_or_else(|| residency.place(body, &group)) };
        let enters_descriptor = |(moved, _): &(Move, f64)| {
            matches!(moved.kind, MoveKind::Enter { .. }) && program.vars[moved.section.var].bounds.is_some()
        };
        let own = if outer.is_some()
            && !residency.context.capabilities.nests_descriptors
            && own.moves.iter().any(enters_descriptor)
        {
            Motion::default()
        } else {
            own
        };
        let cluster = outer.unwrap_or_else(|| self.clusters.new_set());
        self.offers.extend((!own.regions.is_empty()).then(|| residency.offer(&own, cluster)));
        let is_certain = group.sources.as_slice().len() == 1
            && group.touches.iter().any(|touch| touch.usage.mapped)
            && (is_always || outer.is_none());
        if residency.context.options.target.memory == Memory::Stated {
            let blocks = |is_mapped: bool| -> BTreeSet<Sym> {
                let touches = group.touches.iter().filter(|touch| touch.usage.mapped == is_mapped);
                touches.flat_map(|touch| residency.context.facts.sources_of(touch.root, |_, _| true)).collect()
            };
            let is_uncertain = outer.is_some() && !is_always || !blocks(false).is_subset(&blocks(true));
            self.plan.uncertain.extend(is_uncertain.then_some(cluster));
        }
        let inherited = if_present.filter(|_| outer.is_some()).map(|motion| motion.moves);
        let kept = own
            .moves
            .into_iter()
            .filter(|(moved, _)| inherited.is_none() || !matches!(moved.kind, MoveKind::Update { .. }));
        for (mut moved, seconds) in kept.collect::<Vec<_>>().into_iter().chain(inherited.into_iter().flatten()) {
            if let MoveKind::Update { if_present, .. } = &mut moved.kind {
                *if_present = !is_certain;
            }
            self.plan.seconds +=
                seconds * if matches!(moved.kind, MoveKind::Update { .. }) { 1.0 } else { absent_share };
            self.plan.moves.push((moved, cluster));
        }
        let mut stranded = 0.0;
        for touch in &group.touches {
            let region = own.regions.iter().any(|range| range.contains(&touch.stmt)).then_some(cluster);
            let keeper = region.or(outer);
            match touch.source {
                Source::Callee(callee, root) if touch.usage.device => {
                    let arrived = self.arrivals.entry((callee, root)).or_default();
                    arrived.is_ever_absent |= region.is_none() && !is_always;
                    let calls = program.procs[callee].root().map_or(1.0, |root| residency.executions(root));
                    arrived.absent_share +=
                        if region.is_some() { 0.0 } else { absent_share * residency.executions(touch.stmt) / calls };
                    arrived.clusters.extend(keeper);
                }
                Source::Kernel(index, position) => {
                    let Some((cluster, presence)) = self.plan.kernels.get_mut(&index) else { continue };
                    keeper.into_iter().for_each(|keeper| _ = self.clusters.union(*cluster, keeper));
                    presence[position] = match (region, is_always, keeper) {
                        (Some(_), ..) => Presence::Here,
                        (_, true, _) => Presence::ByCallers,
                        (.., Some(_)) => Presence::Sometimes,
                        _ => Presence::Never,
                    };
                    if !presence[position].is_sure() {
                        let price = touch.usage.if_absent * residency.executions(touch.stmt);
                        self.plan.seconds += price.seconds * absent_share;
                        stranded += price.stranded;
                    }
                }
                _ => {}
            }
        }
        self.plan.costs.push((group.targets, Price { stranded, seconds: self.plan.seconds - before }));
    }
}

pub struct GroupPlan {
    pub group: Group,
    pub if_present: Option<Motion>,
    /// `None` if it is left until a caller turns out to need it.
    pub if_absent: Option<Motion>,
}

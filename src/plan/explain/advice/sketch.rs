//! A quick price for a whole run with some nests on the device, whether or not a clause can name their data.
//!
//! Each block that a kernel uses crosses the link once each way. A host statement that uses one gets transfers, hoisted out
//! of the loops and the calls around it that launch nothing. Where it is cheaper, the kernels copy the block themselves.
//! That is the placement at its best, so the planner has the last word wherever it can have one.

use std::collections::BTreeMap;

use super::blocked::Prospect;
use crate::algebra::Sym;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::Access;
use crate::cost::Direction;
use crate::ir::{Arena, StmtId, VarId};
use crate::plan::select::search::Search;
use crate::target::Memory;

/// A prospect in figures.
struct Nest {
    /// The seconds that it saves with its data on the device.
    gain: f64,
    used: Locations,
    written: Locations,
}

/// What one host statement does to one array.
struct Use {
    stmt: StmtId,
    root: Sym,
    name: Option<VarId>,
    is_write: bool,
    element_bytes: f64,
}

/// The transfers around some host code.
#[derive(Clone, Debug)]
pub struct Pull {
    /// The outermost loop of its procedure that holds the uses and launches nothing, or else the statement itself.
    pub site: StmtId,
    /// That of the costliest array; `None` for a call of unknown code, which may use any that it can reach.
    pub name: Option<VarId>,
    pub is_unknown_call: bool,
    pub times: f64,
    pub seconds: f64,
}

#[derive(Debug, Default)]
pub struct Estimate {
    pub seconds: f64,
    /// The prospects that are kernels, by index.
    pub chosen: Vec<usize>,
    /// In source order.
    pub pulls: Vec<Pull>,
}

pub struct Sketch<'a> {
    search: &'a Search<'a>,
    nests: Vec<Nest>,
    uses: Vec<Use>,
    unknown_calls: Vec<StmtId>,
    bytes: BTreeMap<Location, f64>,
}

/// Where the statements stand, for one choice of kernels.
struct Layout {
    is_on_device: Arena<StmtId, bool>,
    /// For each host statement: its site, and how often transfers around that would run.
    hoisted: Arena<StmtId, (StmtId, f64)>,
}

impl<'a> Sketch<'a> {
    pub fn new(search: &'a Search<'a>, prospects: &[Prospect]) -> Self {
        let (facts, profile) = (search.context.facts, &search.timing.profile);
        let mut sketch =
            Self { search, nests: Vec::new(), uses: Vec::new(), unknown_calls: Vec::new(), bytes: BTreeMap::new() };
        for prospect in prospects {
            let nest = sketch.measure(prospect);
            sketch.nests.push(nest);
        }
        // A pointer that is a scalar's address at some calls tells little of what the host does to arrays.
        let is_scalar =
            |location| matches!(location, Location::Object(object) if facts.program.objects[object].scalar.is_some());
        let is_used = |root: Sym| {
            sketch.locations(root).any(|location| sketch.bytes.contains_key(&location))
                && !sketch.locations(root).any(is_scalar)
        };
        let mut uses: BTreeMap<(StmtId, Sym), Use> = BTreeMap::new();
        for access in search.data_index.accesses.values().iter().flatten().map(|&id| &facts.values.accesses[id]) {
            let Access { stmt, root, name, .. } = *access;
            let runs = profile.executions[stmt] > 0.0 && !facts.program.stmts[stmt].is_inactive();
            if access.is_release || access.pointee.is_some() || !runs || !is_used(root) {
                continue;
            }
            let element_bytes = access.size.as_ref().map_or(f64::MAX, |size| profile.estimate(size));
            let own = uses.entry((stmt, root)).or_insert(Use { stmt, root, name, is_write: false, element_bytes });
            own.is_write |= access.is_write;
        }
        sketch.uses = uses.into_values().collect();
        let is_unknown = |&id: &StmtId| {
            facts.program.stmts[id].as_call().is_some()
                && facts.program.known_callee(id).is_none()
                && facts.program.library_callee(id).is_none_or(|routine| routine.is_unpredictable())
        };
        sketch.unknown_calls = facts.program.stmts.ids().filter(is_unknown).collect();
        sketch
    }

    /// The work of one estimate, in statements.
    pub fn effort(&self) -> usize {
        self.search.context.facts.program.stmts.count() + self.uses.len() + self.nests.len().pow(2) / 8
    }

    pub fn gain(&self, index: usize) -> f64 {
        self.nests[index].gain
    }

    /// Where a root may point, without the allocations in wrappers, which only stand for their callers'.
    fn locations(&self, root: Sym) -> impl Iterator<Item = Location> + use<'a> {
        let facts = self.search.context.facts;
        let is_inner = |location: &Location| matches!(location, Location::Heap(site) if facts.points_to.wrappers.contains(&facts.program.stmts[*site].proc));
        facts.values.symbols[root].targets.iter().filter(move |location| !is_inner(location))
    }

    /// Also notes the sizes of its blocks.
    fn measure(&mut self, prospect: &Prospect) -> Nest {
        let (search, stmt) = (self.search, prospect.candidate.stmt);
        let (facts, profile) = (search.context.facts, &search.timing.profile);
        let gain = search.timing.costs[stmt].seconds - prospect.schedule.1.spending.kernel_s * profile.executions[stmt];
        let mut nest = Nest { gain, used: Locations::default(), written: Locations::default() };
        if search.context.options.target.memory == Memory::Shared {
            return nest;
        }
        let proof = prospect.verdicts.first().map(|own| &own.1).or(search.context.proof(stmt));
        let (accesses, start) = facts.values.inside(stmt);
        for access in accesses.iter().filter(|access| !access.is_scalar && access.pointee.is_none()) {
            let is_own =
                facts.values.symbols.block(access.root).is_some() && facts.values.symbols[access.root].born >= start;
            if is_own || proof.is_some_and(|proof| proof.scratch.iter().any(|scratch| scratch.1 == access.root)) {
                continue;
            }
            let touched =
                || search.elements(access, None) * access.size.as_ref().map_or(1.0, |size| profile.estimate(size));
            let extent = facts.extent(access.root).filter(|_| facts.values.symbols[access.root].born < start);
            let bytes = extent.map_or_else(touched, |bytes| profile.estimate(&bytes));
            for location in self.locations(access.root) {
                let known = self.bytes.entry(location).or_default();
                *known = known.max(bytes).min(search.context.machine.device.memory_bytes);
                nest.used.insert(location);
                if access.is_write {
                    nest.written.insert(location);
                }
            }
        }
        nest
    }

    /// The run with the best of the prospects that are `open`, and without the host's uses at the sites that are `gone`.
    pub fn estimate(&self, prospects: &[Prospect], open: &[usize], gone: &[StmtId]) -> Estimate {
        let program = self.search.context.facts.program;
        let mut values: Vec<(usize, f64)> = open.iter().map(|&index| (index, self.gain(index))).collect();
        let first = self.price(prospects, self.choose(prospects, &values), gone);
        // A nest that gains nothing by itself is worth the transfers that it saves.
        for (index, value) in &mut values {
            let stmt = prospects[*index].candidate.stmt;
            let pulls = &first.pulls[first.pulls.partition_point(|pull| pull.site < stmt)..];
            *value += pulls
                .iter()
                .take_while(|pull| pull.site < program.stmts[stmt].end)
                .map(|pull| pull.seconds)
                .sum::<f64>();
        }
        let chosen = self.choose(prospects, &values);
        if chosen == first.chosen {
            return first;
        }
        let second = self.price(prospects, chosen, gone);
        if second.seconds < first.seconds { second } else { first }
    }

    /// The nests with the greatest total value of which none lies in another, or in its callees.
    fn choose(&self, prospects: &[Prospect], values: &[(usize, f64)]) -> Vec<usize> {
        let program = self.search.context.facts.program;
        let stmt = |index: usize| prospects[index].candidate.stmt;
        let holds = |outer: usize, inner: usize| {
            program.contains(stmt(outer), stmt(inner))
                || prospects[outer].callees.contains(&program.stmts[stmt(inner)].proc)
        };
        // What a nest holds takes less time than the nest, or as much and comes later.
        let mut order: Vec<(usize, f64)> = values.iter().copied().filter(|entry| entry.1 > 0.0).collect();
        let seconds = |index: usize| self.search.timing.costs[stmt(index)].seconds;
        order.sort_by(|a, b| seconds(a.0).total_cmp(&seconds(b.0)).then(stmt(b.0).cmp(&stmt(a.0))));
        let mut chosen: Vec<(usize, f64)> = Vec::new();
        for (index, value) in order {
            let is_rival = |other: usize| holds(index, other) || holds(other, index);
            if value > chosen.iter().filter(|entry| is_rival(entry.0)).map(|entry| entry.1).sum() {
                chosen.retain(|entry| !is_rival(entry.0));
                chosen.push((index, value));
            }
        }
        chosen.into_iter().map(|entry| entry.0).collect()
    }

    fn price(&self, prospects: &[Prospect], chosen: Vec<usize>, gone: &[StmtId]) -> Estimate {
        let (context, timing) = (self.search.context, self.search.timing);
        let (facts, machine) = (context.facts, context.machine);
        if chosen.is_empty() {
            return Estimate { seconds: timing.total.seconds, ..Estimate::default() };
        }
        // For each block: whether the device writes it, and how many launches use it.
        let mut blocks: BTreeMap<Location, (bool, f64)> = BTreeMap::new();
        for &index in &chosen {
            for location in self.nests[index].used.iter() {
                let (is_written, launches) = blocks.entry(location).or_default();
                *is_written |= self.nests[index].written.contains(location);
                *launches += timing.profile.executions[prospects[index].candidate.stmt];
            }
        }
        let layout = self.layout(chosen.iter().map(|&index| &prospects[index]));
        let stays =
            |stmt: StmtId| !layout.is_on_device[stmt] && !gone.iter().any(|&site| facts.program.contains(site, stmt));
        // By site and block. A call of unknown code has one entry for all that it can reach.
        let mut costs: BTreeMap<(StmtId, Option<Location>), Pull> = BTreeMap::new();
        let mut add = |location: Option<Location>, pull: Pull| {
            let known = costs.entry((pull.site, location)).or_insert(Pull { seconds: 0.0, ..pull });
            if pull.seconds > known.seconds {
                *known = pull;
            }
        };
        for found in self.uses.iter().filter(|found| stays(found.stmt)) {
            let mut locations = self.locations(found.root).filter(|location| blocks.contains_key(location));
            let Some(location) = locations.next() else { continue };
            let is_stale = blocks[&location].0 || locations.any(|other| blocks[&other].0);
            let ((site, times), bytes) = (layout.hoisted[found.stmt], self.bytes[&location]);
            let whole = times * machine.transfer_seconds(bytes, Direction::ToHost);
            let single = machine.transfer_seconds(found.element_bytes.min(bytes), Direction::ToHost);
            let ways = f64::from(u8::from(is_stale) + u8::from(found.is_write));
            let seconds = ways * whole.min(timing.profile.executions[found.stmt] * single);
            add(Some(location), Pull { site, name: found.name, is_unknown_call: false, times, seconds });
        }
        let round_trip = |location: Location| machine.mapping_seconds(self.bytes[&location], true, blocks[&location].0);
        let exposed: Vec<Location> =
            blocks.keys().copied().filter(|&location| facts.points_to.has_escaped(location)).collect();
        let (all_exposed, mut further_calls): (f64, f64) = (exposed.iter().copied().map(round_trip).sum(), 0.0);
        for &call in self.unknown_calls.iter().filter(|&&call| !exposed.is_empty() && stays(call)) {
            let times = layout.hoisted[call].1;
            further_calls += (times - 1.0).max(0.0);
            add(None, Pull { site: call, name: None, is_unknown_call: true, times, seconds: times * all_exposed });
        }
        let mut pulled: BTreeMap<Location, f64> =
            exposed.iter().map(|&location| (location, further_calls * round_trip(location))).collect();
        let mut pulls: Vec<(Pull, f64)> = Vec::new();
        for ((site, location), pull) in costs {
            // The first copy each way is in the block's own price.
            if let Some(location) = location {
                *pulled.entry(location).or_default() += pull.seconds * (1.0 - 1.0 / pull.times.max(1.0));
            }
            match pulls.last_mut().filter(|last| last.0.site == site) {
                Some(last) if pull.seconds > last.0.seconds => *last = (pull.clone(), last.1 + pull.seconds),
                Some(last) => last.1 += pull.seconds,
                None => pulls.push((pull.clone(), pull.seconds)),
            }
        }
        let link = blocks.iter().map(|(location, &(_, launches))| {
            let resident = round_trip(*location) + pulled.get(location).unwrap_or(&0.0);
            resident.min(launches.max(1.0) * round_trip(*location))
        });
        let gain: f64 = chosen.iter().map(|&index| self.gain(index)).sum();
        let seconds = (timing.total.seconds - gain).max(0.0) + machine.compiler.start_up_s + link.sum::<f64>();
        Estimate { seconds, chosen, pulls: pulls.into_iter().map(|(pull, seconds)| Pull { seconds, ..pull }).collect() }
    }

    fn layout<'p>(&self, kernels: impl Iterator<Item = &'p Prospect>) -> Layout {
        let (facts, executions) = (self.search.context.facts, &self.search.timing.profile.executions);
        let program = facts.program;
        let mut layout = Layout { is_on_device: program.stmts.table(), hoisted: program.stmts.table() };
        for kernel in kernels {
            let bodies = kernel.callees.iter().filter_map(|&proc| program.procs[proc].root());
            bodies.chain([kernel.candidate.stmt]).for_each(|stmt| layout.is_on_device[stmt] = true);
        }
        let mut launches = layout.is_on_device.clone();
        for (id, stmt) in facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
            launches[id] |=
                self.search.context.callee_body(id).is_some_and(|body| launches[body] && !layout.is_on_device[body]);
            stmt.parent.into_iter().for_each(|parent| launches[parent] |= launches[id]);
        }
        for (id, stmt) in facts.calls.top_down().flat_map(|proc| program.statements_of(proc)) {
            let sites = &facts.calls.nodes[stmt.proc].sites;
            let (site, times) = match stmt.parent {
                Some(parent) if launches[parent] => (id, executions[id]),
                Some(parent) => layout.hoisted[parent],
                None if sites.is_empty() => (id, executions[id]),
                None => (id, sites.iter().map(|&call| layout.hoisted[call].1).sum()),
            };
            // A site is a loop or a single statement, and never the branches and blocks around those.
            let site = if program.stmts[site].as_loop().is_some() { site } else { id };
            layout.hoisted[id] = (site, times.min(executions[id]));
            layout.is_on_device[id] |= stmt.parent.is_some_and(|parent| layout.is_on_device[parent]);
        }
        layout
    }
}

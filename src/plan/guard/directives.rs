//! The chosen kernels and moves, each with its clauses and its guard.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::algebra::Constraint;
use crate::analysis::sections::{Extent, Part, Section};
use crate::ir::{Coverage, Point};
use crate::plan::comparison::{test_for, without_implied};
use crate::plan::data::outcome::{NO_CLUSTER, Presence};
use crate::plan::guard::empty::Emptiness;
use crate::plan::guard::sizes::SizeTest;
use crate::plan::kernel::nan;
use crate::plan::kernel::requirements::Need;
use crate::plan::model::{Kernel, Mapping, Move, MoveKind, Test};
use crate::plan::select::search::{Outcome, Search};
use crate::target::Memory;

pub type Finished = (Vec<Kernel>, Vec<Move>, Vec<Need>);

pub struct Directives<'a> {
    search: &'a Search<'a>,
    outcome: &'a Outcome,
    /// The sizes that all directives of a cluster test.
    size_tests: FxHashMap<usize, Vec<SizeTest>>,
    /// What they test so that no kernel gets more than one empty array.
    conditions: FxHashMap<usize, Vec<Constraint>>,
    /// What single kernels test in place of one of those.
    own_conditions: FxHashMap<usize, Constraint>,
    /// What the constants must be like for the guards that are left out to hold.
    needs: RefCell<Vec<Need>>,
    /// The kernels that need a condition which some directive of their cluster cannot name.
    pub unguardable: Vec<usize>,
}

impl<'a> Directives<'a> {
    pub fn new(search: &'a Search<'a>, outcome: &'a Outcome, size_tests: FxHashMap<usize, Vec<SizeTest>>) -> Self {
        let (conditions, own_conditions, needs, unguardable) = Default::default();
        let mut directives = Self { search, outcome, size_tests, conditions, own_conditions, needs, unguardable };
        let clusters = search.clusters(outcome);
        // A size need not be the same all through a block's life.
        for (&index, (cluster, _)) in
            outcome.data.kernels.iter().filter(|(_, entry)| Some(entry.0) != outcome.data.lifelong)
        {
            let mut doubts: Vec<Constraint> = (0..search.candidates[index].needs.data.len())
                .filter_map(|name| directives.doubt(index, name))
                .collect();
            let can_test = |doubt: &Constraint| {
                clusters[cluster].0.iter().all(|&point| directives.test_at(doubt, point).is_some())
            };
            let program = search.context.facts.program;
            let has_members =
                search.candidates[index].needs.data.iter().any(|name| program.vars[name.var].path.is_some());
            let untestable = doubts.iter().filter(|doubt| !can_test(doubt)).count();
            let own = (untestable > usize::from(!has_members)).then(|| directives.has_effect(index)).flatten();
            doubts.retain(|doubt| Some(doubt) != own.as_ref());
            if !has_members && !doubts.is_empty() {
                // One empty array does no harm.
                doubts.remove(doubts.iter().position(|doubt| !can_test(doubt)).unwrap_or(0));
            }
            doubts.extend(directives.crossed_bounds(index));
            if !doubts.iter().all(can_test) {
                directives.unguardable.push(index);
            }
            directives.own_conditions.extend(own.map(|own| (index, own)));
            let conditions = directives.conditions.entry(*cluster).or_default();
            for doubt in doubts {
                if !conditions.contains(&doubt) {
                    conditions.push(doubt);
                }
            }
        }
        directives
    }

    pub fn finish(self) -> Finished {
        let data = &self.outcome.data;
        let brackets = data.kernels.iter().flat_map(|(&index, (cluster, presence))| {
            let (candidate, uses_fallback) = (&self.search.candidates[index], self.fallback(index).is_some());
            let kept = (0..presence.len()).filter(|&name| presence[name] != Presence::Never);
            kept.flat_map(move |name| candidate.brackets(name, uses_fallback))
                .flatten()
                .map(move |moved| (moved, cluster))
        });
        let moves =
            data.moves.iter().chain(&data.refreshes).map(|(moved, cluster)| (moved, cluster)).chain(brackets).map(
                |(moved, cluster)| {
                    let emptiness = self.emptiness(*cluster);
                    let mut is_not_empty = Vec::from_iter(emptiness.of_move(moved, self.conditions_of(*cluster)));
                    if !is_not_empty.is_empty() {
                        // A positive size decides the first extent's sign.
                        is_not_empty
                            .extend(emptiness.of_crossed_bounds(&moved.section, moved.point).into_iter().skip(1));
                    }
                    let tests: Vec<Test> =
                        moved.guard.iter().cloned().chain(emptiness.allocation_test(moved)).collect();
                    let cluster = if data.follows_presence(moved, *cluster) { NO_CLUSTER } else { *cluster };
                    Move { guard: self.guard(cluster, moved.point, &tests, &is_not_empty), ..moved.clone() }
                },
            );
        (data.kernels.keys().map(|&index| self.kernel(index)).collect(), moves.collect(), self.needs.take())
    }

    fn emptiness(&self, cluster: usize) -> Emptiness<'_> {
        let tests = self.size_tests.get(&cluster).into_iter().flatten();
        Emptiness {
            context: self.search.context,
            needs: &self.needs,
            guarded: tests.flat_map(SizeTest::implied).collect(),
        }
    }

    fn conditions_of(&self, cluster: usize) -> &[Constraint] {
        self.conditions.get(&cluster).map_or(&[], Vec::as_slice)
    }

    fn test_at(&self, condition: &Constraint, point: Point) -> Option<Test> {
        test_for(condition, &self.search.context.facts.names_at(point))
    }

    fn guard(&self, cluster: usize, point: Point, tests: &[Test], conditions: &[Constraint]) -> Vec<Test> {
        let at = self.search.context.facts.names_at(point);
        let assumed = self.size_tests.get(&cluster).into_iter().flatten().flat_map(|test| test.assumptions(&at));
        self.needs.borrow_mut().extend(assumed.map(|constraint| (point.stmt(), constraint)));
        let sizes = self.size_tests.get(&cluster).into_iter().flatten().filter_map(|test| test.at(&at));
        let conditions =
            self.conditions_of(cluster).iter().chain(conditions).filter_map(|condition| test_for(condition, &at));
        without_implied(tests.iter().cloned().chain(sizes).chain(conditions))
    }

    fn fallback(&self, index: usize) -> Option<&'a (Vec<Section>, Vec<Test>)> {
        self.search.candidates[index].fallback.as_ref().filter(|_| self.outcome.selection.guarded.contains(&index))
    }

    /// The section with which a kernel can map one of its names by itself.
    fn own_section(&self, index: usize, name: usize) -> Option<&'a Section> {
        self.fallback(index)
            .map(|(sections, _)| &sections[name])
            .or(self.search.candidates[index].sections[name].as_ref())
    }

    /// The condition under which one of a kernel's names is not empty, unless that follows from its running at all.
    fn doubt(&self, index: usize, name: usize) -> Option<Constraint> {
        let (stmt, emptiness) =
            (self.search.candidates[index].stmt, self.emptiness(self.outcome.data.kernels[&index].0));
        let section = self.search.candidates[index].sections[name].as_ref()?;
        emptiness.of_section(section, Point::Before(stmt), &[])?;
        let runs = emptiness.of_nest(stmt);
        emptiness
            .of_section(section, Point::Before(stmt), &runs)
            .filter(|_| !emptiness.is_touched(stmt, section, &runs))
    }

    /// The condition under which a kernel's results are not empty, if they share one.
    /// Where it fails the host can run the kernel, whatever is on the device.
    fn has_effect(&self, index: usize) -> Option<Constraint> {
        let candidate = &self.search.candidates[index];
        let written = (0..candidate.needs.data.len()).filter(|&name| candidate.needs.data[name].is_written);
        let mut doubts = written.map(|name| self.doubt(index, name));
        let first = doubts.next()??;
        (doubts.all(|doubt| doubt.as_ref() == Some(&first))
            && self.search.context.proof(candidate.stmt)?.reductions.is_empty()
            && self.test_at(&first, Point::Before(candidate.stmt)).is_some())
        .then_some(first)
    }

    /// The conditions under which the names that a kernel may not touch have no negative extent.
    /// gfortran would map such an array's descriptor with a negative size.
    fn crossed_bounds(&self, index: usize) -> Vec<Constraint> {
        let (candidate, program) = (&self.search.candidates[index], self.search.context.facts.program);
        let emptiness = self.emptiness(self.outcome.data.kernels[&index].0);
        let has_descriptor = |section: &&Section| {
            program.vars[section.var].bounds.as_ref().is_some_and(|bounds| bounds.coverage != Coverage::Claimed)
        };
        let doubtful = (0..candidate.needs.data.len()).filter(|&name| self.doubt(index, name).is_some());
        let sections = doubtful.filter_map(|name| candidate.sections[name].as_ref()).filter(has_descriptor);
        sections.flat_map(|section| emptiness.of_crossed_bounds(section, Point::Before(candidate.stmt))).collect()
    }

    fn kernel(&self, index: usize) -> Kernel {
        let (candidate, (cluster, presence)) = (&self.search.candidates[index], &self.outcome.data.kernels[&index]);
        let (point, emptiness) = (Point::Before(candidate.stmt), self.emptiness(*cluster));
        let data = candidate.needs.data.iter().enumerate().filter_map(|(position, name)| {
            (!name.is_holder).then_some(())?;
            // An empty array is never on the device.
            let may_be_missing =
                || self.doubt(index, position).is_some_and(|doubt| !self.conditions_of(*cluster).contains(&doubt));
            let is_resident = match self.search.context.options.target.memory {
                Memory::Stated => presence[position].is_sure(),
                _ => presence[position] == Presence::Here && !may_be_missing(),
            };
            match self
                .own_section(index, position)
                .filter(|_| !is_resident || candidate.resident_sections[position].is_none())
            {
                Some(section) => Some((Mapping::Copied { to_device: true, to_host: name.is_written }, section.clone())),
                None => Some((Mapping::Present, candidate.resident_sections[position].clone()?)),
            }
        });
        let data: Vec<(Mapping, Section)> = data.collect();
        let may_be_empty = |(_, section): &(Mapping, Section)| {
            matches!(section.part, Part::Element(_)) || emptiness.of_section(section, point, &[]).is_some()
        };
        let mut runs = if data.iter().any(may_be_empty) { emptiness.of_nest(candidate.stmt) } else { Vec::new() };
        runs.extend(self.own_conditions.get(&index).cloned());
        let mut tests = [self.fallback(index).map_or(&[][..], |(_, tests)| tests), &candidate.tests].concat();
        let at = self.search.context.facts.names_at(point);
        if self.size_tests.get(cluster).into_iter().flatten().any(|test| test.at(&at).is_none()) {
            tests.extend(self.search.witness(self.outcome, index).map(Test::Present));
        }
        let (guard, schedule) = (self.guard(*cluster, point, &tests, &runs), self.search.schedules[index].0.clone());
        let nan_watches = nan::of_schedule(self.search.context, &schedule);
        let proof = self.search.context.proof(candidate.stmt).filter(|_| candidate.pipeline.is_none());
        let mut atomics = proof.map_or(Vec::new(), |proof| proof.atomics.clone());
        atomics.retain(|stmt| !schedule.array_reductions.iter().any(|reduced| reduced.updates.contains(stmt)));
        let holders = (0..presence.len()).filter(|&at| candidate.needs.data[at].is_holder && !presence[at].is_sure());
        let holders = holders.filter_map(|at| self.own_section(index, at).cloned()).collect();
        let (is_tested, results) = (!candidate.tests.is_empty(), candidate.pipeline.clone().unwrap_or_default());
        let links = self.links(index, &guard);
        Kernel { schedule, data, holders, links, guard, is_tested, atomics, nan_watches, results }
    }

    /// A pointer can be attached only while what holds it is on the device.
    fn links(&self, index: usize, guard: &[Test]) -> Vec<Move> {
        let (candidate, presence) = (&self.search.candidates[index], &self.outcome.data.kernels[&index].1);
        let (links, mut moves) = (&candidate.needs.indirection.links, Vec::new());
        let mut add = |kinds: [MoveKind; 2], section: Section| {
            for (side, kind) in [Point::Before, Point::After].into_iter().zip(kinds) {
                moves.push(Move { point: side(candidate.stmt), kind, section: section.clone(), guard: guard.to_vec() });
            }
        };
        for (position, name) in candidate.needs.data.iter().enumerate() {
            let holds_link = links.iter().any(|link| link.slot.holders.contains(&name.root));
            if let Some(section) =
                self.own_section(index, position).filter(|_| holds_link && !presence[position].is_sure())
            {
                add([MoveKind::Enter { copies: true }, MoveKind::Exit { copies: name.is_written }], section.clone());
            }
        }
        for link in links {
            add([MoveKind::Attach, MoveKind::Detach], link.slot.section(Extent::Block(0), 0.into()));
        }
        moves
    }
}

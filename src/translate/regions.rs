//! Compute constructs, and which of the dialect's levels each of their loops gets.

use super::Translator;
use super::clauses::Clauses;
use super::found::Found;
use super::sharing::Region;
use crate::analysis::Rules;
use crate::emit::{Compute, Construct, Data, DataKind, Dialect, Spread, Syntax};
use crate::ir::{StmtId, StmtKind};
use crate::plan::{Level, Mapping, can_run_on_lanes};
use crate::source::Result;

const ON_ONE_THREAD: &str = "this region runs on one thread, as Clang 19 would lose its rows of a variable length; give each \
                             loop a `parallel loop` of its own";

/// The widest level that the loops around a statement have left free.
#[derive(Clone, Copy, PartialEq)]
enum Free {
    Gangs,
    Workers,
    Lanes,
}

impl<'a> Translator<'a> {
    pub(super) fn region_around(&self, inner: &Found) -> Option<&'a Found<'a>> {
        let is_around = |found: &&Found| {
            matches!(found.directive.name(), "parallel" | "kernels" | "serial")
                && inner.statements.iter().any(|&stmt| found.governs(self.facts.program, stmt))
        };
        self.all.iter().map(|(found, _)| found).find(is_around)
    }

    pub(super) fn loop_directive(&self, stmt: StmtId) -> Option<&'a (Found<'a>, Clauses)> {
        self.loop_directives.get(&stmt).copied()
    }

    /// A loop in a routine runs on its caller's thread.
    pub(super) fn orphan(&mut self, found: &'a Found<'a>, clauses: &'a Clauses) -> Result<()> {
        let (program, region) = (self.facts.program, Region { found, clauses });
        let is_inner = |stmt: StmtId| program.ancestors(stmt).any(|around| self.loop_directive(around).is_some());
        for &stmt in found.statements.iter().filter(|&&stmt| !is_inner(stmt)).collect::<Vec<_>>() {
            let loops = self.spread_in(region, stmt, Free::Lanes)?;
            self.put_loops(region, loops)?;
        }
        Ok(())
    }

    pub(super) fn region(&mut self, found: &'a Found<'a>, clauses: &'a Clauses) -> Result<()> {
        let (region, program) = (Region { found, clauses }, self.facts.program);
        let parts = found.statements.iter().flat_map(|&stmt| self.parts_of(stmt)).collect::<Vec<_>>();
        let is_loop = |stmt: StmtId| program.stmts[stmt].counter().is_some() && !program.stmts[stmt].is_implicit_loop();
        let has_line = |stmt: StmtId| self.loop_directive(stmt).is_some() || program.stmts[stmt].site.before.is_some();
        let is_kernels = found.directive.name() == "kernels";
        let spreads_all = || parts.iter().all(|&stmt| is_loop(stmt) && self.is_parallel(region, stmt));
        match &parts[..] {
            // A directive goes on a loop, not on braces around one.
            &[only] if spreads_all() && (found.directive.has("loop") || has_line(only)) => {
                self.combined(region, only, true)
            }
            // Each loop of `kernels` is a launch of its own, and waits for the one before.
            [_, _, ..]
                if is_kernels
                    && spreads_all()
                    && parts.iter().all(|&stmt| has_line(stmt))
                    && self.dialect != Dialect::IntelOffload =>
            {
                if !clauses.data.is_empty() {
                    self.scope(
                        found,
                        Data { items: clauses.data.clone(), if_present: false, condition: clauses.condition.clone() },
                    )?;
                }
                parts.iter().try_for_each(|&stmt| self.combined(region, stmt, false))
            }
            _ if self.dialect == Dialect::OpenMpTarget && program.captures_variable_length(&parts) => {
                if parts.iter().flat_map(|&stmt| program.subtree(stmt)).any(|(id, _)| self.is_asserted(region, id)) {
                    let place = format!("{}:{}", found.source.path.display(), found.directive.line);
                    self.notes.push(format!("{place}: {ON_ONE_THREAD}"));
                }
                self.block(region, &[], Free::Lanes)
            }
            _ => self.block(
                region,
                &parts,
                if found.directive.name() == "parallel" { Free::Gangs } else { Free::Workers },
            ),
        }
    }

    /// The statements of a block, without its braces and declarations.
    fn parts_of(&self, stmt: StmtId) -> Vec<StmtId> {
        match self.facts.program.stmts[stmt].kind {
            StmtKind::Block => self.facts.program.children(stmt).flat_map(|child| self.parts_of(child)).collect(),
            StmtKind::Declare(_) => Vec::new(),
            _ => vec![stmt],
        }
    }

    fn combined(&mut self, region: Region<'a>, stmt: StmtId, has_data: bool) -> Result<()> {
        let mut loops = self.spread_in(region, stmt, Free::Gangs)?;
        let (_, mut spread) = loops.remove(0);
        self.add_region_variables(region, &mut spread);
        let compute = self.compute(region, &[stmt], spread, has_data)?;
        let line = self.line_of(stmt).unwrap_or(region.found.directive.line);
        self.edits.put_above(region.found, line, Construct::Compute(Box::new(Compute { is_loop: true, ..compute })));
        self.put_loops(region, loops)
    }

    fn block(&mut self, region: Region<'a>, parts: &[StmtId], free: Free) -> Result<()> {
        let (found, mut loops) = (region.found, Vec::new());
        for &stmt in parts {
            loops.extend(self.spread_in(region, stmt, free)?);
        }
        let has_gangs =
            self.dialect == Dialect::OpenMpTarget && loops.iter().any(|(_, spread)| spread.has(Level::Gang));
        let spread = self.block_variables(region, &mut loops, has_gangs);
        let compute = Box::new(Compute { has_gangs, ..self.compute(region, &found.statements, spread, true)? });
        loops.iter_mut().for_each(|(_, spread)| spread.condition.clone_from(&compute.condition));
        self.edits.put(found, Construct::Compute(compute.clone()));
        match (found.end, found.statements.last()) {
            // In Fortran, a combined directive on a loop that keeps its order becomes a block, and needs an end.
            (None, Some(&last)) if found.syntax != Syntax::C => {
                let below = self.facts.program.stmts[last].site.after;
                let below = below.ok_or_else(|| found.refusal("loop", "end the loop on a line of its own"))?;
                self.edits.put_below(found, below, [Construct::EndCompute(compute)].into_iter());
            }
            _ => self.edits.put_at_end(found, Construct::EndCompute(compute)),
        }
        self.put_loops(region, loops)
    }

    fn compute(&self, region: Region, stmts: &[StmtId], spread: Spread, has_data: bool) -> Result<Compute> {
        let Region { found, clauses } = region;
        let mut items = if has_data { self.residence.settle(found, &clauses.data)? } else { Vec::new() };
        items
            .extend(self.private_sections(region)?.into_iter().map(|(mapping, item)| (DataKind::Scope(mapping), item)));
        for var in self.outside_variables(stmts) {
            let name = &self.facts.program.vars[var].name;
            if !self.is_listed(region, &spread, name)
                && !clauses.data.iter().any(|(_, item)| found.is_same_name(&item.name, name))
            {
                items.extend(self.residence.unnamed(found, var)?.map(|item| (DataKind::Scope(Mapping::Present), item)));
            }
        }
        // OpenMP takes a variable that is private in no `map` clause.
        items.retain(|(_, item)| {
            !spread.privates.iter().chain(&spread.first_values).any(|name| found.is_same_name(name, &item.name))
        });
        let mapped = items
            .into_iter()
            .filter_map(|(kind, item)| if let DataKind::Scope(mapping) = kind { Some((mapping, item)) } else { None });
        Ok(Compute {
            shared_scalars: self.shared_scalars(region, stmts, &spread),
            spread,
            gangs: clauses.gangs.clone(),
            data: mapped.collect(),
            device_pointers: clauses.device_pointers.clone(),
            condition: clauses.condition.clone(),
            captures_variable_length: self.facts.program.captures_variable_length(stmts),
            ..Compute::default()
        })
    }

    fn line_of(&self, stmt: StmtId) -> Option<u32> {
        self.loop_directive(stmt).map(|(found, _)| found.directive.line).or(self.facts.program.stmts[stmt].site.before)
    }

    fn put_loops(&mut self, region: Region, loops: Vec<(StmtId, Spread)>) -> Result<()> {
        for (stmt, spread) in loops.into_iter().filter(|(_, spread)| !spread.levels.is_empty()) {
            let line = self
                .line_of(stmt)
                .ok_or_else(|| region.found.refusal("kernels", "start each loop on a line of its own"))?;
            self.edits.put_above(region.found, line, Construct::Loop(Box::new(spread)));
        }
        Ok(())
    }

    /// Whether the user says that a loop's iterations are independent.
    pub(super) fn is_asserted(&self, region: Region, stmt: StmtId) -> bool {
        self.loop_directive(stmt).is_some_and(|(own, _)| {
            let is_left_open = own.directive.has("auto")
                || region.found.directive.name() == "kernels" && !own.directive.has("independent");
            !is_left_open && !own.directive.has("seq") && region.found.directive.name() != "serial"
        })
    }

    /// Whether the user says so, or leaves it to the compiler and it is proved.
    fn is_parallel(&self, region: Region, stmt: StmtId) -> bool {
        let (own, construct) =
            (self.loop_directive(stmt).map(|(own, _)| &own.directive), region.found.directive.name());
        let is_open = own.map_or(construct == "kernels", |own| !own.has("seq") && construct != "serial");
        let is_proved = || {
            let proof = self.facts.judge(stmt, Rules::default());
            proof.is_ok_and(|proof| {
                proof.atomics.is_empty() && proof.tests.is_empty() && self.facts.check_loop_form(stmt, &proof).is_ok()
            })
        };
        self.is_asserted(region, stmt)
            || is_open
                && self.line_of(stmt).is_some()
                && !self.facts.program.stmts[stmt].is_implicit_loop()
                && is_proved()
    }

    /// The loops in a statement that get a directive, the outermost first.
    fn spread_in(&self, region: Region<'a>, stmt: StmtId, free: Free) -> Result<Vec<(StmtId, Spread)>> {
        let program = self.facts.program;
        let inside = |root: StmtId, free: Free| -> Result<Vec<(StmtId, Spread)>> {
            Ok(program
                .children(root)
                .map(|child| self.spread_in(region, child, free))
                .collect::<Result<Vec<_>>>()?
                .concat())
        };
        if program.stmts[stmt].counter().is_none() || !self.is_parallel(region, stmt) {
            return inside(stmt, free);
        }
        let says =
            |stmt: StmtId, level: &str| self.loop_directive(stmt).is_some_and(|(own, _)| own.directive.has(level));
        let is_device = self.dialect == Dialect::OpenMpTarget;
        let mut spread = self.loop_variables(region, stmt)?;
        let depth = spread.collapse.as_ref().map_or(1, |depth| depth.parse().unwrap_or(usize::MAX));
        let innermost = program
            .subtree(stmt)
            .filter(|(_, inner)| inner.as_loop().is_some())
            .take(depth)
            .last()
            .map_or(stmt, |(id, _)| id);
        let takes_gangs =
            free == Free::Gangs && (says(stmt, "gang") || !says(stmt, "worker") && !says(stmt, "vector") || !is_device);
        let leaves_workers = is_device
            && !program.captures_variable_length(&[stmt])
            && takes_gangs
            && program.subtree(innermost).skip(1).any(|(inner, _)| says(inner, "worker"));
        spread.levels.extend(takes_gangs.then_some(Level::Gang));
        spread.levels.extend((free != Free::Lanes && !leaves_workers).then_some(Level::Worker));
        let inner = inside(innermost, if leaves_workers { Free::Workers } else { Free::Lanes })?;
        let is_leaf = program.subtree(innermost).skip(1).all(|(_, inner)| inner.as_loop().is_none());
        if inner.is_empty() && (is_leaf || is_device) && self.suits_lanes(stmt, &spread) {
            spread.levels.push(Level::Vector);
        }
        let own = (!spread.levels.is_empty()).then_some((stmt, spread));
        Ok(own.into_iter().chain(inner).collect())
    }

    /// A lane also gets no values from before the loop, and has its own copy of just the scalars that it sets.
    fn suits_lanes(&self, stmt: StmtId, spread: &Spread) -> bool {
        let program = self.facts.program;
        let atomics = self
            .all
            .iter()
            .filter(|(found, _)| found.directive.name() == "atomic")
            .filter_map(|(found, _)| found.anchor);
        let is_plain = can_run_on_lanes(self.facts, stmt, spread.collapse.is_some(), atomics);
        let set: Vec<&String> = self.set_in(stmt).into_iter().map(|var| &program.vars[var].name).collect();
        let is_among = |name: &String, names: &[&String]| names.iter().any(|other| other.eq_ignore_ascii_case(name));
        let own: Vec<&String> = spread.privates.iter().chain(spread.reductions.iter().map(|(_, name)| name)).collect();
        is_plain
            && spread.first_values.is_empty()
            && set.iter().all(|name| is_among(name, &own))
            && own.iter().all(|name| is_among(name, &set))
    }
}

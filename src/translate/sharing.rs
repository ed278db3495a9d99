//! Which variables are whose. OpenACC gives each gang its own scalars, where OpenMP shares all that no clause names.

use super::Translator;
use super::clauses::Clauses;
use super::found::Found;
use super::residence::{is_scalar, storage};
use crate::analysis::Rules;
use crate::analysis::pointers::Locations;
use crate::emit::{Dialect, Item, Spread};
use crate::ir::{StmtId, VarId};
use crate::plan::{Level, Mapping};
use crate::source::Result;

/// A compute construct.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub found: &'a Found<'a>,
    pub clauses: &'a Clauses,
}

fn add(names: &mut Vec<String>, name: &str) {
    if !names.iter().any(|known| known == name) {
        names.push(name.to_owned());
    }
}

impl<'a> Translator<'a> {
    /// The named variables from outside some statements that those use.
    pub(super) fn outside_variables(&self, stmts: &[StmtId]) -> Vec<VarId> {
        let (program, mut vars) = (self.facts.program, Vec::new());
        for (_, stmt) in stmts.iter().flat_map(|&stmt| program.subtree(stmt)) {
            stmt.for_each_var(&mut |var| vars.extend((!vars.contains(&var)).then_some(var)));
        }
        vars.retain(|&var| {
            self.is_nameable(var) && !stmts.iter().any(|&stmt| self.facts.program.is_declared_in(var, stmt))
        });
        vars
    }

    /// Those of the loops in some statements, in source order.
    fn counters_in(&self, stmts: &[StmtId]) -> Vec<VarId> {
        let all = stmts.iter().flat_map(|&stmt| self.facts.program.subtree(stmt));
        all.filter_map(|(_, stmt)| Some(stmt.counter()?.var)).collect()
    }

    fn is_nameable(&self, var: VarId) -> bool {
        let name = &self.facts.program.vars[var].name;
        !name.is_empty() && !name.contains(['(', '%'])
    }

    /// The scalars from outside a loop that it sets, without the counters of the loops that its directive covers.
    pub(super) fn set_in(&self, stmt: StmtId) -> Vec<VarId> {
        let depth = self.loop_directive(stmt).and_then(|(_, own)| own.collapse.as_ref()?.parse().ok()).unwrap_or(1);
        let mut counters = self.counters_in(&[stmt]);
        counters.truncate(depth);
        let mut set = self.facts.scalars_set_in(&[stmt]);
        set.retain(|&var| {
            self.is_nameable(var) && !self.facts.program.is_declared_in(var, stmt) && !counters.contains(&var)
        });
        set
    }

    pub(super) fn is_listed(&self, region: Region, spread: &Spread, name: &str) -> bool {
        let reduced = spread.reductions.iter().map(|(_, name)| name);
        let mut all = spread.privates.iter().chain(&spread.first_values).chain(&spread.last_values).chain(reduced);
        all.any(|other| region.found.is_same_name(other, name))
    }

    /// Whether a region uses the one copy of a scalar that the device or the host has, and not one for each gang.
    fn is_shared(&self, region: Region, var: VarId) -> bool {
        let program = self.facts.program;
        let maps_it = |(found, clauses): &(Found, Clauses)| {
            let is_visible = region.found.statements.iter().any(|&stmt| found.governs(program, stmt))
                || found.directive.name() == "declare";
            is_visible && clauses.data.iter().any(|(_, item)| found.is_same_name(&item.name, &program.vars[var].name))
        };
        let mut own = region.clauses.privates.iter().chain(&region.clauses.first_values);
        !own.any(|item| region.found.is_same_name(&item.name, &program.vars[var].name))
            && (matches!(region.found.directive.name(), "kernels" | "loop") || self.all.iter().any(maps_it))
    }

    /// The clauses of one loop, with those of the directives inside it, which may get none of their own.
    pub(super) fn loop_variables(&self, region: Region<'a>, stmt: StmtId) -> Result<Spread> {
        let (facts, program, mut spread) = (self.facts, self.facts.program, Spread::default());
        let (own, set) = (self.loop_directive(stmt).map(|(_, clauses)| clauses), self.set_in(stmt));
        let is_set = |name: &str| set.iter().any(|&var| region.found.is_same_name(&program.vars[var].name, name));
        let inherited = region.clauses.reductions.iter().filter(|(_, name)| is_set(name));
        for reduction in own.iter().flat_map(|own| &own.reductions).chain(inherited) {
            spread.reductions.extend((!self.is_listed(region, &spread, &reduction.1)).then(|| reduction.clone()));
        }
        let is_asserted = self.is_asserted(region, stmt);
        spread.collapse = own.and_then(|own| own.collapse.clone()).filter(|_| is_asserted);
        self.add_written_privates(region, stmt, &set, &mut spread)?;
        if let Some(proof) = (!is_asserted).then(|| facts.judge(stmt, Rules::default()).ok()).flatten() {
            proof.scratch.iter().for_each(|&(var, _)| add(&mut spread.privates, &program.vars[var].name));
        }
        // A directive that was left to the proof covers no more than its own loop.
        let counters = program.subtree(stmt).skip(1).filter_map(|(_, inner)| Some(inner.counter()?.var));
        let uncovered: Vec<VarId> = counters
            .filter(|&var| !is_asserted && self.is_nameable(var) && !facts.program.is_declared_in(var, stmt))
            .collect();
        for var in set.iter().chain(&uncovered).copied() {
            let (name, is_shared) = (&program.vars[var].name, self.is_shared(region, var));
            let is_nested = program.ancestors(stmt).any(|around| region.found.governs(program, around))
                || region.found.statements != [stmt];
            let is_wanted =
                facts.is_read_after(var, stmt) && (is_shared || is_nested && self.is_read_later(region, var, stmt));
            match facts.reduction(var, stmt) {
                _ if self.is_listed(region, &spread, name) => {}
                _ if !facts.is_carried(var, stmt) && !is_wanted => add(&mut spread.privates, name),
                _ if !facts.is_carried(var, stmt) && facts.surely_sets(var, stmt.next()) => {
                    add(&mut spread.first_values, name);
                    add(&mut spread.last_values, name);
                }
                Some(operation) => {
                    spread.reductions.push((region.found.syntax.reduction(operation).into(), name.clone()))
                }
                None if is_shared || is_wanted => {}
                None => add(&mut spread.first_values, name),
            }
        }
        Ok(spread)
    }

    /// What the `private` clauses on a loop and inside it name. `set` has the scalars that it sets.
    fn add_written_privates(&self, region: Region<'a>, stmt: StmtId, set: &[VarId], spread: &mut Spread) -> Result<()> {
        let (facts, program) = (self.facts, self.facts.program);
        for (inner, (found, clauses)) in
            program.subtree(stmt).filter_map(|(inner, _)| Some((inner, self.loop_directive(inner)?)))
        {
            for item in clauses.privates.iter().filter(|item| !item.is_section() || !std::ptr::eq(found, region.found))
            {
                let var = found.resolve(program, &item.name).filter(|&var| !facts.program.is_declared_in(var, stmt));
                let is_used_around = |var: VarId| {
                    program.subtree(stmt).any(|(id, _)| {
                        !program.contains(inner, id)
                            && !program.contains(id, inner)
                            && facts.is_named_in(var, &[id])
                            && !self.privatizes(id, &item.name)
                    })
                };
                match var {
                    _ if item.is_section() => {
                        return Err(
                            found.refusal(&format!("private({})", item.text), "declare the array inside the loop")
                        );
                    }
                    Some(var) if is_scalar(facts, var) && (inner != stmt || !set.contains(&var)) => {}
                    Some(var) if is_used_around(var) => {
                        return Err(
                            found.refusal(&format!("private({})", item.text), "make it private on the outer loop too")
                        );
                    }
                    Some(_) => add(&mut spread.privates, &item.name),
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// Whether a statement is in or around a loop whose directive makes a name private.
    fn privatizes(&self, stmt: StmtId, name: &str) -> bool {
        let program = self.facts.program;
        let lists = |(found, clauses): &(Found, Clauses)| {
            clauses.privates.iter().any(|item| found.is_same_name(&item.name, name))
        };
        let mut related = program.ancestors(stmt).chain(program.subtree(stmt).map(|(id, _)| id));
        related.any(|id| self.loop_directive(id).is_some_and(lists))
    }

    /// Whether the rest of a region names a scalar that a loop in it sets.
    fn is_read_later(&self, region: Region, var: VarId, stmt: StmtId) -> bool {
        let program = self.facts.program;
        let mut rest = region
            .found
            .statements
            .iter()
            .flat_map(|&own| program.subtree(own))
            .filter(|(id, _)| !program.contains(stmt, *id));
        rest.any(|(_, other)| {
            let mut is_read = false;
            other.walk_exprs(&mut |expr| is_read |= expr.as_scalar() == Some(var));
            is_read
        })
    }

    /// The region's own clauses, on its only loop or on itself.
    pub(super) fn add_region_variables(&self, region: Region, spread: &mut Spread) {
        let (vars, counters) = (&self.facts.program.vars, self.counters_in(&region.found.statements));
        let is_counter =
            |item: &Item| counters.iter().any(|&var| region.found.is_same_name(&vars[var].name, &item.name));
        for (items, is_first) in [(&region.clauses.privates, false), (&region.clauses.first_values, true)] {
            for item in items.iter().filter(|item| !item.is_section() && !is_counter(item)) {
                if !self.is_listed(region, spread, &item.name) {
                    add(if is_first { &mut spread.first_values } else { &mut spread.privates }, &item.name);
                }
            }
        }
    }

    /// The clauses of a region that is no loop. Its loops give up the threads that would share what is one gang's.
    pub(super) fn block_variables(&self, region: Region, loops: &mut [(StmtId, Spread)], has_gangs: bool) -> Spread {
        let (facts, program, mut spread) = (self.facts, self.facts.program, Spread::default());
        let gang_loops =
            loops.iter().filter(|(_, own)| has_gangs && own.has(Level::Gang)).flat_map(|(_, own)| &own.reductions);
        for reduction in region.clauses.reductions.iter().filter(|_| has_gangs).chain(gang_loops) {
            spread.reductions.extend((!self.is_listed(region, &spread, &reduction.1)).then(|| reduction.clone()));
        }
        self.add_region_variables(region, &mut spread);
        let is_reduced = |name: &str| {
            loops
                .iter()
                .flat_map(|(_, own)| &own.reductions)
                .chain(&region.clauses.reductions)
                .any(|(_, other)| region.found.is_same_name(other, name))
        };
        let stmts = region.found.statements.iter().flat_map(|&stmt| program.subtree(stmt));
        let outside = stmts
            .filter(|(id, _)| !loops.iter().any(|(own, _)| program.contains(*own, *id)))
            .filter_map(|(_, stmt)| stmt.assigned_scalar());
        let all = self.outside_variables(&region.found.statements);
        for var in outside.filter(|var| all.contains(var)).collect::<Vec<_>>() {
            let name = &program.vars[var].name;
            let is_read_after = region
                .found
                .statements
                .last()
                .is_some_and(|&last| program.stmts[last].as_loop().is_none() || facts.is_read_after(var, last));
            if !self.is_shared(region, var)
                && !self.is_listed(region, &spread, name)
                && !is_reduced(name)
                && (has_gangs || is_read_after)
            {
                add(&mut spread.first_values, name);
            }
        }
        for (stmt, own) in loops.iter_mut().filter(|(_, own)| own.has(Level::Gang)) {
            let written: Vec<VarId> =
                program.subtree(*stmt).filter_map(|(_, inner)| inner.target()?.named_var()).collect();
            let is_written =
                |name: &&String| written.iter().any(|&var| region.found.is_same_name(&program.vars[var].name, name));
            let gangs_own: Vec<String> = spread
                .privates
                .iter()
                .chain(&spread.first_values)
                .filter(is_written)
                .filter(|name| !self.is_listed(region, own, name))
                .cloned()
                .collect();
            if has_gangs && !(gangs_own.is_empty() && own.first_values.is_empty()) {
                own.levels = vec![Level::Gang];
                own.last_values.clear();
                own.first_values.drain(..).for_each(|name| add(&mut spread.first_values, &name));
            } else if !gangs_own.is_empty() {
                own.levels.retain(|&level| level != Level::Vector);
                own.first_values.extend(gangs_own);
            }
        }
        spread
    }

    /// The scalars that a region must take from the device's copy, or bring back.
    pub(super) fn shared_scalars(&self, region: Region, stmts: &[StmtId], spread: &Spread) -> Vec<String> {
        let (facts, program) = (self.facts, self.facts.program);
        let is_mapped = |name: &str| {
            self.all
                .iter()
                .any(|(found, clauses)| clauses.data.iter().any(|(_, item)| found.is_same_name(&item.name, name)))
        };
        let set = facts.scalars_set_in(stmts);
        let counters = self.counters_in(stmts);
        let in_region =
            stmts.iter().flat_map(|&stmt| program.subtree(stmt)).filter_map(|(id, _)| self.loop_directive(id));
        let reduced: Vec<&String> = in_region
            .flat_map(|(_, own)| &own.reductions)
            .chain(&region.clauses.reductions)
            .map(|(_, name)| name)
            .collect();
        let is_needed = |&var: &VarId| {
            let name = &program.vars[var].name;
            let is_result =
                !spread.has(Level::Gang) && reduced.iter().any(|other| region.found.is_same_name(other, name));
            let is_common = self.is_shared(region, var) && (set.contains(&var) || is_mapped(name));
            is_scalar(facts, var)
                && !counters.contains(&var)
                && !self.is_listed(region, spread, name)
                && (is_common || is_result)
        };
        self.outside_variables(stmts).into_iter().filter(is_needed).map(|var| program.vars[var].name.clone()).collect()
    }

    /// OpenMP has no private sections. One that is only read, or only written, can be one copy on the device.
    pub(super) fn private_sections(&self, region: Region) -> Result<Vec<(Mapping, Item)>> {
        let (facts, found, mut sections) = (self.facts, region.found, Vec::new());
        let stmts = found.statements.iter().flat_map(|&stmt| facts.program.subtree(stmt)).map(|(id, _)| id);
        let effects = facts.effects.of(facts.program, &facts.points_to, stmts);
        let written = effects.written();
        for (clause, items) in [("private", &region.clauses.privates), ("firstprivate", &region.clauses.first_values)] {
            for item in items.iter().filter(|item| item.is_section()) {
                let own = found
                    .resolve(facts.program, &item.name)
                    .map(|var| storage(facts, var))
                    .filter(|own| !own.is_empty());
                let is_mapped = self.all.iter().any(|(other, clauses)| {
                    let is_around = other.directive.name() == "enter"
                        || found.statements.iter().any(|&stmt| other.governs(facts.program, stmt));
                    is_around && clauses.data.iter().any(|(_, other)| other.name == item.name)
                });
                let is_harmless = |own: &Locations| {
                    !written.intersects(own) || !effects.reads.intersects(own) && self.dialect != Dialect::OpenMp
                };
                if is_mapped || !own.is_some_and(|own| is_harmless(&own)) {
                    return Err(found.refusal(&format!("{clause}({})", item.text), "declare the array inside the loop"));
                }
                sections.push((Mapping::Copied { to_device: clause == "firstprivate", to_host: false }, item.clone()));
            }
        }
        Ok(sections)
    }
}

//! Whether a program means the same without its OpenMP.
//!
//! Without it, each region runs as on a team of one thread, which OpenMP allows, but nothing is private. So the two differ if a
//! region shares out its work by hand without computing with the team's size, or if the program goes on to read the original of a
//! variable whose private copies the region has changed.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::DeviceFacts;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::{Code, Reason};
use crate::ir::{ObjectId, Place, StmtId, StmtKind, TeamQuery, ThreadRegion, Type, VarId};
use crate::source::{FileId, Span};

const WORKSHARING: [&str; 7] = ["for", "do", "loop", "sections", "workshare", "single", "master"];

impl DeviceFacts<'_> {
    /// Why the program needs its OpenMP, if it does.
    pub fn reliance_on_openmp(&self) -> Option<Reason> {
        let program = self.program;
        let mut regions = program.threaded_statements();
        regions.retain(|(_, stmts)| {
            stmts.first().is_some_and(|&id| self.calls.nodes[program.stmts[id].proc].is_reachable)
        });
        let shared_out: FxHashSet<StmtId> = regions
            .iter()
            .filter(|(region, _)| region.has(&WORKSHARING))
            .flat_map(|(_, stmts)| stmts.clone())
            .collect();
        let privates: Vec<Vec<VarId>> = regions.iter().map(|(region, stmts)| self.private_in(region, stmts)).collect();
        let mut private_at: FxHashSet<(StmtId, VarId)> = FxHashSet::default();
        for ((_, stmts), vars) in regions.iter().zip(&privates) {
            private_at.extend(stmts.iter().flat_map(|&id| vars.iter().map(move |&var| (id, var))));
        }
        let with_values = self.set_outside(&private_at);
        for ((region, stmts), vars) in regions.iter().zip(privates) {
            let refuse = |message: String| Some(Reason::new(Code::UserDirective, region.first, message));
            if region.has(&["taskloop", "cancel", "detach"]) || region.has(&["task"]) && self.changes_captures(stmts) {
                return refuse("it has tasks that change their own copies of variables, or is cancelled".into());
            }
            if let Some(name) = &region.unread_private {
                return refuse(format!("genacc cannot tell which variables `{name}` makes private"));
            }
            if region.has(&["parallel"]) && self.counts_on_team(region, stmts, &shared_out) {
                return refuse(
                    "each thread here does a part of the work, without asking for the size of the team".into(),
                );
            }
            let is_needed = |&var: &VarId| {
                self.stays_allocated(var, stmts)
                    || with_values.contains(&program.vars[var].object) && self.is_overwritten(var, stmts)
            };
            if let Some(var) = vars.into_iter().find(is_needed).or_else(|| self.restarted_reduction(region, stmts)) {
                let name = self.quoted(Some(var));
                return refuse(format!("{name} is private here, and its earlier state may be needed afterwards"));
            }
        }
        None
    }

    fn statements<'s>(&'s self, roots: &'s [StmtId]) -> impl Iterator<Item = StmtId> + 's {
        roots.iter().flat_map(|&root| self.program.subtree(root).map(|(id, _)| id))
    }

    /// A task may run at once, as it does without OpenMP. But it works on copies of the variables that are not shared.
    fn changes_captures(&self, stmts: &[StmtId]) -> bool {
        let (program, written) = (self.program, self.effects_of(self.statements(stmts)).written());
        let mut changes = false;
        for stmt in self.statements(stmts).map(|id| &program.stmts[id]) {
            stmt.for_each_var(&mut |var| {
                let is_global = program.object_of(var).frame.is_none() && program.vars[var].is_c;
                let is_listed =
                    |region: &ThreadRegion| region.shared_only.is_some() || self.is_among(&region.privates, var);
                let is_captured = (!is_global || program.thread_regions.iter().any(is_listed))
                    && !stmts.iter().any(|&id| program.is_declared_in(var, id));
                let is_changed = stmt.assigned_scalar() == Some(var)
                    || self
                        .points_to
                        .may_overlap(&written, &Locations::one(Location::Object(program.vars[var].object)))
                    || self.elements_of(var).is_some_and(|own| self.points_to.may_overlap(&written, &own));
                changes |= is_captured && is_changed;
            });
        }
        changes
    }

    fn is_among(&self, names: &[String], var: VarId) -> bool {
        names.iter().any(|name| name.eq_ignore_ascii_case(&self.program.vars[var].name))
    }

    /// Of the variables that a region names.
    fn private_in(&self, region: &ThreadRegion, stmts: &[StmtId]) -> Vec<VarId> {
        let (program, mut vars) = (self.program, Vec::new());
        for stmt in self.statements(stmts).map(|id| &program.stmts[id]) {
            let counter = stmt.counter().map(|counter| counter.var).filter(|_| !region.has(&["lastprivate"]));
            stmt.for_each_var(&mut |var| {
                let is_private = self.is_among(&region.privates, var)
                    || region.shared_only.as_ref().is_some_and(|shared| !self.is_among(shared, var))
                    || counter == Some(var) && region.has(&["parallel", "for", "do"]);
                if is_private && !program.vars[var].is_temporary() {
                    vars.push(var);
                }
            });
        }
        vars.sort();
        vars.dedup();
        vars.retain(|&var| !stmts.iter().any(|&id| program.is_declared_in(var, id)));
        vars
    }

    /// The storage of private variables that may get a value where they are not private.
    fn set_outside(&self, private_at: &FxHashSet<(StmtId, VarId)>) -> FxHashSet<ObjectId> {
        let program = self.program;
        let wanted: FxHashSet<ObjectId> = private_at.iter().map(|&(_, var)| program.vars[var].object).collect();
        let params = program.procs.values().iter().flat_map(|proc| &proc.params).map(|&var| program.vars[var].object);
        let initialized = wanted.iter().copied().filter(|&object| !program.objects[object].initial.is_empty());
        let mut found: FxHashSet<ObjectId> = params.chain(initialized).collect();
        for (id, stmt) in program.stmts.iter() {
            let is_private = |var| {
                std::iter::once(id).chain(program.ancestors(id)).any(|around| private_at.contains(&(around, var)))
            };
            let target = stmt.target().and_then(Place::base_var).or(stmt.assigned_scalar());
            stmt.for_each_var(&mut |var| {
                let object = program.vars[var].object;
                if wanted.contains(&object) && (target == Some(var) || !program.is_register(var)) && !is_private(var) {
                    found.insert(object);
                }
            });
        }
        found
    }

    /// The elements of a Fortran array that is known by its address. Each thread has those too.
    fn elements_of(&self, var: VarId) -> Option<Locations> {
        let variable = &self.program.vars[var];
        (variable.ty == Type::Pointer && variable.bounds.is_some()).then(|| self.points_to.targets_of_var(var))
    }

    /// Whether some statements change a variable, and later code may read that.
    fn is_overwritten(&self, var: VarId, stmts: &[StmtId]) -> bool {
        let (program, object) = (self.program, self.program.vars[var].object);
        let Some((&first, &last)) = stmts.first().zip(stmts.last()) else { return false };
        let writes = self.effects_of(self.statements(stmts)).writes;
        let is_written = |location: Location| writes.iter().any(|cell| cell.0 == location);
        let elements = self.elements_of(var);
        if elements.is_none() && program.objects[object].scalar.is_some() {
            let is_set = self.statements(stmts).any(|id| program.stmts[id].assigned_scalar() == Some(var));
            return (is_set || is_written(Location::Object(object))) && self.liveness.is_live_after(object, last);
        }
        let is_live = |location: Location| {
            let mut accesses = self.values.accesses_at(first, last).iter();
            let store = accesses.find(|own| own.is_write && self.values.symbols[own.root].targets.contains(location));
            store.is_none_or(|store| self.is_dead_after(location, store.root, last).is_none())
        };
        elements.unwrap_or(Locations::one(Location::Object(object))).iter().any(|own| is_written(own) && is_live(own))
    }

    /// Whether it leaves a private array for OpenMP to deallocate.
    fn stays_allocated(&self, var: VarId, stmts: &[StmtId]) -> bool {
        let is_freed = |location: Location| {
            let mut accesses = stmts.iter().flat_map(|&id| self.values.accesses_at(id, id));
            accesses.any(|own| own.is_release && self.values.symbols[own.root].targets.contains(location))
        };
        let is_made_here = |location| matches!(location, Location::Heap(site) if stmts.iter().any(|&id| self.program.contains(id, site)));
        self.elements_of(var).is_some_and(|all| all.iter().any(|own| is_made_here(own) && !is_freed(own)))
    }

    /// A variable of a reduction that the region sets afresh, which only OpenMP would add to its earlier value.
    fn restarted_reduction(&self, region: &ThreadRegion, stmts: &[StmtId]) -> Option<VarId> {
        let program = self.program;
        self.statements(stmts).find_map(|id| {
            let StmtKind::Assign(place, value) = &program.stmts[id].kind else { return None };
            let var = place.as_scalar().filter(|&var| self.is_among(&region.reductions, var))?;
            let mut around = program.ancestors(id).take_while(|&around| around >= stmts[0]);
            let is_tested = around.any(|around| matches!(program.stmts[around].kind, StmtKind::If(_)));
            let is_computed =
                value.any(|part| part.as_scalar().is_some_and(|own| own == var || program.vars[own].is_temporary()));
            (!is_tested && !is_computed).then_some(var)
        })
    }

    /// From a statement's first line up to that of the next.
    fn lines_of(&self, id: StmtId) -> (FileId, Range<u32>) {
        let (stmts, Span { file, line }) = (&self.program.stmts, self.program.stmts[id].span);
        let later = stmts.values()[stmts[id].end.0 as usize..].iter().map(|next| next.span);
        let next = later.take_while(|next| next.file == file).find(|next| next.line > line);
        (file, line..next.map_or(u32::MAX, |next| next.line))
    }

    /// Whether a parallel region's threads do different work, or the same work each, for a team of an assumed size.
    fn counts_on_team(&self, region: &ThreadRegion, stmts: &[StmtId], shared_out: &FxHashSet<StmtId>) -> bool {
        let program = self.program;
        let (mut pending, mut seen, mut roots) = (stmts.to_vec(), FxHashSet::default(), stmts.to_vec());
        let (mut shared, mut repeats, mut stores) = (Vec::new(), false, false);
        while let Some(id) = pending.pop() {
            if shared_out.contains(&id) {
                shared.push(id);
                continue;
            }
            repeats |= program.stmts[id].as_loop().is_some_and(|found| !found.is_implicit);
            stores |= program.stmts[id].target().is_some_and(|place| !place.is_whole);
            pending.extend(program.children(id));
            let body = program
                .known_callee(id)
                .filter(|&callee| seen.insert(callee))
                .and_then(|own| program.procs[own].root());
            pending.extend(body);
            roots.extend(body);
        }
        let is_in = |roots: &[StmtId], span: Span| {
            roots
                .iter()
                .map(|&root| self.lines_of(root))
                .any(|(file, lines)| file == span.file && lines.contains(&span.line))
        };
        let is_run = |span: Span| {
            is_in(&roots, span) || (region.first..=Span { line: region.last, ..region.first }).contains(&span)
        };
        let asks = |query: TeamQuery| program.team_queries.iter().filter(move |own| own.1 == query).map(|own| own.0);
        // Within a loop that is shared out, a thread's number only picks its own scratch.
        let asks_number = asks(TeamQuery::Number).any(|span| is_run(span) && !is_in(&shared, span));
        let is_by_hand = asks_number && (repeats || stores) || shared.is_empty() && repeats;
        is_by_hand && !asks(TeamQuery::Size).any(is_run)
    }
}

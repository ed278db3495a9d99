//! Where a lifelong block enters and leaves the device, and where a table's pointers are made the device's.

use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::sections::{Extent, Part, Section, Slots, Step};
use crate::analysis::values::{Access, AccessId, Run};
use crate::ir::{BinaryOp, Expr, ExprKind, Point, ProcId, StmtId, StmtKind, Type, UnaryOp, VarId};
use crate::plan::data::allocations::{Class, Hindrance};
use crate::plan::data::motion::Motion;
use crate::plan::data::residency::Residency;
use crate::plan::data::usage::Touch;
use crate::plan::model::MoveKind;

#[derive(Clone)]
pub struct Lifetimes<'a> {
    residency: &'a Residency<'a>,
    facts: &'a Facts<'a>,
    class: &'a Class,
    pub motion: Motion,
    /// The blocks that entered as a table's rows, each with the loop that allocates them.
    rows: Vec<(Sym, StmtId)>,
    /// The tables whose slots some statement fills with blocks of their own.
    filled: Locations,
}

impl<'a> Lifetimes<'a> {
    pub fn new(residency: &'a Residency<'a>, class: &'a Class) -> Self {
        Self {
            residency,
            facts: residency.context.facts,
            class,
            motion: Motion::default(),
            rows: Vec::new(),
            filled: Locations::default(),
        }
    }

    fn add(&mut self, point: Point, kind: MoveKind, section: Section, count: f64) {
        let (machine, bytes) = (self.residency.context.machine, self.residency.profile.estimate(&section.bytes));
        let seconds = match kind {
            MoveKind::Enter { copies } => machine.mapping_seconds(bytes, copies, false),
            _ => machine.link.latency_s,
        };
        self.motion.add(point, kind, section, seconds * count);
    }

    /// Maps the blocks that a procedure allocates, and drops the touches that come before that.
    pub fn enter_in(&mut self, proc: ProcId, touches: &mut Vec<Touch>) -> Result<(), Hindrance> {
        let facts = self.facts;
        for location in self.class.locations.iter() {
            let site = match location {
                Location::Heap(site)
                    if facts.program.stmts[site].proc == proc && facts.calls.nodes[proc].is_reachable =>
                {
                    site
                }
                _ => continue,
            };
            let filling = self.rows.iter().map(|row| row.1).find(|&filling| facts.program.contains(filling, site));
            let is_inside = |touch: &&Touch| filling.is_some_and(|filling| facts.program.contains(filling, touch.stmt));
            if let Some(kernel) =
                touches.iter().filter(is_inside).find(|touch| self.residency.kernel_at.contains_key(&touch.stmt))
            {
                return Err(Hindrance::Kernels(vec![kernel.stmt]));
            }
            let (block, entered) = self
                .enter(site, touches)
                .ok_or(Hindrance::At(site, "no directive can follow this allocation and name it"))?;
            touches.retain(|touch| touch.usage.device || touch.root != block || touch.stmt >= entered);
        }
        Ok(())
    }

    /// The new block, and the first statement at which it is on the device.
    fn enter(&mut self, site: StmtId, touches: &[Touch]) -> Option<(Sym, StmtId)> {
        let (facts, program) = (self.facts, self.facts.program);
        let carving = facts.points_to.carvings.iter().find(|carving| carving.stmt == site);
        let (visit, symbols) =
            (&facts.values.visits[carving.map_or(site, |carving| carving.table)], &facts.values.symbols);
        let is_own = |&sym: &Sym| (visit.before.time..=visit.after.time).contains(&symbols[sym].born);
        let own: Vec<Sym> = self.residency.data_index.blocks_from(facts, site).iter().copied().filter(is_own).collect();
        let [block] = own[..] else { return None };
        if let Some(&(_, filling)) = self.rows.iter().find(|row| row.0 == block) {
            let end = program.stmts[filling].end;
            let is_used = |touch: &Touch| {
                touch.usage.device && (filling..end).contains(&touch.stmt) && touch.source.access().is_none()
            };
            return (!touches.iter().any(is_used)).then_some((block, end));
        }
        // The host's first writes need no updates if the block enters after them.
        let (mut best, mut touched_at_best) = (None, 0);
        for stmt in self.points_after(site) {
            let passed = || touches.iter().filter(|touch| (site.next()..program.stmts[stmt].end).contains(&touch.stmt));
            // A slot is attached after the statement that sets it, and so after a block that enters there.
            let is_attached_here = |touch: &Touch| {
                best.is_none()
                    && touch.source.access().is_some()
                    && program.enclosing_loop(touch.stmt) == program.enclosing_loop(site)
            };
            if passed().any(|touch| touch.usage.device && !is_attached_here(touch)) {
                break;
            }
            let touched = passed().filter(|touch| touch.root == block && !touch.usage.device).count();
            let named = || {
                let is_at_once = program.contains(stmt, site) && program.stmts[stmt].span == program.stmts[site].span;
                let at = facts.names_at(Point::After(stmt)).with_elements_of(is_at_once.then_some(site));
                facts
                    .name_block(block, &at)
                    .filter(|section| self.is_lasting(section.var))
                    .or_else(|| facts.bytes_of_block(block, &at))
            };
            if let Some(section) = (best.is_none() || touched > touched_at_best).then(named).flatten() {
                (best, touched_at_best) = (Some((stmt, section)), touched);
            }
        }
        let (stmt, section) = best?;
        if let Some(holder) = self.residency.records.holder(facts, section.var, Point::After(stmt), None)? {
            self.add(Point::After(stmt), MoveKind::Holder { is_scoped: false }, holder, 1.0);
        }
        let copies = touched_at_best > 0 || symbols.block(block)?.is_filled || program.known_callee(site).is_some();
        self.add(Point::After(stmt), MoveKind::Enter { copies }, section, self.residency.executions(site));
        Some((block, program.stmts[stmt].end))
    }

    /// The statements with room after them that surely follow `first` once, unless memory has run out.
    fn points_after(&self, first: StmtId) -> impl Iterator<Item = StmtId> + use<'a> {
        let (residency, program) = (self.residency, self.facts.program);
        let next = move |&stmt: &StmtId| {
            let parent =
                program.stmts[stmt].parent.filter(|&parent| matches!(program.stmts[parent].kind, StmtKind::Block))?;
            let (start, end) = (program.stmts[stmt].end, program.stmts[parent].end);
            if start == end { Some(parent) } else { Some(start).filter(|&next| !may_be_left(residency, first, next)) }
        };
        std::iter::successors(Some(first), next).filter(move |&stmt| {
            residency.data_index.rooms[stmt].after.is_some() && residency.is_built_with(stmt, first)
        })
    }

    /// Whether a name's descriptor, which the runtime maps too, is surely there until the array is deallocated.
    fn is_lasting(&self, var: VarId) -> bool {
        let (facts, program) = (self.facts, self.facts.program);
        let Some(path) = program.vars[var].path.as_ref().filter(|_| program.is_component(var)) else {
            return program.vars[var].bounds.is_none() || program.object_of(var).lasts;
        };
        let is_kept = |location| {
            self.residency
                .data_index
                .accesses_to(facts, location)
                .iter()
                .all(|&id| !facts.values.accesses[id].is_release)
        };
        let mut is_owned = path.place.named_var().is_some_and(|var| program.object_of(var).lasts);
        path.place.operands().for_each(|operand| {
            operand.walk(&mut |part| {
                is_owned &= part.ty != Type::Pointer || facts.points_to.targets(part).iter().all(is_kept)
            });
        });
        let lasts = |location| matches!(location, Location::Object(object) if program.objects[object].lasts);
        is_owned || facts.records_of(&[var]).iter().all(lasts)
    }

    pub fn release(&mut self, id: AccessId) -> Result<(), Hindrance> {
        let (facts, access) = (self.facts, &self.facts.values.accesses[id]);
        let alone = self.point_before(access.stmt).and_then(|stmt| {
            let at = facts.names_at(Point::Before(stmt));
            // In C, any byte of a block stands for all of it.
            let in_c = |(var, offset): &(VarId, Poly)| facts.program.vars[*var].bounds.is_none() && offset.is_zero();
            let first_byte =
                |(var, _)| Section { var, part: Part::Element(Vec::new()), bytes: 1.into(), given: Vec::new() };
            let displaced = || {
                let pointer =
                    facts.designate(access.root, &at, Slots::All).filter(|pointer| pointer.count == 1.into())?;
                Some(pointer.section(Extent::Block(facts.inside_of(&pointer, access.root)?), 1.into()))
            };
            let is_at_start = facts.bytes_to_inside(access.root) == Some(0) || access.offset.is_zero();
            let section = facts
                .name_block(access.root, &at)
                .or_else(|| at.names_of(access.root).into_iter().find(in_c).filter(|_| is_at_start).map(first_byte))
                .or_else(displaced);
            Some((stmt, section?))
        });
        let (stmt, section) = alone
            .or_else(|| self.rows_released(access))
            .ok_or(Hindrance::At(access.stmt, "no directive can precede this release and name it"))?;
        self.add(
            Point::Before(stmt),
            MoveKind::Exit { copies: false },
            section,
            self.residency.executions(access.stmt),
        );
        self.release_carved_rows(access, stmt)
            .ok_or(Hindrance::At(access.stmt, "no directive can name the rows that this releases"))
    }

    /// The rows that lie behind their table go with it.
    fn release_carved_rows(&mut self, release: &Access, stmt: StmtId) -> Option<()> {
        let (facts, targets) = (self.facts, &self.facts.values.symbols[release.root].targets);
        if !facts.points_to.carvings.iter().any(|carving| targets.contains(Location::Heap(carving.table))) {
            return Some(());
        }
        let is_carved =
            |location| facts.points_to.carvings.iter().any(|carving| location == Location::Heap(carving.table));
        if !targets.iter().all(is_carved) {
            return None;
        }
        let at = facts.names_at(Point::Before(stmt));
        let rows = facts.first_row(facts.designate(release.root, &at, Slots::All)?, release.root, &at)?;
        let count = self.residency.executions(release.stmt);
        let guard = self.residency.test_before_following(rows.var, &rows.holders)?;
        self.add(
            Point::Before(stmt),
            MoveKind::Exit { copies: false },
            rows.section(Extent::Block(0), 1.into()),
            count,
        );
        // They must leave while their table still shows that they are there.
        let last = self.motion.moves.len() - 1;
        self.motion.moves[last].0.guard = guard;
        self.motion.moves.swap(last - 1, last);
        Some(())
    }

    /// The nearest statement with room above it from which only releases lead to `last`.
    fn point_before(&self, last: StmtId) -> Option<StmtId> {
        let program = self.facts.program;
        let is_passed = |stmt: &StmtId| match &program.stmts[*stmt].kind {
            StmtKind::Block | StmtKind::Declare(_) => true,
            StmtKind::Assign(place, _) => {
                place.as_scalar().is_some() && self.residency.data_index.accesses[*stmt].is_empty()
            }
            _ => self.residency.data_index.accesses[*stmt].iter().any(|&id| self.facts.values.accesses[id].is_release),
        };
        let scope = |stmt: StmtId| self.facts.values.visits[stmt].before.scope;
        let earlier = (0..=last.0).rev().map(StmtId).take_while(|&stmt| is_passed(&stmt) && scope(stmt) == scope(last));
        earlier.into_iter().find(|&stmt| {
            self.residency.data_index.rooms[stmt].before.is_some() && self.residency.is_built_with(stmt, last)
        })
    }

    /// The rows that a loop does nothing but free.
    fn rows_released(&self, release: &Access) -> Option<(StmtId, Section)> {
        let (values, slot) = (&self.facts.values, self.facts.slot_of(release.root)?);
        let run = values.run_of(self.facts.program.enclosing_loop(release.stmt)?)?;
        let only_frees = values.accesses_in(run).iter().all(|access| {
            access.stmt == release.stmt
                || access.is_release
                || access.is_scalar
                || !self.residency.is_in(access.root, &self.class.locations)
                || access.root == slot.table
        });
        let stmt =
            self.residency.data_index.rooms[run.stmt].before.filter(|_| only_frees && release.scope == run.scope)?;
        Some((
            stmt,
            rows(
                self.slots(slot.table, &slot.offset, Some(run), Point::Before(stmt))?,
                Extent::Block(release.offset.as_const()?),
            )?,
        ))
    }

    /// The slots of a table that an offset stands for, in all iterations of a loop that takes them one by one.
    fn slots(&self, table: Sym, offset: &Poly, run: Option<&Run>, point: Point) -> Option<Section> {
        let (facts, at) = (self.facts, self.facts.names_at(point));
        let (var, start) = at.names_of(table).into_iter().find(|name| facts.program.vars[name.0].bounds.is_none())?;
        let slot = (offset - start).divide_exactly(&Type::Pointer.size()?.into())?;
        let Some(run) = run else { return facts.section(var, &slot, &slot, &at) };
        let index =
            run.index.as_ref().filter(|index| index.stride.as_const() == Some(1) && run.irregularity.is_none())?;
        let shift = Some(slot - Poly::from(index.sym)).filter(|shift| facts.values.symbols.born(shift) < run.start)?;
        facts.section(var, &(index.bounds()[0] + &shift), &(index.bounds()[1] + &shift), &at)
    }

    pub fn attach(&mut self, id: AccessId) -> Result<(), Hindrance> {
        let stmt = self.facts.values.accesses[id].stmt;
        self.try_to_attach(id)
            .or_else(|| self.repoint(id))
            .ok_or(Hindrance::At(stmt, "the device's copy of the table cannot follow this store"))
    }

    /// Follows one store into a table with the same store on the device.
    fn repoint(&mut self, id: AccessId) -> Option<()> {
        let (facts, values) = (self.facts, &self.facts.values);
        let (store, symbols) = (&values.accesses[id], &values.symbols);
        let is_allocated = symbols[store.root].targets.iter().all(|location| matches!(location, Location::Heap(_)));
        if !is_allocated || !self.residency.context.capabilities.follows_addresses {
            return None;
        }
        let inside = match symbols.split(&values.pointer_stores.iter().find(|known| known.access == id)?.value) {
            Some((row, offset)) if symbols.block(row).is_some() && symbols.range(&offset).0 >= 0 => 0,
            Some((row, _)) => facts.bytes_to_inside_any(row)?,
            None => 0,
        };
        let point = Point::After(self.points_after(store.stmt).next()?);
        let at = facts.names_at(point);
        let table = facts.designate(store.root, &at, Slots::All)?;
        let slot =
            facts.slot_in(table, store.root, &store.offset, &at, Slots::All).filter(|slot| slot.count == 1.into())?;
        self.add(
            point,
            MoveKind::Repoint,
            slot.section(Extent::Block(inside), 0.into()),
            self.residency.executions(store.stmt),
        );
        Some(())
    }

    /// The runtime ignores a second attachment of a slot, so no slot may ever get a second value.
    fn try_to_attach(&mut self, id: AccessId) -> Option<()> {
        let (facts, program, values) = (self.facts, self.facts.program, &self.facts.values);
        let (store, symbols) = (&values.accesses[id], &values.symbols);
        let (row, into_row) = symbols.split(&values.pointer_stores.iter().find(|known| known.access == id)?.value)?;
        if facts.bytes_to_inside_any(row)? != 0 {
            return None;
        }
        let (table, proc) = (symbols.block(store.root)?, program.stmts[store.stmt].proc);
        let repeats: Vec<&Run> = values
            .scopes
            .loops(store.scope)
            .map(|run| &values.runs[run])
            .take_while(|run| run.start > symbols[store.root].born)
            .collect();
        let is_first = self.filled.absorb(&symbols[store.root].targets) == symbols[store.root].targets;
        let is_born_here = symbols[store.root].born > values.entered[proc]
            || values.scopes[store.scope].top
                == values.scopes[values.visits[program.procs[facts.calls.main?].root()?].before.scope].top;
        // A pointer that moves on in its slot would keep its first value on the device.
        let is_moved = values
            .pointer_stores
            .iter()
            .map(|other| &values.accesses[other.access])
            .any(|other| other.stmt != store.stmt && other.root == store.root && other.offset == store.offset);
        ((repeats.len() <= 1 && is_first || facts.is_cut_into_rows(row))
            && !is_moved
            && is_born_here
            && !program.statements_of(proc).any(|(id, _)| program.is_backward_jump(id)))
        .then_some(())?;
        let run = repeats.first().copied();
        let is_complete = |run: &Run| {
            let mut around = program.ancestors(store.stmt).take_while(|&around| around != run.stmt);
            program.stmts[run.stmt].proc == proc
                && around.all(|around| matches!(program.stmts[around].kind, StmtKind::Block))
                && !may_be_left(self.residency, run.stmt, run.stmt.next())
        };
        run.is_none_or(is_complete).then_some(())?;
        let point = Point::After(self.points_after(run.map_or(store.stmt, |run| run.stmt)).next()?);
        let (slots, count) =
            (self.slots(store.root, &store.offset, run, point)?, self.residency.executions(store.stmt));
        if let Some(object) = table.object.filter(|_| is_first) {
            let lasts = program.objects[object].frame.is_none_or(|frame| Some(frame) == facts.calls.main);
            let whole = facts.name_block(store.root, &facts.names_at(point)).filter(|_| lasts)?;
            self.add(point, MoveKind::Enter { copies: true }, whole, 1.0);
        }
        let is_plain_row = |run: &&Run| {
            symbols[row].born > run.start && into_row.is_zero() && !self.residency.is_in(row, &self.class.tables)
        };
        if let Some((run, size)) = run.filter(is_plain_row).zip(facts.extent(row))
            && let Some(bytes) = facts.names_at(point).formula(&size).filter(|_| symbols.born(&size) < run.start)
        {
            self.add(
                point,
                MoveKind::Enter { copies: true },
                Section { bytes: size, ..rows(slots.clone(), Extent::Bytes(bytes))? },
                count,
            );
            self.rows.push((row, run.stmt));
        }
        let is_carved_here = facts.points_to.carvings.iter().any(|carving| carving.stmt == store.stmt);
        if let Some(run) = run.filter(|_| is_carved_here) {
            let (at, size) = (facts.names_at(point), facts.size_of_all_rows(store.root)?);
            let first = facts.first_row(facts.designate(store.root, &at, Slots::All)?, store.root, &at)?;
            self.add(
                point,
                MoveKind::Enter { copies: true },
                first.section(Extent::Bytes(at.formula(&size)?), size),
                self.residency.executions(run.stmt),
            );
            self.rows.push((row, run.stmt));
        }
        self.add(point, MoveKind::Attach, slots, count);
        Some(())
    }
}

fn rows(slots: Section, extent: Extent) -> Option<Section> {
    let Part::Count(first, count) = slots.part else { return None };
    let step = if count.0 == [(1, Vec::new())] { Step::Index(first) } else { Step::Each(first, count) };
    Some(Section { part: Part::Behind(vec![step], extent), ..slots })
}

/// Whether a jump leads into or out of `stmt`, other than a return because an allocation since `first` has failed.
fn may_be_left(residency: &Residency, first: StmtId, stmt: StmtId) -> bool {
    let (facts, program) = (residency.context.facts, residency.context.facts.program);
    let is_new = |pointer: &Expr| {
        let targets = facts.points_to.targets(pointer);
        let is_recent =
            |location| matches!(location, Location::Heap(site) if (first..program.stmts[stmt].end).contains(&site));
        pointer.ty == Type::Pointer && !targets.is_empty() && targets.iter().all(is_recent)
    };
    fn fails(test: &Expr, is_new: &dyn Fn(&Expr) -> bool) -> bool {
        match &test.kind {
            ExprKind::Unary(UnaryOp::Not, pointer) => is_new(pointer.unconverted()),
            ExprKind::Binary(BinaryOp::Or, sides) => sides.iter().all(|side| fails(side, is_new)),
            ExprKind::Binary(BinaryOp::Equal, sides) => {
                sides.iter().any(is_new) && sides.iter().any(|side| side.unconverted().kind == ExprKind::Int(0))
            }
            _ => false,
        }
    }
    let is_failure = |jump: StmtId| {
        let is_test = |test: StmtId| matches!(&program.stmts[test].kind, StmtKind::If(condition) if fails(condition, &is_new) && program.contains(test.next(), jump));
        matches!(program.stmts[jump].kind, StmtKind::Return(_))
            && program.ancestors(jump).take_while(|&around| around >= stmt).any(is_test)
    };
    let end = program.stmts[stmt].end;
    residency.data_index.has_jumps(stmt, end)
        && (program.is_jumped_into(stmt, end) || !program.jumps_out(stmt, end).all(is_failure))
}

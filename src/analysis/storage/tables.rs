//! Pointers that are stored in memory: which of them lead to storage of their own, as a matrix's rows do.
//!
//! A block is *owned* if every store of a pointer into it stores a new block, or the next row of one. Two such
//! pointers that were read from different places then reach different storage.
//!
//! In a block that is cut into rows, each slot points a fixed stride further than the slot before. A store that derives one slot
//! from another of its table by that stride keeps this true, in whatever order the loops run. The rows may be tables in turn.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::StorageFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::{Location, Locations, PointsTo};
use crate::analysis::set::Set;
use crate::analysis::values::{Access, Index, Origin, PointerStore, Run, Values};
use crate::ir::{Callee, ExprKind, Place, Program, StmtId, StmtKind, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ownership {
    Blocks,
    /// One block, cut into rows.
    Rows,
    Shared,
}

#[derive(Debug, Default)]
pub struct Tables {
    owners: FxHashMap<Location, Ownership>,
    /// The locations that may get pointers in a way that no store shows.
    copied_into: FxHashSet<Location>,
    /// The locations that hold something other than pointers too.
    mixed: FxHashSet<Location>,
    /// For a table that one statement fills, the bytes of each row.
    row_sizes: FxHashMap<Sym, Option<Poly>>,
    /// For a table whose first row starts a block that holds all, the bytes of that.
    block_sizes: FxHashMap<Sym, Option<Poly>>,
    fills: FxHashMap<Location, Option<Fill>>,
    /// For a table whose rows all come from one allocating call, the block of that.
    row_blocks: FxHashMap<Sym, Option<Sym>>,
}

/// The slots of a table that get rows, all in the procedure that makes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fill {
    /// The offset of the first.
    pub first: Poly,
    /// Whether all after it get one too.
    pub reaches_end: bool,
}

/// Where an owning pointer was read from.
pub struct Slot {
    pub table: Sym,
    pub offset: Poly,
    /// The bytes from one row to the next, if they share a block.
    pub stride: Option<Poly>,
}

impl Tables {
    pub fn new(program: &Program, points_to: &PointsTo, values: &Values) -> Self {
        let mut tables = Self::default();
        if values.pointer_stores.is_empty() {
            return tables;
        }
        tables.survey(program, points_to);
        let symbols = &values.symbols;
        let root_of = |store: &PointerStore| symbols.root(&store.value);
        let mut by_root: BTreeMap<Sym, Vec<&PointerStore>> = BTreeMap::new();
        let mut chains: BTreeMap<Sym, Vec<(&PointerStore, Poly)>> = BTreeMap::new();
        for (store, root) in values.pointer_stores.iter().filter_map(|store| Some((store, root_of(store)?))) {
            match chained_stride(values, store) {
                Some(stride) => chains.entry(values.accesses[store.access].root).or_default().push((store, stride)),
                None => by_root.entry(root).or_default().push(store),
            }
        }
        for (root, mut stores) in by_root {
            // Old code moves a pointer in its slot, step by step.
            stores.reverse();
            stores.dedup_by(|earlier, later| is_replaced(program, values, earlier, later));
            stores.reverse();
            let own_tables: Set<Sym> = stores.iter().map(|store| values.accesses[store.access].root).collect();
            let chained: Vec<_> = own_tables.iter().filter_map(|table| chains.get(&table)).flatten().collect();
            let keeps_stride = |(ownership, size): &(Ownership, Option<Poly>)| {
                chained.iter().all(|(_, stride)| *ownership == Ownership::Rows && size.as_ref() == Some(stride))
            };
            let (ownership, size) = shared_ownership(program, values, &stores, root)
                .filter(keeps_stride)
                .unwrap_or((Ownership::Shared, None));
            for table in own_tables {
                tables.row_blocks.entry(table).and_modify(|known| *known = None).or_insert(Some(root));
                tables.row_sizes.entry(table).and_modify(|known| *known = None).or_insert_with(|| size.clone());
                let starts_block = ownership == Ownership::Rows && at_first(values, stores[0]).1 == root.into();
                let all = if starts_block { symbols.block(root).and_then(|block| block.size.clone()) } else { None };
                tables.block_sizes.entry(table).and_modify(|known| *known = None).or_insert(all);
                if stores.iter().any(|store| values.accesses[store.access].is_home) {
                    let fill = if ownership == Ownership::Shared || !chained.is_empty() {
                        None
                    } else {
                        fill_of(program, values, &stores)
                    };
                    for location in symbols[table].targets.iter() {
                        tables.fills.entry(location).and_modify(|known| *known = None).or_insert(fill.clone());
                    }
                }
            }
            for broken in
                chained.iter().filter(|_| ownership == Ownership::Shared).filter_map(|(store, _)| root_of(store))
            {
                tables.owners.extend(symbols[broken].targets.iter().map(|location| (location, Ownership::Shared)));
            }
            let is_home = stores.iter().any(|store| values.accesses[store.access].is_home);
            if is_home {
                for location in symbols[root].targets.iter() {
                    let known = tables.owners.entry(location).or_insert(ownership);
                    *known = if *known == ownership { ownership } else { Ownership::Shared };
                }
            }
        }
        // A chain is only as good as the one block that it starts from.
        for (table, chained) in
            chains.iter().filter(|(table, _)| tables.row_blocks.get(table).is_none_or(Option::is_none))
        {
            tables.row_sizes.insert(*table, None);
            for root in chained.iter().filter_map(|(store, _)| root_of(store)) {
                tables.owners.extend(symbols[root].targets.iter().map(|location| (location, Ownership::Shared)));
            }
        }
        tables
    }

    fn survey(&mut self, program: &Program, points_to: &PointsTo) {
        let in_memory = |place: &&Place| !place.base_var().is_some_and(|var| program.is_register(var));
        for (id, stmt) in program.stmts.iter() {
            let mut note = |place: &Place| {
                if place.ty != Type::Pointer || place.field.is_some() {
                    self.mixed.extend(points_to.locations(place));
                }
            };
            stmt.target().filter(in_memory).into_iter().for_each(&mut note);
            stmt.walk_exprs(&mut |expr| {
                if let ExprKind::Load(place) = &expr.kind {
                    Some(&**place).filter(in_memory).into_iter().for_each(&mut note)
                }
            });
            self.copied_into.extend(
                stmt.target()
                    .filter(|place| place.ty == Type::Aggregate)
                    .into_iter()
                    .flat_map(|place| points_to.locations(place)),
            );
            let Some((call, Callee::Library(routine))) = stmt.as_call().map(|call| (call, &call.callee)) else {
                continue;
            };
            if routine.allocates() && routine.releases() {
                self.copied_into.insert(Location::Heap(id));
            } else if !routine.releases() {
                self.copied_into.extend(call.args.iter().flat_map(|arg| points_to.targets(arg)));
            }
        }
        let params =
            program.procs.values().iter().flat_map(|proc| &proc.params).map(|&param| program.vars[param].object);
        let others = program
            .objects
            .iter()
            .filter(|(_, object)| object.scalar.is_some() || !object.initial.is_empty())
            .map(|(id, _)| id);
        self.copied_into.extend(params.chain(others).map(Location::Object));
    }
}

/// Whether another store into the same slot surely follows one, unless the program stops or an allocation has failed.
fn is_replaced(program: &Program, values: &Values, earlier: &PointerStore, later: &PointerStore) -> bool {
    let [first, second] = [earlier, later].map(|store| &values.accesses[store.access]);
    let is_failure = |jump: StmtId| matches!(&program.stmts[jump].kind, StmtKind::Return(Some(value)) if value.unconverted().kind == ExprKind::Int(0));
    let follows = || {
        let mut around = program.ancestors(second.stmt).take_while(|&around| !program.contains(around, first.stmt));
        let is_move = |id: StmtId| {
            program.stmts[id].as_loop().is_none()
                && program.known_callee(id).is_none_or(|_| values.visits[id].after.is_dead)
        };
        program.stmts[first.stmt].proc == program.stmts[second.stmt].proc
            && first.stmt < second.stmt
            && values.scopes.dominates(first.scope, second.scope)
            && around.all(|around| matches!(program.stmts[around].kind, StmtKind::Block))
            && (first.stmt.0..second.stmt.0).map(StmtId).all(is_move)
            && program.jumps_out(first.stmt, second.stmt).all(is_failure)
    };
    first.root == second.root && first.offset == second.offset && (first.scope == second.scope || follows())
}

/// The bytes a slot, if a store derives its pointer from another slot of the same table.
fn chained_stride(values: &Values, store: &PointerStore) -> Option<Poly> {
    let (access, symbols) = (&values.accesses[store.access], &values.symbols);
    let (source, step) = symbols.split(&store.value)?;
    let Origin::Loaded(address) = &symbols[source].origin else { return None };
    let (_, offset) =
        symbols.split(address).filter(|(table, _)| *table == access.root && symbols.block(*table).is_some())?;
    let slots = (&access.offset - offset).divide_exactly(&Type::Pointer.size()?.into())?;
    step.divide_exactly(&slots).filter(|stride| !slots.is_zero() && symbols.born(stride) < symbols[access.root].born)
}

/// A store's offset in its table and its value, as it first runs.
fn at_first(values: &Values, store: &PointerStore) -> (Poly, Poly) {
    let access = &values.accesses[store.access];
    let index = values.indices_around(access.scope).next().filter(|index| access.offset.mentions(index.sym));
    let first = |poly: &Poly| poly.substitute(|sym| Some(index.filter(|index| index.sym == sym)?.bounds()[0].clone()));
    (first(&access.offset), first(&store.value))
}

/// What a loop fills, after one store into the slot below if there is one.
fn fill_of(program: &Program, values: &Values, stores: &[&PointerStore]) -> Option<Fill> {
    let (symbols, slot) = (&values.symbols, Type::Pointer.size()?);
    let (last, others) = stores.split_last()?;
    let access = &values.accesses[last.access];
    let run = &values.runs[values.scopes.loops(access.scope).next()?];
    let index = run.index.as_ref().filter(|index| index.stride.as_const() == Some(1) && run.irregularity.is_none())?;
    let is_sure = |id| !matches!(program.stmts[id].kind, StmtKind::If(_)) || id < run.stmt;
    if access.offset.coefficient_of(index.sym)?.as_const() != Some(slot) || !program.ancestors(access.stmt).all(is_sure)
    {
        return None;
    }
    let (looped, first) = (at_first(values, last).0, at_first(values, stores[0]).0);
    if !matches!((others.len(), (&looped - &first).as_const()), (0, _) | (1, Some(0 | 8))) {
        return None;
    }
    let end = access.offset.substitute(|sym| (sym == index.sym).then(|| index.bounds()[1].clone())) + slot;
    let reaches_end = symbols.block(access.root)?.size.as_ref().is_some_and(|size| symbols.are_equal(size, &end));
    let is_fixed = first.symbols().all(|sym| symbols[sym].known.is_some());
    is_fixed.then_some(Fill { first, reaches_end })
}

/// The `ownership` that all stores of `root` agree on.
/// Old code allocates a matrix into its first slot, and derives the others from that.
fn shared_ownership(
    program: &Program,
    values: &Values,
    stores: &[&PointerStore],
    root: Sym,
) -> Option<(Ownership, Option<Poly>)> {
    let (last, others) = stores.split_last()?;
    let (ownership, size) = ownership(program, values, last, root)?;
    let origin = |store: &PointerStore| {
        let access = &values.accesses[store.access];
        let slot = access.offset.divide_exactly(&Type::Pointer.size()?.into())?;
        if ownership != Ownership::Rows {
            return None;
        }
        Some((access.root, &store.value - slot * size.as_ref()?))
    };
    others
        .iter()
        .all(|other| origin(other).is_some() && origin(other) == origin(last))
        .then_some((ownership, size.clone()))
}

/// How a store hands out `root`, and the bytes that each pointer gets.
fn ownership(program: &Program, values: &Values, store: &PointerStore, root: Sym) -> Option<(Ownership, Option<Poly>)> {
    let (access, symbols) = (&values.accesses[store.access], &values.symbols);
    let (block, born, proc) = (
        symbols.block(root).filter(|block| block.site.is_some())?,
        symbols[root].born,
        program.stmts[access.stmt].proc,
    );
    let goes_back = program.statements_of(proc).any(|(id, _)| program.is_backward_jump(id));
    if goes_back || access.is_home && born <= values.entered[proc] {
        return None;
    }
    let repeats_since =
        |time| values.scopes.loops(access.scope).map(|run| &values.runs[run]).take_while(move |run| run.start > time);
    let table_born = symbols[access.root].born;
    let is_of_table = |size: &Poly| {
        repeats_since(table_born).all(|run| symbols.born(size) < run.start) && symbols.block(access.root).is_some()
    };
    let repeats: Vec<_> = repeats_since(born).collect();
    let (Some(inner), Some(outer)) = (repeats.first(), repeats.last()) else {
        return Some((Ownership::Blocks, block.size.clone().filter(is_of_table)));
    };
    // Slot `i` points `i` strides into a block that is made together with the table.
    let index = inner.regular_index()?.sym;
    let stride = store.value.coefficient_of(index).filter(is_of_table)?;
    let start = &store.value - access.offset.divide_exactly(&Type::Pointer.size()?.into())? * &stride;
    let is_steady = !start.is_lost() && symbols.born(&start) < outer.start;
    (is_steady && repeats_since(table_born).count() == repeats.len()).then_some((Ownership::Rows, Some(stride)))
}

impl StorageFacts<'_> {
    fn is_plain_holder(&self, location: Location) -> bool {
        !self.tables.copied_into.contains(&location)
            && !self.points_to.has_escaped(location)
            && location != Location::Text
    }

    /// Whether some storage holds nothing but pointers that statements store one by one.
    pub fn are_tables(&self, locations: &Locations) -> bool {
        !locations.is_empty()
            && locations.iter().all(|location| self.is_plain_holder(location) && !self.tables.mixed.contains(&location))
            && !self.values.pointer_stores.is_empty()
    }

    /// Whether a block is cut into rows, so that each slot that points into it only ever gets one value.
    pub fn is_cut_into_rows(&self, root: Sym) -> bool {
        self.is_owned_as(root, Ownership::Rows)
    }

    fn is_owned_as(&self, root: Sym, wanted: Ownership) -> bool {
        self.values.symbols[root].targets.iter().all(|location| self.tables.owners.get(&location) == Some(&wanted))
    }

    /// Whether a pointer may have been read from the very block that it points into.
    pub fn lies_in_its_table(&self, root: Sym) -> bool {
        let symbols = &self.values.symbols;
        let Origin::Loaded(address) = &symbols[root].origin else { return false };
        let is_shared = |location| matches!(location, Location::Heap(_)) && symbols[root].targets.contains(location);
        symbols.root(address).is_some_and(|table| symbols[table].targets.iter().any(is_shared))
    }

    pub fn slot_of(&self, root: Sym) -> Option<Slot> {
        let symbols = &self.values.symbols;
        let Origin::Loaded(address) = &symbols[root].origin else { return None };
        let (table, offset) = symbols.split(address)?;
        let all_are = |wanted| !symbols[root].targets.is_empty() && self.is_owned_as(root, wanted);
        if !symbols[table].targets.iter().all(|location| self.is_plain_holder(location)) {
            return None;
        }
        let stride = if all_are(Ownership::Blocks) {
            None
        } else if all_are(Ownership::Rows) {
            Some(self.row_size(table)?)
        } else {
            return None;
        };
        Some(Slot { table, offset, stride })
    }

    /// The slots that are set in each table that a root may be.
    pub fn fill_of(&self, table: Sym) -> Option<&Fill> {
        let mut fills =
            self.values.symbols[table].targets.iter().map(|location| self.tables.fills.get(&location)?.as_ref());
        let first = fills.next()??;
        fills.all(|other| other == Some(first)).then_some(first)
    }

    /// The bytes of the block that starts at the first row of a table.
    pub fn size_of_all_rows(&self, table: Sym) -> Option<Poly> {
        self.agreed_size(table, &self.tables.block_sizes)
    }

    fn row_size(&self, table: Sym) -> Option<Poly> {
        self.agreed_size(table, &self.tables.row_sizes)
    }

    /// One of a table's sizes, if all the tables that a root may be agree on that.
    fn agreed_size(&self, table: Sym, sizes: &FxHashMap<Sym, Option<Poly>>) -> Option<Poly> {
        let symbols = &self.values.symbols;
        if let Some(above) = self.slot_of(table).map(|slot| slot.table) {
            // Each row of the table above is such a table, and all of one's have the same size.
            let size_in = |outer: Sym| {
                let size = sizes.get(&(*self.tables.row_blocks.get(&outer)?)?)?.as_ref();
                size.filter(|size| symbols.born(size) < symbols[outer].born.min(symbols[above].born))
            };
            let sources = self.sources_of(above, |_, _| true);
            let mut sizes = sources.iter().map(size_in);
            let first = sizes.next()??;
            return sizes
                .all(|other| other.is_some_and(|other| symbols.are_equal(first, other)))
                .then(|| first.clone());
        }
        let sources = self.sources_of(table, |_, _| true);
        let mut sizes = sources.iter().map(|source| sizes.get(&source)?.as_ref());
        let first = sizes.next()??;
        let is_current = symbols.block(table).is_some() || symbols.born(first) < symbols[table].born;
        (is_current && sizes.all(|other| other.is_some_and(|other| symbols.are_equal(first, other))))
            .then(|| first.clone())
    }

    /// The size of the block that a pointer from a table points to the start of.
    pub(super) fn extent_of_row(&self, root: Sym) -> Option<Poly> {
        let table = self.slot_of(root).filter(|slot| slot.stride.is_none())?.table;
        let (values, symbols) = (&self.values, &self.values.symbols);
        let mut stores = values.pointer_stores.iter().filter(|store| {
            let access = &values.accesses[store.access];
            access.is_home && symbols[access.root].targets.intersects(&symbols[table].targets)
        });
        let is_filled_once = stores.next()?.value.as_sym().is_some() && stores.next().is_none();
        is_filled_once.then(|| self.row_size(table))?
    }

    /// Whether two spans, each where one of two accesses happens, stay within one stretch of their rows as long as a stride.
    pub fn stay_in_rows(
        &self,
        run: &Run,
        accesses: [&Access; 2],
        spans: &[(Poly, Option<Poly>); 2],
        slots: &[Slot; 2],
    ) -> bool {
        let stays = |side: usize, start: &Poly| {
            let (Some(stride), (offset, size)) = (&slots[side].stride, &spans[side]) else { return true };
            let room = size.as_ref().map(|size| stride + start - offset - size);
            room.is_some_and(|room| {
                self.holds_at(accesses[side], &room) && self.holds_at(accesses[side], &(offset - start))
            })
        };
        // Rows count from 0, from 1, or from where the loops start.
        let lowest = |side: usize| {
            let indices = self.values.indices_around(accesses[side].scope);
            let at_start = |offset: Poly, index: &Index| {
                offset.substitute(|sym| (sym == index.sym).then(|| index.bounds()[0].clone()))
            };
            Some(indices.fold(spans[side].0.clone(), at_start))
                .filter(|start| self.values.symbols.born(start) < run.start)
        };
        let mut starts = [Poly::from(0)].into_iter().chain(spans[0].1.clone()).chain((0..2).filter_map(lowest));
        starts.any(|start| stays(0, &start) && stays(1, &start))
    }
}

//! The symbols that sizes and trip counts rest on, and which of them only the program's input decides.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Measured;
use super::rehearsed::Rehearsals;
use super::shapes::{self, Shape};
use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::pointers::Location;
use crate::analysis::values::{Block, Operation, Origin, PhiKind, Trust};
use crate::ir::{Arena, BinaryOp, StmtId, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The source gives it.
    #[default]
    Fixed,
    /// It follows from values that are set at run time.
    Input,
    /// It is read from an array, and differs from one iteration to the next.
    Data,
}

/// The symbols that loop bounds and array sizes rest on.
#[derive(Debug, Default)]
pub struct Inputs {
    certainty: Arena<Sym, Certainty>,
    /// Those behind an array's size or a parallel loop's bounds, in order.
    pub sizes: Vec<Sym>,
    /// The run-time values that bound other loops only.
    pub steps: Vec<Sym>,
    /// Each variable and allocation, with its size.
    pub blocks: Vec<(Option<Location>, Poly)>,
    pub measured: Measured,
    /// Sizes that the storage of their arrays fixes, roughly.
    pub(super) dimensions: FxHashMap<Sym, f64>,
    /// The same in storage that is sized at run time. Each counts as a run-time size.
    open_dimensions: FxHashSet<Sym>,
    /// The constants that the source gives run-time sizes where its input does not.
    pub(super) defaults: FxHashMap<Sym, f64>,
    /// Those that only look as if the input set them.
    pub(super) settled: FxHashSet<Sym>,
    /// `None` without a main program.
    pub(super) rehearsals: Option<Rehearsals>,
    /// The symbols behind the blocks' sizes, in order. Fixed storage keeps the other sizes near their defaults.
    pub(super) allocated: Vec<Sym>,
    pub(super) shapes: Arena<StmtId, Shape>,
}

impl Inputs {
    pub fn new(facts: &Facts, is_parallel: impl Fn(StmtId) -> bool) -> Self {
        let mut inputs = Self::default();
        inputs.classify(facts);
        inputs.find_dimensions(facts);
        if !inputs.dimensions.is_empty() || !inputs.open_dimensions.is_empty() {
            inputs.classify(facts);
        }
        inputs.shapes = shapes::find(facts, &is_parallel);
        inputs.find_sizes(facts, &is_parallel);
        inputs.rehearse(facts, is_parallel);
        inputs
    }

    pub(super) fn find_sizes(&mut self, facts: &Facts, is_parallel: impl Fn(StmtId) -> bool) {
        let values = &facts.values;
        let is_reachable = |stmt: StmtId| facts.calls.nodes[facts.program.stmts[stmt].proc].is_reachable;
        let bounds = |parallel: bool| {
            let loops = facts.program.loops().filter(|(id, _)| is_reachable(*id) && is_parallel(*id) == parallel);
            loops
                .filter_map(|(id, _)| values.run_of(id)?.index.as_ref())
                .map(|index| index.span())
                .collect::<Vec<Poly>>()
        };
        let mut sized = bounds(true);
        // A wrapper's own block only stands for those that its callers get.
        let is_real =
            |site: StmtId| is_reachable(site) && !facts.points_to.wrappers.contains(&facts.program.stmts[site].proc);
        let blocks = values
            .symbols
            .iter()
            .filter_map(|(sym, _)| values.symbols.block(sym))
            .filter(|block| block.site.is_none_or(is_real));
        let location = |block: &Block| block.site.map(Location::Heap).or(block.object.map(Location::Object));
        self.blocks = blocks.filter_map(|block| Some((location(block), block.size.clone()?))).collect();
        let block_sizes: Vec<Poly> = self.blocks.iter().map(|block| block.1.clone()).collect();
        sized.extend(block_sizes.iter().cloned());
        self.sizes = self.behind(facts, &sized);
        self.steps = self.behind(facts, &bounds(false));
        let all: BTreeSet<Sym> = self.sizes.iter().chain(&self.steps).copied().collect();
        let is_size = |sym: &Sym| self.is_rehearsed_as_size(*sym).unwrap_or(self.sizes.binary_search(sym).is_ok());
        (self.sizes, self.steps) = all.into_iter().partition(is_size);
        self.steps.retain(|sym| self.certainty[*sym] == Certainty::Input);
        self.defaults = defaults_of(facts, self.run_time_sizes().chain(self.steps.iter().copied()));
        self.allocated = self.behind(facts, &block_sizes);
        let filling = self.filling_fixed_rows(facts);
        self.allocated.retain(|sym| !filling.contains(sym));
    }

    /// The sizes whose defaults fill most of a row of a fixed length.
    fn filling_fixed_rows(&self, facts: &Facts) -> FxHashSet<Sym> {
        let (values, mut found) = (&facts.values, FxHashSet::default());
        let is_open = |sym: &Sym| self.defaults.contains_key(sym) && self.allocated.binary_search(sym).is_ok();
        for run in values.runs.values().iter().filter(|_| self.allocated.iter().any(is_open)) {
            let Some(index) = &run.index else { continue };
            let promises = values.accesses_in(run).iter().flat_map(|access| &access.bounds);
            let rows = promises.filter(|promise| promise.index.mentions(index.sym));
            let lengths = rows.filter_map(|promise| values.symbols.fold(&promise.extent, Trust::ThisBuild).as_const());
            let fills =
                |sym: &Sym| lengths.clone().any(|length| (0.5..=1.0).contains(&(self.defaults[sym] / length as f64)));
            found.extend(self.behind(facts, &[index.span()]).into_iter().filter(is_open).filter(fills));
        }
        found
    }

    pub(super) fn classify(&mut self, facts: &Facts) {
        let values = &facts.values;
        self.certainty = Arena::default();
        for (sym, symbol) in values.symbols.iter() {
            let of = |polys: &[&Poly]| polys.iter().map(|poly| self.certainty(poly)).max().unwrap_or_default();
            let is_argument_count = || {
                symbol
                    .var
                    .and_then(|var| facts.program.object_of(var).frame)
                    .is_some_and(|proc| facts.program.procs[proc].is_main)
            };
            let certainty = match &symbol.origin {
                _ if symbol.known.is_some() || symbol.ty == Type::Pointer || self.dimensions.contains_key(&sym) => {
                    Certainty::Fixed
                }
                _ if self.settled.contains(&sym) => Certainty::Fixed,
                _ if self.open_dimensions.contains(&sym) => Certainty::Input,
                Origin::Index(run) => {
                    values.runs[*run].index.as_ref().map_or(Certainty::Data, |index| of(&index.bounds()))
                }
                Origin::Derived(_, a, b) => of(&[a, b]),
                Origin::Phi(PhiKind::Iterations, incoming) if shrinks(facts, sym, incoming) => of(&[&incoming[0]]),
                Origin::Phi(PhiKind::Iterations, _) => Certainty::Input,
                Origin::Phi(PhiKind::Branches, _) if self.is_traced(sym) => Certainty::Input,
                Origin::Phi(_, incoming) => of(&incoming.iter().collect::<Vec<_>>()),
                Origin::Loaded(_) if self.is_traced(sym) => Certainty::Input,
                Origin::Loaded(address)
                    if address.symbols().any(|part| {
                        values.symbols[part].ty != Type::Pointer && values.symbols[part].known.is_none()
                    }) =>
                {
                    Certainty::Data
                }
                Origin::Parameter if is_argument_count() => Certainty::Fixed,
                _ => Certainty::Input,
            };
            self.certainty.push(certainty);
        }
    }

    /// A grid whose shape comes from a table, in storage of a fixed size, is taken to fill that storage as a cube.
    fn find_dimensions(&mut self, facts: &Facts) {
        let (values, symbols) = (&facts.values, &facts.values.symbols);
        let is_tabled =
            |sym: Sym| self.certainty[sym] == Certainty::Data && !matches!(symbols[sym].origin, Origin::Index(_));
        let (mut dimensions, mut open) = (FxHashMap::<Sym, f64>::default(), FxHashSet::default());
        for access in values.accesses.values().iter().filter(|access| access.is_home && access.offset.degree() > 1) {
            let indices: Vec<_> =
                values.indices_around(access.scope).filter(|index| access.offset.mentions(index.sym)).collect();
            let Some(outermost) = indices.last().map(|index| symbols[index.sym].born) else { continue };
            let bounds = indices.iter().flat_map(|index| index.bounds()).flat_map(Poly::symbols);
            let sizes: Vec<Sym> = bounds
                .chain(access.offset.symbols())
                .filter(|&sym| is_tabled(sym) && symbols[sym].born < outermost)
                .collect();
            let has_tabled_stride = access
                .offset
                .terms()
                .iter()
                .any(|term| term.0.len() > 1 && term.0.iter().any(|sym| sizes.contains(sym)));
            if !has_tabled_stride {
                continue;
            }
            let constant = |poly: &Poly| symbols.fold(poly, Trust::ThisBuild).as_const().map(|value| value as f64);
            let blocks = facts.sources_of(access.root, |_, _| true);
            let bytes = blocks.iter().filter_map(|block| constant(&facts.extent(block)?)).reduce(f64::max);
            let Some((bytes, size)) = bytes.zip(access.size.as_ref().and_then(constant)) else {
                for span in indices.iter().map(|index| index.width()) {
                    for &sym in &sizes {
                        match span.coefficient_of(sym).and_then(|slope| slope.as_const()) {
                            Some(1..) => _ = open.insert(sym),
                            Some(..=-1) => _ = dimensions.insert(sym, 1.0),
                            _ => {}
                        }
                    }
                }
                continue;
            };
            let edge = (bytes / size).powf(1.0 / access.offset.degree() as f64);
            for sym in sizes
                .into_iter()
                .filter(|&sym| indices.iter().flat_map(|index| index.bounds()).any(|bound| bound.mentions(sym)))
            {
                dimensions.entry(sym).and_modify(|known| *known = known.min(edge)).or_insert(edge);
            }
        }
        open.retain(|sym| !dimensions.contains_key(sym));
        (self.dimensions, self.open_dimensions) = (dimensions, open);
    }

    /// Whether a rehearsal has found the inputs behind a symbol.
    fn is_traced(&self, sym: Sym) -> bool {
        self.rehearsals.as_ref().and_then(|all| all.inputs_of.get(&sym)).is_some_and(|&inputs| inputs != 0)
    }

    /// Every name that the user may give a value for.
    pub fn names<'a>(&self, facts: &Facts<'a>) -> BTreeSet<&'a str> {
        let symbols = self.settable().chain(self.switches(facts));
        let mut names: BTreeSet<&str> = symbols.filter_map(|sym| Some(facts.name_of(sym)?.as_str())).collect();
        names.extend(self.rehearsals.iter().flat_map(|all| all.names(facts)));
        names
    }

    /// Whether the work or the storage grows with anything that is set at run time.
    pub fn has_run_time_sizes(&self) -> bool {
        self.run_time_sizes().next().is_some() || self.rehearsals.as_ref().is_some_and(|all| all.sizes() != 0)
    }

    pub fn certainty(&self, poly: &Poly) -> Certainty {
        let known = poly.symbols().filter(|sym| (sym.0 as usize) < self.certainty.count());
        known.map(|sym| self.certainty[sym]).max().unwrap_or_default()
    }

    /// The sizes that are set at run time.
    pub fn run_time_sizes(&self) -> impl Iterator<Item = Sym> + '_ {
        self.sizes.iter().copied().filter(|&sym| self.certainty[sym] == Certainty::Input)
    }

    /// All that the user may give a value for, besides switches.
    fn settable(&self) -> impl Iterator<Item = Sym> + '_ {
        self.run_time_sizes().chain(self.steps.iter().chain(&self.settled).copied())
    }

    /// The run-time values that tests compare.
    fn switches(&self, facts: &Facts) -> impl Iterator<Item = Sym> {
        let scopes = facts.values.visits.values().iter().filter_map(|visit| visit.branch);
        let tested =
            scopes.flat_map(|scope| facts.values.scopes[scope].constraints()).flat_map(|test| test.poly().symbols());
        tested.filter(move |&sym| self.certainty[sym] == Certainty::Input && self.is_source(facts, sym))
    }

    /// Whether a symbol is a value of its own, and not worked out from others.
    pub(super) fn is_source(&self, facts: &Facts, sym: Sym) -> bool {
        let is_input = self.certainty[sym] == Certainty::Input;
        match &facts.values.symbols[sym].origin {
            Origin::Constant(_) | Origin::Literal => true,
            _ if self.open_dimensions.contains(&sym) => true,
            Origin::Derived(Operation::Wrap(_), inner, _) => {
                is_input && inner.as_sym().is_some_and(|inner| facts.values.symbols[inner].var.is_none())
            }
            Origin::Phi(PhiKind::Iterations, incoming) => !shrinks(facts, sym, incoming),
            Origin::Phi(PhiKind::Branches, _) | Origin::Loaded(_) | Origin::Opaque | Origin::Parameter => is_input,
            _ => false,
        }
    }

    /// The sources of some values, in order.
    pub fn behind(&self, facts: &Facts, polys: &[Poly]) -> Vec<Sym> {
        let (mut pending, mut seen, mut found): (Vec<Sym>, _, _) =
            (polys.iter().flat_map(Poly::symbols).collect(), FxHashSet::default(), Vec::new());
        while let Some(sym) = pending.pop() {
            match &facts.values.symbols[sym].origin {
                _ if !seen.insert(sym) || self.dimensions.contains_key(&sym) => {}
                _ if self.certainty[sym] == Certainty::Fixed && self.settled.contains(&sym) => {}
                _ if self.is_source(facts, sym) => found.push(sym),
                Origin::Derived(_, a, b) => pending.extend(a.symbols().chain(b.symbols())),
                Origin::Phi(_, incoming) => pending.extend(incoming.iter().flat_map(Poly::symbols)),
                Origin::Index(run) => pending.extend(
                    facts.values.runs[*run].index.iter().flat_map(|index| index.bounds()).flat_map(Poly::symbols),
                ),
                _ => {}
            }
        }
        found.sort();
        found
    }
}

/// The largest constant that the source gives each of some run-time values.
fn defaults_of(facts: &Facts, symbols: impl Iterator<Item = Sym>) -> FxHashMap<Sym, f64> {
    let values = &facts.values;
    let constant = |value: &Poly| values.symbols.fold(value, Trust::ThisBuild).as_const();
    let mut stored = FxHashMap::<&Poly, i64>::default();
    for (address, value) in values.stores().filter_map(|(address, value)| Some((address, constant(value)?))) {
        stored.entry(address).and_modify(|known| *known = value.max(*known)).or_insert(value);
    }
    let default = |sym: Sym| match &values.symbols[sym].origin {
        Origin::Phi(PhiKind::Branches, incoming) => incoming.iter().filter_map(constant).max(),
        Origin::Loaded(address) => stored.get(address).copied(),
        _ => None,
    };
    symbols.filter_map(|sym| Some((sym, default(sym).filter(|&value| value > 2)? as f64))).collect()
}

/// Whether each iteration divides the value, as the levels of a multigrid do.
fn shrinks(facts: &Facts, sym: Sym, incoming: &[Poly]) -> bool {
    let divides = |part: Sym| match &facts.values.symbols[part].origin {
        Origin::Derived(Operation::Binary(BinaryOp::Divide | BinaryOp::ShiftRight), a, _) => a.mentions(sym),
        _ => false,
    };
    incoming.get(1).is_some_and(|next| next.symbols().any(divides))
}

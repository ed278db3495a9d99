//! Typical values for symbols, and which of them only the program's input decides.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::values::{MergeKind, Operation, Origin};
use crate::ir::{Arena, BinaryOp, StmtId, Type};

/// The value assumed for an input that only counts repetitions.
const DEFAULT_STEPS: f64 = 1000.0;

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

/// The values to estimate with.
#[derive(Clone, Debug)]
pub struct Assumptions {
    /// The user's values, by variable name.
    pub given: BTreeMap<String, f64>,
    /// The value of each run-time size that the user did not give.
    pub size: f64,
    /// A factor on all run-time sizes.
    pub input_scale: f64,
    /// A factor on all sizes that the source fixes.
    pub fixed_scale: f64,
}

/// The symbols that loop bounds and array sizes rest on.
#[derive(Debug, Default)]
pub struct Inputs {
    certainty: Arena<Sym, Certainty>,
    /// Those behind an array's size or a parallel loop's bounds, in order.
    pub sizes: Vec<Sym>,
    /// The run-time values that bound other loops only.
    pub steps: Vec<Sym>,
    /// The size of each variable and allocation.
    pub block_sizes: Vec<Poly>,
}

impl Inputs {
    pub fn new(facts: &Facts, is_parallel: impl Fn(StmtId) -> bool) -> Self {
        let (values, mut inputs) = (&facts.values, Self::default());
        for (sym, symbol) in values.symbols.iter() {
            let of = |polys: &[&Poly]| polys.iter().map(|poly| inputs.certainty(poly)).max().unwrap_or_default();
            let is_argument_count = || {
                symbol
                    .var
                    .and_then(|var| facts.program.object_of(var).frame)
                    .is_some_and(|proc| facts.program.procs[proc].is_main)
            };
            let certainty = match &symbol.origin {
                _ if symbol.known.is_some() || symbol.ty == Type::Pointer => Certainty::Fixed,
                Origin::Index(run) => {
                    values.runs[*run].index.as_ref().map_or(Certainty::Data, |index| of(&index.bounds()))
                }
                Origin::Derived(_, a, b) => of(&[a, b]),
                Origin::Merge(MergeKind::Iterations, incoming) if shrinks(facts, sym, incoming) => of(&[&incoming[0]]),
                Origin::Merge(MergeKind::Iterations, _) => Certainty::Input,
                Origin::Merge(_, incoming) => of(&incoming.iter().collect::<Vec<_>>()),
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
            inputs.certainty.push(certainty);
        }
        let is_reachable = |stmt: StmtId| facts.calls.nodes[facts.program.stmts[stmt].proc].is_reachable;
        let bounds = |parallel: bool| {
            let loops = facts.program.loops().filter(|(id, _)| is_reachable(*id) && is_parallel(*id) == parallel);
            loops
                .filter_map(|(id, _)| values.run_of(id)?.index.as_ref())
                .map(|index| &index.last - &index.first)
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
        inputs.block_sizes = blocks.filter_map(|block| block.size.clone()).collect();
        sized.extend(inputs.block_sizes.iter().cloned());
        inputs.sizes = inputs.behind(facts, &sized);
        inputs.steps = inputs.behind(facts, &bounds(false));
        inputs
            .steps
            .retain(|sym| inputs.certainty[*sym] == Certainty::Input && inputs.sizes.binary_search(sym).is_err());
        inputs
    }

    pub fn certainty(&self, poly: &Poly) -> Certainty {
        let known = poly.symbols().filter(|sym| (sym.0 as usize) < self.certainty.count());
        known.map(|sym| self.certainty[sym]).max().unwrap_or_default()
    }

    /// The sizes that are set at run time.
    pub fn run_time_sizes(&self) -> impl Iterator<Item = Sym> + '_ {
        self.sizes.iter().copied().filter(|&sym| self.certainty[sym] == Certainty::Input)
    }

    /// Whether a symbol is a value of its own, and not worked out from others.
    fn is_source(&self, facts: &Facts, sym: Sym) -> bool {
        let is_input = self.certainty[sym] == Certainty::Input;
        match &facts.values.symbols[sym].origin {
            Origin::Constant(_) | Origin::Literal => true,
            Origin::Derived(Operation::Wrap(_), inner, _) => {
                is_input && inner.as_sym().is_some_and(|inner| facts.values.symbols[inner].var.is_none())
            }
            Origin::Merge(MergeKind::Iterations, incoming) => !shrinks(facts, sym, incoming),
            Origin::Merge(MergeKind::Branches, _) | Origin::Loaded(_) | Origin::Opaque | Origin::Parameter => is_input,
            _ => false,
        }
    }

    /// The sources of some values, in order.
    pub fn behind(&self, facts: &Facts, polys: &[Poly]) -> Vec<Sym> {
        let (mut pending, mut seen, mut found): (Vec<Sym>, _, _) =
            (polys.iter().flat_map(Poly::symbols).collect(), FxHashSet::default(), Vec::new());
        while let Some(sym) = pending.pop() {
            match &facts.values.symbols[sym].origin {
                _ if !seen.insert(sym) => {}
                _ if self.is_source(facts, sym) => found.push(sym),
                Origin::Derived(_, a, b) => pending.extend(a.symbols().chain(b.symbols())),
                Origin::Merge(_, incoming) => pending.extend(incoming.iter().flat_map(Poly::symbols)),
                Origin::Index(run) => pending.extend(
                    facts.values.runs[*run].index.iter().flat_map(|index| index.bounds()).flat_map(Poly::symbols),
                ),
                _ => {}
            }
        }
        found.sort();
        found
    }

    /// A symbol's typical value, given those of older symbols and how often each call runs.
    pub(super) fn estimate(
        &self,
        facts: &Facts,
        assumptions: &Assumptions,
        sym: Sym,
        older: &Arena<Sym, f64>,
        executions: &Arena<StmtId, f64>,
    ) -> f64 {
        let symbol = &facts.values.symbols[sym];
        let of = |poly: &Poly| poly.evaluate(|part| if part < sym { older[part] } else { 0.0 });
        let is_size = || self.sizes.binary_search(&sym).is_ok();
        let given = symbol.var.and_then(|var| assumptions.given.get(&facts.program.vars[var].name)).copied();
        match (&symbol.origin, symbol.known) {
            (Origin::Derived(operation, a, b), _) if !self.is_source(facts, sym) => apply(*operation, of(a), of(b)),
            (_, Some(known)) => {
                known.value as f64 * if known.value > 8 && is_size() { assumptions.fixed_scale } else { 1.0 }
            }
            _ if symbol.ty == Type::Pointer => 0.0,
            _ if self.is_source(facts, sym) && is_size() => (given.unwrap_or(assumptions.size)
                * assumptions.input_scale)
                .clamp(symbol.range.0 as f64, symbol.range.1.max(symbol.range.0) as f64),
            _ if self.is_source(facts, sym) => given.unwrap_or(DEFAULT_STEPS).min(symbol.range.1 as f64),
            (Origin::Index(run), _) => {
                facts.values.runs[*run].index.as_ref().map_or(0.0, |index| (of(&index.first) + of(&index.last)) / 2.0)
            }
            (Origin::Merge(MergeKind::Calls(proc), incoming), _) => {
                // Work grows faster than size, so the large calls count more than in a plain mean.
                let weights = facts.calls.nodes[*proc].sites.iter().map(|&site| executions[site].max(1e-9));
                let (sum, total) = weights.zip(incoming).fold((0.0, 0.0), |(sum, total), (weight, value)| {
                    (sum + weight * of(value) * of(value).abs(), total + weight)
                });
                (sum / total).abs().sqrt().copysign(sum)
            }
            (Origin::Merge(MergeKind::Iterations, incoming), _) => of(&incoming[0]) / 2.0,
            (Origin::Merge(_, incoming), _) => incoming.iter().map(of).fold(f64::MIN, f64::max),
            _ => 1.0,
        }
    }
}

/// Whether each iteration divides the value, as the levels of a multigrid do.
fn shrinks(facts: &Facts, sym: Sym, incoming: &[Poly]) -> bool {
    let divides = |part: Sym| matches!(&facts.values.symbols[part].origin, Origin::Derived(Operation::Binary(BinaryOp::Divide | BinaryOp::ShiftRight), a, _) if a.mentions(sym));
    incoming.get(1).is_some_and(|next| next.symbols().any(divides))
}

pub(super) fn apply(operation: Operation, a: f64, b: f64) -> f64 {
    match operation {
        Operation::Min => a.min(b),
        Operation::Max => a.max(b),
        Operation::Binary(BinaryOp::Divide) if b != 0.0 => a / b,
        Operation::Binary(BinaryOp::Remainder | BinaryOp::BitAnd) => a.min(b / 2.0),
        Operation::Binary(BinaryOp::ShiftLeft) => a * b.min(30.0).exp2(),
        Operation::Binary(BinaryOp::ShiftRight) => a / b.min(62.0).exp2(),
        _ => a,
    }
}

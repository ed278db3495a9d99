//! A typical value for each symbol.

use std::collections::BTreeMap;

use super::Inputs;
use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::values::{Operation, Origin, PhiKind};
use crate::ir::{Arena, BinaryOp, StmtId, Type};

/// The value assumed for an input that only counts repetitions.
const DEFAULT_STEPS: f64 = 1000.0;

/// The values to estimate with.
#[derive(Clone, Debug, PartialEq)]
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

impl Default for Assumptions {
    fn default() -> Self {
        Self { given: BTreeMap::new(), size: 1000.0, input_scale: 1.0, fixed_scale: 1.0 }
    }
}

impl Assumptions {
    /// With a factor on all sizes.
    pub fn scaled(&self, scale: f64) -> Self {
        Self { input_scale: scale, fixed_scale: scale, ..self.clone() }
    }
}

impl Inputs {
    /// A symbol's typical value, given those of older symbols and how often each call runs.
    pub(super) fn estimate(
        &self,
        facts: &Facts,
        assumptions: &Assumptions,
        sym: Sym,
        older: &Arena<Sym, f64>,
        executions: &Arena<StmtId, f64>,
        rehearsed: Option<f64>,
    ) -> f64 {
        let symbol = &facts.values.symbols[sym];
        let of = |poly: &Poly| poly.evaluate(|part| if part < sym { older[part] } else { 0.0 });
        let is_size = || self.sizes.binary_search(&sym).is_ok();
        let given = facts.name_of(sym).and_then(|name| assumptions.given.get(name)).copied();
        let default = self.defaults.get(&sym).copied();
        match (&symbol.origin, symbol.known) {
            _ if self.settled.contains(&sym) => given.or(rehearsed).unwrap_or(1.0),
            _ if self.dimensions.contains_key(&sym) => {
                self.dimensions[&sym] * if self.dimensions[&sym] > 1.0 { assumptions.fixed_scale } else { 1.0 }
            }
            (Origin::Loaded(_) | Origin::Opaque | Origin::Phi(PhiKind::Branches, _), None) if rehearsed.is_some() => {
                rehearsed.unwrap_or(0.0)
            }
            (Origin::Derived(operation, a, b), _) if !self.is_source(facts, sym) => apply(*operation, of(a), of(b)),
            (_, Some(known)) => {
                known.value as f64 * if known.value > 8 && is_size() { assumptions.fixed_scale } else { 1.0 }
            }
            _ if symbol.ty == Type::Pointer => 0.0,
            _ if self.is_source(facts, sym) && rehearsed.is_some() => rehearsed.unwrap_or(0.0),
            _ if self.is_source(facts, sym) && is_size() => {
                let is_allocated = self.allocated.binary_search(&sym).is_ok();
                let assumed = assumptions.size.max(default.unwrap_or(0.0));
                let size = given.or(default.filter(|_| !is_allocated)).unwrap_or(assumed);
                let (least, most) = symbol.range;
                (size * assumptions.input_scale).clamp(least as f64, most.max(least) as f64)
            }
            _ if self.is_source(facts, sym) => given.or(default).unwrap_or(DEFAULT_STEPS).min(symbol.range.1 as f64),
            (Origin::Index(run), _) => {
                facts.values.runs[*run].index.as_ref().map_or(0.0, |index| (of(&index.first) + of(&index.last)) / 2.0)
            }
            (Origin::Phi(PhiKind::Calls(proc), incoming), _) => {
                // Work grows faster than size, so the large calls count more than in a plain mean.
                let weights = facts.calls.nodes[*proc].sites.iter().map(|&site| executions[site].max(1e-9));
                let (sum, total) = weights.zip(incoming).fold((0.0, 0.0), |(sum, total), (weight, value)| {
                    (sum + weight * of(value) * of(value).abs(), total + weight)
                });
                (sum / total).abs().sqrt().copysign(sum)
            }
            (Origin::Phi(PhiKind::Iterations, incoming), _) => of(&incoming[0]) / 2.0,
            (Origin::Phi(_, incoming), _) => incoming.iter().map(of).fold(f64::MIN, f64::max),
            _ => 1.0,
        }
    }
}

/// An operation on typical values.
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

//! Whether two pointers can reach the same storage.
//!
//! Two roots are distinct if one is a block that is newer than the other, if their points-to sets are disjoint, or if they were read
//! from different slots of a table that owns its rows. Otherwise the later one's phi is taken apart, and each case is proved.
//! Phis that were made together are compared side by side, and a pair that comes up again is assumed. That induction keeps
//! swapped buffers distinct.

use rustc_hash::FxHashSet;

use super::StorageFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::Location;
use crate::analysis::set::Set;
use crate::analysis::values::{Origin, PhiKind, Symbol, Time};

/// How many pairs of pointers one question may visit.
const MAX_PAIRS: usize = 400;

struct Comparison<'a> {
    facts: &'a StorageFacts<'a>,
    /// Whether two pointers to the very same address pass too.
    accepts_equal: bool,
    /// A pair that is met again holds if all its other cases do.
    assumed: FxHashSet<(Sym, Sym)>,
}

impl StorageFacts<'_> {
    /// Whether two roots, taken at one moment, always point into different blocks.
    pub fn are_distinct(&self, a: Sym, b: Sym) -> bool {
        Comparison { facts: self, accepts_equal: false, assumed: FxHashSet::default() }.holds(a, b)
    }

    /// Whether two roots are always either in different blocks or equal.
    pub fn are_distinct_or_equal(&self, a: Sym, b: Sym) -> bool {
        Comparison { facts: self, accepts_equal: true, assumed: FxHashSet::default() }.holds(a, b)
    }

    /// Whether two roots point into different blocks, whenever each is taken from a time on.
    pub fn never_meet(&self, [a, b]: [Sym; 2], since: Time) -> bool {
        let symbols = &self.values.symbols;
        let are_apart = |a: Sym, b: Sym| {
            let (first, second) = (&symbols[a].targets, &symbols[b].targets);
            match symbols[a].born.max(symbols[b].born) >= since {
                true => !first.is_empty() && !second.is_empty() && !self.points_to.may_overlap(first, second),
                false => self.are_distinct(a, b),
            }
        };
        if a == b {
            return false;
        }
        let (these, those) = (self.sources_since(a, since), self.sources_since(b, since));
        these.iter().all(|a| those.iter().all(|b| are_apart(a, b)))
    }

    /// Whether a root may point into a constant, which a copy back from the device would crash on.
    pub fn may_be_read_only(&self, root: Sym) -> bool {
        let mut targets = self.values.symbols[root].targets.iter();
        targets.any(|location| match location {
            Location::Object(object) => self.program.objects[object].read_only,
            Location::Heap(site) => self.program.maps_read_only(site),
            _ => false,
        })
    }

    /// Whether a root may be what an unknown caller passed.
    pub fn comes_from_outside(&self, root: Sym) -> bool {
        let mut sources = self.sources_of(root, |_, _| true).into_iter();
        sources.any(|source| matches!(self.values.symbols[source].origin, Origin::Parameter))
    }

    /// The roots that `root` may be, looking through the phis that `expands` accepts.
    pub fn sources_of(&self, root: Sym, expands: impl Fn(Sym, PhiKind) -> bool) -> Set<Sym> {
        let symbols = &self.values.symbols;
        if !matches!(symbols[root].origin, Origin::Phi(..)) {
            return Set::one(root);
        }
        let (mut seen, mut pending, mut found) = (FxHashSet::default(), vec![root], Vec::new());
        while let Some(next) = pending.pop() {
            match &symbols[next].origin {
                _ if !seen.insert(next) => {}
                Origin::Phi(kind, incoming) if expands(next, *kind) => {
                    pending.extend(incoming.iter().filter_map(|value| symbols.root(value)));
                }
                _ => found.push(next),
            }
        }
        found.into_iter().collect()
    }

    /// The roots that `root` may be, in terms of what was there before a time.
    pub fn sources_since(&self, root: Sym, time: Time) -> Set<Sym> {
        self.sources_of(root, |sym, _| self.values.symbols[sym].born >= time)
    }

    /// The roots that `root` may be at any time in one call of its procedure.
    pub fn sources_in_call(&self, root: Sym) -> Set<Sym> {
        self.sources_of(root, |_, kind| !matches!(kind, PhiKind::Calls(_)))
    }
}

impl Comparison<'_> {
    fn holds(&mut self, a: Sym, b: Sym) -> bool {
        if a == b {
            return self.accepts_equal;
        }
        let symbols = &self.facts.values.symbols;
        let (early, late) = if (symbols[a].born, a) <= (symbols[b].born, b) { (a, b) } else { (b, a) };
        let (first, second) = (&symbols[early], &symbols[late]);
        let is_followed = !first.targets.is_empty() && !second.targets.is_empty();
        // A promise speaks for unseen callers only. Those that genacc sees may break it, or pass two parts of one block.
        let is_seen_shared =
            first.targets.iter().any(|location| location != Location::Outside && second.targets.contains(location));
        let is_restricted = |symbol: &Symbol| {
            !is_seen_shared
                && matches!(symbol.origin, Origin::Parameter)
                && symbol.var.is_some_and(|var| self.facts.program.vars[var].restricted)
        };
        let is_new_block =
            symbols.block(late).is_some() && (second.born > first.born || symbols.block(early).is_some());

        if is_new_block || is_restricted(second) || is_restricted(first) && first.born == second.born {
            return true;
        }
        let are_unrelated = is_followed && !self.facts.points_to.may_overlap(&first.targets, &second.targets);
        if are_unrelated || self.are_kept_apart(first, second) || self.are_kept_apart(second, first) {
            return true;
        }
        if let Some((this, that)) = self.facts.slot_of(early).zip(self.facts.slot_of(late)) {
            let are_other_slots = this.table == that.table
                && this.stride.is_none()
                && (this.offset - that.offset).as_const().is_some_and(|bytes| bytes != 0);
            if are_other_slots || this.table != that.table && self.facts.are_distinct(this.table, that.table) {
                return true;
            }
        }
        if !self.assumed.insert((early, late)) {
            return true;
        }
        match (&first.origin, &second.origin) {
            _ if self.assumed.len() > MAX_PAIRS => false,
            (Origin::Phi(_, these), Origin::Phi(_, those)) if first.born == second.born => {
                these.len() == those.len() && these.iter().zip(those).all(|(this, that)| self.holds_for(this, that))
            }
            (_, Origin::Phi(_, incoming)) => incoming.iter().all(|value| self.holds_for(value, &early.into())),
            _ => false,
        }
    }

    /// Whether `owned` was read from a pointer that owns its target, and `other` is another variable's storage.
    fn are_kept_apart(&self, owned: &Symbol, other: &Symbol) -> bool {
        let (objects, symbols) = (&self.facts.program.objects, &self.facts.values.symbols);
        let owner = |symbol: &Symbol| match &symbol.origin {
            Origin::Loaded(address) => {
                symbols.object(address.as_sym()?).filter(|&object| objects[object].owns_its_target)
            }
            _ => None,
        };
        let is_variable = matches!(&other.origin, Origin::Block(block) if block.object.is_some());
        owner(owned).is_some_and(|own| is_variable || owner(other).is_some_and(|other| other != own))
    }

    fn holds_for(&mut self, a: &Poly, b: &Poly) -> bool {
        let symbols = &self.facts.values.symbols;
        let Some(((a, a_offset), (b, b_offset))) = symbols.split(a).zip(symbols.split(b)) else {
            return a.is_zero() || b.is_zero();
        };
        if self.accepts_equal && !symbols.are_equal(&a_offset, &b_offset) {
            self.facts.are_distinct(a, b)
        } else {
            self.holds(a, b)
        }
    }
}

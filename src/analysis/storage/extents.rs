//! The sizes of blocks.
//!
//! A root's size is that of the blocks that it may be, looking through phis, if they all agree on one. A pointer that
//! was read from memory, such as a static one that a first call allocates, leads to no block. It has a size all the same if each
//! allocation that it may point to always has that one, and it is a formula of constants.

use rustc_hash::{FxHashMap, FxHashSet};

use super::StorageFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::Location;
use crate::analysis::values::{Origin, Symbols};

/// The size that all blocks of an allocation have, if no variable has a part in it.
pub type FixedSizes = FxHashMap<Location, Option<Poly>>;

pub fn fixed_sizes(symbols: &Symbols) -> FixedSizes {
    let is_constant = |sym: Sym| matches!(symbols[sym].origin, Origin::Constant(_) | Origin::Literal);
    let mut sizes = FixedSizes::default();
    for (_, symbol) in symbols.iter() {
        let Origin::Block(block) = &symbol.origin else { continue };
        let size = block.size.as_ref().filter(|size| !size.is_lost() && size.symbols().all(is_constant));
        for location in symbol.targets.iter().filter(|location| matches!(location, Location::Heap(_))) {
            let known = sizes.entry(location).or_insert_with(|| size.cloned());
            known.take_if(|known| Some(&*known) != size);
        }
    }
    sizes
}

impl StorageFacts<'_> {
    /// The size in bytes of the block that a root points to the start of.
    pub fn extent(&self, root: Sym) -> Option<Poly> {
        self.extent_of_sources(root).or_else(|| self.fixed_extent(root))
    }

    fn fixed_extent(&self, root: Sym) -> Option<Poly> {
        let mut sizes =
            self.values.symbols[root].targets.iter().map(|location| self.fixed_sizes.get(&location)?.as_ref());
        let first = sizes.next()??;
        let is_it = sizes.all(|other| other == Some(first)) && self.is_never_displaced(root);
        is_it.then(|| first.clone())
    }

    fn extent_of_sources(&self, root: Sym) -> Option<Poly> {
        let symbols = &self.values.symbols;
        let (mut pending, mut seen, mut size) = (vec![root], FxHashSet::default(), None::<&Poly>);
        while let Some(next) = pending.pop() {
            match &symbols[next].origin {
                _ if !seen.insert(next) => {}
                Origin::Block(block) => {
                    let own = block.size.as_ref().filter(|own| !own.is_lost())?;
                    if !symbols.are_equal(size.get_or_insert(own), own) {
                        return None;
                    }
                }
                Origin::Phi(_, incoming) => {
                    pending.extend(incoming.iter().map(Poly::as_sym).collect::<Option<Vec<_>>>()?)
                }
                Origin::Loaded(_) if next == root => return self.extent_of_row(root),
                _ => return None,
            }
        }
        // A size that is newer than a phi may have changed since the block was made.
        let is_stable = |size: &&Poly| {
            seen.iter().all(|&sym| symbols.block(sym).is_some() || symbols.born(size) < symbols[sym].born)
        };
        size.filter(is_stable).cloned()
    }

    /// The same wherever in the block the root points.
    pub fn block_size(&self, root: Sym) -> Option<Poly> {
        let symbols = &self.values.symbols;
        let sources = self.sources_of(root, |_, _| true);
        let mut sizes = sources.iter().map(|source| self.extent(source));
        let first = sizes.next()??;
        let is_current =
            symbols.block(root).is_some() || sources.as_slice() == [root] || symbols.born(&first) < symbols[root].born;
        (is_current && sizes.all(|other| other.is_some_and(|other| symbols.are_equal(&first, &other)))).then_some(first)
    }
}

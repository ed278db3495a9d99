//! The sizes of blocks.
//!
//! A root's size is that of the blocks that it may be, looking through phis, if they all agree on one.

use rustc_hash::FxHashSet;

use super::StorageFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::values::Origin;

impl StorageFacts<'_> {
    /// The size in bytes of the block that a root points to the start of.
    pub fn extent(&self, root: Sym) -> Option<Poly> {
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

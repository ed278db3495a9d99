//! How often each loop stores to each array.

use crate::algebra::Sym;
use crate::ir::{Program, StmtId};
use crate::profile::Workload;
use rustc_hash::FxHashMap;

/// How many statements directly in each loop store to each array.
pub struct Stores(pub FxHashMap<(StmtId, Sym), f64>);

impl Stores {
    pub fn new(program: &Program, workload: &Workload) -> Self {
        let mut counts = FxHashMap::default();
        for (id, work) in workload.iter() {
            let writes = work.streams.iter().filter(|stream| stream.is_write);
            for (around, stream) in writes.filter_map(|stream| Some((program.enclosing_loop(id)?, stream))) {
                *counts.entry((around, stream.root)).or_default() += stream.statements.0;
            }
        }
        Self(counts)
    }
}

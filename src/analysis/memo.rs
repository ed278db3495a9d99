//! Results that are asked for again and again, kept for each procedure.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::ir::{Arena, ProcId, Program};

#[derive(Debug)]
pub struct Memo<K, V>(Arena<ProcId, Mutex<FxHashMap<K, V>>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new(program: &Program) -> Self {
        Self(program.procs.table())
    }

    pub fn get(&self, proc: ProcId, key: K, compute: impl FnOnce() -> V) -> V {
        let table = || self.0[proc].lock().unwrap_or_else(PoisonError::into_inner);
        let known = table().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = compute();
            table().insert(key, value.clone());
            value
        })
    }
}

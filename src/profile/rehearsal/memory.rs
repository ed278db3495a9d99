//! The cells that a rehearsal has written, with a journal from which any earlier state can be had again.

use std::collections::BTreeMap;

use super::value::{Number, Value};
use crate::ir::{Id, Program, VarId};

/// Each variable, allocation and procedure gets this much of an invented address space.
pub const BLOCK_BYTES: i64 = 1 << 40;
/// Where a procedure leaves its result.
pub const RESULT: i64 = -BLOCK_BYTES;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Known(Value),
    Unknown(Unknown),
}

/// A value that the source does not give. Copies of it keep its key, so they get one guess.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unknown {
    pub key: u64,
    /// The variable that first held it.
    pub name: Option<VarId>,
    pub born: u32,
    /// What it is if the input does not set it.
    pub default: Option<Number>,
    /// The largest constant that it may be.
    pub largest: i64,
    /// Whether it is always one of some constants.
    pub is_menu: bool,
    /// Whether its default follows from what the user gave.
    pub is_sure: bool,
}

/// The state at a mark in the journal.
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize);

pub struct Memory<'a> {
    program: &'a Program,
    cells: BTreeMap<i64, Cell>,
    journal: Vec<(i64, Option<Cell>)>,
    blocks: i64,
}

impl Value {
    pub fn is_address(self) -> bool {
        self.as_whole().is_some_and(|whole| whole >= BLOCK_BYTES / 2)
    }
}

impl Unknown {
    /// The same, or a constant in its place.
    pub fn or(self, constant: Value) -> Self {
        Self { largest: self.largest.max(constant.as_whole().unwrap_or(0)), ..self }
    }
}

impl Cell {
    /// What either of two paths leaves, the likelier first. `fresh` serves where they leave two constants.
    pub fn either(first: Option<Self>, second: Option<Self>, fresh: impl FnOnce() -> Unknown) -> Option<Self> {
        let (Some(first), Some(second)) = (first, second) else { return first.or(second) };
        let stands = |cell: Self| matches!(cell, Self::Known(value) if value.is_address() || value.inputs() != 0);
        Some(match (first, second) {
            _ if first == second || stands(first) => first,
            _ if stands(second) => second,
            (Self::Known(a), Self::Known(b)) => Self::Unknown(Unknown { is_menu: true, ..fresh() }.or(a).or(b)),
            (Self::Unknown(open), Self::Known(known)) | (Self::Known(known), Self::Unknown(open)) => {
                // Storage starts as 0, which says less than a size on the other path. A switch's 0 is its default.
                let is_unset =
                    open.default.is_none_or(|own| own.as_real() == 0.0 && !open.is_menu && known.as_real() > 1.0);
                Self::Unknown(Unknown {
                    default: if is_unset { Some(known.number) } else { open.default },
                    ..open.or(known)
                })
            }
            (Self::Unknown(a), Self::Unknown(b)) => {
                let (main, other) = if (!a.is_menu, a.born) >= (!b.is_menu, b.born) { (a, b) } else { (b, a) };
                let largest = main.largest.max(other.largest);
                Self::Unknown(Unknown { default: main.default.or(other.default), largest, ..main })
            }
        })
    }
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program) -> Self {
        let blocks = (program.objects.count() + program.procs.count()) as i64;
        Self { program, cells: BTreeMap::new(), journal: Vec::new(), blocks }
    }

    pub fn allocate(&mut self) -> Value {
        self.blocks += 1;
        Value::whole(self.blocks.saturating_mul(BLOCK_BYTES))
    }

    pub fn address_of(&self, var: VarId) -> i64 {
        self.block_of(var).saturating_add(self.program.vars[var].offset)
    }

    pub fn block_of(&self, var: VarId) -> i64 {
        (self.program.vars[var].object.index() as i64 + 1).saturating_mul(BLOCK_BYTES)
    }

    pub fn get(&self, address: i64) -> Option<Cell> {
        self.cells.get(&address).copied()
    }

    pub fn set(&mut self, address: i64, cell: Option<Cell>) {
        let old = match cell {
            Some(cell) => self.cells.insert(address, cell),
            None => self.cells.remove(&address),
        };
        if old != cell {
            self.journal.push((address, old));
        }
    }

    /// The cells in some bytes, or from an address to the end of its block, by their offsets.
    pub fn read(&self, start: i64, bytes: Option<i64>) -> Vec<(i64, Cell)> {
        let length = bytes.unwrap_or(BLOCK_BYTES).clamp(0, BLOCK_BYTES - start.rem_euclid(BLOCK_BYTES));
        self.cells.range(start..start.saturating_add(length)).map(|(address, cell)| (address - start, *cell)).collect()
    }

    /// Leaves just `cells` in those bytes.
    pub fn write(&mut self, start: i64, bytes: Option<i64>, cells: &[(i64, Cell)]) {
        for (offset, _) in self.read(start, bytes) {
            self.set(start + offset, None);
        }
        for &(offset, cell) in cells {
            self.set(start.saturating_add(offset), Some(cell));
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    pub fn changes_since(&self, mark: Mark) -> usize {
        self.journal.len() - mark.0
    }

    /// What the cells that have changed since a mark held there.
    pub fn state_at(&self, mark: Mark) -> BTreeMap<i64, Option<Cell>> {
        let mut state = BTreeMap::new();
        for &(address, old) in &self.journal[mark.0..] {
            state.entry(address).or_insert(old);
        }
        state
    }

    /// Goes back to a mark, and forgets all later ones.
    pub fn undo(&mut self, mark: Mark) {
        for (address, old) in self.journal.drain(mark.0..).rev() {
            match old {
                Some(old) => self.cells.insert(address, old),
                None => self.cells.remove(&address),
            };
        }
    }
}

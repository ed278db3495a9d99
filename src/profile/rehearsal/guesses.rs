//! The values that a program reads, and the number that each gets in one rehearsal.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::memory::{Cell, Unknown};
use super::value::{DEFAULT, GIVEN_REAL, MAX_INPUTS, Mask, Number, Value};
use crate::ir::{Program, VarId};
use crate::profile::Assumptions;

/// What an input gets while its role is not known.
const TRIAL_VALUE: f64 = 96.0;
/// A larger default for a count of steps stands for "no limit".
const MAX_DEFAULT_STEPS: f64 = 100_000.0;
/// A default up to this is believed of a count of parts.
const MAX_DEFAULT_COUNT: f64 = 64.0;
/// The most names that are kept for one input.
const MAX_NAMES: usize = 8;

/// What an input is for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// A switch, a period, or a value that only enters the arithmetic.
    #[default]
    Other,
    /// The extent of arrays, with the most that fixed storage has room for.
    Size(Option<f64>),
    /// A number of repetitions, with its guess.
    Steps(f64),
    /// A first index, a stride, or a number of parts or kinds, with its guess.
    Count(f64),
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    key: u64,
    pub role: Role,
    /// From 0 to 1: how much of the work hangs on it.
    pub importance: f64,
}

#[derive(Clone, Debug, Default)]
pub struct InputTable {
    pub inputs: Vec<Input>,
    numbers: FxHashMap<u64, usize>,
    /// The variables that each unknown is copied to, the best name first.
    names: FxHashMap<u64, Vec<VarId>>,
    /// All that held an unknown which was used.
    pub read_into: BTreeSet<VarId>,
}

impl InputTable {
    pub fn names_of(&self, input: &Input) -> &[VarId] {
        self.names.get(&input.key).map_or(&[], Vec::as_slice)
    }

    pub fn with_role(&self, wanted: impl Fn(Role) -> bool) -> Mask {
        let numbers = self.inputs.iter().enumerate().filter(|(_, input)| wanted(input.role));
        numbers.fold(0, |mask, (number, _)| mask | 1 << number)
    }
}

/// A member without the path to it.
pub fn short_name(name: &str) -> &str {
    let end = if name.ends_with([')', ']']) { name.rfind(['(', '[']).unwrap_or(name.len()) } else { name.len() };
    name[..end].rfind(['>', '.', '%']).map_or(name, |at| &name[at + 1..])
}

pub struct Guesses<'a> {
    /// It is owned while the rehearsal may add to it.
    table: Cow<'a, InputTable>,
    assumptions: &'a Assumptions,
    /// The user's values, for the names of inputs and for other names.
    by_input: FxHashMap<VarId, f64>,
    by_use: FxHashMap<VarId, f64>,
    sizes: Mask,
    without_role: Mask,
    pub numbers: FxHashMap<usize, f64>,
    pub given: Mask,
}

impl<'a> Guesses<'a> {
    pub fn new(program: &Program, table: Cow<'a, InputTable>, assumptions: &'a Assumptions) -> Self {
        let (mut by_input, mut by_use) = (FxHashMap::default(), FxHashMap::default());
        for (name, &value) in &assumptions.given {
            let is_named = |var: &VarId| {
                let own = program.vars[*var].name.as_str();
                own == name || short_name(own) == name
            };
            match table.read_into.iter().any(is_named) {
                true => by_input.extend(table.read_into.iter().copied().filter(is_named).map(|var| (var, value))),
                false => by_use.extend(program.vars.ids().filter(is_named).map(|var| (var, value))),
            }
        }
        let sizes = table.with_role(|role| matches!(role, Role::Size(_)));
        let without_role = !table.with_role(|role| role != Role::Other) & !GIVEN_REAL;
        Self { table, assumptions, by_input, by_use, sizes, without_role, numbers: FxHashMap::default(), given: 0 }
    }

    pub fn into_table(self) -> Option<InputTable> {
        if let Cow::Owned(table) = self.table { Some(table) } else { None }
    }

    pub fn is_guess(&self, inputs: Mask) -> bool {
        inputs & !self.given & !GIVEN_REAL != 0
    }

    /// Whether a test on some inputs goes as their numbers say. One on a switch goes both ways.
    pub fn decide(&self, inputs: Mask) -> bool {
        inputs & !self.given & self.without_role == 0
    }

    pub fn is_given(&self, cell: Option<Cell>) -> bool {
        match cell {
            _ if self.by_input.is_empty() => false,
            Some(Cell::Known(value)) => value.inputs() & self.given != 0,
            Some(Cell::Unknown(unknown)) => {
                let mut names = self.table.names.get(&unknown.key).into_iter().flatten();
                names.any(|name| self.by_input.contains_key(name))
            }
            None => false,
        }
    }

    pub fn is_size(&self, inputs: Mask) -> bool {
        inputs & self.sizes != 0
    }

    pub fn add_name(&mut self, key: u64, name: Option<VarId>, is_best: bool) {
        let (Cow::Owned(table), Some(name)) = (&mut self.table, name) else { return };
        let names = table.names.entry(key).or_default();
        if !names.contains(&name) && names.len() < MAX_NAMES {
            names.insert(if is_best { 0 } else { names.len() }, name);
        }
    }

    /// What the user gave for a name that holds no input itself.
    pub fn overridden(&self, value: Value, name: Option<VarId>) -> Value {
        match name.and_then(|name| self.by_use.get(&name)) {
            Some(&given) if value.inputs() & self.sizes != 0 => Value { number: self.scaled(given), ..value },
            Some(&given) => Value { number: Number::Real(given), ..value },
            None => value,
        }
    }

    fn scaled(&self, size: f64) -> Number {
        if self.assumptions.input_scale == 1.0 {
            return Number::Real(size);
        }
        // A round number still halves evenly.
        let size = (size * self.assumptions.input_scale).max(1.0);
        let unit = (size.log2().floor() - 5.0).max(0.0).exp2();
        Number::Real((size / unit).round() * unit)
    }

    /// The number of an unknown that is read under a name. `is_aside` if no size can come of it.
    pub fn value(&mut self, unknown: &Unknown, name: Option<VarId>, is_real: bool, is_aside: bool) -> Option<Value> {
        // A choice among small constants is no size, nor any value that the user would give.
        if unknown.is_menu && !is_aside && !is_real && (2..=MAX_DEFAULT_COUNT as i64).contains(&unknown.largest) {
            return Some(Value::whole(unknown.largest));
        }
        if let Cow::Owned(table) = &mut self.table {
            let names = table.names.entry(unknown.key).or_default();
            if let Some(first) = unknown.name.filter(|first| !names.contains(first) && names.len() <= MAX_NAMES) {
                let was_returned = unknown.born > 0 && !names.is_empty() && name != Some(first);
                names.insert(if was_returned { names.len() } else { 0 }, first);
            }
            table.read_into.extend(names.iter().copied());
            if !is_real && !is_aside && table.inputs.len() < MAX_INPUTS && !table.numbers.contains_key(&unknown.key) {
                table.numbers.insert(unknown.key, table.inputs.len());
                table.inputs.push(Input { key: unknown.key, ..Input::default() });
            }
        }
        let mut names = self.table.names.get(&unknown.key).into_iter().flatten().copied().chain(unknown.name);
        let given = names.find_map(|name| self.by_input.get(&name)).or_else(|| self.by_use.get(&name?)).copied();
        let default = unknown.default.map(Number::as_real);
        let given = given.or(default.filter(|_| unknown.is_sure));
        let Some(&number) = self.table.numbers.get(&unknown.key) else {
            return match given {
                Some(given) => Some(Value::of_input(Number::Real(given), if is_real { GIVEN_REAL } else { 0 })),
                None => Some(Value::of_input(unknown.default?, DEFAULT)),
            };
        };
        let (largest, size) = (unknown.largest as f64, self.assumptions.size);
        let value = match self.table.inputs[number].role {
            Role::Size(room) => self.scaled(given.unwrap_or(match room {
                _ if unknown.is_menu && largest > MAX_DEFAULT_COUNT => largest,
                Some(_) if largest > 2.0 => largest,
                Some(room) => size.min(room),
                None => size.max(largest),
            })),
            Role::Steps(guess) => Number::Real(given.unwrap_or(if (3.0..=MAX_DEFAULT_STEPS).contains(&largest) {
                largest
            } else {
                guess
            })),
            Role::Count(guess) => {
                Number::Real(given.or(default.filter(|own| (1.0..=MAX_DEFAULT_COUNT).contains(own))).unwrap_or(guess))
            }
            Role::Other if is_aside || matches!(self.table, Cow::Borrowed(_)) => Number::Real(given.or(default)?),
            Role::Other => Number::Real(default.filter(|&own| own >= 1.0).unwrap_or(TRIAL_VALUE)),
        };
        self.numbers.insert(number, value.as_real());
        self.given |= Mask::from(given.is_some()) << number;
        Some(Value::of_input(value, 1 << number))
    }
}

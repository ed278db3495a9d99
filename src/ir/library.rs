//! What library routines do. Each language has a table in `grammars/`.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Expr, ExprKind};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routine {
    #[serde(skip)]
    pub name: String,
    /// The routines that this entry describes, separated by blanks.
    names: String,
    /// Endings that give each name's variants, such as `f` in `sqrtf`.
    suffixes: Vec<String>,
    args: Vec<ArgumentUse>,
    /// The use of arguments beyond `args`.
    rest: ArgumentUse,
    pub returns: Returns,
    /// The arguments whose product is the number of bytes allocated or accessed.
    pub size: Vec<usize>,
    pub effect: SideEffect,
    pub meaning: Option<Meaning>,
    pub computes: Option<Function>,
    /// Whether it raises its first argument to the power of its second.
    pub is_power: bool,
    /// For a minimum or a maximum: whether it returns the other argument if one is a NaN.
    pub drops_nan: bool,
    /// Whether it stores one converted value through each argument that it writes, as `scanf` does.
    scans: bool,
    /// Whether it turns a value of `errno` into a message.
    pub describes_errors: bool,
    pub errno: Errno,
    pub on_device: bool,
    /// Whether it needs more stack than a SIMD lane on a GPU has, as reducing a large angle does.
    pub uses_stack: bool,
    /// The cost of a call, in additions.
    pub operations: f64,
}

/// What a routine does with the storage behind a pointer argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArgumentUse {
    #[default]
    Ignore,
    Read,
    /// It may also read it.
    Write,
    Free,
    /// It stores a pointer into the first argument there.
    Cursor,
    /// It stores the new allocation there.
    Allocation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Returns {
    /// A number, or a pointer to the library's own storage.
    #[default]
    Value,
    /// A pointer into the first argument.
    Argument,
    Allocation,
    /// An allocation with defined contents.
    FilledAllocation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SideEffect {
    #[default]
    None,
    InputOutput,
    /// It reads or changes the library's own state, such as a seed or a clock.
    State,
    /// It ends the program.
    Exit,
    /// It jumps across calls.
    Unwind,
    /// It starts code that runs beside the caller.
    Threads,
    /// It keeps using its arguments after it returns.
    Background,
    /// It registers a procedure that may then run at any moment.
    Handler,
    /// It reads the floating-point flags, or sets a mode for rounding, trapping or underflow.
    FloatingEnvironment,
    /// It may do anything, but has finished when it returns.
    Unknown,
}

/// What a routine has to do with `errno`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Errno {
    #[default]
    None,
    /// It is a function of numbers, and sets it for a domain or range error.
    Sets,
    /// It returns its address or its value.
    Gives,
    /// It prints or describes it.
    Reports,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    Min,
    Max,
    /// It copies its second argument's storage to its first's.
    Copy,
    /// It takes the arguments of `mmap`.
    Map,
}

/// The functions of numbers that genacc can work out, because programs compute sizes and subscripts with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    Power,
    /// To the left, or to the right for a negative count.
    Shift,
    SquareRoot,
    CubeRoot,
    Absolute,
    Floor,
    Ceiling,
    Round,
    /// The remainder that has the divisor's sign.
    Modulo,
}

impl Routine {
    /// An outside routine that writes the listed arguments, counted from 1, and reads the others.
    pub fn declared(name: &str, written: &[usize]) -> Self {
        let use_of = |argument| if written.contains(&argument) { ArgumentUse::Write } else { ArgumentUse::Read };
        let args = (1..=written.iter().copied().max().unwrap_or(0)).map(use_of).collect();
        Self {
            name: name.into(),
            args,
            rest: ArgumentUse::Read,
            effect: SideEffect::State,
            operations: 100.0,
            ..Self::default()
        }
    }

    pub fn use_of(&self, argument: usize) -> ArgumentUse {
        self.args.get(argument).copied().unwrap_or(self.rest)
    }

    /// The one member that a write through an argument changes, as `scanf` does through `&grid->n`.
    pub fn field_written_through(&self, arg: &Expr) -> Option<u32> {
        let ExprKind::Address(place) = &arg.kind else { return None };
        let is_one_number = self.scans && place.ty.size() > Some(1);
        if is_one_number { place.field } else { None }
    }

    pub fn allocates(&self) -> bool {
        matches!(self.returns, Returns::Allocation | Returns::FilledAllocation)
    }

    pub fn releases(&self) -> bool {
        self.use_of(0) == ArgumentUse::Free
    }

    /// Whether a call only computes a number from numbers.
    pub fn is_pure(&self) -> bool {
        self.effect == SideEffect::None && self.args.is_empty() && self.rest == ArgumentUse::Ignore && !self.allocates()
    }

    /// Whether what it does to the program's storage is beyond the table.
    pub fn is_unpredictable(&self) -> bool {
        use SideEffect::{Background, Handler, Threads, Unknown, Unwind};
        matches!(self.effect, Unwind | Threads | Background | Handler | Unknown)
    }
}

#[derive(Debug, Default)]
pub struct Library(FxHashMap<String, Routine>);

impl Library {
    pub fn parse(table: &str) -> serde_json::Result<Self> {
        let mut library = Self::default();
        for mut entry in serde_json::from_str::<Vec<Routine>>(table)? {
            for stem in std::mem::take(&mut entry.names).split_whitespace() {
                for suffix in entry.suffixes.iter().map(String::as_str).chain([""]) {
                    let name = format!("{stem}{suffix}");
                    library.0.insert(name.clone(), Routine { name, ..entry.clone() });
                }
            }
        }
        Ok(library)
    }

    pub fn get(&self, name: &str) -> Option<&Routine> {
        // An entry such as `mpi_*` covers a whole library.
        self.0.get(name).or_else(|| self.0.get(&format!("{}_*", name.split_once('_')?.0)))
    }
}

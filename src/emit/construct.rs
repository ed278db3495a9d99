//! What a directive says, in the source's own names and in no dialect.

use crate::cost::Direction;
use crate::plan::{Level, Mapping};

#[derive(Clone, Debug, PartialEq)]
pub enum Construct {
    Compute(Box<Compute>),
    /// The end of one that is no loop, where the language needs it.
    EndCompute(Box<Compute>),
    /// A loop inside one.
    Loop(Box<Spread>),
    /// With its words, such as `update`.
    Atomic(String),
    EndAtomic,
    /// Makes the body of the C loop below an atomic update.
    AtomicBody,
    Data(Data),
    EndData(Data),
    /// On a procedure's definition, and below it.
    Routine,
    EndRoutine,
    /// Before a procedure's first use.
    NamedRoutine(String),
    /// A static variable that the device has too.
    Declare(String),
    /// Fortran's SAVE statement.
    Save(Vec<String>),
    StartDevice,
    /// Each rank takes a GPU of its own.
    ChoiceOfDevice,
    /// Stops a build that follows both the directives and the user's OpenMP.
    WithoutOpenMp,
    /// A macro for a term of some guards.
    Guard(String, String),
    /// The header of the runtime, and calls of it.
    Include,
    Calls(Vec<Call>),
    /// Whether the code below runs on the FPGA.
    Device {
        is_fpga: bool,
    },
    Brace(&'static str),
    Require(Requirement),
    /// Statements or preprocessor lines. In C, only a build that follows the directives has them.
    Code(Vec<Vec<String>>),
    /// A line that opens or closes the part of the directives that only some builds have.
    Conditional(String),
}

/// Terms that must all hold, or the build or the run stops. For `Stage::Flags`, none may.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub stage: Stage,
    pub terms: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Flags,
    /// Restructured code is there without the directives too.
    FlagsOfAnyBuild,
    Preprocessing,
    Compilation,
    Run,
}

/// A variable, or a section of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compute {
    /// The loop that it is combined with, or just the region's own variables.
    pub spread: Spread,
    pub is_loop: bool,
    /// For one that is no loop: whether it holds loops that are spread over gangs.
    pub has_gangs: bool,
    pub gangs: Option<String>,
    pub workers: Option<String>,
    pub vector_length: Option<String>,
    pub data: Vec<(Mapping, Item)>,
    /// The scalars that it takes from the device's copy, or leaves there.
    pub shared_scalars: Vec<String>,
    /// Pointers that hold device addresses already.
    pub device_pointers: Vec<String>,
    /// Each clause's opening, such as `cache(`, with one of its items.
    pub staged: Vec<(&'static str, String)>,
    /// All of these must hold for it to leave the host.
    pub condition: Vec<String>,
    /// Whether it must keep its order when they fail.
    pub is_tested: bool,
    /// Whether it names C's rows of a variable length.
    pub captures_variable_length: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spread {
    pub levels: Vec<Level>,
    /// The number of loops, if it is more than one.
    pub collapse: Option<String>,
    pub privates: Vec<String>,
    pub first_values: Vec<String>,
    pub last_values: Vec<String>,
    /// Each operator with a variable.
    pub reductions: Vec<(String, String)>,
    pub block: Option<u32>,
    pub width: Option<u32>,
    /// For a loop in a region that is no loop: that region's condition.
    pub condition: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub items: Vec<(DataKind, Item)>,
    pub if_present: bool,
    pub condition: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataKind {
    Scope(Mapping),
    /// For a scope in which a pointer stands for the device's address.
    UseDevice,
    Enter {
        copies: bool,
    },
    Exit {
        copies: bool,
    },
    /// It leaves however often it has entered.
    Finalize,
    Attach,
    Detach,
    Update(Direction),
}

/// A move in C that no directive can make.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub kind: DataKind,
    pub condition: Vec<String>,
    /// The loop over a table's rows.
    pub each: Option<String>,
    pub address: String,
    pub operands: Operands,
    pub if_present: bool,
}

/// What a call's address stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Operands {
    /// The start of so many bytes.
    Bytes(String),
    /// The whole block around it.
    Block,
    /// A pointer in memory.
    Slot,
    /// One that may hold anything, and points into its block only so many bytes further on.
    DisplacedSlot(i64),
}

impl Item {
    pub fn whole(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { text: name.clone(), name }
    }

    pub fn is_section(&self) -> bool {
        self.text != self.name
    }
}

impl Spread {
    pub fn has(&self, level: Level) -> bool {
        self.levels.contains(&level)
    }
}

impl Data {
    pub fn is_scope(&self) -> bool {
        self.items.first().is_some_and(|(kind, _)| matches!(kind, DataKind::Scope(_) | DataKind::UseDevice))
    }
}

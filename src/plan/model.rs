//! The parts of a plan: kernels with their schedules, moves of data, and run-time tests. None knows a dialect.

use crate::analysis::sections::{Formula, Section};
use crate::analysis::{ArrayReduction, Reduction};
use crate::cost::Direction;
use crate::ir::{ConditionId, Point, StmtId, VarId};
use crate::target::Spreading;

#[derive(Clone, Debug)]
pub struct Kernel {
    pub schedule: Schedule,
    pub data: Vec<(Mapping, Section)>,
    /// The records that must be mapped before it, since it follows their members.
    pub holders: Vec<Section>,
    /// The moves that attach its other pointers for each launch, and detach them again.
    pub links: Vec<Move>,
    pub guard: Vec<Test>,
    /// Whether it must keep its order where the guard fails.
    pub is_tested: bool,
    pub atomics: Vec<StmtId>,
    pub nan_watches: Vec<NanWatch>,
    /// The scalars that a pipeline sets and the host reads.
    pub results: Vec<VarId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    pub spreading: Spreading,
    /// The loops that are spread over threads, the kernel's own first.
    pub loops: Vec<SpreadLoop>,
    /// Whether one thread runs all of it.
    pub is_serial: bool,
    pub gangs: Option<u32>,
    pub workers: Option<u32>,
    pub vector_length: Option<u32>,
    pub array_reductions: Vec<ArrayReduction>,
    /// How arrays come into the scratchpad.
    pub staged: Vec<(VarId, Staging)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpreadLoop {
    pub stmt: StmtId,
    pub levels: Vec<Level>,
    /// The perfectly nested loops inside it that join its iterations.
    pub collapsed: Vec<StmtId>,
    pub privates: Vec<VarId>,
    pub reductions: Vec<(VarId, Reduction)>,
    pub last_values: Vec<VarId>,
    /// Those of them that must keep their values if it has no iteration.
    pub first_values: Vec<VarId>,
    /// The iterations of a tile, or those that a thread takes whenever it is free.
    pub block: Option<u32>,
    /// The elements of one vector.
    pub width: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Gang,
    Worker,
    Vector,
}

/// What happens to a block as its time on the device starts and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mapping {
    Copied {
        to_device: bool,
        to_host: bool,
    },
    /// It is there already.
    Present,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub point: Point,
    pub kind: MoveKind,
    pub section: Section,
    pub guard: Vec<Test>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    Enter {
        copies: bool,
    },
    Exit {
        copies: bool,
    },
    /// Mapped for exactly the statement that follows.
    Scope(Mapping),
    /// Maps a record before its members: for the statement that follows, or for good.
    Holder {
        is_scoped: bool,
    },
    /// Makes pointers on the device point at the device's copies of their targets, unless they are attached already.
    Attach,
    Detach,
    /// Does what `Attach` does, whatever they held before.
    Repoint,
    /// Sends a declared variable or a record's member, if it is on the device.
    Refresh,
    Update {
        direction: Direction,
        if_present: bool,
    },
}

/// A run-time condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Compare(Formula, Comparison, Formula),
    /// Two sections share no byte.
    Apart(Box<[Section; 2]>),
    /// An array's elements have no gaps between them.
    Contiguous(VarId),
    Allocated(VarId),
    /// A C pointer, which may be null or unset, points to something on the device.
    Present(VarId),
    /// The user's own condition.
    Written(ConditionId),
    /// The preprocessor's test that none of its conditions holds. It decides whether a directive is there at all.
    NoneOfBuilds(Vec<ConditionId>),
    /// Not all of these hold.
    Not(Vec<Test>),
}

impl Test {
    /// For the preprocessor's test: its conditions, and whether one of them must hold.
    pub fn builds(&self) -> Option<(&[ConditionId], bool)> {
        match self {
            Self::NoneOfBuilds(conditions) => Some((conditions, false)),
            Self::Not(tests) => tests.iter().find_map(Self::builds).map(|(conditions, holds)| (conditions, !holds)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Greater,
    AtLeast,
    Less,
    Equal,
    Unequal,
}

impl Kernel {
    pub fn stmt(&self) -> StmtId {
        self.schedule.loops[0].stmt
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Staging {
    /// Each tile's part goes in, out or both ways. The section gives a pointer's extent.
    Tile { copies_in: bool, copies_out: bool, extent: Option<Section> },
    /// The same on the way in, with its dimensions in this order, the fastest first.
    Transposed(Vec<usize>),
    /// All of it goes in, once.
    Entire,
    /// It is read through a software cache.
    Cached,
}

/// The lines for one variable of one reduction.
#[derive(Clone, Debug, PartialEq)]
pub struct NanWatch {
    pub var: VarId,
    /// Whether the stand-in is the positive one.
    pub is_positive: bool,
    pub steps: Vec<NanStep>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NanStep {
    /// Replaces a NaN in the variable.
    Replace(Point),
    /// Does so above a Fortran statement, if one of its operands is a NaN. A GPU's MAX never returns it.
    ReplaceForOperands(StmtId),
    /// Does so after each iteration of a C loop that has no room inside.
    ReplaceInLoop(StmtId),
    Restore(StmtId),
}

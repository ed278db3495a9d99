//! What the code that a plan becomes can do.

use crate::analysis::Rules;
use crate::cost::Machine;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub spreading: Spreading,
    pub memory: Memory,
    /// Whether a nest may also go to the machine's FPGA.
    pub has_pipelines: bool,
}

/// How a nest's iterations are dealt out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spreading {
    #[default]
    Gangs,
    /// The same, but lanes run only plain arithmetic, and a kernel that falls back to the host may still be spread.
    Teams,
    /// Over ordinary cores and their vector units.
    Threads,
    /// In blocks that fit the cores' scratchpads.
    Tiles,
    /// Not at all: they follow each other through an FPGA.
    Pipeline,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// The device has its own, and the runtime knows what is there.
    #[default]
    Tracked,
    /// The device has its own, and each directive must state what is there.
    Stated,
    Shared,
}

impl Target {
    pub(super) fn rules(self, strict_fp: bool) -> Rules {
        Rules { strict_fp, keeps_last_values: self.spreading == Spreading::Threads }
    }

    /// Whether its runtime can tell a block's extent from an address in it, and attach a pointer for a while.
    pub(super) fn follows_addresses(self) -> bool {
        self.spreading == Spreading::Gangs && self.memory == Memory::Tracked
    }

    /// The group of parameters that its model needs and a machine lacks.
    pub fn missing_group(self, machine: &Machine) -> Option<&'static str> {
        match self.spreading {
            Spreading::Threads | Spreading::Tiles if machine.cores.is_none() => Some("cores"),
            Spreading::Tiles if machine.scratchpad.is_none() => Some("scratchpad"),
            _ => (self.has_pipelines && machine.fpga.is_none()).then_some("fpga"),
        }
    }
}

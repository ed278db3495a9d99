//! What the code that a plan becomes can do: a dialect, as one toolchain compiles and runs it.
//!
//! The planner knows no compiler. It asks a [`Target`] before it plans, and each toolchain's file here says why it answers as it does.

mod clang;
mod gcc;
mod nvhpc;

use crate::analysis::Rules;
use crate::cost::{Machine, Toolchain};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub spreading: Spreading,
    pub memory: Memory,
    /// Whether a nest may also go to the machine's FPGA.
    pub has_pipelines: bool,
    pub toolchain: Toolchain,
}

/// What a compiler and its runtime get right.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// The runtime tells a block's extent from an address in it, and attaches a pointer for a while.
    pub follows_addresses: bool,
    /// A launch costs the same whether or not a small block is mapped.
    pub has_steady_launches: bool,
    /// Empty arrays may enter, leave and be mapped side by side.
    pub maps_empty_arrays: bool,
    /// A collapsed nest may have more iterations than its counters' type holds.
    pub widens_collapsed_counts: bool,
    /// A callee may enter a dummy array that its caller has mapped.
    pub nests_descriptors: bool,
    /// Fortran's components and arrays of records can be mapped, and any array can stay beyond one construct.
    pub keeps_any_fortran_array: bool,
    /// A kernel maps only those members of a COMMON block that it names.
    pub maps_common_by_member: bool,
    /// An external Fortran routine must be named in its caller. Otherwise it may not be.
    pub names_routines_in_callers: bool,
    /// Each gang starts by copying the kernel's whole stack frame to all its lanes.
    pub copies_frames: bool,
    /// It starts as many gangs as suit a kernel, and combines their results cheaply.
    pub fits_gangs: bool,
    /// A GPU's threads share a `simd` loop. Otherwise only a `parallel for` reaches them.
    pub has_simd_lanes: bool,
    pub offloads_fortran: bool,
    /// A kernel may use C's types whose size is known only at run time.
    pub has_variable_length_arrays: bool,
    /// A `long double` literal may stand where it is converted at once.
    pub folds_wide_literals: bool,
    /// The most scratch that a kernel may have if it uses workers or wide vectors.
    pub shared_frame_bytes: i64,
    /// The threads in a team, and the stack of each that a kernel may use.
    pub team_threads: u32,
    pub team_stack_bytes: i64,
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
    pub fn rules(self, strict_fp: bool) -> Rules {
        Rules { strict_fp, keeps_last_values: self.spreading == Spreading::Threads }
    }

    pub fn capabilities(self) -> Capabilities {
        let own = match (self.spreading, self.toolchain) {
            (Spreading::Teams, Toolchain::Clang) => clang::OPENMP,
            (Spreading::Teams, _) => gcc::OPENMP,
            (_, Toolchain::Gcc | Toolchain::Clang) => gcc::OPENACC,
            (_, Toolchain::Nvhpc) => nvhpc::OPENACC,
        };
        Capabilities { follows_addresses: own.follows_addresses && self.memory == Memory::Tracked, ..own }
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

//! How a statement uses some data, and what a call does to the data that outlives it.

use crate::algebra::Sym;
use crate::analysis::pointers::Locations;
use crate::analysis::values::AccessId;
use crate::ir::{ProcId, StmtId};
use crate::plan::data::motion::Price;
use std::ops::BitOrAssign;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub host_reads: bool,
    pub host_writes: bool,
    /// It expects a valid device copy, if there is one, and leaves a valid one.
    pub device: bool,
    pub device_writes: bool,
    /// A kernel uses it, so a region around it must map it.
    pub mapped: bool,
    /// It must not be on the device here.
    pub barrier: bool,
    /// The seconds of transfers for one execution, if the data is resident and if it is not.
    pub if_present: f64,
    pub if_absent: Price,
}

impl BitOrAssign for Usage {
    fn bitor_assign(&mut self, other: Self) {
        self.host_reads |= other.host_reads;
        self.host_writes |= other.host_writes;
        self.device |= other.device;
        self.device_writes |= other.device_writes;
        self.mapped |= other.mapped;
        self.barrier |= other.barrier;
        self.if_present += other.if_present;
        self.if_absent = self.if_absent + other.if_absent;
    }
}

impl Usage {
    /// That of a kernel, or of a callee that makes its own updates.
    pub fn on_device(device_writes: bool) -> Self {
        Self { device: true, device_writes, ..Self::default() }
    }

    /// That of code which must find the data on the host, and only there.
    pub fn barrier() -> Self {
        Self { barrier: true, host_reads: true, ..Self::default() }
    }

    pub fn is_host(&self) -> bool {
        self.host_reads || self.host_writes
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Access(AccessId),
    /// An index into the candidates, and one into that candidate's names.
    Kernel(usize, usize),
    /// A callee's use of one of its own roots.
    Callee(ProcId, Sym),
    /// A call of code that is not followed, and that returns.
    Fence,
    Other,
}

impl Source {
    pub fn access(self) -> Option<AccessId> {
        if let Self::Access(access) = self { Some(access) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub stmt: StmtId,
    pub root: Sym,
    pub usage: Usage,
    pub source: Source,
}

/// Storage that a statement may touch in ways that no root describes. None of it may be resident there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fence {
    pub locations: Locations,
    pub covers_all: bool,
}

/// What a call of a procedure does to data that outlives it.
#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    pub roots: Vec<(Sym, Usage)>,
    pub fence: Fence,
}

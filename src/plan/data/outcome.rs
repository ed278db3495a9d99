//! What the placement of data is asked, and what it answers.

use crate::analysis::Reason;
use crate::analysis::pointers::Locations;
use crate::ir::{Point, StmtId, VarId};
use crate::plan::data::motion::Price;
use crate::plan::model::{Move, MoveKind};
use std::collections::{BTreeMap, BTreeSet};

/// For a move that needs no cluster's guard.
pub const NO_CLUSTER: usize = usize::MAX;

/// Which candidates are kernels, by index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub chosen: BTreeSet<usize>,
    /// Those that use their fallback sections, under a guard.
    pub guarded: BTreeSet<usize>,
}

/// The data motion of a whole program.
#[derive(Debug, Default)]
pub struct DataPlan {
    pub seconds: f64,
    /// Each move with its cluster: directives that share resident data, and so must share a guard.
    pub moves: Vec<(Move, usize)>,
    /// For each kernel: its cluster, and for each of its names whether it is always resident.
    pub kernels: BTreeMap<usize, (usize, Vec<Presence>)>,
    pub pool_keepers: Vec<(Point, VarId)>,
    /// The moves that only matter if the kernel below them runs on the device.
    pub refreshes: Vec<(Move, usize)>,
    /// The clusters with a directive that finds some data on the device at some times only.
    pub uncertain: Vec<usize>,
    /// The cluster of the lifelong blocks.
    pub lifelong: Option<usize>,
    /// The inactive code that would miss updates of those, and whose builds must stop.
    pub unseen_uses: Vec<StmtId>,
    /// What the regions' groups may be, each with its part of the price.
    pub costs: Vec<(Locations, Price)>,
    /// The kernels whose rows cannot be kept on the device.
    pub unserved: Vec<(usize, Reason)>,
    /// The kernels without which more could stay on the device.
    pub blockers: Vec<(usize, Reason)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Never,
    /// Some callers keep it on the device.
    Sometimes,
    /// Every caller keeps it on the device.
    ByCallers,
    /// A region in the kernel's own procedure does.
    Here,
}

impl DataPlan {
    /// Whether a move does nothing unless its block has entered, so that the guard at the allocation is enough.
    pub fn follows_presence(&self, moved: &Move, cluster: usize) -> bool {
        let is_idle = matches!(
            moved.kind,
            MoveKind::Update { if_present: true, .. } | MoveKind::Exit { copies: false } | MoveKind::Repoint
        );
        is_idle && self.lifelong == Some(cluster)
    }
}

impl Presence {
    pub fn is_sure(self) -> bool {
        matches!(self, Self::ByCallers | Self::Here)
    }
}

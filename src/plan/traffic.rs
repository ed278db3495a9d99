//! How many launches and bytes a plan expects, for comparison with a real run.

use super::search::{Outcome, Search};
use super::{Kernel, Mapping, MoveKind};
use crate::analysis::sections::Section;
use crate::ir::StmtId;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub launches: f64,
    /// In both directions.
    pub bytes: f64,
}

impl Search<'_> {
    pub fn traffic(&self, outcome: &Outcome, kernels: &[Kernel]) -> Traffic {
        let profile = &self.timing.profile;
        let bytes = |stmt: StmtId, section: &Section, copies: u8| {
            profile.executions[stmt] * profile.estimate(&section.bytes).max(0.0) * f64::from(copies)
        };
        let copies_of = |mapping: Mapping| match mapping {
            Mapping::Copied { to_device, to_host } => u8::from(to_device) + u8::from(to_host),
            Mapping::Present => 0,
        };
        let mut traffic = Traffic::default();
        for (moved, _) in outcome.data.moves.iter().chain(&outcome.data.refreshes) {
            let copies = match moved.kind {
                MoveKind::Enter { copies } | MoveKind::Exit { copies } => copies.into(),
                MoveKind::Scope(mapping) => copies_of(mapping),
                MoveKind::Update { .. } | MoveKind::Holder { .. } | MoveKind::Attach | MoveKind::Refresh => 1,
            };
            traffic.bytes += bytes(moved.point.stmt(), &moved.section, copies);
        }
        for (kernel, (&index, (_, presence))) in kernels.iter().zip(&outcome.data.kernels) {
            traffic.launches += profile.executions[kernel.stmt()];
            let names = self.candidates[index].needs.data.iter().zip(presence);
            for (name, _) in names.filter(|(_, presence)| !presence.is_sure()) {
                let own = kernel.data.iter().filter(|(_, section)| section.var == name.var);
                traffic.bytes +=
                    own.map(|(mapping, section)| bytes(kernel.stmt(), section, copies_of(*mapping))).sum::<f64>();
            }
        }
        traffic
    }
}

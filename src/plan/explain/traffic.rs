//! How many launches and bytes a plan expects, for comparison with a real run.

use crate::analysis::sections::Section;
use crate::cost::Direction;
use crate::ir::{Point, StmtId, VarId};
use crate::plan::model::{Kernel, Mapping, MoveKind};
use crate::plan::select::search::{Outcome, Search};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub launches: f64,
    /// In both directions.
    pub bytes: f64,
}

/// One directive's copies of one array in one direction.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub point: Point,
    pub var: VarId,
    pub direction: Direction,
    pub times: f64,
    /// Of one copy.
    pub bytes: f64,
}

impl Search<'_> {
    pub fn traffic(&self, outcome: &Outcome, kernels: &[Kernel]) -> (Traffic, Vec<Crossing>) {
        let (profile, mut crossings) = (&self.timing.profile, Vec::new());
        let mut add = |points: [Point; 2], section: &Section, copies: [bool; 2]| {
            for (at, direction) in
                [Direction::ToDevice, Direction::ToHost].into_iter().enumerate().filter(|entry| copies[entry.0])
            {
                let (point, bytes) = (points[at], profile.estimate(&section.bytes).max(0.0));
                crossings.push(Crossing {
                    point,
                    var: section.var,
                    direction,
                    times: profile.executions[point.stmt()],
                    bytes,
                });
            }
        };
        let around = |stmt: StmtId| [Point::Before(stmt), Point::After(stmt)];
        let copies_of = |mapping: Mapping| match mapping {
            Mapping::Copied { to_device, to_host } => [to_device, to_host],
            Mapping::Present => [false; 2],
        };
        let stmts = &self.context.facts.program.stmts;
        let moves = outcome.data.moves.iter().chain(&outcome.data.refreshes);
        for (moved, _) in moves.filter(|(moved, _)| !stmts[moved.point.stmt()].is_inactive()) {
            let (points, copies) = match moved.kind {
                MoveKind::Scope(mapping) => (around(moved.point.stmt()), copies_of(mapping)),
                MoveKind::Enter { copies } => ([moved.point; 2], [copies, false]),
                MoveKind::Exit { copies } => ([moved.point; 2], [false, copies]),
                MoveKind::Update { direction: Direction::ToHost, .. } => ([moved.point; 2], [false, true]),
                _ => ([moved.point; 2], [true, false]),
            };
            add(points, &moved.section, copies);
        }
        for (kernel, (&index, (_, presence))) in kernels.iter().zip(&outcome.data.kernels) {
            let names = self.candidates[index].needs.data.iter().zip(presence);
            for (name, _) in names.filter(|(_, presence)| !presence.is_sure()) {
                let own = kernel.data.iter().filter(|(_, section)| section.var == name.var);
                own.for_each(|(mapping, section)| add(around(kernel.stmt()), section, copies_of(*mapping)));
            }
        }
        crossings.sort_by_key(|crossing| crossing.point.stmt());
        let launches = kernels.iter().fold(0.0, |sum, kernel| sum + profile.executions[kernel.stmt()]);
        (
            Traffic {
                launches,
                bytes: crossings.iter().fold(0.0, |sum, crossing| sum + crossing.times * crossing.bytes),
            },
            crossings,
        )
    }
}

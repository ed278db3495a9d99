//! A plan's moves, gathered into data directives and blocks of runtime calls.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::construct::{Call, Construct, Data, DataKind};
use super::openacc::names_of;
use super::placement::{Pending, Placed, Placer, Rank, above};
use super::runtime;
use super::syntax::Syntax;
use crate::cost::Direction;
use crate::front::Family;
use crate::ir::{Point, StmtId};
use crate::plan::{Kernel, Mapping, Move, MoveKind, Test};
use crate::source::{FileId, Span};

impl Placer<'_> {
    /// `is_kernels` is for a kernel's own moves, which stand inside all others.
    pub(super) fn data_directives<'m>(&self, moves: impl Iterator<Item = &'m Move>, is_kernels: bool) -> Vec<Pending> {
        let mut directives: BTreeMap<_, Data> = BTreeMap::new();
        // The items so far, each with its directive, by the statement and the variable that they start with.
        let mut by_base: BTreeMap<_, Vec<(_, String)>> = BTreeMap::new();
        for moved in moves {
            let (stmt, syntax, (kind, if_present)) =
                (moved.point.stmt(), self.syntax_at(moved.point.stmt()), kind_of(moved.kind));
            let kind = if self.is_finalized(moved) { DataKind::Finalize } else { kind };
            let rank = match (moved.kind, is_kernels) {
                (MoveKind::Enter { .. }, _) => Rank::Enter,
                (MoveKind::Exit { .. }, _) => Rank::Exit,
                (MoveKind::Scope(_), true) => Rank::KernelScope,
                (MoveKind::Scope(_), false) => Rank::Scope,
                (MoveKind::Holder { is_scoped: false }, _) => Rank::EnterHolder,
                (MoveKind::Holder { .. }, true) => Rank::KernelHolder,
                (MoveKind::Holder { .. }, false) => Rank::Holder,
                (MoveKind::Attach | MoveKind::Detach | MoveKind::Repoint, _) => Rank::Attach,
                (MoveKind::Refresh | MoveKind::Update { .. }, _) => Rank::Update,
            };
            let (item, condition) = (self.item(syntax, &moved.section), self.condition(syntax, &moved.guard, false));
            // GCC refuses two sections of one array in one directive, and a record beside its component.
            // It also maps all that lies between two components of one record.
            let ends: &[char] = if names_of(kind).0.ends_with(" data") { &['[', '(', '%'] } else { &['[', '('] };
            let clashes = |other: &str| {
                other.split(ends).next() == item.text.split(ends).next()
                    || is_component(other, &item.text)
                    || is_component(&item.text, other)
            };
            let base = item.text.split(['[', '(', '%']).next().unwrap_or_default().to_owned();
            let namesakes = by_base.entry((stmt, base)).or_default();
            let key = |copy: usize| {
                let keywords = (Reverse(if_present), kind == DataKind::Finalize);
                (stmt, moved.point == Point::After(stmt), rank, keywords, condition.clone(), copy)
            };
            let is_taken = |copy: usize| {
                namesakes.iter().any(|(own, other)| *own == key(copy) && *other != item.text && clashes(other))
            };
            let copy = (0..).find(|&copy| !is_taken(copy)).unwrap_or(0);
            namesakes.push((key(copy), item.text.clone()));
            let data = directives.entry(key(copy)).or_insert_with(|| Data {
                items: Vec::new(),
                if_present,
                condition: condition.clone(),
            });
            data.items.push((kind, item));
        }
        let mut pending = Vec::new();
        for ((stmt, is_after, rank, ..), data) in directives {
            if data.is_scope() && self.syntax_at(stmt) != Syntax::C {
                pending.push((Point::After(stmt), Rank::EndOfScope, Construct::EndData(data.clone())));
            }
            let point = if is_after { Point::After(stmt) } else { Point::Before(stmt) };
            pending.push((point, rank, Construct::Data(data)));
        }
        pending
    }

    /// gfortran 14's plain `delete` leaves the descriptor on the device, where the next allocation finds its old bounds.
    /// No such array enters while a caller may keep it, so `finalize` undoes nothing else.
    fn is_finalized(&self, moved: &Move) -> bool {
        moved.kind == MoveKind::Exit { copies: false }
            && self.dialect.family() == Family::OpenAcc
            && self.program.vars[moved.section.var].bounds.as_ref().is_some_and(|bounds| bounds.has_descriptor)
    }

    pub(super) fn calls(&self, moves: &[&Move]) -> Vec<Pending> {
        let mut blocks: BTreeMap<_, (Point, Vec<Call>)> = BTreeMap::new();
        for moved in moves {
            let rank = match moved.kind {
                MoveKind::Enter { .. } | MoveKind::Attach | MoveKind::Repoint => Rank::Attach,
                MoveKind::Exit { .. } => Rank::Exit,
                _ => Rank::Update,
            };
            let key = (moved.point.stmt(), matches!(moved.point, Point::After(_)), rank);
            let calls = &mut blocks.entry(key).or_insert((moved.point, Vec::new())).1;
            let mut call = runtime::call(self.program, moved, kind_of(moved.kind));
            call.condition = self.condition(Syntax::C, &moved.guard, call.if_present);
            // A slot can be attached only once all blocks have entered.
            let attaches = |call: &Call| call.kind == DataKind::Attach;
            let position = calls.iter().position(|other| attaches(other) && !attaches(&call)).unwrap_or(calls.len());
            if !calls.contains(&call) {
                calls.insert(position, call);
            }
        }
        blocks.into_iter().map(|((_, _, rank), (point, calls))| (point, rank, Construct::Calls(calls))).collect()
    }

    /// The calls around a kernel, inside all other moves but the constructs that hold it.
    pub(super) fn links(&self, kernel: &Kernel) -> Vec<Pending> {
        let side = |point: Point, rank: Rank| {
            let mut calls: Vec<Call> = Vec::new();
            for moved in kernel.links.iter().filter(|moved| moved.point == point) {
                let condition = self.condition(Syntax::C, &moved.guard, false);
                calls.push(Call { condition, ..runtime::call(self.program, moved, kind_of(moved.kind)) });
            }
            if rank == Rank::Unlink {
                calls.reverse();
            }
            (!calls.is_empty()).then_some((point, rank, Construct::Calls(calls)))
        };
        [side(Point::Before(kernel.stmt()), Rank::Link), side(Point::After(kernel.stmt()), Rank::Unlink)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// The runtime's header, above the first function in each file that calls it.
    pub(super) fn includes(
        &self,
        moves: &[&Move],
        kernels: &[Kernel],
        other: Option<StmtId>,
    ) -> impl Iterator<Item = Placed> {
        let asking = kernels.iter().filter(|kernel| kernel.guard.iter().any(|test| matches!(test, Test::Present(_))));
        let (program, lines) = (
            self.program,
            self.tops_of_files(
                moves.iter().map(|moved| moved.point.stmt()).chain(asking.map(Kernel::stmt)).chain(other),
            ),
        );
        let finding = moves.iter().filter(|moved| runtime::finds_block(moved));
        let finding: BTreeSet<FileId> = finding.map(|moved| program.stmts[moved.point.stmt()].span.file).collect();
        lines.into_iter().flat_map(move |(file, line)| {
            let own = finding.contains(&file).then(|| Construct::Code(vec![runtime::whole_block_macro()]));
            [Construct::Include].into_iter().chain(own).map(move |construct| above(Span { file, line }, construct))
        })
    }
}

/// With whether it may find nothing on the device.
fn kind_of(kind: MoveKind) -> (DataKind, bool) {
    match kind {
        MoveKind::Enter { copies } => (DataKind::Enter { copies }, false),
        MoveKind::Exit { copies } => (DataKind::Exit { copies }, false),
        MoveKind::Scope(mapping) => (DataKind::Scope(mapping), false),
        MoveKind::Holder { is_scoped: false } => (DataKind::Enter { copies: false }, false),
        MoveKind::Holder { is_scoped: true } => {
            (DataKind::Scope(Mapping::Copied { to_device: true, to_host: false }), false)
        }
        MoveKind::Attach | MoveKind::Repoint => (DataKind::Attach, false),
        MoveKind::Detach => (DataKind::Detach, false),
        MoveKind::Refresh => (DataKind::Update(Direction::ToDevice), true),
        MoveKind::Update { direction, if_present } => (DataKind::Update(direction), if_present),
    }
}

fn is_component(text: &str, record: &str) -> bool {
    text.strip_prefix(record).is_some_and(|rest| rest.starts_with('%'))
}

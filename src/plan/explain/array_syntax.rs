//! Statements on whole arrays. They take no directive, so they can pull a kernel's data back to the host.

use crate::analysis::{Code, Reason};
use crate::cost::Direction;
use crate::ir::{ExprKind, Program, StmtId, StmtKind};
use crate::plan::select::search::{Outcome, Search};

/// The share of a kernel's gain that one statement's transfers must cost to be worth naming.
const NOTABLE: f64 = 0.05;
/// How many of the most frequent statements are compared with each kernel.
const MAX_COMPARED: usize = 64;

impl Search<'_> {
    /// Those outside all kernels, each with its share of the serial time. The most frequent come first.
    pub fn array_statements(&self, outcome: &Outcome) -> Vec<(StmtId, f64)> {
        let (program, timing) = (self.context.facts.program, self.timing);
        let is_outermost = |stmt: &StmtId| {
            !program
                .ancestors(*stmt)
                .any(|around| program.stmts[around].is_implicit_loop() || self.is_kernel(outcome, around))
        };
        let implicit = program.loops().filter(|(_, found)| found.is_implicit).map(|(id, _)| id);
        let share = |stmt: StmtId| (stmt, timing.share(self.context, stmt));
        let mut all: Vec<(StmtId, f64)> = implicit.filter(is_outermost).map(share).collect();
        all.sort_by(|a, b| timing.profile.executions[b.0].total_cmp(&timing.profile.executions[a.0]));
        all
    }

    /// The repeated statement that costs a candidate the most in transfers, if that matters.
    pub fn costliest_array_statement(&self, index: usize, statements: &[(StmtId, f64)]) -> Option<Reason> {
        let (facts, profile, candidate) = (self.context.facts, &self.timing.profile, &self.candidates[index]);
        let repeated = statements.iter().map(|entry| entry.0).filter(|&stmt| profile.executions[stmt] >= 2.0);
        let repeated = repeated.filter(|&stmt| !is_list_of_items(facts.program, stmt));
        let outside = repeated.take(MAX_COMPARED).filter(|&stmt| !facts.program.contains(candidate.stmt, stmt));
        let accesses = outside.filter_map(|stmt| facts.values.run_of(stmt)).flat_map(|run| {
            facts
                .values
                .accesses_in(run)
                .iter()
                .filter(|access| !access.is_scalar)
                .map(move |access| (run.stmt, access))
        });
        let priced = accesses.filter_map(|(stmt, access)| {
            let mut names = candidate.needs.data.iter();
            names.find(|name| !facts.are_distinct(name.root, access.root))?;
            let bytes =
                profile.executions[access.stmt] / profile.executions[stmt] * profile.estimate(access.size.as_ref()?);
            Some((
                stmt,
                access.name,
                profile.executions[stmt] * self.context.machine.transfer_seconds(bytes, Direction::ToHost),
            ))
        });
        let (stmt, name, seconds) = priced.max_by(|a, b| a.2.total_cmp(&b.2))?;
        let message = format!(
            "this statement on whole arrays runs on the host about {:.0} times, so {} cannot stay on the device",
            profile.executions[stmt],
            facts.quoted(name)
        );
        (self.gain(index) > 0.0 && seconds >= NOTABLE * self.gain(index))
            .then(|| Reason::new(Code::ArraySyntax, facts.program.stmts[stmt].span, message))
    }
}

/// Whether an implicit loop only hands elements to input or output, which no DO loop would bring to the device.
fn is_list_of_items(program: &Program, id: StmtId) -> bool {
    let mut beside = program.stmts[id].parent.into_iter().flat_map(|parent| program.children(parent));
    let hands_on =
        |kind: &StmtKind| matches!(kind, StmtKind::Assign(_, value) if matches!(value.kind, ExprKind::Unknown(_)));
    beside.any(|other| program.library_callee(other).is_some())
        && program.subtree(id).any(|(_, stmt)| hands_on(&stmt.kind))
}

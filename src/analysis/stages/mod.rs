//! Proofs about loops whose subscripts come from integers that double or halve, as in the stages of a transform.
//!
//! No polynomial describes those. Where every call gives a procedure constant sizes, its stages are run one by one, which makes
//! each subscript linear. The bytes that an iteration touches are then listed and compared. That holds for this build only.

mod evaluate;
mod footprint;
mod linear;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::footprint::Footprint;
use self::linear::{Block, Linear};
use self::walk::{Event, Instance, Log, Touch, Walk};
use crate::algebra::{Poly, Sym};
use crate::analysis::layer::builds_on;
use crate::analysis::memo::Memo;
use crate::analysis::pointers::Location;
use crate::analysis::scalars::ScalarFacts;
use crate::analysis::values::{Run, Trust};
use crate::ir::{BinaryOp, Expr, ExprKind, ObjectId, ProcId, Stmt, StmtId, StmtKind};

/// The most call sites for which a procedure is run.
const MAX_CALLS: usize = 16;
/// The ranges that the test of one block in one run of a loop may compare.
const MAX_COMPARISONS: usize = 1 << 22;

/// Runs each procedure's stages when they are first asked for.
#[derive(Debug)]
pub struct StageFacts<'a> {
    below: ScalarFacts<'a>,
    stages: Memo<(), Option<Arc<Stages>>>,
}

builds_on!(StageFacts, ScalarFacts);

impl<'a> StageFacts<'a> {
    pub fn new(below: ScalarFacts<'a>) -> Self {
        Self { stages: Memo::new(below.program), below }
    }
}

/// What all calls of a procedure do.
#[derive(Debug)]
struct Stages(Log);

impl StageFacts<'_> {
    /// The roots through which a loop's iterations may meet. `None` if the stages do not show all that it does.
    pub fn shared_between_iterations(&self, run: &Run) -> Option<Vec<Sym>> {
        let Stages(log) = &*self.stages_of(self.program.stmts[run.stmt].proc)?;
        let mut shared = Vec::new();
        for instance in instances(log, run.stmt)? {
            let (depth, trips) = instance.shape?;
            if log.events[instance.events.clone()].iter().any(|event| matches!(event, Event::Gap(_))) {
                return None;
            }

            let blocks = touches_by_block(log, instance).into_iter();
            shared
                .extend(blocks.filter(|(_, touches)| are_apart(touches, depth, trips).is_none()).map(|entry| entry.0));
        }
        shared.sort();
        shared.dedup();
        let written = self.written_roots(run);
        let root_of = |block| written.iter().copied().find(|&root| self.block_of(root) == Some(block));
        shared.into_iter().map(root_of).collect()
    }

    /// The changeable constants with which the stages around a loop were run.
    pub fn constants_of_stages(&self, stmt: StmtId) -> Vec<Sym> {
        let Some(stages) = self.stages_of(self.program.stmts[stmt].proc) else { return Vec::new() };
        let named = stages.0.constants.iter().filter_map(|id| self.values.constants.get(id));
        self.constants_in(named.chain(&stages.0.arguments))
    }

    /// Whether each iteration of a loop writes all that it reads of a variable.
    pub fn fills_by_stages(&self, stmt: StmtId, root: Sym) -> Option<Trust> {
        let (program, Block::Object(object)) = (self.program, self.block_of(root)?) else { return None };
        let stages = program.stmts[stmt].as_loop().and_then(|_| self.stages_of(program.stmts[stmt].proc))?;
        let fills = |instance: &Instance| {
            let mut events = stages.0.events[instance.events.clone()].iter();
            let touches = touches_by_block(&stages.0, instance).remove(&Block::Object(object)).unwrap_or_default();
            !events.any(|event| matches!(event, Event::Gap(gap) if self.may_read(*gap, object)))
                && instance
                    .shape
                    .and_then(|(depth, _)| is_filled_first(&touches, depth, instance.events.start))
                    .is_some()
        };
        instances(&stages.0, stmt)?.into_iter().all(fills).then_some(Trust::ThisBuild)
    }

    /// Whether each subscript in a loop stays within its dimension in this build. Calls that are not followed have none.
    pub fn stays_in_bounds(&self, stmt: StmtId) -> bool {
        let is_inside = |event: &Event| match event {
            Event::Touch(touch) => touch.is_in_bounds,
            Event::Gap(gap) => self.program.stmts[*gap].as_call().is_some(),
            Event::Birth(_) | Event::Start => true,
        };
        self.stages_of(self.program.stmts[stmt].proc).is_some_and(|stages| {
            let holds = |instance: &Instance| stages.0.events[instance.events.clone()].iter().all(is_inside);
            instances(&stages.0, stmt).is_some_and(|all| all.into_iter().all(holds))
        })
    }

    fn may_read(&self, stmt: StmtId, object: ObjectId) -> bool {
        let location = Location::Object(object);
        self.points_to.has_escaped(location) || self.effects_of([stmt]).reads.contains(location)
    }

    fn block_of(&self, root: Sym) -> Option<Block> {
        Some(self.values.symbols.block(root)?.object.map_or(Block::Given(root), Block::Object))
    }

    fn stages_of(&self, proc: ProcId) -> Option<Arc<Stages>> {
        let (node, mut log) = (&self.calls.nodes[proc], Log::default());
        let compute = || {
            let is_main = self.calls.main == Some(proc) && node.sites.is_empty();
            let is_known = is_main || self.calls.knows_all_calls_of(proc);
            let mut near = node.callees.iter().copied().chain([proc]);
            if !is_known || node.sites.len() > MAX_CALLS || !near.any(|proc| self.has_stages(proc)) {
                return None;
            }
            let mut calls: Vec<Vec<Option<Linear>>> = Vec::from_iter(is_main.then(Vec::new));
            for &site in &node.sites {
                let types = self.program.procs[proc].params.iter().map(|&param| self.program.vars[param].ty);
                if !types.eq(self.program.stmts[site].as_call()?.args.iter().map(|arg| arg.ty)) {
                    return None;
                }
                let args = self.values.visits[site].args.iter().map(|arg| self.as_linear(arg, &mut log)).collect();
                calls.extend((!calls.contains(&args)).then_some(args));
            }
            calls.iter().try_for_each(|args| Walk::call_with(self, proc, args, &mut log))?;
            Some(Arc::new(Stages(log)))
        };
        self.stages.get(proc, (), compute)
    }

    /// Whether a procedure has a nest whose outer loop carries an integer that is multiplied, divided or shifted.
    fn has_stages(&self, proc: ProcId) -> bool {
        let program = self.program;
        let scales = |value: &Expr| {
            use BinaryOp::{Divide, Multiply, ShiftLeft, ShiftRight};
            matches!(value.unconverted().kind, ExprKind::Binary(Multiply | Divide | ShiftLeft | ShiftRight, _))
        };
        let is_stage = |(id, stmt): (StmtId, &Stmt)| {
            let StmtKind::Assign(place, value) = &stmt.kind else { return None };
            if !place.ty.is_integer() || !scales(value) {
                return None;
            }
            let var = place.as_scalar()?;
            let around = program.enclosing_loop(id).filter(|&around| self.is_carried(var, around))?;
            program.subtree(around.next()).find_map(|(_, inner)| inner.as_loop().map(drop))
        };
        program.statements_of(proc).find_map(is_stage).is_some()
    }

    fn as_linear(&self, value: &Poly, log: &mut Log) -> Option<Linear> {
        let symbols = &self.values.symbols;
        log.arguments.push(value.clone());
        let value = symbols.fold(value, Trust::ThisBuild);
        let Some((root, offset)) = symbols.split(&value) else { return value.as_const().map(Linear::from) };
        Linear::from(self.block_of(root)?).plus(offset.as_const()?.into(), 1)
    }
}

/// `None` if the loop never runs, as nothing then shows what it would do.
fn instances(log: &Log, stmt: StmtId) -> Option<Vec<&Instance>> {
    let all: Vec<&Instance> = log.instances.iter().filter(|instance| instance.stmt == stmt).collect();
    all.iter().any(|instance| instance.shape != Some((0, 0))).then_some(all)
}

/// The accesses in one run of a loop, in order, to the storage that outlives an iteration.
fn touches_by_block<'a>(log: &'a Log, instance: &Instance) -> BTreeMap<Block, Vec<&'a Touch>> {
    let (mut blocks, mut born) = (BTreeMap::<Block, Vec<&Touch>>::new(), Vec::new());
    for event in &log.events[instance.events.clone()] {
        match event {
            Event::Touch(touch) => {
                touch.address.block.into_iter().for_each(|block| blocks.entry(block).or_default().push(touch))
            }
            Event::Birth(object) => born.push(Block::Object(*object)),
            Event::Gap(_) | Event::Start => {}
        }
    }
    blocks.retain(|block, _| !born.contains(block));
    blocks
}

fn move_together(a: &Touch, b: &Touch, depth: usize) -> bool {
    a.address.slopes[..=depth] == b.address.slopes[..=depth]
}

/// `Some` if no iteration of the loop at `depth` writes what another touches.
fn are_apart(touches: &[&Touch], depth: usize, trips: i64) -> Option<()> {
    let Some(model) = touches.iter().find(|touch| touch.is_write) else { return Some(()) };
    let slope = model.address.slopes[depth].checked_abs().filter(|&slope| slope > 0)?;
    let (mut written, mut all) = (Footprint::default(), Footprint::default());
    for touch in touches {
        let own = Footprint::of(touch, depth)?;
        if !move_together(model, touch, depth) {
            return None;
        }
        all = all.union(&own);
        written = if touch.is_write { written.union(&own) } else { written };
    }
    let reach = (all.span() / slope).min(trips - 1);
    if usize::try_from(reach).ok()?.checked_mul(written.ranges())? > MAX_COMPARISONS {
        return None;
    }
    if (1..=reach).any(|gap| all.meets(&written, gap * slope) || all.meets(&written, -gap * slope)) {
        return None;
    }
    Some(())
}

/// `Some` if each read is of what sure writes have stored earlier in the same iteration of the loop at `depth`.
fn is_filled_first(touches: &[&Touch], depth: usize, start: usize) -> Option<()> {
    for (at, read) in touches.iter().enumerate().filter(|(_, touch)| !touch.is_write) {
        // A write that moves with a loop around both has not yet done all that its footprint shows.
        let is_complete = |write: &&&Touch| {
            let mut shared = write.starts.iter().zip(&read.starts).zip(write.address.slopes).skip(depth + 1);
            write.is_write
                && write.doubt < start
                && move_together(write, read, depth)
                && shared.all(|((own, other), slope)| own != other || slope == 0)
        };
        let (wanted, mut written) = (Footprint::of(read, depth)?, Footprint::default());
        let mut writes = touches[..at].iter().rev().filter(is_complete).filter_map(|write| Footprint::of(write, depth));
        let completes = |own: Footprint| {
            written = written.union(&own);
            written.covers(&wanted)
        };
        if !writes.any(completes) {
            return None;
        }
    }
    Some(())
}

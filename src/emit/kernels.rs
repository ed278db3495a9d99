//! A kernel as constructs: its own, those of its inner loops and atomic updates, and those around it.

use std::collections::BTreeSet;

use super::construct::{Compute, Construct, Item, Spread};
use super::dialect::Dialect;
use super::placement::{Pending, Placer, Rank};
use super::sunway;
use super::syntax::Syntax;
use crate::ir::{Point, Program, Type, VarId};
use crate::plan::{Kernel, Level, Mapping, Move, MoveKind, SpreadLoop};
use crate::target::Spreading;

impl Placer<'_> {
    pub(super) fn kernel(&self, kernel: &Kernel, moves: &[Move]) -> Vec<Pending> {
        let (stmt, mut compute) = (kernel.stmt(), Box::new(self.compute(kernel)));
        if self.dialect == Dialect::OpenAcc {
            compute.spread.first_values.extend(self.names(&inputs_declared_in_regions(self.program, kernel, moves)));
        }
        let mut pending = self.data_directives(record_moves(self.program, kernel).iter(), true);
        let is_fpga = kernel.schedule.spreading == Spreading::Pipeline;
        pending.push((Point::Before(stmt), Rank::Device, Construct::Device { is_fpga }));
        if !compute.is_loop && self.syntax_at(stmt) != Syntax::C {
            pending.push((Point::After(stmt), Rank::EndOfKernel, Construct::EndCompute(compute.clone())));
        }
        pending.push((Point::Before(stmt), Rank::Loop, Construct::Compute(compute)));
        for &update in &kernel.atomics {
            match self.program.loop_of_one_line(update) {
                Some(around) => {
                    pending.push((Point::Before(around), Rank::Nan, Construct::AtomicBody));
                    pending.push((
                        Point::After(around),
                        Rank::EndOfMacro,
                        Construct::Code(vec![vec!["#undef for".into()]]),
                    ));
                }
                None => pending.push((Point::Before(update), Rank::Loop, Construct::Atomic("update".into()))),
            }
        }
        let inner = kernel.schedule.loops[1..].iter();
        pending.extend(
            inner.map(|inner| (Point::Before(inner.stmt), Rank::Loop, Construct::Loop(Box::new(self.spread(inner))))),
        );
        pending
    }

    fn compute(&self, kernel: &Kernel) -> Compute {
        let (program, schedule, syntax) = (self.program, &kernel.schedule, self.syntax_at(kernel.stmt()));
        let own = kernel.data.iter().filter(|(_, section)| !program.is_component(section.var));
        let results = self
            .names(&kernel.results)
            .into_iter()
            .map(|name| (Mapping::Copied { to_device: true, to_host: true }, Item::whole(name)));
        let mut data: Vec<(Mapping, Item)> =
            own.map(|(mapping, section)| (*mapping, self.item(syntax, section))).chain(results).collect();
        data.sort_by_key(|(mapping, _)| *mapping);
        let mut spread = self.spread(&schedule.loops[0]);
        let arrays = schedule.array_reductions.iter();
        spread.reductions.extend(
            arrays.map(|array| (syntax.reduction(array.operation).into(), syntax.section(program, &array.section))),
        );
        let is_pipeline = schedule.spreading == Spreading::Pipeline;
        let [gangs, workers, vector_length] = if is_pipeline {
            [Some(1), Some(1), None]
        } else {
            [schedule.gangs, schedule.workers, schedule.vector_length]
        }
        .map(|size| size.map(|size| size.to_string()));
        Compute {
            spread,
            is_loop: !is_pipeline && !schedule.is_serial,
            gangs,
            workers,
            vector_length,
            data,
            staged: schedule
                .staged
                .iter()
                .flat_map(|(var, staging)| sunway::clauses(program, syntax, *var, staging))
                .collect(),
            condition: self.condition(syntax, &kernel.guard, false),
            is_tested: kernel.is_tested,
            captures_variable_length: program.captures_variable_length(&[kernel.stmt()]),
            ..Compute::default()
        }
    }

    fn spread(&self, spread: &SpreadLoop) -> Spread {
        let (vars, syntax) = (&self.program.vars, self.syntax_at(spread.stmt));
        let reductions = spread
            .reductions
            .iter()
            .map(|&(var, operation)| (syntax.reduction(operation).into(), vars[var].name.clone()));
        // OpenMP wants a SIMD loop's own counters left to it.
        let is_counter = |var: &VarId| {
            spread.collapsed.iter().any(|&inner| self.program.stmts[inner].assigned_scalar() == Some(*var))
        };
        let privates: Vec<VarId> = spread.privates.iter().copied().filter(|var| !is_counter(var)).collect();
        let has_lanes = self.capabilities().has_simd_lanes;
        Spread {
            levels: spread.levels.iter().copied().filter(|&level| level != Level::Vector || has_lanes).collect(),
            collapse: (!spread.collapsed.is_empty()).then(|| (spread.collapsed.len() + 1).to_string()),
            privates: self.names(&privates),
            first_values: self.names(&spread.first_values),
            last_values: self.names(&spread.last_values),
            reductions: reductions.collect(),
            block: spread.block,
            width: spread.width,
            condition: Vec::new(),
        }
    }

    fn names(&self, vars: &[VarId]) -> Vec<String> {
        vars.iter().map(|&var| self.program.vars[var].name.clone()).collect()
    }
}

/// The scalars that a kernel only reads and that are declared inside a `data` construct. Without a clause, GCC copies each to
/// the device and back at every launch.
fn inputs_declared_in_regions(program: &Program, kernel: &Kernel, moves: &[Move]) -> Vec<VarId> {
    let stmt = kernel.stmt();
    let is_scoped = |moved: &&Move| matches!(moved.kind, MoveKind::Scope(_) | MoveKind::Holder { is_scoped: true });
    let regions = moves.iter().filter(is_scoped).map(|moved| moved.point.stmt());
    let Some(region) = regions.filter(|&region| program.contains(region, stmt)).min() else { return Vec::new() };
    let (mut named, mut set) = (BTreeSet::new(), BTreeSet::new());
    for (_, inner) in program.subtree(stmt) {
        inner.for_each_var(&mut |var| _ = named.insert(var));
        set.extend(inner.assigned_scalar());
    }
    let is_input = |var: &VarId| {
        let variable = &program.vars[*var];
        program.is_declared_in(*var, region)
            && !program.is_declared_in(*var, stmt)
            && !set.contains(var)
            && program.is_register(*var)
            && !variable.name.is_empty()
            && !variable.is_bound
            && !variable.refuses_private
            && matches!(variable.ty, Type::Int { .. } | Type::Real { .. } | Type::Bool)
    };
    named.into_iter().filter(is_input).collect()
}

/// The constructs around a kernel that follows members. GCC crashes on a Fortran component in the kernel's own clauses.
fn record_moves(program: &Program, kernel: &Kernel) -> Vec<Move> {
    let components = kernel.data.iter().filter(|(_, section)| program.is_component(section.var));
    let holders = kernel.holders.iter().map(|section| (MoveKind::Holder { is_scoped: true }, section));
    let all = holders.chain(components.map(|(mapping, section)| (MoveKind::Scope(*mapping), section)));
    all.map(|(kind, section)| Move {
        point: Point::Before(kernel.stmt()),
        kind,
        section: section.clone(),
        guard: kernel.guard.clone(),
    })
    .collect()
}

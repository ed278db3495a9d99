//! The walk through a loop: what its iterations change, and what its counter runs over.

use super::joins::MAX_MERGED_SCALARS;
use super::{Changes, Walker};
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::Location;
use crate::analysis::values::symbols::type_range;
use crate::analysis::values::{Index, Irregularity, Operation, Origin, PhiKind, Run, RunId, ScopeKind, Time, Trust};
use crate::ir::{BinaryOp, Counter, Expr, ExprKind, Loop, ObjectId, StmtId, Type, VarId};

impl Walker<'_> {
    pub fn walk_loop(&mut self, id: StmtId, found: &Loop) {
        let first_access = self.values.accesses.count() as u32;
        let (body_changes, jumps) = (self.changes_in(id.next()), self.jump_count);
        // A variable that only some paths have set gets its unknown value now, as it is the same in all iterations.
        let symbols = self.values.symbols.count();
        for &var in
            body_changes.inputs.iter().filter(|&&var| found.counter.as_ref().is_none_or(|counter| counter.var != var))
        {
            self.variable(var);
        }
        if self.frame.is_home && self.values.symbols.count() > symbols {
            // So a directive above the loop can name that value.
            self.values.visits[id].before = self.snapshot();
        }
        let first = found.counter.as_ref().map(|counter| self.value(&counter.start));
        let fixed = found.counter.as_ref().filter(|counter| self.has_fixed_ends(counter, &body_changes));
        let fixed = fixed.map(|counter| self.ends(counter));
        let row =
            found.counter.as_ref().zip(first.as_ref()).and_then(|(counter, first)| self.row_loop(id, counter, first));
        let start = self.tick();
        let run = self.values.runs.push(Run { stmt: id, start, ..Run::default() });
        let carried = self.forget(id, &body_changes, start);
        let mut exits = Vec::new();
        let mut index = Err(None);
        if let Some((counter, first)) = found.counter.as_ref().zip(first) {
            let anywhere = self.opaque_for(counter.var);
            self.set_variable(counter.var, anywhere);
            let ends = fixed.unwrap_or_else(|| self.ends(counter));
            index = self.index(run, counter, first, ends, &body_changes).map_err(Some);
            exits.push(self.snapshot());
        }
        self.enter_scope(ScopeKind::Loop(run), 0..0);
        if let (Some(counter), Ok(index)) = (&found.counter, &index) {
            self.set_variable(counter.var, index.sym.into());
            row.and_then(|row| self.recall_row(row, index, start));
        }
        let varies = |index: &Index| {
            [&index.last, &index.stride].into_iter().any(|bound| self.values.symbols.born(bound) >= start)
        };
        let irregularity =
            index.as_ref().map_or_else(|cause| *cause, |index| varies(index).then_some(Irregularity::BoundsChange));
        self.values.runs[run] =
            Run { stmt: id, start, scope: self.state.scope, index: index.ok(), irregularity, ..Run::default() };
        let counted = usize::from(found.counter.is_some());
        self.frame.counted_loops += counted;
        self.walk(id.next());
        self.frame.counted_loops -= counted;
        self.close_iteration(&carried);
        self.values.runs[run].accesses = first_access..self.values.accesses.count() as u32;
        self.values.runs[run].unwalked_call =
            self.last_unwalked_call.filter(|(time, _)| *time > start).map(|(_, call)| call);
        if self.frame.is_home {
            self.values.visits[id].run = Some(run);
        }
        exits.extend(self.frame.jumps.remove(&found.exit).unwrap_or_default());
        self.state.is_dead = true;
        let leaves_otherwise =
            self.jump_count > jumps && self.program.jumps_out(id, self.program.stmts[id].end).next().is_some();
        self.join(exits, leaves_otherwise);
        if leaves_otherwise {
            self.enter_partial_scope();
        }
    }

    /// Gives what the iterations change new symbols. Returns those that stand for a known first value.
    fn forget(&mut self, id: StmtId, changes: &Changes, start: Time) -> Vec<(VarId, Sym)> {
        let program = self.program;
        let is_reachable =
            |object: &ObjectId| program.objects[*object].frame.is_none() || self.frame.addresses.contains_key(object);
        let objects = changes
            .cells
            .iter()
            .filter_map(|cell| if let Location::Object(object) = cell.0 { Some(object) } else { None });
        let in_memory: Vec<VarId> = objects
            .filter(is_reachable)
            .filter_map(|object| self.pointer_vars.get(&object).copied())
            .take(MAX_MERGED_SCALARS)
            .collect();
        let before = self.snapshot();
        let mut firsts: Vec<(VarId, Poly)> =
            in_memory.into_iter().map(|var| (var, self.scalar_in_memory(var, &before))).collect();
        let counter = program.stmts[id].counter().map(|counter| counter.var);
        firsts.extend(changes.registers.iter().filter_map(|&var| Some((var, before.register(var)?.clone()))));
        self.clobber(changes.cells.iter().copied());
        let carry = |(var, first): (VarId, Poly)| {
            let sym = self.new_phi(PhiKind::Iterations, vec![first], program.vars[var].ty, Some(var), start);
            self.set_variable(var, sym.into());
            (var, sym)
        };
        firsts.into_iter().filter(|(var, _)| Some(*var) != counter).map(carry).collect()
    }

    fn close_iteration(&mut self, carried: &[(VarId, Sym)]) {
        for &(var, sym) in carried {
            let next = if self.state.is_dead { sym.into() } else { self.variable(var) };
            if let Origin::Phi(_, incoming) = &mut self.values.symbols[sym].origin {
                incoming.push(next);
            }
        }
    }

    /// Whether the limit and the step are computed once, or from nothing that the loop changes.
    fn has_fixed_ends(&self, counter: &Counter, changes: &Changes) -> bool {
        let is_steady =
            |var: VarId| var != counter.var && !changes.registers.contains(&var) && self.state.register(var).is_some();
        let varies = |part: &Expr| matches!(part.kind, ExprKind::Load(_)) && !part.as_scalar().is_some_and(is_steady);
        counter.test.is_none() || !counter.limit.any(varies) && !counter.step.any(varies)
    }

    /// A counter's limit and step.
    fn ends(&mut self, counter: &Counter) -> [Poly; 2] {
        [self.value(&counter.limit), self.value(&counter.step)]
    }

    /// The test of a loop that leaves it to the sign of its step.
    fn test_by_sign(&self, step: &Poly) -> Result<BinaryOp, Irregularity> {
        let proves = |margin: Poly| self.values.proves(self.state.scope, Trust::AnyBuild, &margin);
        if proves(step - 1) {
            Ok(BinaryOp::LessEqual)
        } else if proves(-step - 1) {
            Ok(BinaryOp::GreaterEqual)
        } else {
            Err(Irregularity::UnknownDirection)
        }
    }

    fn index(
        &mut self,
        run: RunId,
        counter: &Counter,
        first: Poly,
        [limit, step]: [Poly; 2],
        changes: &Changes,
    ) -> Result<Index, Irregularity> {
        let var = &self.program.vars[counter.var];
        let is_written = changes.cells.iter().any(|cell| self.points_to.may_reach(cell.0, var.object));
        if is_written || changes.registers.contains(&counter.var) {
            return Err(Irregularity::CounterAssigned);
        }
        let test = counter.test.map_or_else(|| self.test_by_sign(&step), Ok)?;
        let symbols = &self.values.symbols;
        let constant_step = symbols.fold(&step, Trust::ThisBuild).as_const();
        let ascending = match test {
            BinaryOp::Less | BinaryOp::LessEqual => true,
            BinaryOp::NotEqual => constant_step == Some(1),
            _ => false,
        };
        let sign = if ascending { 1 } else { -1 };
        let stride = symbols.fold(&(&step * sign), Trust::AnyBuild);
        let is_complete = self.program.early_exit(self.values.runs[run].stmt).is_none();
        // A signed counter that moved away from its limit would overflow, unless a jump ends the loop first.
        let cannot_overflow = is_complete && !var.ty.is_unsigned() && var.ty.size() >= Some(4);
        let has_direction = match test {
            BinaryOp::NotEqual => cannot_overflow && stride.as_const() == Some(1),
            _ => {
                constant_step.is_none_or(|step| step * sign > 0)
                    && (symbols.range(&stride).0 > 0 || cannot_overflow || counter.test.is_none())
            }
        };
        let is_steady = symbols.born(&stride) < self.values.runs[run].start || symbols.range(&stride).0 > 0;
        if !has_direction || !is_steady {
            return Err(Irregularity::UnknownDirection);
        }
        // A 64-bit limit that wrapped would never be reached.
        let limit = if ascending && is_complete { limit } else { self.exact(limit, counter.limit.ty) };
        let first = self.exact(first, var.ty);
        let last = if matches!(test, BinaryOp::LessEqual | BinaryOp::GreaterEqual) { limit } else { limit - sign };
        let symbols = &mut self.values.symbols;
        let (low, high) = if ascending { (&first, &last) } else { (&last, &first) };
        let range = (symbols.range(low).0, symbols.range(high).1);
        let (past_low, past_high) = symbols.range(&symbols.fold(&(&last + &stride * sign), Trust::ThisBuild));
        let (least, greatest) = type_range(var.ty);
        let wraps = (var.ty.is_unsigned() || var.ty.size() < Some(4))
            && if ascending { var.ty.size() < Some(8) && past_high > greatest } else { past_low < least };
        let changes_sign =
            counter.limit.ty.is_unsigned() && !var.ty.is_unsigned() && (!ascending || symbols.range(&first).0 < 0);
        if wraps && !(ascending && is_complete && stride.as_const() == Some(1) && var.ty.size() >= Some(4))
            || changes_sign
            || last.is_lost()
            || first.is_lost()
        {
            return Err(Irregularity::MayWrap);
        }
        let reached = stride.as_const().map(|stride| match stride {
            1 => last.clone(),
            _ => {
                let divide = Operation::Binary(BinaryOp::Divide);
                &first + self.derive(divide, (&last - &first) * sign, stride.into(), Type::LONG) * (stride * sign)
            }
        });
        let born = self.tick();
        let symbols = &mut self.values.symbols;
        let sym = symbols.add(Origin::Index(run), var.ty, born);
        symbols.add(Origin::Multiple, Type::LONG, born);
        symbols[sym].range = (range.0.clamp(least, greatest), range.1.clamp(least, greatest));
        if symbols[sym].range.0 > symbols[sym].range.1 {
            symbols[sym].range = (least, greatest);
        }
        symbols[sym].var = Some(counter.var);
        Ok(Index { sym, first, last, reached: reached.filter(|reached| !reached.is_lost()), stride, ascending })
    }
}

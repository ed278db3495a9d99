//! Which `sizeof`s a proof may have used as plain numbers.
//!
//! A size that only reaches allocations and the library's byte counts changes together with the elements. One that reaches a
//! subscript, a loop's bounds or a condition does not. Values flow through assignments, arguments and results, in any order,
//! and all memory with one field counts as one cell. A search backwards from those uses finds the sizes behind them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Call, Callee, ConstantId, Expr, ExprKind, ObjectId, Place, ProcId, Program, Stmt, StmtKind, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Constant(ConstantId),
    Variable(ObjectId),
    Memory(Option<u32>),
    Result(ProcId),
    /// A subscript, a bound or a condition.
    Number,
}

/// The constants whose values decide which elements are touched.
pub fn used_as_numbers(program: &Program) -> FxHashSet<ConstantId> {
    let mut flows = Flows { program, sources: FxHashMap::default() };
    for (id, constant) in program.constants.iter() {
        constant.definition.iter().for_each(|definition| flows.add(definition, Cell::Constant(id)));
    }
    for (id, object) in program.objects.iter() {
        object.initial.iter().for_each(|value| flows.add_initial(value, id));
    }
    program.stmts.values().iter().for_each(|stmt| flows.add_statement(stmt));
    let (mut pending, mut found) = (vec![Cell::Number], FxHashSet::default());
    while let Some(cell) = pending.pop() {
        if let Cell::Constant(id) = cell {
            found.insert(id);
        }
        pending.extend(flows.sources.remove(&cell).unwrap_or_default());
    }
    found
}

/// Whether a library call counts the bytes of some numbers without their type's size, as `memset(u, 0, n * 8)` does.
pub fn has_fixed_byte_count(program: &Program, stmt: &Stmt) -> bool {
    let Some(Call { callee: Callee::Library(routine), args, .. }) = stmt.as_call() else { return false };
    let type_sizes = &program.units[program.procs[stmt.proc].unit].type_sizes;
    let factors = || routine.size.iter().filter_map(|&at| args.get(at));
    let is_type_size = |part: &Expr| matches!(part.kind, ExprKind::Constant(id) if type_sizes.contains(&id));
    let is_scale = |part: &Expr| program.constant_value(part).is_some_and(|value| value > 0 && value % 4 == 0);
    let holds_numbers = |arg: &Expr| {
        let (ExprKind::Load(place) | ExprKind::Address(place)) = &arg.unconverted().kind else { return false };
        let elements = place.name_of_base().and_then(|var| program.vars[var].elements());
        arg.ty == Type::Pointer && elements.is_some_and(|(ty, _)| ty.size() > Some(1))
    };
    factors().any(|factor| factor.any(is_scale))
        && !factors().any(|factor| factor.any(is_type_size))
        && args.iter().any(holds_numbers)
}

struct Flows<'a> {
    program: &'a Program,
    sources: FxHashMap<Cell, Vec<Cell>>,
}

impl Flows<'_> {
    fn add_statement(&mut self, stmt: &Stmt) {
        let program = self.program;
        stmt.target().into_iter().for_each(|place| self.add_subscripts(place));
        stmt.walk_exprs(&mut |expr| match &expr.kind {
            ExprKind::Load(place) | ExprKind::Address(place) => self.add_subscripts(place),
            ExprKind::Select(parts) => self.add(&parts[0], Cell::Number),
            _ => {}
        });
        match &stmt.kind {
            StmtKind::Assign(place, value) => self.add(value, self.cell_of(place)),
            StmtKind::Return(Some(value)) => self.add(value, Cell::Result(stmt.proc)),
            StmtKind::If(condition) => self.add(condition, Cell::Number),
            StmtKind::Call(call) => match call.callee {
                Callee::Procedure(callee) => {
                    for (arg, &param) in call.args.iter().zip(&program.procs[callee].params) {
                        self.add_initial(arg, program.vars[param].object);
                    }
                    if let Some(result) = call.result.as_ref().filter(|result| result.ty.is_integer()) {
                        self.sources.entry(self.cell_of(result)).or_default().push(Cell::Result(callee));
                    }
                }
                Callee::Indirect(_) => call.args.iter().for_each(|arg| self.add(arg, Cell::Number)),
                Callee::Library(_) => {}
            },
            _ => {
                if let Some(counter) = stmt.counter() {
                    [&counter.start, &counter.limit, &counter.step]
                        .into_iter()
                        .for_each(|bound| self.add(bound, Cell::Number));
                }
            }
        }
    }

    fn add_subscripts(&mut self, place: &Place) {
        place.subscripts.iter().for_each(|subscript| self.add(&subscript.index, Cell::Number));
    }

    fn add_initial(&mut self, value: &Expr, object: ObjectId) {
        self.add(value, if self.is_in_memory(object) { Cell::Memory(None) } else { Cell::Variable(object) });
    }

    fn is_in_memory(&self, object: ObjectId) -> bool {
        self.program.objects[object].address_taken || self.program.objects[object].scalar.is_none()
    }

    fn cell_of(&self, place: &Place) -> Cell {
        match place.base_var().map(|var| self.program.vars[var].object) {
            Some(object) if !self.is_in_memory(object) => Cell::Variable(object),
            _ => Cell::Memory(place.field),
        }
    }

    fn add(&mut self, value: &Expr, to: Cell) {
        let from = match &value.kind {
            ExprKind::Constant(id) => vec![Cell::Constant(*id)],
            ExprKind::Load(place) if place.ty.is_integer() => match self.cell_of(place) {
                cell @ Cell::Memory(_) => vec![cell, Cell::Memory(None)],
                cell => vec![cell],
            },
            ExprKind::Load(_) | ExprKind::Address(_) => return,
            _ => return value.for_each_operand(&mut |operand| self.add(operand, to)),
        };
        self.sources.entry(to).or_default().extend(from);
    }
}

//! Named constants, and literals that the source assigns to a name.
//!
//! Users change these without running genacc again, so each is a symbol, whose value in this build only a proof with
//! assumptions may use. A constant that is computed from others is their polynomial.

use rustc_hash::FxHashSet;

use super::Walker;
use crate::algebra::Poly;
use crate::analysis::values::symbols::type_range;
use crate::analysis::values::{Known, Origin, Trust};
use crate::ir::{
    BinaryOp, ConstantId, DataType, Expr, ExprKind, ObjectId, Place, Program, StmtId, StmtKind, Type, UnaryOp, Var,
    VarId,
};

/// Up to this, a literal is more often a first subscript, a count or a flag than a size.
const SMALL: i64 = 2;

/// What gives a literal its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Object(ObjectId),
    Statement(StmtId),
}

impl Walker<'_> {
    /// Gives every constant its value. A definition comes after the constants in it.
    pub(super) fn define_constants(&mut self) {
        let (program, switches) = (self.program, switches(self.program));
        for (id, constant) in program.constants.iter().filter(|(_, constant)| constant.same_as.is_none()) {
            let derived = constant.definition.as_ref().map(|definition| self.value(definition));
            let symbols = &mut self.values.symbols;
            let is_exact = |value: &Poly| symbols.fold(value, Trust::ThisBuild).as_const() == Some(constant.value);
            let value = match derived.filter(is_exact) {
                Some(value) => {
                    for sym in value.symbols().collect::<FxHashSet<_>>() {
                        self.values.derived_constants.entry(sym).or_default().push(id);
                    }
                    value
                }
                None => {
                    let known = Known { value: constant.value, configurable: constant.configurable };
                    let sym = symbols.add_known(Origin::Constant(id), constant.ty, known);
                    if switches.contains(&id) {
                        symbols[sym].range = type_range(constant.ty);
                    } else if constant.is_layout {
                        symbols[sym].range.0 = constant.value.into();
                    }
                    sym.into()
                }
            };
            self.values.constants.insert(id, value);
        }
    }

    /// Lets a size that is assigned to a variable keep that variable's name.
    pub fn named(&mut self, var: VarId, value: Poly) -> Poly {
        let variable = &self.program.vars[var];
        let (is_set_once, is_bound) = (self.assignments[variable.object] <= 1, variable.is_bound);
        if is_bound {
            return self.named_argument(var, value);
        }
        match value.as_const() {
            Some(number) if !variable.is_temporary() && (is_set_once || number > SMALL) && !self.picks_element(var) => {
                self.literal(var, number, true)
            }
            _ => value,
        }
    }

    /// Whether the current statement, in a loop, gives a number to what is a counter elsewhere. That is a subscript, and no size.
    fn picks_element(&self, var: VarId) -> bool {
        let program = self.program;
        let mut own = program.statements_of(program.stmts[self.stmt].proc);
        program.enclosing_loop(self.stmt).is_some()
            && own.any(|(_, stmt)| stmt.counter().is_some_and(|counter| counter.var == var))
    }

    /// The same for an argument or an array's bound. No statement of the user's assigns it, and it may have no other name.
    pub fn named_argument(&mut self, param: VarId, value: Poly) -> Poly {
        match value.as_const() {
            Some(number) if number > SMALL && self.assignments[self.program.vars[param].object] <= 1 => {
                self.literal(param, number, false)
            }
            _ => value,
        }
    }

    /// The same for a member, an element that a directive can name, and what a pointer points to.
    pub fn named_place(&mut self, place: &Place, value: Poly) -> Poly {
        let Some(number) = value.as_const() else { return value };
        match place.path {
            Some(path)
                if number > SMALL
                    || place.subscripts.is_empty()
                        && (number > 0 || self.program.vars[path].c_type() != &DataType::Unknown) =>
            {
                self.literal(path, number, true)
            }
            None if place.subscripts.is_empty() => self.named_result(place.ty, value),
            _ => value,
        }
    }

    /// The same for a size that the current statement hands to another procedure's variable.
    pub fn named_result(&mut self, ty: Type, value: Poly) -> Poly {
        match value.as_const() {
            Some(number) if number > SMALL => {
                self.literal_of(Owner::Statement(self.stmt), ty, Known { value: number, configurable: true })
            }
            _ => value,
        }
    }

    fn literal(&mut self, var: VarId, value: i64, configurable: bool) -> Poly {
        let Var { ty, object, .. } = self.program.vars[var];
        self.literal_of(Owner::Object(object), ty, Known { value, configurable })
    }

    /// Every walk through an assignment finds the same symbol.
    fn literal_of(&mut self, owner: Owner, ty: Type, known: Known) -> Poly {
        if !matches!(ty, Type::Int { .. }) {
            return known.value.into();
        }
        let new = || self.values.symbols.add_known(Origin::Literal, ty, known);
        (*self.literals.entry((owner, known)).or_insert_with(new)).into()
    }
}

/// The constants that turn code on and off. Unlike a size, such a one may well become zero.
fn switches(program: &Program) -> FxHashSet<ConstantId> {
    let mut found = FxHashSet::default();
    for stmt in program.stmts.values() {
        if let StmtKind::If(condition) = &stmt.kind {
            add_switches(program, condition, &mut found);
        }
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Select(parts) = &expr.kind {
                add_switches(program, &parts[0], &mut found);
            }
        });
    }
    found
}

fn add_switches(program: &Program, condition: &Expr, found: &mut FxHashSet<ConstantId>) {
    match &condition.unconverted().kind {
        ExprKind::Constant(id) => _ = found.insert(*id),
        ExprKind::Unary(UnaryOp::Not, inner) => add_switches(program, inner, found),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, sides) => {
            sides.iter().for_each(|side| add_switches(program, side, found));
        }
        ExprKind::Binary(op, sides) if op.mirrored().is_some() => {
            for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                if matches!(other.kind, ExprKind::Int(_))
                    && program.constant_value(side).is_some_and(|value| value <= SMALL)
                {
                    add_switches(program, side, found);
                }
            }
        }
        _ => {}
    }
}

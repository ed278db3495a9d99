//! The bounds that declarations state, as they are when an array's life starts.

use super::values::{difference, retyped, sum};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, SymbolId};
use crate::front::fortran::syntax::{Attributes, Term};
use crate::ir::{Expr, ExprKind, Inquiry, Type, VarId};

impl Lowerer<'_, '_> {
    pub(super) fn element_size(&self, kind: Kind) -> Expr {
        self.symbols.size_of(kind).map_or(Expr::unknown(Type::LONG), Expr::int)
    }

    pub(super) fn element_size_of(&self, id: SymbolId) -> Expr {
        self.symbols.element_bytes(id).map_or(Expr::unknown(Type::LONG), Expr::int)
    }

    /// Each dimension's lower bound and extent, as its declaration states them.
    pub(super) fn stated_bounds(
        &mut self,
        id: SymbolId,
        name: &str,
        vars: &mut Vec<VarId>,
    ) -> Lowered<Vec<(Expr, Option<Expr>)>> {
        let dimensions = self.symbols[id].dimensions;
        let mut all = Vec::new();
        for (axis, dimension) in dimensions.iter().enumerate() {
            let (lower, upper) = dimension.value.bounds();
            // Before `*` existed, `x(1)` stood for an argument of any size.
            let is_open = axis + 1 == dimensions.len()
                && self.symbols[id].attributes.has(Attributes::DUMMY)
                && matches!(dimension.value, Term::Int(1, _));
            let mut kept = |this: &mut Self, value: Expr, function| {
                let (count, kept) = (vars.len(), inquiry_name(function, name, axis, dimensions.len()));
                let value = this.kept_bound(id, value, kept, vars);
                if let (Some(&cell), true) = (vars.get(count), count > 0) {
                    this.program.vars[cell].inquiry =
                        Some(Inquiry { array: vars[0], axis, is_lower: function == "lbound" });
                }
                value
            };
            let lower = lower.map_or(Ok(Expr::int(1)), |lower| self.integer(lower))?;
            let lower = kept(self, lower, "lbound");
            let upper = upper.filter(|_| !is_open).map(|upper| self.integer(upper)).transpose()?;
            let count = upper.map(|upper| kept(self, sum(upper, difference(Expr::int(1), lower.clone())), "size"));
            all.push((lower, count.or_else(|| self.symbols.implied_extent(id).map(Expr::int))));
        }
        Ok(all)
    }

    /// A bound as it is when the array's life starts, whatever happens to its variables later.
    fn kept_bound(&mut self, id: SymbolId, value: Expr, name: String, vars: &mut Vec<VarId>) -> Expr {
        let is_shared = self.known.captured.contains(&id);
        let may_change = value.any(|part| match &part.kind {
            ExprKind::Load(place) => is_shared || place.as_scalar().is_none_or(|var| !self.steady.contains(&var)),
            kind => matches!(kind, ExprKind::Unknown(_) | ExprKind::Intrinsic(..)),
        });
        if !may_change {
            return value;
        }
        // A bound of static storage is a constant, even if genacc cannot work it out.
        let is_constant = !is_shared && self.is_static(id);
        let var = self.new_cell(id, Type::INT, is_shared || is_constant);
        (self.program.vars[var].name, self.program.vars[var].has_no_address) = (name, true);
        self.program.vars[var].is_bound = true;
        vars.push(var);
        if !is_constant {
            self.assign(self.place_of(var), retyped(value, Type::INT));
        }
        Expr::load(self.place_of(var)).converted(Type::LONG)
    }
}

/// The call that gives an array's bound, in the letter case of its name.
pub fn inquiry_name(function: &str, array: &str, axis: usize, rank: usize) -> String {
    let function = if array.bytes().any(|byte| byte.is_ascii_lowercase()) {
        function.into()
    } else {
        function.to_ascii_uppercase()
    };
    if rank == 1 && function.eq_ignore_ascii_case("size") {
        format!("{function}({array})")
    } else {
        format!("{function}({array},{})", axis + 1)
    }
}

//! Loops that cut a block into rows by way of the table that they fill: `m[i] = m[0] + i*n` and `m[i] = m[i-1] + n`.
//!
//! The walk forgets a table that a loop writes, so what these loops read from it is worked out by induction.

use super::Walker;
use crate::algebra::Poly;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::{Block, Index, Origin, Time};
use crate::ir::{Base, Counter, Expr, ExprKind, Place, StmtId, StmtKind, Type};

/// A loop whose first statement stores a pointer that it derives from another in memory, and which writes neither in another way.
pub(super) struct RowLoop<'a> {
    target: &'a Place,
    value: &'a Expr,
    source: &'a Place,
    /// The source's address and value in the first iteration.
    first: [Poly; 2],
}

impl<'a> Walker<'a> {
    /// The rows that start at an address in their table's allocation, as a block of their own.
    pub(super) fn carve(&mut self, site: StmtId, address: &Poly) -> Poly {
        let symbols = &mut self.values.symbols;
        let Some((table, offset)) = symbols.split(address) else { return Poly::LOST };
        if let Some((rows, known)) = self.carved.get(&table) {
            return if *known == offset { (*rows).into() } else { Poly::LOST };
        }
        let born = symbols[table].born;
        let is_steady = self.values.scopes.loops(self.state.scope).all(|run| {
            let start = self.values.runs[run].start;
            start < born || symbols.born(&offset) < start
        });
        let Origin::Block(whole) = &mut symbols[table].origin else { return Poly::LOST };
        if !is_steady {
            whole.size = None;
            return Poly::LOST;
        }
        let size = whole.size.replace(offset.clone()).map(|size| size - &offset);
        let block = Block { size, object: None, site: Some(site), is_filled: whole.is_filled };
        let rows = symbols.add(Origin::Block(block), Type::Pointer, born);
        symbols[rows].targets = Locations::one(Location::Heap(site));
        self.carved.insert(table, (rows, offset));
        rows.into()
    }

    /// Looks at a loop before it starts.
    pub(super) fn row_loop(&mut self, id: StmtId, counter: &Counter, start: &Poly) -> Option<RowLoop<'a>> {
        let mut body = self.program.subtree(id.next()).filter(|(_, stmt)| !matches!(stmt.kind, StmtKind::Block));
        let StmtKind::Assign(target, value) = &body.next()?.1.kind else { return None };
        let ExprKind::Address(element) = &value.kind else { return None };
        let Base::Pointer(Expr { kind: ExprKind::Load(source), .. }) = &element.base else { return None };
        if target.ty != Type::Pointer || source.as_scalar().is_some() || !self.program.is_register(counter.var) {
            return None;
        }
        let others = self.effects.of(self.program, self.points_to, body.map(|(id, _)| id)).written();
        if [target, source]
            .into_iter()
            .any(|place| self.points_to.may_overlap(&others, &self.points_to.locations(place)))
        {
            return None;
        }
        let saved = self.state.clone();
        self.set_variable(counter.var, start.clone());
        let first = self.unrecorded(|this| [this.address(source).0, this.load(source)]);
        self.state = saved;
        Some(RowLoop { target, value, source, first })
    }

    /// Logs what the source holds as an iteration starts.
    pub(super) fn recall_row(&mut self, row: RowLoop, index: &Index, start: Time) -> Option<()> {
        let [to, from, step] = self.unrecorded(|this| {
            [this.address(row.target).0, this.address(row.source).0, this.value(row.value) - this.load(row.source)]
        });
        let (symbols, size) = (&self.values.symbols, Type::Pointer.size()?);
        let at_first = |poly: &Poly| poly.substitute(|sym| (sym == index.sym).then(|| index.first.clone()));
        let is_regular = index.ascending && index.stride.as_const() == Some(1) && symbols.born(&at_first(&to)) < start;
        if !is_regular || to.coefficient_of(index.sym)?.as_const() != Some(size) || at_first(&from) != row.first[0] {
            return None;
        }
        let value = match (&to - &from).as_const() {
            Some(gap) if gap == size && symbols.born(&step) < start => {
                &row.first[1] + (Poly::from(index.sym) - &index.first) * step
            }
            None if from == row.first[0] && (at_first(&to) - &from).as_const()? >= size => row.first[1].clone(),
            _ => return None,
        };
        self.write(from, &self.points_to.locations(row.source), row.source, value);
        Some(())
    }

    pub(super) fn unrecorded<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let (next, is_home) = (self.values.accesses.next_id(), std::mem::take(&mut self.frame.is_home));
        let result = evaluate(self);
        self.values.accesses.truncate(next);
        self.frame.is_home = is_home;
        result
    }
}

//! Calls of type-bound procedures and operators.
//!
//! The declared type picks a specific binding. If the object is not polymorphic, that is an ordinary call. Otherwise it is a
//! choice among the procedures of all types that extend it, which is known only in a whole program.

use bstr::ByteSlice;

use super::arguments::Actual;
use super::calls::UNSEEN_FORTRAN;
use super::values::Operand;
use super::views::View;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Passing, RecordId, Specific, SymbolId};
use crate::front::fortran::syntax::Part;
use crate::ir::{Callee, Expr, ExprKind, Type};

const MAX_CHOICES: usize = 8;

impl<'a> Lowerer<'a, '_> {
    /// A type-bound procedure or a procedure pointer component.
    pub(super) fn bound_call(&mut self, record: View, parts: &'a [Part]) -> Lowered<Operand> {
        let actuals = self.all_actuals(Some(record), parts)?;
        if let [part] = parts
            && part.lists.len() <= 1
            && let Some(result) = self.resolved_call(&part.name, &actuals, None)?
        {
            return Ok(result);
        }
        self.seen.has_unresolved_bindings = true;
        let mut likely = Vec::new();
        for (text, named) in &self.symbols.bindings {
            let is_meant = |id: &SymbolId| {
                let name = self.symbols[*id].name;
                parts
                    .last()
                    .is_some_and(|last| last.name == name || text.contains_str(format!("{}=>{name}", last.name)))
            };
            likely.extend(named.iter().copied().filter(is_meant).filter_map(|id| self.proc_of(id)));
        }
        likely.sort();
        likely.dedup();
        let likely = likely.into_iter().map(|proc| Expr::new(ExprKind::Procedure(proc), Type::Pointer));
        let pointer = Expr::new(ExprKind::Unknown(likely.collect()), Type::Pointer);
        self.unseen_call(Callee::Indirect(pointer), UNSEEN_FORTRAN, actuals)
    }

    /// Calls the operator that the type of some operand binds, if that is known.
    pub(super) fn bound_operation(&mut self, operator: &str, actuals: &[Actual<'a>]) -> Lowered<Option<Operand>> {
        for position in 0..actuals.len() {
            if let Some(result) = self.resolved_call(operator, actuals, Some(position))? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// For an operator, `position` is that of the object among its operands. Otherwise the object comes first.
    fn resolved_call(
        &mut self,
        name: &str,
        actuals: &[Actual<'a>],
        position: Option<usize>,
    ) -> Lowered<Option<Operand>> {
        let object = &actuals[position.unwrap_or(0)].operand;
        let Kind::Record(record) = object.kind() else { return Ok(None) };
        let Some((name, declared)) = self.fitting_binding(record, name, actuals, position) else { return Ok(None) };
        let is_chosen_at_run_time = matches!(object, Operand::Stored(view) if self.is_polymorphic(view.last));
        let choices = match object {
            Operand::Stored(_) if !is_chosen_at_run_time => Some(vec![declared]),
            _ if self.known.is_open => None,
            _ => self.symbols.overriders(record, &name),
        };
        let arranged = |specific: Specific| Some((specific.procedure, self.arranged(&specific, actuals, position)?));
        let calls: Option<Vec<_>> = choices.and_then(|choices| choices.into_iter().map(arranged).collect());
        let Some(calls) = calls.filter(|calls| (1..=MAX_CHOICES).contains(&calls.len())) else { return Ok(None) };
        let routine = self.symbols.interface_of(calls[0].0).map(|id| &self.symbols.routines[id]);
        let Some(is_call) = routine.map(|routine| routine.result.is_none()) else { return Ok(None) };
        if !is_call && calls.len() > 1 {
            return Ok(None);
        }
        if is_chosen_at_run_time {
            self.host_only("a call that the type of a polymorphic variable chooses");
        }
        self.call_one_of(&calls, is_call).map(Some)
    }

    fn call_one_of(&mut self, calls: &[(SymbolId, Vec<Actual<'a>>)], is_call: bool) -> Lowered<Operand> {
        match calls {
            [(procedure, actuals)] => self.specific_call(*procedure, actuals.clone(), is_call),
            _ => {
                let (first, others) = calls.split_at(1);
                self.emit_if(
                    Expr::unknown(Type::Bool),
                    |this| this.call_one_of(first, is_call).map(drop),
                    |this| this.call_one_of(others, is_call).map(drop),
                )?;
                Ok(Operand::Computed(self.opaque(Kind::Unknown)))
            }
        }
    }

    /// The one specific binding behind a name that takes these arguments.
    fn fitting_binding(
        &self,
        record: RecordId,
        name: &str,
        actuals: &[Actual<'a>],
        position: Option<usize>,
    ) -> Option<(String, Specific)> {
        let is_certain = |actual: &Actual| actual.operand.kind() != Kind::Unknown;
        let mut all = Vec::new();
        for own in self.symbols.specific_names(record, name) {
            let specific = self.symbols.specific_binding(record, &own)?;
            self.symbols.interface_of(specific.procedure)?;
            if own == name {
                return Some((own, specific));
            }
            all.push((own, specific));
        }
        for by_element in [false, true] {
            let mut fitting = all.iter().filter(|(_, specific)| {
                self.arranged(specific, actuals, position)
                    .is_some_and(|own| self.fits(specific.procedure, &own, by_element))
            });
            if let Some(first) = fitting.next() {
                return (fitting.next().is_none() && actuals.iter().all(is_certain)).then(|| first.clone());
            }
        }
        None
    }

    /// The arguments as a binding's procedure takes them.
    fn arranged(
        &self,
        specific: &Specific,
        actuals: &[Actual<'a>],
        position: Option<usize>,
    ) -> Option<Vec<Actual<'a>>> {
        let dummies = &self.symbols.routines[self.symbols.interface_of(specific.procedure)?].header.dummies;
        let passed = match &specific.passing {
            Passing::None => return position.is_none().then(|| actuals[1..].to_vec()),
            Passing::First => 0,
            Passing::Named(name) => dummies.iter().position(|dummy| dummy == name)?,
        };
        let mut all = actuals.to_vec();
        if let Some(position) = position {
            return (position == passed).then_some(all);
        }
        let mut object = all.remove(0);
        let positional = all.iter().take_while(|actual| actual.keyword.is_none()).count();
        if passed > positional {
            object.keyword = Some(dummies.get(passed)?);
        }
        all.insert(passed.min(positional), object);
        Some(all)
    }
}

//! Input and output statements: a call that has the effect, and loops that have the accesses.

use super::arguments::Actual;
use super::tables::library;
use super::values::Operand;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role};
use crate::front::fortran::syntax::{Argument, Term};

/// What a statement does with its items.
#[derive(Clone, Copy)]
struct Transfer {
    is_input: bool,
    is_asynchronous: bool,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn input_output(&mut self, keyword: &str, specifiers: &'a [Argument], items: &'a [Term]) -> Lowered<()> {
        self.emit_call(library(keyword), Vec::new(), None);
        let is_input = keyword == "read";
        let is_asynchronous = ["read", "write"].contains(&keyword)
            && specifiers.iter().any(|specifier| specifier.keyword.as_deref() == Some("asynchronous"));
        let transfer = Transfer { is_input, is_asynchronous };
        items.iter().try_for_each(|item| self.transfer(item, transfer))?;
        for (position, specifier) in specifiers.iter().enumerate().filter(|(_, specifier)| specifier.jump().is_none()) {
            let name = specifier.keyword.as_deref().unwrap_or(if position == 0 { "unit" } else { "fmt" });
            let group = specifier.value.as_name().and_then(|name| self.symbols.find(self.scope, name));
            if let Some((group, Role::Namelist(members))) = group.map(|group| (group, self.symbols[group].role.clone()))
            {
                self.within(self.symbols[group].scope, |this| this.namelist(members, transfer))?;
                continue;
            }
            let operand = self.operand(&specifier.value)?;
            let is_internal_file = keyword == "write" && name == "unit" && matches!(operand.kind(), Kind::Character(_));
            let is_result = matches!(name, "iostat" | "iomsg" | "size" | "newunit" | "id")
                || keyword == "inquire" && !matches!(name, "unit" | "file");
            self.access(operand, is_internal_file || is_result)?;
        }
        specifiers.iter().filter_map(Argument::jump).try_for_each(|label| self.may_jump(label))
    }

    fn namelist(&mut self, members: &'a [String], transfer: Transfer) -> Lowered<()> {
        if members.is_empty() {
            return self.unreadable("a NAMELIST group that several statements list");
        }
        for name in members {
            let operand = match self.symbols.find(self.scope, name) {
                Some(id) if !matches!(self.symbols[id].role, Role::Data) => self.undeclared_use(name, None, &[])?,
                found => {
                    let id = found.unwrap_or_else(|| self.implicit_variable(name));
                    Operand::Stored(self.variable(id, name)?)
                }
            };
            self.transfer_operand(operand, transfer)?;
        }
        Ok(())
    }

    fn transfer(&mut self, item: &'a Term, transfer: Transfer) -> Lowered<()> {
        match item {
            Term::ImpliedDo(items, range) => {
                let Some(counter) = self.do_counter(range)? else {
                    return self.unreadable("the counter of this implied DO");
                };
                self.implicit_loop(counter, |this| items.iter().try_for_each(|item| this.transfer(item, transfer)))
            }
            // gfortran takes a list in parentheses, and two items in them look like a complex literal.
            Term::Complex(items) => items.iter().try_for_each(|item| self.transfer(item, transfer)),
            Term::Parentheses(item) => self.transfer(item, transfer),
            _ => self.operand(item).and_then(|operand| self.transfer_operand(operand, transfer)),
        }
    }

    fn transfer_operand(&mut self, operand: Operand, transfer: Transfer) -> Lowered<()> {
        if let Operand::Stored(view) = &operand {
            self.seen.transferred.insert(view.variable);
            if transfer.is_asynchronous {
                self.emit_call(library("asynchronous-transfer"), vec![view.address()], None);
            }
        }
        let may_run_procedure = match operand.kind() {
            Kind::Record(_) => self.symbols.has_defined_io,
            kind => kind == Kind::Unknown && (self.symbols.has_defined_io || matches!(operand, Operand::Stored(_))),
        };
        if may_run_procedure {
            self.runtime_call("a derived type's input or output", vec![Actual::positional(operand.clone())], false)?;
        }
        self.access(operand, transfer.is_input)
    }

    fn access(&mut self, operand: Operand, is_written: bool) -> Lowered<()> {
        match operand {
            Operand::Stored(view) if is_written => self.overwrite(&view),
            other => {
                let value = self.value_of(other);
                self.consume(value)
            }
        }
    }
}

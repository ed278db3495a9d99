//! Functions with a variable number of arguments that only print them, as a program's own logging does.
//!
//! Such a function hands its list to `vprintf` or its kin and does nothing else with it. All that it can do to a further
//! argument is then to read a string. Each call makes those reads itself, so the function sees an empty list.

use super::expressions::Value;
use super::types::CType;
use super::{Lowered, Lowerer, unreadable};
use crate::front::tree::Node;
use crate::ir::{Call, Callee, ExprKind, StmtKind};

const START: &[u8] = b"__builtin_va_start";
/// They change the list alone.
pub const LIST_ROUTINES: [&[u8]; 2] = [START, b"__builtin_va_end"];
const PRINTERS: [&[u8]; 5] = [b"vprintf", b"vfprintf", b"vdprintf", b"vsprintf", b"vsnprintf"];

pub fn is_variadic(parameters: Node) -> bool {
    parameters.children().any(|node| node.kind() == "variadic_parameter")
}

impl<'a> Lowerer<'a> {
    pub(super) fn check_only_prints(&self, body: Node<'a>) -> Lowered<()> {
        let (mut lists, mut handed, mut pending) = (Vec::new(), Vec::new(), vec![body]);
        while let Some(node) = pending.pop() {
            pending.extend(node.children());
            let Some((function, args)) = node.field("function").zip(node.field("arguments")) else { continue };
            let name = self.text(function.start());
            let is_printer = PRINTERS.contains(&name) && !self.linker.definitions.contains_key(name);
            if function.tokens().len() == 1 && (is_printer || LIST_ROUTINES.contains(&name)) {
                let list = if is_printer { args.children().last() } else { args.children().next() };
                lists.extend(list.filter(|_| name == START));
                handed.extend(list.map(Node::start));
            }
        }
        for list in lists {
            let name = self.text(list.start());
            let others = body.tokens().filter(|at| self.text(*at) == name && !handed.contains(at));
            // The one other mention is its declaration, unless it belongs to the file.
            if list.tokens().len() > 1 || others.count() != 1 || self.lookup(name).is_some() {
                return unreadable(list, "a variable number of arguments that it does more with than print");
            }
        }
        Ok(())
    }

    pub(super) fn read_strings(&mut self, args: &[Value], call: Node<'a>) -> Lowered<()> {
        let is_string = |arg: &&Value| {
            let is_bytes = |ty: &CType| *ty == CType::Void || ty.ir().size() == Some(1);
            arg.ty.element().is_some_and(is_bytes) && arg.expr.unconverted().kind != ExprKind::Text
        };
        let Some(routine) = super::calls::LIBRARY.get("strlen") else { return Ok(()) };
        for arg in args.iter().filter(is_string) {
            let (callee, args) = (Callee::Library(routine), vec![arg.expr.clone()]);
            self.emit(StmtKind::Call(Box::new(Call { callee, args, result: None, lends_places: false })), call)?;
        }
        Ok(())
    }
}

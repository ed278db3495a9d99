//! Function definitions and their parameters.

use super::declarators::Declared;
use super::statements::Function;
use super::types::{CType, Qualifiers};
use super::variadic::is_variadic;
use super::{Binding, Lowered, Lowerer, Unreadable, required, unreadable};
use crate::front::c::items::{Item, declared_names};
use crate::front::c::lexer::words;
use crate::front::tree::Node;
use crate::ir::{Body, VarId};

impl<'a> Lowerer<'a> {
    pub(super) fn function_definition(&mut self, node: Node<'a>, item: &Item) -> Lowered<()> {
        let specifiers = self.specifiers(node)?;
        let declared = self.declarator(node.field("declarator"), &specifiers)?;
        let (Some(token), Some(parameters), CType::Function(result)) =
            (declared.name, declared.parameters, declared.ty.clone())
        else {
            return unreadable(node, "an unusual function header");
        };
        if declared_names(&self.unit.tokens, item).next() != Some(self.text(token)) {
            return unreadable(node, "an unusual function header");
        }
        let is_weak = |text: &[u8]| matches!(words(text).collect::<Vec<_>>()[..], [b"weak", name, ..] if name == self.text(token));
        if self.unit.pragmas.iter().any(|(_, text)| is_weak(text)) {
            return unreadable(node, "a weak definition, which another may replace");
        }
        let proc = self.define_proc(self.text(token), item);
        if matches!(self.linker.program.procs[proc].body, Body::Statements(_)) {
            return unreadable(node, "a second definition of the function");
        }
        self.bind_definition(self.text(token), proc, declared.ty.clone());
        self.declare_function(token, &declared, specifiers.is_static);
        self.function = Some(Function::new(proc, result.ir()));
        let body = required(node, "body")?;
        let params = self.scoped(node, |this| {
            let (params, skipped) = this.parameters(parameters, body)?;
            if is_variadic(parameters) {
                this.check_only_prints(body)?;
            }
            this.block_items(body, skipped)?;
            Ok(params)
        })?;
        let (locals, draft) = self.finish_function(body)?;
        let program = &mut self.linker.program;
        let root = program.add_statements(proc, None, draft);
        if let Some(jump) = program.jump_into_loop(root) {
            let line = program.stmts[jump].span.line;
            program.discard_statements(root);
            let token = node.tokens().find(|&at| self.unit.tokens[at].line == line).unwrap_or(token);
            return Err(Unreadable { token, cause: "a jump into the middle of a loop".into() });
        }
        let (directive_line, is_user_routine) = (self.line_above_item(node.start()), self.has_routine_pragma(node));
        let (line_below, outline) = (self.line_below_item(node), self.outline(body));
        let proc = &mut self.linker.program.procs[proc];
        (proc.line_below, proc.outline) = (line_below, outline.into());
        proc.directive_line = directive_line;
        (proc.body, proc.params, proc.locals) = (Body::Statements(root), params, locals);
        proc.result = (*result != CType::Void).then(|| result.ir());
        proc.is_user_routine |= is_user_routine;
        Ok(())
    }

    /// Declares the parameters, and counts the body's leading declarations that are K&R's.
    fn parameters(&mut self, list: Node<'a>, body: Node<'a>) -> Lowered<(Vec<VarId>, usize)> {
        let is_bare_name = |node: Node| {
            node.tokens().len() == 1
                && self.unit.tokens.is_word(node.start())
                && node.children().all(|ty| ty.kind() == "type_identifier")
        };
        let old_style: Vec<u32> = list.children().filter(|&child| is_bare_name(child)).map(Node::start).collect();
        // K&R declarations were moved behind the brace, so they come from before it.
        let brace = self.position(body.start());
        let moved: Vec<Node> = body.children().take_while(|child| self.position(child.start()) < brace).collect();
        let declarations = if old_style.is_empty() { list.children().collect() } else { moved.clone() };
        let mut params = Vec::new();
        for node in declarations {
            if node.kind() == "variadic_parameter" {
                continue;
            }
            let specifiers = self.specifiers(node)?;
            for declarator in node.fields("declarator") {
                let declared = self.declarator(Some(declarator), &specifiers)?;
                let Some(token) = declared.name else { return unreadable(node, "a parameter without a name") };
                params.push(self.add_parameter(token, declared));
            }
        }
        if old_style.is_empty() {
            return Ok((params, 0));
        }
        let in_order = old_style.into_iter().map(|token| {
            match self.scopes.last().and_then(|scope| scope.names.get(self.text(token))) {
                Some(Binding::Var(var, _)) => *var,
                // A K&R parameter without a declaration is an `int`.
                _ => {
                    let qualifiers = Qualifiers::default();
                    let int = Declared { name: None, ty: CType::INT, qualifiers, restricted: false, parameters: None };
                    self.add_parameter(token, int)
                }
            }
        });
        Ok((in_order.collect(), moved.len()))
    }

    fn add_parameter(&mut self, token: u32, declared: Declared) -> VarId {
        if let Some(function) = self.function.as_ref().filter(|_| declared.ty.element() == Some(&CType::Void)) {
            self.linker.program.procs[function.proc].puns_types = true;
        }
        let object = self.new_object(self.text(token), true);
        self.add_var(token, object, &Declared { ty: declared.ty.decayed(), ..declared }, true)
    }
}

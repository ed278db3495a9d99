//! The source's own text for members and elements that hold a pointer or a size.

use bstr::ByteSlice;

use super::Lowerer;
use super::expressions::Operand;
use super::types::CType;
use crate::front::c::lexer::Lexeme;
use crate::front::tree::Node;
use crate::ir::Type;

const MAX_TOKENS: usize = 24;
const OPERATORS: [&str; 9] = ["->", ".", "[", "]", "+", "-", "*", "(", ")"];

impl Lowerer<'_> {
    /// Gives a member or an element its path, if a directive may need that.
    pub(super) fn with_path(&mut self, mut operand: Operand, node: Node) -> Operand {
        let (Operand::Place(place, ty), Some(function)) = (&mut operand, &self.function) else { return operand };
        let is_fixed =
            place.subscripts.iter().all(|subscript| self.linker.program.constant_value(&subscript.index).is_some());
        let is_wanted = match ty.element() {
            Some(target) => place.ty == Type::Pointer && !matches!(target, CType::Function(_)),
            None => place.ty.is_integer() && is_fixed,
        };
        let text = is_wanted.then(|| self.path_text(node)).flatten();
        if let Some((var, _)) = text.and_then(|text| self.linker.program.path(function.proc, &text, place)) {
            self.linker.program.vars[var].element_size = ty.element().and_then(|element| self.size_of(element));
            self.linker.program.vars[var].row_element_size = self.row_element_size(ty);
            place.path = Some(var);
        }
        operand
    }

    fn path_text(&self, node: Node) -> Option<String> {
        let tokens = &self.unit.tokens;
        (node.tokens().len() <= MAX_TOKENS && tokens.is_word(node.start())).then_some(())?;
        let (mut text, mut at) = (String::new(), node.start());
        while at < node.end() {
            let (word, length) = match tokens[at].expansion {
                Some((number, length)) => (self.unit.macros[number as usize].name.as_str(), length.max(1)),
                None => (self.text(at).to_str().ok()?, 1),
            };
            let is_operand =
                tokens[at].expansion.is_some() || tokens.is_word(at) || tokens[at].lexeme == Lexeme::Number;
            // Without blanks, these would read as other tokens.
            let joins = text.ends_with(|c: char| c.is_alphanumeric() || c == '_') && is_operand
                || text.ends_with(['+', '-']) && !is_operand && word != "(";
            ((is_operand || OPERATORS.contains(&word)) && !joins).then_some(())?;
            text += word;
            at += length;
        }
        Some(text)
    }
}

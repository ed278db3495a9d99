//! The source's own text for members and elements that hold a pointer or a size.

use bstr::ByteSlice;

use super::Lowerer;
use super::expressions::Operand;
use super::types::{CType, Member};
use crate::front::c::lexer::Lexeme;
use crate::front::tree::Node;
use crate::ir::{Base, Expr, PathStep, Place, Type, VarId};

const MAX_SIZES: usize = 12;
const MAX_TOKENS: usize = 24;
const OPERATORS: [&str; 9] = ["->", ".", "[", "]", "+", "-", "*", "(", ")"];

impl<'a> Lowerer<'a> {
    /// Gives a member or an element its path, if a directive may need that.
    pub(super) fn with_path(&mut self, mut operand: Operand, node: Node<'a>) -> Operand {
        let Operand::Place(place, ty) = &mut operand else { return operand };
        let is_fixed =
            place.subscripts.iter().all(|subscript| self.linker.program.constant_value(&subscript.index).is_some());
        let is_wanted = match ty.element() {
            Some(target) => place.ty == Type::Pointer && !matches!(target, CType::Function(_)),
            None => place.ty.is_integer() && is_fixed,
        };
        if let Some(text) = self.path_text(node).filter(|_| is_wanted) {
            place.path = self.add_path(&text, place, ty, |this| this.steps_of(node));
        }
        operand
    }

    /// The same for `*p`, where that is a pointer.
    pub(super) fn with_pointee_path(&mut self, mut operand: Operand, pointer: Node) -> Operand {
        if let Operand::Place(place, ty @ CType::Pointer(_)) = &mut operand
            && let Some(text) = self.path_text(pointer).filter(|_| pointer.kind() == "identifier")
        {
            place.path = self
                .add_path(&format!("{text}[0]"), place, ty, |_| Some(vec![PathStep::Subscripts(vec![Expr::int(0)])]));
        }
        operand
    }

    /// Gives paths to the integer members of a record that a variable is or points to, as they may be the sizes of its arrays.
    pub(super) fn add_member_paths(&mut self, var: VarId, ty: &CType) {
        let own = self.var_place(var, ty);
        let (record, place, separator, way) = match (ty, ty.element()) {
            (CType::Record(record), _) => (*record, own, ".", None),
            (CType::Pointer(_), Some(CType::Record(record))) => (
                *record,
                Place::new(Base::Pointer(Expr::load(own)), Type::Aggregate),
                "->",
                Some(PathStep::Dereference),
            ),
            _ => return,
        };
        let is_size = |member: &&Member| matches!(member.ty.ir(), Type::Int { bytes: 4.., .. }) && !member.overlaps;
        let members: Vec<Member> =
            self.records[record].members.iter().filter(is_size).take(MAX_SIZES).cloned().collect();
        let unit = self.unit;
        for member in
            members.iter().filter(|member| !unit.macro_names.iter().any(|known| known.0.as_bytes() == member.name))
        {
            let text = format!("{}{separator}{}", self.linker.program.vars[var].name, member.name.as_bstr());
            let steps = way.clone().into_iter().chain([PathStep::Member(member.name.to_str_lossy().into_owned())]);
            self.add_path(&text, &self.member_of(place.clone(), member), &member.ty, |_| Some(steps.collect()));
        }
    }

    /// The path that a place has already.
    pub(super) fn path_of(&self, place: &Place) -> Option<VarId> {
        let program = &self.linker.program;
        let mut paths = program.procs[self.function.as_ref()?.proc].paths.iter().copied();
        paths.rfind(|&var| program.vars[var].path.as_ref().is_some_and(|path| path.place == *place))
    }

    fn add_path(
        &mut self,
        text: &str,
        place: &Place,
        ty: &CType,
        steps: impl FnOnce(&mut Self) -> Option<Vec<PathStep>>,
    ) -> Option<VarId> {
        let (proc, program) = (self.function.as_ref()?.proc, &self.linker.program);
        let var = match program.find_path(proc, text, place) {
            Some(known) => known,
            None if program.can_add_path(proc, place) => {
                let steps = steps(self)?;
                self.linker.program.add_path(proc, text, place, steps)?
            }
            None => return None,
        };
        self.linker.program.vars[var].element_size = ty.element().and_then(|element| self.size_of(element));
        self.linker.program.vars[var].row_element_size = self.row_element_size(ty);
        self.linker.program.vars[var].declared = self.data_type(ty);
        self.linker.program.vars[var].is_c = true;
        Some(var)
    }

    /// The steps from a variable to a member or an element. It lowers the subscripts again, so they must have no effects.
    fn steps_of(&mut self, node: Node<'a>) -> Option<Vec<PathStep>> {
        if !matches!(node.kind(), "field_expression" | "subscript_expression") {
            return Some(Vec::new());
        }
        let argument = node.field("argument")?;
        let mut steps = self.steps_of(argument)?;
        if let Some(index) = node.field("index") {
            let (index, _) = self.detached(|this| this.value(index)).ok()?;
            steps.push(PathStep::Subscripts(vec![index.expr]));
            return Some(steps);
        }
        if self.text(argument.end()) == b"->" {
            steps.push(PathStep::Dereference);
        }
        steps.push(PathStep::Member(self.text(node.field("field")?.start()).to_str_lossy().into_owned()));
        Some(steps)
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

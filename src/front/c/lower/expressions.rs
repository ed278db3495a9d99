//! Names, literals and the expressions that designate storage.

use bstr::ByteSlice;

use super::types::{CType, Member};
use super::{Binding, Lowered, Lowerer, literals, required, unreadable};
use crate::front::c::lexer::Lexeme;
use crate::front::tree::Node;
use crate::ir::{Anchor, Base, BinaryOp, Constant, Expr, ExprKind, Place, StmtKind, Subscript, Type, VarId};

const SIZE: Type = Type::Int { bytes: 8, signed: false };

#[derive(Clone)]
pub struct Value {
    pub expr: Expr,
    pub ty: CType,
}

impl Value {
    pub fn arithmetic(expr: Expr) -> Self {
        Self { ty: CType::Arithmetic(expr.ty), expr }
    }

    pub fn nothing() -> Self {
        Self { expr: Expr::new(ExprKind::Int(0), Type::INT), ty: CType::Void }
    }
}

pub enum Operand {
    Place(Place, CType),
    Value(Value),
}

impl Operand {
    fn into_value(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Place(place, ty @ CType::Array(..)) => {
                let anchor = place.anchor;
                Value { expr: Expr::address(place).at(anchor), ty: ty.decayed() }
            }
            Self::Place(place, ty) => Value { expr: Expr::load(place), ty },
        }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn value(&mut self, node: Node<'a>) -> Lowered<Value> {
        Ok(self.operand(node)?.into_value())
    }

    pub(super) fn place(&mut self, node: Node<'a>) -> Lowered<(Place, CType)> {
        match self.operand(node)? {
            Operand::Place(place, ty) => Ok((place, ty)),
            Operand::Value(_) => unreadable(node, "an assignment to something that is not storage"),
        }
    }

    fn operand(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let mut operand = match self.plain_operand(node)? {
            Operand::Value(value) => Operand::Value(self.with_macro_name(value, node)),
            place => place,
        };
        match &mut operand {
            _ if node.kind() == "parenthesized_expression" => {}
            Operand::Place(place, _) => place.anchor = self.anchor(node),
            Operand::Value(value) => value.expr.anchor = self.anchor(node),
        }
        Ok(operand)
    }

    fn plain_operand(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let value = match node.kind() {
            "identifier" | "number_literal" => return self.single_token(node),
            "parenthesized_expression" => match node.children().next() {
                Some(block) if block.kind() == "compound_statement" => self.statement_expression(block)?,
                Some(inner) => return self.operand(inner),
                None => return unreadable(node, "empty parentheses"),
            },
            "subscript_expression" => return self.subscript(node).map(|operand| self.with_path(operand, node)),
            "field_expression" => return self.member(node).map(|operand| self.with_path(operand, node)),
            "pointer_expression" => return self.pointer_operator(node),
            "compound_literal_expression" => return self.compound_literal(node),
            "string_literal" | "concatenated_string" => string_literal(),
            "sizeof_expression" | "alignof_expression" => self.size_operator(node)?,
            "cast_expression" => {
                let ty = self.type_name(required(node, "type")?)?;
                let value = self.value(required(node, "value")?)?;
                let is_pun = value.ty.element().is_some_and(|old| old.ir().may_hold_pointers())
                    && ty.element() != value.ty.element();
                if let Some(function) = self.function.as_ref().filter(|_| is_pun) {
                    self.linker.program.procs[function.proc].puns_types = true;
                }
                let aligned = if ty.ir() == Type::Pointer { self.aligned(&value.expr, node)? } else { None };
                Value { expr: aligned.unwrap_or_else(|| value.expr.converted(ty.ir())), ty }
            }
            "comma_expression" => {
                self.discard(required(node, "left")?)?;
                self.value(required(node, "right")?)?
            }
            "unary_expression" => self.unary(node)?,
            "binary_expression" if self.is_element_count(node) => {
                self.counts_elements = true;
                let count = self.binary(node);
                self.counts_elements = false;
                count?
            }
            "binary_expression" => self.binary(node)?,
            "conditional_expression" => self.conditional(node)?,
            "assignment_expression" | "update_expression" => self.assignment(node, true)?,
            "call_expression" => self.call(node, true)?,
            _ => return unreadable(node, format!("the expression at `{}`", self.text(node.start()).as_bstr())),
        };
        Ok(Operand::Value(value))
    }

    /// Lowers an expression for its side effects alone.
    pub(super) fn discard(&mut self, node: Node<'a>) -> Lowered<()> {
        match node.kind() {
            "comma_expression" => node.children().try_for_each(|part| self.discard(part)),
            "parenthesized_expression" if self.text(node.start() + 1) != b"{" => {
                node.children().try_for_each(|inner| self.discard(inner))
            }
            "assignment_expression" | "update_expression" => self.assignment(node, false).map(drop),
            "call_expression" => self.call(node, false).map(drop),
            _ => self.operand(node).map(drop),
        }
    }

    fn single_token(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let word = self.text(node.start());
        let literal = match self.unit.tokens[node.start()].lexeme {
            Lexeme::Number => literals::number(word),
            Lexeme::Character => Some(literals::character(word)),
            _ => None,
        };
        if let Some(&Binding::Function(proc, _)) = self.lookup(word) {
            self.note_use(proc);
        }
        Ok(match (literal, self.lookup(word)) {
            (Some(literal), _) => Operand::Value(Value::arithmetic(literal)),
            (_, Some(Binding::Var(var, ty))) => Operand::Place(self.var_place(*var, ty), ty.clone()),
            (_, Some(Binding::Enumerator(value))) => Operand::Value(Value::arithmetic(value.clone())),
            (_, Some(Binding::Function(proc, ty))) => Operand::Value(Value {
                expr: Expr::new(ExprKind::Procedure(*proc), Type::Pointer),
                ty: ty.clone().decayed(),
            }),
            _ if matches!(word, b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__") => {
                Operand::Value(string_literal())
            }
            _ => return unreadable(node, format!("`{}`", word.as_bstr())),
        })
    }

    pub(super) fn var_place(&self, var: VarId, ty: &CType) -> Place {
        Place {
            record: self.record_id(ty),
            size: self.constant_size(ty),
            volatile: self.volatile_vars.contains(&var),
            ..Place::new(Base::Var(var), ty.ir())
        }
    }

    /// A part of `place` that has the type `ty`.
    fn part(&self, place: Place, ty: &CType) -> Place {
        let (record, size) = (self.record_id(ty), self.constant_size(ty));
        Place { ty: ty.ir(), record, size, is_whole: false, anchor: Anchor::NONE, ..place }
    }

    /// The place `pointer[index]`.
    pub(super) fn element(&self, pointer: Value, index: Option<Expr>, node: Node) -> Lowered<(Place, CType)> {
        let Some(target) = pointer.ty.element().cloned() else {
            return unreadable(node, "a subscript on something that is not an array");
        };
        let mut place = self.part(Place::new(Base::Pointer(pointer.expr), target.ir()), &target);
        if let Some(index) = index {
            // GNU C steps through `void` by bytes.
            let stride = if target == CType::Void { Some(Expr::int(1)) } else { self.size_of(&target) };
            let Some(stride) = stride else { return unreadable(node, "arithmetic on a pointer to an incomplete type") };
            place.subscripts.push(Subscript { index, stride, extent: None });
        }
        Ok((place, target))
    }

    fn subscript(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let (array, index) = (self.operand(required(node, "argument")?)?, self.value(required(node, "index")?)?);
        let (place, ty) = match array {
            Operand::Place(mut place, CType::Array(element, extent)) => {
                let Some(stride) = self.size_of(&element) else {
                    return unreadable(node, "an array of an incomplete type");
                };
                // Old code runs past a trailing member declared `[1]`, so only real rows promise their bounds.
                let is_row = |extent: &Expr| {
                    !place.is_whole && self.linker.program.constant_value(extent).is_none_or(|value| value > 1)
                };
                let extent = extent.filter(is_row);
                place.subscripts.push(Subscript { index: index.expr, stride, extent });
                (self.part(place, &element), CType::clone(&element))
            }
            other if index.ty.element().is_some() => self.element(index, Some(other.into_value().expr), node)?,
            other => self.element(other.into_value(), Some(index.expr), node)?,
        };
        Ok(Operand::Place(place, ty))
    }

    fn member(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let (argument, name) = (required(node, "argument")?, self.text(required(node, "field")?.start()));
        let (place, ty) = match self.operand(argument)? {
            pointer if self.text(argument.end()) == b"->" => self.element(pointer.into_value(), None, node)?,
            Operand::Place(place, ty) => (place, ty),
            Operand::Value(value) => (self.stored(value.expr, &value.ty, node)?, value.ty),
        };
        let CType::Record(record) = ty else {
            return unreadable(node, "a member of something that is not a structure");
        };
        let Some(member) = self.records[record].members.iter().find(|member| member.name == name) else {
            return unreadable(node, format!("the member `{}`", name.as_bstr()));
        };
        if member.is_bit_field {
            return unreadable(node, format!("the bit-field `{}`", name.as_bstr()));
        }
        Ok(Operand::Place(self.member_of(place, member), member.ty.clone()))
    }

    pub(super) fn member_of(&self, mut place: Place, member: &Member) -> Place {
        // Whatever lies inside a union overlaps its other members, at any depth.
        place.in_union |= member.overlaps;
        place.offset = place.offset.saturating_add(member.offset);
        place.subscripts.extend(member.shift.clone().map(|index| Subscript {
            index,
            stride: Expr::int(1),
            extent: None,
        }));
        place.field = u32::try_from(member.offset).ok().filter(|_| !place.in_union && !holds_records(&member.ty));
        place.volatile |= member.volatile;
        self.part(place, &member.ty)
    }

    fn pointer_operator(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let operand = self.operand(required(node, "argument")?)?;
        if self.text(node.start()) == b"&" {
            return Ok(Operand::Value(match operand {
                Operand::Place(place, ty) => Value { expr: Expr::address(place), ty: CType::pointer(ty) },
                Operand::Value(function) => function,
            }));
        }
        let pointer = operand.into_value();
        if matches!(pointer.ty.element(), Some(CType::Function(_))) {
            return Ok(Operand::Value(pointer));
        }
        let (place, ty) = self.element(pointer, None, node)?;
        Ok(self.with_pointee_path(Operand::Place(place, ty), required(node, "argument")?))
    }

    fn compound_literal(&mut self, node: Node<'a>) -> Lowered<Operand> {
        if required(node, "type")?.tokens().any(|at| self.text(at) == b"static") {
            return unreadable(node, "a static compound literal");
        }
        let ty = self.type_name(required(node, "type")?)?;
        let place = self.temporary(&ty, node)?;
        self.initialize(place.clone(), &ty, required(node, "value")?, node)?;
        Ok(Operand::Place(place, ty))
    }

    fn size_operator(&mut self, node: Node<'a>) -> Lowered<Value> {
        let ty = match node.field("type") {
            Some(name) => self.type_name(name)?,
            None => match self.detached(|this| this.operand(required(node, "value")?))?.0 {
                Operand::Value(value) if value.expr.kind == ExprKind::Text => CType::Void,
                Operand::Place(_, ty) | Operand::Value(Value { ty, .. }) => ty,
            },
        };
        let line = (self.unit.tokens[node.start()].file, self.span(node.start()).line);
        let is_fixed = node.field("type").is_some() && self.unit.variants.fixed_sizes.contains(&line);
        let size = match node.kind() {
            "sizeof_expression" if is_fixed => self.size_of(&ty),
            "sizeof_expression" => self.asked_size(&ty),
            _ => Some(self.type_size(self.alignment(&ty))),
        };
        let size = size.filter(|_| !self.is_approximate(&ty));
        Ok(Value::arithmetic(size.map_or(Expr::unknown(SIZE), |size| size.converted(SIZE))))
    }

    /// Whether a node is `sizeof a / sizeof a[0]`, which no choice of a type changes.
    fn is_element_count(&self, node: Node) -> bool {
        let sized_name = |side: &'static str| {
            let value = node.field(side).filter(|side| side.kind() == "sizeof_expression")?.field("value")?;
            value.tokens().map(|at| self.text(at)).find(|token| !matches!(*token, b"(" | b"*"))
        };
        node.field("left").is_some_and(|left| self.text(left.end()) == b"/")
            && sized_name("left").is_some_and(|name| Some(name) == sized_name("right"))
    }

    /// A type's size, in which the bytes of its numbers and records can be told from other numbers.
    fn asked_size(&mut self, ty: &CType) -> Option<Expr> {
        match (ty, self.size_of(ty)?) {
            (CType::Array(element, Some(extent)), _) => {
                Some(Expr::binary(BinaryOp::Multiply, extent.clone(), self.asked_size(element)?, Type::LONG))
            }
            (CType::Arithmetic(_) | CType::Record(_), Expr { kind: ExprKind::Int(bytes), .. }) => {
                Some(self.type_size(bytes))
            }
            (_, size) => Some(size),
        }
    }

    fn type_size(&mut self, bytes: i64) -> Expr {
        let program = &mut self.linker.program;
        let unit = &program.units[self.unit_id];
        if self.counts_elements || unit.number_types.is_empty() && self.unit.variants.layouts.is_empty() {
            return Expr::int(bytes);
        }
        let known = unit.type_sizes.iter().copied().find(|&id| program.constants[id].value == bytes);
        let id = known.unwrap_or_else(|| {
            let fixed = Constant { ty: Type::LONG, configurable: false, ..Constant::new("sizeof", bytes) };
            let id = program.constants.push(Constant { definition: Some(Expr::int(bytes)), ..fixed });
            program.units[self.unit_id].type_sizes.push(id);
            id
        });
        Expr::new(ExprKind::Constant(id), Type::LONG)
    }

    pub(super) fn temporary(&mut self, ty: &CType, node: Node) -> Lowered<Place> {
        let object = self.new_object(b"", true);
        let var = self.new_var(node.start(), object, ty, true);
        self.emit(StmtKind::Declare(var), node)?;
        Ok(self.var_place(var, ty))
    }

    /// A temporary that holds `value` from here on.
    pub(super) fn stored(&mut self, value: Expr, ty: &CType, node: Node) -> Lowered<Place> {
        let place = self.temporary(ty, node)?;
        self.emit(StmtKind::Assign(Box::new(place.clone()), value), node)?;
        Ok(place)
    }

    /// An expression for the value that the arithmetic `value` has now.
    pub(super) fn captured(&mut self, value: Expr, node: Node) -> Lowered<Expr> {
        let ty = CType::Arithmetic(value.ty);
        self.stored(value, &ty, node).map(Expr::load)
    }
}

fn string_literal() -> Value {
    Value {
        expr: Expr::new(ExprKind::Text, Type::Pointer),
        ty: CType::pointer(CType::Arithmetic(Type::Int { bytes: 1, signed: true })),
    }
}

/// A member that holds records covers all of their fields.
fn holds_records(ty: &CType) -> bool {
    match ty {
        CType::Array(element, _) => holds_records(element),
        _ => matches!(ty, CType::Record(_)),
    }
}

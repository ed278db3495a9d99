//! Enumerations: their constants, and the integer type that GCC and Clang give them.

use super::{Binding, Lowered, Lowerer, required, unreadable};
use crate::front::c::tokens::nesting;
use crate::front::tree::Node;
use crate::ir::{BinaryOp, Constant, Expr, ExprKind, Type};

/// It is unsigned unless a value is negative, and wider than `int` only if it must be.
fn type_for(values: &[i64]) -> Type {
    let signed = values.iter().any(|&value| value < 0);
    let is_narrow = values.iter().all(|&value| Type::Int { bytes: 4, signed }.can_hold(value));
    Type::Int { bytes: if is_narrow { 4 } else { 8 }, signed }
}

impl<'a> Lowerer<'a> {
    /// Declares its constants, if it lists them. Its type is known only if all their values are.
    pub(super) fn enumeration(&mut self, node: Node<'a>) -> Lowered<Option<Type>> {
        if node.field("underlying_type").is_some() {
            return unreadable(node, "an enumeration with a type of its own");
        }
        let tag = node.field("name").map(|name| self.text(name.start()));
        let Some(body) = node.field("body") else {
            return Ok(tag.and_then(|tag| *self.scopes.iter().rev().find_map(|scope| scope.enumerations.get(tag))?));
        };
        let (mut next, mut members) = (Some(0), Vec::<(&[u8], Option<i64>, Expr)>::new());
        for enumerator in body.children() {
            let name = self.text(required(enumerator, "name")?.start());
            let (value, constant) = self.enumerator(enumerator, name, next, members.last().map(|member| &member.2))?;
            self.hide(enumerator.start());
            self.scope().names.insert(name, Binding::Enumerator(constant.clone()));
            members.push((name, value, constant));
            next = value.and_then(|value| value.checked_add(1));
        }
        let ty = members.iter().map(|member| member.1).collect::<Option<Vec<_>>>().map(|values| type_for(&values));
        // After the list, a constant that is too large for `int` has the enumeration's type.
        for (name, _, constant) in members.into_iter().filter(|member| member.2.ty != Type::INT) {
            let constant = ty.map_or(Expr::unknown(Type::LONG), |ty| constant.converted(ty));
            self.scope().names.insert(name, Binding::Enumerator(constant));
        }
        self.scope().enumerations.extend(tag.map(|tag| (tag, ty)));
        Ok(ty)
    }

    /// The token that closes the block around an enumeration's list, from a token in that list.
    fn end_of_block(&self, token: u32) -> u32 {
        let mut depth = 2;
        let closes = |&at: &u32| {
            depth += nesting(self.text(at));
            depth <= 0
        };
        (token..self.item.end).find(closes).unwrap_or(token)
    }

    /// Its value, and what its name stands for within the list.
    fn enumerator(
        &mut self,
        node: Node<'a>,
        name: &[u8],
        next: Option<i64>,
        previous: Option<&Expr>,
    ) -> Lowered<(Option<i64>, Expr)> {
        let given = node.field("value").map(|value| self.value(value)).transpose()?.map(|value| value.expr);
        let follows = previous.filter(|previous| matches!(previous.kind, ExprKind::Constant(_)));
        let successor = |previous: &Expr| Expr::binary(BinaryOp::Add, previous.clone(), Expr::int(1), previous.ty);
        let given = given.or(follows.map(successor));
        let value = given.as_ref().map_or(next, |given| self.linker.program.constant_value(given));
        let ty = match value {
            Some(value) if !Type::INT.can_hold(value) => given.as_ref().map_or(type_for(&[value]), |given| given.ty),
            _ => Type::INT,
        };
        let kind = match (value, given) {
            (Some(value), Some(given)) if !self.in_system_header => {
                let new = Constant { definition: Some(given), ..Constant::new(String::from_utf8_lossy(name), value) };
                let constant = self.linker.program.constant(new);
                let scope_end =
                    if self.scopes.len() == 1 { u32::MAX } else { self.position(self.end_of_block(node.end())) };
                let visible = self.position(node.end())..scope_end;
                self.linker.program.units[self.unit_id].constants.push((constant, visible));
                ExprKind::Constant(constant)
            }
            (Some(_), Some(given)) => given.converted(ty).kind,
            _ => value.map_or(ExprKind::Unknown(Vec::new()), ExprKind::Int),
        };
        Ok((value, Expr::new(kind, ty)))
    }
}

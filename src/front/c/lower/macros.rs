//! Integer macros as named constants.
//!
//! One that is computed from others keeps that relation, unless an `#if` chooses its body. Where a name is lost, as in
//! `2*N` after `#define N 10+1`, a build with another value must stop.

use rustc_hash::FxHashSet;

use super::expressions::Value;
use super::{Lowerer, literals};
use crate::front::c::preprocess::{Macro, is_one_operand};
use crate::front::tree::Node;
use crate::ir::{Constant, ConstantId, Expr, ExprKind, Type};

impl Lowerer<'_> {
    /// An expression that is all of an integer macro's expansion becomes the constant of that name.
    pub(super) fn with_macro_name(&mut self, value: Value, node: Node) -> Value {
        let expansion =
            self.unit.tokens[node.start()].expansion.filter(|&(_, length)| node.tokens().len() == length as usize);
        let Some(((number, _), known)) = expansion.zip(self.linker.program.constant_value(&value.expr)) else {
            return value;
        };
        let ty = value.expr.ty;
        let constant = self.macro_constant(number, known, value.expr);
        if ty != Type::INT {
            self.linker.program.constants[constant].ty = ty;
        }
        self.named_expansions.insert(node.start());
        Value::arithmetic(Expr::new(ExprKind::Constant(constant), ty))
    }

    fn macro_constant(&mut self, number: u32, value: i64, expansion: Expr) -> ConstantId {
        let own = &self.unit.macros[number as usize];
        let is_chosen = self.unit.variants.chosen.contains(own.name.as_bytes());
        match own.alias {
            Some(alias) if !is_chosen => self.macro_constant(alias, value, expansion),
            _ => {
                let definition = (!is_chosen).then_some(expansion);
                let constant = self.linker.program.constant(Constant { definition, ..constant_of(own, value) });
                self.macro_constants.insert((number, constant));
                constant
            }
        }
    }

    pub(super) fn record_macros(&mut self) {
        let (unit, program) = (self.unit, &mut self.linker.program);
        for (number, own) in unit.macros.iter().enumerate() {
            if let Some(value) = literals::macro_value(&own.body) {
                self.macro_constants.insert((number as u32, program.constant(constant_of(own, value))));
            }
        }
        let own_unit = &mut program.units[self.unit_id];
        own_unit.hidden.extend(unit.macro_names.iter().map(|(name, start)| (name.clone(), *start..u32::MAX)));
        let visible =
            |&(number, constant): &(u32, ConstantId)| (constant, unit.macros[number as usize].visible.clone());
        own_unit.constants.extend(self.macro_constants.iter().map(visible));

        let unnamed = (0..unit.tokens.count()).filter(|at| !self.named_expansions.contains(at));
        let unnamed: FxHashSet<u32> = unnamed.filter_map(|at| Some(unit.tokens[at].expansion?.0)).collect();
        let split =
            unit.macros.iter().zip(0..).filter(|(own, number)| unnamed.contains(number) && !binds_whole(&own.body));
        let lost =
            split.map(|(own, _)| (&own.name, &own.body)).chain(unit.unmarked.iter().map(|(name, body)| (name, body)));
        for (name, body) in lost {
            if let Some(value) = literals::macro_value(&[b"(", &body[..], b")"].concat()) {
                own_unit.unread_builds.push(format!("({name}) != {value}"));
            }
        }
    }
}

fn binds_whole(body: &[u8]) -> bool {
    is_one_operand(body) || literals::macro_value(body).is_some()
}

fn constant_of(own: &Macro, value: i64) -> Constant {
    let name = if binds_whole(&own.body) { own.name.clone() } else { format!("({})", own.name) };
    Constant { is_macro: true, ..Constant::new(name, value) }
}

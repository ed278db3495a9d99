//! Expressions, and what a name in one stands for.

use super::views::View;
use super::{Lowered, Lowerer};
use crate::front::MAX_DEPTH;
use crate::front::fortran::symbols::{Kind, Role, ScopeId, SymbolId};
use crate::front::fortran::syntax::{Argument, Attributes, Part, Term};
use crate::front::fortran::text::Bytes;
use crate::ir::{BinaryOp, Constant, ConstantId, Expr, ExprKind, Type};

/// A scalar, or an array's element at the open statement's indices.
#[derive(Clone, Debug)]
pub struct Value {
    pub expr: Expr,
    pub kind: Kind,
    pub shape: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Stored(View),
    Computed(Value),
    /// A pointer to a procedure.
    Procedure(Expr),
}

/// How deep the definition of a real constant is followed.
const MAX_DEFINITIONS: u32 = 10;

impl Value {
    pub fn scalar(expr: Expr, kind: Kind) -> Self {
        Self { expr, kind, shape: Vec::new() }
    }

    /// Its element converted to a type. Only numbers convert in a way that the analyses can follow.
    pub fn as_type(&self, ty: Type) -> Expr {
        let is_number = |ty: Type| !ty.may_hold_pointers();
        match self.expr.ty {
            own if own == ty || is_number(own) && is_number(ty) && (own == Type::Bool) == (ty == Type::Bool) => {
                self.expr.clone().converted(ty)
            }
            // A value of unknown type may be a record with pointers.
            _ if self.kind == Kind::Unknown && ty == Type::Aggregate => {
                Expr::new(ExprKind::Unknown(vec![self.expr.clone(), unknown_pointer()]), ty)
            }
            _ => Expr::new(ExprKind::Unknown(vec![self.expr.clone()]), ty),
        }
    }
}

impl Operand {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Stored(View { kind, .. }) | Self::Computed(Value { kind, .. }) => *kind,
            Self::Procedure(_) => Kind::Unknown,
        }
    }

    pub fn shape(&self) -> Vec<Expr> {
        match self {
            Self::Stored(view) => view.shape(),
            Self::Computed(value) => value.shape.clone(),
            Self::Procedure(_) => Vec::new(),
        }
    }
}

/// A pointer to anything that unknown code can reach.
pub fn unknown_pointer() -> Expr {
    Expr::unknown(Type::LONG).converted(Type::Pointer)
}

/// An operation on bounds or extents, folded where a side is a literal.
fn arithmetic(op: BinaryOp, a: Expr, b: Expr) -> Expr {
    if let (&ExprKind::Int(x), &ExprKind::Int(y)) = (&a.kind, &b.kind)
        && let Some(value) = op.apply(x, y)
    {
        return Expr::int(value);
    }
    match (op, &a.kind, &b.kind) {
        (BinaryOp::Add, ExprKind::Int(0), _)
        | (BinaryOp::Multiply, ExprKind::Int(1), _)
        | (BinaryOp::Multiply, _, ExprKind::Int(0)) => b,
        (BinaryOp::Add | BinaryOp::Subtract, _, ExprKind::Int(0))
        | (BinaryOp::Multiply, _, ExprKind::Int(1))
        | (BinaryOp::Multiply, ExprKind::Int(0), _) => a,
        _ => Expr::binary(op, a, b, Type::LONG),
    }
}

pub fn sum(a: Expr, b: Expr) -> Expr {
    arithmetic(BinaryOp::Add, a, b)
}

pub fn difference(a: Expr, b: Expr) -> Expr {
    arithmetic(BinaryOp::Subtract, a, b)
}

pub fn product(a: Expr, b: Expr) -> Expr {
    arithmetic(BinaryOp::Multiply, a, b)
}

/// A bound or an extent in another integer type. The language has it fit, so nothing wraps.
pub fn retyped(value: Expr, ty: Type) -> Expr {
    match value.kind {
        ExprKind::Convert(inner) if inner.ty == ty => *inner,
        kind => Expr::new(kind, ty),
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn value(&mut self, term: &'a Term) -> Lowered<Value> {
        let operand = self.operand(term)?;
        Ok(self.value_of(operand))
    }

    pub(super) fn value_of(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Stored(view) => {
                if self.owns_storage(&view) && self.copy_out(&view) {
                    return Value { shape: view.shape(), ..self.opaque(view.kind) };
                }
                Value { expr: Expr::load(self.current_element(&view)), kind: view.kind, shape: view.shape() }
            }
            Operand::Computed(value) => value,
            Operand::Procedure(pointer) => Value::scalar(pointer, Kind::Unknown),
        }
    }

    /// A scalar of some type. An array in its place is read, and gives a value that nothing is known of.
    pub(super) fn scalar(&mut self, term: &'a Term, ty: Type) -> Lowered<Expr> {
        let value = self.value(term)?;
        let kind = value.kind;
        Ok(if value.shape.is_empty() { value } else { self.summary(vec![value], kind)? }.as_type(ty))
    }

    pub(super) fn integer(&mut self, term: &'a Term) -> Lowered<Expr> {
        self.scalar(term, Type::LONG)
    }

    /// A new value that equals no other.
    pub(super) fn opaque(&mut self, kind: Kind) -> Value {
        let ty = if matches!(kind, Kind::Character(_) | Kind::Unknown) { Type::DOUBLE } else { kind.ir() };
        let place = self.temporary(ty);
        if self.holds_pointers(kind) {
            self.assign(place.clone(), Expr::new(ExprKind::Unknown(vec![unknown_pointer()]), ty));
        }
        Value::scalar(Expr::load(place), kind)
    }

    pub(super) fn operand(&mut self, term: &'a Term) -> Lowered<Operand> {
        self.operand_at(term, &None)
    }

    /// The same where the syntax around a term has its bytes. A literal has none of its own.
    pub(super) fn operand_at(&mut self, term: &'a Term, bytes: &Bytes) -> Lowered<Operand> {
        let anchor = self.anchor(match term {
            Term::Path(parts) => parts.last().map_or(bytes, |last| &last.bytes),
            Term::Operation(.., own) => own,
            _ => bytes,
        });
        let mut operand = self.plain_operand(term)?;
        match &mut operand {
            _ if matches!(term, Term::Parentheses(_)) && anchor.bytes().is_none() => {}
            Operand::Stored(view) => view.place.anchor = anchor,
            Operand::Computed(Value { expr, .. }) | Operand::Procedure(expr) => expr.anchor = anchor,
        }
        Ok(operand)
    }

    fn plain_operand(&mut self, term: &'a Term) -> Lowered<Operand> {
        let literal = |this: &mut Self, kind: ExprKind| match this.symbols.literal_kind(this.scope, term) {
            Kind::Unknown => this.opaque(Kind::Unknown),
            known => Value::scalar(Expr::new(kind, known.ir()), known),
        };
        Ok(Operand::Computed(match term {
            Term::Int(value, _) => literal(self, ExprKind::Int(*value)),
            Term::Real { value, .. } => literal(self, ExprKind::Real(*value)),
            Term::Logical(value) => literal(self, ExprKind::Int((*value).into())),
            Term::Complex(parts) => {
                let parts = vec![self.value(&parts[0])?.expr, self.value(&parts[1])?.expr];
                literal(self, ExprKind::Unknown(parts))
            }
            Term::Text => Value::scalar(Expr::new(ExprKind::Text, Type::Pointer), Kind::Character(None)),
            Term::Macro(number, body) => match self.symbols.evaluate(self.scope, body) {
                Some(value) => {
                    let constant = self.macro_constant(&self.file_of(self.scope).macros.integers[*number].name, value);
                    Value::scalar(
                        Expr::new(ExprKind::Constant(constant), self.symbols.integer().ir()),
                        self.symbols.integer(),
                    )
                }
                None => self.value(body)?,
            },
            Term::Path(parts) => return self.path(parts),
            Term::Parentheses(inner) => self.value(inner)?,
            Term::Sized(inner, lengths) => {
                lengths.iter().try_for_each(|length| self.consume_term(length))?;
                self.value(inner)?
            }
            Term::Operation(operator, sides, _)
                if operator == "<=" && sides.iter().all(|side| self.is_address(side)) =>
            {
                self.address_order(sides)?
            }
            Term::Operation(operator, operands, _) => self.operation(operator, operands)?,
            Term::Constructor(items) => self.constructor(items)?,
            Term::Star => Value::scalar(Expr::int(0), Kind::Integer(8)),
            Term::Label(_) => {
                self.host_only("ASSIGN or an alternate return");
                Value::scalar(Expr::unknown(Type::LONG), Kind::Integer(8))
            }
            Term::ImpliedDo(..) | Term::Triplet(_) => return self.unreadable("a range where a value should be"),
        }))
    }

    pub(super) fn macro_constant(&mut self, name: &str, value: i64) -> ConstantId {
        self.program.constant(Constant { is_macro: true, ..Constant::new(name, value) })
    }

    pub(super) fn path(&mut self, parts: &'a [Part]) -> Lowered<Operand> {
        let Part { name, lists, .. } = &parts[0];
        if let Some(bound) = self.binding(name) {
            return match bound.clone() {
                Operand::Stored(view) => {
                    self.uses_binding(self.body.associated_at.unwrap_or(0), "an ASSOCIATE name from outside the loop");
                    self.select(view, parts)
                }
                Operand::Computed(value) if value.kind == Kind::Unknown => self.undeclared_use(name, None, parts),
                value if lists.is_empty() && parts.len() == 1 => Ok(value),
                _ => self.unreadable(format!("a part of `{name}`")),
            };
        }
        self.seen.library_holds_addresses |= name == "mpi_bottom";
        let found = self.symbols.find(self.scope, name);
        let is_applied = |this: &Self, id: SymbolId| {
            let is_substring =
                matches!(lists.first().map(Vec::as_slice), Some([Argument { value: Term::Triplet(_), .. }]));
            !lists.is_empty() && this.symbols[id].dimensions.is_empty() && !is_substring
        };
        let id = match found.map(|id| (id, self.symbols[id].role.clone())) {
            Some((id, Role::Data)) if !is_applied(self, id) => id,
            Some((id, Role::StatementFunction(dummies, body))) if !lists.is_empty() => {
                return self.statement_function(id, dummies, body, &lists[0]).map(Operand::Computed);
            }
            Some((id, Role::Procedure(_) | Role::External(_) | Role::Intrinsic)) if lists.is_empty() => {
                return self.procedure_pointer(id).map(Operand::Procedure);
            }
            _ if !lists.is_empty() => return self.reference(found, parts, false),
            None if !self.symbols.may_be_absent(self.scope, name) => self.implicit_variable(name),
            _ => return self.undeclared_use(name, None, parts),
        };
        if self.symbols[id].attributes.has(Attributes::PARAMETER)
            && self.symbols[id].dimensions.is_empty()
            && parts.len() == 1
        {
            lists.iter().flatten().try_for_each(|substring| self.consume_term(&substring.value))?;
            return self.parameter(id).map(Operand::Computed);
        }
        let view = self.variable(id, name)?;
        let is_folded = self.symbols[id].attributes.has(Attributes::PARAMETER)
            && parts.len() == 1
            && lists
                .first()
                .is_some_and(|list| list.iter().all(|index| self.symbols.evaluate(self.scope, &index.value).is_some()));
        // The compiler puts such an element's value in its place, so the array is not needed.
        if is_folded { Ok(Operand::Computed(self.opaque(view.kind))) } else { self.select(view, parts) }
    }

    /// Declares a name by its use. It belongs to the procedure, even if a BLOCK uses it first.
    pub(super) fn implicit_variable(&mut self, name: &'a str) -> SymbolId {
        let routine = self.symbols.scopes[self.scope].routine;
        self.symbols.implicit_local(routine.map_or(self.scope, |routine| self.symbols.routines[routine].scope), name)
    }

    pub(super) fn parameter(&mut self, id: SymbolId) -> Lowered<Value> {
        let (symbol, kind) = (&self.symbols[id], self.symbols.kind_of(id));
        let expr = match (symbol.value, self.switch(id), kind) {
            (Some((value, _)), ..) => Expr::new(ExprKind::Constant(self.integer_parameter(id, value)), kind.ir()),
            (_, Some(is_on), _) => {
                let name = self.spelling(symbol.name, id);
                let number = self.program.constant(Constant::new(number_of_switch(name), is_on.into()));
                Expr::binary(
                    BinaryOp::Greater,
                    Expr::new(ExprKind::Constant(number), Type::INT),
                    Expr::int(0),
                    Type::Bool,
                )
            }
            (_, _, Kind::Character(_)) => Expr::new(ExprKind::Text, Type::Pointer),
            // No proof follows its value, but two different constants must not look alike. An estimate may use it.
            _ => {
                let value = symbol.initial.and_then(|term| self.roughly(term, symbol.scope, MAX_DEFINITIONS));
                let parts = [Expr::int(id.0.into())]
                    .into_iter()
                    .chain(value.map(|value| Expr::new(ExprKind::Real(value), Type::DOUBLE)));
                Expr::new(ExprKind::Unknown(parts.collect()), kind.ir())
            }
        };
        Ok(Value::scalar(expr, kind))
    }

    /// The value of plain arithmetic on constants, without regard to kinds.
    fn roughly(&self, term: &Term, scope: ScopeId, depth: u32) -> Option<f64> {
        let of = |term: &Term| self.roughly(term, scope, depth.checked_sub(1)?);
        let value = match term {
            Term::Int(value, _) => *value as f64,
            Term::Real { value, .. } => *value,
            Term::Macro(_, inner) | Term::Parentheses(inner) => of(inner)?,
            Term::Operation(operator, operands, _) => match (operator.as_str(), &operands[..]) {
                ("-", [only]) => -of(only)?,
                ("+", [a, b]) => of(a)? + of(b)?,
                ("-", [a, b]) => of(a)? - of(b)?,
                ("*", [a, b]) => of(a)? * of(b)?,
                ("/", [a, b]) => of(a)? / of(b)?,
                ("**", [a, b]) => of(a)?.powf(of(b)?),
                _ => return None,
            },
            _ => {
                let symbol = &self.symbols[self.symbols.find(scope, term.as_name()?)?];
                match symbol.value {
                    Some((value, _)) => value as f64,
                    None => self.roughly(symbol.initial?, symbol.scope, depth.checked_sub(1)?)?,
                }
            }
        };
        value.is_finite().then_some(value)
    }

    /// The value of a logical PARAMETER that the user switches on or off.
    pub(super) fn switch(&self, id: SymbolId) -> Option<bool> {
        let symbol = &self.symbols[id];
        let is_constant = symbol.attributes.has(Attributes::PARAMETER) && symbol.dimensions.is_empty();
        if let Some(Term::Logical(is_on)) = symbol.initial.filter(|_| is_constant) { Some(*is_on) } else { None }
    }

    /// Its definition keeps the relation to the constants and macros in it, which another build may change.
    fn integer_parameter(&mut self, id: SymbolId, value: i64) -> ConstantId {
        if let Some(&known) = self.constants.get(&id) {
            return known;
        }
        let (symbol, ty) = (&self.symbols[id], self.symbols.kind_of(id).ir());
        let (scope, initial) = (symbol.scope, symbol.initial);
        let name = self.file_of(scope).spelling(symbol.name).unwrap_or(symbol.name);
        let is_arithmetic = |term: &&Term| self.body.inlined < MAX_DEPTH && self.symbols.is_arithmetic(scope, term);
        let definition = initial.filter(is_arithmetic).and_then(|term| {
            self.body.inlined += 1;
            self.within(scope, |this| this.scalar(term, ty)).ok()
        });
        let constant = self.program.constant(Constant { definition, ..Constant::new(name, value) });
        self.constants.insert(id, constant);
        constant
    }

    fn statement_function(
        &mut self,
        id: SymbolId,
        dummies: &'a [Argument],
        body: &'a Term,
        actuals: &'a [Argument],
    ) -> Lowered<Value> {
        self.body.inlined += 1;
        if self.body.inlined > MAX_DEPTH / 4 || dummies.len() != actuals.len() {
            return self.unreadable(format!("this use of the statement function `{}`", self.symbols[id].name));
        }
        let (scope, kind, mut bindings) = (self.symbols[id].scope, self.symbols.kind_of(id), Vec::new());
        for (name, actual) in dummies.iter().filter_map(|dummy| dummy.value.as_name()).zip(actuals) {
            let value = self.value(&actual.value)?;
            let value = if value.expr.ty.may_hold_pointers() {
                value
            } else {
                Value::scalar(self.pinned(value.expr), value.kind)
            };
            bindings.push((name, Operand::Computed(value)));
        }
        self.within(scope, |this| {
            this.body.bindings = bindings;
            Ok(Value::scalar(this.scalar(body, kind.ir())?, kind))
        })
    }
}

/// Proofs and their tests know only integers.
pub(super) fn number_of_switch(name: &str) -> String {
    format!("merge(1,0,{name})")
}

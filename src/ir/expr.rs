//! Expressions without side effects, and the places that they read.

use super::{Anchor, ConstantId, ProcId, Program, RecordId, Routine, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int {
        bytes: u8,
        signed: bool,
    },
    Real {
        bytes: u8,
    },
    /// `bytes` counts both parts.
    Complex {
        bytes: u8,
    },
    Pointer,
    /// An array or a record, taken whole.
    Aggregate,
}

impl Type {
    pub const INT: Self = Self::Int { bytes: 4, signed: true };
    pub const LONG: Self = Self::Int { bytes: 8, signed: true };
    pub const DOUBLE: Self = Self::Real { bytes: 8 };

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Bool | Self::Int { .. })
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Self::Real { .. } | Self::Complex { .. })
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Int { signed: false, .. })
    }

    /// Whether the value analysis follows values of this type.
    pub fn is_tracked(self) -> bool {
        self.is_integer() || self == Self::Pointer
    }

    pub fn may_hold_pointers(self) -> bool {
        matches!(self, Self::Pointer | Self::Aggregate)
    }

    /// Wider than a GPU's arithmetic.
    pub fn is_extended(self) -> bool {
        matches!(self, Self::Real { bytes: 9.. } | Self::Complex { bytes: 17.. } | Self::Int { bytes: 9.., .. })
    }

    pub fn size(self) -> Option<i64> {
        match self {
            Self::Bool => Some(1),
            Self::Int { bytes, .. } | Self::Real { bytes } | Self::Complex { bytes } => Some(bytes.into()),
            Self::Pointer => Some(8),
            Self::Aggregate => None,
        }
    }

    /// The least and greatest value of an integer type, as far as `i64` reaches.
    pub fn range(self) -> (i64, i64) {
        match self {
            Self::Bool => (0, 1),
            Self::Int { bytes: bytes @ ..8, signed: true } => (-(1 << (8 * bytes - 1)), (1 << (8 * bytes - 1)) - 1),
            Self::Int { bytes: bytes @ ..8, signed: false } => (0, (1 << (8 * bytes)) - 1),
            Self::Int { signed: false, .. } => (0, i64::MAX),
            _ => (i64::MIN, i64::MAX),
        }
    }

    pub fn can_hold(self, value: i64) -> bool {
        (self.range().0..=self.range().1).contains(&value)
    }

    /// Whether every value of the integer type `other` is one of this type.
    pub fn holds_all_of(self, other: Self) -> bool {
        let ((low, high), (other_low, other_high)) = (self.range(), other.range());
        self.is_integer() && other.is_integer() && low <= other_low && other_high <= high
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    /// The right side runs only if the left is true.
    And,
    /// The right side runs only if the left is false.
    Or,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

impl BinaryOp {
    /// The comparison with its sides exchanged; `None` for other operators.
    pub fn mirrored(self) -> Option<Self> {
        Some(match self {
            Self::Less => Self::Greater,
            Self::LessEqual => Self::GreaterEqual,
            Self::Greater => Self::Less,
            Self::GreaterEqual => Self::LessEqual,
            Self::Equal | Self::NotEqual => self,
            _ => return None,
        })
    }

    /// The result on mathematical integers, if it fits.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
            Self::ShiftLeft => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?),
            Self::ShiftRight => a.checked_shr(b.try_into().ok()?),
            Self::BitAnd => Some(a & b),
            Self::BitOr => Some(a | b),
            Self::BitXor => Some(a ^ b),
            Self::And => Some((a != 0 && b != 0).into()),
            Self::Or => Some((a != 0 || b != 0).into()),
            Self::Less => Some((a < b).into()),
            Self::LessEqual => Some((a <= b).into()),
            Self::Greater => Some((a > b).into()),
            Self::GreaterEqual => Some((a >= b).into()),
            Self::Equal => Some((a == b).into()),
            Self::NotEqual => Some((a != b).into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// The text whose value it is. A conversion that the source leaves implicit has that of its operand.
    pub anchor: Anchor,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Int(i64),
    Real(f64),
    Constant(ConstantId),
    /// The address of a string literal.
    Text,
    Load(Box<Place>),
    Address(Box<Place>),
    Procedure(ProcId),
    /// What a parameter held when the latest call returned.
    Output(VarId),
    Unary(UnaryOp, Box<Expr>),
    /// Both sides have one type, except in shifts and logical operators.
    Binary(BinaryOp, Box<[Expr; 2]>),
    Convert(Box<Expr>),
    /// A condition, the value if it holds, and the value if not.
    Select(Box<[Expr; 3]>),
    /// A library function of its arguments alone.
    Intrinsic(&'static Routine, Vec<Expr>),
    /// A value that is made from these in a way that no analysis follows.
    Unknown(Vec<Expr>),
}

/// Storage at `base + offset + sum(index * stride)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub base: Base,
    pub subscripts: Vec<Subscript>,
    pub offset: i64,
    /// Tells a record's members apart. `None` may overlap any of them.
    pub field: Option<u32>,
    /// Whether the path to it leads through members that share storage.
    pub in_union: bool,
    pub ty: Type,
    /// Its type, if it is one record in C.
    pub record: Option<RecordId>,
    /// The bytes that an access covers.
    pub size: Option<i64>,
    /// Whether this is all of the variable `base`, with its declared type.
    pub is_whole: bool,
    pub volatile: bool,
    /// The name by which a directive can refer to it, if it is not a variable.
    pub path: Option<VarId>,
    /// The text that designates it, or the array section that it is an element of.
    pub anchor: Anchor,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    Var(VarId),
    Pointer(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subscript {
    pub index: Expr,
    pub stride: Expr,
    /// The language's promise that `0 <= index < extent`.
    pub extent: Option<Expr>,
}

impl Place {
    pub fn new(base: Base, ty: Type) -> Self {
        let is_whole = matches!(base, Base::Var(_));
        Self {
            base,
            subscripts: Vec::new(),
            offset: 0,
            field: None,
            in_union: false,
            ty,
            record: None,
            size: ty.size(),
            is_whole,
            volatile: false,
            path: None,
            anchor: Anchor::NONE,
        }
    }

    pub fn base_var(&self) -> Option<VarId> {
        if let Base::Var(var) = self.base { Some(var) } else { None }
    }

    /// The scalar variable that this place is.
    pub fn as_scalar(&self) -> Option<VarId> {
        self.base_var().filter(|_| self.is_whole && self.ty != Type::Aggregate)
    }

    /// The variable that a reader would name for this access: the array, or the pointer to it.
    pub fn named_var(&self) -> Option<VarId> {
        match &self.base {
            Base::Var(var) => Some(*var),
            Base::Pointer(pointer) => match &pointer.unconverted().kind {
                ExprKind::Load(place) | ExprKind::Address(place) => place.named_var(),
                _ => None,
            },
        }
    }

    /// The expressions that finding the place evaluates.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let pointer = if let Base::Pointer(pointer) = &self.base { Some(pointer) } else { None };
        pointer.into_iter().chain(self.subscripts.iter().map(|subscript| &subscript.index))
    }
}

impl Expr {
    pub fn as_procedure(&self) -> Option<ProcId> {
        if let ExprKind::Procedure(proc) = self.unconverted().kind { Some(proc) } else { None }
    }

    pub fn new(kind: ExprKind, ty: Type) -> Self {
        Self { kind, ty, anchor: Anchor::NONE }
    }

    pub fn at(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    pub fn int(value: i64) -> Self {
        Self::new(ExprKind::Int(value), Type::LONG)
    }

    pub fn unknown(ty: Type) -> Self {
        Self::new(ExprKind::Unknown(Vec::new()), ty)
    }

    pub fn load(place: Place) -> Self {
        Self { ty: place.ty, anchor: place.anchor, kind: ExprKind::Load(Box::new(place)) }
    }

    pub fn address(place: Place) -> Self {
        Self::new(ExprKind::Address(Box::new(place)), Type::Pointer)
    }

    pub fn unary(op: UnaryOp, operand: Self, ty: Type) -> Self {
        Self::new(ExprKind::Unary(op, Box::new(operand)), ty)
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self, ty: Type) -> Self {
        Self::new(ExprKind::Binary(op, Box::new([left, right])), ty)
    }

    pub fn converted(self, ty: Type) -> Self {
        match self.kind {
            _ if self.ty == ty => self,
            ExprKind::Int(value) if ty.is_integer() && ty.can_hold(value) => Self { ty, ..self },
            _ => Self { ty, anchor: self.anchor, kind: ExprKind::Convert(Box::new(self)) },
        }
    }

    pub fn unconverted(&self) -> &Self {
        if let ExprKind::Convert(inner) = &self.kind { inner.unconverted() } else { self }
    }

    /// The scalar variable that this expression reads, if that is all it does.
    pub fn as_scalar(&self) -> Option<VarId> {
        if let ExprKind::Load(place) = &self.kind { place.as_scalar() } else { None }
    }

    pub fn for_each_operand<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        match &self.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Constant(_) | ExprKind::Text => {}
            ExprKind::Procedure(_) | ExprKind::Output(_) => {}
            ExprKind::Load(place) | ExprKind::Address(place) => place.operands().for_each(visit),
            ExprKind::Unary(_, operand) | ExprKind::Convert(operand) => visit(operand),
            ExprKind::Binary(_, operands) => operands.iter().for_each(visit),
            ExprKind::Select(operands) => operands.iter().for_each(visit),
            ExprKind::Intrinsic(_, operands) | ExprKind::Unknown(operands) => operands.iter().for_each(visit),
        }
    }

    /// Visits this expression and all inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        self.for_each_operand(&mut |operand| operand.walk(visit));
    }

    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found |= test(expr));
        found
    }
}

impl Program {
    /// The value of an integer constant expression in the analysed build.
    pub fn constant_value(&self, expr: &Expr) -> Option<i64> {
        let value = match &expr.kind {
            ExprKind::Int(value) => *value,
            ExprKind::Constant(constant) => self.constants[*constant].value,
            ExprKind::Convert(inner) => self.constant_value(inner)?,
            ExprKind::Unary(UnaryOp::Negate, inner) => self.constant_value(inner)?.checked_neg()?,
            ExprKind::Unary(UnaryOp::Not, inner) => (self.constant_value(inner)? == 0).into(),
            ExprKind::Unary(UnaryOp::Complement, inner) => !self.constant_value(inner)?,
            ExprKind::Binary(op, sides) => {
                op.apply(self.constant_value(&sides[0])?, self.constant_value(&sides[1])?)?
            }
            ExprKind::Select(parts) => {
                self.constant_value(&parts[if self.constant_value(&parts[0])? != 0 { 1 } else { 2 }])?
            }
            _ => return None,
        };
        let (low, high) = expr.ty.range();
        (expr.ty.is_integer() && (low..=high).contains(&value)).then_some(value)
    }
}

//! Integer constant expressions, and the kinds and sizes that they give.

use super::{Kind, Role, ScopeId, SymbolId, Symbols};
use crate::front::fortran::syntax::{Argument, Attributes, Part, Term, TypeSpec};

impl Symbols<'_> {
    pub fn evaluate(&self, scope: ScopeId, term: &Term) -> Option<i64> {
        self.evaluate_noting_macros(scope, term).map(|(value, _)| value)
    }

    /// A constant's value, and whether a macro decides it.
    pub fn evaluate_noting_macros(&self, scope: ScopeId, term: &Term) -> Option<(i64, bool)> {
        let mut uses_macro = false;
        let mut operand = |term: &Term| {
            let (value, is_configurable) = self.evaluate_noting_macros(scope, term)?;
            uses_macro |= is_configurable;
            Some(value)
        };
        let value = match term {
            Term::Int(value, _) => *value,
            Term::Macro(_, value) => return Some((operand(value)?, true)),
            Term::Parentheses(inner) => operand(inner)?,
            Term::Operation(operator, operands, _) => {
                match (&**operator, &operands.iter().map(operand).collect::<Option<Vec<_>>>()?[..]) {
                    ("+", &[a]) => a,
                    ("-", &[a]) => a.checked_neg()?,
                    ("+", &[a, b]) => a.checked_add(b)?,
                    ("-", &[a, b]) => a.checked_sub(b)?,
                    ("*", &[a, b]) => a.checked_mul(b)?,
                    ("/", &[a, b]) => a.checked_div(b)?,
                    ("**", &[a, b]) => a.checked_pow(b.try_into().ok()?)?,
                    _ => return None,
                }
            }
            Term::Path(parts) => match &parts[..] {
                [Part { name, lists, .. }] if lists.is_empty() => return self[self.find(scope, name)?].value,
                [Part { name, lists, .. }]
                    if self.find(scope, name).is_none_or(|symbol| self[symbol].dimensions.is_empty()) =>
                {
                    self.intrinsic_value(scope, name, &lists[0], &mut operand)?
                }
                _ => return None,
            },
            _ => return None,
        };
        Some((value, uses_macro))
    }

    /// Whether a term only combines literals, macros and scalar constants.
    pub fn is_arithmetic(&self, scope: ScopeId, term: &Term) -> bool {
        match term {
            Term::Int(..) | Term::Macro(..) => true,
            Term::Parentheses(inner) => self.is_arithmetic(scope, inner),
            Term::Operation(_, operands, _) => operands.iter().all(|operand| self.is_arithmetic(scope, operand)),
            Term::Path(parts) => match &parts[..] {
                [Part { name, lists, .. }] if lists.is_empty() => {
                    self.find(scope, name).is_some_and(|id| self[id].value.is_some())
                }
                [Part { name, lists, .. }] if matches!(&**name, "min" | "max" | "mod") => {
                    lists.iter().flatten().all(|argument| self.is_arithmetic(scope, &argument.value))
                }
                _ => false,
            },
            _ => false,
        }
    }

    fn intrinsic_value(
        &self,
        scope: ScopeId,
        name: &str,
        arguments: &[Argument],
        operand: &mut dyn FnMut(&Term) -> Option<i64>,
    ) -> Option<i64> {
        if self.find(scope, name).is_some_and(|symbol| !matches!(self[symbol].role, Role::Intrinsic))
            || !self.specifics(scope, name).is_empty()
        {
            return None;
        }
        let first = &arguments.first()?.value;
        match name {
            "kind" => return self.literal_kind(scope, first).number(),
            "size" if arguments[0].keyword.is_none() && argument(arguments, 2, "kind").is_none() => {
                let array = self.find(scope, first.as_name()?)?;
                let stated = self[array]
                    .dimensions
                    .iter()
                    .flat_map(|dimension| <[_; 2]>::from(dimension.value.bounds()))
                    .flatten();
                // Bounds that call a function could ask for this size again.
                stated
                    .map(|bound| (!bound.calls_a_function()).then(|| operand(bound))?.map(drop))
                    .collect::<Option<()>>()?;
                let mut extents = self.constant_bounds(array)?.into_iter().map(|bounds| bounds[1]);
                return match arguments.get(1) {
                    Some(dimension) => extents.nth(usize::try_from(operand(&dimension.value)?.checked_sub(1)?).ok()?),
                    None => extents.try_fold(1, i64::checked_mul),
                };
            }
            "huge" => {
                return Some(self.literal_kind(scope, first).ir()).filter(|ty| ty.is_integer()).map(|ty| ty.range().1);
            }
            _ => {}
        }
        let values: Vec<i64> = arguments.iter().map(|argument| operand(&argument.value)).collect::<Option<_>>()?;
        match (name, &values[..]) {
            ("max", _) => values.into_iter().max(),
            ("min", _) => values.into_iter().min(),
            ("mod", &[a, b]) if arguments[0].keyword.is_none() => a.checked_rem(b),
            ("abs", &[a]) => a.checked_abs(),
            ("int", &[a, ..]) if arguments[0].keyword.is_none() => Some(a),
            ("selected_int_kind", &[digits]) => {
                [(2, 1), (4, 2), (9, 4), (18, 8), (38, 16)].iter().find(|kind| digits <= kind.0).map(|kind| kind.1)
            }
            ("selected_real_kind", _) => {
                let wanted = |position, keyword| {
                    argument(arguments, position, keyword).and_then(|term| self.evaluate(scope, term))
                };
                let (digits, range) = (wanted(0, "p").unwrap_or(0), wanted(1, "r").unwrap_or(0));
                [(6, 37, 4), (15, 307, 8), (18, 4931, 10), (33, 4931, 16)]
                    .iter()
                    .find(|kind| digits <= kind.0 && range <= kind.1)
                    .map(|kind| kind.2)
            }
            _ => None,
        }
    }

    /// The type of a literal or a name.
    pub fn literal_kind(&self, scope: ScopeId, term: &Term) -> Kind {
        let stated = |default: Kind, kind: &Option<Box<Term>>| {
            kind.as_ref().map_or(default, |kind| default.with_bytes(self.evaluate(scope, kind)))
        };
        match term {
            Term::Int(_, kind) => stated(self.integer(), kind),
            Term::Real { is_double, kind, .. } => stated(Kind::Real(self.real_bytes(*is_double)), kind),
            Term::Complex(parts) => {
                let bytes = |part| {
                    if let Kind::Real(bytes) = self.literal_kind(scope, part) { bytes } else { self.real_bytes(false) }
                };
                Kind::Complex(bytes(&parts[0]).max(bytes(&parts[1])))
            }
            Term::Logical(_) => self.logical(),
            Term::Text => Kind::Character(None),
            Term::Macro(_, inner) | Term::Parentheses(inner) => self.literal_kind(scope, inner),
            Term::Operation(_, operands, _) if operands.len() == 1 => self.literal_kind(scope, &operands[0]),
            Term::Path(parts) => self.named_by(scope, parts).map_or(Kind::Unknown, |symbol| self.kind_of(symbol)),
            _ => Kind::Unknown,
        }
    }

    /// The variable or the component at the end of a path.
    fn named_by(&self, scope: ScopeId, parts: &[Part]) -> Option<SymbolId> {
        let mut symbol = None;
        for part in parts {
            let own = match symbol {
                None => self.find(scope, &part.name)?,
                Some(holder) => *self.record_of(self.kind_of(holder))?.components.get(&*part.name)?,
            };
            if !matches!(self[own].role, Role::Data) || !part.lists.is_empty() && self[own].dimensions.is_empty() {
                return None;
            }
            symbol = Some(own);
        }
        symbol
    }

    /// The type that a declaration gives, with `length` from after the name.
    pub fn kind_in(&self, scope: ScopeId, ty: &TypeSpec, length: Option<&Term>) -> Kind {
        let (keyword, bytes, selector) = match ty {
            TypeSpec::Intrinsic(keyword, bytes, selector) => (*keyword, length.or(bytes.as_deref()), selector),
            TypeSpec::Derived { name, .. } => return self.find_record(scope, name).map_or(Kind::Unknown, Kind::Record),
            TypeSpec::Procedure(_) => return Kind::Unknown,
        };
        let default = match keyword {
            "integer" => self.integer(),
            "byte" => Kind::Integer(1),
            "logical" => self.logical(),
            "real" | "doubleprecision" => Kind::Real(self.real_bytes(keyword != "real")),
            "complex" | "doublecomplex" => Kind::Complex(self.real_bytes(keyword != "complex")),
            _ if argument(selector, 1, "kind").is_some_and(|kind| self.evaluate(scope, kind) != Some(1)) => {
                return Kind::Character(None);
            }
            _ => {
                let length =
                    bytes.or(argument(selector, 0, "len")).map_or(Some(1), |length| self.evaluate(scope, length));
                return Kind::Character(length.and_then(|length| length.try_into().ok()));
            }
        };
        let parts = if keyword == "complex" { 2 } else { 1 };
        match (bytes, argument(selector, 0, "kind")) {
            (Some(bytes), _) => default.with_bytes(self.evaluate(scope, bytes).map(|bytes| bytes / parts)),
            (_, Some(kind)) => default.with_bytes(self.evaluate(scope, kind)),
            _ => default,
        }
    }

    /// Each dimension's lower bound and extent, if all are constant.
    pub fn constant_bounds(&self, symbol: SymbolId) -> Option<Vec<[i64; 2]>> {
        let value = |term: &Term| self.evaluate(self[symbol].scope, term);
        let bounds = |dimension: &Argument| {
            let (lower, upper) = dimension.value.bounds();
            let lower = lower.map_or(Some(1), value)?;
            let Some(upper) = upper else { return Some([lower, self.implied_extent(symbol)?]) };
            Some([lower, value(upper)?.checked_sub(lower)?.checked_add(1)?.max(0)])
        };
        self[symbol].dimensions.iter().map(bounds).collect()
    }

    /// The extent that a PARAMETER array declared with `*` gets from a list of plain values.
    pub fn implied_extent(&self, id: SymbolId) -> Option<i64> {
        let symbol = &self[id];
        let Some(Term::Constructor(items)) = symbol.initial.filter(|_| symbol.attributes.has(Attributes::PARAMETER))
        else {
            return None;
        };
        let is_scalar = |item: &Term| {
            let is_array = item
                .as_name()
                .and_then(|name| self.find(symbol.scope, name))
                .is_some_and(|id| !self[id].dimensions.is_empty());
            !is_array && self.literal_kind(symbol.scope, item) != Kind::Unknown
        };
        (symbol.dimensions.len() == 1 && items.iter().all(is_scalar)).then_some(items.len() as i64)
    }

    pub fn constant_size(&self, symbol: SymbolId) -> Option<i64> {
        let size = self
            .constant_bounds(symbol)?
            .iter()
            .try_fold(self.element_bytes(symbol)?, |size, bounds| size.checked_mul(bounds[1]));
        size.filter(|&size| size < 1 << 48)
    }
}

/// The argument at a position or under a keyword.
fn argument<'t>(arguments: &'t [Argument], position: usize, keyword: &str) -> Option<&'t Term> {
    let by_position = arguments.get(position).filter(|argument| argument.keyword.is_none());
    by_position
        .or(arguments.iter().find(|argument| argument.keyword.as_deref() == Some(keyword)))
        .map(|argument| &argument.value)
}

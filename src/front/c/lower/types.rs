//! C's types, and how specifiers and declarators spell them.

use std::rc::Rc;

use super::{Binding, Lowered, Lowerer, required, unreadable};
use crate::front::c::normalize::TYPE_OF;
use crate::front::tree::Node;
use crate::ir::{BinaryOp, Expr, ExprKind, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum CType {
    Void,
    Arithmetic(Type),
    Pointer(Rc<CType>),
    Array(Rc<CType>, Option<Expr>),
    /// An index into the unit's records.
    Record(usize),
    /// A function, by its result.
    Function(Rc<CType>),
}

impl CType {
    pub const INT: Self = Self::Arithmetic(Type::INT);

    pub fn pointer(target: Self) -> Self {
        Self::Pointer(Rc::new(target))
    }

    pub fn function(result: Self) -> Self {
        Self::Function(Rc::new(result))
    }

    pub fn ir(&self) -> Type {
        match self {
            Self::Arithmetic(ty) => *ty,
            Self::Pointer(_) | Self::Function(_) => Type::Pointer,
            Self::Array(..) | Self::Record(_) => Type::Aggregate,
            Self::Void => Type::INT,
        }
    }

    /// What an array or a pointer holds.
    pub fn element(&self) -> Option<&Self> {
        if let Self::Pointer(element) | Self::Array(element, _) = self { Some(element) } else { None }
    }

    /// The type of a number or of an array's numbers, and the array's dimensions.
    pub fn numbers(&self) -> Option<(Type, usize)> {
        match self {
            Self::Arithmetic(ty) => Some((*ty, 0)),
            Self::Array(element, _) => element.numbers().map(|(ty, rank)| (ty, rank + 1)),
            _ => None,
        }
    }

    /// The type as a parameter or a value has it.
    pub fn decayed(self) -> Self {
        match self {
            Self::Array(element, _) => Self::Pointer(element),
            Self::Function(_) => Self::pointer(self),
            _ => self,
        }
    }
}

/// Qualifiers anywhere in a declaration.
#[derive(Clone, Copy, Debug, Default)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub register: bool,
    pub is_enum: bool,
}

#[derive(Debug, Default)]
pub struct Record<'a> {
    pub members: Vec<Member<'a>>,
    /// `None` until the members are known.
    size: Option<Expr>,
    /// Whether the compiler may lay it out differently, so that only its members' order is known.
    is_approximate: bool,
    alignment: i64,
}

#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub ty: CType,
    pub offset: i64,
    /// Whether it shares storage with other members, in a union or as a bit-field.
    pub overlaps: bool,
    pub is_bit_field: bool,
    pub volatile: bool,
}

pub struct Specifiers {
    pub ty: CType,
    pub qualifiers: Qualifiers,
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_extern: bool,
}

pub struct Declared<'a> {
    /// The name's token.
    pub name: Option<u32>,
    pub ty: CType,
    pub qualifiers: Qualifiers,
    pub restricted: bool,
    /// The parameter list next to the name.
    pub parameters: Option<Node<'a>>,
}

fn arithmetic_type(words: &[&[u8]]) -> CType {
    let has = |word: &[u8]| words.contains(&word);
    let real_bytes = match () {
        _ if has(b"float") || has(b"_Float32") => Some(4),
        _ if has(b"_Float128") || has(b"double") && has(b"long") => Some(16),
        _ if has(b"double") || has(b"_Float64") || has(b"_Complex") => Some(8),
        _ => None,
    };
    let integer_bytes =
        [(&b"char"[..], 1), (b"short", 2), (b"long", 8), (b"__int128", 16)].into_iter().find(|(word, _)| has(word));
    CType::Arithmetic(match real_bytes {
        _ if has(b"void") => return CType::Void,
        _ if has(b"__builtin_va_list") => return CType::pointer(CType::Void),
        _ if has(b"_Bool") => Type::Bool,
        Some(bytes) if has(b"_Complex") => Type::Complex { bytes: 2 * bytes },
        Some(bytes) => Type::Real { bytes },
        None => Type::Int { bytes: integer_bytes.map_or(4, |(_, bytes)| bytes), signed: !has(b"unsigned") },
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn specifiers(&mut self, node: Node<'a>) -> Lowered<Specifiers> {
        let (mut named, mut words, mut qualifiers) = (None, Vec::new(), Qualifiers::default());
        for child in node.children().filter(|child| matches!(child.field_name(), None | Some("type"))) {
            let word = self.text(child.start());
            match (child.kind(), self.lookup(word)) {
                ("struct_specifier" | "union_specifier" | "enum_specifier", _) => {
                    named = Some(self.tagged_type(child)?)
                }
                ("primitive_type", Some(Binding::Typedef(ty, inherited))) => {
                    (named, qualifiers) = (Some(ty.clone()), *inherited)
                }
                ("primitive_type" | "type_qualifier", _) if crate::front::c::keywords::keyword(word).is_some() => {
                    words.push(word)
                }
                ("primitive_type", _) if word.starts_with(TYPE_OF) => named = Some(self.type_of(child)?),
                ("bitfield_clause", _) => {}
                _ => return unreadable(child, format!("the type `{}`", bstr::BStr::new(word))),
            }
        }
        let has = |word: &[u8]| words.contains(&word);
        Ok(Specifiers {
            ty: named.unwrap_or_else(|| arithmetic_type(&words)),
            qualifiers: Qualifiers {
                constant: qualifiers.constant || has(b"const"),
                volatile: qualifiers.volatile || has(b"volatile"),
                register: has(b"register"),
                is_enum: qualifiers.is_enum || node.field("type").is_some_and(|ty| ty.kind() == "enum_specifier"),
            },
            is_typedef: has(b"typedef"),
            is_static: has(b"static"),
            is_extern: has(b"extern"),
        })
    }

    fn type_of(&self, node: Node<'a>) -> Lowered<CType> {
        let mut parts = self.text(node.start())[TYPE_OF.len()..].split(|&byte| byte == b'[');
        let whole = match parts.next().and_then(|name| self.lookup(name)) {
            Some(Binding::Var(var, ty)) if !self.volatile_vars.contains(var) && !self.enum_vars.contains(var) => {
                Some(ty)
            }
            _ => None,
        };
        let found = whole.and_then(|whole| parts.try_fold(whole, |ty, _| ty.element()));
        found.cloned().map_or_else(|| unreadable(node, "this `__typeof__`"), Ok)
    }

    /// Applies a declarator, from the outside in. A run-time array size is evaluated here.
    pub(super) fn declarator(&mut self, mut next: Option<Node<'a>>, specifiers: &Specifiers) -> Lowered<Declared<'a>> {
        let Specifiers { ty, qualifiers, .. } = specifiers;
        let mut declared =
            Declared { name: None, ty: ty.clone(), qualifiers: *qualifiers, restricted: false, parameters: None };
        while let Some(node) = next {
            let has = |word: &[u8]| {
                node.children().any(|child| child.kind() == "type_qualifier" && self.text(child.start()) == word)
            };
            let restricted = has(b"restrict");
            declared.qualifiers.volatile |= has(b"volatile");
            declared.qualifiers.constant |= has(b"const");
            next = node.field("declarator");
            match node.kind().trim_start_matches("abstract_") {
                "identifier" | "field_identifier" => declared.name = Some(node.start()),
                "parenthesized_declarator" => next = node.children().next(),
                "init_declarator" => {}
                "pointer_declarator" => (declared.ty, declared.restricted) = (CType::pointer(declared.ty), restricted),
                "function_declarator" => {
                    (declared.ty, declared.parameters) = (CType::function(declared.ty), node.field("parameters"))
                }
                "array_declarator" => {
                    let extent = node.field("size").map(|size| self.array_extent(size)).transpose()?;
                    (declared.ty, declared.restricted) = (CType::Array(Rc::new(declared.ty), extent), restricted);
                }
                _ => return unreadable(node, "an unusual declarator"),
            }
        }
        Ok(declared)
    }

    fn array_extent(&mut self, size: Node<'a>) -> Lowered<Expr> {
        let extent = self.value(size)?.expr.converted(Type::LONG);
        if self.linker.program.constant_value(&extent).is_some() { Ok(extent) } else { self.captured(extent, size) }
    }

    /// The type in a cast or a `sizeof`.
    pub(super) fn type_name(&mut self, node: Node<'a>) -> Lowered<CType> {
        let specifiers = self.specifiers(node)?;
        let declared = self.declarator(node.field("declarator"), &specifiers)?;
        if declared.qualifiers.volatile { unreadable(node, "a cast to a volatile type") } else { Ok(declared.ty) }
    }

    pub(super) fn tagged_type(&mut self, node: Node<'a>) -> Lowered<CType> {
        if node.kind() == "enum_specifier" {
            node.field("body").map(|body| self.enumerators(body)).transpose()?;
            return Ok(CType::INT);
        }
        let (tag, body) = (node.field("name").map(|name| self.text(name.start())), node.field("body"));
        let searched = if body.is_some() { 1 } else { self.scopes.len() };
        let known =
            tag.and_then(|tag| self.scopes.iter().rev().take(searched).find_map(|scope| scope.tags.get(tag).copied()));
        let index = known.unwrap_or(self.records.len());
        if known.is_none() {
            self.records.push(Record::default());
            self.scope().tags.extend(tag.map(|tag| (tag, index)));
        }
        if let Some(body) = body {
            self.records[index] = self.record(body, node.kind() == "union_specifier")?;
        }
        Ok(CType::Record(index))
    }

    fn record(&mut self, body: Node<'a>, is_union: bool) -> Lowered<Record<'a>> {
        let (mut members, mut size, mut alignment) = (Vec::new(), 0_i64, 1);
        for field in body.children() {
            let specifiers = self.specifiers(field)?;
            let is_bit_field = field.children().any(|child| child.kind() == "bitfield_clause");
            let declarators: Vec<_> = field.fields("declarator").map(Some).collect();
            for declarator in if declarators.is_empty() { vec![None] } else { declarators } {
                let Declared { name, ty, qualifiers, .. } = self.declarator(declarator, &specifiers)?;
                let (bytes, boundary) = (self.constant_size(&ty).unwrap_or(0), self.alignment(&ty));
                let offset = if is_union { 0 } else { size.saturating_add(boundary - 1) / boundary * boundary };
                (size, alignment) = (size.max(offset.saturating_add(bytes)), alignment.max(boundary));
                let (overlaps, volatile) = (is_union || is_bit_field, qualifiers.volatile);
                match (name, &ty) {
                    (Some(name), _) => {
                        members.push(Member { name: self.text(name), ty, offset, overlaps, is_bit_field, volatile })
                    }
                    (None, CType::Record(inner)) => {
                        members.extend(self.records[*inner].members.iter().map(|member| Member {
                            offset: offset.saturating_add(member.offset),
                            overlaps: overlaps || member.overlaps,
                            ..member.clone()
                        }))
                    }
                    (None, _) => {}
                }
            }
        }
        let size = size.saturating_add(alignment - 1) / alignment * alignment;
        let is_configurable = |member: &Member| {
            self.size_of(&member.ty).is_some_and(|size| size.any(|part| matches!(part.kind, ExprKind::Constant(_))))
        };
        let is_approximate = self.unit.controls_layout
            || members.iter().any(|member| member.is_bit_field || self.is_approximate(&member.ty));
        // A size that follows a macro is a constant that no directive can name.
        let kind = match members.iter().any(is_configurable) {
            true => ExprKind::Constant(self.constant("sizeof(struct)".into(), size, true)),
            false => ExprKind::Int(size),
        };
        Ok(Record { members, size: Some(Expr::new(kind, Type::LONG)), is_approximate, alignment })
    }

    fn enumerators(&mut self, body: Node<'a>) -> Lowered<()> {
        let mut next = Some(0);
        for enumerator in body.children() {
            let name = self.text(required(enumerator, "name")?.start());
            let given = enumerator.field("value").map(|value| self.value(value)).transpose()?.map(|value| value.expr);
            let value = given.as_ref().map_or(next, |given| self.linker.program.constant_value(given));
            let kind = match (value, given) {
                (Some(value), Some(given)) if value > 1 && self.scopes.len() == 1 && !self.in_system_header => {
                    let configurable = given.any(|part| matches!(part.kind, ExprKind::Constant(_)));
                    let constant = self.constant(String::from_utf8_lossy(name).into_owned(), value, configurable);
                    let visible = self.position(enumerator.end())..u32::MAX;
                    self.linker.program.units[self.unit_id].constants.push((constant, visible));
                    ExprKind::Constant(constant)
                }
                (Some(_), Some(given)) => given.converted(Type::INT).kind,
                _ => value.map_or(ExprKind::Unknown(Vec::new()), ExprKind::Int),
            };
            self.hide(enumerator.start());
            self.scope().names.insert(name, Binding::Enumerator(Expr::new(kind, Type::INT)));
            next = value.and_then(|value| value.checked_add(1));
        }
        Ok(())
    }

    pub(super) fn is_approximate(&self, ty: &CType) -> bool {
        match ty {
            CType::Array(element, _) => self.is_approximate(element),
            CType::Record(index) => self.records[*index].is_approximate,
            _ => false,
        }
    }

    pub(super) fn size_of(&self, ty: &CType) -> Option<Expr> {
        match ty {
            CType::Void | CType::Function(_) => None,
            CType::Record(index) => self.records[*index].size.clone(),
            CType::Array(element, extent) => {
                Some(Expr::binary(BinaryOp::Multiply, extent.clone()?, self.size_of(element)?, Type::LONG))
            }
            _ => ty.ir().size().map(Expr::int),
        }
    }

    pub(super) fn constant_size(&self, ty: &CType) -> Option<i64> {
        self.linker.program.constant_value(&self.size_of(ty)?)
    }

    pub(super) fn alignment(&self, ty: &CType) -> i64 {
        match ty {
            CType::Array(element, _) => self.alignment(element),
            CType::Record(index) => self.records[*index].alignment.max(1),
            CType::Arithmetic(Type::Complex { bytes }) => i64::from(bytes / 2),
            _ => ty.ir().size().unwrap_or(1),
        }
    }
}

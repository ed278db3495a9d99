//! Specification statements that fit on one line.

use super::{Reader, children, only_child};
use crate::front::fortran::parse::normalize::{Kind, TYPES};
use crate::front::fortran::syntax::{Attributes, Declaration, Entities, Entity, Term, TypeSpec};
use crate::front::tree::Node;

impl Reader<'_> {
    /// The declarations that a specification statement makes.
    pub fn declarations(&self, node: Node) -> Option<Vec<Declaration>> {
        match node.kind() {
            "use_statement" => Some(vec![self.use_statement(node)?]),
            "implicit_statement" => self.implicit_rules(node),
            "common_statement" => self.common_blocks(node),
            "namelist_statement" => self.each(node, Self::namelist),
            "equivalence_statement" => {
                self.each(node, |this, set| this.each(set, Self::term).map(Declaration::Equivalence))
            }
            "data_statement" => self.each(node, Self::data_set),
            _ => Some(vec![Declaration::Entities(self.entities(node)?)]),
        }
    }

    fn use_statement(&self, node: Node) -> Option<Declaration> {
        let module = self.name(node.children().next()?)?;
        let only = node.children().find(|part| part.kind() == "included_items");
        let listed: Vec<Node> =
            only.map_or_else(|| node.children().skip(1).collect(), |only| only.children().collect());
        let rename = |item: Node| {
            let [local, original] = if item.kind() == "use_alias" { children(item)? } else { [item, item] };
            Some((self.generic_name(local)?, self.generic_name(original)?))
        };
        let names = listed.into_iter().map(rename).collect::<Option<_>>()?;
        Some(Declaration::Use { module, is_only: only.is_some(), names })
    }

    fn implicit_rules(&self, node: Node) -> Option<Vec<Declaration>> {
        let mut rules = Vec::new();
        for part in node.children() {
            match (part.kind(), rules.last_mut()) {
                ("none", _) => {}
                ("implicit_range", Some(Declaration::Implicit(_, ranges))) => ranges
                    .push([part.start(), part.end() - 1].map(|letter| self.card.text[self.token(letter).text.start])),
                _ => rules.push(Declaration::Implicit(self.type_spec(part)?, Vec::new())),
            }
        }
        Some(rules)
    }

    fn common_blocks(&self, node: Node) -> Option<Vec<Declaration>> {
        let mut blocks = Vec::new();
        for part in node.children() {
            if part.kind() == "variable_group" {
                let mut inner = part.children();
                let name = self.first_word(inner.next()?).to_owned();
                blocks.push(Declaration::Common(name, inner.map(|member| self.entity(member)).collect::<Option<_>>()?));
            } else if let Some(Declaration::Common(_, members)) = blocks.last_mut() {
                members.push(self.entity(part)?);
            } else {
                blocks.push(Declaration::Common(String::new(), vec![self.entity(part)?]));
            }
        }
        Some(blocks)
    }

    fn namelist(&self, group: Node) -> Option<Declaration> {
        let mut names = self.each(group, Self::name)?.into_iter();
        Some(Declaration::Namelist(names.next()?, names.collect()))
    }

    fn data_set(&self, node: Node) -> Option<Declaration> {
        let mut objects: Vec<Node> = node.children().collect();
        let values = objects.pop()?;
        let objects = objects.into_iter().map(|object| self.term(object)).collect::<Option<_>>()?;
        Some(Declaration::Data(objects, self.data_values(values)))
    }

    /// `/1, -2/`. A list with a repeat count, or with a value that genacc cannot hold, comes back empty.
    fn data_values(&self, node: Node) -> Vec<Term> {
        if node.field("repeat").is_some() {
            return Vec::new();
        }
        let value = |this: &Self, value: Node| match this.first_word(value) {
            "+" => this.inside(value),
            _ => this.term(value),
        };
        self.each(node, value).unwrap_or_default()
    }

    pub(super) fn type_spec(&self, node: Node) -> Option<TypeSpec> {
        match node.kind() {
            "intrinsic_type" => {
                let keyword = TYPES.into_iter().find(|&keyword| keyword == self.first_word(node))?;
                let Some(kind) = node.field("kind") else {
                    return Some(TypeSpec::Intrinsic(keyword, None, Vec::new()));
                };
                if self.first_word(kind) != "*" {
                    return Some(TypeSpec::Intrinsic(keyword, None, self.arguments(kind)?));
                }
                let bytes = match kind.children().last()? {
                    inner if inner.start() == kind.start() + 1 && self.leaf(inner).is_none() => self.inside(inner)?,
                    inner => self.length(inner)?,
                };
                Some(TypeSpec::Intrinsic(keyword, Some(Box::new(bytes)), Vec::new()))
            }
            "derived_type" => {
                let inner = only_child(node)?;
                let name = if inner.kind() == "unlimited_polymorphic" { String::new() } else { self.name(inner)? };
                Some(TypeSpec::Derived { name, is_polymorphic: self.first_word(node) == "class" })
            }
            "procedure" => {
                let interface = node.children().find(|part| part.kind() != "procedure_attribute");
                Some(TypeSpec::Procedure(interface.map(|interface| self.first_word(interface).to_owned())))
            }
            _ => None,
        }
    }

    /// The digits after a `*`, or what stands in parentheses there.
    fn length(&self, node: Node) -> Option<Term> {
        match self.leaf(node) {
            Some(token) if token.kind == Kind::Digits => self.literal(token),
            _ => self.argument(node).map(|length| length.value),
        }
    }

    /// A type declaration or an attribute statement.
    pub fn entities(&self, node: Node) -> Option<Entities> {
        let mut entities = Entities::default();
        match node.kind() {
            "variable_declaration" | "variable_modification" | "bind_statement" => {}
            "parameter_statement" | "save_statement" | "public_statement" | "private_statement" => {
                entities.attributes = self.attribute_named(node)?
            }
            _ => return None,
        }
        for part in node.children() {
            match part.kind() {
                "intrinsic_type" | "derived_type" | "procedure" => {
                    entities.ty = Some(self.type_spec(part)?);
                    for attribute in part.children().filter(|inner| inner.kind() == "procedure_attribute") {
                        self.attribute(attribute, &mut entities)?;
                    }
                }
                "type_qualifier" | "language_binding" => self.attribute(part, &mut entities)?,
                _ => entities.list.push(self.entity(part)?),
            }
        }
        Some(entities)
    }

    /// Adds one attribute to `entities`.
    fn attribute(&self, node: Node, entities: &mut Entities) -> Option<()> {
        match self.first_word(node) {
            "dimension" => entities.dimensions = self.optional(node.children().next(), Self::arguments)?,
            "bind" => entities.binding = Some(self.binding(node)?),
            "pass" | "nopass" => {}
            _ => entities.attributes = entities.attributes | self.attribute_named(node)?,
        }
        Some(())
    }

    /// The attribute whose keyword a node starts with.
    pub(super) fn attribute_named(&self, node: Node) -> Option<Attributes> {
        let (_, attribute) = Attributes::KEYWORDS.iter().find(|(keyword, _)| *keyword == self.first_word(node))?;
        Some(*attribute)
    }

    /// The name in `bind(c, name="...")`, or an empty one.
    pub(super) fn binding(&self, node: Node) -> Option<String> {
        let mut parts = node.children();
        if self.name(parts.next()?)? != "c" {
            return None;
        }
        let Some(argument) = parts.next() else { return Some(String::new()) };
        let [keyword, name] = children(argument)?;
        if self.name(keyword)? != "name" || self.leaf(name)?.kind != Kind::Text {
            return None;
        }
        Some(self.quoted(self.leaf(name)?)?.trim().to_owned())
    }

    pub(super) fn entity(&self, node: Node) -> Option<Entity> {
        match node.kind() {
            "identifier" => return Some(Entity { name: self.generic_name(node)?, ..Entity::default() }),
            // In SAVE or BIND.
            "common_block" => return Some(Entity { name: format!("/{}", self.name(node)?), ..Entity::default() }),
            _ => {}
        }
        let [inner, suffix] = children(node)?;
        let mut entity = self.entity(inner)?;
        match node.kind() {
            "sized_declarator" if suffix.kind() == "size" => entity.dimensions = Some(self.arguments(suffix)?),
            // A real coarray starts with `[`.
            "coarray_declarator" if self.first_word(suffix).starts_with('*') => {
                let is_assumed = suffix.tokens().len() == 3 && suffix.children().next().is_none();
                entity.length = Some(if is_assumed { Term::Star } else { self.length(only_child(suffix)?)? });
            }
            "init_declarator" | "pointer_init_declarator" | "parameter_assignment" => {
                entity.initial = Some(self.term(suffix)?)
            }
            "data_declarator" => entity.initial = Some(self.data_values(suffix).pop().unwrap_or(Term::Star)),
            _ => return None,
        }
        Some(entity)
    }
}

//! The declarations that take several lines: interfaces, derived types and enumerations.

use super::Parser;
use super::normalize::Shape;
use crate::front::fortran::syntax::{Declaration, TypeDefinition, Unit};

impl Parser<'_> {
    pub(super) fn multi_line_declaration(&mut self) -> Option<Vec<Declaration>> {
        let declaration = if let Some(generic) = self.accept(Shape::Interface, |reader, node| reader.interface(node)) {
            self.interface(generic)
        } else if let Some(definition) = self.accept(Shape::TypeDefinition, |reader, node| reader.type_definition(node))
        {
            self.type_definition(definition)
        } else if self.accept_text("enum,bind(c)") {
            self.enumeration()
        } else {
            return None;
        };
        Some(vec![declaration])
    }

    /// Whether a block of declarations goes on, with a statement next.
    fn goes_on(&mut self, end: &'static str) -> bool {
        self.skip_to_statement().is_some()
            && !self.accept_end(end)
            && (!self.is_at_unit_end() || self.is_at("contains"))
    }

    fn interface(&mut self, generic: Option<String>) -> Declaration {
        let (mut specifics, mut bodies) = (Vec::new(), Vec::new());
        while self.goes_on("interface") {
            match self.accept(Shape::Specifics, |reader, node| reader.specifics(node)) {
                Some(names) => specifics.extend(names),
                None => bodies.extend(self.skip_to_statement().and_then(|at| self.inner_unit(at))),
            }
        }
        specifics.extend(bodies.iter().map(|body: &Unit| body.header.name.clone()));
        self.unit.problem = self.unit.problem.take().or_else(|| bodies.iter().find_map(|body| body.problem.clone()));
        Declaration::Interface { generic, specifics, bodies }
    }

    fn type_definition(&mut self, mut definition: TypeDefinition) -> Declaration {
        while self.goes_on("type") {
            if !definition.bindings.is_empty() || self.is_at("contains") {
                self.advance();
                definition.bindings.extend(self.card.text.iter().chain(b"\n"));
            } else if !self.accept_text("sequence") {
                match self.accept(Shape::Declaration, |reader, node| reader.entities(node)) {
                    Some(components) => definition.components.push(components),
                    None => self.skip_unreadable(),
                }
            }
        }
        Declaration::Type(definition)
    }

    fn enumeration(&mut self) -> Declaration {
        let mut all = Vec::new();
        while self.goes_on("enum") {
            match self.take(Shape::Enumerators, |reader, node| reader.enumerators(node)) {
                Some(entities) => all.extend(entities),
                None => self.skip_unreadable(),
            }
        }
        Declaration::Enumeration(all)
    }
}

//! The declarations that take several lines: interfaces, derived types and enumerations.

use super::Parser;
use super::cursor::Cursor;
use crate::front::fortran::syntax::{Declaration, Entities, TypeDefinition, Unit};

impl Parser<'_> {
    pub(super) fn multi_line_declaration(&mut self) -> Option<Vec<Declaration>> {
        let declaration = if let Some(generic) = self.accept(interface_opening) {
            self.interface(generic)
        } else if let Some(definition) = self.accept(type_opening) {
            self.type_definition(definition)
        } else {
            self.accept(|cursor| cursor.expect("enum,bind(c)"))?;
            self.enumeration()
        };
        Some(vec![declaration])
    }

    /// Whether a block of declarations goes on, with a statement next.
    fn goes_on(&mut self, end: &'static str) -> bool {
        self.skip_to_statement().is_some()
            && !self.accept_end(&[end])
            && (!self.is_at_unit_end() || self.peek().is_some_and(|card| card.text == b"contains"))
    }

    fn interface(&mut self, generic: Option<String>) -> Declaration {
        let (mut specifics, mut bodies) = (Vec::new(), Vec::new());
        while self.goes_on("interface") {
            let listed = self.accept(|cursor| {
                cursor.eat_any(&["moduleprocedure::", "moduleprocedure", "procedure::", "procedure"])?;
                cursor.list(Cursor::name)
            });
            match listed {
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
            if !definition.bindings.is_empty() || self.peek().is_some_and(|card| card.text == b"contains") {
                self.advance();
                definition.bindings.extend(self.card.text.iter().chain(b"\n"));
            } else if self.accept(|cursor| cursor.expect("sequence")).is_none() {
                match self.accept(|cursor| cursor.entities().filter(|_| cursor.is_done())) {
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
            let parsed = self.look(|cursor| {
                cursor.eat_any(&["enumerator::", "enumerator"]).and_then(|_| cursor.list(|cursor| cursor.entity(true)))
            });
            match parsed {
                Some(entities) => {
                    self.advance();
                    all.extend(entities)
                }
                None => self.skip_unreadable(),
            }
        }
        Declaration::Enumeration(all)
    }
}

/// The generic name after INTERFACE, if there is one.
fn interface_opening(cursor: &mut Cursor) -> Option<Option<String>> {
    cursor.eat_any(&["abstractinterface", "interface"])?;
    let generic = cursor.generic_name();
    cursor.finish(generic)
}

fn type_opening(cursor: &mut Cursor) -> Option<TypeDefinition> {
    cursor.expect("type")?;
    let (mut parent, mut found) = (None, Entities::default());
    while cursor.eat(",") {
        if cursor.eat("extends") {
            parent = cursor.parenthesized(Cursor::name)?.pop();
        } else if !cursor.eat("abstract") {
            cursor.attribute(&mut found)?;
        }
    }
    cursor.eat("::");
    let name = cursor.name()?;
    cursor.finish(TypeDefinition { name, parent, attributes: found.attributes, ..TypeDefinition::default() })
}

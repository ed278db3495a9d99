//! The statements that open a program unit or a block of declarations, and those inside such blocks.

use super::{Reader, only_child};
use crate::front::fortran::syntax::{Entity, Header, TypeDefinition, UnitKind};
use crate::front::tree::Node;

impl Reader<'_> {
    /// The first statement of a program unit.
    pub fn header(&self, unit: Node) -> Option<Header> {
        let statement = unit.children().next()?;
        let kind = match statement.kind() {
            "subroutine_statement" => return Some(Header { kind: UnitKind::Subroutine, ..self.signature(statement)? }),
            "function_statement" => {
                // Without a list, `real function x` declares the variable `functionx`.
                if self.text_of(self.token(statement.field("name")?.end())) != "(" {
                    return None;
                }
                return Some(Header { kind: UnitKind::Function, ..self.signature(statement)? });
            }
            "program_statement" => UnitKind::Program,
            "module_statement" => UnitKind::Module,
            "block_data_statement" => UnitKind::BlockData,
            "submodule_statement" => UnitKind::Submodule(self.name(statement.field("ancestor")?)?),
            _ => return None,
        };
        let name = self.optional(statement.children().find(|part| part.kind() == "name"), Self::name)?;
        Some(Header { kind, name: name.unwrap_or_default(), ..Header::default() })
    }

    /// A SUBROUTINE, FUNCTION or ENTRY statement.
    pub(super) fn signature(&self, statement: Node) -> Option<Header> {
        let mut header = Header::default();
        let dummy = |this: &Self, dummy: Node| match this.first_word(dummy) {
            "*" => Some(String::new()),
            _ => this.name(dummy),
        };
        for part in statement.children() {
            match part.kind() {
                "procedure_qualifier" => {
                    header.attributes = header.attributes | self.attribute_named(part).unwrap_or_default()
                }
                "intrinsic_type" | "derived_type" if header.ty.is_none() => header.ty = Some(self.type_spec(part)?),
                "name" => header.name = self.name(part)?,
                "parameters" => header.dummies = self.each(part, dummy)?,
                "function_result" => header.result = Some(self.name(only_child(part)?)?),
                "language_binding" => header.binding = Some(self.binding(part)?),
                _ => return None,
            }
        }
        Some(header)
    }

    /// The generic name after INTERFACE, if there is one.
    pub fn interface(&self, block: Node) -> Option<Option<String>> {
        let statement = block.children().find(|part| part.kind() == "interface_statement")?;
        self.optional(statement.children().find(|part| part.kind() == "name"), Self::generic_name)
    }

    pub fn specifics(&self, statement: Node) -> Option<Vec<String>> {
        statement.children().skip(1).map(|name| self.name(name)).collect()
    }

    pub fn type_definition(&self, block: Node) -> Option<TypeDefinition> {
        let statement = block.children().find(|part| part.kind() == "derived_type_statement")?;
        let mut definition = TypeDefinition::default();
        for part in statement.children() {
            match part.kind() {
                "abstract_specifier" | "language_binding" => {}
                "access_specifier" => definition.attributes = self.attribute_named(part)?,
                "base_type_specifier" => definition.parent = Some(self.name(only_child(part)?)?),
                "type_name" => definition.name = self.name(part)?,
                _ => return None,
            }
        }
        Some(definition)
    }

    pub fn enumerators(&self, statement: Node) -> Option<Vec<Entity>> {
        self.each(statement, Self::entity)
    }
}

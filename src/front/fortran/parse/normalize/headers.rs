//! The keywords of the statements that open a program unit or a block of declarations, and of those inside such blocks.

use super::Normalizer;

impl Normalizer<'_> {
    /// The first statement of a subroutine or a function that is no other unit's.
    pub(super) fn external_procedure(&mut self) -> Option<()> {
        // Here `module subroutines` starts a module.
        if self.sees("module") { None } else { self.procedure() }
    }

    /// The first statement of any subroutine or function.
    pub(super) fn procedure(&mut self) -> Option<()> {
        let mut end_of_type = None;
        while !self.any_keyword(&["subroutine", "function"]) {
            if self.is_at_type() {
                self.type_spec()?;
                end_of_type = Some(self.tokens.len());
            } else if !self.keyword_as("non_recursive", "recursive")
                && !self.any_keyword(&["module", "recursive", "pure", "impure", "elemental"])
            {
                return None;
            }
        }
        self.name()?;
        if self.sees("*") {
            // `real function f*8(x)` stands as `real*8 function f(x)`.
            let start = self.tokens.len();
            self.selector()?;
            let length = self.tokens.len() - start;
            self.tokens[end_of_type?..].rotate_right(length);
        }
        self.dummies_and_suffix()?;
        self.add("\nend\n");
        Some(())
    }

    /// What follows ENTRY.
    pub(super) fn signature(&mut self) -> Option<()> {
        self.name()?;
        self.dummies_and_suffix()
    }

    fn dummies_and_suffix(&mut self) -> Option<()> {
        if self.keyword("(") {
            while !self.keyword(")") {
                if !self.keyword(",") && !self.keyword_as("*", "x") {
                    self.name()?;
                }
            }
        }
        while self.any_keyword(&["result", "bind"]) {
            self.optional_list()?;
        }
        Some(())
    }

    /// The first statement of a program unit that is no procedure.
    pub(super) fn other_unit(&mut self) -> Option<()> {
        if !self.any_keyword(&["program", "module", "submodule"]) && !self.keyword_as("blockdata", "block data") {
            return None;
        }
        self.remaining_tokens()?;
        self.add("\nend\n");
        Some(())
    }

    pub(super) fn interface(&mut self) -> Option<()> {
        self.in_program("", "\nend interface", |this| {
            this.keyword("abstract");
            this.require("interface")?;
            this.generic_names()
        })
    }

    /// The list of procedures in a generic interface.
    pub(super) fn specifics(&mut self) -> Option<()> {
        self.in_program("interface\n", "\nend interface", |this| {
            this.keyword("module");
            this.require("procedure")?;
            this.keyword("::");
            this.remaining_tokens()
        })
    }

    pub(super) fn type_definition(&mut self) -> Option<()> {
        self.in_program("", "\nend type", |this| {
            this.require("type")?;
            while this.keyword(",") {
                if this.any_keyword(&["extends", "abstract"]) {
                    this.optional_list()?;
                } else {
                    this.attribute()?;
                }
            }
            this.keyword("::");
            this.name()
        })
    }

    pub(super) fn enumerators(&mut self) -> Option<()> {
        self.in_program("enum, bind(c)\n", "\nend enum", |this| {
            this.require("enumerator")?;
            this.keyword("::");
            this.entities()
        })
    }
}

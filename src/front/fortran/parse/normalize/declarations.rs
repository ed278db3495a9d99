//! The keywords of specification statements, and the `*` and `/` in them that are no operators.

use bstr::ByteSlice;

use super::{Kind, Normalizer, name_length};
use crate::front::fortran::syntax::Attributes;

pub const TYPES: [&str; 8] =
    ["integer", "real", "doubleprecision", "doublecomplex", "complex", "logical", "character", "byte"];

impl Normalizer<'_> {
    /// A specification statement that is complete on its line.
    pub(super) fn declaration(&mut self) -> Option<()> {
        self.in_program("", "", |this| {
            if this.sees("implicitnone") || this.sees("import") {
                // Neither tells genacc anything.
                this.take(this.rest().len(), Kind::Keyword, "implicit none");
                Some(())
            } else if this.keyword("use") {
                this.use_statement()
            } else if this.keyword("implicit") {
                this.implicit_rules()
            } else if this.any_keyword(&["common", "namelist"]) {
                this.groups()
            } else if this.keyword_with_list("parameter", "parameter") || this.keyword("equivalence") {
                this.remaining_tokens()
            } else if this.keyword("parameter") {
                // DEC's form has no parentheses.
                this.add("(");
                this.remaining_tokens()?;
                this.add(")");
                Some(())
            } else if this.keyword("data") {
                this.entities()
            } else if this.any_keyword(&["public", "private"]) {
                this.keyword("::");
                this.generic_names()
            } else {
                this.type_or_attribute_statement()
            }
        })
    }

    fn use_statement(&mut self) -> Option<()> {
        if self.keyword(",") {
            self.any_keyword(&["intrinsic", "non_intrinsic"]);
        }
        self.keyword("::");
        self.name()?;
        self.keyword_as(",only:", ", only:");
        self.generic_names()
    }

    /// The rest of a statement that lists or renames names, some of which may be generic.
    pub(super) fn generic_names(&mut self) -> Option<()> {
        while !self.is_done() {
            if self.rest().get(name_length(self.rest())) == Some(&b'(') {
                self.take(self.rest().find_byte(b')')? + 1, Kind::Generic, "x");
            } else if !self.any_keyword(&[",", "=>"]) {
                self.name()?;
            }
        }
        Some(())
    }

    fn implicit_rules(&mut self) -> Option<()> {
        loop {
            self.type_spec()?;
            self.optional_list()?;
            if !self.keyword(",") {
                return Some(());
            }
        }
    }

    /// `/name/ a, b, // c`. The grammar wants a name for blank COMMON, and no comma before a name.
    fn groups(&mut self) -> Option<()> {
        while !self.is_done() {
            if self.sees(",/") {
                self.skip(",");
            }
            if self.keyword("/") {
                if self.name().is_none() {
                    self.add("x");
                }
                self.require("/")?;
            } else if self.sees("*") {
                self.entity_length()?;
            } else {
                self.token_or_brackets()?;
            }
        }
        Some(())
    }

    fn type_or_attribute_statement(&mut self) -> Option<()> {
        if self.is_at_type() {
            self.type_spec()?;
        } else {
            self.attribute()?;
        }
        if self.rest().contains_str("::") {
            while self.keyword(",") {
                self.attribute()?;
            }
            self.keyword("::");
        } else {
            // As in `character*8, name`.
            self.skip(",");
        }
        self.entities()
    }

    pub(super) fn attribute(&mut self) -> Option<()> {
        // The grammar knows PASS and NOPASS only before some of the other attributes.
        if self.any_keyword(&["dimension", "bind"])
            || ["pass", "nopass"].iter().any(|word| self.keyword_as(word, "dimension"))
        {
            return self.optional_list();
        }
        let (keyword, _) = Attributes::KEYWORDS.iter().find(|(keyword, _)| self.sees(keyword))?;
        self.require(keyword)
    }

    /// The rest of a statement that lists names with their dimensions, lengths and values.
    pub(super) fn entities(&mut self) -> Option<()> {
        while !self.is_done() {
            if self.any_keyword(&["=>", "="]) {
                self.tokens_until(b",")?;
            } else if self.keyword("/") {
                while !self.keyword("/") {
                    if !self.keyword("*") {
                        self.token_or_brackets()?;
                    }
                }
            } else if self.sees("*") {
                self.entity_length()?;
            } else {
                self.token_or_brackets()?;
            }
        }
        Some(())
    }

    /// The `*8` or `*(n)` after a name stands in square brackets, after the dimensions.
    fn entity_length(&mut self) -> Option<()> {
        let start = self.tokens.len();
        if self.keyword_as("*(", "[") {
            self.tokens_until(b")")?;
            self.keyword_as(")", "]");
        } else {
            self.keyword_as("*", "[");
            self.digits();
            self.take(0, Kind::Keyword, "]");
        }
        // Old compilers take the length on either side of the dimensions.
        let length = self.tokens.len() - start;
        self.optional_list()?;
        self.tokens[start..].rotate_left(length);
        Some(())
    }

    pub(super) fn is_at_type(&self) -> bool {
        TYPES.iter().chain(&["type(", "class(", "procedure("]).any(|keyword| self.sees(keyword))
    }

    pub(super) fn type_spec(&mut self) -> Option<()> {
        if self.keyword_with_list("type", "type") || self.keyword_with_list("class", "class") {
            return self.optional_list();
        }
        if self.keyword_with_list("procedure", "procedure") {
            self.require("(")?;
            self.keyword_with_list("type", "type");
            self.type_or_name()?;
            return self.require(")");
        }
        self.intrinsic_keyword()?;
        self.selector()
    }

    pub(super) fn intrinsic_keyword(&mut self) -> Option<()> {
        if self.any_keyword(&TYPES) { Some(()) } else { None }
    }

    /// A type's `*8`, `*(n)` or `(8)`, if it has one.
    pub(super) fn selector(&mut self) -> Option<()> {
        if self.keyword("*") && self.digits() { Some(()) } else { self.optional_list() }
    }

    /// Whether the next word is an intrinsic type's keyword and no more, with one of `next` after it.
    pub(super) fn is_intrinsic_type_before(&self, next: &[u8]) -> bool {
        let (word, after) = self.rest().split_at(name_length(self.rest()));
        TYPES.iter().any(|keyword| keyword.as_bytes() == word) && after.first().is_some_and(|byte| next.contains(byte))
    }

    /// All up to a `)`, where either an intrinsic type or a name may stand.
    pub(super) fn type_or_name(&mut self) -> Option<()> {
        if self.is_intrinsic_type_before(b"(*)") {
            self.intrinsic_keyword()?;
            self.selector()?;
        }
        self.tokens_until(b")")
    }
}

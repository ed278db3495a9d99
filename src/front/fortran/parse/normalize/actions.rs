//! The keywords of executable statements, and of the lines that open or divide a construct.

use super::{Kind, Normalizer, has_construct_name, is_assignment};

pub const INPUT_OUTPUT: [&str; 10] =
    ["read", "write", "open", "close", "inquire", "rewind", "backspace", "endfile", "flush", "wait"];
/// An IF may govern a WHERE, a FORALL or an arithmetic IF, but they go no deeper.
const MAX_GOVERNED: usize = 2;

impl Normalizer<'_> {
    pub(super) fn executable(&mut self) -> Option<()> {
        self.in_program("", "", |this| {
            if has_construct_name(this.rest()) {
                this.name()?;
                this.require(":")?;
            }
            if is_assignment(this.rest()) { this.remaining_tokens() } else { this.opening_or_action() }
        })
    }

    fn opening_or_action(&mut self) -> Option<()> {
        let end = if self.keyword("do") {
            self.do_statement()?
        } else if self.keyword_as("selectcase", "select case") || self.keyword_as("selecttype", "select type") {
            "\nend select"
        } else if self.keyword("associate") {
            "\nend associate"
        } else if self.keyword("block") {
            "\nend block"
        } else {
            return self.action(0);
        };
        self.remaining_tokens()?;
        self.add(end);
        Some(())
    }

    /// Takes the keywords after a `do`, and gives the statement that ends the loop.
    fn do_statement(&mut self) -> Option<&'static str> {
        let end = if self.digits() { "\n0 continue" } else { "\nend do" };
        self.keyword(",");
        if !self.keyword_with_list("while", "while") && self.keyword_with_list("concurrent", "concurrent") {
            self.typed_list()?;
        }
        Some(end)
    }

    /// A statement that `depth` others on its line govern. At depth 0 it may open an IF, a WHERE or a FORALL.
    fn action(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_GOVERNED {
            return None;
        }
        if is_assignment(self.rest()) {
            return self.remaining_tokens();
        }
        if self.keyword_with_list("if", "if") {
            self.optional_list()?;
            if depth == 0 && self.rest() == b"then" {
                self.keyword("then");
                self.add("\nend if");
                return Some(());
            }
            return if self.digits() { self.remaining_tokens() } else { self.action(depth + 1) };
        }
        if self.keyword_with_list("where", "where") {
            self.optional_list()?;
            if depth == 0 && self.is_done() {
                self.add("\nend where");
                return Some(());
            }
            return self.action(depth + 1);
        }
        if self.keyword_with_list("forall", "do concurrent") {
            self.typed_list()?;
            if depth > 0 || !self.is_done() {
                self.add("\n");
                self.action(depth + 1)?;
            }
            self.add("\nend do");
            return Some(());
        }
        self.simple_action()?;
        self.remaining_tokens()
    }

    /// Takes the keywords of a statement that governs no other.
    fn simple_action(&mut self) -> Option<()> {
        if let Some(keyword) = INPUT_OUTPUT.iter().find(|keyword| self.sees(keyword)) {
            return self.input_output(keyword);
        }
        if self.sees("format(") {
            self.take(self.rest().len(), Kind::Keyword, "continue");
        } else if self.keyword("allocate") {
            self.typed_list()?;
        } else if self.keyword("assign") {
            self.digits();
            self.require("to")?;
        } else if self.keyword("entry") {
            self.signature()?;
        } else if self.keyword_as("goto", "go to") {
            if !self.digits() && self.sees("(") {
                self.list_and_comma()?;
            }
        } else if let Some(keyword) = ["stop", "errorstop", "pause"].iter().find(|keyword| self.sees(keyword)) {
            // The grammar takes `stop (1)` for a call.
            self.keyword_as(keyword, "return");
        } else if !self.any_keyword(&["call", "continue", "cycle", "exit", "return", "print", "deallocate", "nullify"])
        {
            return None;
        }
        Some(())
    }

    /// Every such statement stands as a PRINT, and a control list as a call that gives its format.
    fn input_output(&mut self, keyword: &str) -> Option<()> {
        if self.keyword_with_list(keyword, "print x") {
            return self.list_and_comma();
        }
        self.keyword_as(keyword, "print");
        Some(())
    }

    /// A list, and the comma that the user may leave out between it and an expression.
    fn list_and_comma(&mut self) -> Option<()> {
        self.optional_list()?;
        self.skip(",");
        if !self.is_done() {
            self.add(",");
        }
        Some(())
    }

    pub(super) fn else_arm(&mut self) -> Option<()> {
        self.in_program("if (x) then\n", "\nend if", |this| {
            if this.keyword_with_list("elseif", "else if") {
                this.optional_list()?;
                this.require("then")?;
            } else {
                this.require("else")?;
            }
            this.remaining_tokens()
        })
    }

    pub(super) fn where_arm(&mut self) -> Option<()> {
        self.in_program("where (x)\n", "\nend where", |this| {
            this.require("elsewhere")?;
            this.remaining_tokens()
        })
    }

    pub(super) fn case_arm(&mut self) -> Option<()> {
        self.in_program("select case (x)\n", "\nend select", |this| {
            this.require("case")?;
            this.keyword("default");
            this.remaining_tokens()
        })
    }

    pub(super) fn type_arm(&mut self) -> Option<()> {
        self.in_program("select type (x)\n", "\nend select", |this| {
            if this.keyword_as("typeis", "type is") || this.keyword_as("classis", "class is") {
                this.require("(")?;
                this.type_or_name()?;
                this.require(")")?;
            } else {
                this.require("class")?;
                this.require("default")?;
            }
            this.remaining_tokens()
        })
    }
}

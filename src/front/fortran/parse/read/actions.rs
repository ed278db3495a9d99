//! Executable statements that fit on one line, and the lines that open or divide a construct.

use bstr::ByteSlice;

use super::{Reader, children, only_child};
use crate::front::fortran::parse::normalize::{INPUT_OUTPUT, Kind};
use crate::front::fortran::syntax::{Action, Argument, Arm, Control, Statement, Term, TypeSpec};
use crate::front::tree::Node;

pub enum Executable {
    Whole(Statement),
    /// A construct with empty bodies.
    Opening {
        name: Option<String>,
        action: Action,
        /// The keyword of its END.
        end: &'static str,
        /// For a DO, the label that ends it instead.
        terminal: Option<u32>,
    },
}

impl Reader<'_> {
    pub fn executable(&self, node: Node) -> Option<Executable> {
        let mut parts = node.children().peekable();
        let name = parts.next_if(|first| first.kind() == "block_label_start_expression");
        let name = name.map(|name| self.first_word(name).to_owned());
        let (Some(first), second) = (parts.next(), parts.next()) else { return self.whole(node) };
        let mut terminal = None;
        let (action, end) = match (node.kind(), second.map(Node::kind)) {
            ("if_statement", Some("end_if_statement")) => (Action::If(vec![self.tested_arm(first)?], None), "if"),
            ("where_statement", Some("end_where_statement")) => (Action::Where(vec![self.tested_arm(first)?]), "where"),
            ("select_case_statement", _) => (Action::Select(self.inside(first)?, Vec::new()), "select"),
            ("select_type_statement", _) => (Action::Associate(self.arguments(first)?, Vec::new()), "select"),
            ("associate_statement", _) => {
                (Action::Associate(self.arguments(first)?, vec![self.plain_arm()]), "associate")
            }
            ("block_construct", _) => (Action::Block(Vec::new(), Vec::new()), "block"),
            ("do_loop", Some("end_do_loop_statement" | "end_do_label_loop_statement")) => {
                terminal = self.optional(first.field("do_label"), Self::label)?;
                let end = if self.first_word(first) == "forall" { "forall" } else { "do" };
                (Action::Do(self.control(first)?, Vec::new()), end)
            }
            _ if name.is_none() => return self.whole(node),
            _ => return None,
        };
        Some(Executable::Opening { name, action, end, terminal })
    }

    fn whole(&self, node: Node) -> Option<Executable> {
        Some(Executable::Whole(self.statement(node)?))
    }

    fn plain_arm(&self) -> Arm {
        Arm { at: self.card.at, ..Arm::default() }
    }

    fn tested_arm(&self, condition: Node) -> Option<Arm> {
        Some(Arm { tests: vec![self.inside(condition)?], ..self.plain_arm() })
    }

    /// What a DO or a FORALL statement says.
    fn control(&self, statement: Node) -> Option<Control> {
        let Some(control) = statement.children().find(|part| part.field_name() != Some("do_label")) else {
            return Some(Control::While(None));
        };
        match control.kind() {
            "loop_control_expression" => self.counter_range(control).map(Control::Counted),
            "while_statement" => Some(Control::While(Some(self.inside(only_child(control)?)?))),
            "concurrent_statement" => self.concurrent(only_child(control)?, self.first_word(statement) == "do"),
            _ => None,
        }
    }

    fn concurrent(&self, header: Node, is_do: bool) -> Option<Control> {
        let (mut ranges, mut mask) = (Vec::new(), None);
        for part in header.children() {
            match part.kind() {
                "intrinsic_type" => {}
                "concurrent_control" => ranges.push(self.counter_range(part)?),
                "concurrent_mask" => mask = Some(self.inside(part)?),
                _ => return None,
            }
        }
        Some(Control::Concurrent { ranges, mask, is_do })
    }

    /// The line that starts another arm of a construct.
    pub fn arm(&self, node: Node) -> Option<Arm> {
        let mut arm = self.plain_arm();
        for part in node.children() {
            match part.kind() {
                "block_label" | "default" => {}
                "parenthesized_expression" => arm.tests.push(self.inside(part)?),
                "case_value_range_list" => arm.tests = self.each(part, Self::argument_value)?,
                "intrinsic_type" => arm.ty = Some(self.type_spec(part)?),
                "identifier" => {
                    let is_polymorphic = self.first_word(node) == "classis";
                    arm.ty = Some(TypeSpec::Derived { name: self.name(part)?, is_polymorphic });
                }
                _ => return None,
            }
        }
        Some(arm)
    }

    /// A statement that ends where its line does.
    fn statement(&self, node: Node) -> Option<Statement> {
        let mut statement = Statement::new(self.card.at, self.action(node)?);
        statement.bytes = self.card.map.bytes(self.range(node).start..self.card.text.len());
        if matches!(node.kind(), "assignment_statement" | "pointer_association_statement") {
            statement.sides = children(node)?.map(|side| self.bytes(side));
        }
        Some(statement)
    }

    fn action(&self, node: Node) -> Option<Action> {
        let first = node.children().next();
        Some(match node.kind() {
            "assignment_statement" => {
                let [target, value] = children(node)?;
                Action::Assign(Term::Path(self.path(target)?), self.term(value)?)
            }
            "pointer_association_statement" => {
                let [pointer, target] = children(node)?;
                Action::Point(Term::Path(self.path(pointer)?), self.term(target)?)
            }
            "subroutine_call" => {
                let mut parts = Vec::new();
                self.extend_path(&mut parts, self.range(first?).start, node)?;
                Action::Call(parts)
            }
            "if_statement" => self.one_line_if(node)?,
            "arithmetic_if_statement" => Action::Branch(self.inside(first?)?, self.labels(node)?),
            "where_statement" => {
                let [mask, governed] = children(node)?;
                Action::Where(vec![Arm { body: vec![self.statement(governed)?], ..self.tested_arm(mask)? }])
            }
            "do_loop" => {
                let [forall, governed, _] = children(node)?;
                Action::Do(self.control(forall)?, vec![self.statement(governed)?])
            }
            "keyword_statement" => match self.first_word(node) {
                "goto" => self.goto(node)?,
                "cycle" => Action::Cycle(self.optional(first, Self::name)?),
                "exit" => Action::Exit(self.optional(first, Self::name)?),
                "return" => Action::Return(self.optional(first, Self::term)?),
                "stop" | "errorstop" => Action::Stop(self.optional(first, Self::term)?),
                "pause" => Action::InputOutput("print", Vec::new(), self.each(node, Self::term)?),
                keyword if keyword == "continue" || keyword.starts_with("format(") => Action::Nothing,
                _ => return None,
            },
            "assign_statement" => {
                let [label, variable] = children(node)?;
                Action::Assign(self.term(variable)?, Term::Label(self.label(label)?))
            }
            "print_statement" => self.input_output(node)?,
            "allocate_statement" => self.allocate(node)?,
            "deallocate_statement" => Action::Deallocate(self.arguments(node)?),
            "nullify_statement" => Action::Nullify(self.arguments(node)?),
            "entry_statement" => Action::Entry(self.signature(node)?),
            _ => return None,
        })
    }

    fn one_line_if(&self, node: Node) -> Option<Action> {
        let [condition, governed] = children(node)?;
        let arm = Arm { body: vec![self.statement(governed)?], ..self.tested_arm(condition)? };
        let range = self.range(condition);
        // A macro's value or a string would not survive being repeated in a directive.
        if !self.card.macros.is_empty() || self.card.text[..range.end].contains(&b'\'') {
            return Some(Action::If(vec![arm], None));
        }
        let written = self.card.spelling[range.start + 1..range.end - 1].to_str().ok();
        Some(Action::If(vec![arm], written.map(str::to_owned)))
    }

    fn labels(&self, node: Node) -> Option<Vec<u32>> {
        node.children()
            .filter(|part| part.kind() == "statement_label_reference")
            .map(|label| self.label(label))
            .collect()
    }

    fn goto(&self, node: Node) -> Option<Action> {
        let labels = self.labels(node)?;
        let Some(selector) = node.children().find(|part| part.kind() != "statement_label_reference") else {
            return Some(Action::Goto(*labels.first()?));
        };
        if selector.start() > node.start() + 1 {
            return Some(Action::ComputedGoto(self.term(selector)?, labels));
        }
        if self.leaf(selector)?.kind != Kind::Name {
            return None;
        }
        Some(Action::AssignedGoto(self.term(selector)?, labels))
    }

    fn input_output(&self, node: Node) -> Option<Action> {
        let keyword = INPUT_OUTPUT.into_iter().chain(["print"]).find(|&keyword| keyword == self.first_word(node))?;
        let mut parts = node.children();
        let (format, items) = (parts.next()?, parts.next());
        let specifiers = if keyword != "print" && self.text_of(self.token(node.start() + 1)) == "(" {
            let [_, list] = children(only_child(format)?)?;
            self.arguments(list)?
        } else {
            let value = self.optional(format.children().next(), Self::term)?.unwrap_or(Term::Star);
            vec![Argument { keyword: Some("fmt".into()), value, bytes: self.bytes(format) }]
        };
        let items = self.optional(items, |this, list| this.each(list, Self::term))?;
        Some(Action::InputOutput(keyword, specifiers, items.unwrap_or_default()))
    }

    fn allocate(&self, node: Node) -> Option<Action> {
        let mut arguments = Vec::new();
        for part in node.children() {
            if part.kind() == "intrinsic_type" {
                let length = |value| Argument { keyword: Some("len".into()), value, bytes: None };
                arguments.extend(self.lengths(part)?.into_iter().map(length));
            } else {
                arguments.push(self.argument(part)?);
            }
        }
        Some(Action::Allocate(arguments))
    }
}

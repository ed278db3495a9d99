//! Executable statements that fit on one line, and the lines that open, divide or close a construct.

use bstr::ByteSlice;

use super::cursor::Cursor;
use crate::front::fortran::syntax::{Action, Argument, Arm, Control, Statement, Term, TypeSpec};

const INPUT_OUTPUT: [&str; 11] =
    ["read", "write", "print", "open", "close", "inquire", "rewind", "backspace", "endfile", "flush", "wait"];

pub enum Executable {
    Whole(Action),
    /// A construct with empty bodies, the keyword of its END, and for a DO the label that ends it instead.
    Opening(Action, &'static str, Option<u32>),
}

impl Cursor<'_> {
    pub fn executable(&mut self) -> Option<Executable> {
        let opening = (!self.is_assignment()).then(|| self.attempt(|this| this.opening().filter(|_| this.is_done())));
        opening.flatten().or_else(|| self.action().map(Executable::Whole))
    }

    fn opening(&mut self) -> Option<Executable> {
        let keywords = ["if(", "do", "selectcase(", "selecttype(", "associate(", "where(", "forall(", "block"];
        let keyword = self.eat_any(&keywords)?;
        self.at -= usize::from(keyword.ends_with('('));
        let first_arm =
            |this: &mut Self| Some(vec![Arm { at: this.card.at, tests: vec![this.condition()?], ..Arm::default() }]);
        let (action, end) = match keyword {
            "if(" => (Action::If(first_arm(self).filter(|_| self.eat("then"))?, None), "if"),
            "where(" => (Action::Where(first_arm(self)?), "where"),
            "selectcase(" => (Action::Select(self.condition()?, Vec::new()), "select"),
            "selecttype(" => (Action::Associate(self.associations()?, Vec::new()), "select"),
            "associate(" => {
                (Action::Associate(self.associations()?, vec![Arm { at: self.card.at, ..Arm::default() }]), "associate")
            }
            "forall(" => (Action::Do(self.concurrent(false)?, Vec::new()), "forall"),
            "block" => (Action::Block(Vec::new(), Vec::new()), "block"),
            _ => {
                let label = self.label();
                self.eat(",");
                return Some(Executable::Opening(Action::Do(self.control()?, Vec::new()), "do", label));
            }
        };
        Some(Executable::Opening(action, end, None))
    }

    fn condition(&mut self) -> Option<Term> {
        self.expect("(")?;
        self.term().filter(|_| self.eat(")"))
    }

    fn associations(&mut self) -> Option<Vec<Argument>> {
        self.parenthesized(|this| Some(Argument { keyword: this.name_before("=>"), value: this.term()? }))
    }

    fn control(&mut self) -> Option<Control> {
        match self.name_before("=") {
            Some(name) => self.range(name, ",").map(Control::Counted),
            None if self.eat("while") => Some(Control::While(Some(self.condition()?))),
            None if self.eat("concurrent") => self.concurrent(true),
            None => Some(Control::While(None)),
        }
    }

    fn concurrent(&mut self, is_do: bool) -> Option<Control> {
        self.expect("(")?;
        self.type_prefix();
        let (mut ranges, mut mask) = (Vec::new(), None);
        self.list(|this| match this.name_before("=") {
            Some(name) => this.range(name, ":").map(|range| ranges.push(range)),
            None => this.term().map(|term| mask = Some(term)),
        })?;
        self.expect(")").map(|()| Control::Concurrent { ranges, mask, is_do })
    }

    /// The line that starts another arm of the construct that `end` closes.
    pub fn arm(&mut self, end: &str) -> Option<Arm> {
        let mut arm = Arm { at: self.card.at, ..Arm::default() };
        let keywords = [
            "elseif(",
            "elsewhere(",
            "elsewhere",
            "else",
            "casedefault",
            "case(",
            "typeis(",
            "classis(",
            "classdefault",
        ];
        let keyword =
            self.eat_any(&keywords).filter(|keyword| keyword.starts_with("else") == matches!(end, "if" | "where"))?;
        self.at -= usize::from(keyword.ends_with('('));
        match keyword {
            "elseif(" => arm.tests.push(self.condition().filter(|_| self.eat("then"))?),
            "elsewhere(" => arm.tests.push(self.condition()?),
            "case(" => arm.tests = self.arguments()?.into_iter().map(|case| case.value).collect(),
            "typeis(" | "classis(" => {
                self.expect("(")?;
                let intrinsic = self.attempt(|this| this.type_spec().filter(|_| this.sees(")")));
                let derived = || Some(TypeSpec::Derived { name: self.name()?, is_polymorphic: keyword == "classis(" });
                arm.ty = Some(intrinsic.or_else(derived)?);
                self.expect(")")?;
            }
            _ => {}
        }
        self.name();
        self.finish(arm)
    }

    fn action(&mut self) -> Option<Action> {
        let action = if self.is_assignment() { self.assignment()? } else { self.keyword_action()? };
        self.finish(action)
    }

    fn assignment(&mut self) -> Option<Action> {
        let target = Term::Path(self.path()?);
        let make = if self.eat_any(&["=>", "="])? == "=" { Action::Assign } else { Action::Point };
        Some(make(target, self.term()?))
    }

    fn keyword_action(&mut self) -> Option<Action> {
        if let Some(keyword) = self.eat_any(&INPUT_OUTPUT) {
            return self.input_output(keyword);
        }
        let keywords = [
            "if",
            "where",
            "forall",
            "call",
            "continue",
            "assign",
            "goto",
            "cycle",
            "exit",
            "return",
            "stop",
            "errorstop",
            "pause",
            "allocate(",
            "deallocate",
            "nullify",
            "entry",
            "format(",
        ];
        let optional = |this: &mut Self| if this.is_done() { Some(None) } else { this.term().map(Some) };
        Some(match self.eat_any(&keywords)? {
            "if" => return self.one_line_if(),
            "where" => Action::Where(vec![Arm {
                at: self.card.at,
                tests: vec![self.condition()?],
                ty: None,
                body: self.governed()?,
            }]),
            "forall" => Action::Do(self.concurrent(false)?, self.governed()?),
            "call" => Action::Call(self.path()?),
            "goto" if self.sees("(") => {
                let labels = self.parenthesized(Self::label)?;
                self.eat(",");
                Action::ComputedGoto(self.term()?, labels)
            }
            "goto" => match self.name() {
                Some(name) => {
                    self.eat(",");
                    Action::AssignedGoto(
                        Term::named(name),
                        self.parenthesized(Self::label).filter(|labels| !labels.is_empty())?,
                    )
                }
                None => Action::Goto(self.label()?),
            },
            "assign" => {
                let label = self.label().filter(|_| self.eat("to"))?;
                Action::Assign(Term::named(self.name()?), Term::Label(label))
            }
            "cycle" => Action::Cycle(self.name()),
            "exit" => Action::Exit(self.name()),
            "return" => Action::Return(optional(self)?),
            "stop" | "errorstop" => Action::Stop(optional(self)?),
            "pause" => Action::InputOutput("print", Vec::new(), optional(self)?.into_iter().collect()),
            "allocate(" => {
                let lengths = self.type_prefix().into_iter().flatten();
                let lengths = lengths.map(|value| Argument { keyword: Some("len".into()), value });
                Action::Allocate(lengths.chain(self.list(Self::argument).filter(|_| self.eat(")"))?).collect())
            }
            "deallocate" => Action::Deallocate(self.arguments()?),
            "nullify" => Action::Nullify(self.arguments()?),
            "entry" => Action::Entry(self.signature(false)?),
            "format(" => {
                self.at = self.card.text.len();
                Action::Nothing
            }
            "continue" => Action::Nothing,
            _ => return None,
        })
    }

    /// The statement at the end of a one-line IF, WHERE or FORALL.
    fn governed(&mut self) -> Option<Vec<Statement>> {
        // One IF may govern a WHERE or an arithmetic IF, but they go no deeper.
        self.depth += 1;
        (self.depth <= 2).then_some(())?;
        Some(vec![Statement::new(self.card.at, self.action()?)])
    }

    fn one_line_if(&mut self) -> Option<Action> {
        let (start, condition) = (self.at, self.condition()?);
        if self.rest().first().is_some_and(u8::is_ascii_digit) {
            return Some(Action::Branch(condition, self.list(Self::label).filter(|labels| labels.len() == 3)?));
        }
        // A macro's value or a string would not survive being repeated in a directive.
        let written = self.card.spelling[start + 1..self.at - 1].to_str().ok();
        let written = written.filter(|_| self.card.macros.is_empty() && !self.card.text[..self.at].contains(&b'\''));
        let arm = Arm { at: self.card.at, tests: vec![condition], ty: None, body: self.governed()? };
        Some(Action::If(vec![arm], written.map(str::to_owned)))
    }

    fn input_output(&mut self, keyword: &'static str) -> Option<Action> {
        let listed = self.attempt(|this| this.arguments().filter(|_| keyword != "print"));
        let specifiers = listed.or_else(|| {
            let value = if self.eat("*") { Term::Star } else { self.term()? };
            Some(vec![Argument { keyword: Some("fmt".into()), value }])
        })?;
        self.eat(",");
        Some(Action::InputOutput(keyword, specifiers, if self.is_done() { Vec::new() } else { self.list(Self::term)? }))
    }
}

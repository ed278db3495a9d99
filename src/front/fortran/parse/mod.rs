//! Statements to program units.
//!
//! tree-sitter parses each statement alone. [`normalize`] splits it into tokens, [`grammar`] makes a tree of their
//! stand-ins, and [`read`] turns that tree and the real tokens into syntax. A statement that fails at any of these steps
//! makes its unit opaque, and the statements around it are read as ever.
//!
//! This module nests the statements into constructs and units, by their ENDs and labels. The grammar cannot: it leaves
//! a loop empty whose terminal statement is shared, and it knows nothing of the directives and the code of other builds
//! between statements. The nesting also tells which sorts of statement may come next, and only that tells a function's
//! first statement from the declaration `real functionf(n)`.

mod constructs;
mod definitions;
mod extrema;
mod grammar;
mod inactive;
mod normalize;
mod read;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

pub use self::normalize::token_length;
use self::normalize::{Shape, starts_with_keyword};
pub use self::read::Spellings;
use self::read::{Executable, Read};
use super::syntax::{
    Action, Argument, Declaration, Header, Problem, Statement, Term, Unit, UnitKind, alternate_returns,
};
use super::text::{Card, Item, Location, Macro};
use crate::front::MAX_DEPTH;
use crate::ir::{Piece, Role, UserDirective};

const UNIT_KEYWORDS: [&str; 7] = ["program", "subroutine", "function", "module", "submodule", "blockdata", "procedure"];

#[derive(Default)]
struct Parser<'a> {
    items: VecDeque<Item>,
    macros: &'a [Macro],
    spellings: Spellings,
    other_bodies: OtherBodies,
    /// The unit being read.
    unit: Unit,
    /// The `#if` group of its first statement.
    header_group: u32,
    /// The statement read last.
    card: Card,
    /// The labels that the open DO loops end at.
    terminals: Vec<u32>,
    /// The user's directives that are open, and the one on the next statement.
    open_directives: Vec<UserDirective>,
    next_directive: Option<UserDirective>,
    /// How deep units and constructs nest here, and at the top of the unit being read.
    depth: usize,
    unit_depth: usize,
}

/// The words of the procedures that only another build has, by their names.
pub type OtherBodies = FxHashMap<String, Vec<Arc<[String]>>>;

pub struct Parsed {
    pub units: Vec<Unit>,
    pub spellings: Spellings,
    pub other_bodies: OtherBodies,
}

/// A file's units, or the start of one that never ends.
pub fn parse(items: Vec<Item>, macros: &[Macro]) -> Result<Parsed, Location> {
    let mut parser = Parser::new(items, macros);
    let mut units = Vec::new();
    while let Some(at) = parser.skip_to_unit() {
        let header = parser
            .accept(Shape::ExternalProcedure, |reader, node| reader.header(node))
            .or_else(|| parser.accept(Shape::OtherUnit, |reader, node| reader.header(node)));
        units.push(parser.unit(header.unwrap_or_default(), at).ok_or(at)?);
    }
    Ok(Parsed { units, spellings: parser.spellings, other_bodies: parser.other_bodies })
}

/// The expression that an integer macro stands for.
pub fn integer(body: &[u8]) -> Option<Term> {
    let card = Card::of_text(&[b"x=", body].concat());
    let read =
        read::read(&card, &[], &mut Spellings::default(), Shape::Executable, |reader, node| reader.executable(node));
    let Executable::Whole(statement) = read? else { return None };
    if let Action::Assign(_, value) = statement.action { Some(value) } else { None }
}

impl Statement {
    /// What stands for the label of an END.
    fn label_of(card: &Card) -> Option<Self> {
        card.label.map(|_| Self { label: card.label, bytes: card.bytes(), ..Self::new(card.at, Action::Nothing) })
    }

    fn new(at: Location, action: Action) -> Self {
        let mut jumps: Vec<u32> =
            action.bodies().into_iter().flatten().flat_map(|inner| &inner.jumps).copied().collect();
        match &action {
            Action::Goto(label) => jumps.push(*label),
            Action::ComputedGoto(_, labels) | Action::Branch(_, labels) | Action::AssignedGoto(_, labels) => {
                jumps.extend(labels)
            }
            Action::InputOutput(_, specifiers, _) => jumps.extend(specifiers.iter().filter_map(Argument::jump)),
            Action::Call(parts) => jumps.extend(alternate_returns(parts)),
            _ => {}
        }
        Self {
            at,
            site: Default::default(),
            bytes: None,
            sides: [None, None],
            label: None,
            end_label: None,
            name: None,
            directive: None,
            operands: None,
            action,
            jumps,
        }
    }
}

impl<'a> Parser<'a> {
    fn new(items: Vec<Item>, macros: &'a [Macro]) -> Self {
        Self { items: items.into(), macros, ..Self::default() }
    }

    fn peek(&self) -> Option<&Card> {
        if let Item::Statement(card) = self.items.front()? { Some(card) } else { None }
    }

    /// Drops what stands between units, but keeps the words of the procedures there.
    fn skip_to_unit(&mut self) -> Option<Location> {
        while self.peek().is_none() {
            if let Item::Inactive(block) = self.items.pop_front()? {
                self.keep_other_bodies(&block.names);
            }
        }
        self.skip_to_statement()
    }

    fn keep_other_bodies(&mut self, names: &[String]) {
        let words: Arc<[String]> = names.into();
        for name in inactive::defined_in(names).collect::<BTreeSet<_>>() {
            self.other_bodies.entry(name.clone()).or_default().push(Arc::clone(&words));
        }
    }

    /// Drops what stands inside a type or an interface, where it governs nothing.
    fn skip_to_statement(&mut self) -> Option<Location> {
        while self.peek().is_none() {
            self.items.pop_front()?;
        }
        self.peek().map(|card| card.at)
    }

    fn advance(&mut self) {
        if let Some(Item::Statement(card)) = self.items.pop_front() {
            self.unit.text.extend(card.text.iter().chain(b"\n"));
            let end = card.bytes().map(|bytes| bytes.end);
            self.unit.outline.push(Piece { role: if end.is_some() { Role::Statement } else { Role::Fixture }, end });
            self.card = card;
        }
    }

    /// Tells what the statement that was read last is in the outline.
    fn mark(&mut self, role: Role) {
        if let Some(last) = self.unit.outline.last_mut().filter(|last| last.role == Role::Statement) {
            last.role = role;
        }
    }

    /// Ends a construct with the statement that was read last.
    fn close(&mut self) {
        self.unit.outline.push(Piece { role: Role::Closing, end: self.card.bytes().map(|bytes| bytes.end) });
    }

    /// Takes the next statement if it has a shape, and is readable.
    fn take<T>(&mut self, shape: Shape, read: Read<T>) -> Option<T> {
        let Item::Statement(card) = self.items.front()? else { return None };
        let parsed = read::read(card, self.macros, &mut self.spellings, shape, read)?;
        self.advance();
        Some(parsed)
    }

    /// The same for a statement that must start with a keyword.
    fn accept<T>(&mut self, shape: Shape, read: Read<T>) -> Option<T> {
        if starts_with_keyword(&self.peek()?.text) { self.take(shape, read) } else { None }
    }

    fn is_at(&self, text: &str) -> bool {
        self.peek().is_some_and(|card| card.text == text.as_bytes())
    }

    /// Takes the next statement if it is just this text, and so has nothing to parse.
    fn accept_text(&mut self, text: &str) -> bool {
        let is_there = self.is_at(text);
        if is_there {
            self.advance();
        }
        is_there
    }

    /// Whether the next statement is an END with one of some keywords.
    fn is_at_end_of(&self, keywords: &[&str]) -> bool {
        let Some(card) = self.peek() else { return false };
        let Some(rest) = card.text.strip_prefix(b"end") else { return false };
        keywords.iter().any(|keyword| rest.starts_with(keyword.as_bytes())) && starts_with_keyword(&card.text)
    }

    fn accept_end(&mut self, keyword: &str) -> bool {
        let is_there = self.is_at_end_of(&[keyword]);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn complain(&mut self, cause: impl Into<String>) {
        self.unit.problem.get_or_insert(Problem { at: self.card.at, cause: cause.into() });
    }

    fn skip_unreadable(&mut self) {
        self.advance();
        let start = self.card.spelling.get(..30).unwrap_or(&self.card.spelling).to_str_lossy().into_owned();
        self.complain(format!("the statement that starts `{}`", start.escape_debug()));
    }

    fn is_at_unit_end(&self) -> bool {
        self.items.is_empty() || self.is_at("end") || self.is_at("contains") || self.is_at_end_of(&UNIT_KEYWORDS)
    }

    /// The rest of a unit; `None` if the file ends first.
    fn unit(&mut self, header: Header, at: Location) -> Option<Unit> {
        let host = std::mem::replace(&mut self.unit, Unit { at, header, ..Unit::default() });
        let (host_group, host_depth) = (self.header_group, self.unit_depth);
        (self.header_group, self.unit_depth) = (self.card.site.group, self.depth + 1);
        self.depth += 1;
        if self.depth >= MAX_DEPTH {
            return None;
        }
        let (mut declarations, mut body) = (Vec::new(), Vec::new());
        while !self.is_at_unit_end() {
            self.item(&mut declarations, &mut body);
        }
        self.open_directives.clear();
        if matches!(self.unit.header.kind, UnitKind::Module) {
            // Only gfortran lets a `declare` stand above the declarations of its variables.
            let below = self.peek().filter(|card| card.site.group == self.header_group && card.at.file == 0);
            self.unit.directive_line = below.and_then(|card| card.site.before).or(self.unit.directive_line);
        }
        body.extend(self.peek().and_then(Statement::label_of));
        if self.accept_text("contains") {
            while let Some(at) = self.skip_to_unit().filter(|_| !self.is_at_unit_end()) {
                let inner = self.inner_unit(at)?;
                self.unit.contained.push(inner);
            }
        }
        if !self.accept_end("") {
            return None;
        }
        (self.unit.declarations, self.unit.body) = (declarations, body);
        (self.header_group, self.unit_depth, self.depth) = (host_group, host_depth, self.depth - 1);
        Some(std::mem::replace(&mut self.unit, host))
    }

    /// A procedure after CONTAINS or in an interface block.
    fn inner_unit(&mut self, at: Location) -> Option<Unit> {
        let length = self.unit.text.len();
        let header = self.accept(Shape::Procedure, |reader, node| reader.header(node));
        self.unit.text.truncate(length);
        if header.is_none() {
            self.skip_unreadable();
        }
        self.unit(header.unwrap_or_default(), at)
    }

    /// Reads one declaration, statement, construct or directive.
    fn item(&mut self, declarations: &mut Vec<Declaration>, body: &mut Vec<Statement>) {
        let Some(site) = self.peek().map(|card| card.site) else { return self.note(declarations, body) };
        let must_precede = self
            .peek()
            .is_some_and(|card| [&b"use"[..], b"implicit", b"import"].iter().any(|word| card.text.starts_with(word)));
        let parsed = self
            .accept(Shape::Declaration, |reader, node| reader.declarations(node))
            .or_else(|| self.multi_line_declaration());
        if self.depth == self.unit_depth && must_precede && parsed.is_some() {
            self.unit.directive_line = None;
        } else if self.depth == self.unit_depth
            && body.iter().all(|earlier| matches!(earlier.action, Action::Inactive(_)))
        {
            let here = site.before.filter(|_| site.group == self.header_group);
            self.unit.directive_line = self.unit.directive_line.or(here);
        }
        match parsed {
            Some(parsed) => declarations.extend(parsed),
            None => body.extend(self.statement(declarations)),
        }
    }

    /// Takes note of an item that is no statement.
    fn note(&mut self, declarations: &mut Vec<Declaration>, body: &mut Vec<Statement>) {
        match self.items.pop_front() {
            Some(Item::Inactive(block)) => {
                if block.names.iter().any(|name| name == "contains") {
                    self.keep_other_bodies(&block.names);
                    // Nothing runs where that stands.
                    if block.names[0] == "contains" {
                        return;
                    }
                }
                body.extend(inactive::statements(block))
            }
            Some(Item::AbsentHeader(names)) => declarations.push(Declaration::AbsentHeader(names)),
            Some(Item::Directive(directive)) if directive.is_routine() => {
                self.unit.is_user_routine |= directive.names().is_empty()
            }
            Some(Item::Directive(directive)) => {
                declarations.extend(directive.is_for_device().then(|| Declaration::UserData(directive.names())));
                self.next_directive =
                    self.next_directive.max(directive.governs_next_statement().then(|| directive.kind()));
                match directive.nesting() {
                    1 => self.open_directives.push(directive.kind()),
                    -1 => drop(self.open_directives.pop()),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;

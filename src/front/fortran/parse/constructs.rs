//! Executable statements, nested into constructs.

use super::Parser;
use super::normalize::Shape;
use super::read::Executable;
use crate::front::MAX_DEPTH;
use crate::front::fortran::syntax::{Action, Declaration, Problem, Statement};
use crate::ir::{Construct, Piece, Role};

/// How much of `MAX_DEPTH` one level of constructs uses up.
const CONSTRUCT_DEPTH: usize = 3;
const CONSTRUCT_KEYWORDS: [&str; 7] = ["do", "if", "select", "where", "forall", "associate", "block"];

impl Parser<'_> {
    pub(super) fn statement(&mut self, declarations: &mut Vec<Declaration>) -> Option<Statement> {
        let Some(parsed) = self.take(Shape::Executable, |reader, node| reader.executable(node)) else {
            self.skip_unreadable();
            return None;
        };
        let (at, label, mut site) = (self.card.at, self.card.label, self.card.site);
        let directive = self.next_directive.take().max(self.open_directives.iter().max().copied());
        let statement = match parsed {
            Executable::Whole(whole) => {
                self.mark_whole(&whole);
                Statement { operands: super::extrema::operands(&self.card, self.macros), ..whole }
            }
            Executable::Opening { name, mut action, end, terminal } => {
                if end == "do" {
                    self.unit.loops.push(at);
                }
                self.mark(Role::Opening(match end {
                    "do" => Construct::Loop,
                    "if" => Construct::Branch,
                    _ => Construct::Other,
                }));
                let first = self.card.bytes();
                let end_label = self.construct(&mut action, end, terminal, declarations);
                let bytes = first.zip(self.card.bytes()).map(|(first, last)| first.start..last.end);
                Statement { bytes, end_label, name, ..Statement::new(at, action) }
            }
        };
        // A line below the last statement of a labelled loop is outside that loop.
        let ends_outer_loop = self.card.label.is_some_and(|label| self.terminals.contains(&label));
        site.after =
            self.card.site.after.filter(|_| !ends_outer_loop && at.file == 0 && self.card.site.group == site.group);
        Some(Statement { site, label, directive, ..statement })
    }

    /// A one-line IF is a construct around its action.
    fn mark_whole(&mut self, whole: &Statement) {
        let action = match &whole.action {
            Action::If(arms, _) => arms.first().and_then(|arm| arm.body.first()),
            _ => None,
        };
        let own = action.unwrap_or(whole);
        if !own.jumps.is_empty() && !matches!(own.action, Action::Goto(_)) || own.bytes.is_none() {
            return self.mark(Role::Fixture);
        }
        if let Some(bytes) = action.and_then(|action| action.bytes.as_ref()) {
            let opening = Piece { role: Role::Opening(Construct::Branch), end: Some(bytes.start) };
            self.unit.outline.insert(self.unit.outline.len().saturating_sub(1), opening);
            self.close();
        }
    }

    /// Fills a construct's bodies, up to its END or its terminal statement. Returns the END's label.
    fn construct(
        &mut self,
        action: &mut Action,
        end: &'static str,
        terminal: Option<u32>,
        outer: &mut Vec<Declaration>,
    ) -> Option<u32> {
        let (depth, opening) = (self.depth, self.card.at);
        self.terminals.extend(terminal);
        self.depth += CONSTRUCT_DEPTH;
        let arm_shape = match action {
            Action::If(..) => Some(Shape::ElseArm),
            Action::Where(_) => Some(Shape::WhereArm),
            Action::Select(..) => Some(Shape::CaseArm),
            Action::Associate(..) if end == "select" => Some(Shape::TypeArm),
            _ => None,
        };
        let mut skipped = Vec::new();
        let is_closed = loop {
            if self.depth > MAX_DEPTH {
                self.complain(format!("nesting more than {} levels deep", MAX_DEPTH / CONSTRUCT_DEPTH));
                break true;
            }
            if self.accept_end(end) {
                self.mark(Role::Closing);
                break true;
            }
            if self.is_at_end_of(&CONSTRUCT_KEYWORDS) || self.is_at_unit_end() {
                break false;
            }
            match action {
                Action::If(arms, _) | Action::Where(arms) | Action::Select(_, arms) | Action::Associate(_, arms) => {
                    let Some(arm) = arm_shape.and_then(|shape| self.accept(shape, |reader, node| reader.arm(node)))
                    else {
                        self.item(outer, arms.last_mut().map_or(&mut skipped, |arm| &mut arm.body));
                        continue;
                    };
                    arms.push(arm);
                    self.mark(if end == "if" { Role::Else } else { Role::Statement });
                    self.depth += 1;
                }
                Action::Block(declarations, body) => self.item(declarations, body),
                Action::Do(_, body) => {
                    self.item(outer, body);
                    if terminal.is_some() && self.card.label == terminal {
                        self.close();
                        self.terminals.pop();
                        self.depth = depth;
                        return None;
                    }
                }
                _ => break false,
            }
        };
        if terminal.is_some() {
            self.terminals.pop();
        }
        self.depth = depth;
        if !is_closed {
            self.unit
                .problem
                .get_or_insert(Problem { at: opening, cause: format!("a construct without its `end {end}`") });
        }
        match action {
            // A jump to an END DO goes on with the next iteration.
            Action::Do(_, body) => {
                body.extend(Statement::label_of(&self.card));
                None
            }
            _ => self.card.label,
        }
    }
}

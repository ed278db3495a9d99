//! Executable statements, nested into constructs.

use super::Parser;
use super::actions::Executable;
use crate::front::MAX_DEPTH;
use crate::front::fortran::syntax::{Action, Declaration, Problem, Statement};

/// How much of `MAX_DEPTH` one level of constructs uses up.
const CONSTRUCT_DEPTH: usize = 3;
const CONSTRUCT_KEYWORDS: [&str; 7] = ["do", "if", "select", "where", "forall", "associate", "block"];

impl Parser<'_> {
    pub(super) fn statement(&mut self, declarations: &mut Vec<Declaration>) -> Option<Statement> {
        let Some((name, parsed)) = self.look(|cursor| Some((cursor.name_before(":"), cursor.executable()?))) else {
            self.skip_unreadable();
            return None;
        };
        self.advance();
        let (at, label, mut site) = (self.card.at, self.card.label, self.card.site);
        let operands =
            matches!(parsed, Executable::Whole(_)).then(|| super::extrema::operands(&self.card, self.macros)).flatten();
        let directive = self.next_directive.take().or(self.open_directives.last().copied());
        let (action, end_label) = match parsed {
            Executable::Whole(action) => (action, None),
            Executable::Opening(mut action, end, terminal) => {
                self.unit.loops.extend((end == "do").then_some(at));
                let end_label = self.construct(&mut action, end, terminal, declarations);
                (action, end_label)
            }
        };
        // A line below the last statement of a labelled loop is outside that loop.
        let ends_outer_loop = self.card.label.is_some_and(|label| self.terminals.contains(&label));
        site.after =
            self.card.site.after.filter(|_| !ends_outer_loop && at.file == 0 && self.card.site.group == site.group);
        Some(Statement { site, label, end_label, name, directive, operands, ..Statement::new(at, action) })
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
        let mut skipped = Vec::new();
        let is_closed = loop {
            if self.depth > MAX_DEPTH {
                self.complain(format!("nesting more than {} levels deep", MAX_DEPTH / CONSTRUCT_DEPTH));
                break true;
            }
            if self.accept_end(&[end]) {
                break true;
            }
            let is_other_end = self.look(|cursor| {
                (!cursor.is_assignment() && cursor.eat("end")).then(|| cursor.eat_any(&CONSTRUCT_KEYWORDS))?
            });
            if is_other_end.is_some() || self.is_at_unit_end() {
                break false;
            }
            match action {
                Action::If(arms, _) | Action::Where(arms) | Action::Select(_, arms) | Action::Associate(_, arms) => {
                    let Some(arm) = self.accept(|cursor| cursor.arm(end)) else {
                        self.item(outer, arms.last_mut().map_or(&mut skipped, |arm| &mut arm.body));
                        continue;
                    };
                    arms.push(arm);
                    self.depth += 1;
                }
                Action::Block(declarations, body) => self.item(declarations, body),
                Action::Do(_, body) => {
                    self.item(outer, body);
                    if terminal.is_some() && self.card.label == terminal {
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

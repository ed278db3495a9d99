//! Statements other than loops, input and output, and allocation.

use super::loops::Construct;
use super::tables::library;
use super::values::{Operand, Value};
use super::views::View;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role};
use crate::front::fortran::syntax::{Action, Argument, Arm, Attributes, Statement, Term};
use crate::ir::{BinaryOp, Draft, Expr, LabelId, Site, StmtKind, Type};

impl<'a> Lowerer<'a, '_> {
    /// `ends_loop` tells that the last statement is the last of a DO.
    pub(super) fn statements(&mut self, mut statements: &'a [Statement], ends_loop: bool) -> Lowered<()> {
        while let Some(first) = statements.first() {
            let (optional, rest) = statements.split_at(self.optional_length(statements));
            if !optional.is_empty() {
                self.optional(optional, ends_loop && rest.is_empty())?;
                statements = rest;
                continue;
            }
            let length = self.goto_loop_length(statements);
            match length {
                Some(length) => self.goto_loop(&statements[..length])?,
                None => {
                    first.label.map_or(Ok(()), |label| self.place_label(label))?;
                    // A label at the very end of a loop is known for a CYCLE, and the nest stays perfect.
                    if !(ends_loop && statements.len() == 1 && matches!(first.action, Action::Nothing)) {
                        self.unlabelled(first, !self.is_jumped_to(first))?;
                    }
                }
            }
            statements = &statements[length.unwrap_or(1)..];
        }
        Ok(())
    }

    fn is_jumped_to(&self, statement: &Statement) -> bool {
        statement.label.is_some_and(|label| self.body.jump_counts.contains_key(&label))
    }

    fn label(&mut self, label: u32) -> LabelId {
        let new = || self.program.labels.push(Default::default());
        *self.body.labels.entry(label).or_insert_with(new)
    }

    pub(super) fn place_label(&mut self, label: u32) -> Lowered<()> {
        if !self.body.jump_counts.contains_key(&label) {
            return Ok(());
        }
        if !self.body.placed_labels.insert(label) {
            return self.unreadable(format!("the label {label}, which is there twice"));
        }
        let label = self.label(label);
        self.emit(StmtKind::Label(label), Vec::new());
        Ok(())
    }

    pub(super) fn may_jump(&mut self, label: u32) -> Lowered<()> {
        let label = self.label(label);
        self.jump_if(Expr::unknown(Type::Bool), label)
    }

    /// A statement without its label. A line above it runs first only if no jump leads to that label.
    pub(super) fn unlabelled(&mut self, statement: &'a Statement, has_room_above: bool) -> Lowered<()> {
        let draft = self.as_statement(statement.at, |this| {
            this.body.open.anchor = this.anchor(&statement.bytes);
            let is_named_block = statement.name.is_some() && !matches!(statement.action, Action::Do(..));
            if is_named_block {
                let exit = this.new_label();
                this.body.constructs.push(Construct::new(statement, exit));
            }
            this.action(statement)?;
            if let Some(construct) =
                this.body.constructs.pop_if(|_| is_named_block).filter(|construct| construct.is_left)
            {
                this.emit(StmtKind::Label(construct.exit), Vec::new());
            }
            statement.end_label.map_or(Ok(()), |label| this.place_label(label))
        })?;
        let condition = match (&statement.action, &draft.kind) {
            (Action::If(_, Some(written)), StmtKind::If(_)) if self.body.bindings.is_empty() => {
                Some(self.program.conditions.push(written.clone()))
            }
            _ => None,
        };
        let takes_atomic = self.body.bindings.is_empty() && has_atomic_form(&statement.action);
        let site = match statement.action {
            // What stands above an ENTRY is not run by the calls that come in there.
            Action::Entry(_) => Site::default(),
            _ => Site {
                before: statement.site.before.filter(|_| has_room_above),
                condition,
                operands: statement.operands.clone().map(|text| self.program.conditions.push(text)),
                takes_atomic,
                ..statement.site
            },
        };
        self.body.open.drafts.push(Draft { site, user_directive: statement.directive, ..draft });
        match &statement.action {
            Action::Inactive(code) => self.after_inactive(code, statement.at),
            _ => Ok(()),
        }
    }

    fn action(&mut self, statement: &'a Statement) -> Lowered<()> {
        match &statement.action {
            Action::Nothing => Ok(()),
            Action::Assign(target, source) if self.defines_statement_function(target, source) => {
                match self.body.branch_line {
                    0 => Ok(()),
                    _ => self.unreadable("a statement function that an `#if` chooses"),
                }
            }
            Action::Assign(target, source) => self.assignment(target, source, &statement.sides[1], false),
            Action::Point(pointer, target) => self.pointer_assignment(pointer, target),
            Action::Call(parts) => self.call_statement(parts),
            Action::If(arms, _) => self.branches(arms, &mut |this, tests| this.scalar(&tests[0], Type::Bool)),
            Action::Where(arms) => self.where_construct(arms),
            Action::Select(selector, arms) => self.select_case(selector, arms),
            Action::Do(control, body) => self.do_construct(statement, control, body),
            Action::Associate(names, arms) => self.associate(names, arms),
            Action::Block(declarations, body) => self.block_construct(self.symbols.scope_of(declarations), body),
            Action::Goto(label) => {
                let label = self.label(*label);
                self.jump(label)
            }
            Action::ComputedGoto(selector, labels) => {
                self.consume_term(selector)?;
                labels.iter().try_for_each(|&label| self.may_jump(label))
            }
            Action::Branch(selector, labels) | Action::AssignedGoto(selector, labels) => {
                if matches!(statement.action, Action::AssignedGoto(..)) {
                    self.host_only("an assigned GOTO");
                }
                self.consume_term(selector)?;
                let Some((&last, others)) = labels.split_last() else { return Ok(()) };
                let last = self.label(last);
                others.iter().try_for_each(|&label| self.may_jump(label))?;
                self.jump(last)
            }
            Action::Cycle(name) => self.leave(name.as_deref(), true),
            Action::Exit(name) => self.leave(name.as_deref(), false),
            Action::Return(choice) => {
                choice.iter().try_for_each(|choice| self.consume_term(choice))?;
                self.emit_return()
            }
            Action::Stop(code) => {
                code.iter().try_for_each(|code| self.consume_term(code))?;
                self.emit_call(library("stop"), Vec::new(), None);
                Ok(())
            }
            Action::InputOutput(keyword, specifiers, items) => self.input_output(keyword, specifiers, items),
            Action::Allocate(arguments) => self.allocate_statement(arguments),
            Action::Deallocate(arguments) => self.release_statement(arguments, true),
            Action::Nullify(arguments) => self.release_statement(arguments, false),
            Action::Entry(_) => match self.body.entries.pop().filter(|_| self.body.constructs.is_empty()) {
                Some(label) => {
                    self.emit(StmtKind::Label(label), Vec::new());
                    Ok(())
                }
                None => self.unreadable("an ENTRY inside a construct"),
            },
            Action::Inactive(code) => self.inactive(code),
        }
    }

    /// Whether `target = source` defines a statement function, which it then does.
    fn defines_statement_function(&mut self, target: &'a Term, source: &'a Term) -> bool {
        let Term::Path(parts) = target else { return false };
        let ([part], name) = (&parts[..], &parts[0].name) else { return false };
        let [dummies] = &part.lists[..] else { return false };
        let is_function = match self.symbols.find(self.scope, name) {
            _ if self.binding(name).is_some() => false,
            Some(id) => {
                self.symbols[id].dimensions.is_empty()
                    && matches!(self.symbols[id].role, Role::Data | Role::StatementFunction(..))
                    && !self.symbols[id].attributes.has(Attributes::DUMMY)
            }
            None => !self.symbols.may_be_absent(self.scope, name),
        };
        let is_function = is_function && dummies.iter().all(|dummy| dummy.value.as_name().is_some());
        if is_function {
            let id = self.implicit_variable(name);
            self.symbols.table[id].role = Role::StatementFunction(dummies, source);
        }
        is_function
    }

    /// A chain of tests. `condition` lowers those of one arm.
    fn branches(
        &mut self,
        arms: &'a [Arm],
        condition: &mut dyn FnMut(&mut Self, &'a [Term]) -> Lowered<Expr>,
    ) -> Lowered<()> {
        let Some((arm, later)) = arms.split_first() else { return Ok(()) };
        if arm.tests.is_empty() {
            // The default case may stand anywhere, but is tried last.
            return if later.is_empty() {
                self.statements(&arm.body, false)
            } else {
                self.emit_if(
                    Expr::unknown(Type::Bool),
                    |this| this.statements(&arm.body, false),
                    |this| this.branches(later, condition),
                )
            };
        }
        let test = condition(self, &arm.tests)?;
        let otherwise = |this: &mut Self| match later.first().filter(|next| !next.tests.is_empty()) {
            Some(next) => this
                .as_statement(next.at, |this| this.branches(later, condition))
                .map(|draft| this.body.open.drafts.push(draft)),
            None => this.branches(later, condition),
        };
        self.emit_if(test, |this| this.statements(&arm.body, false), otherwise)
    }

    fn select_case(&mut self, selector: &'a Term, arms: &'a [Arm]) -> Lowered<()> {
        let value = self.value(selector)?;
        let chosen = match value.kind {
            Kind::Integer(_) => Some(self.pinned(value.as_type(Type::LONG))),
            _ => self.consume(value).map(|()| None)?,
        };
        self.branches(arms, &mut |this, cases| match (&chosen, cases) {
            (Some(chosen), [case]) if !matches!(case, Term::Triplet(_)) => {
                Ok(Expr::binary(BinaryOp::Equal, chosen.clone(), this.integer(case)?, Type::Bool))
            }
            _ => Ok(Expr::unknown(Type::Bool)),
        })
    }

    fn leave(&mut self, name: Option<&str>, cycles: bool) -> Lowered<()> {
        let is_meant =
            |construct: &&mut Construct| name.map_or(construct.next.is_some(), |name| construct.name == Some(name));
        let Some(construct) = self.body.constructs.iter_mut().rfind(is_meant) else {
            return self.unreadable("a CYCLE or EXIT outside its construct");
        };
        construct.is_cycled |= cycles;
        construct.is_left |= !cycles;
        let label = construct.next.filter(|_| cycles).unwrap_or(construct.exit);
        self.jump(label)
    }

    /// The assignments of a WHERE construct.
    pub(super) fn masked_statements(&mut self, statements: &'a [Statement]) -> Lowered<()> {
        statements.iter().try_for_each(|statement| {
            let draft = self.as_statement(statement.at, |this| {
                this.body.open.anchor = this.anchor(&statement.bytes);
                match &statement.action {
                    Action::Assign(target, source) => this.assignment(target, source, &statement.sides[1], true),
                    Action::Where(_) | Action::Inactive(_) => this.action(statement),
                    _ => this.unreadable("this statement in a WHERE"),
                }
            })?;
            self.body.open.drafts.push(draft);
            Ok(())
        })
    }

    /// ASSOCIATE, or SELECT TYPE with its several arms.
    fn associate(&mut self, names: &'a [Argument], arms: &'a [Arm]) -> Lowered<()> {
        let mut bindings = Vec::new();
        for association in names {
            let Some(name) = association.keyword.as_deref().or(association.value.as_name()) else {
                return self.unreadable("this selector");
            };
            let operand = match self.operand(&association.value)? {
                Operand::Stored(view) => Operand::Stored(View { descriptor: None, ..self.pinned_view(view) }),
                other => match self.value_of(other) {
                    value if value.shape.is_empty() && value.kind.ir() != Type::Aggregate => {
                        Operand::Computed(Value { expr: self.pinned(value.expr), ..value })
                    }
                    value => Operand::Computed(self.summary(vec![value], Kind::Unknown)?),
                },
            };
            bindings.push((name, operand));
        }
        let hides = bindings.iter().any(|(name, _)| self.symbols.find(self.scope, name).is_some());
        let is_choice = arms.len() != 1 || arms[0].ty.is_some();
        if is_choice {
            self.host_only("SELECT TYPE");
        }
        let earlier = self.body.associated_at;
        self.body.associated_at.get_or_insert(self.body.open.start);
        for arm in arms {
            let outer = self.body.bindings.len();
            self.body.bindings.extend(bindings.iter().cloned());
            if let (Some(ty), Some((_, Operand::Stored(view)))) = (&arm.ty, self.body.bindings.last_mut()) {
                view.kind = self.symbols.kind_in(self.scope, ty, None);
            }
            let mut body = self.block(|this| this.statements(&arm.body, false))?;
            self.body.bindings.truncate(outer);
            // A directive in there would name the wrong variable.
            if hides {
                body.close_sites();
            }
            if is_choice {
                let nothing = self.block(|_| Ok(()))?;
                self.emit(StmtKind::If(Expr::unknown(Type::Bool)), vec![body, nothing]);
            } else {
                self.body.open.drafts.push(body);
            }
        }
        self.body.associated_at = earlier;
        Ok(())
    }
}

/// Whether an assignment is written as the compiler wants an atomic update to be.
fn has_atomic_form(action: &Action) -> bool {
    let is_bare = |term: &Term| !matches!(term, Term::Parentheses(inner) if matches!(**inner, Term::Path(_)));
    let Action::Assign(target @ Term::Path(path), value) = action else { return false };
    // gfortran refuses any other mention of the variable: another element or component, or an argument.
    if path.first().is_none_or(|first| value.mentions(&first.name) != target.mentions(&first.name)) {
        return false;
    }
    match value {
        Term::Operation(_, operands, _) => operands.iter().all(is_bare),
        Term::Path(parts) => {
            matches!(&parts[..], [part] if ["max", "min", "iand", "ior", "ieor"].contains(&&*part.name))
        }
        _ => false,
    }
}

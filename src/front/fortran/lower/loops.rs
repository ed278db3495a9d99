//! DO in all its forms, and the loops that GOTO makes.

use super::inquiries::unclamped;
use super::values::{Operand, Value};
use super::views::View;
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{Kind, Role};
use crate::front::fortran::syntax::{Action, Control, Range, Statement, Term};
use crate::ir::{Counter, Draft, Expr, ExprKind, LabelId, Loop, Site, StmtKind, Type, UnaryOp, VarId};

const NOT_COUNTED: &str = "it has no integer counter";
const COMPUTED_BOUNDS: &str = "its bounds call a function, whose result a variable should hold";
const CONCURRENT: &str = "GCC takes no directive on DO CONCURRENT";

/// An open construct that CYCLE or EXIT can name.
pub struct Construct<'a> {
    pub name: Option<&'a str>,
    pub exit: LabelId,
    /// Where a loop's next iteration starts.
    pub next: Option<LabelId>,
    pub counter: Option<VarId>,
    /// Whether a jump leads to `exit`, and whether one leads to `next`.
    pub is_left: bool,
    pub is_cycled: bool,
}

impl<'a> Construct<'a> {
    pub fn new(statement: &'a Statement, exit: LabelId) -> Self {
        Self { name: statement.name.as_deref(), exit, next: None, counter: None, is_left: false, is_cycled: false }
    }
}

impl<'a> Lowerer<'a, '_> {
    fn emit_loop(&mut self, found: Loop, body: Draft) {
        self.emit(StmtKind::Loop(Box::new(found)), vec![body]);
    }

    pub(super) fn implicit_loop(
        &mut self,
        counter: Counter,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let (exit, body) = (self.new_label(), self.block(lower)?);
        self.emit_loop(Loop { counter: Some(counter), exit, irregularity: None, is_implicit: true }, body);
        Ok(())
    }

    fn counter_over(&mut self, var: VarId, range: &'a Range) -> Lowered<Counter> {
        let ty = self.program.vars[var].ty;
        let (start, limit) = (self.scalar(&range.first, ty)?, self.scalar(&range.last, ty)?);
        let step = range.step.as_ref().map_or(Ok(Expr::int(1).converted(ty)), |step| self.scalar(step, ty))?;
        let [at_start, at_limit, at_step] = range.bytes.each_ref().map(|bytes| self.anchor(bytes));
        let counts_up = matches!((&start.kind, &step.kind), (ExprKind::Int(1..), ExprKind::Int(1..)));
        let limit = if counts_up { unclamped(limit) } else { limit };
        Ok(Counter { var, start: start.at(at_start), test: None, limit: limit.at(at_limit), step: step.at(at_step) })
    }

    /// The counter of a DO or an implied DO, if it is an integer variable with storage of its own.
    pub(super) fn do_counter(&mut self, range: &'a Range) -> Lowered<Option<Counter>> {
        let Some(view) = self.named_variable(&range.name)? else { return Ok(None) };
        self.touch(&view, true);
        let var = view.place.as_scalar().filter(|_| matches!(view.kind, Kind::Integer(_)));
        var.map(|var| self.counter_over(var, range)).transpose()
    }

    fn named_variable(&mut self, name: &'a str) -> Lowered<Option<View>> {
        match self.symbols.find(self.scope, name) {
            _ if self.binding(name).is_some() => self.unreadable(format!("the counter `{name}`")),
            Some(id) if !matches!(self.symbols[id].role, Role::Data) => Ok(None),
            None if self.symbols.may_be_absent(self.scope, name) => Ok(None),
            found => {
                let id = found.unwrap_or_else(|| self.implicit_variable(name));
                self.variable(id, name).map(Some)
            }
        }
    }

    /// A counter that only its construct knows. The caller drops its binding.
    pub(super) fn bound_counter(&mut self, range: &'a Range) -> Lowered<Counter> {
        let declared = match self.symbols.find(self.scope, &range.name) {
            Some(id) => self.symbols.kind_of(id),
            None => self.symbols.implicit_kind(self.scope, &range.name),
        };
        let kind = if matches!(declared, Kind::Integer(_)) { declared } else { self.symbols.integer() };
        let var = self.undeclared_temporary(kind.ir());
        let counter = self.counter_over(var, range)?;
        self.body.bindings.push((&range.name, Operand::Computed(Value::scalar(Expr::load(self.place_of(var)), kind))));
        Ok(counter)
    }

    pub(super) fn do_construct(
        &mut self,
        statement: &'a Statement,
        control: &'a Control,
        body: &'a [Statement],
    ) -> Lowered<()> {
        let (exit, next) = (self.new_label(), self.new_label());
        let counter = if let Control::Counted(range) = control { self.do_counter(range)? } else { None };
        let iteration = |this: &mut Self, counter: Option<VarId>| {
            this.body.constructs.push(Construct { next: Some(next), counter, ..Construct::new(statement, exit) });
            this.statements(body, true)?;
            if this.body.constructs.pop().is_some_and(|construct| construct.is_cycled) {
                this.emit(StmtKind::Label(next), Vec::new());
            }
            Ok(())
        };
        let (irregularity, body) = match control {
            Control::Concurrent { ranges, mask, is_do } => {
                return self.concurrent(ranges, mask, is_do.then_some(exit), &iteration);
            }
            _ if counter.is_some() => (
                (!self.body.open.drafts.is_empty()).then_some(COMPUTED_BOUNDS),
                self.block(|this| iteration(this, counter.as_ref().map(|counter| counter.var)))?,
            ),
            _ => {
                let body = self.block(|this| {
                    let test = this.as_statement(statement.at, |this| this.loop_test(control, exit))?;
                    this.body.open.drafts.push(test);
                    iteration(this, None)
                })?;
                (Some(NOT_COUNTED), body)
            }
        };
        self.emit_loop(Loop { counter, exit, irregularity, is_implicit: false }, body);
        Ok(())
    }

    /// What starts each iteration of a loop without a counter.
    fn loop_test(&mut self, control: &'a Control, exit: LabelId) -> Lowered<()> {
        match control {
            Control::While(Some(condition)) => {
                let condition = self.scalar(condition, Type::Bool)?;
                self.jump_if(Expr::unary(UnaryOp::Not, condition, Type::Bool), exit)
            }
            Control::Counted(range) => {
                [&range.first, &range.last]
                    .into_iter()
                    .chain(&range.step)
                    .try_for_each(|term| self.consume_term(term))?;
                match self.named_variable(&range.name)? {
                    Some(view) => self.overwrite(&view)?,
                    None => drop(self.undeclared_use(&range.name, None, &[])?),
                }
                self.jump_if(Expr::unknown(Type::Bool), exit)
            }
            _ => Ok(()),
        }
    }

    /// FORALL, or with `exit` DO CONCURRENT, whose first range is a loop that the user wrote.
    fn concurrent(
        &mut self,
        ranges: &'a [Range],
        mask: &'a Option<Term>,
        exit: Option<LabelId>,
        iteration: &dyn Fn(&mut Self, Option<VarId>) -> Lowered<()>,
    ) -> Lowered<()> {
        self.host_only("FORALL or DO CONCURRENT");
        let Some((range, inner)) = ranges.split_first() else {
            let condition = mask.as_ref().map(|mask| self.scalar(mask, Type::Bool)).transpose()?;
            return match condition {
                Some(condition) => self.emit_if(condition, |this| iteration(this, None), |_| Ok(())),
                None => iteration(self, None),
            };
        };
        let counter = self.bound_counter(range)?;
        let mut body = self.block(|this| this.concurrent(inner, mask, None, iteration))?;
        body.close_sites();
        self.body.bindings.pop();
        let (is_implicit, exit) = (exit.is_none(), exit.unwrap_or_else(|| self.new_label()));
        self.emit_loop(Loop { counter: Some(counter), exit, irregularity: Some(CONCURRENT), is_implicit }, body);
        Ok(())
    }

    /// How many of `statements` form a loop, by jumping back to the first. Nothing may jump into its middle.
    pub(super) fn goto_loop_length(&self, statements: &[Statement]) -> Option<usize> {
        let label = statements[0].label.filter(|label| self.body.jump_counts.contains_key(label))?;
        let inside = &statements[..=statements.iter().rposition(|statement| statement.jumps.contains(&label))?];
        let mut jumps: Vec<u32> = inside.iter().flat_map(|statement| &statement.jumps).copied().collect();
        jumps.sort_unstable();
        let is_closed = |own: u32| {
            let count = jumps.partition_point(|&jump| jump <= own) - jumps.partition_point(|&jump| jump < own);
            own == label || self.body.jump_counts.get(&own).is_none_or(|&all| all == count)
        };
        let mut is_loop = true;
        for statement in inside {
            statement.walk(&mut |inner| {
                is_loop &= inner.label.into_iter().chain(inner.end_label).all(is_closed)
                    && !matches!(inner.action, Action::Entry(_))
            });
        }
        is_loop.then_some(inside.len())
    }

    pub(super) fn goto_loop(&mut self, statements: &'a [Statement]) -> Lowered<()> {
        let (Some(first), Some(last), Some(label)) = (statements.first(), statements.last(), statements[0].label)
        else {
            return Ok(());
        };
        let inner_jumps =
            statements.iter().flat_map(|statement| &statement.jumps).filter(|&&jump| jump == label).count();
        let is_entered_by_jump = self.body.jump_counts.get(&label) != Some(&inner_jumps);
        if is_entered_by_jump {
            self.place_label(label)?;
        }
        let (exit, next) = (self.new_label(), self.new_label());
        let outer = self.body.labels.insert(label, next);
        let draft = self.as_statement(first.at, |this| {
            let mut body = this.block(|this| {
                this.unlabelled(first, false)?;
                this.statements(&statements[1..], false)
            })?;
            let repeats = close_iteration(&mut body, next, exit);
            let tail = this.block(|this| {
                if !repeats {
                    this.jump(exit)?;
                }
                if !repeats || inner_jumps > 1 {
                    this.emit(StmtKind::Label(next), Vec::new());
                }
                Ok(())
            })?;
            body.children.extend(tail.children);
            this.emit_loop(Loop { counter: None, exit, irregularity: Some(NOT_COUNTED), is_implicit: false }, body);
            Ok(())
        })?;
        self.body.labels.extend(outer.map(|outer| (label, outer)));
        self.body.placed_labels.insert(label);
        let after = last.site.after.filter(|_| last.site.group == first.site.group && last.at.file == first.at.file);
        let site = Site { before: first.site.before.filter(|_| !is_entered_by_jump), after, ..first.site };
        self.body.open.drafts.push(Draft { site, user_directive: first.directive, ..draft });
        Ok(())
    }
}

/// Turns a last `goto next` into the end of the body, and a last `if (c) goto next` into a test for leaving.
/// Tells whether the body's end now leads to the next iteration.
fn close_iteration(body: &mut Draft, next: LabelId, exit: LabelId) -> bool {
    let leads_on = |draft: &Draft| matches!(draft.kind, StmtKind::Goto(label) if label == next);
    if body.children.pop_if(|last| leads_on(last)).is_some() {
        return true;
    }
    let Some(Draft { kind: StmtKind::If(condition), children, site, .. }) = body.children.last_mut() else {
        return false;
    };
    let [jump] = &mut children[0].children[..] else { return false };
    if !leads_on(jump) || site.condition.is_none() {
        return false;
    }
    jump.kind = StmtKind::Goto(exit);
    *condition = Expr::unary(UnaryOp::Not, condition.clone(), Type::Bool);
    (site.after, site.condition) = (None, None);
    true
}

//! Statements other than loops. `switch`, `break` and `continue` become jumps.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expressions::Value;
use super::operators::promoted;
use super::{Lowered, Lowerer, required, unreadable};
use crate::front::c::variants::InnerBranch;
use crate::front::tree::Node;
use crate::ir::{BinaryOp, Draft, Expr, ExprKind, LabelId, ProcId, Slot, StmtId, StmtKind, Type, VarId};
use crate::source::Span;

/// The function being lowered.
pub struct Function<'a> {
    pub proc: ProcId,
    pub locals: Vec<VarId>,
    result: Type,
    /// The statements of the innermost open block.
    drafts: Vec<Draft>,
    named_labels: FxHashMap<&'a [u8], LabelId>,
    placed_labels: FxHashSet<&'a [u8]>,
    pub used_labels: FxHashSet<LabelId>,
    /// The inactive branches that have their statement.
    pub inactive_lines: FxHashSet<Span>,
    pub break_label: Option<LabelId>,
    pub continue_label: Option<LabelId>,
    /// The innermost `switch`'s cases; `default` has no value.
    cases: Vec<(Option<Expr>, LabelId)>,
}

impl Function<'_> {
    pub fn new(proc: ProcId, result: Type) -> Self {
        Self {
            proc,
            result,
            locals: Vec::new(),
            drafts: Vec::new(),
            named_labels: FxHashMap::default(),
            placed_labels: FxHashSet::default(),
            used_labels: FxHashSet::default(),
            inactive_lines: FxHashSet::default(),
            break_label: None,
            continue_label: None,
            cases: Vec::new(),
        }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn current(&mut self, node: Node) -> Lowered<&mut Function<'a>> {
        self.function.as_mut().map_or_else(|| unreadable(node, "a computation outside any function"), Ok)
    }

    pub(super) fn draft(&self, kind: StmtKind, node: Node, children: Vec<Draft>) -> Draft {
        let positions = self.position(node.start())..self.position(node.end().saturating_sub(1));
        Draft { anchor: self.anchor(node), ..Draft::new(kind, self.span(node.start()), positions, children) }
    }

    pub(super) fn push(&mut self, draft: Draft, node: Node) -> Lowered<()> {
        self.current(node)?.drafts.push(draft);
        Ok(())
    }

    pub(super) fn emit(&mut self, kind: StmtKind, node: Node) -> Lowered<()> {
        self.push(self.draft(kind, node, Vec::new()), node)
    }

    pub(super) fn emit_if(&mut self, condition: Expr, yes: Vec<Draft>, no: Vec<Draft>, node: Node) -> Lowered<()> {
        let branches = [yes, no].map(|branch| self.draft(StmtKind::Block, node, branch));
        self.push(self.draft(StmtKind::If(condition), node, branches.into()), node)
    }

    pub(super) fn emit_jump_if(&mut self, condition: Expr, label: LabelId, node: Node) -> Lowered<()> {
        let jump = self.draft(StmtKind::Goto(label), node, Vec::new());
        self.emit_if(condition, vec![jump], Vec::new(), node)
    }

    /// Runs `lower`, and returns the statements that it emits instead of keeping them.
    pub(super) fn detached<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(T, Vec<Draft>)> {
        let swap = |this: &mut Self, drafts| {
            this.function.as_mut().map(|function| std::mem::replace(&mut function.drafts, drafts)).unwrap_or_default()
        };
        let outer = swap(self, Vec::new());
        let result = lower(self)?;
        Ok((result, swap(self, outer)))
    }

    pub(super) fn new_label(&mut self) -> LabelId {
        self.linker.program.labels.push(StmtId::default())
    }

    pub(super) fn finish_function(&mut self, body: Node) -> Lowered<(Vec<VarId>, Draft)> {
        let Some(function) =
            self.function.take().filter(|function| function.named_labels.len() == function.placed_labels.len())
        else {
            return unreadable(body, "a jump to a missing label");
        };
        Ok((function.locals, self.draft(StmtKind::Block, body, function.drafts)))
    }

    /// The statements between a pair of braces, but for the first `skipped`.
    pub(super) fn block_items(&mut self, block: Node<'a>, skipped: usize) -> Lowered<()> {
        let items: Vec<_> =
            block.children().skip(skipped).map(|item| (item, self.switch_at(item.start(), block))).collect();
        let lines = |branches: &[&InnerBranch]| branches.last().map(|branch| branch.lines.clone());
        for run in items.chunk_by(|a, b| lines(&a.1) == lines(&b.1)) {
            let (ends, branches) = ([run[0].0, run[run.len() - 1].0], &run[0].1);
            if branches.is_empty() {
                run.iter().try_for_each(|(item, _)| self.statement(*item, Slot::Listed))?;
                continue;
            }
            self.emit_inactive_code_before(ends[0].start(), true, ends[0])?;
            let ((), drafts) =
                self.detached(|this| run.iter().try_for_each(|(item, _)| this.statement(*item, Slot::Listed)))?;
            self.push_optional(drafts, branches, ends)?;
        }
        self.emit_inactive_code_before(block.end() - 1, true, block)
    }

    /// The statements of a branch or of a loop's body.
    pub(super) fn body(&mut self, node: Node<'a>) -> Lowered<Vec<Draft>> {
        let is_plain_block = node.kind() == "compound_statement" && self.user_directive(node).is_none();
        let lower = |this: &mut Self| {
            if is_plain_block {
                this.scoped(node, |this| this.block_items(node, 0))
            } else {
                this.statement(node, Slot::Sole)
            }
        };
        Ok(self.detached(lower)?.1)
    }

    fn statement(&mut self, node: Node<'a>, slot: Slot) -> Lowered<()> {
        self.emit_inactive_code_before(node.start(), slot == Slot::Listed, node)?;
        if matches!(node.kind(), "labeled_statement" | "case_statement") {
            return self.labeled(node, slot);
        }
        self.note_pragmas_before(node.start());
        let ((), mut drafts) = self.detached(|this| this.unlabeled(node))?;
        let ((), inactive) = self.detached(|this| this.emit_inactive_code_within(node, &drafts))?;
        drafts.extend(inactive);
        let single = (drafts.len() == 1).then(|| drafts.pop()).flatten();
        let draft = single.unwrap_or_else(|| self.draft(StmtKind::Block, node, drafts));
        let whole = self.draft(draft.kind, node, draft.children);
        let whole = Draft { site: self.site(node, slot), user_directive: self.user_directive(node), ..whole };
        self.push_with_other_meanings(whole, node)
    }

    fn labeled(&mut self, node: Node<'a>, slot: Slot) -> Lowered<()> {
        let label = match node.field("label") {
            Some(name) => {
                let text = self.text(name.start());
                self.current(node)?.placed_labels.insert(text);
                self.named_label(name)?
            }
            None => {
                let value = node.field("value").map(|value| self.value(value)).transpose()?;
                let label = self.new_label();
                self.current(node)?.cases.push((value.map(|value| value.expr), label));
                label
            }
        };
        self.emit(StmtKind::Label(label), node)?;
        for (index, inner) in node.children().filter(|child| child.field_name().is_none()).enumerate() {
            self.statement(inner, if index == 0 && slot == Slot::Listed { Slot::AfterLabel } else { slot })?;
        }
        Ok(())
    }

    fn named_label(&mut self, name: Node<'a>) -> Lowered<LabelId> {
        let (text, new) = (self.text(name.start()), self.new_label());
        Ok(*self.current(name)?.named_labels.entry(text).or_insert(new))
    }

    fn unlabeled(&mut self, node: Node<'a>) -> Lowered<()> {
        match node.kind() {
            "compound_statement" => {
                let ((), drafts) = self.detached(|this| this.scoped(node, |this| this.block_items(node, 0)))?;
                self.push(self.draft(StmtKind::Block, node, drafts), node)
            }
            "declaration" => self.declaration(node),
            "struct_specifier" | "union_specifier" | "enum_specifier" => self.declare_tag(node),
            "expression_statement" => node.children().try_for_each(|expression| self.discard(expression)),
            "if_statement" => {
                let condition = self.value(required(node, "condition")?)?.expr;
                let yes = self.body(required(node, "consequence")?)?;
                let no = node
                    .field("alternative")
                    .and_then(|clause| clause.children().next())
                    .map(|no| self.body(no))
                    .transpose()?;
                self.emit_if(condition, yes, no.unwrap_or_default(), node)
            }
            "switch_statement" => self.switch(node),
            "for_statement" | "while_statement" | "do_statement" => self.scoped(node, |this| this.loop_statement(node)),
            "return_statement" => {
                let result = self.current(node)?.result;
                let value = node.children().next().map(|value| self.value(value)).transpose()?;
                self.emit(StmtKind::Return(value.map(|value| value.expr.converted(result))), node)
            }
            "goto_statement" => {
                let label = self.named_label(required(node, "label")?)?;
                self.emit(StmtKind::Goto(label), node)
            }
            kind @ ("break_statement" | "continue_statement") => {
                let function = self.current(node)?;
                let Some(label) =
                    (if kind == "break_statement" { function.break_label } else { function.continue_label })
                else {
                    return unreadable(node, "a jump outside any loop");
                };
                function.used_labels.insert(label);
                self.emit(StmtKind::Goto(label), node)
            }
            _ => unreadable(node, format!("the statement at `{}`", self.text(node.start()).as_bstr())),
        }
    }

    fn switch(&mut self, node: Node<'a>) -> Lowered<()> {
        let selector = self.value(required(node, "condition")?)?.expr;
        let ty = promoted(selector.ty);
        let (selector, end) = (self.captured(selector.converted(ty), node)?, self.new_label());
        let function = self.current(node)?;
        let (outer_break, outer_cases) = (function.break_label.replace(end), std::mem::take(&mut function.cases));
        let body = self.body(required(node, "body")?)?;
        let function = self.current(node)?;
        function.break_label = outer_break;
        let mut default = end;
        for (value, label) in std::mem::replace(&mut function.cases, outer_cases) {
            match value {
                Some(value) => self.emit_jump_if(
                    Expr::binary(BinaryOp::Equal, selector.clone(), value.converted(ty), Type::INT),
                    label,
                    node,
                )?,
                None => default = label,
            }
        }
        self.emit(StmtKind::Goto(default), node)?;
        self.push(self.draft(StmtKind::Block, node, body), node)?;
        self.emit(StmtKind::Label(end), node)
    }

    /// GNU's `({ ... })`. No directive may go inside one.
    pub(super) fn statement_expression(&mut self, block: Node<'a>) -> Lowered<Value> {
        let last = block
            .children()
            .last()
            .filter(|last| last.kind() == "expression_statement")
            .and_then(|last| last.children().next());
        let count = block.children().count() - usize::from(last.is_some());
        let (value, drafts) = self.detached(|this| {
            this.scoped(block, |this| {
                block.children().take(count).try_for_each(|item| this.statement(item, Slot::Listed))?;
                last.map_or(Ok(Value::nothing()), |last| this.value(last))
            })
        })?;
        for mut draft in drafts {
            draft.close_sites();
            self.push(draft, block)?;
        }
        if matches!(value.expr.kind, ExprKind::Int(_)) {
            return Ok(value);
        }
        Ok(Value { expr: Expr::load(self.stored(value.expr, &value.ty, block)?), ty: value.ty })
    }
}

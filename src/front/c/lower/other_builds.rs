//! The statements that stand for other builds, and the conditions of the builds that none can stand for.
//!
//! Code that this build leaves out becomes an inactive statement. Code that another leaves out goes under an `If` on a
//! constant without a name, so that the estimates take it to run and no proof does.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::CType;
use super::{Binding, Lowered, Lowerer};
use crate::front::c::footprint::Footprint;
use crate::front::c::layout::Inactive;
use crate::front::c::unit::ParsedUnit;
use crate::front::c::variants::{InnerBranch, Use};
use crate::front::tree::Node;
use crate::ir::{
    Body, Callee, ConditionId, Constant, Draft, Expr, ExprKind, ProcId, Program, Site, Slot, StmtKind, Type, UnaryOp,
    VarId,
};
use crate::source::{FileId, Span};

#[derive(Default)]
pub struct Pending<'a> {
    stops: Vec<String>,
    /// The uses that have their statement.
    placed: FxHashSet<usize>,
    /// The first lines of the inactive branches that have theirs.
    read: FxHashSet<(FileId, u32)>,
    /// The names that meant nothing where another build uses them, each with that build's conditions.
    unresolved: Vec<(&'a [u8], &'a [String])>,
}

/// What inactive code names.
#[derive(Default)]
struct Named {
    vars: Vec<VarId>,
    procs: Vec<ProcId>,
    assigned: Vec<VarId>,
    has_tables: bool,
}

impl Named {
    fn into_statement(self) -> StmtKind {
        StmtKind::Inactive { vars: self.vars, procs: self.procs, assigned: self.assigned }
    }
}

impl<'a> Lowerer<'a> {
    /// Adds a statement for each `#if` branch that this build leaves out just before `token`, and each macro that is empty there.
    pub(super) fn emit_inactive_code_before(&mut self, token: u32, is_listed: bool, node: Node) -> Lowered<()> {
        if self.text(token) == b"}" {
            self.note_pragmas_before(token);
        }
        let has_room = is_listed && self.layout(token).is_some_and(|(file, _)| self.can_edit(file));
        self.inactive_before(token)
            .iter()
            .try_for_each(|block| self.emit_inactive_code(block, token, has_room, node))?;
        let (above, line) = (self.previous_line(token), self.span(token).line);
        for number in self.uses_within(token, above + 1..line + 1).into_iter().filter(|_| has_room && above > 0) {
            let lines = &self.unit.variants.uses[number].lines;
            // One that is empty here leaves at most its semicolon, on its last line.
            if lines.start < line && (lines.end <= line || self.text(token) == b";") {
                self.emit_use(number, [lines.start, lines.end], token, node)?;
            }
        }
        Ok(())
    }

    /// The same for the branches that lie inside a statement, and not between the statements in it.
    pub(super) fn emit_inactive_code_within(&mut self, node: Node, own: &[Draft]) -> Lowered<()> {
        let (first, last) = (self.span(node.start()), self.span(node.end() - 1));
        let layout = self.layout(node.start()).filter(|_| first.file == last.file);
        for block in layout.map_or(&[][..], |(_, layout)| layout.inactive_between(first.line, last.line)) {
            self.emit_inactive_code(block, node.start(), false, node)?;
        }
        // Such a branch holds a part of the statement, whose value then differs.
        let is_simple = matches!(node.kind(), "declaration" | "expression_statement" | "return_statement");
        let decides = |draft: &Draft| match &draft.kind {
            StmtKind::Assign(place, _) => place.ty.is_tracked(),
            StmtKind::Call(call) => !matches!(call.callee, Callee::Library(routine) if !routine.allocates()),
            kind => matches!(kind, StmtKind::Declare(_) | StmtKind::Return(_)),
        };
        let body = node.field("body").or(node.field("consequence")).filter(|_| node.kind() != "do_statement");
        let end = match body {
            Some(body) => self.span(body.start()).line,
            None if is_simple && has_draft(own, &decides) => last.line,
            None => return Ok(()),
        };
        let parts = self.inner_branches(node.start()).iter();
        let parts = parts
            .filter(|branch| first.line < branch.lines.start && branch.lines.end <= end && !branch.lines.is_empty());
        let has_code = |branch: &&InnerBranch| {
            let tokens = node.tokens().take_while(|&at| self.span(at).line <= end);
            branch.footprint.as_ref().is_none_or(|code| !code.names.is_empty() || is_simple)
                && (branch.footprint.is_some()
                    || tokens.into_iter().any(|at| branch.lines.contains(&self.span(at).line)))
        };
        let stops: Vec<String> = parts.filter(has_code).flat_map(|branch| branch.switch.clone()).collect();
        self.other_builds.stops.extend(stops);
        Ok(())
    }

    fn inner_branches(&self, token: u32) -> &'a [InnerBranch] {
        let file = self.unit.tokens.get(token).and_then(|token| self.unit.variants.branches.get(token.file as usize));
        file.map_or(&[], Vec::as_slice)
    }

    fn emit_inactive_code(&mut self, block: &'a Inactive, token: u32, has_room: bool, node: Node) -> Lowered<()> {
        let span = Span { line: block.lines.start, ..self.span(token) };
        let branch = self.inner_branches(token).iter().find(|branch| branch.lines == block.lines);
        let Some((branch, footprint)) = branch.and_then(|branch| Some((branch, branch.footprint.as_ref()?))) else {
            return Ok(());
        };
        if block.names.is_empty() || !self.current(node)?.inactive_lines.insert(span) {
            return Ok(());
        }
        self.other_builds.read.insert((span.file, span.line));
        let mut named = self.named_by(footprint, &branch.switch);
        if !block.is_balanced || has_room && block.is_unfinished {
            self.other_builds.stops.extend_from_slice(&branch.switch);
        }
        let program = &self.linker.program;
        named.vars.retain(|&var| {
            let is_local = program.object_of(var).frame.is_some() && program.vars[var].ty.is_integer();
            !is_local || !block.counters.iter().any(|counter| *counter == program.vars[var].name.as_bytes())
        });
        let site = Site {
            before: Some(block.lines.start),
            after: Some(block.lines.end),
            group: block.lines.start - 1,
            ..Site::default()
        };
        let here = self.position(token).saturating_sub(1);
        let branch = (!branch.switch.is_empty()).then(|| self.condition_of(&branch.switch));
        let draft = Draft {
            site: Site { branch, ..if has_room && block.is_self_contained { site } else { Site::default() } },
            ..Draft::new(named.into_statement(), span, here..here, Vec::new())
        };
        self.push(draft, node)
    }

    /// Resolves a footprint's names here. The builds of `switch` must stop if it does more than use those.
    fn named_by(&mut self, footprint: &'a Footprint, switch: &'a [String]) -> Named {
        let (mut named, mut is_unruly) = (Named::default(), footprint.is_unruly);
        let local = footprint.names.iter().map(|name| (name, self.lookup(name)));
        let all: Vec<_> = local
            .chain(footprint.global_names.iter().map(|name| (name, self.scopes[0].names.get(&name[..]))))
            .collect();
        let mut unresolved = Vec::new();
        for (name, binding) in all {
            match binding {
                Some(Binding::Var(var, ty)) if !named.vars.contains(var) => {
                    named.vars.push(*var);
                    let is_table = self.leads_to_pointers(ty.element().unwrap_or(ty)) && ty.ir().may_hold_pointers();
                    named.has_tables |= is_table;
                    is_unruly |= footprint.stores_elements && is_table || footprint.pointers.contains(name);
                    if footprint.assigned.contains(name) {
                        named.assigned.push(*var);
                        is_unruly |= ty.ir() == Type::Pointer || is_table;
                    }
                }
                Some(Binding::Function(proc, _)) if !named.procs.contains(proc) => {
                    named.procs.push(*proc);
                    let is_missing =
                        matches!(self.linker.program.procs[*proc].body, Body::Missing | Body::Opaque { .. });
                    let is_read = footprint.functions.contains(name) || self.linker.definitions.contains_key(name);
                    if is_missing && !is_read {
                        unresolved.push((&name[..], switch));
                    }
                }
                Some(_) => {}
                None => unresolved.push((&name[..], switch)),
            }
        }
        self.other_builds.unresolved.extend(unresolved);
        if is_unruly {
            self.other_builds.stops.extend_from_slice(switch);
        }
        named
    }

    fn leads_to_pointers(&self, ty: &CType) -> bool {
        match ty {
            CType::Pointer(_) => true,
            CType::Array(element, _) => self.leads_to_pointers(element),
            CType::Record(record) => {
                self.records[*record].members.iter().any(|member| self.leads_to_pointers(&member.ty))
            }
            _ => false,
        }
    }

    /// The uses on some lines of a token's file that have no statement yet.
    fn uses_within(&self, token: u32, lines: Range<u32>) -> Vec<usize> {
        let (uses, Some(token)) = (&self.unit.variants.uses, self.unit.tokens.get(token)) else { return Vec::new() };
        let first = uses.partition_point(|own| (own.file, own.lines.start) < (token.file, lines.start));
        let within = (first..uses.len())
            .take_while(|&number| uses[number].file == token.file && uses[number].lines.end <= lines.end);
        within.filter(|number| !self.other_builds.placed.contains(number)).collect()
    }

    fn emit_use(&mut self, number: usize, [before, after]: [u32; 2], token: u32, node: Node) -> Lowered<()> {
        let Use { switch, footprint, is_assertion, .. } = &self.unit.variants.uses[number];
        let stops = self.other_builds.stops.len();
        let named = self.named_by(footprint, switch);
        // A statement that would hinder this build is not worth the other one.
        let sets_size = named.assigned.iter().any(|&var| self.linker.program.vars[var].ty.is_tracked());
        if self.other_builds.stops.len() > stops || sets_size || *is_assertion && named.has_tables {
            return Ok(());
        }
        self.other_builds.placed.insert(number);
        let condition = self.condition_of(switch);
        let site = Site {
            before: Some(before),
            after: Some(after),
            group: before,
            other_build: Some(condition),
            ..Site::default()
        };
        let (here, span) = (self.position(token).saturating_sub(1), Span { line: before, ..self.span(token) });
        self.push(Draft { site, ..Draft::new(named.into_statement(), span, here..here, Vec::new()) }, node)
    }

    fn condition_of(&mut self, switch: &[String]) -> ConditionId {
        let program = &mut self.linker.program;
        let (text, known) = (switch.join(" || "), &program.units[self.unit_id].other_builds);
        let known = known.iter().copied().find(|&id| program.conditions[id] == text);
        let condition = known.unwrap_or_else(|| program.conditions.push(text));
        program.units[self.unit_id].other_builds.extend(known.is_none().then_some(condition));
        condition
    }

    /// Adds a statement, after one for each other meaning of the macros and functions that it calls.
    pub(super) fn push_with_other_meanings(&mut self, mut draft: Draft, node: Node) -> Lowered<()> {
        let lines = self.span(node.start()).line..self.span(node.end() - 1).line + 1;
        let (uses, site) = (self.uses_within(node.start(), lines), draft.site);
        let is_call = node.kind() == "expression_statement";
        let is_complex = |inner: &Draft| match &inner.kind {
            StmtKind::Call(call) => !is_call && !matches!(call.callee, Callee::Library(_)),
            StmtKind::Loop(_) => {
                matches!(node.kind(), "for_statement" | "while_statement" | "if_statement" | "compound_statement")
            }
            _ => false,
        };
        let (Some(before), Some(after), Slot::Listed) = (site.before, site.after, site.slot) else {
            return self.push(draft, node);
        };
        if uses.is_empty() || node.kind() == "declaration" || has_draft(std::slice::from_ref(&draft), &is_complex) {
            return self.push(draft, node);
        }
        for &number in &uses {
            self.emit_use(number, [before, after], node.start(), node)?;
        }
        let is_empty = matches!(draft.kind, StmtKind::Block) && draft.children.is_empty();
        if is_empty || !uses.iter().any(|number| self.other_builds.placed.contains(number)) {
            return self.push(draft, node);
        }
        let user_directive = draft.user_directive.take();
        draft.close_sites();
        let optional = self.optional(vec![draft], node, node);
        self.push(Draft { site: Site { takes_atomic: false, ..site }, user_directive, ..optional }, node)
    }

    /// The branches around a token that lie inside a block. There are none for code that every build of the block has.
    pub(super) fn switch_at(&self, token: u32, block: Node) -> Vec<&'a InnerBranch> {
        let (line, opening) = (self.span(token).line, self.span(block.start()).line);
        let is_around = |branch: &&InnerBranch| branch.lines.contains(&line) && !branch.lines.contains(&opening);
        self.inner_branches(token).iter().filter(is_around).filter(|branch| !branch.switch.is_empty()).collect()
    }

    /// Adds the statements from `first` to `last`, which another build leaves out.
    pub(super) fn push_optional(
        &mut self,
        drafts: Vec<Draft>,
        branches: &[&InnerBranch],
        [first, last]: [Node; 2],
    ) -> Lowered<()> {
        let program = &self.linker.program;
        let has_rival = branches.iter().any(|branch| branch.has_rival);
        let is_own = |var: VarId| program.vars[var].scope.start >= self.position(first.start());
        let shapes_data = |draft: &Draft| match &draft.kind {
            StmtKind::Declare(var) => {
                has_rival && !program.vars[*var].name.is_empty() && program.vars[*var].ty.may_hold_pointers()
            }
            StmtKind::Assign(place, _) => place.ty == Type::Pointer && !place.as_scalar().is_some_and(is_own),
            _ => false,
        };
        let is_whole = branches.iter().all(|branch| branch.lines.contains(&self.span(last.end() - 1).line));
        let has_label = |draft: &Draft| matches!(draft.kind, StmtKind::Label(_));
        let sets_size =
            |draft: &Draft| matches!(draft.kind, StmtKind::Declare(var) if program.vars[var].ty.is_integer());
        let declares_size =
            has_rival && drafts.iter().any(|draft| sets_size(draft) || draft.children.first().is_some_and(sets_size));
        let outer = &self.scopes[..self.scopes.len() - 1];
        let hides = |draft: &Draft| {
            let StmtKind::Declare(var) = draft.kind else { return false };
            outer.iter().any(|scope| scope.names.contains_key(program.vars[var].name.as_bytes()))
        };
        let hides_name = drafts.iter().any(|draft| hides(draft) || draft.children.first().is_some_and(hides));
        if !is_whole || declares_size || hides_name || drafts.iter().any(has_label) || has_draft(&drafts, &shapes_data)
        {
            self.other_builds.stops.extend(branches.iter().flat_map(|branch| branch.switch.clone()));
            return drafts.into_iter().try_for_each(|draft| self.push(draft, first));
        }
        let optional = self.optional(drafts, first, last);
        self.push(optional, first)
    }

    fn optional(&mut self, drafts: Vec<Draft>, first: Node, last: Node) -> Draft {
        let (span, program) = (self.span(first.start()), &mut self.linker.program);
        let is_left_out = program.constants.push(Constant::new("#if", 0));
        let condition = Expr::unary(UnaryOp::Not, Expr::new(ExprKind::Constant(is_left_out), Type::INT), Type::INT);
        let positions = self.position(first.start())..self.position(last.end() - 1);
        let branches = [drafts, Vec::new()].map(|branch| Draft::new(StmtKind::Block, span, positions.clone(), branch));
        Draft::new(StmtKind::If(condition), span, positions, branches.into())
    }

    pub(super) fn finish_other_builds(&mut self) {
        let (variants, Pending { mut stops, placed, read, unresolved }) =
            (&self.unit.variants, std::mem::take(&mut self.other_builds));
        stops.extend_from_slice(&variants.stops);
        let unplaced = variants.uses.iter().enumerate().filter(|(number, _)| !placed.contains(number));
        stops.extend(unplaced.flat_map(|(_, own)| own.switch.clone()));
        // A header that is not given has no lines for updates.
        for (branches, &file) in variants.branches.iter().zip(&self.files) {
            let is_unread = |branch: &&InnerBranch| {
                branch.footprint.as_ref().is_some_and(|code| !code.names.is_empty())
                    && !read.contains(&(file, branch.lines.start))
            };
            stops.extend(branches.iter().filter(is_unread).flat_map(|branch| branch.switch.clone()));
        }
        for (name, switch) in unresolved {
            let is_hidden = match self.scopes[0].names.get(name) {
                Some(Binding::Var(var, _)) => self.linker.program.vars[*var].ty.may_hold_pointers(),
                Some(Binding::Function(proc, _)) => {
                    let proc = &self.linker.program.procs[*proc];
                    !matches!(proc.body, Body::System) && (proc.exported || proc.root().is_none())
                }
                _ => self.linker.definitions.contains_key(name),
            };
            stops.extend(switch.iter().filter(|_| is_hidden).cloned());
        }
        stops.sort();
        stops.dedup();
        let program = &mut self.linker.program;
        let unit = &mut program.units[self.unit_id];
        unit.unread_builds = stops;
        unit.other_layouts =
            variants.layouts.iter().map(|condition| program.conditions.push(condition.clone())).collect();
        unit.other_builds.extend(&unit.other_layouts);
        for (name, file, line) in &variants.lost_defaults {
            // A header that is included again would find its own default.
            let given = self.unit.files[*file]
                .given
                .as_ref()
                .filter(|(id, layout)| *id == self.unit.main_file || layout.group(*line) != 0);
            unit.early_stops.extend(given.map(|&(file, _)| (Span { file, line: *line }, format!("defined({name})"))));
        }
    }
}

fn has_draft(drafts: &[Draft], test: &dyn Fn(&Draft) -> bool) -> bool {
    drafts.iter().any(|draft| test(draft) || has_draft(&draft.children, test))
}

/// The other units do not see that a function has another body.
pub fn stop_for_shared_twins(program: &mut Program, units: &[ParsedUnit], exported: &FxHashMap<Vec<u8>, ProcId>) {
    for (id, unit) in program.units.ids().zip(units) {
        for (name, switch) in &unit.variants.twins {
            let Some(&twin) = exported.get(name) else { continue };
            let is_foreign =
                |call| program.direct_callee(call) == Some(twin) && program.procs[program.stmts[call].proc].unit != id;
            if program.procs[twin].is_main || program.stmts.ids().any(is_foreign) {
                program.units[id].unread_builds.extend_from_slice(switch);
            }
        }
    }
}

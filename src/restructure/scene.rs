//! What a transformation works from: one region's statements, tied to what the analyses know of them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::PoisonError;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Kind, Macros, Node, Style, Sum, Token};
use super::matching::match_statements;
use super::reading::Reading;
use super::reliance::Reliance;
use crate::algebra::{Constraint, Poly};
use crate::analysis::values::{Access, Trust};
use crate::analysis::{Facts, Proof};
use crate::ir::{Anchor, ExprKind, Place, Point, ProcId, Program, StmtId, StmtKind, Type, VarId};
use crate::profile::FEW_TRIPS;
use crate::source::{FileId, Span};

/// A copy or a move of these would not mean the same.
pub const UNMOVABLE: [&str; 7] = ["static", "extern", "typedef", "enum", "setjmp", "alloca", "__label__"];

pub struct Scene<'a> {
    pub reading: &'a Reading<'a>,
    pub facts: &'a Facts<'a>,
    pub program: &'a Program,
    pub style: &'a Style,
    pub macros: &'a Macros,
    pub file: FileId,
    pub lines: Range<u32>,
    pub proc: ProcId,
    /// The region's outermost statements.
    pub stmts: Vec<StmtId>,
    /// Its words, and those behind its macros.
    pub words: FxHashSet<String>,
    /// What the region is to declare at its top.
    pub declarations: RefCell<Vec<String>>,
    /// What the steps have needed of changeable constants.
    pub assumed: RefCell<Vec<Constraint>>,
    /// The conditions that they have written out themselves.
    pub reliances: RefCell<Vec<Reliance>>,
    /// The names and labels that new ones must differ from, once one is needed.
    pub taken: RefCell<FxHashSet<String>>,
    /// The name that each shared counter has got.
    pub counters: RefCell<FxHashMap<&'static str, String>>,
    /// The loops that only run where some pairs of arrays do not overlap.
    pub tested: Vec<(StmtId, Vec<[VarId; 2]>)>,
    /// Whether it is Fortran without a small letter.
    pub is_upper_case: bool,
}

impl<'a> Scene<'a> {
    /// `None` if the text and the analysed program cannot be matched for certain.
    pub fn new(reading: &'a Reading<'a>, file: FileId, lines: Range<u32>) -> Option<(Self, Vec<Node>)> {
        let (facts, program) = (reading.facts, reading.facts.program);
        let (style, macros) = (reading.style(file)?, reading.macros(file)?);
        let text = reading.sources[file].text(lines.clone());
        (!text.to_ascii_lowercase().contains_str("genacc:")).then_some(())?;
        let stmts = reading.statements_on(file, &lines);
        let proc = program.stmts[*stmts.first()?].proc;
        let mut nodes = reading.nodes_on(proc, lines.clone()).filter(|_| program.procs[proc].span.file == file)?;
        match_statements(program, &reading.sources[file], &stmts, &mut nodes)?;
        let tokens: Vec<&Token> = nodes.iter().flat_map(Node::tokens).filter(|token| token.is_word()).collect();
        let hidden = macros.hidden_in(tokens.iter().map(|token| token.text.as_str()))?;
        let definitions = &program.units[program.procs[proc].unit].definitions;
        let is_opaque = |word: &String| match style.is_c() {
            true => UNMOVABLE.contains(&word.as_str()),
            false => definitions.get(word).is_some_and(|found| found.hides_variables),
        };
        // A macro may stand for more columns than a line has, or for the same name in another case.
        let has_odd_macro = !style.is_c() && hidden.iter().any(|word| !macros.defines(word));
        let words: FxHashSet<String> =
            tokens.iter().map(|token| token.key.clone()).chain(hidden.into_iter().map(String::from)).collect();
        (!has_odd_macro && !words.iter().any(is_opaque)).then_some(())?;
        let is_upper_case = !style.is_c() && !tokens.iter().any(|token| token.text.contains(char::is_lowercase));
        let (declarations, assumed, reliances, taken, counters, tested) = Default::default();
        let scene = Self {
            reading,
            facts,
            program,
            style,
            macros,
            file,
            lines,
            proc,
            stmts,
            words,
            declarations,
            assumed,
            reliances,
            taken,
            counters,
            tested,
            is_upper_case,
        };
        Some((Self { tested: scene.tested_loops(&nodes), ..scene }, nodes))
    }

    /// The proof of a loop that is parallel without any test at run time.
    pub fn proof(&self, stmt: StmtId) -> Option<&'a Proof> {
        self.reading
            .survey
            .verdicts
            .get(&stmt)?
            .as_ref()
            .ok()
            .filter(|proof| proof.tests.is_empty() && proof.first_values.is_empty())
    }

    /// The same if it also needs no atomic update and no macro's value.
    pub fn plain_proof(&self, stmt: StmtId) -> Option<&'a Proof> {
        self.proof(stmt).filter(|proof| proof.atomics.is_empty() && proof.assumed.is_empty())
    }

    /// Whether a value cannot be negative where a statement starts.
    pub fn proves(&self, stmt: StmtId, trust: Trust, margin: &Poly) -> bool {
        let values = &self.facts.values;
        values.proves(values.visits[stmt].before.scope, trust, margin)
    }

    /// Keeps the first cause for which a step has left a line of the user's alone.
    pub fn note_refusal(&self, line: u32, cause: &'static str) {
        let span = self.reading.draft.origin(Span { file: self.file, line });
        tracing::debug!(line = span.line, "not restructured, because {cause}");
        self.reading.task.refusals.lock().unwrap_or_else(PoisonError::into_inner).entry(span).or_insert(cause);
    }

    pub fn is_serial(&self, stmt: StmtId) -> bool {
        self.reading.survey.verdicts.get(&stmt).is_some_and(Result::is_err)
    }

    pub fn trips(&self, stmt: StmtId) -> f64 {
        self.reading.survey.profile.trips[stmt]
    }

    pub fn is_long(&self, stmt: StmtId) -> bool {
        self.trips(stmt) >= FEW_TRIPS
    }

    /// Whether some statements hold a loop over more than a few elements, or a call that does.
    pub fn has_long_loop(&self, stmts: &[StmtId]) -> bool {
        let program = self.program;
        let is_long = |id: StmtId| program.stmts[id].as_loop().is_some() && self.is_long(id);
        let calls_one = |id: StmtId| {
            program.known_callee(id).is_some_and(|callee| program.statements_of(callee).any(|(id, _)| is_long(id)))
        };
        stmts.iter().flat_map(|&stmt| program.subtree(stmt)).any(|(id, _)| is_long(id) || calls_one(id))
    }

    pub fn seconds(&self) -> f64 {
        self.stmts.iter().map(|&stmt| self.reading.survey.seconds[stmt]).sum()
    }

    /// A procedure's first written statement, and the lines of all of them.
    pub fn body_of(&self, proc: ProcId) -> Option<(StmtId, Range<u32>)> {
        let program = self.program;
        let mut written = program
            .children(program.procs[proc].root()?)
            .filter_map(|id| Some((id, program.stmts[id].anchor.bytes()?)));
        let (start, (file, first)) = written.next()?;
        let (source, end) = (&self.reading.sources[file], written.last().map_or(first.end, |last| last.1.1.end));
        let [first, last] = [first.start, end].map(|offset| source.bytes[..offset].find_iter("\n").count() as u32 + 1);
        (file == program.procs[proc].span.file && first > program.procs[proc].span.line)
            .then_some((start, first..last + 1))
    }

    /// The line and the column at which some text of the region starts, and those at which it ends.
    pub fn corners(&self, anchor: Anchor) -> Option<[(u32, u32); 2]> {
        let ((file, bytes), source) = (anchor.bytes()?, &self.reading.sources[self.file]);
        let corner = |offset: usize| {
            let line = self.lines.clone().rfind(|&line| source.start_of(line) <= offset)?;
            Some((line, (offset - source.start_of(line)) as u32))
        };
        Some([corner(bytes.start).filter(|_| file == self.file)?, corner(bytes.end)?])
    }

    /// What a statement was lowered to.
    pub fn statements_of(&self, node: &Node) -> Option<Vec<StmtId>> {
        let last = node.tokens().into_iter().max_by_key(|token| token.line)?;
        match node.indent().is_some() && last.ends_line {
            true => Some(self.reading.statements_on(self.file, &(node.line()..last.line + 1))),
            false => node.lowered.map(|id| self.without_blocks(id)),
        }
    }

    fn without_blocks(&self, id: StmtId) -> Vec<StmtId> {
        match self.program.stmts[id].kind {
            StmtKind::Block => self.program.children(id).flat_map(|child| self.without_blocks(child)).collect(),
            _ => vec![id],
        }
    }

    /// What each statement in a loop was lowered to.
    pub fn parts_of(&self, node: &Node) -> Option<Vec<Vec<StmtId>>> {
        let all: Vec<StmtId> = self.program.children(node.stmt?.next()).collect();
        if node.body().len() == 1 {
            return Some(vec![all]);
        }
        let mut parts: Vec<Vec<StmtId>> =
            node.body().iter().map(|part| self.statements_of(part)).collect::<Option<_>>()?;
        // The label that `continue` leads to has no statement of its own.
        let is_found = |id: StmtId| parts.iter().flatten().any(|&part| self.program.contains(part, id));
        let missing: Vec<StmtId> = all
            .iter()
            .flat_map(|&stmt| self.program.subtree(stmt))
            .filter(|(id, stmt)| !is_found(*id) && !matches!(stmt.kind, StmtKind::Block))
            .map(|(id, _)| id)
            .collect();
        missing.iter().all(|&id| matches!(self.program.stmts[id].kind, StmtKind::Label(_))).then_some(())?;
        // A Fortran label goes with the statement that bears it. The loop's own goes with the last.
        for label in missing {
            let next = parts.iter().rposition(|part| part.iter().any(|&stmt| stmt < label)).map_or(0, |at| at + 1);
            let is_labelled = |at: &usize| node.body().get(*at).is_some_and(|own| own.label().is_some());
            let is_sure = parts.get(next + 1).is_some_and(|after| !after.is_empty());
            let at = Some(next).filter(|at| is_sure && is_labelled(at)).unwrap_or(parts.len().checked_sub(1)?);
            parts[at].push(label);
            parts[at].sort();
        }
        Some(parts)
    }

    /// The statements below some, without the blocks around them.
    pub fn actions(&self, stmts: &[StmtId]) -> Vec<StmtId> {
        let all = stmts.iter().flat_map(|&stmt| self.program.subtree(stmt));
        all.filter(|(_, stmt)| !matches!(stmt.kind, StmtKind::Block | StmtKind::Declare(_))).map(|(id, _)| id).collect()
    }

    /// The region's loops whose counters have some names.
    pub fn loops_over(&self, counters: &[String]) -> Vec<StmtId> {
        let is_among = |var| counters.iter().any(|name| self.key(name) == self.key_of(var));
        let mut all = self.actions(&self.stmts);
        all.retain(|&id| self.program.stmts[id].counter().is_some_and(|counter| is_among(counter.var)));
        all
    }

    /// The statements in a loop that are one assignment each.
    pub fn assignments<'n>(&self, node: &'n Node) -> Vec<(&'n Node, StmtId)> {
        let mut all = Vec::new();
        node.walk(&mut |inner| {
            let stmts = (inner.kind == Kind::Simple).then(|| self.statements_of(inner)).flatten().unwrap_or_default();
            let own: Vec<StmtId> =
                self.actions(&stmts).into_iter().filter(|&id| self.program.stmts[id].target().is_some()).collect();
            all.extend(
                own.first()
                    .filter(|&&id| own.len() == 1 && self.program.stmts[id].as_call().is_none())
                    .map(|&id| (inner, id)),
            );
        });
        all
    }

    /// The variable that a name stands for before a statement.
    pub fn visible(&self, key: &str, stmt: StmtId) -> Option<VarId> {
        let (proc, at) = (&self.program.procs[self.program.stmts[stmt].proc], self.facts.names_at(Point::Before(stmt)));
        let all = proc.locals.iter().chain(&self.program.units[proc.unit].globals);
        let is_named = |name: &str| if self.style.is_c() { name == key } else { name.eq_ignore_ascii_case(key) };
        all.copied().find(|&var| is_named(self.name(var)) && at.resolve(self.name(var)) == Some(var))
    }

    /// The type of a variable, or of its elements, where its declaration gives that.
    pub fn declared_type(&self, var: VarId) -> Option<Type> {
        let variable = &self.program.vars[var];
        Some(variable.bounds.as_ref().map_or(variable.ty, |bounds| bounds.element))
    }

    /// The same, or else as a statement uses it.
    pub fn element_type(&self, var: VarId, stmt: StmtId) -> Option<Type> {
        let mut places = self.program.subtree(stmt).filter_map(|(_, stmt)| stmt.target());
        let used =
            || places.find(|place| place.named_var() == Some(var) && place.field.is_none()).map(|place| place.ty);
        self.declared_type(var).filter(|ty| !ty.may_hold_pointers()).or_else(used)
    }

    /// Whether a write goes to an element that its statement also reads.
    pub fn is_update(&self, write: &Access) -> bool {
        let reads_it = |read: &Access| !read.is_write && (read.root, &read.offset) == (write.root, &write.offset);
        write.is_write && self.facts.values.accesses_at(write.stmt, write.stmt).iter().any(reads_it)
    }

    /// Records what a proof about some accesses took on trust.
    pub fn trust<'b>(&self, trust: Trust, accesses: impl Iterator<Item = &'b Access>) {
        if trust == Trust::ThisBuild {
            self.assumed.borrow_mut().extend(self.facts.pins_behind(&accesses.map(|access| access.root).collect()));
        }
    }

    /// Whether a statement takes the address of some place, from which the elements beside it can be reached.
    pub fn takes_address(&self, stmt: StmtId, is_it: impl Fn(&Place) -> bool) -> bool {
        let mut is_taken = false;
        for (_, inner) in self.program.subtree(stmt) {
            inner.walk_exprs(&mut |expr| is_taken |= matches!(&expr.kind, ExprKind::Address(place) if is_it(place)));
        }
        is_taken
    }

    pub fn has_jumps(&self, stmt: StmtId) -> bool {
        self.program.subtree(stmt).any(|(_, stmt)| matches!(stmt.kind, StmtKind::Goto(_) | StmtKind::Return(_)))
    }

    pub fn name(&self, var: VarId) -> &'a str {
        &self.program.vars[var].name
    }

    /// A name as the language compares it.
    pub fn key(&self, name: &str) -> String {
        if self.style.is_c() { name.into() } else { name.to_ascii_lowercase() }
    }

    pub fn key_of(&self, var: VarId) -> String {
        self.key(self.name(var))
    }

    /// The variables that are declared inside a statement of the region.
    pub fn declared_in(&self, stmt: StmtId) -> impl Iterator<Item = VarId> + Clone {
        self.program.procs[self.proc]
            .locals
            .iter()
            .copied()
            .filter(move |&var| self.facts.program.is_declared_in(var, stmt))
    }

    /// The variables of some name that a statement mentions.
    pub fn vars_named(&self, key: &str, stmt: StmtId) -> BTreeSet<VarId> {
        let mut found = BTreeSet::new();
        for (_, stmt) in self.program.subtree(stmt) {
            stmt.for_each_var(&mut |var| found.extend((self.key_of(var) == key).then_some(var)));
        }
        found
    }

    /// The same if there is just one.
    pub fn var_named(&self, key: &str, stmt: StmtId) -> Option<VarId> {
        let found = self.vars_named(key, stmt);
        found.first().copied().filter(|_| found.len() == 1)
    }

    /// Whether each use of a variable in a loop is a token with its name, and each such token is a use of it.
    pub fn is_spelled_out(&self, var: VarId, node: &Node) -> bool {
        let (key, tokens) = (self.key_of(var), node.tokens());
        let hidden = self.macros.hidden_in(tokens.iter().map(|token| token.text.as_str()));
        let is_keyword = |at: usize| {
            let is_argument = at > 0 && (tokens[at - 1].is("(") || tokens[at - 1].is(","));
            !self.style.is_c()
                && is_argument
                && tokens[at].is(&key)
                && tokens.get(at + 1).is_some_and(|next| next.is("="))
        };
        let is_namesake = |other: VarId| other != var && self.key_of(other) == key;
        hidden.is_some_and(|hidden| !hidden.contains(key.as_str()))
            && !self.macros.defines(self.name(var))
            && !(0..tokens.len()).any(is_keyword)
            && node
                .stmt
                .is_some_and(|stmt| !self.declared_in(stmt).any(is_namesake) && self.var_named(&key, stmt) == Some(var))
    }

    /// Whether some tokens have a name, behind a macro or not.
    pub fn mentions(&self, tokens: &[Token], name: &str) -> bool {
        let hidden = self.macros.hidden_in(tokens.iter().map(|token| token.text.as_str()));
        tokens.iter().any(|token| token.is(&self.key(name))) || hidden.is_none_or(|hidden| hidden.contains(name))
    }

    pub fn sum(&self, tokens: &[Token]) -> Sum {
        Sum::of(tokens, self.macros)
    }

    pub fn sum_of(&self, text: &str) -> Sum {
        self.sum(&self.style.tokens(text))
    }
}

//! Statements, and the lines around them where a directive may go.

use super::{
    Anchor, BinaryOp, ConditionId, Expr, ExprKind, LabelId, Place, Positions, ProcId, Program, Routine, StmtId, VarId,
};
use crate::source::Span;

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// The construct that it comes from, without a label. The statements that spell out one construct share that.
    pub anchor: Anchor,
    pub site: Site,
    pub positions: Positions,
    pub user_directive: Option<UserDirective>,
    /// What in it the compiler cannot run on a device.
    pub host_only: Option<&'static str>,
    pub binding: Option<Binding>,
    /// The arrays whose bounds it asks for. The compiler may read those from the array's own descriptor.
    pub inquired: Vec<VarId>,
    pub proc: ProcId,
    pub parent: Option<StmtId>,
    /// One past the last statement inside this one.
    pub end: StmtId,
}

/// Something that a statement uses, and that no clause can carry into a kernel. The device must set it up itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    /// Where it is set up.
    pub position: u32,
    pub what: &'static str,
}

#[derive(Debug)]
pub enum StmtKind {
    Block,
    /// The start of an automatic variable's life.
    Declare(VarId),
    Assign(Box<Place>, Expr),
    Call(Box<Call>),
    /// Two children: the block for a true condition, and the one for a false one.
    If(Expr),
    /// One child: the body.
    Loop(Box<Loop>),
    Label(LabelId),
    Goto(LabelId),
    Return(Option<Expr>),
    /// Code that the preprocessor left out of this build, with the names in it.
    Inactive {
        vars: Vec<VarId>,
        procs: Vec<ProcId>,
        assigned: Vec<VarId>,
    },
}

#[derive(Debug)]
pub struct Call {
    pub callee: Callee,
    pub args: Vec<Expr>,
    pub result: Option<Place>,
    /// Whether an argument that is loaded from a place really hands the callee that place.
    pub lends_places: bool,
}

#[derive(Debug)]
pub enum Callee {
    Procedure(ProcId),
    Library(&'static Routine),
    Indirect(Expr),
}

#[derive(Debug)]
pub struct Loop {
    /// A loop without a counter repeats until a jump leaves it.
    pub counter: Option<Counter>,
    /// The label just after the loop.
    pub exit: LabelId,
    /// Why the compiler would refuse a directive on the loop as it is written.
    pub irregularity: Option<&'static str>,
    /// Whether it only spells out a statement on whole arrays.
    pub is_implicit: bool,
}

/// `for (var = start; var <test> limit; var += step)`.
#[derive(Debug)]
pub struct Counter {
    pub var: VarId,
    pub start: Expr,
    /// `None` if the limit and the step are evaluated once, and the step's sign decides between `<=` and `>=`.
    pub test: Option<BinaryOp>,
    /// The test is made in its type.
    pub limit: Expr,
    pub step: Expr,
}

/// Where whole lines can be inserted around a statement, in the file of its span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// A new line above this one comes just before the statement.
    pub before: Option<u32>,
    /// A new line above this one comes just after the statement.
    pub after: Option<u32>,
    pub slot: Slot,
    /// Two sites with one group are in the same builds, whatever the `#if` conditions.
    pub group: u32,
    /// Whether a pragma of any kind stands beside it, within the statement around it.
    pub adjoins_pragma: bool,
    /// Whether a line in it defines or undefines a macro in some build, so that an `#if` may mean something else above and below.
    pub changes_macros: bool,
    /// For an `If` with no room inside: its condition, if a directive above it can repeat that.
    pub condition: Option<ConditionId>,
    /// For inactive code that a macro or a call stands for: the preprocessor's condition under which it runs.
    pub other_build: Option<ConditionId>,
    /// For inactive code in a branch of an `#if`: the same, so that the source can stop that build.
    pub branch: Option<ConditionId>,
    /// For a Fortran statement that takes the MAX or MIN of its target and other values: those, one to a line.
    pub operands: Option<ConditionId>,
    /// Whether it is written in a form that the compiler takes as an atomic update.
    pub takes_atomic: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Slot {
    /// In a list of statements.
    #[default]
    Listed,
    /// A directive before it needs braces.
    AfterLabel,
    /// The sole body of a branch or loop: a directive on either side needs braces.
    Sole,
}

/// The user's own directive on a statement. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UserDirective {
    Threads,
    Device,
}

/// A statement tree as a front end builds it.
#[derive(Debug)]
pub struct Draft {
    pub kind: StmtKind,
    pub span: Span,
    pub anchor: Anchor,
    pub site: Site,
    pub positions: Positions,
    pub user_directive: Option<UserDirective>,
    pub host_only: Option<&'static str>,
    pub binding: Option<Binding>,
    pub inquired: Vec<VarId>,
    pub children: Vec<Draft>,
}

impl Stmt {
    pub fn as_loop(&self) -> Option<&Loop> {
        if let StmtKind::Loop(found) = &self.kind { Some(found) } else { None }
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let StmtKind::Call(call) = &self.kind { Some(call) } else { None }
    }

    pub fn is_inactive(&self) -> bool {
        matches!(self.kind, StmtKind::Inactive { .. })
    }

    pub fn is_implicit_loop(&self) -> bool {
        self.as_loop().is_some_and(|found| found.is_implicit)
    }

    pub fn counter(&self) -> Option<&Counter> {
        self.as_loop()?.counter.as_ref()
    }

    /// The place that this statement itself stores to. A loop's counter is not one.
    pub fn target(&self) -> Option<&Place> {
        match &self.kind {
            StmtKind::Assign(place, _) => Some(place),
            StmtKind::Call(call) => call.result.as_ref(),
            _ => None,
        }
    }

    /// The scalar variable that this statement itself sets.
    pub fn assigned_scalar(&self) -> Option<VarId> {
        self.target().and_then(Place::as_scalar).or(self.counter().map(|counter| counter.var))
    }

    /// Its outermost expressions, without those that find its target.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let (first, rest): ([Option<&Expr>; 3], &[Expr]) = match (&self.kind, self.counter()) {
            (StmtKind::Assign(_, value) | StmtKind::If(value) | StmtKind::Return(Some(value)), _) => {
                ([Some(value), None, None], &[])
            }
            (StmtKind::Call(call), _) => match &call.callee {
                Callee::Indirect(pointer) => ([Some(pointer), None, None], &call.args),
                _ => ([None; 3], &call.args),
            },
            (_, Some(counter)) => ([&counter.start, &counter.limit, &counter.step].map(Some), &[]),
            _ => ([None; 3], &[]),
        };
        first.into_iter().flatten().chain(rest)
    }

    /// Visits every expression of this statement, but not those of its children.
    pub fn walk_exprs<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.target().into_iter().flat_map(Place::operands).for_each(|operand| operand.walk(visit));
        self.operands().for_each(|operand| operand.walk(visit));
    }

    /// Visits every variable that this statement itself names.
    pub fn for_each_var(&self, visit: &mut dyn FnMut(VarId)) {
        self.target().and_then(Place::base_var).or(self.assigned_scalar()).into_iter().for_each(&mut *visit);
        self.inquired.iter().copied().for_each(&mut *visit);
        self.walk_exprs(&mut |expr| {
            if let ExprKind::Load(place) | ExprKind::Address(place) = &expr.kind {
                place.base_var().into_iter().for_each(&mut *visit);
            }
        });
    }
}

impl Program {
    /// Numbers a tree of statements and returns its root.
    pub fn add_statements(&mut self, proc: ProcId, parent: Option<StmtId>, draft: Draft) -> StmtId {
        let Draft { kind, span, anchor, site, positions, user_directive, host_only, binding, inquired, children } =
            draft;
        let id = self.stmts.next_id();
        match &kind {
            StmtKind::Label(label) => self.labels[*label] = id,
            StmtKind::Loop(found) => self.labels[found.exit] = id,
            _ => {}
        }
        self.stmts.push(Stmt {
            kind,
            span,
            anchor,
            site,
            positions,
            user_directive,
            host_only,
            binding,
            inquired,
            proc,
            parent,
            end: id,
        });
        for child in children {
            self.add_statements(proc, Some(id), child);
        }
        self.stmts[id].end = self.stmts.next_id();
        id
    }

    /// Takes back the tree that was added last.
    pub fn discard_statements(&mut self, root: StmtId) {
        self.stmts.truncate(root);
    }

    pub fn children(&self, parent: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        let inside = move |id: &StmtId| *id < self.stmts[parent].end;
        std::iter::successors(Some(parent.next()).filter(inside), move |&child| {
            Some(self.stmts[child].end).filter(inside)
        })
    }

    /// A statement and everything inside it.
    pub fn subtree(&self, root: StmtId) -> impl DoubleEndedIterator<Item = (StmtId, &Stmt)> {
        (root.0..self.stmts[root].end.0).map(|id| (StmtId(id), &self.stmts[StmtId(id)]))
    }

    /// The statements of a procedure; none if it has no readable body.
    pub fn statements_of(&self, proc: ProcId) -> impl DoubleEndedIterator<Item = (StmtId, &Stmt)> {
        self.procs[proc].root().into_iter().flat_map(|root| self.subtree(root))
    }

    /// Whether no `#if` stands around a procedure.
    pub fn is_always_built(&self, proc: ProcId) -> bool {
        self.statements_of(proc).any(|(_, stmt)| stmt.site.before.is_some() && stmt.site.group == 0)
    }

    /// Whether a statement is inactive code whose build the annotated source refuses in any case.
    pub fn is_stopped(&self, stmt: StmtId) -> bool {
        let unit = &self.units[self.procs[self.stmts[stmt].proc].unit];
        self.stmts[stmt].site.branch.is_some_and(|condition| unit.unread_builds.contains(&self.conditions[condition]))
    }

    pub fn contains(&self, outer: StmtId, inner: StmtId) -> bool {
        outer <= inner && inner < self.stmts[outer].end
    }

    /// The statements around one, the nearest first.
    pub fn ancestors(&self, stmt: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        std::iter::successors(self.stmts[stmt].parent, |&parent| self.stmts[parent].parent)
    }

    pub fn enclosing_loop(&self, stmt: StmtId) -> Option<StmtId> {
        self.ancestors(stmt).find(|&ancestor| self.stmts[ancestor].as_loop().is_some())
    }

    /// The two blocks of an `If`.
    pub fn branches(&self, stmt: StmtId) -> [StmtId; 2] {
        [stmt.next(), self.stmts[stmt.next()].end]
    }
}

impl StmtId {
    /// The next statement in source order: the first child, if there is one.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Draft {
    /// A statement with no room around it.
    pub fn new(kind: StmtKind, span: Span, positions: Positions, children: Vec<Self>) -> Self {
        Self {
            kind,
            span,
            anchor: Anchor::NONE,
            site: Site::default(),
            positions,
            user_directive: None,
            host_only: None,
            binding: None,
            inquired: Vec::new(),
            children,
        }
    }

    /// Forbids inserting lines around this statement and inside it.
    pub fn close_sites(&mut self) {
        self.site = Site::default();
        self.children.iter_mut().for_each(Self::close_sites);
    }
}

//! Which paths through a loop's body read a scalar before they set it, where the branches are correlated.
//!
//! Liveness takes every combination of branches to be possible. This walk keeps the paths on which the scalar is still unset
//! apart, each with the outcomes of its tests and the constants in its flags, and drops a path that contradicts itself. A store
//! forgets what it may change. An inner loop is walked once, with only what none of its statements can change.

use crate::ir::{BinaryOp, Expr, ExprKind, ObjectId, Program, StmtId, StmtKind, UnaryOp, VarId};

const MAX_PATHS: usize = 64;
const MAX_STATEMENTS: u32 = 2_000;

#[derive(Clone, Default, PartialEq)]
struct Path<'a> {
    outcomes: Vec<(&'a Expr, bool)>,
    flags: Vec<(ObjectId, i64)>,
}

struct Walk<'a> {
    program: &'a Program,
    object: ObjectId,
    /// The parts of the tests around the scalar's uses.
    tests: Vec<&'a Expr>,
    /// The paths that wait at a label.
    jumps: Vec<(StmtId, Path<'a>)>,
    exposed: Vec<Path<'a>>,
    is_assigned: bool,
    has_given_up: bool,
}

/// Whether each iteration of a loop sets a scalar before it reads it.
pub fn is_set_first(program: &Program, var: VarId, stmt: StmtId) -> bool {
    Walk::over(program, var, stmt, Path::default()).is_some_and(|walk| walk.exposed.is_empty())
}

/// Whether an iteration reads a scalar's older value only where switches that the loop leaves alone let none set it.
pub fn reads_only_first_value(program: &Program, var: VarId, stmt: StmtId) -> bool {
    let is_never_set = |path: Path| {
        let fixed = path.surviving(program, stmt);
        Walk::over(program, var, stmt, Path { flags: Vec::new(), ..fixed }).is_some_and(|walk| !walk.is_assigned)
    };
    Walk::over(program, var, stmt, Path::default()).is_some_and(|walk| walk.exposed.into_iter().all(is_never_set))
}

impl<'a> Walk<'a> {
    fn over(program: &'a Program, var: VarId, stmt: StmtId, start: Path<'a>) -> Option<Self> {
        let is_short = program.stmts[stmt].end.0 - stmt.0 <= MAX_STATEMENTS;
        if !is_short || !program.is_register(var) || program.early_exit(stmt).is_some() {
            return None;
        }
        let (object, mut tests) = (program.vars[var].object, Vec::new());
        for (id, inner) in program.subtree(stmt.next()) {
            let mut is_named = false;
            inner.for_each_var(&mut |other| is_named |= program.vars[other].object == object);
            if !is_named && !matches!(inner.kind, StmtKind::Goto(_)) {
                continue;
            }
            for around in program.ancestors(id).take_while(|&around| around > stmt) {
                if let StmtKind::If(test) = &program.stmts[around].kind {
                    add_parts(test, &mut tests);
                }
            }
        }
        if tests.is_empty() {
            return None;
        }
        let (jumps, exposed) = Default::default();
        let mut walk = Self { program, object, tests, jumps, exposed, is_assigned: false, has_given_up: false };
        walk.run(stmt.next(), vec![start]);
        (!walk.has_given_up).then_some(walk)
    }

    /// The paths that get through a statement with the scalar unset.
    fn run(&mut self, id: StmtId, mut paths: Vec<Path<'a>>) -> Vec<Path<'a>> {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let is_it = |var: VarId| program.vars[var].object == self.object;
        let mut is_read = stmt.is_inactive();
        stmt.walk_exprs(&mut |expr| is_read |= expr.as_scalar().is_some_and(is_it));
        let is_set = stmt.assigned_scalar().is_some_and(is_it);
        if is_read {
            self.exposed.extend(paths.iter().cloned());
        }
        if is_set {
            self.is_assigned |= !paths.is_empty();
            paths.clear();
        }
        let mut after = match &stmt.kind {
            StmtKind::Block => program.children(id).fold(paths, |paths, child| self.run(child, paths)),
            StmtKind::If(test) => {
                let mut after = Vec::new();
                for (branch, holds) in program.branches(id).into_iter().zip([true, false]) {
                    let taken = paths.iter().filter_map(|path| self.assuming(path.clone(), test, holds)).collect();
                    after.extend(self.run(branch, taken));
                }
                after
            }
            StmtKind::Loop(_) => {
                let paths: Vec<Path> = paths.into_iter().map(|path| path.surviving(program, id)).collect();
                self.run(id.next(), paths.clone());
                paths
            }
            StmtKind::Goto(label) => {
                self.has_given_up |= program.is_backward_jump(id);
                self.jumps.extend(paths.into_iter().map(|path| (program.labels[*label], path)));
                Vec::new()
            }
            _ => paths.into_iter().map(|path| self.after(path, id)).collect(),
        };
        after.extend(self.jumps.extract_if(.., |jump| jump.0 == id).map(|jump| jump.1));
        let mut distinct = Vec::new();
        for path in after {
            if !distinct.contains(&path) {
                distinct.push(path);
            }
        }
        self.has_given_up |= distinct.len().max(self.exposed.len()).max(self.jumps.len()) > MAX_PATHS;
        if self.has_given_up { Vec::new() } else { distinct }
    }

    fn after(&self, path: Path<'a>, id: StmtId) -> Path<'a> {
        let program = self.program;
        let mut path = path.surviving(program, id);
        if let StmtKind::Assign(place, value) = &program.stmts[id].kind
            && let Some(flag) = place.as_scalar().filter(|&var| program.is_register(var) && !place.volatile)
            && self.tests.iter().any(|test| test.any(|part| part.as_scalar() == Some(flag)))
            && let Some(value) = Path::default().value(program, value)
        {
            path.flags.push((program.vars[flag].object, value));
            path.flags.sort_unstable();
        }
        path
    }

    /// `None` if the test cannot come out so.
    fn assuming(&self, mut path: Path<'a>, test: &'a Expr, holds: bool) -> Option<Path<'a>> {
        if let Some(value) = path.value(self.program, test) {
            return ((value != 0) == holds).then_some(path);
        }
        match (&test.kind, holds) {
            (ExprKind::Unary(UnaryOp::Not, inner), _) => self.assuming(path, inner, !holds),
            (ExprKind::Binary(BinaryOp::And, sides), true) | (ExprKind::Binary(BinaryOp::Or, sides), false) => {
                sides.iter().try_fold(path, |path, side| self.assuming(path, side, holds))
            }
            _ => match path.outcomes.iter().find(|outcome| outcome.0 == test) {
                Some(&(_, known)) => (known == holds).then_some(path),
                None => {
                    if self.tests.contains(&test) {
                        path.outcomes.push((test, holds));
                    }
                    Some(path)
                }
            },
        }
    }
}

/// Adds a test and its parts, as far as two of them with the same text have the same value.
fn add_parts<'a>(test: &'a Expr, parts: &mut Vec<&'a Expr>) {
    match &test.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => return add_parts(inner, parts),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, sides) => sides.iter().for_each(|side| add_parts(side, parts)),
        _ => {}
    }
    let is_fickle = |part: &Expr| match &part.kind {
        ExprKind::Load(place) => place.volatile,
        kind => matches!(kind, ExprKind::Unknown(_) | ExprKind::Output(_) | ExprKind::Text),
    };
    if !test.any(is_fickle) && !parts.contains(&test) {
        parts.push(test);
    }
}

impl Path<'_> {
    /// The value of an integer expression of flags and literals. A named constant may differ in another build.
    fn value(&self, program: &Program, expr: &Expr) -> Option<i64> {
        let of = |inner: &Expr| self.value(program, inner);
        let value = match &expr.kind {
            ExprKind::Int(value) => *value,
            ExprKind::Load(place) => {
                let object = program.vars[place.as_scalar()?].object;
                self.flags.iter().find(|flag| flag.0 == object)?.1
            }
            ExprKind::Convert(inner) => of(inner)?,
            ExprKind::Unary(UnaryOp::Not, inner) => (of(inner)? == 0).into(),
            ExprKind::Unary(UnaryOp::Negate, inner) => of(inner)?.checked_neg()?,
            ExprKind::Binary(op, sides) => match (op, of(&sides[0]), of(&sides[1])) {
                (BinaryOp::And, Some(0), _) | (BinaryOp::And, _, Some(0)) => 0,
                (BinaryOp::Or, Some(1), _) | (BinaryOp::Or, _, Some(1)) => 1,
                (_, a, b) => op.apply(a?, b?)?,
            },
            _ => return None,
        };
        (expr.ty.is_integer() && expr.ty.can_hold(value)).then_some(value)
    }

    /// What a statement and those inside it cannot change.
    fn surviving(mut self, program: &Program, root: StmtId) -> Self {
        for (_, stmt) in program.subtree(root) {
            let declared = if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None };
            let set = declared.or(stmt.assigned_scalar());
            let object = set.map(|var| program.vars[var].object);
            let stores = set.map_or(stmt.target().is_some(), |var| !program.is_register(var));
            let is_reached = |var| {
                let own = program.object_of(var);
                own.address_taken || own.leaked || own.scalar.is_none()
            };
            let is_changed = |part: &Expr| match (&part.kind, part.as_scalar()) {
                (_, Some(var)) if Some(program.vars[var].object) == object => true,
                (_, Some(var)) if program.is_register(var) => false,
                (_, Some(var)) => stmt.as_call().is_some() || stores && is_reached(var),
                (ExprKind::Load(_), _) => stores || stmt.as_call().is_some(),
                _ => false,
            };
            self.outcomes.retain(|outcome| !stmt.is_inactive() && !outcome.0.any(is_changed));
            self.flags.retain(|flag| !stmt.is_inactive() && Some(flag.0) != object);
        }
        self
    }
}

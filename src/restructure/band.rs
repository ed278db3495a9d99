//! Counted loops, and nests of them with nothing between but definitions of scalars.

use super::code::{Control, Kind, Node, Sum, flat};
use super::listed;
use super::scene::Scene;
use crate::algebra::{Constraint, Poly};
use crate::analysis::Reordering;
use crate::analysis::values::{Index, Run, Trust};
use crate::ir::{Counter, Expr, ExprKind, Program, StmtId, StmtKind, Type, VarId};

/// A loop whose header can be repeated anywhere inside it, and whose counter nothing reads afterwards.
#[derive(Clone)]
pub struct Level<'n> {
    pub node: &'n Node,
    pub control: Control,
    pub stmt: StmtId,
    pub run: &'n Run,
    pub index: &'n Index,
    pub var: VarId,
    pub counter: String,
    /// Both are inclusive.
    pub first: Sum,
    pub last: Sum,
    pub step: i64,
}

impl<'n> Level<'n> {
    pub fn of(scene: &Scene<'n>, node: &'n Node) -> Option<Self> {
        Self::with_live_counter(scene, node).filter(|level| !scene.facts.is_read_after(level.var, level.stmt))
    }

    pub fn with_live_counter(scene: &Scene<'n>, node: &'n Node) -> Option<Self> {
        let (program, control, stmt, head) = (scene.program, Control::of(node)?, node.stmt?, node.head());
        let (found, run) = (program.stmts[stmt].as_loop()?, scene.facts.values.run_of(stmt)?);
        let (counter, index) = (found.counter.as_ref()?, run.index.as_ref()?);
        let (ty, set) = (program.vars[counter.var].ty, scene.facts.scalars_set_in(&[stmt]));
        let mut is_repeatable = found.irregularity.is_none() && run.irregularity.is_none() && head[0].label().is_none();
        program.stmts[stmt].walk_exprs(&mut |expr| {
            is_repeatable &= expr.as_scalar().is_none_or(|var| !set.contains(&var) && !scene.name(var).is_empty());
        });
        let start = counter.start.unconverted();
        // Comparing the two bounds must mean what comparing the counter does.
        let has_plain_types = ty.size() >= Some(4)
            && (ty.holds_all_of(start.ty) || matches!(start.kind, ExprKind::Int(0..)))
            && counter.limit.unconverted().ty.is_integer()
            && (has_signed_arithmetic(program, counter) || matches!(start.kind, ExprKind::Int(0..)) && index.ascending);
        let has_effects =
            head[control.first.start..control.limit.end].iter().any(|token| token.is_any(&["++", "--", "="]));
        (is_repeatable && has_plain_types && !has_effects && head[control.counter].is(&scene.key_of(counter.var)))
            .then_some(())?;
        let step = index.stride.as_const()? * if index.ascending { 1 } else { -1 };
        let is_open = control.test.is_some_and(|test| head[test].key.len() == 1);
        Some(Self {
            first: scene.sum(&head[control.first.clone()]),
            last: scene.sum(&head[control.limit.clone()]).offset(if is_open { -step.signum() } else { 0 }),
            counter: head[control.counter].text.clone(),
            var: counter.var,
            node,
            control,
            stmt,
            run,
            index,
            step,
        })
    }

    /// The least and the greatest value that the bounds allow.
    pub fn bounds(&self) -> [&Sum; 2] {
        if self.step > 0 { [&self.first, &self.last] } else { [&self.last, &self.first] }
    }

    pub fn is_signed(&self, scene: &Scene) -> bool {
        scene.program.stmts[self.stmt].counter().is_some_and(|counter| has_signed_arithmetic(scene.program, counter))
    }

    /// The loop's own test, of some other value.
    pub fn admits(&self, scene: &Scene, value: &Sum) -> String {
        let head = self.node.head();
        let test = self.control.test.map_or(if self.step > 0 { "<=" } else { ">=" }, |test| &head[test].text);
        format!("{value} {test} {}", scene.sum(&head[self.control.limit.clone()]))
    }

    /// The test that it has an iteration, unless that is sure in every build where `outer` starts.
    pub fn guard(&self, scene: &Scene, outer: StmtId) -> Option<String> {
        let [low, high] = self.index.bounds();
        let is_sure = scene.proves(outer, Trust::AnyBuild, &(high - low));
        (!is_sure).then(|| self.admits(scene, &self.first))
    }

    /// Whether the trip count is not negative in this build, as collapsing needs.
    pub fn surely_iterates(&self, scene: &Scene, outer: StmtId) -> bool {
        let [low, high] = self.index.bounds();
        scene.proves(outer, Trust::ThisBuild, &(high - low + 1))
    }

    /// Whether two bounds are equal, and stay so when the user changes a number elsewhere.
    pub fn are_same(scene: &Scene, (a, a_text): (&Poly, &Sum), (b, b_text): (&Poly, &Sum)) -> bool {
        let is_same_text = scene.key(&a_text.to_string()) == scene.key(&b_text.to_string());
        let symbols = &scene.facts.values.symbols;
        symbols.are_equal(a, b) && (is_same_text || symbols.fold(a, Trust::AnyBuild).as_const().is_none())
    }

    /// How far the second of two accesses is ahead of the first in this loop.
    pub fn lead(&self, reordering: &Reordering) -> Poly {
        let index = Poly::from(self.index.sym);
        (reordering.second(&index) - index) * self.step.signum()
    }

    /// Whether its header uses the counter of one of some loops.
    pub fn depends_on(&self, scene: &Scene, outer: &[Level]) -> bool {
        let header = &self.node.head()[self.control.first.start..self.control.whole.end];
        outer.iter().any(|outer| scene.mentions(header, &outer.counter))
    }

    /// Whether its body declares a name that its header has, so that the header means something else there.
    pub fn is_shadowed(&self, scene: &Scene) -> bool {
        scene.declared_in(self.stmt.next()).any(|var| scene.mentions(self.node.head(), scene.name(var)))
    }

    pub fn bounds_mention(&self, scene: &Scene, var: VarId) -> bool {
        [&self.control.first, &self.control.limit]
            .iter()
            .any(|&bound| scene.mentions(&self.node.head()[bound.clone()], scene.name(var)))
    }

    pub fn control_text(&self) -> String {
        flat(&self.node.head()[self.control.whole.clone()])
    }
}

/// Whether the text of a loop's bounds can be negated and compared without wrapping around.
fn has_signed_arithmetic(program: &Program, counter: &Counter) -> bool {
    let wraps = |ty: Type| ty.is_unsigned() && ty.size() >= Some(4);
    let is_widened = |part: &Expr| match &part.kind {
        ExprKind::Convert(inner) => wraps(inner.ty) && part.ty.size() > inner.ty.size(),
        _ => false,
    };
    let is_signed = |bound: &Expr| !wraps(bound.ty) && !wraps(bound.unconverted().ty) && !bound.any(is_widened);
    !program.vars[counter.var].ty.is_unsigned() && is_signed(&counter.start) && is_signed(&counter.limit)
}

pub struct Band<'n> {
    /// The outermost first.
    pub levels: Vec<Level<'n>>,
    /// The definitions above each inner loop, which could as well be inside it.
    preludes: Vec<&'n [Node]>,
    pub reordering: Reordering<'n>,
}

impl<'n> Band<'n> {
    /// Takes inner loops while `accepts` does, given those before.
    pub fn of(scene: &Scene<'n>, node: &'n Node, accepts: impl Fn(&[Level], &Level) -> bool) -> Option<Self> {
        let outer = Level::of(scene, node).filter(|outer| accepts(&[], outer))?;
        let mut reordering = scene.reordering(outer.stmt, outer.stmt)?;
        reordering.keeps_inputs_of(outer.stmt).then_some(())?;
        let mut band = Self { levels: vec![outer], preludes: Vec::new(), reordering };
        while band.grow(scene, &accepts).is_some() {}
        Some(band)
    }

    /// The loops of a nest that has nothing at all between them, and whose bounds do not use each other's counters.
    pub fn rectangular(scene: &Scene<'n>, node: &'n Node) -> Option<Self> {
        Self::of(scene, node, |outer, next| {
            outer
                .last()
                .is_none_or(|around| around.node.body().len() == 1 && scene.is_long(next.stmt) && next.step.abs() == 1)
                && !next.depends_on(scene, outer)
        })
    }

    fn grow(&mut self, scene: &Scene<'n>, accepts: &dyn Fn(&[Level], &Level) -> bool) -> Option<()> {
        let (outermost, around) = (self.levels[0].stmt, self.inner().clone());
        let (last, prelude) = around.node.body().split_last()?;
        let inner = Level::of(scene, last).filter(|inner| accepts(&self.levels, inner))?;
        let (set, counters) = (scene.facts.scalars_set_in(&[outermost]), self.counters());
        let mut is_steady =
            self.reordering.keeps_inputs_of(inner.stmt) && !scene.facts.is_read_after(inner.var, outermost);
        scene.program.stmts[inner.stmt].walk_exprs(&mut |expr| {
            is_steady &= expr.as_scalar().is_none_or(|var| !set.contains(&var) || counters.contains(&var));
        });
        let parts = scene.parts_of(around.node)?;
        let (own, before) = parts.split_last()?;
        let is_alone = scene.actions(own) == scene.actions(&[inner.stmt]);
        (is_steady
            && is_alone
            && prelude.iter().zip(before).all(|(node, stmts)| self.is_definition(scene, node, stmts)))
        .then_some(())?;
        self.preludes.push(prelude);
        self.levels.push(inner);
        Some(())
    }

    fn counters(&self) -> Vec<VarId> {
        self.levels.iter().map(|level| level.var).collect()
    }

    /// Whether a statement gives a scalar the only value that it has in an iteration, from nothing that the nest
    /// changes but its counters and other such scalars. It can then be repeated further on.
    pub fn is_definition(&mut self, scene: &Scene, node: &Node, stmts: &[StmtId]) -> bool {
        node.kind == Kind::Simple
            && node.label().is_none()
            && matches!(scene.actions(stmts)[..], [only] if self.defines(scene, only))
    }

    fn defines(&mut self, scene: &Scene, id: StmtId) -> bool {
        let (program, facts, outer) = (scene.program, scene.facts, self.levels[0].stmt);
        let setters = |var: VarId| {
            let object = program.vars[var].object;
            let is_it = move |other: VarId| program.vars[other].object == object;
            program.subtree(outer).filter(move |(_, stmt)| stmt.assigned_scalar().is_some_and(is_it)).map(|(id, _)| id)
        };
        let StmtKind::Assign(place, _) = &program.stmts[id].kind else { return false };
        let (Some(var), Some(around)) = (place.as_scalar(), program.enclosing_loop(id)) else { return false };
        let mut inputs = Vec::new();
        program.stmts[id]
            .walk_exprs(&mut |expr| inputs.extend(expr.as_scalar().filter(|var| !self.counters().contains(var))));
        let is_unconditional = program.ancestors(id).take_while(|&above| above > outer).all(|above| {
            matches!(program.stmts[above].kind, StmtKind::Block) || self.levels.iter().any(|level| level.stmt == above)
        });
        is_unconditional
            && !program.object_of(var).address_taken
            && (program.is_register(var) || program.subtree(outer).all(|(_, stmt)| stmt.as_call().is_none()))
            && setters(var).eq([id])
            && !facts.is_carried(var, around)
            && !facts.is_read_after(var, outer)
            && self.reordering.keeps_inputs_of(id)
            && inputs.into_iter().flat_map(setters).all(|setter| setter < id && self.defines(scene, setter))
    }

    pub fn inner(&self) -> &Level<'n> {
        &self.levels[self.levels.len() - 1]
    }

    pub fn truncate(&mut self, depth: usize) {
        self.levels.truncate(depth);
        self.preludes.truncate(depth - 1);
    }

    pub fn has_preludes(&self) -> bool {
        self.preludes.iter().any(|prelude| !prelude.is_empty())
    }

    /// All statements that are not the nest's own loops, as the innermost could have them.
    pub fn body(&self) -> Vec<Node> {
        self.preludes.iter().copied().flatten().chain(self.inner().node.body()).cloned().collect()
    }

    /// Whether no name changes its meaning when the definitions join the innermost body.
    pub fn can_sink(&self, scene: &Scene) -> bool {
        let own = scene.declared_in(self.levels[0].stmt);
        let is_in_prelude = |&var: &VarId| !scene.facts.program.is_declared_in(var, self.inner().stmt.next());
        let is_unique = |var: VarId| {
            scene.name(var).is_empty()
                || scene.vars_named(scene.name(var), self.levels[0].stmt).iter().all(|&other| other == var)
                    && own.clone().filter(|&other| scene.name(other) == scene.name(var)).count() == 1
        };
        own.clone().filter(is_in_prelude).all(is_unique)
    }

    /// The nest's loops around other statements.
    pub fn around(&self, scene: &Scene, body: Vec<Node>) -> Node {
        let mut nodes = self.levels.iter().rev().fold(body, |body, level| vec![scene.style.refilled(level.node, body)]);
        nodes.remove(0)
    }

    /// The cases in which the second of two accesses is in the later iteration, with the loops in some order.
    /// With a `sign` of -1, it is in the earlier one.
    pub fn later(&self, order: &[usize], sign: i64) -> Vec<Vec<Constraint>> {
        in_order(&order.iter().map(|&at| self.levels[at].lead(&self.reordering) * sign).collect::<Vec<_>>())
    }

    /// The loops' positions as they stand.
    pub fn order(&self) -> Vec<usize> {
        (0..self.levels.len()).collect()
    }

    /// Whether only its accesses to arrays can keep the iterations from running in another order.
    pub fn is_reorderable(&self, scene: &Scene) -> bool {
        !scene.has_jumps(self.levels[0].stmt)
            && self.has_free_scalars(scene)
            && self.can_sink(scene)
            && self.has_harmless_bounds(scene)
    }

    /// Whether the iterations pass nothing to each other through scalars, sums aside, and leave nothing in them.
    fn has_free_scalars(&self, scene: &Scene) -> bool {
        let (facts, outer, inner) = (scene.facts, self.levels[0].stmt, self.inner().stmt);
        facts.scalars_set_in(&[inner.next()]).into_iter().all(|var| {
            let may_reorder = !scene.reading.options.strict_fp || !scene.program.vars[var].ty.is_floating();
            !facts.is_carried(var, inner) && !facts.is_read_after(var, outer)
                || may_reorder && facts.reduction(var, outer).is_some() && !may_take_nan(scene, var, outer)
        })
    }

    /// Statements that only run if every loop has an iteration.
    pub fn guarded(&self, scene: &Scene, nodes: Vec<Node>) -> Vec<Node> {
        let mut tests: Vec<String> = self
            .levels
            .iter()
            .take(self.rectangular_depth(scene))
            .filter_map(|level| level.guard(scene, self.levels[0].stmt))
            .collect();
        tests.dedup();
        let all = scene.style.all_of(&tests);
        if tests.is_empty() { nodes } else { vec![scene.style.branch(&all, nodes, Vec::new())] }
    }

    /// Whether an inner loop's bounds can be worked out even if the loops around it have no iteration.
    pub fn has_harmless_bounds(&self, scene: &Scene) -> bool {
        // C's `&&` works out no more than it must.
        let safe = if scene.style.is_c() { self.rectangular_depth(scene) } else { 1 };
        self.levels.iter().skip(safe).all(|level| scene.facts.is_harmless(level.stmt))
    }

    fn rectangular_depth(&self, scene: &Scene) -> usize {
        let is_free = |at: &usize| !self.levels[*at].depends_on(scene, &self.levels[..*at]);
        (0..self.levels.len()).take_while(is_free).count()
    }

    pub fn counter_names(&self) -> String {
        listed(self.levels.iter().map(|level| level.counter.as_str()))
    }

    /// Passes on what the proofs took on trust.
    pub fn finish(&mut self, scene: &Scene) {
        scene.assumed.borrow_mut().append(&mut self.reordering.assumed);
    }
}

/// Whether a minimum or a maximum may take a NaN and drop it again, as `m = m > x ? m : x` does. The order then decides its value.
fn may_take_nan(scene: &Scene, var: VarId, stmt: StmtId) -> bool {
    let is_var = |part: &Expr| part.as_scalar() == Some(var);
    let takes_unless =
        |part: &Expr| matches!(&part.kind, ExprKind::Select(parts) if parts[0].any(is_var) && parts[1].any(is_var));
    let mut updates = scene.program.subtree(stmt).filter(|(_, update)| update.assigned_scalar() == Some(var));
    scene.program.vars[var].ty.is_floating()
        && updates.any(|(_, update)| matches!(&update.kind, StmtKind::Assign(_, value) if value.any(takes_unless)))
}

/// The cases in which the first of some values that is not zero is positive.
pub fn in_order(leads: &[Poly]) -> Vec<Vec<Constraint>> {
    let case = |at: usize| {
        leads[..at].iter().cloned().map(Constraint::Zero).chain([Constraint::NonNegative(&leads[at] - 1)]).collect()
    };
    (0..leads.len()).map(case).collect()
}

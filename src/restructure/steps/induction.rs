//! Computes from the counter the integers and pointers that a loop steps along with it.
//!
//! ```text
//! for (i = 0; i < n; i++) {        for (i = 0; i < n; i++) {
//!     a[k] = i;                        k = k_first + i * 3;
//!     k += 3;                          a[k] = i;
//! ```

use super::header::increment;
use super::{Needed, Outcome, Rewrite};
use crate::algebra::Poly;
use crate::analysis::values::Trust;
use crate::ir::{Expr, ExprKind, Point, StmtId, Type, VarId};
use crate::restructure::band::Level;
use crate::restructure::code::{Kind, Node, Sum};
use crate::restructure::listed;
use crate::restructure::repetition::{is_repetition, step_of};
use crate::restructure::scene::Scene;

struct Stepped {
    var: VarId,
    /// In elements, for a pointer.
    step: Sum,
    /// The statement of the body that takes the whole step, if one does.
    at: Option<usize>,
}

pub fn compute_from_counter<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, facts, program) = (scene.style, scene.facts, scene.program);
    let level = Level::with_live_counter(scene, &nodes[0])
        .filter(|level| level.step.abs() == 1 && scene.is_serial(level.stmt) && !level.is_shadowed(scene))
        .or_skip()?;
    let stmt = level.stmt;
    let all: Vec<Stepped> =
        facts.scalars_set_in(&[stmt.next()]).into_iter().filter_map(|var| stepped(scene, &level, var)).collect();
    (!all.is_empty() && scene.reordering(stmt, stmt).or_skip()?.keeps_inputs_of(stmt) && !is_repetition(facts, stmt))
        .or_skip()?;
    let done = Sum::default().plus(&Sum::name(&level.counter).plus(&level.first, -1), level.step);
    let trips = Sum::default().plus(&level.last.plus(&level.first, -1), level.step).offset(1);
    let is_default = |bound: &Expr| bound.unconverted().ty == Type::INT;
    let can_clamp = level.is_signed(scene)
        && program.enclosing_loop(stmt).is_some()
        && program.stmts[stmt]
            .counter()
            .is_some_and(|counter| style.is_c() || is_default(&counter.start) && is_default(&counter.limit))
        && (style.is_c() || facts.names_at(Point::Before(stmt)).can_call("max"));
    let (mut before, mut body, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for one in &all {
        let (name, ty) = (scene.name(one.var), program.vars[one.var].ty);
        let first = scene.fresh(&format!("{name}_first"));
        let spelled =
            if ty == Type::Pointer { format!("__typeof__({name})") } else { scene.type_of(one.var).or_skip()? };
        before.push(scene.define(&spelled, &first, name));
        body.push(style.assignment(name, &one.after(scene, &level, &first, &done).or_skip()?));
        // The loop's own last value is overwritten on every path, so that nothing needs it.
        match level.guard(scene, stmt) {
            _ if !facts.is_read_after(one.var, stmt) => {}
            None => after.push(style.assignment(name, &one.after(scene, &level, &first, &trips).or_skip()?)),
            // The loop around can only follow a value that no branch chooses.
            Some(_) if can_clamp => {
                let count = if style.is_c() {
                    format!("{trips} > 0 ? {trips} : 0")
                } else {
                    format!("{}({trips}, 0)", style.keyword("max"))
                };
                after.push(style.assignment(name, &one.after(scene, &level, &first, &Sum::name(&count)).or_skip()?))
            }
            Some(test) => {
                let last = format!("{name} = {}", one.after(scene, &level, &first, &trips).or_skip()?);
                after.extend([style.assignment(name, &first), style.short_branch(&test, &last)])
            }
        }
    }
    // Nothing reads what the steps at the end of the body set.
    let own = nodes[0].body();
    let count = (0..own.len()).rfind(|&at| all.iter().all(|one| one.at != Some(at))).map_or(0, |last| last + 1);
    body.extend_from_slice(
        &own[..if own[..count].last().is_some_and(|last| last.kind == Kind::Label) { own.len() } else { count }],
    );
    let names = listed(all.iter().map(|one| scene.name(one.var)));
    Ok(Rewrite::new(
        [before, vec![style.refilled(&nodes[0], body)], after].concat(),
        format!("computed {names} from the counter `{}`", level.counter),
    ))
}

fn stepped(scene: &Scene, level: &Level, var: VarId) -> Option<Stepped> {
    let (facts, program, stmt) = (scene.facts, scene.program, level.stmt);
    let (ty, at, bytes) = (program.vars[var].ty, facts.names_at(Point::Before(stmt)), advance_of(scene, var, stmt)?);
    let is_plain = ty == Type::Pointer && scene.style.is_c()
        || matches!(ty, Type::Int { bytes: 4 | 8, signed: false }) && scene.style.is_c()
        || matches!(ty, Type::Int { bytes: 4 | 8, signed: true }) && ty.holds_all_of(program.vars[level.var].ty);
    let is_stepped = facts.is_carried(var, stmt)
        && facts.reduction(var, stmt).is_none()
        && !facts.program.is_declared_in(var, stmt)
        && at.can_name(var);
    (is_plain && is_stepped).then_some(())?;
    written_step(scene, level, var).or_else(|| {
        let count = if ty == Type::Pointer { facts.in_units(&bytes, &facts.element_size(var, &at)?)? } else { bytes };
        Some(Stepped { var, step: scene.sum_of(&scene.named_formula(&count, stmt)?), at: None })
    })
}

/// What each iteration adds to a variable.
pub fn advance_of(scene: &Scene, var: VarId, stmt: StmtId) -> Option<Poly> {
    let values = &scene.facts.values;
    step_of(scene.facts, values.run_of(stmt)?, values.visits[stmt.next()].before.register(var)?.as_sym()?)
}

/// The step as the one statement that sets a variable has it, if its words mean the same all through the loop.
fn written_step(scene: &Scene, level: &Level, var: VarId) -> Option<Stepped> {
    let (facts, program, name) = (scene.facts, scene.program, scene.name(var));
    let mut setters = program.subtree(level.stmt).filter(|(_, stmt)| stmt.assigned_scalar() == Some(var));
    let (setter, set) = (setters.next().filter(|_| setters.next().is_none())?, facts.scalars_set_in(&[level.stmt]));
    let at = scene.parts_of(level.node)?.iter().position(|part| scene.actions(part) == [setter.0])?;
    let node = Some(&level.node.body()[at]).filter(|node| node.kind == Kind::Simple && node.label().is_none())?;
    let (step, mut is_steady) = (increment(scene, node.head(), name)?, facts.is_harmless(setter.0));
    setter.1.walk_exprs(&mut |part| {
        let is_fixed = |other: VarId| {
            program.is_register(other) && !set.contains(&other) && !facts.program.is_declared_in(other, level.stmt)
        };
        is_steady &= !part.ty.is_unsigned()
            && !part.ty.is_floating()
            && (!matches!(part.kind, ExprKind::Load(_))
                || part.as_scalar().is_some_and(|other| other == var || is_fixed(other)))
    });
    // Several narrow terms might overflow once they are added up apart from a wide variable.
    let is_single = step.terms.len() + usize::from(step.constant != 0) == 1 || program.vars[var].ty == Type::INT;
    let is_own = scene.mentions(&scene.style.tokens(&step.to_string()), name);
    (is_steady && is_single && !is_own && !scene.has_jumps(level.stmt)).then_some(Stepped { var, step, at: Some(at) })
}

impl Stepped {
    /// Whether the distance from its first value fits its type: it starts at or beyond zero, or it is a subscript.
    fn stays_near(&self, scene: &Scene, level: &Level) -> bool {
        let values = &scene.facts.values;
        let start = &values.visits[level.stmt].before;
        let leaves_zero = start.register(self.var).is_some_and(|first| {
            let sign = self.step.as_constant().map(i64::signum);
            values.symbols.are_equal(first, &0.into())
                || sign.is_some_and(|sign| values.proves(start.scope, Trust::AnyBuild, &(first * sign)))
        });
        let own = values.visits[level.stmt.next()].before.register(self.var).and_then(Poly::as_sym);
        leaves_zero
            || own.is_some_and(|sym| values.accesses_in(level.run).iter().any(|access| access.offset.mentions(sym)))
    }

    /// Its value after some iterations, worked out in its own width.
    fn after(&self, scene: &Scene, level: &Level, first: &str, count: &Sum) -> Option<String> {
        // Another build may widen a type that has a name or a kind.
        let is_default =
            scene.type_of(self.var).is_some_and(|ty| ["int", "integer"].contains(&scene.key(&ty).as_str()));
        let is_wide =
            !is_default || scene.program.vars[self.var].ty.size() == Some(8) || !self.stays_near(scene, level);
        let counts_wide = scene.program.vars[level.var].ty.size() == Some(8) && level.is_signed(scene);
        let factor = match self.step.as_constant() {
            Some(1) => return Some(format!("{first} + {}", count.operand())),
            Some(-1) => return Some(format!("{first} - {}", count.operand())),
            _ if !is_wide || counts_wide && count.factor_of(&level.counter) != 0 => count.operand(),
            _ if scene.style.is_c() => format!("(long){}", count.operand()),
            _ => {
                let can_call = scene.facts.names_at(Point::Before(level.stmt)).can_call("int");
                can_call.then(|| format!("{}({count}, 8)", scene.style.keyword("int")))?
            }
        };
        Some(format!("{first} + {factor} * {}", self.step.operand()))
    }
}

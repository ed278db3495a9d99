//! Computes from the counter the integers and pointers that a loop steps along with it.

use super::Rewrite;
use super::header::advance_of;
use crate::analysis::Stretch;
use crate::ir::{Point, Type, VarId};
use crate::restructure::band::{Level, listed};
use crate::restructure::code::{Node, Sum};
use crate::restructure::regions::is_repetition;
use crate::restructure::scene::Scene;

pub fn compute_from_counter<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Option<Rewrite> {
    let (style, facts, program) = (scene.style, scene.facts, scene.program);
    let level = Level::with_live_counter(scene, &nodes[0])
        .filter(|level| level.step.abs() == 1 && scene.is_serial(level.stmt))?;
    let (stmt, at) = (level.stmt, facts.vantage(Point::Before(level.stmt)));
    let done = Sum::default().plus(&Sum::name(&level.counter).plus(&level.first, -1), level.step);
    let trips = Sum::default().plus(&level.last.plus(&level.first, -1), level.step).offset(1);
    let step_of = |var: VarId| {
        let (ty, (_, step)) = (program.vars[var].ty, advance_of(scene, var, stmt)?);
        let is_plain = ty == Type::Pointer && style.is_c() && level.is_signed(scene)
            || matches!(ty, Type::Int { bytes: 4 | 8, signed: true }) && ty.holds_all_of(program.vars[level.var].ty);
        let count = if ty == Type::Pointer { facts.in_units(&step, &facts.element_size(var, &at)?)? } else { step };
        let is_stepped = facts.is_carried(var, stmt)
            && facts.reduction(var, stmt).is_none()
            && !facts.is_declared_in(var, stmt)
            && at.can_name(var);
        let count = count
            .as_const()
            .map(Sum::from)
            .or_else(|| Some(scene.sum(&style.tokens(&scene.formula(&count, stmt)?))))?;
        (is_plain && is_stepped).then_some((var, count))
    };
    let stepped: Vec<(VarId, Sum)> = facts.scalars_set_in(&[stmt.next()]).into_iter().filter_map(step_of).collect();
    (!stepped.is_empty() && Stretch::new(facts, stmt, stmt)?.keeps_inputs_of(stmt) && !is_repetition(facts, stmt))
        .then_some(())?;
    let (mut before, mut body, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for (var, step) in &stepped {
        let (name, first, ty) =
            (scene.name(*var), scene.fresh(&format!("{}_first", scene.name(*var))), program.vars[*var].ty);
        let value = |count: &Sum| match step.as_constant().filter(|step| ty != Type::Pointer || step.abs() == 1) {
            Some(step) => format!(
                "{first} {} {}",
                if step < 0 { '-' } else { '+' },
                Sum::default().plus(&Sum::name(&count.operand()), step.abs())
            ),
            None => format!(
                "{first} + {}{} * {}",
                if ty == Type::Pointer { "(long)" } else { "" },
                count.operand(),
                step.operand()
            ),
        };
        before.push(scene.define(
            &if ty == Type::Pointer { format!("__typeof__({name})") } else { scene.type_name(ty)? },
            &first,
            name,
        ));
        body.push(style.assignment(name, &value(&done)));
        let last = format!("{name} = {}", value(&trips));
        let guarded =
            level.guard(scene, stmt).map_or_else(|| style.statement(&last), |test| style.short_branch(&test, &last));
        // The loop's own last value is overwritten on every path, so that nothing needs it.
        after.extend(
            facts.is_read_after(*var, stmt).then(|| [style.assignment(name, &first), guarded]).into_iter().flatten(),
        );
    }
    body.extend(nodes[0].body().iter().cloned());
    let names = listed(stepped.iter().map(|entry| scene.name(entry.0)));
    Some(Rewrite::new(
        [before, vec![style.refilled(&nodes[0], body)], after].concat(),
        format!("computed {names} from the counter `{}`", level.counter),
    ))
}

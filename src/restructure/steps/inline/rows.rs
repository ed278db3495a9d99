//! An array argument in C whose text can stand wherever its parameter does, so that the inlined code names the caller's array.
//!
//! ```text
//! scale(a[i]);    with    void scale(double m[3][3]) { m[0][0] *= 2; }        a[i][0][0] *= 2;
//! ```

use super::Site;
use crate::analysis::values::{PhiKind, Trust};
use crate::ir::{Base, DataType, Expr, ExprKind, Place, Point, VarId};
use crate::restructure::code::{Token, references};
use crate::restructure::scene::Scene;

pub fn can_stand_for(scene: &Scene, site: &Site, at: usize, param: VarId) -> bool {
    let (facts, program) = (scene.facts, scene.program);
    let is_set = program.procs[site.callee].root().is_none_or(|root| facts.scalars_set_in(&[root]).contains(&param));
    let rows = program.vars[param].c_type().element().zip(rows_of(scene, site, site.arguments[at]));
    program.is_register(param)
        && !is_set
        && rows.is_some_and(|(own, (given, count))| {
            count.is_none_or(|count| stays_within(scene, site, param, count)) && are_alike(scene, site, own, given)
        })
}

/// Whether the callee only uses a parameter for elements of the one row that it is given. Old code runs on into the next.
fn stays_within(scene: &Scene, site: &Site, param: VarId, count: &Expr) -> bool {
    let (program, mut uses, mut elements) = (scene.program, 0, 0);
    let Some(count) = program.constant_value(count) else { return false };
    for (id, stmt) in program.statements_of(site.callee) {
        let is_inside = |expr: &Expr| program.constant_value(expr).is_some_and(|value| (0..=count).contains(&value));
        let is_bounded = |index: &Expr| {
            let counters = program.ancestors(id).filter_map(|around| {
                scene.facts.values.run_of(around)?.index.as_ref().zip(program.stmts[around].counter())
            });
            counters.filter(|(_, counter)| index.unconverted().as_scalar() == Some(counter.var)).any(
                |(own, counter)| {
                    let last =
                        own.bounds().map(|bound| scene.facts.values.symbols.fold(bound, Trust::ThisBuild).as_const());
                    is_inside(&counter.start)
                        && is_inside(&counter.limit)
                        && last[0] >= Some(0)
                        && last[1].is_some_and(|last| last < count)
                },
            )
        };
        let mut note = |place: &Place| {
            let index = place.subscripts.first().map(|subscript| &subscript.index);
            let is_fixed =
                |index: &Expr| program.constant_value(index).is_some_and(|value| (0..count).contains(&value));
            let is_direct = matches!(&place.base, Base::Pointer(pointer) if pointer.as_scalar() == Some(param));
            elements += usize::from(is_direct && index.is_some_and(|index| is_fixed(index) || is_bounded(index)));
        };
        stmt.target().into_iter().for_each(&mut note);
        stmt.walk_exprs(&mut |expr| {
            uses += usize::from(expr.as_scalar() == Some(param));
            if let ExprKind::Load(place) = &expr.kind {
                note(place);
            }
        });
    }
    uses == elements
}

/// What an argument points to, if it is an array with some subscripts that the callee cannot change. With subscripts, also
/// how many of those the part has.
fn rows_of<'a>(scene: &Scene<'a>, site: &Site, argument: &[Token]) -> Option<(&'a DataType, Option<&'a Expr>)> {
    let (program, name) = (scene.program, argument.first().filter(|name| !scene.macros.defines(&name.text))?);
    let found =
        references(argument, &name.key, false).into_iter().next().filter(|found| found.range == (0..argument.len()))?;
    let is_steady = |word: &str| scene.visible(word, site.call).is_none_or(|var| program.is_register(var));
    let is_plain = |token: &Token| {
        let hidden = scene.macros.hidden_in([token.text.as_str()].into_iter());
        (token.is_word() || token.text.parse::<u32>().is_ok() || token.is_any(&["+", "-"]))
            && is_steady(&token.text)
            && hidden.is_some_and(|hidden| hidden.into_iter().all(|word| scene.visible(word, site.call).is_none()))
    };
    if !found.subscripts.iter().all(|range| argument[range.clone()].iter().all(is_plain)) {
        return None;
    }
    let var = scene.visible(&name.key, site.call)?;
    let mut rows = match program.vars[var].c_type() {
        DataType::Array(rows, _) => &**rows,
        DataType::Pointer(rows) if program.is_register(var) => &**rows,
        _ => return None,
    };
    let mut count = None;
    for _ in &found.subscripts {
        let DataType::Array(inner, Some(own)) = rows else { return None };
        (rows, count) = (inner, Some(own));
    }
    Some((rows, count))
}

/// Whether the callee's type is the caller's. If that depends on the build, it records that they must stay so.
fn are_alike(scene: &Scene, site: &Site, own: &DataType, given: &DataType) -> bool {
    let facts = scene.facts;
    let in_callee = |count: &Expr| {
        let call = facts.calls.nodes[site.callee].sites.iter().position(|&call| call == site.call)?;
        // A length is worked out on entry.
        let mut stmts = scene.program.children(scene.program.procs[site.callee].root()?);
        let value = stmts.find_map(|stmt| facts.size_value(count, &facts.names_at(Point::Before(stmt))))?;
        Some(facts.values.symbols.at_call(&value, PhiKind::Calls(site.callee), call))
    };
    match (own, given) {
        (DataType::Number(own), DataType::Number(given)) => own == given,
        (DataType::Array(own, Some(count)), DataType::Array(given, Some(other))) => {
            let counts = in_callee(count).zip(facts.size_value(other, &facts.names_at(Point::Before(site.call))));
            are_alike(scene, site, own, given)
                && counts.is_some_and(|(count, other)| scene.rely_on_equal(&count, &other))
        }
        _ => false,
    }
}

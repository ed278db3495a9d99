//! What stands for each dummy argument of an inlined Fortran procedure.

use std::ops::Range;

use super::fortran::{Dimension, Inliner};
use super::sequence::Sequence;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::Trust;
use crate::ir::{Coverage, DataType, Expr, Place, Point, Stmt, Type, VarId};
use crate::restructure::code::{Node, Sum, Token, flat, references, split};

/// An argument that is all of an array's first dimensions, at fixed subscripts in the others.
pub struct Column {
    pub array: String,
    pub rank: usize,
    pub rest: String,
}

impl Inliner<'_> {
    /// The argument itself, or a copy that is made among `before`.
    pub fn scalar_argument(&self, dummy: VarId, actual: &[Token], before: &mut Vec<Node>) -> Option<String> {
        let (scene, program) = (self.scene, self.scene.program);
        let (ty, at) = (program.vars[dummy].ty, self.callee.params.iter().position(|&param| param == dummy)?);
        let argument = program.stmts[self.site.call]
            .as_call()?
            .args
            .get(at)
            .filter(|argument| argument.ty == ty && !ty.may_hold_pointers())?;
        let is_set = scene.facts.scalars_set_in(&[self.callee.root()?]).contains(&dummy);
        let is_reference = program.vars[dummy].is_output && argument.as_scalar().is_some();
        let is_steady = argument.as_scalar().is_none_or(|var| {
            let own = Location::Object(program.vars[var].object);
            let is_passed_twice =
                self.site.arguments.iter().filter(|other| scene.mentions(other, scene.name(var))).count() > 1;
            let has_outputs = self.callee.params.iter().any(|&param| program.vars[param].is_output);
            !(is_passed_twice && has_outputs)
                && scene.facts.effects.procs[self.site.callee].writes.iter().all(|cell| cell.0 != own)
        });
        if actual.len() == 1 && is_steady && (is_reference || !is_set && !program.vars[dummy].is_output) {
            return Some(flat(actual));
        }
        (!program.vars[dummy].is_output && (is_steady || actual.len() > 1)).then_some(())?;
        let name = self.fresh(dummy);
        before.push(scene.define(&self.type_name(dummy)?, &name, &flat(actual)));
        Some(name)
    }

    /// A string variable, for a dummy that takes its length and that the callee only reads.
    pub fn string_argument(&self, dummy: VarId, actual: &[Token]) -> Option<String> {
        let (scene, letter) = (self.scene, DataType::Number(Type::Int { bytes: 1, signed: false }));
        let takes_any =
            matches!(scene.program.vars[dummy].declared.element()?, DataType::Array(own, None) if **own == letter);
        let [name] = actual else { return None };
        let is_written = |(_, stmt): (_, &Stmt)| stmt.target().and_then(Place::named_var) == Some(dummy);
        let is_read = !scene.program.statements_of(self.site.callee).any(is_written);
        (takes_any && is_read && scene.visible(&name.key, self.site.call).is_some()).then(|| name.text.clone())
    }

    /// `a(:,j)`, `a(1:n,j)`, or `a(1,j)` for a dummy that ends within the column.
    pub fn column_argument(&self, dummy: VarId, actual: &[Token]) -> Option<Column> {
        let (scene, facts, values) = (self.scene, self.scene.facts, &self.scene.facts.values);
        let (var, own) = (scene.visible(&actual[0].key, self.site.call)?, self.dimensions(dummy)?);
        let found = references(actual, &actual[0].key, true)
            .into_iter()
            .next()
            .filter(|found| found.range.end == actual.len())?;
        let (leading, [first_fixed, ..]) = found.subscripts.split_at_checked(own.len())? else { return None };
        let (others, rest) = (
            facts.dimensions(var, &facts.names_at(Point::Before(self.site.call)))?,
            &actual[first_fixed.start..actual.len() - 1],
        );
        let is_section = leading.iter().all(|range| flat(&actual[range.clone()]) == ":");
        let agrees = |axis: usize| {
            let ((low, count), (other_low, other_count)) = (&own[axis], others.get(axis)?);
            let start = values.symbols.fold(low, Trust::AnyBuild).as_const()?.to_string();
            // The section `a(1:n,j)` has the dummy's own subscripts, wherever the column starts.
            let ends = split(actual, leading[axis].clone(), ":");
            if ends.len() == 2 && flat(&actual[ends[0].clone()]) == start && own.len() == 1 {
                return Some(self.is_elementwise(dummy));
            }
            let spare = count.as_ref().zip(other_count.as_ref()).map(|(count, room)| room - count);
            let is_as_long = spare.as_ref().is_some_and(|spare| scene.rely_on_equal(spare, &0.into()));
            // Old code declares one element where it means any number.
            let fits = spare.is_some_and(|spare| scene.proves(self.site.call, Trust::AnyBuild, &spare))
                && count.as_ref().and_then(Poly::as_const) != Some(1);
            Some(
                scene.rely_on_equal(low, other_low)
                    && (is_section || flat(&actual[leading[axis].clone()]) == start)
                    && (is_as_long || axis + 1 == own.len() && self.is_elementwise(dummy) && (is_section || fits)),
            )
        };
        let is_fixed = |token: &Token| match scene.visible(&token.key, self.site.call) {
            Some(index) => scene.program.vars[index].ty.is_integer() && self.keeps(index),
            None => token.nesting() == 0 && !token.is(":") && !token.is("::") && !token.is("%"),
        };
        let ty = scene.declared_type(dummy).filter(|&ty| ty != Type::Aggregate)?;
        let asks_for_bounds = self.tokens.iter().any(|token| token.is("lbound") || token.is("ubound"));
        (scene.declared_type(var) == Some(ty)
            && !asks_for_bounds
            && rest.iter().all(is_fixed)
            && (0..own.len()).all(|axis| agrees(axis) == Some(true)))
        .then(|| Column { array: actual[0].text.clone(), rank: own.len(), rest: flat(rest) })
    }

    /// A whole array or one of its elements, for a dummy of another shape.
    pub fn sequence_argument(&self, dummy: VarId, actual: &[Token]) -> Option<Sequence> {
        let (scene, call) = (self.scene, self.site.call);
        let (var, own) = (scene.visible(&actual[0].key, call)?, self.dimensions(dummy)?);
        let found = references(actual, &actual[0].key, true).into_iter().next()?;
        let others = scene.facts.dimensions(var, &scene.facts.names_at(Point::Before(call)))?;
        let is_fixed = |token: &Token| match scene.visible(&token.key, call) {
            Some(index) => scene.program.vars[index].ty == Type::INT && self.keeps(index),
            None => token.text.parse::<i32>().is_ok() || token.is_any(&["+", "-", "*", ",", "(", ")"]),
        };
        let sum = |value: &Poly| {
            let tokens = scene.style.tokens(&scene.named_formula(value, call)?);
            let is_kept = |token: &Token| scene.visible(&token.key, call).is_none_or(|var| self.keeps(var));
            let is_callers_number = tokens.iter().all(|token| !token.is_word()) && !self.has_own_bounds(dummy);
            (tokens.iter().all(is_kept) && !is_callers_number).then(|| scene.sum(&tokens))
        };
        let bound = |value: &Poly| value.as_const().map(Sum::from).or_else(|| sum(value));
        let (leading, ty) = (&own[..own.len().checked_sub(1)?], scene.declared_type(dummy)?);
        let corresponds = |((_, own), (_, other)): (&Dimension, &Dimension)| {
            own.as_ref().zip(other.as_ref()).is_some_and(|(own, other)| scene.rely_on_equal(own, other))
        };
        let coverage = |var: VarId| scene.program.vars[var].bounds.as_ref().map(|bounds| bounds.coverage);
        let is_contiguous = scene.program.vars[var].ty == Type::Aggregate
            || matches!(coverage(var), Some(Coverage::Claimed | Coverage::Block));
        (found.range.end == actual.len()
            && actual[1..].iter().all(is_fixed)
            && ty != Type::Aggregate
            && scene.declared_type(var) == Some(ty)
            && is_contiguous
            && coverage(dummy) == Some(Coverage::Claimed)
            && self.is_elementwise(dummy)
            && !scene.program.statements_of(self.site.callee).any(|(_, stmt)| stmt.is_implicit_loop())
            && (others.len() == 1 || others.len() >= own.len() && leading.iter().zip(&others).all(corresponds)))
        .then_some(())?;
        let start = match &found.subscripts[..] {
            [] => others.iter().map(|(low, _)| bound(low)).collect::<Option<_>>()?,
            written => written.iter().map(|range| scene.sum(&actual[range.clone()])).collect(),
        };
        let extents = || leading.iter().map(|(_, count)| sum(count.as_ref()?)).collect::<Option<_>>();
        Some(Sequence {
            array: actual[0].text.clone(),
            start,
            lower: own.iter().map(|(low, _)| bound(low)).collect::<Option<_>>()?,
            folded: if others.len() == 1 { Some(extents()?) } else { None },
            axis: None,
        })
    }

    /// A line of a grid in any direction, such as `a(i,2:n)`, for a dummy of one dimension.
    pub fn line_argument(&self, dummy: VarId, actual: &[Token]) -> Option<Sequence> {
        let (scene, call) = (self.scene, self.site.call);
        let (var, [(lower, _)]) = (scene.visible(&actual[0].key, call)?, &self.dimensions(dummy)?[..]) else {
            return None;
        };
        let found = references(actual, &actual[0].key, true).into_iter().next()?;
        let parts: Vec<_> = found.subscripts.iter().map(|range| split(actual, range.clone(), ":")).collect();
        let axis = parts.iter().position(|ends| ends.len() == 2)?;
        let is_fixed = |token: &Token| match scene.visible(&token.key, call) {
            Some(index) => scene.program.vars[index].ty == Type::INT && self.keeps(index),
            None => token.text.parse::<i32>().is_ok() || token.is_any(&["+", "-", "*"]),
        };
        let first = |(at, ends): (usize, &Vec<Range<usize>>)| match &actual[ends.first()?.clone()] {
            _ if ends.len() != if at == axis { 2 } else { 1 } => None,
            [] => Some(scene.sum_of(&scene.array_bounds(var, at, scene.stmts[0])?[0])),
            tokens => tokens.iter().all(is_fixed).then(|| scene.sum(tokens)),
        };
        let ty = scene.declared_type(dummy).filter(|&ty| ty != Type::Aggregate)?;
        let is_written = self.scene.program.vars[dummy].bounds.as_ref().zip(lower.as_const());
        let lower = is_written.filter(|(bounds, _)| scene.program.constant_value(&bounds.lower[0]).is_some())?.1;
        (found.range.end == actual.len()
            && scene.declared_type(var) == Some(ty)
            && self.is_elementwise(dummy)
            && !scene.program.statements_of(self.site.callee).any(|(_, stmt)| stmt.is_implicit_loop()))
        .then_some(())?;
        let start = parts.iter().enumerate().map(first).collect::<Option<_>>()?;
        Some(Sequence {
            array: actual[0].text.clone(),
            start,
            lower: vec![lower.into()],
            folded: None,
            axis: Some(axis),
        })
    }

    /// Whether the callee would notice no difference if it got the arrays themselves in the place of copies.
    pub fn needs_no_copies(&self) -> bool {
        let (scene, program, points_to) = (self.scene, self.scene.program, &self.scene.facts.points_to);
        let storage = |var: VarId| match program.vars[var].ty {
            Type::Pointer => points_to.targets_of_var(var),
            _ => Locations::one(Location::Object(program.vars[var].object)),
        };
        let is_array = |var: &VarId| program.vars[*var].bounds.is_some();
        let names = self.site.arguments.iter().filter_map(|actual| scene.visible(&actual[0].key, self.site.call));
        let (passed, mut shared): (Vec<VarId>, Vec<VarId>) = (names.filter(is_array).collect(), Vec::new());
        let mut is_leaf = true;
        for (id, stmt) in program.statements_of(self.site.callee) {
            is_leaf &= stmt.as_call().is_none() || program.library_callee(id).is_some();
            stmt.for_each_var(&mut |var| {
                shared.extend((program.object_of(var).frame != Some(self.site.callee)).then_some(var))
            });
        }
        let meets_another = |(at, &var): (usize, &VarId)| {
            passed[..at].iter().chain(&shared).any(|&other| points_to.may_overlap(&storage(var), &storage(other)))
        };
        is_leaf && !passed.iter().enumerate().any(meets_another)
    }

    /// Whether the call leaves a scalar of the caller's as it is.
    fn keeps(&self, var: VarId) -> bool {
        let (scene, program) = (self.scene, self.scene.program);
        let own = Location::Object(program.vars[var].object);
        let is_set_through =
            |(&param, argument): (&VarId, &Expr)| program.vars[param].is_output && argument.as_scalar() == Some(var);
        let arguments = program.stmts[self.site.call].as_call().into_iter().flat_map(|call| &call.args);
        !self.callee.params.iter().zip(arguments).any(is_set_through)
            && scene.facts.effects.procs[self.site.callee].writes.iter().all(|cell| cell.0 != own)
    }

    /// A whole array of the dummy's own shape, or new scratch in its place.
    pub fn array_argument(&self, dummy: VarId, actual: &[Token]) -> Option<String> {
        let (scene, facts, [name]) = (self.scene, self.scene.facts, actual) else { return None };
        let var = scene.visible(&name.key, self.site.call)?;
        if self.is_like(dummy, var)? {
            return Some(name.text.clone());
        }
        // Scratch that the callee sees in another shape can as well be a new array of that shape.
        let run = facts
            .values
            .run_of(self.site.subject.stmt?)
            .filter(|run| scene.program.enclosing_loop(self.site.call) == Some(run.stmt))?;
        let root =
            facts.values.symbols.root(&facts.pointer_value(var, facts.names_at(Point::Before(run.stmt)).state)?)?;
        let is_only_use = self.site.subject.tokens().iter().filter(|token| token.is(&name.key)).count() == 1;
        let (_, trust) = facts.replaceable(run, root).filter(|&(name, _)| is_only_use && name == var)?;
        scene.trust(trust, facts.values.accesses_in(run).iter().filter(|access| access.root == root));
        let ((ty, shape), new) =
            (self.declaration(dummy).filter(|_| self.stays_inside(dummy, root))?, self.fresh(dummy));
        scene.declare(&ty, &format!("{new}{shape}"));
        Some(new)
    }

    /// Whether an argument is declared to be at least as large as the storage behind it.
    fn stays_inside(&self, dummy: VarId, root: Sym) -> bool {
        let facts = self.scene.facts;
        let declared = facts.declared_size(dummy, &facts.names_at(Point::Before(self.start)));
        declared.iter().chain(&facts.extent(root)).for_each(|size| self.scene.rely_on(size));
        declared
            .and_then(|size| facts.values.symbols.fold(&size, Trust::ThisBuild).as_const())
            .zip(facts.most_bytes(root))
            .is_some_and(|(own, real)| own >= real)
    }
}

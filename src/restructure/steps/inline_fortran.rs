//! A Fortran procedure's body, in the names of one of its callers.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inline::{Names, Site, rename_all};
use super::inline_constants::{Constant, constant};
use super::inline_sequence::Sequence;
use crate::algebra::{Poly, Sym};
use crate::analysis::points_to::Location;
use crate::analysis::values::{MergeKind, Origin, Trust};
use crate::ir::{Coverage, Expr, Point, Proc, StmtId, StmtKind, Type, VarId};
use crate::restructure::code::{Node, Reference, Sum, Token, flat, references};
use crate::restructure::scene::Scene;

/// Statements that only mean something in their own procedure.
const UNMOVABLE: [&str; 9] = ["format", "entry", "data", "goto", "go", "block", "associate", "present", "return"];

/// How far the names in a constant are followed.
const MAX_DEPTH: usize = 16;

type Dimensions = Vec<(Poly, Option<Poly>)>;

struct Inliner<'a> {
    scene: &'a Scene<'a>,
    site: &'a Site<'a>,
    callee: &'a Proc,
    /// The callee's first executable statement.
    start: StmtId,
    tokens: Vec<Token>,
}

/// An argument that is all of an array's first dimensions, at fixed subscripts in the others.
struct Column {
    array: String,
    rank: usize,
    rest: String,
}

pub fn body(scene: &Scene, site: &Site, names: &mut Names) -> Option<Vec<Node>> {
    let (program, callee) = (scene.program, &scene.program.procs[site.callee]);
    let (start, mut nodes) = read(scene, callee)?;
    let inliner =
        Inliner { scene, site, callee, start, tokens: nodes.iter().flat_map(Node::tokens).cloned().collect() };
    let is_dummy = |var: &VarId| scene.name(*var).ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let dummies: Vec<VarId> = callee.params.iter().copied().filter(is_dummy).collect();
    (dummies.len() == site.arguments.len()).then_some(())?;
    inliner.has_same_kinds(&inliner.tokens).then_some(())?;
    let (mut columns, mut sequences) = (Vec::new(), Vec::new());
    let (mut new, mut before, mut seen) = (FxHashMap::default(), Vec::new(), FxHashSet::default());
    let is_free = |&at: &usize| inliner.tokens[at].is_word() && (at == 0 || !inliner.tokens[at - 1].is("%"));
    let result = site.result.as_ref().map(|_| scene.key(&callee.name));
    for key in (0..inliner.tokens.len())
        .filter(is_free)
        .map(|at| &inliner.tokens[at].key)
        .chain(&result)
        .filter(|&key| seen.insert(key))
    {
        let Some(var) = scene.visible(key, start) else {
            inliner.other_word(key, &mut new, names, 0)?;
            continue;
        };
        let name = match dummies.iter().position(|&dummy| dummy == var) {
            Some(at) if program.vars[var].bounds.is_some() => {
                inliner.array_argument(var, site.arguments[at]).or_else(|| {
                    let stand_in = inliner.fresh(var);
                    match inliner.column_argument(var, site.arguments[at]) {
                        Some(column) => columns.push((stand_in.clone(), column)),
                        None => sequences.push((stand_in.clone(), inliner.sequence_argument(var, site.arguments[at])?)),
                    }
                    Some(stand_in)
                })?
            }
            Some(at) => inliner.scalar_argument(var, site.arguments[at], &mut before)?,
            None if program.object_of(var).frame == Some(site.callee) => inliner.local(var, names)?,
            None => inliner.shared(var).or_else(|| inliner.static_scratch(var))?,
        };
        new.insert(key.clone(), name);
    }
    nodes.iter_mut().for_each(|node| node.lists_mut(&mut |list| rename_all(scene, list, &new)));
    for (stand_in, Column { array, rank, rest }) in &columns {
        nodes.iter_mut().for_each(|node| scene.redirect(node, (stand_in, *rank), array, rest));
    }
    for (stand_in, sequence) in &sequences {
        nodes.iter_mut().for_each(|node| sequence.redirect(scene, node, stand_in));
        names.may_leave_bounds |= sequence.folded.is_none();
    }
    if let Some((target, result)) = site.result.as_ref().zip(result) {
        nodes.push(scene.style.statement(&format!("{target} {}", new.get(&result)?)));
    }
    Some([before, nodes].concat())
}

/// A procedure's first executable statement, and the text of all of them without labels.
fn read(scene: &Scene, callee: &Proc) -> Option<(StmtId, Vec<Node>)> {
    let (program, reading, file) = (scene.program, scene.reading, callee.span.file);
    let start = program.children(callee.root()?).find(|&id| program.stmts[id].site.before.is_some())?;
    let end = program.children(callee.root()?).filter_map(|id| program.stmts[id].site.after).last()?;
    let lines = program.stmts[start].site.before?..end;
    let text = bstr::join("\n", lines.clone().map(|line| reading.sources[file].line(line)));
    let (mut nodes, found) = (reading.style(file)?.parse(&text, lines.start)?, reading.statements_on(file, &lines));
    // Anything else is done on entry or on return: only bounds may be kept then.
    let is_covered = |&id: &StmtId| {
        let is_bound = |var: VarId| scene.name(var).ends_with(')');
        found.iter().any(|&stmt| program.contains(stmt, id))
            || matches!(program.stmts[id].kind, StmtKind::Return(_))
            || program.stmts[id].assigned_scalar().is_some_and(is_bound)
    };
    nodes.pop_if(|last| last.starts_with("return") && last.head().len() == 1);
    nodes.iter_mut().for_each(|node| node.walk_mut(&mut |inner| scene.style.unlabel(inner)));
    let (macros, tokens): (_, Vec<&Token>) = (reading.macros(file)?, nodes.iter().flat_map(Node::tokens).collect());
    let is_plain = |token: &&Token| {
        token.label().is_none()
            && !UNMOVABLE.contains(&token.key.as_str())
            && !macros.defines(&token.text)
            && !scene.macros.defines(&token.text)
    };
    let mut has_names = false;
    for node in &nodes {
        node.lists(&mut |list| {
            let is_keyword = |at: usize| list[at].is("=") && list[..at].iter().map(Token::nesting).sum::<i32>() > 0;
            has_names |= list.get(1).is_some_and(|second| second.is(":")) || (0..list.len()).any(is_keyword);
        });
    }
    let is_all = scene.actions(&[callee.root()?]).iter().all(is_covered);
    (is_all && tokens.iter().all(is_plain) && !has_names && !text.contains_str("genacc:")).then_some((start, nodes))
}

impl Inliner<'_> {
    /// Checks that a word that is no variable means the same in the caller, or else gives `new` a copy of its constant.
    fn other_word(
        &self,
        key: &str,
        new: &mut FxHashMap<String, String>,
        names: &mut Names,
        depth: usize,
    ) -> Option<()> {
        let scene = self.scene;
        if new.contains_key(key) || self.defines_alike(key, 0) && scene.visible(key, self.site.call).is_none() {
            return Some(());
        }
        let Constant { mut ty, name, mut value } =
            constant(scene, self.callee, self.start, key).filter(|_| depth < MAX_DEPTH)?;
        for tokens in [&mut ty, &mut value] {
            let macros = scene.reading.macros(self.callee.span.file)?;
            for word in tokens.iter().filter(|token| token.is_word()) {
                let is_macro = macros.defines(&word.text) || scene.macros.defines(&word.text);
                (!is_macro && scene.visible(&word.key, self.start).is_none()).then_some(())?;
                self.other_word(&word.key, new, names, depth + 1)?;
            }
            // A keyword argument keeps its name.
            let renames_keyword = tokens.windows(2).any(|pair| pair[1].is("=") && new.contains_key(&pair[0].key));
            (self.has_same_kinds(tokens) && !renames_keyword).then_some(())?;
            rename_all(scene, tokens, new);
        }
        // Only a keyword may follow another word in a region.
        let (ty, value) =
            (format!("{}, {}", flat(&ty).replace(' ', ""), scene.style.either("", "parameter")), flat(&value));
        let declare = || {
            let name = scene.fresh(&format!("{name}_{}", self.callee.name));
            scene.declare(&ty, &format!("{name} = {value}"));
            name
        };
        new.insert(key.into(), names.shared.entry(format!("{ty} {key} = {value}")).or_insert_with(declare).clone());
        Some(())
    }

    /// Whether the names in numbers such as `1.0_wp` mean the same in the caller.
    fn has_same_kinds(&self, tokens: &[Token]) -> bool {
        let is_number = |token: &&Token| token.text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let mut kinds = tokens.iter().filter(is_number).filter_map(|token| token.key.split_once('_'));
        kinds.all(|(_, kind)| self.defines_alike(kind, 0))
    }

    /// Whether a name that is no variable means the same in the caller.
    fn defines_alike(&self, key: &str, depth: usize) -> bool {
        let program = self.scene.program;
        let [own, other] =
            [self.callee, &program.procs[self.scene.proc]].map(|proc| program.units[proc.unit].definitions.get(key));
        let is_called = || self.tokens.windows(2).any(|pair| pair[0].is("call") && pair[1].is(key));
        match own {
            Some(own) if other.is_none() => own.is_plain_external && is_called(),
            Some(own) => {
                Some(own) == other
                    && !own.hides_variables
                    && depth < MAX_DEPTH
                    && own.uses.iter().all(|used| self.defines_alike(used, depth + 1))
            }
            None => other.is_none_or(|other| other.is_plain_external && is_called()),
        }
    }

    /// An array's bounds in the callee, as they are at this call.
    fn dimensions(&self, var: VarId) -> Option<Dimensions> {
        let facts = self.scene.facts;
        let site = facts.calls.nodes[self.site.callee].sites.iter().position(|&call| call == self.site.call)?;
        let here = |poly: &Poly| facts.values.symbols.at_call(poly, MergeKind::Calls(self.site.callee), site);
        let all = facts.dimensions(var, &facts.vantage(Point::Before(self.start)))?;
        Some(all.iter().map(|(low, count)| (here(low), count.as_ref().map(here))).collect())
    }

    /// Whether a variable of the caller's has the type and the bounds of one of the callee's, as far as that uses them.
    fn is_like(&self, var: VarId, other: VarId) -> Option<bool> {
        let (scene, symbols) = (self.scene, &self.scene.facts.values.symbols);
        let (own, others) = (
            self.dimensions(var)?,
            scene.facts.dimensions(other, &scene.facts.vantage(Point::Before(self.site.call)))?,
        );
        let is_elementwise = self.is_elementwise(var);
        let agrees = |(axis, (own_axis, other)): (usize, (&(Poly, Option<Poly>), &(Poly, Option<Poly>)))| {
            let is_as_long = own_axis.1.as_ref().zip(other.1.as_ref()).is_some_and(|(a, b)| symbols.are_equal(a, b));
            symbols.are_equal(&own_axis.0, &other.0) && (is_as_long || axis + 1 == own.len() && is_elementwise)
        };
        let ty = scene.declared_type(var).filter(|&ty| ty != Type::Aggregate)?;
        Some(
            Some(ty) == scene.declared_type(other)
                && own.len() == others.len()
                && own.iter().zip(&others).enumerate().all(agrees),
        )
    }

    /// Whether the callee only names single elements of an array.
    fn is_elementwise(&self, var: VarId) -> bool {
        let is_element = |found: Reference| {
            !found.subscripts.is_empty() && !self.tokens[found.range].iter().any(|token| token.is(":"))
        };
        references(&self.tokens, &self.scene.key(self.scene.name(var)), true).into_iter().all(is_element)
    }

    /// The caller's name for a variable in COMMON or in a module.
    fn shared(&self, var: VarId) -> Option<String> {
        let (scene, vars) = (self.scene, &self.scene.program.vars);
        let other = scene.visible(&scene.key(scene.name(var)), self.site.call)?;
        let is_same = (vars[var].object, vars[var].offset, vars[var].ty)
            == (vars[other].object, vars[other].offset, vars[other].ty);
        (is_same && (vars[var].ty == Type::Pointer || self.is_like(var, other)?)).then(|| scene.name(var).into())
    }

    fn local(&self, var: VarId, names: &mut Names) -> Option<String> {
        let variable = &self.scene.program.vars[var];
        self.is_plain(var).then_some(())?;
        let (ty, shape) = self.declaration(var)?;
        let declare = || {
            let name = self.fresh(var);
            self.scene.declare(&ty, &format!("{name}{shape}"));
            name
        };
        Some(
            names
                .shared
                .entry(format!("{ty} {}{shape}", self.scene.key(&variable.name)))
                .or_insert_with(declare)
                .clone(),
        )
    }

    /// A new local variable for one that is saved or in COMMON, but carries nothing into the call or out of it.
    fn static_scratch(&self, var: VarId) -> Option<String> {
        self.site.owns(self.scene, var).filter(|()| self.is_plain(var))?;
        let ((ty, shape), name) = (self.declaration(var)?, self.fresh(var));
        self.scene.declare(&ty, &format!("{name}{shape}"));
        Some(name)
    }

    /// Whether a variable has storage of its own, which no other name of the callee's shares.
    fn is_plain(&self, var: VarId) -> bool {
        let (program, vars) = (self.scene.program, &self.scene.program.vars);
        let mut all = self.callee.locals.iter().chain(&program.units[self.callee.unit].globals);
        vars[var].ty != Type::Pointer && all.all(|&other| other == var || vars[other].object != vars[var].object)
    }

    fn fresh(&self, var: VarId) -> String {
        self.scene.fresh(&format!("{}_{}", self.scene.name(var), self.callee.name))
    }

    fn type_name(&self, var: VarId) -> Option<String> {
        let (program, ty) = (self.scene.program, self.scene.declared_type(var)?);
        // A logical scalar of any kind holds the same two values. Its kind only matters to a callee.
        let is_passed = || {
            let calls = program.statements_of(self.site.callee).filter_map(|(_, stmt)| stmt.as_call());
            calls.flat_map(|call| &call.args).any(|argument| argument.any(|part| part.as_scalar() == Some(var)))
        };
        let is_flag = program.vars[var].ty == Type::Bool && program.is_register(var) && !is_passed();
        if is_flag { Some(self.scene.style.either("", "logical")) } else { self.scene.type_name(ty) }
    }

    /// A variable's type, and its constant bounds in parentheses if it has any.
    fn declaration(&self, var: VarId) -> Option<(String, String)> {
        let (scene, symbols) = (self.scene, &self.scene.facts.values.symbols);
        let number = |poly: &Poly| {
            symbols.fold(poly, Trust::AnyBuild).as_const().map(|value| {
                let is_named = poly.symbols().all(|sym| !matches!(symbols[sym].origin, Origin::Literal));
                is_named.then(|| scene.constant_formula(poly, self.site.call)).flatten().unwrap_or(value.to_string())
            })
        };
        let range = |(low, count): &(Poly, Option<Poly>)| {
            let (first, last) = (number(low)?, number(&(low + count.as_ref()? - 1))?);
            Some(if first == "1" { last } else { format!("{first}:{last}") })
        };
        let ranges: Vec<String> = self.dimensions(var)?.iter().map(range).collect::<Option<_>>()?;
        Some((self.type_name(var)?, if ranges.is_empty() { String::new() } else { format!("({})", ranges.join(",")) }))
    }

    fn scalar_argument(&self, dummy: VarId, actual: &[Token], before: &mut Vec<Node>) -> Option<String> {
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
        before.push(scene.define(&scene.type_name(ty)?, &name, &flat(actual)));
        Some(name)
    }

    /// `a(:,j)`, or `a(1,j)` for a dummy that ends within the column.
    fn column_argument(&self, dummy: VarId, actual: &[Token]) -> Option<Column> {
        let (scene, facts, values) = (self.scene, self.scene.facts, &self.scene.facts.values);
        let (var, own) = (scene.visible(&actual[0].key, self.site.call)?, self.dimensions(dummy)?);
        let found = references(actual, &actual[0].key, true)
            .into_iter()
            .next()
            .filter(|found| found.range.end == actual.len())?;
        let (leading, [first_fixed, ..]) = found.subscripts.split_at_checked(own.len())? else { return None };
        let (others, rest) = (
            facts.dimensions(var, &facts.vantage(Point::Before(self.site.call)))?,
            &actual[first_fixed.start..actual.len() - 1],
        );
        let is_section = leading.iter().all(|range| flat(&actual[range.clone()]) == ":");
        let agrees = |axis: usize| {
            let ((low, count), (other_low, other_count)) = (&own[axis], others.get(axis)?);
            let start = values.symbols.fold(low, Trust::AnyBuild).as_const()?.to_string();
            let spare = count.as_ref().zip(other_count.as_ref()).map(|(count, room)| room - count);
            let is_as_long = spare.as_ref().is_some_and(|spare| values.symbols.are_equal(spare, &0.into()));
            // Old code declares one element where it means any number.
            let fits = spare.is_some_and(|spare| {
                values.proves(values.visits[self.site.call].before.scope, Trust::AnyBuild, &spare)
            }) && count.as_ref().and_then(Poly::as_const) != Some(1);
            Some(
                values.symbols.are_equal(low, other_low)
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
    fn sequence_argument(&self, dummy: VarId, actual: &[Token]) -> Option<Sequence> {
        let (scene, call, symbols) = (self.scene, self.site.call, &self.scene.facts.values.symbols);
        let (var, own) = (scene.visible(&actual[0].key, call)?, self.dimensions(dummy)?);
        let found = references(actual, &actual[0].key, true).into_iter().next()?;
        let others = scene.facts.dimensions(var, &scene.facts.vantage(Point::Before(call)))?;
        let is_fixed = |token: &Token| match scene.visible(&token.key, call) {
            Some(index) => scene.program.vars[index].ty == Type::INT && self.keeps(index),
            None => token.text.parse::<i32>().is_ok() || ["+", "-", "*", ",", "(", ")"].contains(&token.key.as_str()),
        };
        let sum = |value: &Poly| {
            let tokens = scene.style.tokens(&scene.named_formula(value, call)?);
            let is_kept = |token: &Token| scene.visible(&token.key, call).is_none_or(|var| self.keeps(var));
            tokens.iter().all(is_kept).then(|| scene.sum(&tokens))
        };
        let bound = |value: &Poly| value.as_const().map(Sum::from).or_else(|| sum(value));
        let (leading, ty) = (&own[..own.len().checked_sub(1)?], scene.declared_type(dummy)?);
        let corresponds = |((_, own), (_, other)): (&(Poly, Option<Poly>), &(Poly, Option<Poly>))| {
            own.as_ref().zip(other.as_ref()).is_some_and(|(own, other)| symbols.are_equal(own, other))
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
        })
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

    fn array_argument(&self, dummy: VarId, actual: &[Token]) -> Option<String> {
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
            facts.values.symbols.split(&facts.pointer_value(var, facts.vantage(Point::Before(run.stmt)).state)?)?.0;
        let is_only_use = self.site.subject.tokens().iter().filter(|token| token.is(&name.key)).count() == 1;
        facts.replaceable(run, root).filter(|&found| is_only_use && found == (var, Trust::AnyBuild))?;
        let ((ty, shape), new) =
            (self.declaration(dummy).filter(|_| self.stays_inside(dummy, root))?, self.fresh(dummy));
        scene.declare(&ty, &format!("{new}{shape}"));
        Some(new)
    }

    /// Whether an argument is declared to be at least as large as the storage behind it.
    fn stays_inside(&self, dummy: VarId, root: Sym) -> bool {
        let facts = self.scene.facts;
        let declared = facts.declared_size(dummy, &facts.vantage(Point::Before(self.start)));
        declared
            .and_then(|size| facts.values.symbols.fold(&size, Trust::AnyBuild).as_const())
            .zip(facts.most_bytes(root))
            .is_some_and(|(own, real)| own >= real)
    }
}

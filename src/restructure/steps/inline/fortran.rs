//! A Fortran procedure's body, in the names of one of its callers.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Column;
use super::returns::without_returns;
use super::{Names, Site, gets_copies};
use crate::algebra::Poly;
use crate::analysis::values::{PhiKind, Trust};
use crate::ir::{Expr, ExprKind, Point, Proc, ProcId, StmtId, StmtKind, Type, VarId};
use crate::restructure::code::{Node, Reference, Token, flat, references};
use crate::restructure::scene::Scene;
use crate::restructure::steps::expand::{fortran_allocation, release};
use crate::restructure::types::word_and_kind;

/// Statements that only mean something in their own procedure.
const UNMOVABLE: [&str; 9] = ["format", "entry", "data", "goto", "go", "block", "associate", "present", "return"];

/// How far the names in a constant are followed.
pub const MAX_DEPTH: usize = 16;

/// A first subscript, and an extent.
pub type Dimension = (Poly, Option<Poly>);

pub struct Inliner<'a> {
    pub scene: &'a Scene<'a>,
    pub site: &'a Site<'a>,
    pub callee: &'a Proc,
    /// The callee's first executable statement.
    pub start: StmtId,
    pub tokens: Vec<Token>,
}

pub fn body(scene: &Scene, site: &Site, names: &mut Names) -> Option<Vec<Node>> {
    let (program, callee) = (scene.program, &scene.program.procs[site.callee]);
    let (start, mut nodes) = read(scene, site.callee)?;
    let inliner =
        Inliner { scene, site, callee, start, tokens: nodes.iter().flat_map(Node::tokens).cloned().collect() };
    let is_dummy = |var: &VarId| scene.name(*var).ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let dummies: Vec<VarId> = callee.params.iter().copied().filter(is_dummy).collect();
    (dummies.len() == site.arguments.len()).then_some(())?;
    (inliner.has_same_kinds(&inliner.tokens) && inliner.has_same_operators()).then_some(())?;
    (!gets_copies(program, site.call) || inliner.needs_no_copies()).then_some(())?;
    let (mut columns, mut sequences, mut after) = (Vec::new(), Vec::new(), Vec::new());
    let (mut new, mut before, mut seen) = (FxHashMap::default(), Vec::new(), FxHashSet::default());
    let is_free = |&at: &usize| inliner.tokens[at].is_word() && (at == 0 || !inliner.tokens[at - 1].is("%"));
    let result = site.result.as_ref().and_then(|_| {
        program.statements_of(site.callee).find_map(|(_, stmt)| match &stmt.kind {
            StmtKind::Return(Some(Expr { kind: ExprKind::Load(place), .. })) => Some(scene.key_of(place.base_var()?)),
            _ => None,
        })
    });
    // A function's result counts from 1, whatever its declaration says.
    let counts_from_one = |var: VarId| {
        program.vars[var]
            .bounds
            .iter()
            .flat_map(|bounds| &bounds.lower)
            .all(|lower| matches!(lower.unconverted().kind, ExprKind::Int(1)))
    };
    (result.is_some() == site.result.is_some()
        && result.iter().filter_map(|key| scene.visible(key, start)).all(counts_from_one))
    .then_some(())?;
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
        let position = dummies.iter().position(|&dummy| dummy == var);
        if let Some(text) = position.and_then(|at| inliner.string_argument(var, site.arguments[at])) {
            new.insert(key.clone(), text);
            continue;
        }
        let is_local = program.object_of(var).frame == Some(site.callee);
        let name = match position {
            Some(at) if program.vars[var].bounds.is_some() => {
                inliner.array_argument(var, site.arguments[at]).or_else(|| {
                    let stand_in = inliner.fresh(var);
                    match inliner.column_argument(var, site.arguments[at]) {
                        Some(column) => columns.push((stand_in.clone(), column)),
                        None => {
                            let line = || inliner.line_argument(var, site.arguments[at]);
                            sequences.push((
                                stand_in.clone(),
                                inliner.sequence_argument(var, site.arguments[at]).or_else(line)?,
                            ))
                        }
                    }
                    Some(stand_in)
                })?
            }
            Some(at) => inliner.scalar_argument(var, site.arguments[at], &mut before)?,
            // Outside a loop, an array may be of any size.
            None if is_local && site.subject.stmt.is_none() && program.vars[var].bounds.is_some() => {
                let name = inliner.fresh(var);
                before.extend(inliner.allocation(var, &name)?);
                after.push(release(scene, &name));
                name
            }
            None if is_local => inliner.local(var, names)?,
            None => inliner.shared(var).or_else(|| inliner.static_scratch(var))?,
        };
        new.insert(key.clone(), name);
    }
    nodes.iter_mut().for_each(|node| node.lists_mut(&mut |list| scene.rename_all(list, &new)));
    for (stand_in, Column { array, rank, rest }) in &columns {
        nodes.iter_mut().for_each(|node| scene.redirect(node, (stand_in, *rank), array, rest));
    }
    for (stand_in, sequence) in &sequences {
        nodes.iter_mut().for_each(|node| sequence.redirect(scene, node, stand_in));
        names.may_leave_bounds |= sequence.folded.is_none() && sequence.axis.is_none();
    }
    if let Some(([before, after], result)) = site.result.as_ref().zip(result) {
        nodes.push(scene.style.statement(&format!("{before} {}{after}", new.get(&result)?)));
    }
    Some([before, nodes, after].concat())
}

/// A procedure's first executable statement, and the text of all of them without labels.
fn read(scene: &Scene, id: ProcId) -> Option<(StmtId, Vec<Node>)> {
    let callee = &scene.program.procs[id];
    let (program, reading, file) = (scene.program, scene.reading, callee.span.file);
    let (start, lines) = scene.body_of(id)?;
    let text = reading.sources[file].text(lines.clone());
    let (mut nodes, found) = (reading.nodes_on(id, lines.clone())?, reading.statements_on(file, &lines));
    // Anything else is done on entry or on return: only bounds may be kept then.
    let is_covered = |&id: &StmtId| {
        let is_bound = |var: VarId| scene.name(var).ends_with(')');
        found.iter().any(|&stmt| program.contains(stmt, id))
            || matches!(program.stmts[id].kind, StmtKind::Return(_))
            || program.stmts[id].assigned_scalar().is_some_and(is_bound)
    };
    nodes.pop_if(|last| last.starts_with("return") && last.head().len() == 1);
    nodes.iter_mut().for_each(|node| node.walk_mut(&mut |inner| scene.style.unlabel(inner)));
    let nodes = without_returns(scene.style, nodes)?;
    let (macros, tokens): (_, Vec<&Token>) = (reading.macros(file)?, nodes.iter().flat_map(Node::tokens).collect());
    let is_plain = |token: &&Token| {
        token.label().is_none()
            && !token.is_any(&UNMOVABLE)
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
    /// Whether a name that is no variable means the same in the caller.
    pub fn defines_alike(&self, key: &str, depth: usize) -> bool {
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

    /// Whether the operators and assignments that the program defines are the same in the caller.
    fn has_same_operators(&self) -> bool {
        let program = self.scene.program;
        let procs = [self.callee, &program.procs[self.scene.proc]];
        let all = procs.into_iter().flat_map(|proc| &program.units[proc.unit].definitions);
        all.filter(|(_, found)| found.is_operator).all(|(key, _)| self.defines_alike(key, 0))
    }

    /// An array's bounds in the callee, as they are at this call.
    pub fn dimensions(&self, var: VarId) -> Option<Vec<Dimension>> {
        let facts = self.scene.facts;
        let site = facts.calls.nodes[self.site.callee].sites.iter().position(|&call| call == self.site.call)?;
        let here = |poly: &Poly| facts.values.symbols.at_call(poly, PhiKind::Calls(self.site.callee), site);
        let all = facts.dimensions(var, &facts.names_at(Point::Before(self.start)))?;
        Some(all.iter().map(|(low, count)| (here(low), count.as_ref().map(here))).collect())
    }

    /// Whether a variable of the caller's has the type and the bounds of one of the callee's, as far as that uses them.
    pub fn is_like(&self, var: VarId, other: VarId) -> Option<bool> {
        let scene = self.scene;
        let (own, others) = (
            self.dimensions(var)?,
            scene.facts.dimensions(other, &scene.facts.names_at(Point::Before(self.site.call)))?,
        );
        let is_elementwise = self.is_elementwise(var);
        let agrees = |(axis, (own_axis, other)): (usize, (&Dimension, &Dimension))| {
            let is_as_long = own_axis.1.as_ref().zip(other.1.as_ref()).is_some_and(|(a, b)| scene.rely_on_equal(a, b));
            scene.rely_on_equal(&own_axis.0, &other.0) && (is_as_long || axis + 1 == own.len() && is_elementwise)
        };
        let ty = scene.declared_type(var).filter(|&ty| ty != Type::Aggregate)?;
        Some(
            Some(ty) == scene.declared_type(other)
                && own.len() == others.len()
                && own.iter().zip(&others).enumerate().all(agrees),
        )
    }

    /// Whether the callee only names single elements of an array.
    pub fn is_elementwise(&self, var: VarId) -> bool {
        let is_element = |found: Reference| {
            !found.subscripts.is_empty() && !self.tokens[found.range].iter().any(|token| token.is(":"))
        };
        references(&self.tokens, &self.scene.key_of(var), true).into_iter().all(is_element)
    }

    /// The caller's name for a variable in COMMON or in a module.
    fn shared(&self, var: VarId) -> Option<String> {
        let (scene, vars) = (self.scene, &self.scene.program.vars);
        let other = scene.visible(&scene.key_of(var), self.site.call)?;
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

    fn allocation(&self, var: VarId, name: &str) -> Option<Vec<Node>> {
        let scene = self.scene;
        let bound = |value: &Poly| {
            let is_literal = value.as_const().is_some_and(|number| number <= 1 || self.has_own_bounds(var));
            scene.formula(value, self.site.call).filter(|text| is_literal || text.parse::<i64>().is_err())
        };
        let range =
            |(low, count): &Dimension| Some(format!("{}:{}", bound(low)?, bound(&(low + count.as_ref()? - 1))?));
        let ranges: Vec<String> = self.dimensions(var)?.iter().map(range).collect::<Option<_>>()?;
        let ty = self.type_name(var).filter(|_| self.is_plain(var))?;
        Some(fortran_allocation(scene, &ty, name, &ranges))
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

    pub fn fresh(&self, var: VarId) -> String {
        self.scene.fresh(&format!("{}_{}", self.scene.name(var), self.callee.name))
    }

    /// A variable's type as the callee spells it, or else with a kind that the callee then tests.
    pub fn type_name(&self, var: VarId) -> Option<String> {
        let (program, ty) = (self.scene.program, self.scene.declared_type(var)?);
        // A logical scalar of any kind holds the same two values. Its kind only matters to a callee.
        let is_passed = || {
            let calls = program.statements_of(self.site.callee).filter_map(|(_, stmt)| stmt.as_call());
            calls.flat_map(|call| &call.args).any(|argument| argument.any(|part| part.as_scalar() == Some(var)))
        };
        let is_flag = program.vars[var].ty == Type::Bool && program.is_register(var) && !is_passed();
        let (scene, macros) = (self.scene, self.scene.reading.macros(self.callee.span.file)?);
        if is_flag {
            return Some(scene.style.keyword("logical"));
        }
        let (_, kind) = word_and_kind(ty)?;
        let means_the_same = |token: &Token| {
            !token.is_word()
                || self.defines_alike(&token.key, 0)
                    && !macros.defines(&token.text)
                    && !scene.macros.defines(&token.text)
                    && [self.start, self.site.call].iter().all(|&stmt| scene.visible(&token.key, stmt).is_none())
        };
        let written = scene.written_fortran_type(self.site.callee, var);
        if let Some(tokens) = written.filter(|tokens| tokens.iter().all(means_the_same) && self.has_same_kinds(tokens))
        {
            return Some(flat(&tokens));
        }
        let is_free = !program.units[self.callee.unit].definitions.contains_key("kind");
        let condition = format!("{}({}) == {kind}", scene.style.keyword("kind"), scene.name(var));
        scene.require(self.site.callee, &condition, |stmt| is_free && scene.visible("kind", stmt).is_none())?;
        scene.fixed_type(ty)
    }

    /// Whether any number in an array's bounds is written in its declaration or in the call, and not further up.
    pub fn has_own_bounds(&self, var: VarId) -> bool {
        let program = self.scene.program;
        let mut bounds =
            program.vars[var].bounds.iter().flat_map(|own| own.lower.iter().chain(own.extents.iter().flatten()));
        let at = self.scene.facts.names_at(Point::Before(self.site.call));
        let holds_number = |token: &Token| {
            let var = self.scene.visible(&token.key, self.site.call).filter(|&var| program.vars[var].ty.is_integer());
            var.and_then(|var| self.scene.facts.pointer_value(var, at.state)?.as_const()).is_some()
        };
        bounds.all(|bound| program.constant_value(bound).is_some())
            || !self.site.arguments.iter().flat_map(|argument| argument.iter()).any(holds_number)
    }

    /// A variable's type, and its bounds in parentheses if it has any.
    pub fn declaration(&self, var: VarId) -> Option<(String, String)> {
        let (scene, symbols) = (self.scene, &self.scene.facts.values.symbols);
        let number = |poly: &Poly, is_written: bool| {
            let Some(value) = symbols.fold(poly, Trust::ThisBuild).as_const() else {
                return scene.formula(poly, scene.stmts[0]);
            };
            if scene.has_assigned_size(poly) || poly.as_const() > Some(1) && !is_written && !self.has_own_bounds(var) {
                // The declaration goes to the top of the region.
                return scene.named_formula(poly, scene.stmts[0]).filter(|text| text.parse::<i64>().is_err());
            }
            scene.constant_formula(poly, scene.stmts[0]).or_else(|| {
                scene.rely_on(poly);
                Some(value.to_string())
            })
        };
        let range = |(axis, (low, count)): (usize, &Dimension)| {
            let bounds = scene.program.vars[var].bounds.as_ref()?;
            let written = [bounds.lower.get(axis)?, bounds.extents.get(axis)?.as_ref()?];
            let is_written = written.iter().all(|bound| scene.program.constant_value(bound).is_some());
            let (first, last) = (number(low, is_written)?, number(&(low + count.as_ref()? - 1), is_written)?);
            Some(if first == "1" { last } else { format!("{first}:{last}") })
        };
        let ranges: Vec<String> = self.dimensions(var)?.iter().enumerate().map(range).collect::<Option<_>>()?;
        Some((self.type_name(var)?, if ranges.is_empty() { String::new() } else { format!("({})", ranges.join(",")) }))
    }
}

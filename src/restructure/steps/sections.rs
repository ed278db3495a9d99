//! The elements of a Fortran array expression, at the counters of a nest of loops.
//!
//! An expression is elemental operations on *terms*: sections, implied DOs, and calls of the functions that move or combine elements. All
//! terms conform, so any of them gives the shape. A section's element follows from how far each loop has gone. A shift,
//! TRANSPOSE or SPREAD changes those distances for its argument, and a reduction gets a loop of its own.

use std::ops::Range;

use super::{Needed, Outcome, Refusal};
use crate::ir::{Counter, StmtId, Type};
use crate::restructure::code::{Node, Sum, Token, closer_of, flat, split};
use crate::restructure::designators::{Designator, Part};
use crate::restructure::scene::Scene;

/// The built-in functions that work element by element.
const ELEMENTAL: &str = "abs sqrt exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc \
    gamma log_gamma hypot min max mod modulo sign dim real dble float sngl int nint aint anint floor ceiling merge aimag conjg \
    cmplx dcmplx dimag dconjg dabs dsqrt dexp dlog dlog10 dsin dcos dtan datan datan2 dtanh dsign dmax1 dmin1 amax1 amin1 alog \
    iand ior ieor ishft btest isnan";
/// Those that give a scalar without reading an element.
const INQUIRIES: [&str; 5] = ["size", "kind", "huge", "tiny", "epsilon"];
/// Each with its arguments.
const TRANSFORMATIONAL: [(&str, &[&str]); 13] = [
    ("reshape", &["source", "shape"]),
    ("cshift", &["array", "shift", "dim"]),
    ("eoshift", &["array", "shift", "boundary", "dim"]),
    ("transpose", &["matrix"]),
    ("spread", &["source", "dim", "ncopies"]),
    ("sum", &["array", "dim", "mask"]),
    ("product", &["array", "dim", "mask"]),
    ("maxval", &["array", "dim", "mask"]),
    ("minval", &["array", "dim", "mask"]),
    ("count", &["mask", "dim"]),
    ("any", &["mask", "dim"]),
    ("all", &["mask", "dim"]),
    ("dot_product", &["vector_a", "vector_b"]),
];
/// A dimension of at most this constant length makes the best model for a shape.
const FEW_ELEMENTS: i64 = 64;

const NO_BOUNDS: &str = "the bounds of an array in it cannot be written down";
const NOT_ELEMENTAL: &str = "it has a function, a constructor or a subscript that does not work element by element";

/// The subscripts of one dimension.
#[derive(Clone)]
pub struct Run {
    pub first: Sum,
    pub last: Sum,
    pub stride: i64,
    is_short: bool,
}

/// How far a loop has gone, in steps of `stride`.
#[derive(Clone)]
pub struct Distance {
    moved: Sum,
    stride: i64,
}

enum Term {
    Section(Designator),
    Call(Call),
    Sequence(Sequence),
}

/// `[(value, index = first, last)]`.
struct Sequence {
    tokens: Range<usize>,
    value: Range<usize>,
    index: usize,
    ends: [Range<usize>; 2],
}

struct Call {
    tokens: Range<usize>,
    name: &'static str,
    arguments: Vec<(&'static str, Range<usize>)>,
}

/// One loop for each dimension, the innermost first.
pub struct Nest(pub Vec<(String, Run)>);

/// Writes the array expressions of one statement element by element.
pub struct Scalarizer<'a> {
    scene: &'a Scene<'a>,
    pub stmt: StmtId,
    /// The loops that are open.
    depth: usize,
    pub counters: Vec<String>,
    pub totals: Vec<String>,
    /// What must come before the whole statement, and before the current element's.
    pub before: Vec<Node>,
    pub prelude: Vec<Node>,
}

pub fn is_builtin(scene: &Scene, name: &str, stmt: StmtId) -> bool {
    let unit = &scene.program.units[scene.program.procs[scene.proc].unit];
    scene.visible(name, stmt).is_none() && !unit.definitions.contains_key(name)
}

/// Whether the indices that FORALL, DO CONCURRENT and implied DOs have in some statements are default integers.
pub fn has_default_indices(scene: &Scene, stmts: &[StmtId]) -> bool {
    let mut counters = scene.actions(stmts).into_iter().filter_map(|id| scene.program.stmts[id].counter());
    // The counters that the front end makes for a section have no bounds in the text.
    let is_written =
        |counter: &Counter| [&counter.start, &counter.limit].iter().any(|end| end.anchor.bytes().is_some());
    counters.all(|counter| !is_written(counter) || scene.program.vars[counter.var].ty == Type::INT)
}

impl Call {
    fn argument(&self, name: &str) -> Option<Range<usize>> {
        self.arguments.iter().find(|entry| entry.0 == name).map(|entry| entry.1.clone())
    }

    fn subject(&self) -> Outcome<Range<usize>> {
        let (_, names) = TRANSFORMATIONAL.iter().find(|entry| entry.0 == self.name).or_skip()?;
        self.argument(names[0]).or_skip()
    }
}

impl Nest {
    pub fn distances(&self) -> Vec<Distance> {
        let of = |(counter, run): &(String, Run)| Distance {
            moved: Sum::name(counter).plus(&run.first, -1),
            stride: run.stride,
        };
        self.0.iter().map(of).collect()
    }

    pub fn around(&self, scene: &Scene, body: Vec<Node>) -> Vec<Node> {
        self.0.iter().fold(body, |body, (counter, run)| {
            vec![scene.style.counted(counter, [&run.first.to_string(), &run.last.to_string()], run.stride, body)]
        })
    }
}

impl<'a> Scalarizer<'a> {
    pub fn new(scene: &'a Scene<'a>, stmt: StmtId) -> Self {
        let (counters, totals, before, prelude) = Default::default();
        Self { scene, stmt, depth: 0, counters, totals, before, prelude }
    }

    /// Opens a loop for each dimension of a shape.
    pub fn open(&mut self, shape: Vec<Run>) -> Nest {
        let mut loops = Vec::new();
        for run in shape {
            self.depth += 1;
            loops.push((counter(self.scene, self.depth), run));
        }
        self.counters.extend(loops.iter().map(|entry| entry.0.clone()));
        Nest(loops)
    }

    pub fn close(&mut self, nest: &Nest, body: Vec<Node>) -> Vec<Node> {
        self.depth -= nest.0.len();
        nest.around(self.scene, body)
    }

    /// The terms of an expression that are arrays or hold some.
    fn terms(&self, tokens: &[Token], range: Range<usize>) -> Outcome<Vec<Term>> {
        let (scene, mut terms, mut at) = (self.scene, Vec::new(), range.start);
        while at < range.end {
            let (token, precedes) = (&tokens[at], |key: &str| tokens.get(at + 1).is_some_and(|next| next.is(key)));
            if let Some(found) = self.sequence(tokens, at) {
                at = found.tokens.end;
                terms.push(Term::Sequence(found));
                continue;
            }
            if token.is_any(&["%", "[", ":", "=>"]) || token.is("(") && precedes("/") {
                return Err(Refusal::Because(NOT_ELEMENTAL));
            }
            let is_keyword = at > 0 && tokens[at - 1].is(",") && precedes("=");
            if !token.is_word() || is_keyword {
                at += 1;
            } else if let Some(found) = Designator::read(scene, tokens, at, self.stmt) {
                for subscript in found.parts.iter().flat_map(|part| &part.subscripts) {
                    let ends =
                        split(tokens, subscript.clone(), ":").into_iter().flat_map(|end| split(tokens, end, "::"));
                    for end in ends {
                        self.terms(tokens, end)?.is_empty().or_refuse(NOT_ELEMENTAL)?;
                    }
                }
                at = found.tokens.end;
                terms.extend((!found.is_scalar(tokens)).then_some(Term::Section(found)));
            } else if precedes("(") {
                at = self.function(tokens, at, &mut terms)?;
            } else {
                scene.visible(&token.key, self.stmt).is_none().or_refuse(NOT_ELEMENTAL)?;
                at += 1;
            }
        }
        Ok(terms)
    }

    fn sequence(&self, tokens: &[Token], at: usize) -> Option<Sequence> {
        let (inside, end) = constructor(tokens, at)?;
        if !tokens[inside.start].is("(") || closer_of(tokens, inside.start)? + 1 != inside.end {
            return None;
        }
        let [value, start, last] = <[_; 3]>::try_from(split(tokens, inside.start + 1..inside.end - 1, ",")).ok()?;
        let [_, equals, _, ..] = &tokens[start.clone()] else { return None };
        let ends = [start.start + 2..start.end, last];
        let is_scalar = |range: &Range<usize>| self.terms(tokens, range.clone()).is_ok_and(|terms| terms.is_empty());
        let has_keyword = tokens[value.clone()].iter().any(|token| token.is("="));
        (equals.is("=") && !has_keyword && ends.iter().chain([&value]).all(is_scalar)).then_some(Sequence {
            tokens: at..end,
            value,
            index: start.start,
            ends,
        })
    }

    /// The extents that a constructor lists.
    fn extents(&self, tokens: &[Token], range: Option<Range<usize>>) -> Outcome<Vec<Sum>> {
        let range = range.or_skip()?;
        let (inside, _) =
            constructor(tokens, range.start).filter(|found| found.1 == range.end).or_refuse(NOT_ELEMENTAL)?;
        split(tokens, inside, ",").into_iter().map(|extent| self.scalar(tokens, Some(extent))).collect()
    }

    /// Adds a call to the terms if it is one. Returns where they go on.
    fn function(&self, tokens: &[Token], at: usize, terms: &mut Vec<Term>) -> Outcome<usize> {
        let (scene, token, end) = (self.scene, &tokens[at], closer_of(tokens, at + 1).or_skip()? + 1);
        let pieces = split(tokens, at + 2..end - 1, ",");
        if !is_builtin(scene, &token.key, self.stmt) {
            let mut namesakes =
                scene.program.procs.values().iter().filter(|proc| proc.name.eq_ignore_ascii_case(&token.key));
            let is_elemental = namesakes.next().is_some_and(|proc| proc.is_elemental) && namesakes.next().is_none();
            if is_elemental {
                return Ok(at + 1);
            }
            return self.terms(tokens, at + 2..end - 1)?.is_empty().then_some(end).or_refuse(NOT_ELEMENTAL);
        }
        if token.is_any(&INQUIRIES) || token.is_any(&["lbound", "ubound"]) && pieces.len() == 2 {
            return Ok(end);
        }
        let Some(&(name, names)) = TRANSFORMATIONAL.iter().find(|entry| token.is(entry.0)) else {
            return ELEMENTAL.split(' ').any(|name| token.is(name)).then_some(at + 1).or_refuse(NOT_ELEMENTAL);
        };
        let mut arguments = Vec::new();
        for (position, piece) in pieces.into_iter().enumerate() {
            let is_named = piece.len() > 2 && tokens[piece.start + 1].is("=");
            // A mask may stand in the place of the dimension.
            let is_mask = || {
                names.get(2) == Some(&"mask")
                    && position == 1
                    && self.shape(tokens, piece.clone()).is_ok_and(|shape| !shape.is_empty())
            };
            let own = match is_named {
                true => names.iter().find(|name| tokens[piece.start].is(name)),
                false => names.get(position + usize::from(is_mask())),
            };
            arguments.push((*own.or_refuse(NOT_ELEMENTAL)?, piece.start + 2 * usize::from(is_named)..piece.end));
        }
        terms.push(Term::Call(Call { tokens: at..end, name, arguments }));
        Ok(end)
    }

    /// A DIM argument, from 0.
    fn dimension(&self, tokens: &[Token], range: Range<usize>) -> Outcome<usize> {
        let number = self.scene.sum(&tokens[range]).as_constant().and_then(|number| usize::try_from(number - 1).ok());
        number.or_refuse("a DIM argument in it is not a literal")
    }

    fn axis(&self, tokens: &[Token], call: &Call) -> Outcome<Option<usize>> {
        call.argument("dim").map(|range| self.dimension(tokens, range)).transpose()
    }

    fn scalar(&self, tokens: &[Token], range: Option<Range<usize>>) -> Outcome<Sum> {
        let range = range.or_skip()?;
        self.terms(tokens, range.clone())?.is_empty().or_refuse(NOT_ELEMENTAL)?;
        Ok(self.scene.sum(&tokens[range]))
    }

    /// That of the first term, unless another's is short and constant. A scalar's is empty.
    pub fn shape(&self, tokens: &[Token], range: Range<usize>) -> Outcome<Vec<Run>> {
        let mut shapes = Vec::new();
        for term in self.terms(tokens, range)? {
            shapes.push(match term {
                Term::Section(found) => self.subscripts(tokens, &found)?.1.into_iter().filter_map(Result::ok).collect(),
                Term::Call(call) => self.shape_of_call(tokens, &call)?,
                Term::Sequence(found) => {
                    let [first, last] = found.ends.map(|end| self.scene.sum(&tokens[end]));
                    vec![Run { first, last, stride: 1, is_short: false }]
                }
            });
        }
        shapes.retain(|shape| !shape.is_empty());
        let is_short = |shape: &Vec<Run>| shape.iter().all(|run| run.is_short && run.stride == 1);
        Ok(shapes.into_iter().min_by_key(|shape| !is_short(shape)).unwrap_or_default())
    }

    fn shape_of_call(&self, tokens: &[Token], call: &Call) -> Outcome<Vec<Run>> {
        let (mut shape, axis) = (self.shape(tokens, call.subject()?)?, self.axis(tokens, call)?);
        match (call.name, axis) {
            ("cshift" | "eoshift", _) => {}
            ("transpose", _) => shape.reverse(),
            ("reshape", _) => {
                let run = |last| Run { first: 1.into(), last, stride: 1, is_short: false };
                shape = self.extents(tokens, call.argument("shape"))?.into_iter().map(run).collect();
            }
            ("spread", Some(axis)) if axis <= shape.len() => {
                let last = self.scalar(tokens, call.argument("ncopies"))?;
                shape.insert(axis, Run { first: 1.into(), last, stride: 1, is_short: false });
            }
            (_, Some(axis)) if axis < shape.len() => _ = shape.remove(axis),
            (_, None) => shape.clear(),
            _ => return Err(Refusal::DoesNotApply),
        }
        Ok(shape)
    }

    /// The part of a designator that is an array, with a run or a fixed text for each of its subscripts.
    fn subscripts<'d>(&self, tokens: &[Token], found: &'d Designator) -> Outcome<(&'d Part, Vec<Result<Run, String>>)> {
        let scene = self.scene;
        let part = found.parts.iter().find(|part| part.is_array(tokens)).or_skip()?;
        let mut all = Vec::new();
        for axis in 0..part.rank {
            let written = part.subscripts.get(axis).map_or(":".into(), |range| flat(&tokens[range.clone()]));
            // `::` is one token.
            let own = scene.style.tokens(&written.replace("::", ": :"));
            let ends = split(&own, 0..own.len(), ":");
            if ends.len() == 1 {
                all.push(Err(written));
                continue;
            }
            let end = |end: usize| match ends[end].is_empty() {
                true => self.bounds(tokens, part, axis).map(|bounds| scene.sum_of(&bounds[end])).or_refuse(NO_BOUNDS),
                false => Ok(scene.sum(&own[ends[end].clone()])),
            };
            let stride = ends.get(2).map_or(Some(1), |stride| scene.sum(&own[stride.clone()]).as_constant());
            let stride = stride.filter(|&stride| stride != 0).or_refuse("a stride in it is not a literal")?;
            let (first, last) = (end(0)?, end(1)?);
            let declared = || {
                let extent = scene.program.vars[part.var?].bounds.as_ref()?.extents.get(axis)?.as_ref()?;
                scene.program.constant_value(extent)
            };
            let is_short =
                last.plus(&first, -1).as_constant().or_else(declared).is_some_and(|count| count <= FEW_ELEMENTS);
            all.push(Ok(Run { first, last, stride, is_short }));
        }
        Ok((part, all))
    }

    fn bounds(&self, tokens: &[Token], part: &Part, axis: usize) -> Option<[String; 2]> {
        let (scene, path) = (self.scene, flat(&tokens[part.path.clone()]));
        if part.path.len() == 1 {
            return scene.array_bounds(part.var?, axis, self.stmt);
        }
        let ask = |name: &str| {
            is_builtin(scene, name, self.stmt).then(|| format!("{}({path},{})", scene.style.keyword(name), axis + 1))
        };
        let known = part.var.and_then(|var| scene.array_bounds(var, axis, self.stmt));
        let first = known.map(|[first, _]| first).filter(|first| first == "1").or_else(|| ask("lbound"))?;
        let last = scene.sum_of(&first).plus(&scene.sum_of(&ask("size")?), 1).offset(-1);
        Some([first, last.to_string()])
    }

    /// Puts one element in the place of each term in a range of some tokens.
    pub fn replace(&mut self, tokens: &mut Vec<Token>, range: Range<usize>, at: &[Distance]) -> Outcome<()> {
        let mut new = Vec::new();
        for term in self.terms(tokens, range)? {
            new.push(match term {
                Term::Section(found) => (found.tokens.clone(), self.section_at(tokens, &found, at)?),
                Term::Call(call) => (call.tokens.clone(), self.call_at(tokens, &call, at)?),
                Term::Sequence(found) => {
                    let [Distance { moved, stride: 1 }] = at else { return Err(Refusal::DoesNotApply) };
                    let index = self.scene.sum(&tokens[found.ends[0].clone()]).plus(moved, 1);
                    let mut value = tokens[found.value].to_vec();
                    self.scene.rename_all(
                        &mut value,
                        &[(tokens[found.index].key.clone(), index.operand())].into_iter().collect(),
                    );
                    (found.tokens, self.factor(&flat(&value)))
                }
            });
        }
        for (range, text) in new.into_iter().rev() {
            self.scene.style.replace(tokens, range, &text);
        }
        Ok(())
    }

    /// The text of one element of an expression.
    pub fn element(&mut self, tokens: &[Token], at: &[Distance]) -> Outcome<String> {
        let mut own = tokens.to_vec();
        self.replace(&mut own, 0..tokens.len(), at)?;
        Ok(flat(&own))
    }

    fn section_at(&self, tokens: &[Token], found: &Designator, at: &[Distance]) -> Outcome<String> {
        let ((part, subscripts), mut at) = (self.subscripts(tokens, found)?, at.iter());
        let mut texts = Vec::new();
        for subscript in subscripts {
            texts.push(match subscript {
                Err(fixed) => fixed,
                Ok(run) => {
                    let gone = at.next().or_skip()?;
                    (run.stride % gone.stride == 0)
                        .or_refuse("the strides of its sections are no multiples of the first")?;
                    Sum::default().plus(&gone.moved, run.stride / gone.stride).plus(&run.first, 1).to_string()
                }
            });
        }
        at.next().is_none().or_skip()?;
        Ok(format!(
            "{}({}){}",
            flat(&tokens[part.path.clone()]),
            texts.join(","),
            flat(&tokens[part.end..found.tokens.end])
        ))
    }

    fn call_at(&mut self, tokens: &[Token], call: &Call, at: &[Distance]) -> Outcome<String> {
        let (subject, axis, mut at) = (call.subject()?, self.axis(tokens, call)?, at.to_vec());
        match (call.name, axis) {
            ("cshift" | "eoshift", _) => return self.shifted(tokens, call, axis.unwrap_or(0), at),
            ("transpose", _) => at.reverse(),
            ("reshape", _) => {
                let (extents, mut moved) = (self.extents(tokens, call.argument("shape"))?, Sum::default());
                at.iter().all(|gone| gone.stride == 1).or_skip()?;
                for (gone, extent) in at.iter().zip(&extents).rev() {
                    let is_zero = moved.as_constant() == Some(0);
                    let slower =
                        if is_zero { moved } else { Sum::name(&format!("{}*{}", extent.operand(), moved.operand())) };
                    moved = gone.moved.plus(&slower, 1);
                }
                at = vec![Distance { moved, stride: 1 }];
            }
            ("spread", Some(axis)) if axis < at.len() => _ = at.remove(axis),
            ("spread", _) => return Err(Refusal::DoesNotApply),
            _ => return self.reduced(tokens, call, axis, at),
        }
        let text = self.element(&tokens[subject], &at)?;
        Ok(self.factor(&text))
    }

    fn shifted(&mut self, tokens: &[Token], call: &Call, axis: usize, mut at: Vec<Distance>) -> Outcome<String> {
        let (scene, subject) = (self.scene, call.subject()?);
        let shape = self.shape(tokens, subject.clone())?;
        let (run, gone) = shape.get(axis).zip(at.get_mut(axis)).or_skip()?;
        let has_names = ["modulo", "merge", "min", "max"].iter().all(|name| is_builtin(scene, name, self.stmt));
        (run.stride == 1 && gone.stride == 1 && has_names).or_refuse("it shifts a section with a stride")?;
        let (last, word) = (run.last.plus(&run.first, -1), |word: &str| scene.style.keyword(word));
        let wanted = gone.moved.plus(&self.scalar(tokens, call.argument("shift"))?, 1);
        gone.moved = Sum::name(&match call.name {
            "cshift" => format!("{}({wanted}, {})", word("modulo"), last.offset(1)),
            _ => format!("{}({}({wanted}, 0), {last})", word("min"), word("max")),
        });
        let text = self.element(&tokens[subject.clone()], &at)?;
        if call.name == "cshift" {
            return Ok(self.factor(&text));
        }
        let boundary = match call.argument("boundary") {
            Some(range) => self.scalar(tokens, Some(range.clone())).map(|_| flat(&tokens[range]))?,
            None => self
                .zero_like(tokens, subject)
                .or_refuse("the type of what EOSHIFT shifts in cannot be written down")?,
        };
        Ok(format!("{}({text}, {boundary}, {wanted} >= 0 {} {wanted} <= {last})", word("merge"), word(".and.")))
    }

    fn zero_like(&self, tokens: &[Token], range: Range<usize>) -> Option<String> {
        let found =
            Designator::read(self.scene, tokens, range.start, self.stmt).filter(|found| found.tokens == range)?;
        let name = match found.ty.scalar()? {
            Type::Real { .. } => "real",
            Type::Int { .. } => "int",
            _ => return None,
        };
        let [name, kind] =
            [name, "kind"].map(|name| is_builtin(self.scene, name, self.stmt).then(|| self.scene.style.keyword(name)));
        Some(format!("{}(0, {}({}))", name?, kind?, flat(&tokens[range.start..found.parts.last()?.path.end])))
    }

    /// The type of the first section in an expression, in words, with its last name.
    pub fn type_of_first(&self, tokens: &[Token], range: Range<usize>) -> Outcome<(Type, String, String)> {
        let found = match self.terms(tokens, range)?.into_iter().next().or_skip()? {
            Term::Section(found) => found,
            Term::Call(call) => return self.type_of_first(tokens, call.subject()?),
            Term::Sequence(_) => return Err(Refusal::Because("its type cannot be written down")),
        };
        let (ty, last) = found.ty.scalar().zip(found.parts.last()).or_refuse("it works on records")?;
        let words = match last.var.filter(|_| last.path.len() == 1) {
            Some(var) => self.scene.type_like(var, 0, ty),
            None => self.scene.type_by_kind(&flat(&tokens[last.path.clone()]), ty),
        };
        Ok((ty, words.or_refuse("its type cannot be written down")?, tokens[last.path.end - 1].text.clone()))
    }

    /// A new scalar, after statements that give it the value of a call such as `sum(a*b)`.
    fn reduced(&mut self, tokens: &[Token], call: &Call, axis: Option<usize>, at: Vec<Distance>) -> Outcome<String> {
        let (scene, style, subject) = (self.scene, self.scene.style, call.subject()?);
        let mut shape = self.shape(tokens, subject.clone())?;
        let axis = axis.filter(|_| shape.len() > 1);
        if let Some(axis) = axis {
            (axis < shape.len() && axis <= at.len()).or_skip()?;
            shape = vec![shape.swap_remove(axis)];
        }
        let (ty, words, name) = match call.name {
            "count" => (Type::INT, style.keyword("integer"), "mask".into()),
            "any" | "all" => (Type::Bool, style.keyword("logical"), "mask".into()),
            _ => self.type_of_first(tokens, subject.clone())?,
        };
        let total = scene.fresh(&format!("{name}_{}", call.name.trim_end_matches("_product").trim_end_matches("val")));
        scene.declare(&words, &total);
        self.totals.push(total.clone());
        let (outer, nest) = (std::mem::take(&mut self.prelude), self.open(shape));
        let at = match axis {
            Some(axis) => [&at[..axis], &nest.distances(), &at[axis..]].concat(),
            None => nest.distances(),
        };
        let only = self.element(&tokens[subject], &at)?;
        let is_extreme = call.name.ends_with("val");
        let (first, mut update) = match call.name {
            "sum" => ("0".into(), style.assignment(&total, &format!("{total} + {}", self.addend(&only)))),
            "product" => ("1".into(), style.assignment(&total, &format!("{total} * {}", self.factor(&only)))),
            "dot_product" if matches!(ty, Type::Real { .. } | Type::Int { .. }) => {
                let other = self.element(&tokens[call.argument("vector_b").or_skip()?], &at)?;
                (
                    "0".into(),
                    style.assignment(&total, &format!("{total} + {}*{}", self.factor(&only), self.factor(&other))),
                )
            }
            "count" => ("0".into(), style.short_branch(&only, &format!("{total} = {total} + 1"))),
            "any" | "all" => {
                let [first, operator] = if call.name == "any" { [".false.", ".or."] } else { [".true.", ".and."] };
                (
                    style.keyword(first),
                    style.assignment(&total, &format!("{total} {} ({only})", style.keyword(operator))),
                )
            }
            _ if is_extreme
                && matches!(ty, Type::Real { .. })
                && axis.is_none()
                && is_builtin(scene, "huge", self.stmt) =>
            {
                let (sign, order) = if call.name == "maxval" { ("-", ">") } else { ("", "<") };
                let update = style.short_branch(&format!("{only} {order} {total}"), &format!("{total} = {only}"));
                (format!("{sign}{}({total})", style.keyword("huge")), update)
            }
            _ => return Err(Refusal::Because("genacc has no loop for this reduction of this type")),
        };
        if let Some(mask) = call.argument("mask").filter(|_| call.argument("array").is_some()) {
            update = style.branch(&self.element(&tokens[mask], &at)?, vec![update], Vec::new());
        }
        let body = [std::mem::replace(&mut self.prelude, outer), vec![update]].concat();
        let mut nodes = [vec![style.assignment(&total, &first)], self.close(&nest, body)].concat();
        if is_extreme {
            // Only the function knows what to make of elements that are all infinite or not numbers.
            // The branch has lines of its own, so that only it fetches the array.
            let exact = style.assignment(&total, &flat(&tokens[call.tokens.clone()]));
            nodes.push(style.branch(&format!("{total} == {first}"), vec![exact], Vec::new()));
        }
        if axis.is_some() { &mut self.prelude } else { &mut self.before }.extend(nodes);
        Ok(total)
    }

    /// Text that a product takes whole.
    fn factor(&self, text: &str) -> String {
        let tokens = self.scene.style.tokens(text);
        let mut depth = 0;
        let is_operator = |token: &Token| {
            depth += token.nesting();
            depth == 0 && token.nesting() == 0 && !token.is_word() && !token.is("%")
        };
        if tokens.iter().any(is_operator) { format!("({text})") } else { text.into() }
    }

    /// A term of a sum, which must be worked out before it is added.
    fn addend(&self, text: &str) -> String {
        let tokens = self.scene.style.tokens(text);
        let is_sum = ["+", "-"].iter().any(|sign| split(&tokens, 0..tokens.len(), sign).len() > 1);
        if is_sum { format!("({text})") } else { text.into() }
    }
}

/// The items of the array constructor that starts at `at`, and where it ends.
fn constructor(tokens: &[Token], at: usize) -> Option<(Range<usize>, usize)> {
    let width = match &tokens[at..] {
        [open, ..] if open.is("[") => 1,
        [open, slash, ..] if open.is("(") && slash.is("/") => 2,
        _ => return None,
    };
    let end = closer_of(tokens, at)? + 1;
    (at + width < end - width).then_some((at + width..end - width, end))
}

/// The counter of one dimension, which the region's array statements share.
fn counter(scene: &Scene, rank: usize) -> String {
    let wish = format!("i_{rank}");
    let is_it = |name: &&str| scene.key(name).split('_').take(2).eq(wish.split('_'));
    let declared = |text: &String| text.rsplit(' ').next().filter(is_it).map(String::from);
    let known = scene.declarations.borrow().iter().find_map(declared);
    known.unwrap_or_else(|| {
        let name = scene.fresh(&wish);
        scene.declare(&scene.style.keyword("integer"), &name);
        name
    })
}

//! The arrays and sections in a Fortran expression, and their elements in a nest of loops.

use std::ops::Range;

use crate::ir::{StmtId, VarId};
use crate::restructure::code::{Node, Sum, Token, closer_of, flat, references, split};
use crate::restructure::scene::Scene;

/// The built-in functions that work element by element.
const ELEMENTAL: &str = "abs sqrt exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh min max mod modulo \
    sign real dble int nint floor ceiling merge aimag conjg cmplx dabs dsqrt dexp dlog dsin dcos dmax1 dmin1 \
    iand ior ieor";

pub struct Operand {
    pub tokens: Range<usize>,
    pub var: VarId,
    pub name: String,
    subscripts: Vec<Subscript>,
}

enum Subscript {
    Fixed(String),
    Run(Run),
}

#[derive(Clone)]
struct Run {
    first: Sum,
    last: Sum,
    stride: i64,
}

/// One loop for each dimension of a section, the innermost first.
pub struct Nest(Vec<(String, Run)>);

pub fn is_builtin(scene: &Scene, name: &str, stmt: StmtId) -> bool {
    let unit = &scene.program.units[scene.program.procs[scene.proc].unit];
    scene.visible(name, stmt).is_none() && !unit.definitions.contains_key(name)
}

fn array_named(scene: &Scene, token: &Token, stmt: StmtId) -> Option<VarId> {
    scene.visible(&token.key, stmt).filter(|&var| scene.program.vars[var].bounds.is_some())
}

/// The arrays in an expression. `None` if it has anything else that may not work element by element.
pub fn operands(scene: &Scene, head: &[Token], range: Range<usize>, stmt: StmtId) -> Option<Vec<Operand>> {
    let (mut all, mut at) = (Vec::new(), range.start);
    while at < range.end {
        let (token, precedes) = (&head[at], |key: &str| head.get(at + 1).is_some_and(|next| next.is(key)));
        (!(token.is_any(&["%", "[", ":", "=>"]) || token.is("(") && precedes("/"))).then_some(())?;
        if let Some(var) = array_named(scene, token, stmt) {
            let found = references(&head[at..], &token.key, true).into_iter().next()?;
            let written: Vec<&[Token]> = found.subscripts.iter().map(|range| &head[at..][range.clone()]).collect();
            let (tokens, subscripts) = (at..at + found.range.end, subscripts_of(scene, var, &written, stmt)?);
            at = tokens.end;
            let operand = Operand { tokens, var, name: token.text.clone(), subscripts };
            all.extend(Some(operand).filter(|operand| operand.runs().next().is_some()));
            continue;
        }
        if token.is_word() && precedes("(") {
            let is_known = token.is("size") || ELEMENTAL.split(' ').any(|name| token.is(name));
            (is_known && is_builtin(scene, &token.key, stmt)).then_some(())?;
            at = if token.is("size") { closer_of(head, at + 1)? } else { at };
        }
        at += 1;
    }
    Some(all)
}

fn subscripts_of(scene: &Scene, var: VarId, written: &[&[Token]], stmt: StmtId) -> Option<Vec<Subscript>> {
    let subscript = |axis: usize| {
        let tokens = written.get(axis).copied().unwrap_or_default();
        let is_scalar = |(at, token): (usize, &Token)| {
            let is_measured = at >= 2
                && tokens[at - 2].is("size")
                && is_builtin(scene, "size", stmt)
                && tokens.get(at + 1).is_some_and(|next| !next.is("("));
            (array_named(scene, token, stmt).is_none() || is_measured) && !token.is("[")
        };
        // `::` is one token.
        let tokens = scene.style.tokens(&flat(tokens).replace("::", ": :"));
        let end = |end: usize, range: &Range<usize>| match range.is_empty() {
            true => Some(scene.sum_of(&scene.array_bounds(var, axis, stmt)?[end])),
            false => Some(scene.sum(&tokens[range.clone()])),
        };
        let run =
            |first, last, stride| Some(Subscript::Run(Run { first: end(0, first)?, last: end(1, last)?, stride }));
        match &split(&tokens, 0..tokens.len(), ":")[..] {
            _ if !written.get(axis).is_none_or(|own| own.iter().enumerate().all(is_scalar)) => None,
            [all] if written.is_empty() => run(all, all, 1),
            [_] => Some(Subscript::Fixed(flat(&tokens))),
            [first, last] => run(first, last, 1),
            [first, last, stride] => {
                run(first, last, scene.sum(&tokens[stride.clone()]).as_constant().filter(|&step| step != 0)?)
            }
            _ => None,
        }
    };
    (0..scene.program.vars[var].bounds.as_ref()?.lower.len()).map(subscript).collect()
}

impl Operand {
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.subscripts
            .iter()
            .filter_map(|subscript| if let Subscript::Run(run) = subscript { Some(run) } else { None })
    }
}

impl Nest {
    /// Adds its counters to `counters`.
    pub fn over(scene: &Scene, model: &Operand, counters: &mut Vec<String>) -> Option<Self> {
        let loops = (1..).zip(model.runs()).map(|(rank, run)| Some((counter(scene, rank)?, run.clone())));
        let nest = Self(loops.collect::<Option<_>>()?);
        counters.extend(nest.0.iter().map(|entry| entry.0.clone()));
        Some(nest)
    }

    pub fn around(&self, scene: &Scene, body: Node) -> Node {
        self.0.iter().fold(body, |body, (counter, run)| {
            scene.style.counted(counter, [&run.first.to_string(), &run.last.to_string()], run.stride, vec![body])
        })
    }

    /// Some tokens with one iteration's element in the place of each of their operands.
    pub fn elements(&self, scene: &Scene, tokens: &[Token], operands: &[Operand]) -> Option<Vec<Token>> {
        let mut tokens = tokens.to_vec();
        for operand in operands.iter().rev() {
            scene.style.replace(&mut tokens, operand.tokens.clone(), &self.element(operand)?);
        }
        Some(tokens)
    }

    fn element(&self, operand: &Operand) -> Option<String> {
        let mut loops = self.0.iter();
        let text = |subscript: &Subscript| match subscript {
            Subscript::Fixed(text) => Some(text.clone()),
            Subscript::Run(own) => {
                let (counter, run) = loops.next().filter(|(_, run)| own.stride % run.stride == 0)?;
                let moved = Sum::name(counter).plus(&run.first, -1);
                Some(Sum::default().plus(&moved, own.stride / run.stride).plus(&own.first, 1).to_string())
            }
        };
        let subscripts: Vec<String> = operand.subscripts.iter().map(text).collect::<Option<_>>()?;
        loops.next().is_none().then(|| format!("{}({})", operand.name, subscripts.join(",")))
    }
}

/// The counter of one dimension, which the region's array statements share.
pub fn counter(scene: &Scene, rank: usize) -> Option<String> {
    let wish = format!("i_{rank}");
    let is_it = |name: &&str| scene.key(name).split('_').take(2).eq(wish.split('_'));
    let declared = |text: &String| text.rsplit(' ').next().filter(is_it).map(String::from);
    let known = scene.declarations.borrow().iter().find_map(declared);
    known.or_else(|| {
        let name = scene.fresh(&wish);
        scene.declare(&scene.style.keyword("integer"), &name);
        Some(name)
    })
}

//! Spells out Fortran's statements on whole arrays as DO loops, which a directive can go on.

use std::ops::Range;

use super::Rewrite;
use crate::ir::{StmtId, Type, VarId};
use crate::restructure::code::{Kind, Node, Sum, Token, closer_of, flat, references, split};
use crate::restructure::scene::Scene;

/// The built-in functions that work element by element.
const ELEMENTAL: &str = "abs sqrt exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh min max mod modulo sign real dble int nint floor ceiling merge aimag conjg cmplx dabs dsqrt dexp dlog dsin dcos dmax1 dmin1 iand ior ieor";

/// An array or a section in a statement.
struct Operand {
    tokens: Range<usize>,
    name: String,
    subscripts: Vec<Subscript>,
}

enum Subscript {
    Fixed(String),
    /// Its first and its last value.
    Run([Sum; 2]),
}

pub fn spell_out<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Option<Rewrite> {
    let (style, program, head) = (scene.style, scene.program, nodes[0].head());
    let stmts = (!style.is_c() && nodes[0].kind == Kind::Simple).then(|| scene.statements_of(&nodes[0]))??;
    let actions = scene.actions(&stmts);
    let is_plain = |&id: &StmtId| program.stmts[id].as_call().is_none() && !program.reallocations.contains(&id);
    (actions.iter().any(|&id| program.stmts[id].is_implicit_loop()) && actions.iter().all(is_plain)).then_some(())?;
    let [target, value] = <[_; 2]>::try_from(split(head, 0..head.len(), "=")).ok()?;
    let is_sum = head[value.start].is("sum")
        && closer_of(head, value.start + 1) == Some(head.len() - 1)
        && is_builtin(scene, "sum", stmts[0]);
    let inner = if is_sum { value.start + 2..value.end - 1 } else { value };
    let (left, right) =
        (operands(scene, head, target.clone(), stmts[0])?, operands(scene, head, inner.clone(), stmts[0])?);
    let runs = |operand: &Operand| operand.runs().count();
    let model = if is_sum { right.first() } else { left.first().filter(|only| only.tokens == target) }?;
    let total = scene.visible(&head[0].key, stmts[0]).filter(|_| target.len() == 1 && left.is_empty());
    let is_plain_sum = |var: VarId| {
        let is_same_type = actions.iter().filter_map(|&id| program.stmts[id].target()).all(|place| {
            place.ty == program.vars[var].ty
                || place.ty.is_integer()
                    && program.vars[var].ty.is_floating()
                    && place.as_scalar().is_some_and(|other| other != var)
        });
        let is_real = right.iter().all(|operand| {
            scene.visible(&scene.key(&operand.name), stmts[0]).and_then(|array| scene.element_type(array, stmts[0]))
                == Some(program.vars[var].ty)
        });
        program.is_register(var)
            && is_same_type
            && is_real
            && !scene.mentions(&head[inner.clone()], scene.name(var))
            && split(head, inner.clone(), ",").len() == 1
    };
    (right.iter().all(|operand| runs(operand) == runs(model)) && (!is_sum || total.is_some_and(is_plain_sum)))
        .then_some(())?;
    // The bounds are worked out again in every iteration.
    let bounds =
        left.iter().chain(&right).flat_map(|operand| head[operand.tokens.start + 1..operand.tokens.end].iter());
    (!bounds.into_iter().any(|token| token.is(&head[0].key))).then_some(())?;
    let counters: Vec<String> = (1..=runs(model)).map(|rank| counter(scene, rank)).collect::<Option<_>>()?;
    let mut tokens = head.to_vec();
    for operand in left.iter().chain(&right).rev() {
        style.replace(&mut tokens, operand.tokens.clone(), &operand.element(model, &counters));
    }
    let mut nest = vec![Node::new(Kind::Simple, tokens.clone())];
    if is_sum {
        nest = vec![style.assignment(&head[0].text, &format!("{} + {}", head[0].text, flat(&tokens[3..])))];
    }
    for (counter, [first, last]) in counters.iter().zip(model.runs()) {
        nest = vec![style.counted(counter, [&first.to_string(), &last.to_string()], 1, nest)];
    }
    nest.splice(..0, is_sum.then(|| style.assignment(&head[0].text, "0")));
    // An array statement reads all before it writes. Loops do the same only if no iteration depends on another.
    let check = move |scene: &Scene| {
        let is_new = |id: &StmtId| {
            scene.program.stmts[*id]
                .counter()
                .is_some_and(|counter| counters.iter().any(|name| name == scene.name(counter.var)))
        };
        let actions = scene.actions(&scene.stmts);
        let mut loops = actions.iter().copied().filter(is_new).peekable();
        loops.peek().is_some()
            && loops.all(|id| {
                scene.proof(id).is_some_and(|proof| {
                    proof.atomics.is_empty() && proof.assumed.is_empty() && proof.scratch.is_empty()
                }) && scene.program.subtree(id).all(|(_, inner)| !inner.is_implicit_loop())
            })
    };
    Some(Rewrite { check: Some(Box::new(check)), ..Rewrite::new(nest, "wrote the array statement as DO loops".into()) })
}

/// The counter of one dimension, which the region's array statements share.
fn counter(scene: &Scene, rank: usize) -> Option<String> {
    let wish = format!("i_{rank}");
    let is_it = |name: &&str| scene.key(name).split('_').take(2).eq(wish.split('_'));
    let declared = |text: &String| text.rsplit(' ').next().filter(is_it).map(String::from);
    let known = scene.declarations.borrow().iter().find_map(declared);
    known.or_else(|| {
        let name = scene.fresh(&wish);
        scene.declare(&scene.type_name(Type::INT)?, &name);
        Some(name)
    })
}

fn is_builtin(scene: &Scene, name: &str, stmt: StmtId) -> bool {
    let unit = &scene.program.units[scene.program.procs[scene.proc].unit];
    scene.visible(name, stmt).is_none() && !unit.definitions.contains_key(name)
}

/// The arrays in an expression. `None` if it has anything else that may not work element by element.
fn operands(scene: &Scene, head: &[Token], range: Range<usize>, stmt: StmtId) -> Option<Vec<Operand>> {
    let (mut all, mut at) = (Vec::new(), range.start);
    while at < range.end {
        let token = &head[at];
        let is_applied = head.get(at + 1).is_some_and(|next| next.is("("));
        (!["%", "[", ":", "=>"].contains(&token.key.as_str()) && !(token.is("(") && head[at + 1].is("/")))
            .then_some(())?;
        match scene.visible(&token.key, stmt).filter(|&var| scene.program.vars[var].bounds.is_some()) {
            Some(var) => {
                let found = references(&head[at..], &token.key, true).into_iter().next()?;
                let subscripts: Vec<&[Token]> =
                    found.subscripts.iter().map(|range| &head[at..][range.clone()]).collect();
                let operand = Operand {
                    tokens: at..at + found.range.end,
                    name: token.text.clone(),
                    subscripts: subscripts_of(scene, var, &subscripts, stmt)?,
                };
                at = operand.tokens.end;
                all.extend(Some(operand).filter(|operand| operand.runs().next().is_some()));
                continue;
            }
            None if is_applied && token.is_word() => {
                (ELEMENTAL.split(' ').any(|name| token.is(name)) && is_builtin(scene, &token.key, stmt)).then_some(())?
            }
            None => {}
        }
        at += 1;
    }
    Some(all)
}

fn subscripts_of(scene: &Scene, var: VarId, written: &[&[Token]], stmt: StmtId) -> Option<Vec<Subscript>> {
    let rank = scene.program.vars[var].bounds.as_ref()?.lower.len();
    let declared = |axis: usize, end: usize| Some(scene.sum_of(&scene.array_bounds(var, axis, stmt)?[end]));
    let subscript = |axis: usize| {
        let tokens = written.get(axis).copied().unwrap_or_default();
        let is_scalar = |token: &Token| {
            scene.visible(&token.key, stmt).is_none_or(|var| scene.program.vars[var].bounds.is_none())
                && !token.is("::")
                && !token.is("[")
        };
        let end = |end: usize, range: &Range<usize>| {
            if range.is_empty() { declared(axis, end) } else { Some(scene.sum(&tokens[range.clone()])) }
        };
        match &split(tokens, 0..tokens.len(), ":")[..] {
            _ if !tokens.iter().all(is_scalar) => None,
            [_] if written.is_empty() => Some(Subscript::Run([declared(axis, 0)?, declared(axis, 1)?])),
            [_] => Some(Subscript::Fixed(flat(tokens))),
            [first, last] => Some(Subscript::Run([end(0, first)?, end(1, last)?])),
            _ => None,
        }
    };
    (0..rank).map(subscript).collect()
}

impl Operand {
    fn runs(&self) -> impl Iterator<Item = &[Sum; 2]> {
        self.subscripts
            .iter()
            .filter_map(|subscript| if let Subscript::Run(ends) = subscript { Some(ends) } else { None })
    }

    /// Its element that goes with the one of `model` at some counters.
    fn element(&self, model: &Self, counters: &[String]) -> String {
        let mut axes = counters.iter().zip(model.runs());
        let text = |subscript: &Subscript| match subscript {
            Subscript::Fixed(text) => text.clone(),
            Subscript::Run([first, _]) => axes
                .next()
                .map(|(counter, [origin, _])| Sum::name(counter).plus(first, 1).plus(origin, -1).to_string())
                .unwrap_or_default(),
        };
        format!("{}({})", self.name, self.subscripts.iter().map(text).collect::<Vec<_>>().join(","))
    }
}

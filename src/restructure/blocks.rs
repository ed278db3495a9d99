//! The small blocks of its arrays that one iteration of a loop touches, such as a row of five or a 5 by 5 matrix.
//!
//! A subscript is short if the loop only gives it a few constant values. The elements of an array that agree in all other
//! subscripts form a block. An array has blocks only if the loop reaches it by plain subscripts alone, in every iteration,
//! and if a block that is written differs from each other one by a constant in some subscript.

use std::collections::BTreeMap;

use super::band::Level;
use super::code::{Node, Token, references};
use super::scene::Scene;
use crate::algebra::{Poly, Sym};
use crate::analysis::values::{Access, Trust};
use crate::ir::{BinaryOp, Expr, ExprKind, Place, Point, StmtKind, Type, VarId};

const MAX_ELEMENTS: i64 = 32;

/// The first and the last value of a subscript.
pub type Span = [i64; 2];

/// An element as the text names it.
pub struct Element<'a> {
    pub access: &'a Access,
    pub var: VarId,
    pub ty: Type,
    /// The line and the column of its name.
    pub start: (u32, u32),
    /// The fastest first, as in all that follows.
    pub subscripts: Vec<&'a [Token]>,
    /// The subscripts that have an extent, counted from 0.
    indices: Vec<Poly>,
    /// Their values in the text's own counting, where those are constants.
    spans: Vec<Option<Span>>,
    /// What the indices leave of the offset, and the bytes that they span.
    rest: [Poly; 2],
}

pub struct Block<'a> {
    pub elements: Vec<Element<'a>>,
    /// The positions of the short subscripts.
    pub short: Vec<usize>,
}

impl Block<'_> {
    /// The span of each short subscript over some of the elements. `None` if there are none.
    pub fn hull(&self, counts: impl Fn(&Access) -> bool) -> Option<Vec<Span>> {
        let elements = || self.elements.iter().filter(|element| counts(element.access));
        elements().next()?;
        self.short.iter().map(|&at| hull(elements(), at)).collect()
    }

    pub fn is_written(&self) -> bool {
        self.elements.iter().any(|element| element.access.is_write)
    }
}

fn hull<'e>(elements: impl Iterator<Item = &'e Element<'e>>, at: usize) -> Option<Span> {
    let spans: Vec<Span> = elements.map(|element| *element.spans.get(at)?).collect::<Option<_>>()?;
    spans.into_iter().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// The blocks of one array, and the values whose constants they rest on.
pub fn of_array<'a>(scene: &Scene<'a>, level: &Level<'a>, root: Sym) -> Option<(Vec<Block<'a>>, Vec<Poly>)> {
    let (facts, symbols) = (scene.facts, &scene.facts.values.symbols);
    let all = facts.values.accesses_in(level.run);
    let (own, others): (Vec<&Access>, Vec<&Access>) = all.iter().partition(|access| access.root == root);
    let is_written = own.iter().any(|access| access.is_write);
    let mut rivals: Vec<Sym> =
        others.iter().filter(|other| is_written || other.is_write).map(|other| other.root).collect();
    rivals.sort();
    rivals.dedup();
    if facts.values.varies_in(root, level.run)
        || !rivals.iter().all(|&other| facts.never_meet([root, other], level.run.start))
    {
        return None;
    }
    let texts = texts(level.node);
    let elements: Vec<Element> =
        own.iter().map(|access| element(scene, level, access, &texts)).collect::<Option<_>>()?;
    let first = elements.first()?;
    let is_alike = |other: &Element| {
        let shapes = facts.subscripts(first.access).zip(facts.subscripts(other.access));
        (other.ty, other.indices.len(), &other.rest[1]) == (first.ty, first.indices.len(), &first.rest[1])
            && shapes.is_none_or(|(a, b)| a.has_shape_of(b))
            && lower_bounds(scene, level, other.var) == lower_bounds(scene, level, first.var)
    };
    if !elements.iter().all(is_alike) {
        return None;
    }
    let (mut short, mut count) = (Vec::new(), 1_i64);
    for at in 0..first.indices.len() {
        let width = hull(elements.iter(), at).map(|[low, high]| high.saturating_sub(low).saturating_add(1));
        if let Some(width) = width.filter(|&width| width > 1 && count.saturating_mul(width) <= MAX_ELEMENTS) {
            short.push(at);
            count *= width;
        }
    }
    let mut relied: Vec<Poly> =
        elements.iter().flat_map(|element| short.iter().map(|&at| element.indices[at].clone())).collect();
    // What tells two elements' blocks apart.
    let distances = |a: &Element, b: &Element| {
        let indices = a.indices.iter().zip(&b.indices).enumerate().filter(|(at, _)| !short.contains(at));
        let rows = facts.in_units(&(&a.rest[0] - &b.rest[0]), &a.rest[1])?;
        Some(indices.map(|(_, (a, b))| symbols.fold(&(a - b), Trust::AnyBuild)).chain([rows]).collect::<Vec<_>>())
    };
    let mut blocks: Vec<Block> = Vec::new();
    for element in elements {
        let is_same = |block: &&mut Block| {
            distances(&block.elements[0], &element).is_some_and(|all| all.iter().all(Poly::is_zero))
        };
        match blocks.iter_mut().find(is_same) {
            Some(block) => block.elements.push(element),
            None => blocks.push(Block { elements: vec![element], short: short.clone() }),
        }
    }
    for (at, block) in blocks.iter().enumerate() {
        for other in blocks[..at].iter().filter(|other| block.is_written() || other.is_written()) {
            let all = distances(&block.elements[0], &other.elements[0])?;
            let apart = |trust: Trust| {
                all.iter().filter(|distance| !scene.has_assigned_size(distance)).find(|distance| {
                    let (least, most) = symbols.range(&symbols.fold(distance, trust));
                    least > 0 || most < 0
                })
            };
            if apart(Trust::AnyBuild).is_none() {
                relied.push(apart(Trust::ThisBuild)?.clone());
            }
        }
    }
    Some((blocks, relied))
}

/// Each word of a loop's body, by its line and column, with the tokens that follow it in its statement.
fn texts(node: &Node) -> BTreeMap<(u32, u32), &[Token]> {
    let mut all = BTreeMap::new();
    for inner in node.body() {
        inner.lists(&mut |list| {
            let words = (0..list.len()).filter(|&at| list[at].is_word());
            all.extend(words.map(|at| ((list[at].line, list[at].column), &list[at..])));
        });
    }
    all
}

fn lower_bounds(scene: &Scene, level: &Level, var: VarId) -> Option<Vec<Poly>> {
    let dimensions = scene.facts.dimensions(var, &scene.facts.names_at(Point::Before(level.stmt)))?;
    Some(dimensions.iter().map(|(low, _)| scene.facts.values.symbols.fold(low, Trust::AnyBuild)).collect())
}

fn element<'a>(
    scene: &Scene<'a>,
    level: &Level,
    access: &'a Access,
    texts: &BTreeMap<(u32, u32), &'a [Token]>,
) -> Option<Element<'a>> {
    let (facts, program, is_c) = (scene.facts, scene.program, scene.style.is_c());
    let ([start, end], place) = (scene.corners(access.anchor)?, place_of(scene, access)?);
    let (list, var) = (*texts.get(&start)?, place.named_var()?);
    let found = references(list, &list[0].key, !is_c).into_iter().next()?;
    let last = &list[found.range.end - 1];
    let mut subscripts: Vec<&[Token]> = found.subscripts.iter().map(|range| &list[range.clone()]).collect();
    if is_c {
        subscripts.reverse();
    }
    let promised = place.subscripts.iter().filter(|subscript| subscript.extent.is_some()).count();
    let is_plain = (last.line, last.column + last.text.len() as u32) == end
        && list[0].is(&scene.key_of(var))
        && !scene.macros.defines(&list[0].text)
        && matches!(place.ty, Type::Real { .. } | Type::Complex { .. })
        && program.vars[var].elements() == Some((place.ty, subscripts.len()))
        && subscripts.len() == place.subscripts.len()
        && access.bounds.len() == promised
        && !subscripts.is_empty()
        && !is_conditional(scene, access)
        && !place.subscripts.iter().any(|subscript| subscript.index.any(may_be_stored));
    if !is_plain {
        return None;
    }
    // The short loops around it, which must all run.
    let mut indices_around = Vec::new();
    for around in program.ancestors(access.stmt).take_while(|&around| around > level.stmt) {
        if !matches!(program.stmts[around].kind, StmtKind::Block) {
            let index =
                facts.values.run_of(around)?.index.as_ref().filter(|index| index.stride.as_const() == Some(1))?;
            let [low, high] = index.bounds().map(|bound| facts.values.symbols.fold(bound, Trust::ThisBuild).as_const());
            indices_around.push((index.sym, Some([low?, high?]).filter(|span| span[0] <= span[1])?));
        }
    }
    let size = access.size.clone()?;
    let (indices, rest): (Vec<Poly>, _) = match facts.subscripts(access) {
        Some(own) if *own.element() == size => (own.indices().cloned().collect(), own.rest().map(Poly::clone)),
        Some(_) => return None,
        None => (Vec::new(), [access.offset.clone(), size]),
    };
    if indices.len() != promised {
        return None;
    }
    let lower = lower_bounds(scene, level, var)?;
    let span = |(at, index): (usize, &Poly)| {
        let first = if is_c { 0 } else { lower.get(at)?.as_const()? };
        let index =
            facts.values.symbols.fold(Some(index).filter(|index| !scene.has_assigned_size(index))?, Trust::ThisBuild);
        let extreme = |is_high: bool| {
            let end = |sym: Sym| {
                let (_, span) = indices_around.iter().find(|entry| entry.0 == sym)?;
                Some(Poly::from(span[usize::from(is_high == (index.coefficient_of(sym)?.as_const()? > 0))]))
            };
            index.substitute(end).as_const().filter(|&value| value >= 0)?.checked_add(first)
        };
        Some([extreme(false)?, extreme(true)?])
    };
    let spans = indices.iter().enumerate().map(span).collect();
    Some(Element { access, var, ty: place.ty, start, subscripts, indices, spans, rest })
}

/// Whether its statement may run without it. The element then need not exist.
fn is_conditional(scene: &Scene, access: &Access) -> bool {
    let is_it =
        |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.anchor.bytes() == access.anchor.bytes());
    let mut found = false;
    scene.program.stmts[access.stmt].walk_exprs(&mut |expr| match &expr.kind {
        ExprKind::Select(parts) => found |= parts[1..].iter().any(|arm| arm.any(is_it)),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, sides) => found |= sides[1].any(is_it),
        _ => {}
    });
    found
}

/// Whether it loads what a store to a real number could change.
fn may_be_stored(part: &Expr) -> bool {
    matches!(&part.kind, ExprKind::Load(place) if place.ty.is_floating() || place.in_union || place.ty.size() == Some(1))
}

/// The place in a statement of the region that an access was made through.
fn place_of<'a>(scene: &Scene<'a>, access: &Access) -> Option<&'a Place> {
    let stmt = Some(&scene.program.stmts[access.stmt]).filter(|stmt| stmt.proc == scene.proc)?;
    let is_it = |place: &&Place| place.anchor.bytes() == access.anchor.bytes();
    let mut found = stmt.target().filter(is_it);
    stmt.walk_exprs(&mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            found = found.or(Some(&**place).filter(is_it));
        }
    });
    found
}

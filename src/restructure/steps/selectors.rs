//! Writes the selectors of the ASSOCIATE constructs around a nest in the place of their names, which a kernel cannot use.
//!
//! ```text
//! associate (u => grid%u)              associate (u => grid%u)
//!   do i = 1, n                          do i = 1, n
//!     u(i) = 0                             grid%u(i) = 0
//!   end do                               end do
//! ```

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Needed, Outcome, Rewrite};
use crate::analysis::pointers::Locations;
use crate::ir::{ExprKind, Place, StmtId};
use crate::restructure::code::{Node, Token, closer_of, flat, split};
use crate::restructure::designators::{Designator, Part};
use crate::restructure::listed;
use crate::restructure::scene::Scene;

/// Words of constructs that may declare variables of their own.
const BINDERS: [&str; 3] = ["block", "forall", "concurrent"];

pub fn write_selectors<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let stmt = nodes[0].lowered.or(nodes[0].stmt).filter(|_| !scene.style.is_c()).or_skip()?;
    let mut around: Vec<StmtId> = scene.program.ancestors(stmt).filter(|&outer| outer != stmt).collect();
    around.reverse();
    let (mut selectors, mut bound) = (FxHashMap::<String, String>::default(), FxHashSet::<String>::default());
    let constructs: Vec<(StmtId, Node)> =
        around.into_iter().filter_map(|id| Some((id, construct(scene, id)?))).collect();
    // One that shares a line with another statement is only found inside the outermost.
    let (start, mut open) = (nodes[0].head().first().map(|first| (first.line, first.column)), 0);
    constructs.first().or_skip()?.1.walk(&mut |node| {
        let holds_nest = || node.tokens().iter().any(|token| Some((token.line, token.column)) == start);
        open += usize::from(associations(node).is_some() && holds_nest());
    });
    (open == constructs.len()).or_refuse("an ASSOCIATE around it shares a line with another statement")?;
    for (outer, associations) in constructs.iter().filter_map(|(id, node)| Some((*id, associations(node)?))) {
        let (earlier, is_steady) = (selectors.clone(), is_steady(scene, outer));
        for (name, mut selector) in associations {
            scene.rename_all(&mut selector, &earlier);
            selectors.remove(&name);
            if is_steady && is_whole(scene, &selector, outer) && means_the_same(scene, &selector, [outer, stmt]) {
                selectors.insert(name.clone(), flat(&selector));
            }
            bound.insert(name);
        }
    }
    let tokens = nodes[0].tokens();
    let is_used = |name: &str| (0..tokens.len()).any(|at| tokens[at].is(name) && (at == 0 || !tokens[at - 1].is("%")));
    bound.iter().any(|name| is_used(name)).or_skip()?;
    let is_keyword =
        |name: &str| tokens.windows(3).any(|own| own[0].is_any(&["(", ","]) && own[1].is(name) && own[2].is("="));
    selectors.retain(|name, text| {
        let selector = scene.style.tokens(text);
        is_used(name) && !is_keyword(name) && !variables(&selector).any(|word| bound.contains(&word.key))
    });
    (!selectors.is_empty() && !tokens.iter().any(|token| token.is_any(&BINDERS)))
        .or_refuse("the selectors of its ASSOCIATE names are sections, or may mean something else in it")?;
    let mut nest = nodes[0].clone();
    nest.lists_mut(&mut |list| scene.rename_all(list, &selectors));
    let mut texts: Vec<&str> = selectors.values().map(String::as_str).collect();
    texts.sort();
    Ok(Rewrite::new(vec![nest], format!("wrote {} in the place of ASSOCIATE names", listed(texts))))
}

/// A statement as it is written, if it is an ASSOCIATE construct on lines of its own.
fn construct(scene: &Scene, stmt: StmtId) -> Option<Node> {
    let own = &scene.program.stmts[stmt];
    if !scene.reading.sources[scene.file].line(own.span.line).to_ascii_lowercase().contains_str("associate") {
        return None;
    }
    let node = scene.reading.nodes_on(scene.proc, own.site.before?..own.site.after?)?.into_iter().next()?;
    (associations(&node).is_some() && own.as_loop().is_none()).then_some(node)
}

/// The names and the selectors of an ASSOCIATE construct.
fn associations(node: &Node) -> Option<Vec<(String, Vec<Token>)>> {
    let head = node.head();
    let at = if head.get(1)?.is(":") { 2 } else { 0 };
    if !head.get(at)?.is("associate") || node.body().is_empty() {
        return None;
    }
    let pair =
        |range: Range<usize>| Some((head[range.start].key.clone(), head.get(range.start + 2..range.end)?.to_vec()));
    split(head, at + 2..closer_of(head, at + 1)?, ",").into_iter().map(pair).collect()
}

/// Whether nothing in an ASSOCIATE construct changes what its selectors were found by.
fn is_steady(scene: &Scene, construct: StmtId) -> bool {
    let (facts, program) = (scene.facts, scene.program);
    let Some(body) = program.children(construct).last() else { return false };
    let (set, writes) =
        (facts.scalars_set_in(&[body]), facts.effects_of(program.subtree(body).map(|(id, _)| id)).writes);
    let is_changed = |place: &Place| {
        let is_alike = |field: Option<u32>| field.zip(place.field).is_none_or(|(a, b)| a == b);
        let written: Locations = writes.iter().filter(|cell| is_alike(cell.1)).map(|cell| cell.0).collect();
        place.as_scalar().is_some_and(|var| set.contains(&var))
            || facts.points_to.may_overlap(&facts.points_to.locations(place).iter().collect(), &written)
    };
    let mut is_steady = program.subtree(body).all(|(_, stmt)| !stmt.is_inactive());
    for (_, stmt) in program.subtree(construct).take_while(|&(id, _)| id < body) {
        stmt.walk_exprs(&mut |expr| is_steady &= !matches!(&expr.kind, ExprKind::Load(place) if is_changed(place)));
    }
    is_steady
}

/// Whether a selector is one whole array or one scalar. A section has other bounds than its array.
fn is_whole(scene: &Scene, selector: &[Token], construct: StmtId) -> bool {
    let Some(found) = Designator::read(scene, selector, 0, construct) else { return false };
    let is_scalar = |subscript: &Range<usize>| match &selector[subscript.clone()] {
        [only] => {
            scene.visible(&only.key, construct).is_none_or(|var| scene.program.vars[var].declared.element().is_none())
        }
        _ => false,
    };
    let is_plain = |(at, part): (usize, &Part)| {
        part.subscripts.iter().all(is_scalar)
            && (!part.is_array(selector) || at + 1 == found.parts.len() && part.subscripts.is_empty())
    };
    found.tokens.end == selector.len() && found.parts.iter().enumerate().all(is_plain)
}

fn means_the_same(scene: &Scene, selector: &[Token], [construct, nest]: [StmtId; 2]) -> bool {
    variables(selector).all(|word| {
        let var = scene.visible(&word.key, construct);
        var.is_some() && var == scene.visible(&word.key, nest) && !scene.macros.defines(&word.text)
    })
}

/// The names in a designator that are no components.
fn variables(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    (0..tokens.len()).filter(|&at| tokens[at].is_word() && (at == 0 || !tokens[at - 1].is("%"))).map(|at| &tokens[at])
}

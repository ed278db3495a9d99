//! Writes FORALL and DO CONCURRENT as DO loops, since GCC takes no directive on them.
//!
//! ```text
//! do concurrent (i = 1:n, j = 1:m)        do j2 = 1, m
//!   a(i,j) = b(i,j)                         do i2 = 1, n
//! end do                                      a(i2,j2) = b(i2,j2)
//! ```
//!
//! Their indices are their own, so the loops get new counters. The loops must prove parallel once they have been read.

use rustc_hash::FxHashMap;

use super::sections::{has_default_indices, is_builtin};
use super::{Needed, Outcome, Refusal, Rewrite};
use crate::ir::StmtId;
use crate::restructure::code::{Kind, Node, closer_of, flat, split};
use crate::restructure::scene::Scene;

pub fn write_as_loops<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, node, head) = (scene.style, &nodes[0], nodes[0].head());
    let is_do = node.kind == Kind::Loop && head.get(1).is_some_and(|second| second.is("concurrent"));
    (!style.is_c() && (is_do || node.starts_with("forall"))).or_skip()?;
    let (open, stmt) = (1 + usize::from(is_do), *scene.statements_of(node).or_skip()?.first().or_skip()?);
    let close = closer_of(head, open).filter(|_| head[open].is("(") && is_builtin(scene, "forall", stmt)).or_skip()?;
    let mut body = match node.kind {
        Kind::Simple => vec![style.statement(&flat(&head[close + 1..]))],
        _ if close + 1 == head.len() => node.body().to_vec(),
        _ => return Err(Refusal::Because("it has a locality list")),
    };
    let start = if head[open + 1].is("integer") && head[open + 2].is("::") { open + 3 } else { open + 1 };
    let (mut loops, mut names) = (Vec::new(), FxHashMap::default());
    for piece in split(head, start..close, ",") {
        let (index, range) = match &head[piece.clone()] {
            [index, equals, range @ ..] if equals.is("=") => (index, range),
            mask => {
                body = vec![style.branch(&flat(mask), body, Vec::new())];
                continue;
            }
        };
        let is_default = has_default_indices(scene, &scene.statements_of(node).or_skip()?);
        let ends = split(range, 0..range.len(), ":");
        let step = ends.get(2).map_or(Some(1), |step| scene.sum(&range[step.clone()]).as_constant());
        let step = step
            .filter(|_| is_default && ends.len() > 1)
            .or_refuse("its stride is no literal, or its index no plain integer")?;
        let name = scene.fresh(&index.text);
        scene.declare(&style.keyword("integer"), &name);
        names.insert(index.key.clone(), name.clone());
        loops.push((name, [0, 1].map(|end| flat(&range[ends[end].clone()])), step));
    }
    let mut is_keyword = false;
    for inner in &mut body {
        inner.lists_mut(&mut |list| {
            is_keyword |= list.windows(2).any(|pair| names.contains_key(&pair[0].key) && pair[1].is("="));
            scene.rename_all(list, &names);
        });
    }
    (!is_keyword).or_refuse("the name of an index has a second meaning in it")?;
    let nest = loops
        .iter()
        .fold(body, |body, (name, [first, last], step)| vec![style.counted(name, [first, last], *step, body)]);
    let counters: Vec<String> = names.into_values().collect();
    let are_parallel = move |scene: &Scene| {
        // FORALL reads all before it writes, so no iteration may have anything of its own.
        let holds = |&id: &StmtId| match is_do {
            true => scene.reading.survey.verdicts.get(&id).is_some_and(Result::is_ok),
            false => scene.plain_proof(id).is_some_and(|proof| proof.scratch.is_empty() && proof.reductions.is_empty()),
        };
        let loops = scene.loops_over(&counters);
        !loops.is_empty() && loops.iter().all(holds)
    };
    let reason = format!("wrote the {} as DO loops", if is_do { "DO CONCURRENT" } else { "array statement" });
    Ok(Rewrite { check: Some(Box::new(are_parallel)), ..Rewrite::new(nest, reason) })
}

//! Makes one nest of several over the same range.
//!
//! ```text
//! do i = 1, n; A; end do        do i = 1, n; A; B; end do
//! do i = 1, n; B; end do
//! ```
//!
//! Parallel nests whose ranges differ by a few iterations, as on a staggered grid, share the widest range, and each tests its own.
//!
//! ```text
//! do i = 2, n; A; end do        do i = 1, n; if (i >= 2) A; if (i <= n-1) B; end do
//! do i = 1, n-1; B; end do
//! ```

use super::{Needed, Outcome, Rewrite};
use crate::algebra::{Constraint, Poly};
use crate::analysis::values::Trust;
use crate::ir::{StmtId, StmtKind, VarId};
use crate::restructure::band::{Band, Level, in_order};
use crate::restructure::code::{Kind, Node, is_declaration};
use crate::restructure::scene::Scene;

/// By how many iterations the bounds of fused loops may differ.
const MAX_SLACK: i64 = 3;

/// Fuses the nests in a loop's body with definitions of scalars between them, or those that follow each other.
pub fn fuse<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    fuse_body(scene, &nodes[0])
        .or_else(|| {
            // A compiler unrolls short loops, unless they are fused into a large one.
            let is_long =
                |node: &&Node| node.kind == Kind::Loop && node.stmt.is_some_and(|stmt| scene.has_long_loop(&[stmt]));
            let loops = nodes.iter().take_while(is_long).count();
            (2..=loops).rev().find_map(|count| {
                let nests: Vec<&Node> = nodes[..count].iter().collect();
                let (nest, reason) = fused(scene, &nests, MAX_SLACK).or_else(|| fused(scene, &nests, 0))?;
                Some(Rewrite { replaced: count, ..Rewrite::new(vec![nest], reason) })
            })
        })
        .or_skip()
}

fn fuse_body<'a>(scene: &Scene<'a>, node: &'a Node) -> Option<Rewrite> {
    let (loops, others): (Vec<&Node>, Vec<&Node>) = node.body().iter().partition(|inner| inner.kind == Kind::Loop);
    (loops.len() > 1 && !others.is_empty()).then_some(())?;
    let (mut band, parts) = (Band::of(scene, node, |outer, _| outer.is_empty())?, scene.parts_of(node)?);
    let is_movable = |(at, (inner, stmts)): (usize, (&Node, &Vec<StmtId>))| {
        // A declaration that moves up must not hide a name in what it passes.
        let is_passed =
            |var: VarId| node.body()[..at].iter().flat_map(Node::tokens).any(|token| token.is(&scene.key_of(var)));
        inner.kind == Kind::Loop
            || band.is_definition(scene, inner, stmts) && !scene.facts.scalars_set_in(stmts).into_iter().any(is_passed)
    };
    node.body().iter().zip(&parts).enumerate().all(is_movable).then_some(())?;
    let (nest, reason) = fused(scene, &loops, 0)?;
    band.finish(scene);
    Some(Rewrite::new(vec![scene.style.refilled(node, others.into_iter().cloned().chain([nest]).collect())], reason))
}

fn fused<'a>(scene: &Scene<'a>, nodes: &[&'a Node], slack: i64) -> Option<(Node, String)> {
    let mut bands: Vec<Band> = nodes.iter().map(|node| Band::rectangular(scene, node)).collect::<Option<_>>()?;
    let agrees = |depth: &usize| {
        bands.iter().all(|band| {
            band.levels.get(*depth).is_some_and(|level| is_near(scene, level, &bands[0].levels[*depth], slack))
        })
    };
    let depth = Some((0..bands[0].levels.len()).take_while(agrees).count()).filter(|&depth| depth > 0)?;
    bands.iter_mut().for_each(|band| band.truncate(depth));
    // A nest whose iterations can run in any order takes the direction of the others.
    let is_free = |band: &Band| {
        band.levels.iter().all(|level| scene.plain_proof(level.stmt).is_some_and(|proof| proof.reductions.is_empty()))
    };
    let is_padded = |band: &Band| band.levels.iter().zip(&bands[0].levels).any(|(a, b)| !is_near(scene, a, b, 0));
    if slack > 0 && !(bands.iter().any(is_padded) && bands.iter().all(is_free)) {
        return None;
    }
    let model = bands.iter().find(|band| !is_free(band)).unwrap_or(&bands[0]);
    let is_aligned =
        |band: &Band| is_free(band) || band.levels.iter().zip(&model.levels).all(|(own, other)| own.step == other.step);
    let (first, last) = (bands[0].levels[0].stmt, bands[bands.len() - 1].levels[0].stmt);
    let mut reordering = scene.reordering(first, last)?;
    (bands.iter().all(is_aligned) && have_own_scalars(scene, &bands, model)).then_some(())?;
    for (at, band) in bands.iter().enumerate() {
        band.levels.iter().all(|level| reordering.keeps_inputs_of(level.stmt)).then_some(())?;
        for earlier in &bands[..at] {
            let behind = |((own, other), model): ((&Level, &Level), &Level)| {
                (Poly::from(other.index.sym) - reordering.second(&own.index.sym.into())) * model.step
            };
            let leads: Vec<Poly> = band.levels.iter().zip(&earlier.levels).zip(&model.levels).map(behind).collect();
            let (mut cases, mut known) = (in_order(&leads), Vec::new());
            if slack > 0 {
                // Padding only saves a launch, so the nest must stay parallel.
                cases.extend(in_order(&Vec::from_iter(leads.iter().map(|lead| -lead))));
            } else {
                let later = shared_promises(scene, &bands, band).into_iter().map(|margin| reordering.second(&margin));
                known.extend(
                    shared_promises(scene, &bands, earlier).into_iter().chain(later).map(Constraint::NonNegative),
                );
            }
            cases.iter_mut().for_each(|case| case.extend(known.iter().cloned()));
            let [these, those] = [earlier, band].map(|band| reordering.accesses(&[band.levels[0].stmt]));
            (!reordering.can_meet(&these, &those, &cases)).then_some(())?;
        }
    }
    let bodies: Vec<Vec<Node>> = bands.iter().map(|band| body_within(scene, band, model)).collect::<Option<_>>()?;
    let mut nest = if slack > 0 { padded(scene, &bands, bodies)? } else { model.around(scene, bodies.concat()) };
    scene.assumed.borrow_mut().append(&mut reordering.assumed);
    nest.take_comments();
    Some((nest, format!("fused {} nests over {}", bands.len(), model.counter_names())))
}

/// The first nest's loops over the widest ranges, around each body under a test of its own.
fn padded(scene: &Scene, bands: &[Band], bodies: Vec<Vec<Node>>) -> Option<Node> {
    // The bounds move inside the loops, where a counter could hide a name of theirs.
    let is_hidden = |level: &Level| bands[0].levels.iter().any(|model| level.bounds_mention(scene, model.var));
    if bands.iter().flat_map(|band| &band.levels).any(is_hidden) {
        return None;
    }
    let (style, mut tests, mut heads) = (scene.style, vec![Vec::new(); bands.len()], Vec::new());
    for (depth, model) in bands[0].levels.iter().enumerate() {
        let mut head = model.node.clone();
        for (end, relation, range) in [(1, "<=", &model.control.limit), (0, ">=", &model.control.first)] {
            let beyond = |band: &Band| Some(distance(scene, &band.levels[depth], model, end)? * (2 * end as i64 - 1));
            let all: Vec<i64> = bands.iter().map(beyond).collect::<Option<_>>()?;
            let widest = (0..all.len()).rev().max_by_key(|&at| all[at])?;
            for at in (0..all.len()).filter(|&at| all[at] < all[widest]) {
                tests[at].insert(0, format!("{} {relation} {}", model.counter, bands[at].levels[depth].bounds()[end]));
            }
            let is_open = end == 1 && model.control.test.is_some_and(|test| model.node.head()[test].is("<"));
            let bound = bands[widest].levels[depth].bounds()[end].offset(is_open.into());
            if widest > 0 {
                style.replace(head.head_mut(), range.clone(), &bound.to_string());
            }
        }
        heads.push(head);
    }
    let guarded = |(body, tests): (Vec<Node>, &Vec<String>)| match tests.is_empty() {
        true => body,
        false => vec![style.branch(&style.all_of(tests), body, Vec::new())],
    };
    let body = bodies.into_iter().zip(&tests).flat_map(guarded).collect();
    heads.iter().rev().fold(body, |body, head| vec![style.refilled(head, body)]).pop()
}

/// A nest's statements in the counters of another.
fn body_within(scene: &Scene, band: &Band, model: &Band) -> Option<Vec<Node>> {
    let mut own = band.body();
    for (level, other) in band
        .levels
        .iter()
        .zip(&model.levels)
        .filter(|(level, other)| scene.key(&level.counter) != scene.key(&other.counter))
    {
        let is_taken = level.node.tokens().iter().any(|token| token.is(&scene.key(&other.counter)))
            || scene.facts.is_named_in(other.var, &[band.levels[0].stmt]);
        (!is_taken && scene.is_spelled_out(level.var, level.node)).then_some(())?;
        own.iter_mut().for_each(|node| scene.rename(node, &level.counter, &other.counter));
    }
    let comments = band.levels[0].node.clone().take_comments();
    own = scene.style.placed(own, band.levels[0].node.indent().unwrap_or_default());
    own.first_mut()?.add_comments(comments);
    Some(in_own_scope(scene, own))
}

/// The first nest's subscripts bound its counters, and so those of another over the same range.
fn shared_promises(scene: &Scene, bands: &[Band], other: &Band) -> Vec<Poly> {
    let (first, symbols) = (&bands[0], &scene.facts.values.symbols);
    let position = |sym| first.levels.iter().position(|level| level.index.sym == sym);
    let mut margins = scene.facts.promised_in(first.inner().run);
    margins.retain(|margin| {
        let is_steady = |sym| position(sym).is_some() || symbols[sym].born < first.levels[0].run.start;
        margin.symbols().all(is_steady) && margin.symbols().any(|sym| position(sym).is_some())
    });
    margins.iter().map(|margin| margin.substitute(|sym| Some(other.levels[position(sym)?].index.sym.into()))).collect()
}

fn in_own_scope(scene: &Scene, nodes: Vec<Node>) -> Vec<Node> {
    let may_declare = |node: &Node| {
        let mut stmts = scene.statements_of(node).into_iter().flatten();
        is_declaration(node.head())
            || node.kind == Kind::Simple
                && stmts.any(|stmt| matches!(scene.program.stmts[stmt].kind, StmtKind::Declare(_)))
    };
    if scene.style.is_c() && nodes.iter().any(may_declare) { vec![scene.style.scope(&[], nodes)] } else { nodes }
}

/// Whether two loops' bounds differ by no more than `slack`.
fn is_near(scene: &Scene, a: &Level, b: &Level, slack: i64) -> bool {
    let vars = &scene.program.vars;
    let can_pad = [a, b].iter().all(|level| level.step == 1 && level.is_signed(scene));
    let is_close = |end: usize| distance(scene, a, b, end).is_some_and(|gap| gap == 0 || can_pad && gap.abs() <= slack);
    is_close(0) && is_close(1) && a.step.abs() == 1 && b.step.abs() == 1 && vars[a.var].ty == vars[b.var].ty
}

/// How far one loop's lower or upper bound is above another's, if that stays so when the user changes a number elsewhere.
fn distance(scene: &Scene, a: &Level, b: &Level, end: usize) -> Option<i64> {
    let [own, other] = [a, b].map(|level| (level.index.bounds()[end], level.bounds()[end]));
    let gap = scene.facts.values.symbols.fold(&(own.0 - other.0), Trust::AnyBuild).as_const().unwrap_or(0);
    Level::are_same(scene, own, (&(other.0 + gap), &other.1.offset(gap))).then_some(gap)
}

/// Whether no nest sees what another does to a scalar, and nothing jumps.
fn have_own_scalars(scene: &Scene, bands: &[Band], model: &Band) -> bool {
    let (facts, loops): (_, Vec<StmtId>) = (scene.facts, bands.iter().map(|band| band.levels[0].stmt).collect());
    let is_own = |var: VarId| {
        let users: Vec<&Band> = bands.iter().filter(|band| facts.is_named_in(var, &[band.levels[0].stmt])).collect();
        let is_counter = |band: &Band| band.levels.iter().any(|level| level.var == var);
        let is_local = |band: &&Band| {
            let mut headers = band.levels.iter().map(|level| level.stmt);
            is_counter(band)
                || !facts.reads_before_setting(var, &[band.inner().stmt.next()])
                    && !is_counter(model)
                    && !headers.any(|stmt| facts.reads_before_setting(var, &[stmt]))
        };
        users.len() == 1 || users.iter().all(is_local) && !facts.is_read_after(var, loops[loops.len() - 1])
    };
    facts.scalars_set_in(&loops).into_iter().all(is_own) && !loops.iter().any(|&stmt| scene.has_jumps(stmt))
}

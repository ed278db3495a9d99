//! Gives each iteration of a nest a part of one large array, in the place of scratch storage that they all share.
//!
//! ```text
//! do j = 1, m              allocate(row_all(n, m))
//!   row(i) = a(i,j)        do j = 1, m
//!                            row_all(i,j) = a(i,j)
//! ```
//!
//! Where the nest runs a recurrence through its scratch, neighbouring lanes take the iterations of the parallel loop next to
//! that. Its subscript then becomes the fastest, so that they coalesce: `row_all(j,i)`.

use super::distribute::Parts;
use super::layout::{declared_extents, interleave, lane_dimension};
use super::{Needed, Outcome, Rewrite};
use crate::algebra::{Poly, Sym};
use crate::analysis::REGISTER_BYTES;
use crate::analysis::values::Trust;
use crate::ir::{Point, Type, VarId};
use crate::restructure::band::{Band, Level};
use crate::restructure::code::{Node, Sum, Token, is_declaration, split};
use crate::restructure::listed;
use crate::restructure::scene::Scene;

/// The most memory that one expansion may take, on the host and on the device, and its largest share of the device's.
const MAX_BYTES: f64 = 4.0 * (1_u64 << 30) as f64 + 1e6;
const MAX_SHARE: f64 = 0.25;
/// One of more than this size is better shared by the lanes of a gang.
const HEAVY_BYTES: i64 = 64 << 10;
/// A counter that starts at most this far from the language's first subscript serves as a subscript itself.
const MAX_UNUSED: i64 = 2;

pub struct Scratch {
    var: VarId,
    pub bytes: f64,
    /// `None` for a scalar.
    pub root: Option<(Sym, Trust)>,
}

pub fn expand<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let mut parts = Parts::of(scene, &nodes[0]).or_skip()?;
    let all = scratch_of(scene, &parts).or_skip()?;
    let (style, band) = (scene.style, &parts.band);
    (fits(scene, band, &all) && band.has_harmless_bounds(scene))
        .or_refuse("its scratch would be too large with a part for each iteration")?;
    let axes: Vec<Axis> = band.levels.iter().map(|level| Axis::of(scene, level)).collect::<Option<_>>().or_skip()?;
    let subscripts: Vec<String> = axes.iter().map(|axis| axis.subscript.to_string()).collect();
    let (mut nest, mut before, mut after) = (nodes[0].clone(), Vec::new(), Vec::new());
    for scratch in &all {
        let name = scene.fresh(&format!("{}_all", scene.name(scratch.var)));
        let lanes = scratch.root.and_then(|(root, _)| lane_dimension(scene, (scratch.var, root), band));
        let allocation = if style.is_c() { allocate_in_c } else { allocate_in_fortran };
        before.extend(allocation(scene, scratch, &name, &axes, band, lanes).or_skip()?);
        after.push(release(scene, &name));
        if scene.facts.program.is_declared_in(scratch.var, band.levels[0].stmt) {
            let inner =
                (1..band.levels.len()).try_fold(&mut nest, |around, _| around.body_mut().last_mut()).or_skip()?;
            let (at, word) = declaration_of(scene, inner, scratch.var).or_skip()?;
            style.replace(inner.body_mut()[at].head_mut(), 0..word + 1, scene.name(scratch.var));
        }
        match lanes {
            Some(lanes) => interleave(scene, &mut nest, (scratch.var, &name), &subscripts, lanes),
            None => redirect(scene, &mut nest, scratch.var, &name, &subscripts),
        }
    }
    let names = listed(all.iter().map(|scratch| scene.name(scratch.var)));
    let reason = format!("gave each {} its own {names}, which it fills before it reads", band.counter_names());
    // One statement can stand under a `data` construct, whose arrays cost the device a single allocation.
    let nest = if all.len() > 1 && parts.stmts.len() > 1 { style.scope(&[], vec![nest]) } else { nest };
    let nodes = band.guarded(scene, [before, vec![nest], after].concat());
    let accesses = scene.facts.values.accesses_in(band.inner().run);
    for (root, trust) in all.iter().filter_map(|scratch| scratch.root) {
        parts.band.reordering.note(trust, accesses.iter().filter(|access| access.root == root));
    }
    parts.band.finish(scene);
    Ok(Rewrite::new(nodes, reason))
}

/// What holds a nest back, or keeps its body from being split, and can be expanded.
pub fn scratch_of(scene: &Scene, parts: &Parts) -> Option<Vec<Scratch>> {
    let (facts, band) = (scene.facts, &parts.band);
    let (outer, inner, profile) = (&band.levels[0], band.inner(), &scene.reading.survey.profile);
    let is_renamable =
        |var: VarId| !facts.program.is_declared_in(var, outer.stmt) && scene.is_spelled_out(var, outer.node);
    let array = |root: Sym| {
        let is_named = |var: VarId| parts.stmts.iter().filter(|stmts| facts.is_named_in(var, stmts)).count() > 1;
        let private = scene.proof(inner.stmt).and_then(|proof| proof.scratch.iter().find(|entry| entry.1 == root));
        let is_heavy = |var: VarId| facts.private_bytes(var).is_some_and(|bytes| bytes > HEAVY_BYTES);
        let is_wanted = private.map_or(scene.is_serial(inner.stmt), |entry| is_named(entry.0) || is_heavy(entry.0));
        let (var, trust) =
            (is_wanted && !facts.values.varies_in(root, outer.run)).then(|| facts.replaceable(inner.run, root))??;
        let bytes = profile.estimate(&size_of(scene, var, root, outer)?);
        (is_renamable(var) && (bytes > REGISTER_BYTES as f64 || !facts.can_be_private(inner.run, root)))
            .then_some(Scratch { var, bytes, root: Some((root, trust)) })
    };
    let mut all: Vec<Scratch> = facts.written_roots(inner.run).into_iter().filter_map(array).collect();
    let mut cuts = parts.boundaries(scene);
    cuts.retain(|&cut| parts.is_beside_long_loop(scene, cut) || scene.is_serial(inner.stmt));
    for var in cuts.into_iter().flat_map(|cut| parts.crossing(scene, cut)) {
        let is_counter =
            scene.program.subtree(outer.stmt).any(|(_, stmt)| stmt.counter().is_some_and(|counter| counter.var == var));
        // An integer may be a subscript, which the proofs could no longer follow.
        let is_plain = scene.program.vars[var].ty.is_floating() && scene.program.is_register(var) && !is_counter;
        if is_plain
            && (is_renamable(var)
                || declaration_of(scene, inner.node, var).is_some() && scene.is_spelled_out(var, outer.node))
            && !facts.is_carried(var, inner.stmt)
            && !facts.is_read_after(var, outer.stmt)
            && all.iter().all(|known| known.var != var)
        {
            all.push(Scratch { var, bytes: scene.program.vars[var].ty.size()? as f64, root: None });
        }
    }
    // A part of the new array would give other answers.
    let is_asked_about = |scratch: &Scratch| {
        let is_argument = |words: &[&Token]| {
            words[0].is_any(&["lbound", "ubound", "allocated", "associated"])
                && (words[2].is(&scene.key_of(scratch.var)) || words[2].is("array") || words[2].is("dim"))
        };
        match scene.style.is_c() {
            true => scene.words.contains("sizeof") && scene.program.vars[scratch.var].ty == Type::Pointer,
            false => outer.node.tokens().windows(3).any(is_argument),
        }
    };
    (!all.is_empty() && !all.iter().any(is_asked_about)).then_some(all)
}

/// Where a loop's body has a C declaration of just one scalar with its first value, and where that has the name.
fn declaration_of(scene: &Scene, node: &Node, var: VarId) -> Option<(usize, usize)> {
    let (body, name) = (node.body(), scene.name(var));
    let at = body.iter().position(|inner| inner.tokens().iter().any(|token| token.is(name)))?;
    let head = Some(body[at].head()).filter(|head| scene.style.is_c() && is_declaration(head))?;
    let word = head.iter().take_while(|token| token.is_word()).position(|token| token.is(name))?;
    (head[word + 1].is("=") && split(head, 0..head.len(), ",").len() == 1).then_some((at, word))
}

/// The bytes that a name stands for, if the loop cannot leave them.
fn size_of(scene: &Scene, var: VarId, root: Sym, outer: &Level) -> Option<Poly> {
    let (facts, variable) = (scene.facts, &scene.program.vars[var]);
    let at = facts.names_at(Point::Before(outer.stmt));
    let block =
        facts.extent(root).filter(|_| facts.pointer_value(var, at.state).is_some_and(|start| start == root.into()));
    let Some(bounds) = &variable.bounds else {
        return block.filter(|_| variable.ty != Type::Pointer || !scene.program.object_of(var).address_taken);
    };
    let declared = facts.declared_size(var, &at)?;
    let is_whole = block.is_some_and(|block| facts.values.symbols.are_equal(&block, &declared));
    (is_whole && !bounds.is_rebound && variable.is_nameable()).then_some(declared)
}

/// The bytes that one expansion may take.
pub fn room(scene: &Scene) -> f64 {
    MAX_BYTES.min(MAX_SHARE * scene.reading.machine.device.memory_bytes)
}

/// Whether the expanded arrays are of a bounded size, or only grow as the data that the nest sweeps does.
pub fn fits(scene: &Scene, band: &Band, all: &[Scratch]) -> bool {
    let (facts, bytes) = (scene.facts, all.iter().map(|scratch| scratch.bytes).sum::<f64>());
    let sweeps = |level: &Level| {
        let swept = facts.values.accesses_in(level.run).iter().any(|access| access.offset.mentions(level.index.sym));
        swept || most_trips(scene, level).is_some_and(|trips| trips * bytes <= room(scene))
    };
    let iterations: f64 = band
        .levels
        .iter()
        .map(|level| most_trips(scene, level).unwrap_or(f64::MAX).min(scene.trips(level.stmt)))
        .product();
    band.levels.iter().all(sweeps) && iterations * bytes <= room(scene)
}

/// A power of two that the trip count is sure not to pass.
fn most_trips(scene: &Scene, level: &Level) -> Option<f64> {
    let [low, high] = level.index.bounds();
    let is_enough = |power: &i64| scene.proves(level.stmt, Trust::ThisBuild, &(low - high + ((1 << power) - 1)));
    (6..=24).find(is_enough).map(|power| f64::from(1 << power))
}

/// The new dimension for one loop.
struct Axis {
    subscript: Sum,
    bounds: [Sum; 2],
}

impl Axis {
    fn of(scene: &Scene, level: &Level) -> Option<Self> {
        let ([low, high], counter) = (level.bounds(), Sum::name(&level.counter));
        (level.step.abs() == 1).then_some(())?;
        Some(match low.as_constant() {
            _ if !scene.style.is_c() => Self { subscript: counter, bounds: [low.clone(), high.clone()] },
            Some(0..=MAX_UNUSED) => Self { subscript: counter, bounds: [0.into(), high.clone()] },
            _ => Self { subscript: counter.plus(low, -1), bounds: [0.into(), high.plus(low, -1)] },
        })
    }
}

/// A function of the C library, which the file need not have declared.
pub fn library(scene: &Scene, name: &str) -> String {
    let line = scene.reading.draft.origin(scene.program.procs[scene.proc].span).line;
    let has_header = scene.macros.is_defined_at("EXIT_FAILURE", line) && !scene.macros.defines(name);
    let is_hidden = scene.program.procs[scene.proc].locals.iter().any(|&var| scene.name(var) == name);
    format!("{}{name}", if has_header && !is_hidden { "" } else { "__builtin_" })
}

fn allocate_in_c(
    scene: &Scene,
    scratch: &Scratch,
    name: &str,
    axes: &[Axis],
    band: &Band,
    lanes: Option<usize>,
) -> Option<Vec<Node>> {
    let (facts, variable, outer) = (scene.facts, &scene.program.vars[scratch.var], &band.levels[0]);
    let mut extents: Vec<Sum> = axes.iter().map(|axis| axis.bounds[1].offset(1)).collect();
    if let Some((ty, rank)) = variable.numbers.filter(|_| lanes.is_some()) {
        let own = declared_extents(scene, scratch.var, outer.stmt)?;
        let count = own.iter().map(Sum::operand).collect::<Vec<_>>().join("*");
        let condition = format!("sizeof {0} == {count} * sizeof {0}{1}", variable.name, "[0]".repeat(rank));
        scene.require(scene.proc, &condition, |place| facts.names_at(Point::Before(place)).can_name(scratch.var))?;
        extents.extend(own);
        extents[lanes?..].rotate_left(1);
        return Some(c_allocation(scene, &scene.type_like(scratch.var, rank, ty)?, name, &extents));
    }
    let is_pointer = variable.ty == Type::Pointer;
    if let Some((root, _)) = scratch.root.filter(|_| is_pointer) {
        let element = facts.element_size(scratch.var, &facts.names_at(Point::Before(outer.stmt)))?;
        let count = facts.in_units(&size_of(scene, scratch.var, root, outer)?, &element)?;
        extents.push(Sum::name(&scene.named_formula(&count, outer.stmt)?));
    }
    let ty = match facts.program.is_declared_in(scratch.var, outer.stmt) {
        true => scene.written_c_type(scratch.var)?,
        false => format!("__typeof__({}{})", variable.name, if is_pointer { "[0]" } else { "" }),
    };
    Some(c_allocation(scene, &ty, name, &extents))
}

/// Allocates an array in C. The slowest extent comes first.
pub fn c_allocation(scene: &Scene, ty: &str, name: &str, extents: &[Sum]) -> Vec<Node> {
    let rows: String = extents[1..].iter().map(|extent| format!("[{extent}]")).collect();
    let declarator = if rows.is_empty() { format!("*{name}") } else { format!("(*{name}){rows}") };
    let allocation =
        format!("{ty} {declarator} = {}({} * sizeof *{name})", library(scene, "malloc"), extents[0].operand());
    vec![
        scene.style.statement(&allocation),
        scene.style.short_branch(&format!("!{name}"), &format!("{}()", library(scene, "abort"))),
    ]
}

/// The same in Fortran, where the fastest range comes first.
pub fn fortran_allocation(scene: &Scene, ty: &str, name: &str, ranges: &[String]) -> Vec<Node> {
    let (style, colons) = (scene.style, vec![":"; ranges.len()].join(","));
    scene.declare(&format!("{ty}, {}", style.keyword("allocatable")), &format!("{name}({colons})"));
    vec![style.statement(&format!("{}({name}({}))", style.keyword("allocate"), ranges.join(", ")))]
}

pub fn release(scene: &Scene, name: &str) -> Node {
    let routine = if scene.style.is_c() { library(scene, "free") } else { scene.style.keyword("deallocate") };
    scene.style.statement(&format!("{routine}({name})"))
}

/// Allocates a scalar for each iteration of a nest. Returns that of the current one too.
pub fn allocate_scalars(scene: &Scene, ty: &str, name: &str, band: &Band) -> Option<(Vec<Node>, String)> {
    let axes: Vec<Axis> = band.levels.iter().map(|level| Axis::of(scene, level)).collect::<Option<_>>()?;
    let element = scene.style.element(name, &Vec::from_iter(axes.iter().map(|axis| axis.subscript.to_string())));
    let nodes = match scene.style.is_c() {
        true => c_allocation(scene, ty, name, &Vec::from_iter(axes.iter().map(|axis| axis.bounds[1].offset(1)))),
        false => {
            let ranges = axes.iter().rev().map(|axis| format!("{}:{}", axis.bounds[0], axis.bounds[1]));
            fortran_allocation(scene, ty, name, &Vec::from_iter(ranges))
        }
    };
    let iterations: f64 = band.levels.iter().map(|level| scene.trips(level.stmt)).product();
    (iterations * 16.0 <= room(scene)).then_some((nodes, element))
}

fn allocate_in_fortran(
    scene: &Scene,
    scratch: &Scratch,
    name: &str,
    axes: &[Axis],
    band: &Band,
    lanes: Option<usize>,
) -> Option<Vec<Node>> {
    let outer = band.levels[0].stmt;
    let range = |low: String, high: String| if low == "1" { high } else { format!("{low}:{high}") };
    let rank = scene.program.vars[scratch.var].bounds.as_ref().map_or(0, |bounds| bounds.lower.len());
    let own = (0..rank).map(|axis| scene.array_bounds(scratch.var, axis, outer).map(|[low, high]| range(low, high)));
    let added = axes.iter().rev().map(|axis| Some(range(axis.bounds[0].to_string(), axis.bounds[1].to_string())));
    let mut ranges: Vec<String> = own.chain(added).collect::<Option<_>>()?;
    if let Some(lanes) = lanes {
        ranges[..rank + axes.len() - lanes].rotate_right(1);
    }
    (ranges.len() <= 7).then_some(())?;
    let ty = scene.type_like(scratch.var, 0, scene.element_type(scratch.var, outer)?)?;
    Some(fortran_allocation(scene, &ty, name, &ranges))
}

/// Lets each use of a variable stand for one iteration's part of the new array.
fn redirect(scene: &Scene, nest: &mut Node, var: VarId, name: &str, subscripts: &[String]) {
    let (style, old) = (scene.style, scene.name(var));
    let Some(bounds) = &scene.program.vars[var].bounds else {
        return scene.rename(nest, old, &style.element(name, subscripts));
    };
    let added = subscripts.iter().rev().cloned().collect::<Vec<_>>().join(",");
    scene.redirect(nest, (old, bounds.lower.len()), name, &added);
}

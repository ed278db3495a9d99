//! A program's parallel loops as the OpenMP loops that `runtime/order.c` runs, with the same variables shared and private.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::tree::Texts;
use crate::emit::{Dialect, Insertion, Syntax, rewrite_directives};
use crate::front::{Directive, Family, directive_lines, fortran_openmp_lines};
use crate::ir::{Body, ExprKind, Place, Program, Shape, StmtId, Type};
use crate::source::{FileId, FortranFlags, Language, SourceFile, Sources, Span, WITHOUT_OPENMP};

/// The least `num_threads` that numbers a loop, since 1 means that its `if` clause failed.
const FIRST_CODE: usize = 2;
const COMPUTE_CONSTRUCTS: [&str; 4] = ["parallel", "kernels", "serial", "target"];
const LOOP_WORDS: [&str; 5] = ["loop", "for", "do", "distribute", "simd"];
const DATA_CLAUSES: [&str; 10] = [
    "copy",
    "copyin",
    "copyout",
    "create",
    "present",
    "pcopy",
    "pcopyin",
    "pcopyout",
    "present_or_copy",
    "present_or_copyout",
];
const PRIVATE_CLAUSES: [&str; 5] = ["private", "local", "firstprivate", "lastprivate", "reduction"];

#[derive(Debug, Default)]
pub struct Reordering {
    pub texts: Texts,
    /// By the numbers that the runtime reports.
    pub loops: Vec<NumberedLoop>,
    /// How many loop directives were left out, because their functions are opaque.
    pub unreadable: usize,
    /// Whether some loop under a directive stores single-precision values.
    pub is_single_precision: bool,
    dialect: Dialect,
}

#[derive(Debug)]
pub struct NumberedLoop {
    /// The real path of the user's file, and the line in its annotated text.
    pub file: PathBuf,
    pub line: u32,
    keeps_order: bool,
}

/// A loop directive with what stands around it.
struct Nest<'a> {
    stmt: StmtId,
    own: &'a Directive,
    /// The compute construct, which may be the directive itself. A routine's loop has none.
    construct: Option<&'a Directive>,
    is_outermost: bool,
    dialect: Dialect,
    /// The `data` directives above it in its procedure.
    regions: Vec<&'a Directive>,
}

impl Reordering {
    /// `original` gives the user's file that one of `sources` is a copy of.
    pub fn new(
        program: &Program,
        sources: &Sources,
        dialect: Dialect,
        flags: &FortranFlags,
        original: &dyn Fn(&Path) -> PathBuf,
    ) -> Self {
        let mut loops: BTreeMap<Span, Option<StmtId>> = BTreeMap::new();
        for (id, _) in program.loops().filter(|(_, found)| !found.is_implicit) {
            loops.entry(program.stmts[id].span).or_insert(Some(id));
        }
        for proc in program.procs.values() {
            if let Body::Opaque { loops: spans, .. } = &proc.body {
                loops.extend(spans.iter().map(|&span| (span, None)));
            }
        }
        let excludes_openmp = sources.given().any(|(_, file)| file.bytes.contains_str(WITHOUT_OPENMP));
        let mut reordering = Self { dialect, ..Self::default() };
        for (id, file) in sources.given() {
            let next_loop = |line: u32| {
                loops
                    .range(Span { file: id, line }..=Span { file: id, line: u32::MAX })
                    .next()
                    .and_then(|(_, stmt)| *stmt)
            };
            let path = original(&file.path);
            let insertions = reordering.add_file(program, (id, file), flags, &path, &next_loop);
            let mut dropped = directive_lines(file);
            if excludes_openmp && file.language() == Some(Language::Fortran) {
                dropped.extend(fortran_openmp_lines(file, flags.form_of(&file.path)));
                dropped.sort_unstable();
            }
            let text = rewrite_directives(file, &insertions, &dropped);
            reordering.texts.insert(path, text.replace("_Pragma(\"acc atomic", "_Pragma(\"omp atomic"));
        }
        reordering
    }

    pub fn parallel_loops(&self) -> usize {
        self.loops.iter().filter(|found| !found.keeps_order).count()
    }

    fn add_file(
        &mut self,
        program: &Program,
        (id, file): (FileId, &SourceFile),
        flags: &FortranFlags,
        path: &Path,
        next_loop: &dyn Fn(u32) -> Option<StmtId>,
    ) -> Vec<Insertion> {
        let (syntax, directives) = (Syntax::of(file, flags), self.dialect.family().directives(file, flags));
        let proc_of = |directive: &Directive| next_loop(directive.line).map(|stmt| program.stmts[stmt].proc);
        let sentinel = if syntax == Syntax::C { "#pragma omp" } else { "!$omp" };
        let (mut insertions, mut spread) = (Vec::new(), Vec::<StmtId>::new());
        for (at, own) in directives.iter().enumerate() {
            let words: Vec<String> = if own.has("atomic") {
                own.clauses
                    .iter()
                    .filter(|clause| clause.argument.is_none())
                    .map(|clause| clause.name.clone())
                    .collect()
            } else if !LOOP_WORDS.iter().any(|word| own.has(word)) || own.has("end") || own.has("declare") {
                continue;
            } else if let Some(stmt) = next_loop(own.line) {
                let above = || directives[..=at].iter().rev().take_while(|other| proc_of(other) == proc_of(own));
                let opens = |other: &&Directive, names: &[&str]| {
                    let moves_data = other.name() == "target" && (other.has("data") || other.has("update"));
                    // A combined construct ends with its loop.
                    let is_over = !std::ptr::eq(*other, own)
                        && LOOP_WORDS.iter().any(|word| other.has(word))
                        && next_loop(other.line).is_some_and(|outer| !program.contains(outer, stmt));
                    names.contains(&other.name()) && !moves_data && !is_over
                };
                let nest = Nest {
                    stmt,
                    own,
                    dialect: self.dialect,
                    construct: above().find(|other| opens(other, &COMPUTE_CONSTRUCTS)),
                    is_outermost: !spread.iter().any(|&outer| outer != stmt && program.contains(outer, stmt)),
                    regions: above().filter(|other| opens(other, &["data"])).collect(),
                };
                self.is_single_precision |= stores_single_precision(program, stmt);
                let keeps_order = nest.keeps_order();
                // An inner serial loop stays a directive for its private variables.
                if keeps_order && nest.is_outermost {
                    continue;
                }
                spread.push(stmt);
                // `runtime/order.c` reads both from the `num_threads` clause.
                let code = FIRST_CODE + 2 * self.loops.len() + usize::from(keeps_order);
                self.loops.push(NumberedLoop {
                    file: path.to_owned(),
                    line: program.stmts[stmt].span.line,
                    keeps_order,
                });
                let heading = ["parallel", if syntax == Syntax::C { "for" } else { "do" }, "schedule(dynamic)"];
                heading
                    .into_iter()
                    .map(String::from)
                    .chain([format!("num_threads({code})")])
                    .chain(nest.clauses(program, syntax))
                    .collect()
            } else {
                self.unreadable += 1;
                continue;
            };
            let words = [sentinel.to_owned()].into_iter().chain(words).collect();
            insertions.push(Insertion { file: id, line: own.line, indent_like: own.line, words, syntax });
        }
        insertions
    }
}

fn stores_single_precision(program: &Program, stmt: StmtId) -> bool {
    let is_single = |place: &Place| matches!(place.ty, Type::Real { bytes: 4 } | Type::Complex { bytes: 8 });
    program.subtree(stmt).any(|(_, inner)| inner.target().is_some_and(is_single))
}

impl Nest<'_> {
    /// Whether the directives leave the order alone, or to the compiler's own proof.
    fn keeps_order(&self) -> bool {
        let is_in = |name| self.construct.is_some_and(|construct| construct.has(name));
        // An inner loop of Sunway's is only cut into tiles.
        self.dialect == Dialect::Sunway && !self.is_outermost
            || self.own.has("seq")
            || self.own.has("auto")
            || is_in("serial")
            || is_in("kernels") && !self.own.has("independent")
    }

    fn depth(&self) -> Option<String> {
        let tiled = self
            .own
            .arguments("tile")
            .filter(|_| self.dialect != Dialect::Sunway)
            .map(|sizes| sizes.split(',').count().to_string());
        self.own
            .arguments("collapse")
            .map(|depth| depth.rsplit(':').next().unwrap_or(depth).to_owned())
            .chain(tiled)
            .next()
    }

    fn clauses(&self, program: &Program, syntax: Syntax) -> Vec<String> {
        let key = |name: &str| if syntax == Syntax::C { name.to_owned() } else { name.to_ascii_lowercase() };
        let outer = self.construct.filter(|_| self.is_outermost);
        let mut clauses: Vec<String> = self.depth().map(|depth| format!("collapse({depth})")).into_iter().collect();
        clauses.extend(outer.and_then(|outer| outer.arguments("if").next()).map(|test| format!("if({test})")));
        // OpenMP takes a name in one clause only, and its loops' counters in none but `private`.
        let counters =
            program.subtree(self.stmt).filter_map(|(_, stmt)| Some(key(&program.vars[stmt.counter()?.var].name)));
        let mut named: BTreeSet<String> =
            counters.take(self.depth().map_or(1, |depth| depth.parse().unwrap_or(usize::MAX))).collect();
        for directive in [self.own].into_iter().chain(outer.filter(|outer| !std::ptr::eq(*outer, self.own))) {
            for clause in PRIVATE_CLAUSES {
                let kind = match clause {
                    // The construct's private copy may have been set above the loop.
                    "private" if !std::ptr::eq(directive, self.own) => "firstprivate",
                    "local" => "private",
                    _ => clause,
                };
                // A last value may be a counter's, or have a first value too.
                let mut is_new = |name: &str| {
                    named.insert(key(name)) || clause == "lastprivate" && std::ptr::eq(directive, self.own)
                };
                clauses.extend(
                    directive
                        .items(clause)
                        .filter(|(_, name)| is_new(name))
                        .map(|(operator, name)| format!("{kind}({operator}{name})")),
                );
            }
        }
        // A scalar that no clause names is each gang's own, and shared by its workers and lanes.
        let has_gangs = self.dialect.family() == Family::OpenAcc;
        if has_gangs && !self.keeps_order() && !self.own.has("worker") && !self.own.has("vector") {
            let mapping = self.construct.iter().chain(&self.regions);
            named.extend(
                mapping
                    .flat_map(|directive| DATA_CLAUSES.iter().flat_map(|clause| directive.items(clause)))
                    .map(|(_, name)| key(name)),
            );
            let scalars = changed_scalars(program, self.stmt).into_iter().filter(|name| named.insert(key(name)));
            clauses.extend(scalars.map(|name| format!("firstprivate({name})")));
        }
        clauses
    }
}

/// The scalars from outside a loop that it sets, or hands out the address of.
fn changed_scalars(program: &Program, root: StmtId) -> Vec<&str> {
    let mut vars = Vec::new();
    for (_, stmt) in program.subtree(root) {
        vars.extend(stmt.assigned_scalar());
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Address(place) = &expr.kind {
                vars.extend(place.as_scalar());
            }
        });
    }
    let positions = &program.stmts[root].positions;
    let outside = vars.into_iter().map(|var| &program.vars[var]).filter(|var| {
        let is_declared_inside = program.objects[var.object].frame.is_some() && positions.contains(&var.scope.start);
        var.shape == Shape::Scalar && !var.refuses_private && !is_declared_inside
    });
    outside.map(|var| var.name.as_str()).filter(|name| !name.is_empty() && !name.contains(['(', '%'])).collect()
}

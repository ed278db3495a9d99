//! What the IR keeps of the source: bytes, paths and types.

use bstr::ByteSlice;

use super::read_text;
use crate::ir::{Anchor, DataType, PathStep, Program, StmtKind, Type, Var};
use crate::source::Sources;

fn text_of(anchor: Anchor, sources: &Sources) -> String {
    anchor.bytes().map_or("-".into(), |(file, bytes)| sources[file].bytes[bytes].to_str_lossy().into_owned())
}

/// For each assignment, loop and test: its own text, its target's, and that of each expression in it, each text once.
fn texts(name: &str, text: &str) -> Vec<String> {
    let (program, sources) = read_text(name, text);
    let mut all = Vec::new();
    for stmt in program.stmts.values() {
        if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Loop(_) | StmtKind::If(_)) {
            continue;
        }
        let mut anchors = Vec::from_iter(stmt.target().map(|place| place.anchor));
        stmt.walk_exprs(&mut |expr| anchors.push(expr.anchor));
        let mut texts = vec![text_of(stmt.anchor, &sources)];
        for text in anchors.into_iter().map(|anchor| text_of(anchor, &sources)) {
            if text != "-" && !texts.contains(&text) {
                texts.push(text);
            }
        }
        all.push(texts.join(" | "));
    }
    all
}

fn c_texts(body: &str) -> Vec<String> {
    let macros = "#define N 100\n#define SUM 1 + 2\n#define AT(i) a[i]\n#define CLEAR a[0] = 0;\n";
    texts("a.c", &format!("\u{feff}{macros}void f(double *a, int i, int n) {{\r\n{body}\n}}\n"))
}

#[test]
fn c_anchors_give_back_the_text() {
    assert_eq!(
        c_texts("for (i = 0; i < n; i += 2)\n  a[i] = /* half */ (a[n] +\n  1) / 2;"),
        [
            "for (i = 0; i < n; i += 2)\n  a[i] = /* half */ (a[n] +\n  1) / 2; | 0 | n | 2",
            "a[i] = /* half */ (a[n] +\n  1) / 2; | a[i] | a | i | (a[n] +\n  1) / 2 | a[n] +\n  1 | a[n] | n | 1 | 2"
        ]
    );
}

#[test]
fn what_a_c_macro_wrote_has_no_bytes() {
    assert_eq!(c_texts("a[N] = i + N;"), ["a[N] = i + N; | a[N] | a | i + N | i"]);
    assert_eq!(c_texts("AT(i + 1) = n;"), ["AT(i + 1) = n; | n"]);
    assert_eq!(c_texts("i = n * SUM;"), ["i = n * SUM; | i | n * SUM | n"]);
    assert_eq!(c_texts("CLEAR"), ["-"]);
    assert_eq!(c_texts("n = AT(i\n); i = 1;"), ["n = AT(i\n); | n", "i = 1; | i | 1"]);
}

#[test]
fn what_a_header_wrote_has_no_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let header = folder.path().join("a.h");
    std::fs::write(&header, "n = 1;\n").unwrap();
    assert_eq!(c_texts(&format!("#include \"{}\"\nn = 2;", header.display())), ["-", "n = 2; | n | 2"]);
}

#[test]
fn fortran_anchors_give_back_the_text() {
    let text = "#define M 3\nsubroutine s(a, n)\nreal a(n)\ndo i = 1, n - 1\n10 if (a(i) > 0) a(i) = a(i + M) * &\n n\nend do\nend\n";
    let found = texts("a.F90", text);
    assert_eq!(
        found[found.len() - 3..],
        [
            "do i = 1, n - 1\n10 if (a(i) > 0) a(i) = a(i + M) * &\n n\nend do | 1 | n - 1 | n",
            "if (a(i) > 0) a(i) = a(i + M) * &\n n | a(i) > 0 | a(i) | i",
            "a(i) = a(i + M) * &\n n | a(i) | i | a(i + M) * &\n n | a(i + M) | i + M | n",
        ]
    );
}

#[test]
fn anchors_take_no_part_in_equality() {
    let (program, _) = read_text("a.c", "void f(int *a, int i) { i = a[i] + 1; i = a[i]+1; }");
    let values: Vec<_> = program.stmts.values().iter().flat_map(|stmt| stmt.operands()).collect();
    assert_eq!(values[0], values[1]);
    assert_ne!(values[0].anchor.bytes(), values[1].anchor.bytes());
}

fn var<'a>(program: &'a Program, name: &str) -> &'a Var {
    program.vars.values().iter().find(|var| var.name == name).unwrap()
}

/// A path's base and its steps.
fn steps(program: &Program, name: &str) -> String {
    let path = var(program, name).path.as_ref().unwrap();
    let step = |step: &PathStep| match step {
        PathStep::Member(name) => format!(" {name}"),
        PathStep::Subscripts(subscripts) => format!(" [{}]", subscripts.len()),
        PathStep::Dereference => " *".into(),
    };
    program.vars[path.base].name.clone() + &path.steps.iter().map(step).collect::<String>()
}

#[test]
fn c_paths_have_steps() {
    let text = "struct F { double *a; }; struct G { int n; struct F f[4]; };
        void f(struct G *g, double **p, int k) { g->f[k + 1].a[0] = (*p)[0]; }";
    let (program, _) = read_text("a.c", text);
    assert_eq!(steps(&program, "g->f[k+1].a"), "g * f [1] a");
    assert_eq!(steps(&program, "g->n"), "g * n");
    assert_eq!(steps(&program, "p[0]"), "p [1]");
}

#[test]
fn derived_types_are_records() {
    let text = "module m\ntype base\ninteger n\nend type\ntype, extends(base) :: grid\nreal(8) w(2, 3)
        real, allocatable :: u(:)\nend type\ncontains\nsubroutine s(g)\ntype(grid) g(2, 2)\ng(1, 2)%u(1) = 0\nend subroutine\nend module\n";
    let (program, _) = read_text("a.f90", text);
    assert_eq!(steps(&program, "g(1,2)%u"), "g [2] u");
    let g = var(&program, "g");
    let record = std::iter::successors(Some(&g.declared), |ty| ty.element()).find_map(DataType::record).unwrap();
    let members = &program.records[record].members;
    let layout: Vec<_> = members.iter().map(|member| (member.name.as_str(), member.offset)).collect();
    assert_eq!(layout, [("n", 0), ("w", 8), ("u", 56)]);
    assert_eq!(members[0].ty, DataType::Number(Type::INT));
    assert!(matches!(&members[1].ty, DataType::Array(_, Some(columns)) if program.constant_value(columns) == Some(3)));
    assert!(matches!(members[2].ty, DataType::Pointer(_)));
    assert_eq!(g.c_type(), &DataType::Unknown);
}

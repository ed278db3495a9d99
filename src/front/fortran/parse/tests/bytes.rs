//! The ranges in the syntax tree give back the user's text.

use super::*;
use crate::front::fortran::text::Bytes;

/// The text of each statement, then that of its sides or bounds, then that of each path in those. `-` stands for none.
fn texts(files: &[(&str, &str)]) -> Vec<String> {
    let mut ranges: Vec<Bytes> = Vec::new();
    for statement in &readable(units_of(files).remove(0)).body {
        statement.walk(&mut |inner| {
            ranges.push(inner.bytes.clone());
            match &inner.action {
                Action::Assign(_, value) => {
                    ranges.extend(inner.sides.clone());
                    add_paths(value, &mut ranges);
                }
                Action::Do(Control::Counted(range), _) => ranges.extend(range.bytes.clone()),
                _ => {}
            }
        });
    }
    let text =
        |range: Bytes| range.map_or("-", |range| &files[0].1[range.start as usize..range.end as usize]).to_owned();
    ranges.into_iter().map(text).collect()
}

fn add_paths(term: &Term, ranges: &mut Vec<Bytes>) {
    match term {
        Term::Path(parts) => ranges.extend(parts.iter().map(|part| part.bytes.clone())),
        Term::Operation(_, operands, _) => operands.iter().for_each(|operand| add_paths(operand, ranges)),
        _ => {}
    }
}

/// Checks a file with each sort of line end, and with a byte-order mark.
#[track_caller]
fn check_texts(name: &str, source: &str, expected: &[&str]) {
    for (start, line_end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let expected: Vec<String> = expected.iter().map(|text| text.replace('\n', line_end)).collect();
        assert_eq!(texts(&[(name, &(start.to_owned() + &source.replace('\n', line_end)))]), expected);
    }
}

#[test]
fn free_form() {
    let body = "A( i ) = b % c(i) ** 2 + & ! why\n\n\t& Lo&\n&ng";
    let construct = format!("Rows: do i = 1,\tn - 1, 2\n  {body} ! é\nend do Rows");
    let value = &body["A( i ) = ".len()..];
    check_texts(
        "a.f90",
        &format!("! é\n  {construct}  ; x = 'a;b'\nend\n"),
        &[&construct, "1", "n - 1", "2", body, "A( i )", value, "b", "b % c(i)", "Lo&\n&ng", "x = 'a;b'", "x", "'a;b'"],
    );
}

#[test]
fn fixed_form() {
    let value = format!("{:59}SEQ00010\nC why\n     &  T A L(I,\n\t1 J)", "TO");
    let body = format!("A(I) = {value}");
    let inner = format!("DO 10 J = 1, M M\n   10 {body}");
    let outer = format!("DO 10 I = 1, N\n\t{inner}");
    check_texts(
        "a.f",
        &format!("    5 {outer}\n      END\n"),
        &[&outer, "1", "N", "-", &inner, "1", "M M", "-", &body, "A(I)", &value, &value],
    );
}

#[test]
fn a_governed_statement() {
    check_texts("a.f90", "if (c)  x = y ** 2\nend\n", &["if (c)  x = y ** 2", "x = y ** 2", "x", "y ** 2", "y"]);
}

#[test]
fn an_argument() {
    let source = "call s( a (1) , key = n + 1 )\nend\n";
    let Action::Call(parts) = &units_of(&[("a.f90", source)])[0].body[0].action else { panic!() };
    let text =
        |range: &Bytes| range.clone().map_or("-", |range| &source[range.start as usize..range.end as usize]).to_owned();
    assert_eq!(text(&parts[0].bytes), "s( a (1) , key = n + 1 )");
    assert_eq!(joined(&parts[0].lists[0], "|", |argument| text(&argument.bytes)), "a (1)|n + 1");
}

#[test]
fn what_a_macro_wrote_has_no_bytes() {
    let macros = "#define N 1000\n#define AT(i) u(i + 1)\n#define SUM p + q\n#define BOTH x = 1; y = 2\n";
    let check = |code: &str, expected: &[&str]| check_texts("a.F90", &format!("{macros}{code}\nend\n"), expected);
    check("do i = N, i + N\nend do", &["do i = N, i + N\nend do", "-", "i + N", "-"]);
    check("a(N) = AT(j) * b(N, i)", &["a(N) = AT(j) * b(N, i)", "a(N)", "AT(j) * b(N, i)", "-", "b(N, i)"]);
    check("a = c * SUM", &["a = c * SUM", "a", "c * SUM", "c", "-", "-"]);
    check("BOTH + z", &["-", "-", "-", "-", "-", "-", "z"]);
    // Either `+` may be the user's.
    check("a = SUM + SUM", &["-", "a", "-", "-", "-", "-", "-"]);
}

#[test]
fn what_an_included_file_wrote_has_no_bytes() {
    for (name, include) in [("a.f90", "include 'b.h'"), ("a.F90", "#include \"b.h\"")] {
        let construct = format!("do i = 1, 2\n{include}\nend do");
        let found = texts(&[(name, &format!("{construct}\nend\n")), ("b.h", "x = y\n")]);
        assert_eq!(found, [&construct, "1", "2", "-", "-", "-", "-", "-"]);
    }
}

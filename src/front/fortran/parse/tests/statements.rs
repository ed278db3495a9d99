//! Each sort of statement is read, and whatever genacc does not model harms only its own unit.

use super::*;

#[test]
fn every_sort_of_statement() {
    let statements = include_str!("statements.f90");
    for unit in units_of(&[("a.f90", statements)]) {
        readable(unit).contained.into_iter().for_each(|inner| drop(readable(inner)));
    }
}

#[test]
fn constructs() {
    check("if (a) then\nx = 1\nelse if (b) then\nelse\nx = 2\nend if", "when a [x=1] when b [] when  [x=2]");
    check("select case (k)\ncase (:0, 2, 4:5)\nx = 1\ncase default\nend select", "when :0:,2,4:5: [x=1] when  []");
    check("where (m)\na = 1\nelse where (n)\nelsewhere\nend where", "when m [a=1] when n [] when  []");
    check("if (c) where (m) a = 1", "when c [when m [a=1]]");
    check("do concurrent (i = 1:n, j = 1:i)\nend do", "concurrent i=1..n,j=1..i  []");
}

#[test]
fn what_is_not_modelled_is_unreadable() {
    let statements = [
        "real a[*]",
        "real a(3)[2]",
        "x = a[2]",
        "sync all",
        "pointer (p, a)",
        "real a(..)",
        "type(t(4)) x",
        "real, automatic :: x",
        "do concurrent (i = 1:n) local(x)\nend do",
        "x = (c ? a : b)",
        "call k<<<1, 2>>>(a)",
        "goto k",
        "read (a) // b, x",
        "f(x)",
        "a + b = c",
        "x = (a)(b)",
        "x = a(1)(2)(3)",
        "x = 1 +",
        "x = (-1 - 2, 0)",
        "x = .eq. a",
        "x = a .not. b",
        "x = [1, *2, 3]",
        "public operator(=)",
        "x = (1",
        "x = 'a",
        "x = 99999999999999999999",
        "x = a # b",
        "if (c) do i = 1, n\nend do",
        "if (c) if (d) then\nend if",
        "else",
        "case (1)",
    ];
    for statement in statements {
        let source = format!("subroutine s\n{statement}\nreal b\nb = 1\nend\nsubroutine t\nc = 2\nend\n");
        let units = units_of(&[("a.f90", &source)]);
        assert_eq!(units[0].problem.as_ref().map(|problem| problem.at.line), Some(2), "{statement}");
        assert_eq!((units[0].declarations.len(), show_body(&units[0].body)), (1, "b=1".into()), "{statement}");
        assert!(units[1].problem.is_none(), "{statement}");
    }
}

#[test]
fn statements_of_any_depth_or_length() {
    let check_all = || {
        let nested = |open: &str, close: &str, times| format!("x = {}1{}", open.repeat(times), close.repeat(times));
        let nests = [("(", ")"), ("f(", ")"), ("[", "]"), ("(/", "/)"), ("[real(", ")::1]"), ("(", ",i=1,2)")];
        let chains = [("-", ""), ("a+", ""), ("a**", ""), ("a*-", ""), (".u.", ""), (".not.", ""), ("a//", "")];
        for (open, close) in nests.into_iter().chain(chains) {
            readable(subroutine(&nested(open, close, 300)));
            assert!(subroutine(&nested(open, close, 20_000)).problem.is_some(), "{open}");
        }
        for piece in ["if(x)", "a%", ",(", "a(1)", "=,"] {
            assert!(subroutine(&(piece.repeat(20_000) + "x=1")).problem.is_some(), "{piece}");
        }
        readable(subroutine(&format!("data a /{}1/", "1,".repeat(20_000))));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(check_all).unwrap().join().unwrap();
}

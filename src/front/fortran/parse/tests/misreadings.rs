//! What the grammar alone misreads without an error, or cannot read.

use super::*;
use crate::front::fortran::syntax::{Declaration, UnitKind};

#[test]
fn a_shared_terminal_statement_is_in_the_innermost_loop() {
    let nest = "      do 10 i = 1, n\n      do 10 j = 1, m\n   10 a(i,j) = 0\n      k = 1";
    check_fixed(nest, "do i=1..n [do j=1..m [a(i,j)=0]]; k=1");
}

#[test]
fn powers_associate_to_the_right() {
    check("z = x**y**2", "z={x**{y**2}}");
    check("z = (x**y)**2", "z={({x**y})**2}");
    check("z = -a%b(i**2)**c**d * e", "z={-{{a%b({i**2})**{c**d}}*e}}");
}

#[test]
fn a_sign_after_an_operator_covers_one_factor() {
    check("z = a / -b * c", "z={{a/{-b}}*c}");
    check("z = a ** -b * c", "z={{a**{-b}}*c}");
    check("z = a * -b ** c + d", "z={{a*{-{b**c}}}+d}");
    check("z = a - -b * c", "z={a-{-{b*c}}}");
}

#[test]
fn a_defined_operator_binds_most_tightly_if_unary_and_least_if_binary() {
    check("z = .inv. a * b", "z={{.inv.a}*b}");
    check("z = .inv. a(i + 1) ** 2", "z={{.inv.a({i+1})}**2}");
    check("go to (1, 2) .inv. a * b", "goto [1, 2] by {{.inv.a}*b}");
    check("z = a + b .dot. c .or. d .dot. e", "z={{{a+b}.dot.{c.or.d}}.dot.e}");
}

#[test]
fn concatenation_associates_to_the_left_and_binds_less_than_a_sum() {
    check("z = a // b // c", "z={{a//b}//c}");
    check("z = a + b // c + d == e", "z={{{a+b}//{c+d}}==e}");
}

#[test]
fn exclusive_or_is_no_defined_operator() {
    check("z = a .xor. b .eqv. c", "z={{a.neqv.b}.eqv.c}");
}

#[test]
fn a_control_list_and_an_implied_do_are_no_call() {
    check("read (u) (a(i), i = 1, n)", "read(u) (a(i) for i=1..n)");
    check("read (5, *, end = 10), x", "read(5,*,end=10) x");
    check("rewind (u)\nrewind u\nprint *", "rewind(u) ; rewind(fmt=u) ; print(fmt=*) ");
}

#[test]
fn blanks_mean_nothing_in_fixed_form() {
    check_fixed("      D O 1 0 I = 1, 2 0\n   10 TO TAL = 1 . 5", "do i=1..20 [total=1.5]");
    check_fixed("      DO 10 I = 1.20", "do10i=1.2");
    check_fixed(
        "      DO 10 E1 = 1, 2\n   10 IF (1.EQ.E1) GO TO (1, 2) D1",
        "do e1=1..2 [when {1==e1} [goto [1, 2] by d1]]",
    );
}

#[test]
fn hollerith_constants() {
    check_fixed("      DATA K /4H/,(!/\n      CALL S(5HA,B)', 2)", "call s(text,2)");
}

#[test]
fn alternate_returns() {
    let source = "      CALL S(X, *10, &20)\n      END\n      SUBROUTINE S(X, *, *)\n      RETURN 2\n      END\n";
    let units = units_of(&[("a.f", source)]);
    assert_eq!(units[0].body[0].jumps, [10, 20]);
    assert_eq!(units[1].header.dummies, ["x", "", ""]);
}

#[test]
fn blank_common() {
    let unit = readable(subroutine("common // a, b(2), /c/ d // e\ncommon f, g /h/ i"));
    let block = |declaration: &Declaration| match declaration {
        Declaration::Common(name, members) => format!("/{name}/{}", joined(members, ",", |member| member.name.clone())),
        _ => panic!("{declaration:?}"),
    };
    assert_eq!(joined(&unit.declarations, " ", block), "//a,b /c/d //e //f,g /h/i");
}

#[test]
fn keywords_as_names() {
    for name in ["class", "integer", "if", "end", "enddo", "contains", "use", "format", "call", "null", "goto10"] {
        check(&format!("{name} = 1\n{name}(i) = {name}"), &format!("{name}=1; {name}(i)={name}"));
        check(&format!("{name}: do i = 1, 2\nend do {name}"), "do i=1..2 []");
    }
}

#[test]
fn a_module_whose_name_starts_like_a_procedure() {
    let units = units_of(&[("a.f90", "module subroutines\nend\n")]);
    assert_eq!((&units[0].header.kind, &*units[0].header.name), (&UnitKind::Module, "subroutines"));
}

#[test]
fn a_function_statement_is_a_declaration_inside_a_unit() {
    let units = units_of(&[("a.f", "      REAL FUNCTION F*8(N)\n      REAL FUNCTION G(N)\n      END\n")]);
    assert_eq!((&units[0].header.kind, &*units[0].header.name), (&UnitKind::Function, "f"));
    assert!(matches!(&units[0].declarations[..], [Declaration::Entities(all)] if all.list[0].name == "functiong"));
}

#[test]
fn any_mask_of_a_forall() {
    check("forall (integer :: i = 1:n, m(i)) a(i) = 0", "forall i=1..n m(i) [a(i)=0]");
    check("forall (i = 1:n, m)\na(i) = 0\nend forall", "forall i=1..n m [a(i)=0]");
}

#[test]
fn lengths_after_names() {
    let unit = readable(subroutine("character a*8, b*(*), c(2)*(n+1), d*4(3), e*(:)"));
    let [Declaration::Entities(all)] = &unit.declarations[..] else { panic!("{unit:?}") };
    assert_eq!(joined(&all.list, " ", |entity| show(entity.length.as_ref().unwrap())), "8 * {n+1} 4 ::");
    assert_eq!(all.list.iter().filter(|entity| entity.dimensions.is_some()).count(), 2);
}

#[test]
fn double_colons() {
    check("a(::2) = [point :: b(n::2)]", "a(::2)=[sized(),b(n::2)]");
    check("allocate (character(len=n) :: s)", "allocate len=n,s");
}

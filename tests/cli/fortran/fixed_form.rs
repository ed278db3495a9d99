//! Card images: columns, continuations, blanks, implicit types and included files.

use crate::support::{Project, check_fixed};

#[test]
fn text_after_column_72_is_ignored() {
    check_fixed(
        "
      SUBROUTINE S(A)                                                   SUB00010
      REAL A(100)                                                       SUB00020
      DO 10 I = 2, 100 ! offload
   10 A(I) = 1                                                          +A(I-1)
      DO 20 I = 2, 100 ! serial: dependence
   20 A(I) = 1                                                   +A(I-1)SUB00060
      END",
    );
}

#[test]
fn a_mark_in_the_first_column_starts_a_comment() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      DO 10 I = 2, 100 ! offload
CALL PAUSE
c     A(I) = A(I-1)
*     A(I) = A(I-1)
  !A(I) = A(I-1)
   10 A(I) = 1
      DO 20 I = 2, 100 ! serial: unknown-call
      CALL PAUSE
   20 A(I) = 1
      END",
    );
}

#[test]
fn anything_but_zero_in_column_6_continues_a_line() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      DO 10 I = 2, 100 ! offload
      A(I) = T
     0T0 = A(I)
   10 CONTINUE
      DO 20 I = 2, 100 ! serial: dependence
   20 A(I) = 1
C     A comment and an empty line do not end the statement.

     !+ A(I
     1-1)
      END",
    );
}

#[test]
fn a_tab_skips_to_column_7_or_marks_a_continuation() {
    check_fixed(
        "
\tSUBROUTINE S(A)
\tREAL A(100)
\tDO 10 I = 2, 100 ! offload
10\tA(I) = A(I
\t1+0)
\tDO 20 I = 2, 100 ! serial: dependence
20\tA(I) = A(I
\t1-1)
\tEND",
    );
}

#[test]
fn blanks_mean_nothing() {
    check_fixed(
        "
      SUB ROUTINES(AB)
      REALAB(2 00)
      DO10I=1,1 00 ! offload
  1 0 A B(I) = AB(I + 1 00)
      D O 2 0 I = 1, 10 1 ! serial: dependence
   20 A B(I) = AB(I + 1 00)
      E N D",
    );
}

#[test]
fn only_a_comma_tells_a_loop_from_an_assignment() {
    let loops_of = |header| {
        let source = format!("      {header}\n   10 CONTINUE\n      END\n");
        Project::of("main.f", source).explain("").loops.len()
    };
    assert_eq!((loops_of("DO 10 I = 1, 5"), loops_of("DO 10 I = 1. 5")), (1, 0));
}

#[test]
fn keywords_are_not_reserved() {
    check_fixed(
        "
      SUBROUTINE S(DO, IF, CALL)
      DIMENSION DO(100), IF(100), CALL(100)
      DO 10 I = 2, 100 ! offload
      IF(I) = I
      CALL(I) = DO(I-1)
   10 CONTINUE
      DO 20 I = 2, 100 ! serial: dependence
      IF (IF(I) .GT. 0) IF(I) = IF(I-1)
   20 CONTINUE
      END",
    );
}

#[test]
fn the_first_letter_gives_the_type() {
    let sums = |implicit, integer, real| {
        let source = format!(
            "
      SUBROUTINE S(A, K, X)
      {implicit}
      INTEGER A(100)
      DO 10 I = 1, 100 ! offload
   10 {integer} = {integer} + A(I)
      DO 20 I = 1, 100 ! serial: strict-fp
   20 {real} = {real} + A(I)
      END"
        );
        Project::of("main.f", source).check_verdicts("--all-safe --strict-fp");
    };
    sums("", "K", "X");
    sums("IMPLICIT REAL*8 (J-L), INTEGER (X)", "X", "K");
}

#[test]
fn a_statement_function_is_read_where_it_is_used() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(200)
      HERE(J) = 2*A(J)
      BEFORE(J) = HERE(J-1)
      NEXT(J) = J + 100
      DO 10 I = 2, 100 ! offload
   10 A(I) = HERE(I)
      DO 20 I = 2, 100 ! serial: dependence
   20 A(I) = BEFORE(I)
      DO 30 I = 1, 100 ! offload
   30 A(NEXT(I)) = A(I)
      DO 40 I = 1, 101 ! serial: dependence
   40 A(NEXT(I)) = A(I)
      END",
    );
}

#[test]
fn external_hides_an_intrinsic() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      EXTERNAL COS
      DO 10 I = 1, 100 ! offload
   10 A(I) = SIN(A(I))
      DO 20 I = 1, 100 ! serial: unknown-call
   20 A(I) = COS(A(I))
      END",
    );
}

#[test]
fn an_entry_has_its_own_effects() {
    check_fixed(
        "
      PROGRAM P
      REAL A(100)
      DO 10 I = 1, 100 ! parallel
   10 A(I) = PLAIN(1.0*I)
      DO 20 I = 1, 100 ! serial
   20 A(I) = COUNTD(A(I))
      PRINT *, A
      END
      FUNCTION PLAIN(X)
      DATA K /0/
      PLAIN = X + 1
      RETURN
      ENTRY COUNTD(X)
      K = K + 1
      COUNTD = X*K
      END",
    );
}

#[test]
fn included_declarations_and_statements_count() {
    let source = "
      SUBROUTINE S
      INCLUDE 'grid.inc'
      DO 10 I = 1, N ! offload
   10 A(I) = A(I+100)
      DO 20 I = 1, N + 1 ! serial: dependence
   20 A(I) = A(I+100)
      DO 30 I = 2, N ! serial: dependence
      include \"carry.inc\"
   30 CONTINUE
      END";
    Project::of("main.f", source)
        .with("headers/grid.inc", "      PARAMETER (N = 100)\n      COMMON /GRID/ A(3*N)\n")
        .with("carry.inc", "      A(I) = A(I-1)\n")
        .check_and_compile("-I headers");
}

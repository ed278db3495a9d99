//! What the standard forbids, and old programs do because it works.

use crate::support::runs::check_program;
use crate::support::{Project, check_fixed};

#[test]
fn a_short_last_member_of_common_runs_on() {
    let source = "
      COMMON W(500)
      COMMON /P/ A(500), B(500)
      CALL WORK(500)
      PRINT *, W(9), A(9), B(9)
      END
      SUBROUTINE WORK(N)
      COMMON W(1)
      COMMON /P/ V(2)
      DO 10 I = 1, N ! @par
   10 W(I) = I
      DO 20 I = 1, 2*N ! @par
   20 V(I) = I
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn a_known_length_shows_an_overrun() {
    let source = "
      COMMON /S/ FIRST, B(500)
      DO 20 K = 1, 12
      DO 10 I = 1, 500 ! serial: may-alias
   10 B(I) = B(I)/2 + K
   20 CALL CLEAR(FIRST, 501)
      END
      SUBROUTINE CLEAR(X, N)
      DIMENSION X(N)
      DO 10 I = 1, N
   10 X(I) = 0
      END";
    check_fixed(source);
}

#[test]
fn a_dump_of_any_length_may_cover_the_block() {
    let source = "
      COMMON /S/ A(500), B(500)
      DO 20 K = 1, 12
      DO 10 I = 1, 500 ! @par
   10 B(I) = B(I)/2 + K
      IF (K .EQ. 11) CALL DUMP(A, 1000 + IARGC())
   20 CONTINUE
      END
      SUBROUTINE DUMP(X, N)
      DIMENSION X(N)
      PRINT *, X(N)
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn a_length_from_loc_may_cover_the_block() {
    let source = "
      COMMON /S/ A(500), B(500), Z
      N = (LOC(Z) - LOC(A))/4
      DO 20 K = 1, 12
      DO 10 I = 1, 500 ! @par
   10 B(I) = B(I)/2 + K
      IF (K .EQ. 11) CALL CLEAR(A, N)
   20 CONTINUE
      PRINT *, B(9)
      END
      SUBROUTINE CLEAR(X, N)
      DIMENSION X(N)
      DO 10 I = 1, N
   10 X(I) = 0
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn a_large_local_array_keeps_its_values() {
    let source = "
! test: build=-fmax-stack-var-size=65536
      CALL STEP(1)
      CALL STEP(2)
      END
      SUBROUTINE STEP(K)
      DOUBLE PRECISION W(20000)
      DO 20 IT = 1, 5
      DO 10 I = 1, 20000 ! @par
      IF (K .EQ. 1 .AND. IT .EQ. 1) W(I) = 0
   10 W(I) = W(I) + IT
   20 CONTINUE
      PRINT *, W(9)
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn a_large_local_array_that_each_call_fills_is_not_copied() {
    let source = "
! test: needs=CREATE(W)
      DOUBLE PRECISION U(20000)
      U = 1
      DO 10 K = 1, 5
   10 CALL SMOOTH(U)
      PRINT *, U(9)
      END
      SUBROUTINE SMOOTH(U)
      PARAMETER (N = 20000)
      DOUBLE PRECISION U(N), W(N)
      DO 10 I = 2, N - 1 ! @par
   10 W(I) = U(I-1) + U(I+1)
      DO 20 I = 2, N - 1 ! @par
   20 U(I) = W(I)
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn a_dummy_may_be_declared_too_short() {
    let source = "
      DIMENSION A(3000), B(4000), C(3000), IX(3000)
      IX = 3000
      A = 1
      B = 2
      CALL GATHER(A, C, IX)
      CALL GATHER(B(7), C, IX)
      PRINT *, SUM(C)
      END
      SUBROUTINE GATHER(X, C, IX)
      DIMENSION X(2), C(3000), IX(3000)
      DO 10 I = 1, 3000
   10 C(I) = X(IX(I))
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn labels_are_no_values_on_the_device() {
    let source = "
      DIMENSION U(500)
      DO 10 I = 1, 500 ! host: not-on-device
      ASSIGN 5 TO L
      GO TO L, (5)
    5 U(I) = I
   10 CONTINUE
      DO 20 I = 1, 500 ! host: not-on-device
      CALL PICK(I, *20)
      U(I) = 2
   20 CONTINUE
      END
      SUBROUTINE PICK(K, *)
      IF (K .EQ. 3) RETURN 1
      END";
    check_fixed(source);
}

//! Labels, the jumps to them, and named loops.

use crate::support::runs::check_program;
use crate::support::{Project, check_fixed, check_free};

#[test]
fn loops_may_share_their_last_statement() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(50,50)
      DO 10 J = 1, 50 ! offload
      DO 10 I = 1, 50 ! inside
   10 A(I,J) = I
      DO 20 J = 2, 50 ! serial: dependence
      DO 20 I = 1, 50 ! parallel
   20 A(I,J) = A(I,J-1)
      DO 30, J = 1, 50 ! offload
      DO 30, I = 2, 50 ! serial: dependence
      A(I,J) = A(I-1,J)
   30 CONTINUE
      END",
    );
}

#[test]
fn goto_may_skip_an_iteration_but_not_leave() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      DO 10 I = 1, 100 ! offload
      IF (A(I) .LT. 0) GO TO 10
      A(I) = 1
   10 CONTINUE
      DO 20 I = 1, 100 ! serial: early-exit
      IF (A(I) .LT. 0) GO TO 30
      A(I) = 1
   20 CONTINUE
   30 END",
    );
}

#[test]
fn a_loop_made_of_goto_can_carry_a_dependence() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(200)
      DO 20 I = 1, 100 ! offload
   10 A(I) = A(I)/2
      IF (A(I) .GT. 1) GO TO 10
   20 CONTINUE
      DO 40 I = 1, 100 ! serial
      K = I
   30 A(K) = A(K)/2
      K = K + 1
      IF (K .LT. I + 3) GO TO 30
   40 CONTINUE
      END",
    );
}

#[test]
fn data_stays_on_the_device_in_a_time_loop_made_of_goto() {
    let source = "
! test: max-kb=40
      DOUBLE PRECISION A(1000)
      A = 0
      K = 0
   10 K = K + 1
      DO 20 I = 1, 1000 ! @par
   20 A(I) = A(I)/2 + I
      IF (K .LT. 100) GO TO 10
      PRINT *, SUM(A)
      END";
    check_program(&Project::of("main.f", source));
}

#[test]
fn arithmetic_if_has_three_ways() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      DO 13 I = 1, 100 ! offload
      IF (A(I)) 11, 13, 11
   11 T = A(I)
   12 A(I) = T*T
   13 CONTINUE
      DO 23 I = 1, 100 ! serial: carried-scalar
      IF (A(I)) 21, 22, 23
   21 U = A(I)
   22 A(I) = U*U
   23 CONTINUE
      DO 31 I = 1, 100 ! serial: early-exit
      IF (A(I)) 31, 31, 32
   31 A(I) = 0
   32 END",
    );
}

#[test]
fn computed_goto_can_fall_through() {
    check_fixed(
        "
      SUBROUTINE S(A, K)
      DIMENSION A(100), K(100)
      DO 12 I = 1, 100 ! offload
      GO TO (11, 12), K(I)
   11 T = A(I)
      A(I) = T*T
   12 CONTINUE
      DO 22 I = 1, 100 ! serial: carried-scalar
      GO TO (21, 22), K(I)
      A(I) = U
   21 U = A(I)
   22 CONTINUE
      END",
    );
}

#[test]
fn assigned_goto_needs_its_list_of_labels() {
    check_fixed(
        "
      SUBROUTINE LISTED(A)
      REAL A(100)
      ASSIGN 10 TO L
      GO TO L, (10)
   10 CONTINUE
      DO 20 I = 1, 100 ! offload
   20 A(I) = I
      END
      SUBROUTINE BARE(A)
      REAL A(100)
      ASSIGN 30 TO L
      DO 20 I = 1, 100 ! serial
      IF (A(I) .LT. 0) GO TO L
   20 A(I) = I
   30 END",
    );
}

#[test]
fn a_name_says_which_loop_is_left() {
    check_free(
        "subroutine s(a)
            real :: a(50,50)
            columns: do j = 1, 50 ! offload
                do i = 1, 50 ! serial
                    if (a(i,j) < 0) cycle columns
                    a(i,j) = 1
                end do
            end do columns
            do j = 1, 50 ! offload
                rows: do i = 1, 50 ! serial: early-exit
                    if (a(i,j) < 0) exit rows
                    a(i,j) = 1
                end do rows
            end do
            search: do j = 1, 50 ! serial: early-exit
                do i = 1, 50
                    if (a(i,j) < 0) exit search
                    a(i,j) = 1
                end do
            end do search
        end",
    );
}

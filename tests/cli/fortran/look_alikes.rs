//! What has one syntax tree and two meanings, which only the declarations tell apart.

use crate::support::check_fixed;

#[test]
fn a_statement_function_is_no_assignment_to_an_array() {
    check_fixed(
        "
      SUBROUTINE FUNCTN(A)
      REAL A(200)
      K(I) = I + 100
      DO 10 I = 1, 100 ! offload
   10 A(K(I)) = A(I)
      END
      SUBROUTINE ARRAY(A, K, I)
      REAL A(200)
      INTEGER K(100)
      K(I) = I + 100
      DO 10 I = 1, 100 ! serial
   10 A(K(I)) = A(I)
      END",
    );
}

#[test]
fn an_element_is_no_call() {
    check_fixed(
        "
      SUBROUTINE ARRAY(A, B)
      REAL A(100), B(100)
      DO 10 I = 1, 100 ! offload
   10 A(I) = B(I)
      END
      SUBROUTINE FUNCTN(A)
      REAL A(100), B
      DO 10 I = 1, 100 ! serial
   10 A(I) = B(I)
      END",
    );
}

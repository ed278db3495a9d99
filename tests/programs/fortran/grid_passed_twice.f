C     Grids are slices of one buffer. The last call overlaps them, and
C     one passes a part of a matrix, which ends inside a column.
      PROGRAM LEVELS
      DOUBLE PRECISION BUF(900), A(10,10)
      INTEGER IR(3)
      DATA IR /1, 401, 411/
      DO 10 I = 1, 900
   10 BUF(I) = MOD(I, 11)
      DO 20 J = 1, 10
      DO 20 I = 1, 10
   20 A(I,J) = I + J
      N = 10 + COMMAND_ARGUMENT_COUNT()
      DO 30 K = 1, 2
        CALL SPREAD2(BUF(IR(K)), BUF(IR(K+1)), N, N)
        CALL SHRINK(A(K+1,K), 10, 9 - K, 11 - K)
   30 CONTINUE
      WRITE (*, '(3F16.6)') BUF(430), BUF(505), A(9,10)
      END
      SUBROUTINE SPREAD2(U, V, M, N)
      DOUBLE PRECISION U(M,N), V(M,N)
      DO J = 1, N ! @guard
        DO I = 1, M
          V(I,J) = V(I,J) + 0.5D0 * U(I,J)
        END DO
      END DO
      END
      SUBROUTINE SHRINK(A, LDA, M, N)
      DOUBLE PRECISION A(LDA,N)
      DO J = 1, N ! @par
        DO I = 1, M
          A(I,J) = 0.5D0 * A(I,J)
        END DO
      END DO
      END

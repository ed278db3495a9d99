C     Variables without a declaration keep their values after the loop.
      PROGRAM MAIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DIMENSION SUMS(2)
      DATA SUMS /2*0D0/
      CALL DRAIN(SUMS(1))
      DO 10 K = 1, 200
        CALL SCALED
        CALL DRAIN(SUMS(1))
        CALL BOTH(N - K/200*N)
        CALL DRAIN(SUMS(1))
        CALL MATCH
        CALL DRAIN(SUMS(2))
   10 CONTINUE
      PRINT '(F20.0)', SUMS
      END

      SUBROUTINE SCALED
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 1, N ! changed: last value
        S = B(3,J) + 1
        DO 10 I = 1, N
          A(I,J) = S * A(I,J)
   10 CONTINUE
      X(1) = S + 100*J
      END

C     Both counters are read, and the loops end at one assignment.
      SUBROUTINE BOTH(M)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      S = 0
      DO 10 J = 1, N ! changed: last values
      DO 10 I = 1, M
        S = B(I,J) + 1
   10 A(I,J) = S * A(I,J)
      X(1) = S + 100*J + 7*I
      END

C     The last iteration need not be the last that sets it.
      SUBROUTINE MATCH
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      S = -1
      DO 10 J = 1, N ! kept: last value
        IF (B(3,J) .GT. 5) S = J
        DO 10 I = 1, N
          A(I,J) = 2 * A(I,J)
   10 CONTINUE
      X(1) = S
      END

C     Adds a checksum of the arrays to a total, and fills them again.
      SUBROUTINE DRAIN(TOTAL)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 1, N
      DO 10 I = 1, N
        TOTAL = TOTAL + (J*N + I) * (A(I,J) + 3*B(I,J) + 7*X(I))
        A(I,J) = MOD(J*J + 3*I, 5)
        B(I,J) = MOD(J + I*I, 7)
   10 CONTINUE
      DO 20 I = 1, N
   20 X(I) = MOD(I, 3)
      END

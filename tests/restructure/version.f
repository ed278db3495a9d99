C     A copy of a loop needs labels of its own.
      PROGRAM MAIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DIMENSION SUMS(2)
      DATA SUMS /2*0D0/
      LEVEL = IARGC()
      CALL DRAIN(SUMS(1))
      DO 10 K = 1, 200
        CALL TRACE(LEVEL)
        CALL DRAIN(SUMS(1))
        CALL WARN
        CALL DRAIN(SUMS(2))
   10 CONTINUE
      PRINT '(F20.0)', SUMS
      END

      SUBROUTINE TRACE(LEVEL)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 20 J = 1, N ! changed: timer and debug calls
        IF (LEVEL .GT. 0) WRITE (*,100) J
  100   FORMAT (' COLUMN', I4)
        DO 10 I = 1, N
          IF (B(I,J) .LT. 2) GO TO 10
          A(I,J) = B(I,J) + J
   10   CONTINUE
   20 CONTINUE
      END

C     The test is of the data.
      SUBROUTINE WARN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 20 J = 1, N ! kept: timer and debug calls
        DO 10 I = 1, N
          A(I,J) = B(I,J) + J
   10   CONTINUE
        IF (A(1,J) .GT. 100) WRITE (*,*) J
   20 CONTINUE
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

C     Wavefronts through loops that share their last statement.
      PROGRAM MAIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DIMENSION SUMS(2)
      DATA SUMS /2*0D0/
      CALL DRAIN(SUMS(1))
      DO 10 K = 1, 200
        CALL PATH
        CALL DRAIN(SUMS(1))
        CALL WRAP
        CALL DRAIN(SUMS(2))
   10 CONTINUE
      PRINT '(F20.0)', SUMS
      END

      SUBROUTINE PATH
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 2, N ! changed: wavefronts
      DO 10 I = 2, N
   10 A(I,J) = MAX(A(I-1,J), A(I,J-1)) + B(I,J) + B(I-1,J) + B(I,J-1) +
     &   B(I-1,J-1)
      END

C     Each column needs the end of the one before.
      SUBROUTINE WRAP
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 2, N ! kept: wavefronts
      DO 10 I = 2, N
   10 A(I,J) = MAX(A(I-1,J), A(N,J-1)) + B(I,J)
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

C     Comments and sequence numbers are kept, and so is the style.
      PROGRAM MAIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DIMENSION SUMS(2)
      DATA SUMS /2*0D0/
      CALL DRAIN(SUMS(1))
      DO 10 K = 1, 200
        CALL SWEEP
        CALL DRAIN(SUMS(1))
        CALL SPLIT
        CALL DRAIN(SUMS(2))
   10 CONTINUE
      PRINT '(F20.0)', SUMS
      END

      SUBROUTINE SWEEP
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 2, N ! changed: wavefronts
C       first note
      DO 10 I = 2, N ! beside the inner header
        T = A(I-1,J) + A(I,J-1)                                         SWP00020
        A(I,J) = MOD(T, 7D0)                                            SWP00030
C       above the label
   10 CONTINUE ! beside the label, in a comment that runs past the last column of fixed form
      END

      SUBROUTINE SPLIT
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 2, N ! changed: split the loop
        X(J) = X(J-1) + 1
        DO 10 I = 1, N
   10     A(I,J) = X(J) + B(I,J) ! beside the shared label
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

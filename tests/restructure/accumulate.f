C     The name of a new scalar pushes a full line past column 72.
      PROGRAM MAIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DIMENSION SUMS(2)
      DATA SUMS /2*0D0/
      CALL DRAIN(SUMS(1))
      DO 10 K = 1, 200
        CALL TOTAL
        CALL DRAIN(SUMS(1))
        CALL ITSELF
        CALL DRAIN(SUMS(2))
   10 CONTINUE
      PRINT '(F20.0)', SUMS
      END

      SUBROUTINE TOTAL
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 1, N ! changed: in a scalar while
      DO 10 I = 1, N
      X(1)=X(1)+A(I,J)*B(I,J)+A(I,J)*A(I,J)+B(I,J)*B(I,J)+2*A(I,J)*X(2)+
C     A comment between two parts of a statement.
     1  B(I,J)
   10 CONTINUE
      END

C     One iteration reads the sum as A(I,J).
      SUBROUTINE ITSELF
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DO 10 J = 1, N ! kept: in a scalar while
      DO 10 I = 1, N
   10 A(5,5) = A(5,5) + A(I,J)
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

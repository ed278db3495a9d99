C     A callee that fills scratch in COMMON joins the calling loop.
      PROGRAM MAIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      DIMENSION SUMS(2)
      DATA SUMS /2*0D0/
      CALL DRAIN(SUMS(1))
      DO 10 K = 1, 200
        CALL ALL
        CALL DRAIN(SUMS(1))
        CALL AFTER
        CALL DRAIN(SUMS(2))
   10 CONTINUE
      PRINT '(F20.0)', SUMS
      END

      SUBROUTINE SMOOTH(J)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      COMMON /WORK/ W(N)
      DO 10 I = 1, N
   10 W(I) = 2*A(I,J)
      DO 20 I = 2, N
   20 B(I,J) = W(I) + W(I-1)
      END

      SUBROUTINE ALL
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      COMMON /WORK/ W(N)
      DO 10 I = 1, N ! changed: inlined
        CALL SMOOTH(I)
   10 CONTINUE
      END

C     The result is the scratch of the last call.
      SUBROUTINE KEEP(J)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      COMMON /LAST/ V(N)
      DO 10 I = 1, N
   10 V(I) = 2*A(I,J)
      DO 20 I = 2, N
   20 B(I,J) = V(I) + V(I-1)
      END

      SUBROUTINE AFTER
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N=40)
      COMMON /GRID/ A(N,N), B(N,N), X(N)
      COMMON /LAST/ V(N)
      DO 10 J = 1, N ! kept: its own
        CALL KEEP(J)
   10 CONTINUE
      X(1) = V(3)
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

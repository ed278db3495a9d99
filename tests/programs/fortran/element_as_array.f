      PROGRAM SEQASC
      DOUBLE PRECISION A(10,12)
      DO 5 J = 1, 12 ! @par
      DO 5 I = 1, 10
    5 A(I,J) = I + 10*J
      DO 30 K = 1, 3 ! @seq
         DO 10 J = 1, 11 ! @seq
   10    CALL DAMP(15, A(1,J))
         DO 20 J = 1, 12
   20    CALL DAMP(10, A(1,J))
         CALL CUBE(A(6,2))
         CALL DAMP(120, A)
         PRINT *, A(5,2), A(6,2), A(9,8), A(10,8)
   30 CONTINUE
      PRINT *, SUM(A)
      END
      SUBROUTINE DAMP(N, X)
      DOUBLE PRECISION X(N)
      DO 10 I = 1, N
   10 X(I) = 0.5D0*X(I) + I
      END
      SUBROUTINE CUBE(X)
      DOUBLE PRECISION X(4,4,4)
      DO 10 K = 1, 4
      DO 10 J = 1, 4
      DO 10 I = 1, 4
   10 X(I,J,K) = X(I,J,K) + I*J - K
      END

      PROGRAM ENTER
      DOUBLE PRECISION A(100), PLAIN, COUNTD
      EXTERNAL PLAIN, COUNTD
      DO 5 I = 1, 100 ! @par
    5 A(I) = I
      DO 20 K = 1, 3 ! @seq
         CALL BOTH(A, 100)
         DO 10 I = 1, 100 ! @par
   10    A(I) = A(I) - 1
         CALL LATTER(100, A)
   20 CONTINUE
      DO 30 I = 1, 100 ! @seq
   30 A(I) = COUNTD(A(I))
      DO 40 I = 1, 100
   40 A(I) = PLAIN(A(I))
      PRINT *, SUM(A), A(1)
      END
      SUBROUTINE BOTH(X, N)
      DOUBLE PRECISION X(N)
      DO 10 I = 1, N
   10 X(I) = 2*X(I)
      ENTRY LATTER(N, X)
      X(1) = X(N)
      DO 20 I = 1, N
   20 X(I) = X(I) + I
      END
      DOUBLE PRECISION FUNCTION PLAIN(X)
      DOUBLE PRECISION X, COUNTD
      DATA K /0/
      PLAIN = X + 1
      RETURN
      ENTRY COUNTD(X)
      K = K + 1
      COUNTD = X*K
      END

      PROGRAM BYREF
      DOUBLE PRECISION A(200), T, STEP
      DO 5 I = 1, 200 ! @par
    5 A(I) = I
      LAG = 0
      CALL INC(LAG)
      DO 10 I = 2, 100 ! @guard
   10 A(I) = A(I-LAG)*0.5D0 + 1
      N = 50
      DO 30 K = 1, 4 ! @seq
         DO 20 I = 1, N ! @par
   20    A(I) = A(I) + K
         CALL INC(N)
   30 CONTINUE
      T = 0
      DO 40 I = 1, 100 ! @seq
   40 A(I) = A(I) + STEP(T)
      DO 50 I = 1, N ! @seq
         CALL INC(N)
   50 A(I) = A(I) + N*A(N-1)/1.D4
      PRINT *, N, T, SUM(A)
      END
      SUBROUTINE INC(K)
      K = K + 1
      END
      DOUBLE PRECISION FUNCTION STEP(X)
      DOUBLE PRECISION X
      X = 0.9D0*X + 1
      STEP = X
      END

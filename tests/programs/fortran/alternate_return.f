      PROGRAM ALTRET
      DOUBLE PRECISION A(100)
      DO 5 I = 1, 100 ! @par
    5 A(I) = I
      DO 10 I = 1, 100 ! @seq
         CALL TEST(A(I), 40.D0, *20)
   10 A(I) = A(I) + 0.5D0
   20 PRINT *, I
      DO 30 K = 1, 10 ! @seq
         CALL GROW(A, *40)
         DO 25 I = 1, 100 ! @par
   25    A(I) = A(I) + 1
   30 CONTINUE
      A(1) = 0
   40 PRINT *, K, SUM(A)
      END
      SUBROUTINE TEST(X, TOP, *)
      DOUBLE PRECISION X, TOP
      IF (X .GT. TOP) RETURN 1
      END
      SUBROUTINE GROW(A, *)
      DOUBLE PRECISION A(100)
      DO 10 I = 1, 100 ! @par
   10 A(I) = 2*A(I)
      IF (A(1) .GT. 30) RETURN 1
      DO 20 I = 1, 100 ! @par
   20 A(I) = A(I) + 1
      END

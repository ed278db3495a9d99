      PROGRAM SKIP
      DOUBLE PRECISION A(100), B(100)
      DO 5 I = 1, 100 ! @par
      B(I) = -1
    5 A(I) = I
      DO 50 K = 1, 5 ! @seq
         IF (K .EQ. 1) GO TO 25
         IF (K .EQ. 3) GO TO 40
         DO 20 I = 1, 100 ! @par
   20    B(I) = A(I)*K
   25    DO 30 I = 1, 100
   30    A(I) = A(I) + B(I)
         IF (K .EQ. 4) GO TO 60
   40    A(1) = A(2) + B(3)
   50 CONTINUE
      A(1) = 0
   60 PRINT *, K, SUM(A), SUM(B)
      END

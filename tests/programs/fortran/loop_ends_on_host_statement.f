      PROGRAM ENDS
      DOUBLE PRECISION A(100)
      CHARACTER*3 TEXT(3)
      DATA TEXT /'1.5', '2.5', '3.5'/
      DO 5 I = 1, 100 ! @par
    5 A(I) = I
      DO 20 K = 1, 4 ! @seq
         DO 10 I = 1, 100 ! @par
   10    A(I) = A(I)*1.5D0
   20 A(K) = A(K+1) - 7
      DO 40 K = 1, 4 ! @seq
         DO 30 I = 1, 100 ! @par
   30    A(I) = A(I) + K
         IF (K .EQ. 2) GO TO 40
         A(3) = 0
   40 PRINT *, A(3), A(4)
      DO 60, K = 1, 3 ! @seq
         DO 50, I = 1, 100 ! @par
            A(I) = A(I) - 1
   50    END DO
   60 READ (TEXT(K),*) A(K)
      PRINT *, SUM(A)
      END

      PROGRAM EXTEND
      DOUBLE PRECISION A, B, ALL(200)
      COMMON /POOL/ A(100), B(100)
      EQUIVALENCE (ALL, A)
      DO 5 I = 1, 200
    5 ALL(I) = I
      DO 10 I = 1, 100 ! @seq
   10 B(I) = 0.5D0*ALL(I+99) + 1
      DO 30 K = 1, 3 ! @seq
         DO 20 I = 1, 100
   20    B(I) = B(I) + A(I)
         CALL TAIL
   30 CONTINUE
      PRINT *, SUM(ALL)
      END
      SUBROUTINE TAIL
      DOUBLE PRECISION HEAD, W(200)
      COMMON /POOL/ HEAD
      EQUIVALENCE (W(1), HEAD)
      W(150) = W(151) + HEAD
      HEAD = HEAD + 1
      END

      PROGRAM TYPES
      DOUBLE PRECISION X, S
      COMMON /Z/ X(2,50)
      COMMON /SCR/ KEY(200)
      DO 5 I = 1, 50 ! @par
      X(1,I) = I
    5 X(2,I) = 1
      S = 0
      DO 30 K = 1, 3 ! @seq
         DO 10 I = 1, 200 ! @par
   10    KEY(I) = I*K
         DO 20 I = 1, 50 ! @par
   20    X(2,I) = X(2,I) + KEY(4*I)
         CALL TURN(S)
   30 CONTINUE
      PRINT *, S, X(1,7), X(2,50)
      END
      SUBROUTINE TURN(S)
      COMPLEX*16 C
      DOUBLE PRECISION T, S
      COMMON /Z/ C(50) /SCR/ T(100)
      DO 10 I = 1, 50
         C(I) = C(I)*(0.6D0,0.8D0)
   10 T(I) = DIMAG(C(I))
      S = S + T(3) + T(50)
      END

C     A label on a DO moves to a line of its own.
      PROGRAM MAIN
      INTEGER N, I, J, ROUND
      PARAMETER (N = 40)
      DOUBLE PRECISION A(N,N), TOTAL
      DATA A /1600*1D0/
      ROUND = 0
   10 DO 20 J = 1, N ! changed: moved the label 10
        DO 20 I = 1, N
          A(I,J) = A(I,J) + I + 2*J
   20 CONTINUE
      ROUND = ROUND + 1
      IF (ROUND .LT. 200) GO TO 10
      TOTAL = 0
   30 DO 40 I = 1, N ! kept: moved the label
        TOTAL = MOD(3*TOTAL + A(I,I), 1009D0)
   40 CONTINUE
      IF (TOTAL .LT. 0) GO TO 30
      PRINT '(F20.0)', TOTAL
      END

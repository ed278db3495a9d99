! test: needs=REDUCTION
      PROGRAM CARDS                                                     CRD00010
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)                               CRD00020
      PARAMETER (N = 60)
      COMMON /FIELD/ A(N,N), B(N,N)
      AVG(X,Y) = 0.5D0*(X + Y)
      DO 10 J = 1, N ! @par
      DO 10 I = 1, N
   10 A(I,J) = I + 2*J
      DO 20 J = 2, N ! @seq
      DO 20 I = 1, N
   20 A(I,J) = AVG(A(I,J), A(I,J-1))
      CALL COPY
      S = 0.D0
      DO 40 J = 1, N ! @par
         DO 30 I = 1, N
            IF (B(I,J) .LT. 9.D0) GO TO 30
            S = S +
     &          B(I,J)
   30    CONTINUE
   40 CONTINUE
      DO 50 I = 1, N ! @seq
         IF (B(I,1) .GT. 30.D0) GOTO 60
         B(I,1) = 0.D0
   50 CONTINUE
   60 WRITE (*,'(I4,2E20.10)') I, S, B(N,N)
      END
      SUBROUTINE COPY
      DOUBLE PRECISION P, Q
      COMMON /FIELD/ P(3600), Q(3600)
      DO 10 K = 1, 3600 ! @par
         Q(K) = P(K)
   10 CONTINUE
      END

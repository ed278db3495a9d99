C     The potential in a uniformly charged square, by red-black
C     successive over-relaxation.  The five-point stencil is exact for
C     cubics, so the result is checked against the cubic on the edges.
#ifndef N
#define N 1280
#endif
      PROGRAM POTENT
      IMPLICIT REAL*8 (A-H,O-Z)
      PARAMETER (M = N)
      PARAMETER (MAXIT = 10*M, TOL = 1.D-8)
      COMMON PHI(0:M,0:M), RHO(0:M,0:M)
      EXACT(X,Y) = X**3 - 3*X*Y*Y + 2 - 0.5D0*(X*X + Y*Y)
C
      H = 1.D0/M
      DO 110 J = 0, M
         DO 100 I = 0, M
            RHO(I,J) = 2*H*H
            PHI(I,J) = 0.D0
  100    CONTINUE
  110 CONTINUE
      DO 120 K = 0, M
         PHI(K,0) = EXACT(K*H, 0.D0)
         PHI(K,M) = EXACT(K*H, 1.D0)
         PHI(0,K) = EXACT(0.D0, K*H)
         PHI(M,K) = EXACT(1.D0, K*H)
  120 CONTINUE
C
      OMEGA = 2/(1 + SIN(4*ATAN(1.D0)*H))
      ITER = 0
  200 ITER = ITER + 1
      CALL SWEEP(PHI, RHO, M, 0, OMEGA, DRED)
      CALL SWEEP(PHI, RHO, M, 1, OMEGA, DBLACK)
      IF (MAX(DRED,DBLACK) .GT. TOL .AND. ITER .LT. MAXIT) GO TO 200
C
      TOTAL = 0.D0
      ERR = 0.D0
      DO 300 J = 1, M-1
      DO 300 I = 1, M-1
         TOTAL = TOTAL + PHI(I,J)
         ERR = ERR + (PHI(I,J) - EXACT(I*H, J*H))**2
  300 CONTINUE
      WRITE (6,900) ITER, TOTAL/(M-1)**2, PHI(M/2,M/2)
      IF (ITER .LT. MAXIT .AND. SQRT(ERR)*H .LT. M*TOL) THEN
         WRITE (6,'(A)') 'ok'
      ELSE
         WRITE (6,'(A)') 'FAILED'
         STOP 1
      END IF
  900 FORMAT ('SWEEPS', I8 / 'MEAN  ', 1PE18.10 / 'CENTRE', E18.10)
      END
C
C     Relaxes the points of one colour.  BIG returns the largest change.
      SUBROUTINE SWEEP(PHI, RHO, M, KOLOR, OMEGA, BIG)
      IMPLICIT REAL*8 (A-H,O-Z)
      DIMENSION PHI(0:M,0:M), RHO(0:M,0:M)
      BIG = 0.D0
      DO 20 J = 1, M-1
         DO 10 I = 1 + MOD(J+KOLOR,2), M-1, 2
            AROUND = PHI(I-1,J) + PHI(I+1,J) + PHI(I,J-1) + PHI(I,J+1)
            DELTA = OMEGA*(0.25D0*(AROUND + RHO(I,J)) - PHI(I,J))
            PHI(I,J) = PHI(I,J) + DELTA
            BIG = MAX(BIG, ABS(DELTA))
   10    CONTINUE
   20 CONTINUE
      RETURN
      END

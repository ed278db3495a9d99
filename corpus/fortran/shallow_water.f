C     A seiche in a square basin: the shallow water equations on a
C     staggered grid, stepped forward-backward.  The wave is low, so it
C     is checked against linear theory; the volume must be conserved.
C     Argument: cells along an edge.
      PROGRAM SEICHE
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (MX = 1200)
      COMMON /FLOW/ H(0:MX+1,0:MX+1), U(0:MX,MX), V(MX,0:MX)
      COMMON /BASIN/ G, DEPTH, AMP, DX, DT, PI, N
      CHARACTER*16 ARG
      WAVE(I,J) = COS(PI*(I-0.5D0)/N)*COS(2*PI*(J-0.5D0)/N)
C
      N = MX
      IF (IARGC() .GE. 1) THEN
         CALL GETARG(1, ARG)
         READ (ARG,*) N
      END IF
      IF (N .LT. 8 .OR. N .GT. MX) THEN
         WRITE (*,*) 'THE SIZE MUST BE FROM 8 TO', MX
         STOP 2
      END IF
      PI = 4*ATAN(1.D0)
      G = 9.81D0
      DEPTH = 50.D0
      AMP = 0.01D0
      DX = 2.D4/N
      COUR = 0.5D0
      DT = COUR*DX/SQRT(G*DEPTH)
      NSTEP = 3*N/2
C
      DO 10 J = 1, N
      DO 10 I = 1, N
         H(I,J) = AMP*WAVE(I,J)
   10 CONTINUE
      DO 20 J = 1, N
      DO 20 I = 0, N
         U(I,J) = 0.D0
         V(J,I) = 0.D0
   20 CONTINUE
C
      DO 30 ISTEP = 1, NSTEP
         CALL MOMENT
         CALL CONTIN
         IF (MOD(ISTEP,NSTEP/4) .EQ. 0) WRITE (*,900) ISTEP, H(1,1)
   30 CONTINUE
C
C     The mode's phase advances by THETA a step.  The velocity starts
C     half a step behind the surface, hence the half.
      THETA = 2*ASIN(COUR*SQRT(SIN(0.5D0*PI/N)**2 + SIN(PI/N)**2))
      HEIGHT = AMP*COS((NSTEP+0.5D0)*THETA)/COS(0.5D0*THETA)
      VOL = 0.D0
      SQ = 0.D0
      ERR = 0.D0
      DO 50 J = 1, N
         DO 40 I = 1, N
            VOL = VOL + H(I,J)
            SQ = SQ + H(I,J)**2
            ERR = DMAX1(ERR, DABS(H(I,J) - HEIGHT*WAVE(I,J)))
   40    CONTINUE
   50 CONTINUE
      WRITE (*,910) SQRT(SQ)/N
      IF (ERR .LT. 2.D-3*AMP .AND. ABS(VOL) .LT. 1.D-12*N*N) GO TO 60
      WRITE (*,'(A)') 'FAILED'
      STOP 1
   60 WRITE (*,'(A)') 'ok'
  900 FORMAT ('STEP', I6, '  TIDE GAUGE', 1PE18.10)
  910 FORMAT ('RMS ELEVATION', 1PE18.10)
      END
C
C     Accelerates the water down the slope of the surface.  Nothing
C     flows through the walls.
      SUBROUTINE MOMENT
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (MX = 1200)
      COMMON /FLOW/ H(0:MX+1,0:MX+1), U(0:MX,MX), V(MX,0:MX)
      COMMON /BASIN/ G, DEPTH, AMP, DX, DT, PI, N
      C = G*DT/DX
      DO 10 J = 1, N
      DO 10 I = 1, N-1
   10 U(I,J) = U(I,J) - C*(H(I+1,J) - H(I,J))
      DO 20 J = 1, N-1
      DO 20 I = 1, N
   20 V(I,J) = V(I,J) - C*(H(I,J+1) - H(I,J))
      RETURN
      END
C
C     Moves the surface by the divergence of the volume flux.
      SUBROUTINE CONTIN
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (MX = 1200)
      COMMON /FLOW/ H(0:MX+1,0:MX+1), U(0:MX,MX), V(MX,0:MX)
      COMMON /BASIN/ G, DEPTH, AMP, DX, DT, PI, N
      COMMON /WORK/ DIV(MX,MX)
      FLUX(W,HL,HR) = W*(DEPTH + 0.5D0*(HL + HR))
      DO 10 J = 1, N
      DO 10 I = 1, N
         DIV(I,J) = FLUX(U(I,J), H(I,J), H(I+1,J))
     1            - FLUX(U(I-1,J), H(I-1,J), H(I,J))
     2            + FLUX(V(I,J), H(I,J), H(I,J+1))
     3            - FLUX(V(I,J-1), H(I,J-1), H(I,J))
   10 CONTINUE
      DO 20 J = 1, N
      DO 20 I = 1, N
         H(I,J) = H(I,J) - DT/DX*DIV(I,J)
   20 CONTINUE
      RETURN
      END

*     Parallel-beam tomography by filtered back-projection.  The object
*     is a sum of Gaussian blobs, whose line integrals are known, and
*     the reconstruction is checked against it to second order.
*     Argument: pixels along an edge.
      Program Tomo
      Implicit None
      Integer MaxPix, MaxDet, NBlob
      Parameter (MaxPix = 1400, MaxDet = 3*MaxPix/4 + 1, NBlob = 3)
      Real*8 Sino(-MaxDet:MaxDet,MaxPix), Filt(-MaxDet:MaxDet,MaxPix)
      Real*8 Image(MaxPix,MaxPix), Cs(MaxPix), Sn(MaxPix)
      Real*8 X0(NBlob), Y0(NBlob), Width(NBlob), Dens(NBlob)
      Real*8 Pi, H, X, Y, S, Truth, Mass, Miss
      Integer NPix, NDet, NView, I, J, K
      Character*16 Arg
      Parameter (Pi = 3.14159265358979324D0)
      Save Sino, Filt, Image
      Data X0    / 0.00D0,  0.30D0, -0.35D0/,
     +     Y0    / 0.00D0, -0.20D0,  0.25D0/,
     +     Width / 0.35D0,  0.20D0,  0.25D0/,
     +     Dens  / 1.00D0, -0.40D0,  0.70D0/

      NPix = MaxPix
      If (IArgC() .ge. 1) Then
        Call GetArg(1, Arg)
        Read (Arg,*) NPix
      End If
      If (NPix .lt. 16 .or. NPix .gt. MaxPix) Then
        Print *, 'The size must be from 16 to', MaxPix
        Stop 2
      End If
*     The detector spans the diagonal of the image, [-1,1] squared.
      NDet = 3*NPix/4 + 1
      NView = NPix
      H = 2.D0/NPix

      Do J = 1, NView
        Cs(J) = Cos(Pi*(J - 1)/NView)
        Sn(J) = Sin(Pi*(J - 1)/NView)
      End Do
      Do J = 1, NView
        Do I = -NDet, NDet
          Sino(I,J) = 0
          Do K = 1, NBlob
            S = (I*H - X0(K)*Cs(J) - Y0(K)*Sn(J))/Width(K)
            Sino(I,J) = Sino(I,J) + Dens(K)*Width(K)*Sqrt(Pi)*Exp(-S*S)
          End Do
        End Do
      End Do

      Call Ramp(Sino, Filt, MaxDet, NDet, NView, H)
      Call Smear(Filt, MaxDet, Cs, Sn, NView, Image, MaxPix, NPix)

      Mass = 0
      Miss = 0
      Do J = 1, NPix
        Do I = 1, NPix
          X = (I - 0.5D0)*H - 1
          Y = (J - 0.5D0)*H - 1
          Truth = 0
          Do K = 1, NBlob
            S = ((X - X0(K))**2 + (Y - Y0(K))**2)/Width(K)**2
            Truth = Truth + Dens(K)*Exp(-S)
          End Do
          Mass = Mass + Image(I,J)*H*H
          Miss = Miss + (Image(I,J) - Truth)**2
        End Do
      End Do
      Print '(A,1PE18.10)', 'Mass  ', Mass
      Print '(A,1PE18.10)', 'Centre', Image(NPix/2,NPix/2)
      If (Sqrt(Miss)/NPix .lt. H*H) Then
        Print '(A)', 'ok'
      Else
        Print '(A)', 'FAILED'
        Stop 1
      End If
      End

*     Convolves each view with the band-limited ramp filter, whose even
*     taps vanish except at the centre.
      Subroutine Ramp(Sino, Filt, Ld, NDet, NView, H)
      Implicit None
      Integer Ld, NDet, NView, I, J, K
      Real*8 Sino(-Ld:Ld,NView), Filt(-Ld:Ld,NView), H, Pi, Tails
      Parameter (Pi = 3.14159265358979324D0)
      Do J = 1, NView
        Do I = -NDet, NDet
          Tails = 0
          Do K = -NDet + Mod(I + NDet + 1, 2), NDet, 2
            Tails = Tails + Sino(K,J)/Dble(I - K)**2
          End Do
          Filt(I,J) = (0.25D0*Sino(I,J) - Tails/Pi**2)/H
        End Do
      End Do
      End

*     Each pixel gathers, from every view, the ray that crosses it.
      Subroutine Smear(Filt, Ld, Cs, Sn, NView, Image, LdIm, NPix)
      Implicit None
      Integer Ld, NView, LdIm, NPix, I, J, K, Bin
      Real*8 Filt(-Ld:Ld,NView), Cs(NView), Sn(NView), Image(LdIm,NPix)
      Real*8 Pi, Centre, S, Frac, Total
      Parameter (Pi = 3.14159265358979324D0)
      Centre = 0.5D0*(NPix + 1)
      Do J = 1, NPix
        Do I = 1, NPix
          Total = 0
          Do K = 1, NView
            S = (I - Centre)*Cs(K) + (J - Centre)*Sn(K)
            Bin = Floor(S)
            Frac = S - Bin
            Total = Total + (1 - Frac)*Filt(Bin,K) + Frac*Filt(Bin+1,K)
          End Do
          Image(I,J) = Total*Pi/NView
        End Do
      End Do
      End

c     The state bound to an impurity in a tight-binding chain, by power
c     iteration on the banded Hamiltonian.  Its energy e is checked
c     against the Koster-Slater condition v g(e) = 1, where g is the
c     Green's function of the clean chain.
c     Argument: hundreds of sites.
      program bound
      implicit none
      integer nmax, kd, niter
      parameter (nmax = 2000000, kd = 3, niter = 500)
      double precision ab(nmax,-kd:kd), work(2*nmax)
      common /store/ ab, work
      double precision hop(0:kd), v, e, green
      integer n, site
      character*16 arg
      external green
      data hop /2.d0, 1.d0, 0.3d0, 0.1d0/, v /2.d0/
c
      n = nmax/100
      if (iargc() .ge. 1) then
         call getarg(1, arg)
         read (arg,*) n
      end if
      if (n .lt. 2 .or. n .gt. nmax/100) then
         write (*,*) 'the size must be from 2 to', nmax/100
         stop 2
      end if
      n = 100*n
      site = n/3
c
      call chain(n, kd, hop, ab, nmax)
      ab(site,0) = ab(site,0) + v
      call power(n, kd, ab, nmax, niter, work(1), work(n+1), e)
c
      write (*,'(a,1pe18.10)') 'energy             ', e
      write (*,'(a,1pe18.10)') 'weight on impurity ', work(site)**2
      if (abs(v*green(kd, hop, e) - 1.d0) .lt. 1.d-9) then
         write (*,'(a)') 'ok'
      else
         write (*,'(a)') 'FAILED'
         stop 1
      end if
      end
c
c     Stores the clean chain by diagonals: ab(i,k) is element (i,i+k).
      subroutine chain(n, kd, hop, ab, ldab)
      implicit none
      integer n, kd, ldab, i, k
      double precision hop(0:*), ab(ldab,-kd:*)
      do 20 k = -kd, kd
         do 10 i = 1, n
            ab(i,k) = hop(abs(k))
   10    continue
   20 continue
      end
c
c     Returns the dominant eigenvalue e and its vector x.  y is scratch.
      subroutine power(n, kd, ab, ldab, niter, x, y, e)
      implicit none
      integer n, kd, ldab, niter, i, iter
      double precision ab(ldab,*), x(*), y(*), e, dot
      external dot
      do 10 i = 1, n
         x(i) = 1.d0/sqrt(dble(n))
   10 continue
      do 20 iter = 1, niter
         call bandmv(n, kd, ab, ldab, x, y)
         e = dot(n, x, y)
         call scaled(n, 1.d0/sqrt(dot(n, y, y)), y, x)
   20 continue
      end
c
c     y = a x
      subroutine bandmv(n, kd, ab, ldab, x, y)
      implicit none
      integer n, kd, ldab, i, j
      double precision ab(ldab,*), x(*), y(*), temp
      do 20 i = 1, n
         temp = 0.d0
         do 10 j = max(1, i-kd), min(n, i+kd)
            temp = temp + ab(i,kd+1+j-i)*x(j)
   10    continue
         y(i) = temp
   20 continue
      end
c
c     y = alpha x
      subroutine scaled(n, alpha, x, y)
      implicit none
      integer n, i
      double precision alpha, x(*), y(*)
      do 10 i = 1, n
         y(i) = alpha*x(i)
   10 continue
      end
c
      double precision function dot(n, x, y)
      implicit none
      integer n, i
      double precision x(*), y(*)
      dot = 0.d0
      do 10 i = 1, n
         dot = dot + x(i)*y(i)
   10 continue
      end
c
c     The on-site Green's function, by the midpoint rule over the zone.
      double precision function green(kd, hop, e)
      implicit none
      integer kd, nq, iq, k
      parameter (nq = 200)
      double precision hop(0:*), e, q, band
      green = 0.d0
      do 20 iq = 1, nq
         q = acos(-1.d0)*(iq - 0.5d0)/nq
         band = hop(0)
         do 10 k = 1, kd
            band = band + 2*hop(k)*cos(k*q)
   10    continue
         green = green + 1.d0/(nq*(e - band))
   20 continue
      end

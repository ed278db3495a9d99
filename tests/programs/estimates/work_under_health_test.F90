! The costly half of the step stands under a test that the run has not blown up, beside a progress print.
! test: by-cost
! test: build=-DSIDE=40
! test: build=-DSTEPS=100
#ifndef SIDE
#define SIDE 1200
#endif
#ifndef STEPS
#define STEPS 1000
#endif
program healthy
  implicit none
  integer, parameter :: n = SIDE
  real(8) :: a(n,n), edge(n), worst, allowed
  integer :: i, j, t
  allowed = 100
  a = 0.5d0
  edge = 0.25d0
  do t = 1, STEPS ! @seq
    worst = 0
    do i = 1, n
      edge(i) = 0.99d0 * edge(i) + 0.001d0
      if (abs(edge(i)) >= worst) worst = abs(edge(i))
    end do
    if (worst <= allowed) then
      do j = 1, n ! @par
        do i = 1, n
          a(i,j) = a(i,j) + 0.01d0 * exp(-a(i,j)) * sin(edge(i) + edge(j))
        end do
      end do
      if (mod(t, 100) == 0) print '(i6,es20.10)', t, a(1,1)
    end if
  end do
  print '(es20.10)', sum(a)
end program

! test: by-cost
! test: build=-DNN=128
! test: build=-DSTEPS=200
! test: max-kb=1100
#ifndef NN
#define NN 4096
#endif
#ifndef STEPS
#define STEPS 2000
#endif
module grid
  implicit none
  integer, parameter :: dp = kind(1.0d0), n = NN
  real(dp), allocatable :: u(:,:), v(:,:)
contains
  subroutine relax(from, to, change)
    real(dp), intent(in) :: from(:,:)
    real(dp), intent(inout) :: to(:,:)
    real(dp), intent(out) :: change
    integer :: i, j
    change = 0
    do j = 2, size(to, 2) - 1 ! @par
      do i = 2, size(to, 1) - 1
        to(i,j) = 0.25_dp * (from(i-1,j) + from(i+1,j) + &
                             from(i,j-1) + from(i,j+1))
        change = max(change, abs(to(i,j) - from(i,j)))
      end do
    end do
  end subroutine
end module
program heat
  use grid, only: dp, n, u, w => v, relax
  implicit none
  integer :: t
  real(dp) :: change
  allocate(u(n,n), w(n,n))
  u = 0
  u(1,:) = 1
  w = u
  do t = 1, STEPS ! @seq
    call relax(u, w, change)
    call relax(w, u, change)
    if (mod(t, 100) == 0) print '(i6,2es20.10)', t, change, u(2,n/2)
  end do
  print '(es20.10)', sum(u)
  deallocate(u, w)
end program

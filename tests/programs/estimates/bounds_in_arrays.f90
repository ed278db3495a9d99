! test: by-cost
subroutine deposit(lo, hi, psi, rho)
  implicit none
  integer, intent(in) :: lo(2), hi(2)
  real(8), intent(in) :: psi(lo(1):hi(1), lo(2):hi(2))
  real(8), intent(inout) :: rho(lo(1):hi(1), lo(2):hi(2))
  integer :: i, j
  do j = lo(2), hi(2) ! @par
    do i = lo(1), hi(1)
      rho(i, j) = rho(i, j) + exp(-psi(i, j)**2)
    end do
  end do
end subroutine
program patch
  implicit none
  integer :: t, lo(2), hi(2)
  real(8), allocatable :: psi(:,:), rho(:,:)
  lo = [1, 1]
  hi = [1000, 1000]
  allocate(psi(lo(1):hi(1), lo(2):hi(2)), rho(lo(1):hi(1), lo(2):hi(2)))
  psi = 0.5d0; rho = 1
  do t = 1, 300
    call deposit(lo, hi, psi, rho)
  end do
  print '(es20.10)', sum(rho)
end program

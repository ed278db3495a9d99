! Two components of one record stay on the device for different spans, and the host writes one.
! test: max-kb=150
module fields
  implicit none
  type :: pair
    real(8), allocatable :: a(:), b(:)
  end type
  type(pair) :: p
contains
  subroutine mix(x, n)
    integer :: n, i
    real(8) :: x(n)
    do i = 1, n ! @par
      x(i) = 0.5d0 * x(i) + i
    end do
  end subroutine
end module
program main
  use fields
  implicit none
  integer :: t, k
  allocate(p%a(1000), p%b(1000))
  p%a = 1
  p%b = 2
  do t = 1, 2
    do k = 1, 50
      call mix(p%b, 1000)
    end do
    p%b = p%b(1000:1:-1)
    call mix(p%a, 1000)
    p%a(3) = t
  end do
  print '(3es20.10)', p%a(3), p%a(4), p%b(9)
end program

! Kernels follow a record's components. The boundary statements join them, and the host changes a member.
! test: max-kb=600
module rod
  implicit none
  type :: state
    integer :: n
    real(8) :: rate
    real(8), allocatable :: heat(:), flux(:)
  end type
contains
  subroutine advance(s)
    type(state), intent(inout) :: s
    integer :: i
    do i = 1, s%n - 1 ! @par
      s%flux(i) = s%rate * (s%heat(i+1) - s%heat(i))
    end do
    do i = 2, s%n - 1 ! @par
      s%heat(i) = s%heat(i) + s%flux(i) - s%flux(i-1)
    end do
    s%heat(1) = s%heat(2) + 1
    s%heat(s%n) = s%heat(s%n - 1)
  end subroutine
end module
program conduct
  use rod
  implicit none
  type(state) :: s
  integer :: t
  s%n = 20000
  allocate(s%heat(s%n), s%flux(s%n))
  s%heat = 0
  do t = 1, 100
    s%rate = 0.2d0 + 0.001d0 * t
    call advance(s)
  end do
  print '(2es20.10)', s%heat(3), s%heat(9)
end program

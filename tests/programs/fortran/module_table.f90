! A routine reads its module's table, which the host changes between launches.
! test: needs=declare copyin(table)
module laws
  implicit none
  real(8) :: table(0:7) = 1, gain = 3
contains
  real(8) function response(i)
    integer, intent(in) :: i
    response = gain * table(mod(i, 8))
  end function
end module
program main
  use laws
  implicit none
  real(8) :: total(600)
  integer :: i, t
  total = 0
  do t = 1, 5
    table(t) = 2 * t
    do i = 1, 600 ! @par
      total(i) = total(i) + response(i)
    end do
  end do
  print '(2f12.4)', total(3), total(597)
end program

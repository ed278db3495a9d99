! An absent argument means no mask.
module m
implicit none
contains
subroutine w2(x, y)
real(8) :: x(2000)
logical, optional :: y(2000)
print *, sum(x, mask=y)
end subroutine
end module
program p
use m
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
call w2(a)
call w2(a, a > 3)
print *, s
print *, sum(a*[(dble(i), i=1,n)])
end program

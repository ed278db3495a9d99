! The assignment has one procedure for scalars and one for arrays.
module m
implicit none
type r
real(8) :: x
end type
interface assignment(=)
module procedure s0, s1
end interface
contains
pure subroutine s0(p,y)
type(r), intent(out) :: p
real(8), intent(in) :: y
p%x = y
end subroutine
pure subroutine s1(p,y)
type(r), intent(out) :: p(:)
real(8), intent(in) :: y(:)
p%x = y/y(1)
end subroutine
end module
program p
use m
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: b(n)
type(r) :: q(n)
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
do t = 1, 5
q = a + b
b = b + q%x
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

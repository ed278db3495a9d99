! The operator has one procedure for scalars and one for arrays.
module m
implicit none
interface operator(.dot.)
module procedure d0, d1
end interface
contains
pure real(8) function d0(x,y)
real(8), intent(in) :: x,y
d0 = x*y
end function
pure real(8) function d1(x,y)
real(8), intent(in) :: x(:),y(:)
d1 = sum(x*y)
end function
end module
program p
use m
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: b(n)
real(8) :: c(n)
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
do i = 1, n
  c(i) = mod(i*15, 35) + 1
end do
do t = 1, 5
c = c + (a .dot. b)
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
print *, sum(c*[(dble(i), i=1,n)])
end program

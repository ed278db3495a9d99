! A function's result counts from 1, though its declaration does not.
module m
implicit none
contains
pure function f(x) result(r)
real(8), intent(in) :: x(2000)
real(8) :: r(0:1999)
integer :: i
do i = 0, 1999
r(i) = x(i+1)*2
end do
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
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
do t = 1, 3
b = f(a) + ubound(f(a), 1)
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

! gfortran refuses `routine` in a procedure with the name of its generic interface.
module m
implicit none
interface f
module procedure f, fi
end interface
contains
pure real(8) function f(x)
real(8), intent(in) :: x
f = x*2
end function
pure integer function fi(x)
integer, intent(in) :: x
fi = x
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
do i = 1, n
b(i) = f(a(i))
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

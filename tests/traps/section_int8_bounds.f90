! The bounds do not fit a default integer.
program p
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: b(n)
real(8), allocatable :: x(:)
integer(8) :: lo
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
lo = 5000000000_8
allocate(x(lo:lo+n-1))
x(:) = a
do t = 1, 3
x(lo:lo+n-1) = x(lo:lo+n-1) + a
end do
b = x
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

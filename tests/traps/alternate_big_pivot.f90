! The pivot does not fit a default integer.
program p
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: b(n)
integer(8) :: q
real(4) :: f
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
q = 1; f = 1; k = 0
do i = 1, n
a(i) = a(i) + q
q = 3000000000_8 - q
end do
do i = n, 2, -1
f = -f
b(i) = b(i)*f
end do
print *, q, f, i
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

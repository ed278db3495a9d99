! The shifted array is not allocated while the shift is switched off.
program p
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: b(n)
real(8), allocatable :: x(:)
logical :: on
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
on = command_argument_count() > 0
if (on) then
allocate(x(n))
x = 1
end if
do t = 1, 5
do i = 1, n-1
b(i) = b(i) + a(i)
if (on) x(i) = x(i+1)
end do
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

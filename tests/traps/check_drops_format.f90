! A later WRITE uses a FORMAT of the failing branch.
program p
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
a(100) = -1
do i = 1, n
if (a(i) < 0) then
write(*,100) i
100 format('bad',i5)
stop
end if
b(i) = 5*i
end do
write(*,100) 0
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

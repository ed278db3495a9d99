! A label stands in code without indentation.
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
do i = 1, n
if (a(i) > 220) goto 20
b(i) = a(i)
if (a(i) > 230) then
print *, 'x'
stop
end if
20 continue
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

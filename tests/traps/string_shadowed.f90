! An ASSOCIATE name hides the string.
program p
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: b(n)
character(8) :: model
logical :: l(n)
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do i = 1, n
  b(i) = mod(i*11, 29) + 1
end do
model = 'b'
l = a > 4
do i = 1, n
associate (model => l(i))
if (model) a(i) = 0
end associate
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(b*[(dble(i), i=1,n)])
end program

! A named constant stands in the place of DIM or MASK.
program p
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
real(8) :: u(100,80)
integer, parameter :: d = 2
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
do j = 1, 80
  do i = 1, 100
    u(i,j) = mod(i*7+j*j, 23) + 1
  end do
end do
do t = 1, 5
a(1:100) = a(1:100) + sum(u, d)
end do
print *, s
print *, sum(a*[(dble(i), i=1,n)])
print *, sum(u*reshape([(dble(i), i=1,8000)],[100,80]))
end program

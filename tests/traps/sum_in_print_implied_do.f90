! The sum depends on the implied DO around it.
program p
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: w(n,3)
s = 0
do j = 1, 3
do i = 1, n
w(i,j) = i*j
end do
end do
j = 1
print *, (sum(w(:,j)), j=1,3)
print *, s
end program

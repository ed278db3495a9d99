! The string is not allocated while its test is switched off.
module m
implicit none
contains
subroutine w(x, on, name)
real(8) :: x(2000)
logical :: on
character(8), allocatable :: name
integer :: i
do i = 1, 2000
x(i) = x(i) + 1
if (on) then
if (name == 'decaying') x(i) = 0
end if
end do
end subroutine
end module
program p
use m
implicit none
integer, parameter :: n=2000
integer :: i, j, k, t
real(8) :: s
real(8) :: a(n)
character(8), allocatable :: nm
s = 0
do i = 1, n
  a(i) = mod(i*7, 23) + 1
end do
if (command_argument_count() > 0) nm = 'decaying'
call w(a, allocated(nm), nm)
print *, s
print *, sum(a*[(dble(i), i=1,n)])
end program

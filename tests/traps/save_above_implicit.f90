! A FORMAT stands above IMPLICIT, where no SAVE may go.
program p
use iso_c_binding
10 format(i3)
implicit real(8) (a-h)
parameter (m=2000)
implicit real(8) (o-z)
dimension a(m)
integer :: i, t
x=2
a = 1
do t = 1, 5
call step
end do
print *, sum(a)
contains
subroutine step
integer :: i
do i = 1, 2000
a(i) = a(i) + x
end do
end subroutine
end

! IMPLICIT makes the index a wide integer.
program p
implicit integer(8) (i-n)
real(8) :: a(2000)
a = 0
do it = 1, 5
forall (i=1:2000) a(i) = a(i) + i*i*i*i
end do
print *, a(2000)
end program

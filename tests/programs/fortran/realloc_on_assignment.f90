program regrow
  implicit none
  real(8), allocatable, save :: a(:), b(:)
  integer :: i, t
  a = [(real(i, 8), i = 1, 50)]
  do t = 1, 5 ! @seq
    b = a
    do i = 1, size(b) ! @par
      b(i) = b(i) + a(i) * t
    end do
    if (mod(t, 2) == 0) a = [b, b]
    do i = 1, size(a) ! @par
      a(i) = a(i) + 1
    end do
    a = pack(a, a > 4 * t)
    if (t == 3) call extend()
  end do
  print *, size(a), sum(a), sum(b)
contains
  subroutine extend()
    a = [a, a(:20)]
  end subroutine
end program

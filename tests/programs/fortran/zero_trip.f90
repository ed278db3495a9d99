program zero
  implicit none
  real(8) :: a(100), b(100), t, big
  real(8), allocatable :: empty(:), never(:)
  integer :: i, j, n
  n = command_argument_count()
  allocate(empty(5:n))
  do i = 1, 100 ! @par
    a(i) = i
  end do
  b = 7; t = 3; big = -1; j = 42
  do i = 1, n
    b(i) = 0
    t = a(i)
    big = max(big, a(i))
  end do
  do i = 5, n
    empty(i) = 1
  end do
  do i = 1, n - 3
    do j = 1, 3
      never(i) = j
    end do
  end do
  do i = 1, 100 ! @seq
    do j = 1, mod(i, 3)
      t = a(i) + j
    end do
    a(i) = t
  end do
  call clear(b, n - 5)
  print *, t, big, sum(a), sum(b), size(empty)
end program
subroutine clear(x, n)
  real(8) :: x(*)
  do i = 1, n
    x(i) = 0
  end do
end subroutine

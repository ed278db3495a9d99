module work
  implicit none
contains
  subroutine local(x, k)
    real(8), intent(inout) :: x(:)
    integer, intent(in) :: k
    real(8), allocatable :: w(:)
    integer :: i
    allocate(w(size(x) + k))
    w = k
    do i = 1, size(x) ! @par
      w(i) = w(i) + x(i)
    end do
    if (k == 2) return
    do i = 1, size(x) ! @par
      x(i) = w(i + k)
    end do
  end subroutine
  subroutine fresh(y, n)
    real(8), allocatable, intent(out) :: y(:)
    integer, intent(in) :: n
    allocate(y(n))
    y = n
  end subroutine
  function doubled(x) result(y)
    real(8), intent(in) :: x(:)
    real(8), allocatable :: y(:)
    integer :: i
    allocate(y(size(x)))
    do i = 1, size(x) ! @par
      y(i) = 2 * x(i)
    end do
  end function
end module
program freed
  use work
  real(8), allocatable :: a(:), b(:)
  a = [(i, i = 1, 100)]
  do k = 1, 4 ! @seq
    call local(a, k)
    call fresh(b, 100 + 50 * mod(k, 2))
    do i = 1, 100 ! @par
      b(i) = b(i) + a(i)
    end do
    a(:) = doubled(b(:100))
  end do
  print *, sum(a), sum(b)
end program

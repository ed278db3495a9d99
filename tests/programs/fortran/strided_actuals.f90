module shapes
contains
  subroutine add(x, y)
    real(8), intent(inout) :: x(:)
    real(8), intent(in) :: y(:)
    do i = 1, size(x)
      x(i) = x(i) + i * y(i)
    end do
  end subroutine
  subroutine inner(x)
    real(8), intent(inout) :: x(:,:)
    do j = 1, size(x, 2)
      do i = 1, size(x, 1)
        x(i,j) = 0.5d0 * x(i,j) + i - j
      end do
    end do
  end subroutine
end module
program strided
  use shapes
  real(8), allocatable :: a(:), m(:,:)
  allocate(a(100), m(20,20))
  m = 1
  do i = 1, 100 ! @par
    a(i) = i
  end do
  do k = 1, 2 ! @seq
    call add(a(1::2), a(2::2))
    call add(a(20:1:-1), m(3,:))
    call add(m(5,:), a(100:5:-5))
    call add(m(:,2), m(:,3))
    call inner(m(2:19,2:19))
    call inner(m(::3,20:1:-2))
    do i = 1, 100 ! @par
      a(i) = a(i) / 16
    end do
  end do
  print *, sum(a), sum(m), a(2), m(1,20)
end program

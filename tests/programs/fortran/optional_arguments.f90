module options
  implicit none
contains
  subroutine update(x, weight, shift, copy)
    real(8), intent(inout) :: x(100)
    real(8), intent(in), optional :: weight(:), shift
    real(8), intent(out), optional :: copy(100)
    integer :: i
    do i = 1, 100
      if (present(weight)) x(i) = x(i) * weight(i)
      if (present(shift)) x(i) = x(i) + shift
      if (present(copy)) copy(i) = x(i)
    end do
  end subroutine
  subroutine relay(x, weight, total)
    real(8), intent(inout) :: x(100)
    real(8), intent(in), optional :: weight(:)
    real(8), intent(inout), optional :: total
    logical :: wanted
    integer :: i, t
    wanted = present(total)
    do t = 1, 2 ! @seq
      call update(x, weight, 1d0)
      do i = 1, 100
        if (wanted) total = total + x(i)
      end do
    end do
  end subroutine
end module
program optionals
  use options
  real(8) :: a(100), w(100), c(100), s
  real(8), allocatable :: absent(:)
  do i = 1, 100 ! @par
    a(i) = i
    w(i) = 1 + i / 100d0
  end do
  s = 0
  call update(a)
  call update(a, w, copy=c)
  call update(a, absent, shift=2d0)
  call relay(a)
  call relay(a, w, s)
  print *, sum(a), sum(c), s
end program

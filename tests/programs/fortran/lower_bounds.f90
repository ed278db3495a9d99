module bounded
contains
  subroutine from_one(x)
    real(8) :: x(:)
    do i = 1, 10 ! @par
      x(i) = x(i) + i
    end do
  end subroutine
  subroutine kept(x)
    real(8), allocatable :: x(:)
    do i = lbound(x, 1), 0 ! @par
      x(i) = x(i) * 2 + i
    end do
  end subroutine
  subroutine shifted(x, lo)
    real(8) :: x(lo:*)
    lo = lo + 5
    do i = lo, lo + 20
      x(i) = x(i) - i
    end do
  end subroutine
end module
program lower
  use bounded
  real(8), allocatable :: a(:)
  real(8) :: g(-3:3,0:9)
  allocate(a(-50:50))
  do i = -50, 50 ! @par
    a(i) = i
  end do
  g = 1
  lo = -7
  do k = 1, 3 ! @seq
    call from_one(a)
    call kept(a)
    a(-50) = a(0)
    call shifted(a, lo)
    call shifted(g, lo)
  end do
  do i = -20, 20 ! @seq
    a(abs(i)) = a(abs(i)) * 0.5d0 + i
  end do
  print *, sum(a), a(-41), g(2,0), sum(g)
end program

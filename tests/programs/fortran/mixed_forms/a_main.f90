program mixed
  implicit none
  real(8) :: u(100), v(100), f
  common /shared/ u
  external :: f
  interface
    subroutine relax(x) bind(c, name='smooth_')
      real(8) :: x(100)
    end subroutine
  end interface
  integer :: i, t
  u = 1
  do t = 1, 3 ! @seq
    do i = 1, 100
      v(i) = f(u(i)) + i
    end do
    call relax(v)
    do i = 1, 100 ! @par
      u(i) = u(i) + v(i)
    end do
  end do
  print *, sum(u), sum(v)
end program

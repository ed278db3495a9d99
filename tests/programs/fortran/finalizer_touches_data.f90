module guards
  implicit none
  real(8) :: a(100)
  type :: guard
    integer :: k = 1
  contains
    final :: leave
  end type
contains
  subroutine leave(g)
    type(guard), intent(inout) :: g
    a(g%k) = a(100)
  end subroutine
  subroutine scoped(k)
    integer, intent(in) :: k
    type(guard) :: g
    g%k = k
  end subroutine
end module
program finals
  use guards
  implicit none
  integer :: i, t
  a = 0
  do t = 1, 4 ! @seq
    do i = 1, 100 ! @par
      a(i) = a(i) + i * t
    end do
    call scoped(t)
  end do
  print *, a(1:4), sum(a)
end program

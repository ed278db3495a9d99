! A type-bound generic operator whose specific function is in the same file, on a type that nothing extends.
module spinor_mod
  implicit none
  type :: pair
    real(8) :: re, im
  contains
    procedure :: times
    generic :: operator(*) => times
  end type
contains
  pure function times(a, b) result(c)
    class(pair), intent(in) :: a, b
    type(pair) :: c
    c%re = a%re * b%re - a%im * b%im
    c%im = a%re * b%im + a%im * b%re
  end function
end module
program bound_operator
  use spinor_mod
  implicit none
  integer, parameter :: n = 2000
  real(8) :: x(n), y(n)
  type(pair) :: turn, z
  integer :: i, t
  do i = 1, n
    x(i) = mod(i, 9); y(i) = mod(i, 4)
  end do
  do t = 1, 20 ! @seq
    do i = 1, n ! @par
      turn%re = cos(0.001d0 * i); turn%im = sin(0.001d0 * i)
      z%re = x(i); z%im = y(i)
      z = z * turn
      x(i) = z%re; y(i) = z%im
    end do
  end do
  print '(2es20.10)', sum(x), sum(y)
end program

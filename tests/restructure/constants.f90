! A device routine cannot have saved variables, so those that never change become constants.
module cases
  implicit none
  integer, parameter :: n = 32
  real(8) :: a(n,n), b(n,n), x(n)
contains
  real(8) function weigh(value)
    real(8), intent(in) :: value
    real(8) :: weight = 3 ! changed: out of static storage
    weigh = weight * value
  end function

  subroutine initialized(m)
    integer, intent(in) :: m
    integer :: i, j
    do j = 1, m
      do i = 1, m
        a(i,j) = weigh(b(i,j))
      end do
    end do
  end subroutine

  real(8) function shift(value)
    real(8), intent(in) :: value
    integer :: offset
    data offset /5/ ! changed: out of static storage
    shift = value + offset
  end function

  subroutine with_data(m)
    integer, intent(in) :: m
    integer :: i, j
    do j = 1, m
      do i = 1, m
        a(i,j) = shift(b(i,j))
      end do
    end do
  end subroutine

  real(8) function counted(value)
    real(8), intent(in) :: value
    integer :: calls = 0 ! kept: out of static storage
    calls = calls + 1
    counted = value + mod(calls, 3)
  end function

  subroutine with_state(m)
    integer, intent(in) :: m
    integer :: i, j
    do j = 1, m
      do i = 1, m
        a(i,j) = counted(b(i,j))
      end do
    end do
  end subroutine

  ! Adds a checksum of the arrays to a total, and fills them again.
  subroutine drain(total)
    real(8), intent(inout) :: total
    integer :: i, j
    do j = 1, n
      do i = 1, n
        total = total + (j*n + i) * (a(i,j) + 3*b(i,j) + 7*x(i))
        a(i,j) = mod(j*j + 3*i, 5)
        b(i,j) = mod(j + i*i, 7)
      end do
    end do
    do i = 1, n
      x(i) = mod(i, 3)
    end do
  end subroutine
end module

program main
  use cases
  implicit none
  real(8) :: sums(3) = 0
  integer :: m, round
  m = n
  if (command_argument_count() > 0) read *, m
  call drain(sums(1))
  do round = 1, 100
    call initialized(m)
    call drain(sums(1))
    call with_data(m)
    call drain(sums(2))
    call with_state(m)
    call drain(sums(3))
  end do
  print '(f20.0)', sums
end program

! A stencil that only stays inside what was filled if columns are long gets a copy for that case.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
  real(8) :: old(n) = 0
contains
  subroutine one_sided_ends(m)
    integer, intent(in) :: m
    integer :: i, j
    real(8) :: column(n)
    do j = 1, n ! changed: left the nest as it was unless
      do i = 1, m
        column(i) = a(i,j) + 1
      end do
      b(1,j) = column(2) + column(3)
      do i = 2, m-1
        b(i,j) = column(i-1) + column(i+1)
      end do
    end do
  end subroutine

  ! However long the columns are, the first element comes from the one before.
  subroutine carried_end(m)
    integer, intent(in) :: m
    integer :: i, j
    do j = 1, n ! kept: its own `old`
      do i = 2, m
        old(i) = a(i,j) + 1
      end do
      do i = 2, m-1
        b(i,j) = old(i-1) + old(i+1)
      end do
      old(1) = old(3)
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
  real(8) :: sums(2)
  integer :: round
  integer :: m
  m = n
  if (command_argument_count() > 0) read *, m
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call one_sided_ends(m)
    call drain(sums(1))
    call carried_end(m)
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

! A statement is not rewritten where one of its names would mean something else.
module cases
  implicit none
  integer, parameter :: n = 32
  real(8) :: a(n,n), b(n,n), x(n)
  real(8) :: row(n)
  integer, parameter :: wp = 8
contains
  subroutine scale(j)
    integer, intent(in) :: j
    integer :: i
    do i = 1, n
      row(i) = a(i,j) * 1000000.1_wp
    end do
    do i = 2, n
      b(i,j) = row(i) + row(i-1)
    end do
  end subroutine

  subroutine same_kind(m)
    integer, intent(in) :: m
    integer :: j
    do j = 1, m ! changed: inlined
      call scale(j)
    end do
  end subroutine

  subroutine other_kind(m)
    integer, intent(in) :: m
    integer, parameter :: wp = 4
    integer :: j
    do j = 1, m ! kept: inlined
      call scale(j)
    end do
  end subroutine

  subroutine asks_for_bounds(m)
    integer, intent(in) :: m
    integer :: i, j
    real(8) :: shifted(0:n-1)
    do j = 1, m ! kept: its own `shifted`
      do i = 0, n - 1
        shifted(i) = a(i+1,j) + 1
      end do
      do i = 0, n - 1
        shifted(i) = shifted(i) * 2
      end do
      do i = 1, n - 1
        b(i,j) = shifted(i) + shifted(i-1) + lbound(shifted,1)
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
    call same_kind(m)
    call drain(sums(1))
    call other_kind(m)
    call drain(sums(2))
    call asks_for_bounds(m)
    call drain(sums(3))
  end do
  print '(f20.0)', sums
end program

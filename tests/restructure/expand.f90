! Each iteration gets its own copy of a scratch column.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
  real(8) :: column(0:n-1), old(n) = 0, last(n)
contains
  subroutine mirrored()
    integer :: i, j
    do j = 1, n ! changed: its own `column`
      do i = 1, n
        column(i-1) = a(i,j) + b(i,j)
      end do
      do i = 1, n
        a(i,j) = column(i-1) + column(n-i)
      end do
    end do
  end subroutine

  ! The first element comes from the iteration before.
  subroutine partly_filled()
    integer :: i, j
    do j = 1, n ! kept: its own `old`
      do i = 2, n
        old(i) = a(i,j) + 1
      end do
      do i = 1, n
        b(i,j) = old(i) + old(n+1-i)
      end do
      old(1) = j
    end do
  end subroutine

  ! The last column is needed after the loop.
  subroutine read_afterwards()
    integer :: i, j
    do j = 1, n ! kept: its own `last`
      do i = 1, n
        last(i) = a(i,j) + 1
      end do
      do i = 1, n
        b(i,j) = last(i) + last(n+1-i)
      end do
    end do
    x(1) = last(3)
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
  real(8) :: sums(3)
  integer :: round, again
  sums = 0
  call drain(sums(1))
  do round = 1, 50
    do again = 1, 5
      call mirrored()
    end do
    call drain(sums(1))
    call partly_filled()
    call drain(sums(2))
    call read_afterwards()
    call drain(sums(3))
  end do
  print '(f20.0)', sums
end program

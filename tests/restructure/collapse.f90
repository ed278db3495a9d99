! Scalars between two loops move inwards, so that the loops collapse.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine scaled_columns()
    integer :: i, j
    real(8) :: s
    do j = 1, n ! changed: moved scalars inwards
      s = x(j) + 1
      do i = 1, n
        a(i,j) = s * b(i,j)
      end do
    end do
  end subroutine

  ! The inner loop overwrites what the scalar was made of.
  subroutine scaled_by_own_element()
    integer :: i, j
    real(8) :: s
    do j = 1, n ! kept: moved scalars inwards
      s = a(1,j) + 2
      do i = 1, n
        a(i,j) = s * b(i,j)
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
  real(8) :: sums(2)
  integer :: round, again
  sums = 0
  call drain(sums(1))
  do round = 1, 50
    do again = 1, 50
      call scaled_columns()
    end do
    call drain(sums(1))
    call scaled_by_own_element()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

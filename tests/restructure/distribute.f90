! A recurrence is split from the parallel work beside it.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine offsets_first()
    integer :: i, j
    do j = 2, n ! changed: split the loop
      x(j) = x(j-1) + 1
      do i = 1, n
        a(i,j) = b(i,j) + x(j)
      end do
    end do
  end subroutine

  ! The recurrence reads the column before.
  subroutine fed_back()
    integer :: i, j
    do j = 2, n ! kept: split the loop
      x(j) = a(1,j-1) + 1
      do i = 1, n
        a(i,j) = b(i,j) + x(j)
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
  integer :: round
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call offsets_first()
    call drain(sums(1))
    call fed_back()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

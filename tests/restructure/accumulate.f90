! An element that a nest updates over and over is summed in a scalar.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine one_total()
    integer :: i, j
    do j = 1, n ! changed: in a scalar while
      do i = 1, n
        x(1) = x(1) + a(i,j) * x(2)
      end do
    end do
  end subroutine

  ! One iteration reads the sum as a(i,j).
  subroutine sum_in_its_input()
    integer :: i, j
    do j = 1, n ! kept: in a scalar while
      do i = 1, n
        a(5,5) = a(5,5) + a(i,j)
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
    call one_total()
    call drain(sums(1))
    call sum_in_its_input()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

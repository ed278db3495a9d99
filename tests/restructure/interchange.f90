! The parallel loop of a nest moves outwards.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine row_sums()
    integer :: i, j
    do j = 1, n ! changed: in the order `i` and `j`
      do i = 1, n
        x(i) = x(i) + a(i,j)
      end do
    end do
  end subroutine

  ! In the other order, an element would be read before it is written.
  subroutine slanted()
    integer :: i, j
    do j = 2, n ! kept: in the order `i` and `j`
      do i = 1, n-1
        a(i,j) = a(i+1,j-1) + 1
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
    call row_sums()
    call drain(sums(1))
    call slanted()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

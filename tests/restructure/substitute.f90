! The elements of a scratch column are computed where they are read.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
  real(8) :: flux(n)
contains
  subroutine differences()
    integer :: i, j
    do j = 1, n ! changed: where they are read
      do i = 1, n
        flux(i) = a(i,j) + x(i)
      end do
      do i = 2, n-1
        b(i,j) = 2*flux(i+1) - flux(i-1)
      end do
    end do
  end subroutine

  ! The second loop overwrites what the column was made of.
  subroutine in_place()
    integer :: i, j
    do j = 1, n ! kept: where they are read
      do i = 1, n
        flux(i) = a(i,j) + x(i)
      end do
      do i = 2, n-1
        a(i,j) = 2*flux(i+1) - flux(i-1)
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
    do again = 1, 5
      call differences()
    end do
    call drain(sums(1))
    call in_place()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

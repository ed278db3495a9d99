! A nest without a parallel loop runs diagonal by diagonal.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine longest_path()
    integer :: i, j
    do j = 2, n ! changed: wavefronts
      do i = 2, n
        a(i,j) = max(a(i-1,j), a(i,j-1)) + b(i,j)
      end do
    end do
  end subroutine

  subroutine backwards()
    integer :: i, j
    do j = n-1, 1, -1 ! changed: wavefronts
      do i = n-1, 1, -1
        a(i,j) = max(a(i+1,j), a(i,j+1)) + b(i,j)
      end do
    end do
  end subroutine

  ! Each column needs the end of the one before.
  subroutine wrapped()
    integer :: i, j
    do j = 2, n ! kept: wavefronts
      do i = 2, n
        a(i,j) = max(a(i-1,j), a(n,j-1)) + b(i,j)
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
  real(8) :: sums(3)
  integer :: round
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call longest_path()
    call drain(sums(1))
    call backwards()
    call drain(sums(2))
    call wrapped()
    call drain(sums(3))
  end do
  print '(f20.0)', sums
end program

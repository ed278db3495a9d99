! An integer that steps along with the counter is computed from it.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine running_index()
    integer :: i, k
    k = 5
    do i = 0, n*n - 1 ! changed: from the counter
      k = k + 3
      a(mod(i,n)+1, i/n+1) = k
    end do
    x(1) = k
  end subroutine

  ! The step depends on the data.
  subroutine compacting()
    integer :: i, k
    k = 5
    do i = 0, n*n - 1 ! kept: from the counter
      if (b(mod(i,n)+1, 1) > 2) k = k + 3
      a(mod(i,n)+1, i/n+1) = k
    end do
    x(1) = k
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
    call running_index()
    call drain(sums(1))
    call compacting()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program

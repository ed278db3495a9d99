! Statements on whole arrays become DO loops.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine shifted()
    a(2:n-1,:) = b(1:n-2,:) + 2*b(3:n,:) ! changed: as DO loops
  end subroutine

  subroutine other_bounds()
    real(8) :: c(-1:n-2,0:n-1)
    c = a + 1 ! changed: as DO loops
    b(:,2:) = c(:,:n-2) ! changed: as DO loops
  end subroutine

  subroutine inner_product()
    real(8) :: s
    s = sum(a * b) ! changed: as DO loops
    x(1) = s
  end subroutine

  ! A loop would read what it has just written.
  subroutine overlapping()
    a(2:n,:) = a(1:n-1,:) + 1 ! changed: through a temporary array
  end subroutine

  ! A loop would change the factor on its way.
  subroutine own_element()
    a = a * (a(2,2) + 2) ! changed: through a temporary array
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
  real(8) :: sums(5)
  integer :: round
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call shifted()
    call drain(sums(1))
    call other_bounds()
    call drain(sums(2))
    call inner_product()
    call drain(sums(3))
    call overlapping()
    call drain(sums(4))
    call own_element()
    call drain(sums(5))
  end do
  print '(f20.0)', sums
end program

! Constructs and intrinsic functions on whole arrays become loops with the same values.
module cases
  implicit none
  integer, parameter :: n = 40
  type field
    real(8), allocatable :: u(:,:), v(:,:)
  end type
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
  type(field) :: f
contains
  subroutine components()
    f%u(2:n,:) = f%v(1:n-1,:) + 2 * f%v(2:n,:) ! changed: DO loops
  end subroutine

  ! The first assignment changes the mask, which ELSEWHERE must not see.
  subroutine masks()
    where (a > 2) ! changed: DO loops
      a = 0
    elsewhere
      b = b + a + 1
    end where
  end subroutine

  subroutine shifts()
    a = cshift(b, 1, 1) - eoshift(b, -2, dim=2) ! changed: DO loops
  end subroutine

  subroutine row_sums()
    x = sum(a, dim=2, mask=b > 3) ! changed: DO loops
  end subroutine

  subroutine concurrent()
    integer :: i, j
    i = 7
    do concurrent (i = 1:n, j = 2:n) ! changed: DO CONCURRENT
      a(i,j) = b(i,j-1) + i
    end do
    x(1) = i
  end subroutine

  ! FORALL reads all old values first, and loops in order would not.
  subroutine overlapping()
    integer :: i, j
    forall (i = 1:n, j = 2:n) a(i,j) = a(j,i) + 1 ! kept: array statement as DO loops
  end subroutine

  subroutine drain(total)
    real(8), intent(inout) :: total
    integer :: i, j
    do j = 1, n
      do i = 1, n
        total = total + (j*n + i) * (a(i,j) + 3*b(i,j) + 7*x(i) + f%u(i,j))
        a(i,j) = mod(j*j + 3*i, 5)
        b(i,j) = mod(j + i*i, 7)
        f%v(i,j) = mod(i * j, 11)
      end do
    end do
  end subroutine
end module

program main
  use cases
  implicit none
  real(8) :: sums(6)
  integer :: round
  allocate (f%u(n,n), f%v(n,n))
  f%u = 0
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call components()
    call drain(sums(1))
    call masks()
    call drain(sums(2))
    call shifts()
    call drain(sums(3))
    call row_sums()
    call drain(sums(4))
    call concurrent()
    call drain(sums(5))
    call overlapping()
    call drain(sums(6))
  end do
  print '(f20.0)', sums
end program

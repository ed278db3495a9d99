! Masks, strides and reductions in array statements.
module cases
  implicit none
  integer, parameter :: n = 32
  real(8) :: a(n,n), b(n,n), x(n)
contains
  subroutine masked(m)
    integer, intent(in) :: m
    where (a(:m,:) > 1) b(:m,:) = 0 ! changed: as DO loops
  end subroutine

  subroutine indexed(m)
    integer, intent(in) :: m
    integer :: i, j
    forall (i = 1:m, j = 1:m) a(i,j) = b(j,i) + i ! changed: as DO loops
  end subroutine

  subroutine transposed(m)
    integer, intent(in) :: m
    integer :: i, j
    forall (i = 1:m, j = 1:m) a(i,j) = a(j,i) + i ! kept: as DO loops
  end subroutine

  subroutine conditional(m)
    integer, intent(in) :: m
    if (m > 0) b = a + m ! changed: as DO loops
  end subroutine

  subroutine strided(m)
    integer, intent(in) :: m
    b(1:m/2,:) = a(1:m:2,:) + a(2::2,:) ! changed: as DO loops
  end subroutine

  subroutine in_expression(m)
    integer, intent(in) :: m
    x(1) = m + sum(a*b) / 2 ! changed: as DO loops
  end subroutine

  subroutine largest(m)
    integer, intent(in) :: m
    x(2) = m * maxval(abs(a - b)) ! changed: as DO loops
  end subroutine

  ! The total would be of the wrong type.
  subroutine mixed_types(m)
    integer, intent(in) :: m
    x(3) = m + sum(int(a) * 3) / 7 ! kept: as DO loops
  end subroutine

  ! The mask must see the old values.
  subroutine shifted_mask(m)
    integer, intent(in) :: m
    where (a(:,:m-1) > 1) a(:,2:m) = 0 ! kept: as DO loops
  end subroutine

  subroutine interior(u)
    real(8), intent(inout) :: u(:,:)
    u(:,2:size(u,2)) = 2 * u(:,2:size(u,2)) ! changed: as DO loops
  end subroutine

  subroutine assumed_shape(m)
    integer, intent(in) :: m
    call interior(a)
    x(1) = m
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
  real(8) :: sums(10) = 0
  integer :: m, round
  m = n
  if (command_argument_count() > 0) read *, m
  call drain(sums(1))
  do round = 1, 100
    call masked(m)
    call drain(sums(1))
    call indexed(m)
    call drain(sums(2))
    call transposed(m)
    call drain(sums(3))
    call conditional(m)
    call drain(sums(4))
    call strided(m)
    call drain(sums(5))
    call in_expression(m)
    call drain(sums(6))
    call largest(m)
    call drain(sums(7))
    call mixed_types(m)
    call drain(sums(8))
    call shifted_mask(m)
    call drain(sums(9))
    call assumed_shape(m)
    call drain(sums(10))
  end do
  print '(f20.0)', sums
end program

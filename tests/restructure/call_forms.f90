! The ways to call a subroutine whose scratch holds a loop back.
module cases
  implicit none
  integer, parameter :: n = 32
  real(8) :: a(n,n), b(n,n), x(n)
  real(8) :: row(n)
contains
  subroutine smooth(u, v)
    real(8), intent(in) :: u(n)
    real(8), intent(inout) :: v(n)
    real(8), parameter :: two = 2, four = two * two
    logical :: is_inside
    integer :: i
    do i = 1, n
      is_inside = i > 3
      row(i) = merge(four, two, is_inside) * u(i)
    end do
    do i = 2, n
      v(i) = row(i) + row(i-1)
    end do
  end subroutine

  subroutine sections(m)
    integer, intent(in) :: m
    integer :: j
    do j = 1, m ! changed: inlined
      call smooth(a(:,j), b(:,j))
    end do
  end subroutine

  subroutine first_elements(m)
    integer, intent(in) :: m
    integer :: j
    do j = 1, m ! changed: inlined
      call smooth(a(1,j), b(1,j))
    end do
  end subroutine

  subroutine across_columns(m)
    integer, intent(in) :: m
    integer :: j
    do j = 1, m - 1 ! kept: inlined
      call smooth(a(2,j), b(1,j))
    end do
  end subroutine

  subroutine with_common(j)
    integer, intent(in) :: j
    real(8) :: own(n)
    common /work/ own
    integer :: i
    do i = 1, n
      own(i) = 2 * a(i,j)
    end do
    do i = 2, n
      b(i,j) = own(i) + own(i-1)
    end do
  end subroutine

  subroutine unseen_scratch(m)
    integer, intent(in) :: m
    integer :: j
    do j = 1, m ! changed: inlined
      call with_common(j)
    end do
  end subroutine

  subroutine delay(j)
    integer, intent(in) :: j
    real(8), save :: before(n) = 0
    integer :: i
    do i = 1, n
      b(i,j) = before(i)
      before(i) = a(i,j)
    end do
  end subroutine

  subroutine unseen_state(m)
    integer, intent(in) :: m
    integer :: j
    do j = 1, m ! kept: inlined
      call delay(j)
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
  real(8) :: sums(5) = 0
  integer :: m, round
  m = n
  if (command_argument_count() > 0) read *, m
  call drain(sums(1))
  do round = 1, 100
    call sections(m)
    call drain(sums(1))
    call first_elements(m)
    call drain(sums(2))
    call across_columns(m)
    call drain(sums(3))
    call unseen_scratch(m)
    call drain(sums(4))
    call unseen_state(m)
    call drain(sums(5))
  end do
  print '(f20.0)', sums
end program

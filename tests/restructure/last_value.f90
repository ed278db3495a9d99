! What a loop leaves in its scalars is handed on by other means.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0, w = 0
  integer :: ix = 0, iy = 0, iyp = 0
contains
  subroutine last_scale(m)
    integer, intent(in) :: m
    integer :: i, j
    real(8) :: s
    s = -1
    do j = 1, m ! changed: last value
      s = b(3,j) + 1
      do i = 1, n
        a(i,j) = s * a(i,j)
      end do
    end do
    x(1) = s + 100*j
  end subroutine

  ! The last iteration need not be the last that sets it.
  subroutine last_match(m)
    integer, intent(in) :: m
    integer :: i, j
    real(8) :: s
    s = -1
    do j = 1, m ! kept: last value
      if (b(3,j) > 5) s = j
      do i = 1, n
        a(i,j) = 2 * a(i,j)
      end do
    end do
    x(1) = s
  end subroutine

  ! The counters and the temporaries are the module's. One call has an empty inner loop.
  subroutine shared_counters(mx, my)
    integer, intent(in) :: mx, my
    do iy = 1, my ! changed: last values
      iyp = iy + 1
      do ix = 1, mx
        w = b(ix,iy) + iyp
        a(ix,iy) = w * a(ix,iy)
      end do
    end do
  end subroutine

  ! The last row ends before its last element.
  subroutine cut_short(m)
    integer, intent(in) :: m
    rows: do iy = 1, m ! kept: last value
      do ix = 1, n
        w = b(ix,iy)
        if (iy == m .and. ix == 9) cycle rows
        a(ix,iy) = w * a(ix,iy)
      end do
    end do rows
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
  integer :: m
  m = n
  if (command_argument_count() > 0) read *, m
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call last_scale(m)
    call drain(sums(1))
    call last_match(m)
    call drain(sums(2))
    call shared_counters(m, m)
    x(2) = w + 10*ix + 1000*iy + 7*iyp
    call drain(sums(1))
    call cut_short(m)
    x(2) = w + 10*ix + 1000*iy
    call drain(sums(2))
  end do
  call shared_counters(0, m)
  print '(f20.0)', sums, w + 10*ix + 1000*iy + 7*iyp
end program

! One main program with CONTAINS. The internal procedures get their arrays as arguments,
! and read only the host's scalars. One host array, `diary`, is touched by `setup` alone.
program host_scalars
  implicit none
  integer :: cols, rows, t
  real(8) :: rate
  real(8), allocatable :: dye(:,:), work(:,:), diary(:)
  call setup()
  allocate(dye(cols,rows), work(cols,rows))
  dye = 0; work = 0
  dye(cols/2, rows/2) = 100
  do t = 1, 50 ! @seq
    call spread_out(dye, work)
    call spread_out(work, dye)
  end do
  print '(2es20.10)', sum(dye**2), dye(cols/2+1, rows/2) * diary(2)
contains
  subroutine setup()
    cols = 48 + command_argument_count()
    rows = 40
    rate = 0.2d0
    allocate(diary(3))
    diary = 1
  end subroutine
  subroutine spread_out(a, b)
    real(8), intent(in) :: a(cols,rows)
    real(8), intent(inout) :: b(cols,rows)
    integer :: i, j
    do j = 2, rows - 1 ! @par
      do i = 2, cols - 1
        b(i,j) = a(i,j) + rate * (a(i-1,j) + a(i+1,j) + a(i,j-1) + a(i,j+1) - 4 * a(i,j))
      end do
    end do
  end subroutine
end program

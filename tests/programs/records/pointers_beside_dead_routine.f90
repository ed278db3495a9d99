! Fields are POINTER components, each allocated once. A routine that nothing calls also takes the record.
module basin_mod
  implicit none
  type :: basin
    integer :: mx, my
    real(8), pointer :: level(:,:), east(:,:), bed(:,:)
  end type
contains
  subroutine build(b, mx, my)
    type(basin), intent(out) :: b
    integer, intent(in) :: mx, my
    integer :: i, j
    b%mx = mx; b%my = my
    allocate(b%level(mx,my), b%east(mx,my), b%bed(mx,my))
    do j = 1, my
      do i = 1, mx
        b%level(i,j) = mod(i*j, 7) * 0.1d0
        b%east(i,j) = 0
        b%bed(i,j) = 2 + mod(i + j, 3)
      end do
    end do
  end subroutine
  subroutine slosh(b)
    type(basin), intent(inout) :: b
    integer :: i, j
    do j = 1, b%my ! @par
      do i = 1, b%mx - 1
        b%east(i,j) = b%east(i,j) - 0.05d0 * b%bed(i,j) * (b%level(i+1,j) - b%level(i,j))
      end do
    end do
    do j = 1, b%my ! @par
      do i = 2, b%mx
        b%level(i,j) = b%level(i,j) - 0.05d0 * (b%east(i,j) - b%east(i-1,j))
      end do
    end do
  end subroutine
end module
program pointer_members
  use basin_mod
  implicit none
  type(basin) :: lake
  integer :: t
  call build(lake, 60, 40)
  do t = 1, 100 ! @seq
    call slosh(lake)
  end do
  print '(2es20.10)', sum(lake%level**2), lake%east(7,9)
end program
subroutine leftover(b)
  use basin_mod
  type(basin) :: b
  call slosh(b)
end subroutine

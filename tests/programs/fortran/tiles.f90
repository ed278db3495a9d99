! The arrays lie in an allocated array of records, so no one place can name them all.
! test: max-kb=400
module mesh
  implicit none
  type :: tile
    integer :: nx, ny
    real(8), allocatable :: now(:,:), next(:,:)
  end type
  type :: domain
    type(tile), allocatable :: tiles(:)
  end type
  type(domain) :: all
contains
  subroutine build()
    integer :: k
    allocate(all%tiles(3))
    do k = 1, 3
      all%tiles(k)%nx = 30 + k
      all%tiles(k)%ny = 40
      allocate(all%tiles(k)%now(30 + k, 40), all%tiles(k)%next(30 + k, 40))
      all%tiles(k)%now = k
      all%tiles(k)%next = 0
    end do
  end subroutine
  subroutine sweep(nx, ny, from, to)
    integer :: nx, ny, i, j
    real(8) :: from(nx, ny), to(nx, ny)
    do j = 2, ny - 1 ! @par
      do i = 2, nx - 1
        to(i,j) = 0.25d0 * (from(i-1,j) + from(i+1,j) + from(i,j-1) + from(i,j+1))
      end do
    end do
  end subroutine
end module
program main
  use mesh
  implicit none
  integer :: t, k
  call build()
  do t = 1, 100
    do k = 1, 3
      call sweep(all%tiles(k)%nx, all%tiles(k)%ny, all%tiles(k)%now, all%tiles(k)%next)
      call sweep(all%tiles(k)%nx, all%tiles(k)%ny, all%tiles(k)%next, all%tiles(k)%now)
    end do
    if (t == 50) then
      all%tiles(2)%now(5,5) = 9
    end if
  end do
  print '(2es20.10)', all%tiles(2)%now(6,5), all%tiles(3)%now(9,9)
end program

! Arrays behind an array of records become plain variables while a nest runs.
module cases
  implicit none
  integer, parameter :: n = 40
  type patch
    real(8), allocatable :: u(:,:), v(:,:)
  end type
  type mesh
    type(patch), allocatable :: parts(:)
  end type
contains
  subroutine one_patch(m, k)
    type(mesh), intent(inout) :: m
    integer, intent(in) :: k
    integer :: i, j, step
    do step = 1, 100 ! changed: into plain variables
      do j = 1, n
        do i = 1, n
          m%parts(k)%u(i,j) = m%parts(k)%u(i,j) + m%parts(k)%v(i,j) + i
        end do
      end do
    end do
  end subroutine

  ! Both paths lead to one array when k is 1.
  subroutine two_paths(m, k)
    type(mesh), intent(inout) :: m
    integer, intent(in) :: k
    integer :: i, j, step
    do step = 1, 10 ! kept: into plain variables
      do j = 1, n
        do i = 1, n
          m%parts(k)%v(i,j) = mod(m%parts(1)%v(i,j) + j, 7d0)
        end do
      end do
    end do
  end subroutine
end module

program main
  use cases
  implicit none
  type(mesh) :: m
  integer :: round, k
  allocate(m%parts(2))
  do k = 1, 2
    allocate(m%parts(k)%u(n,n), m%parts(k)%v(n,n), source=1d0)
  end do
  do round = 1, 4
    call one_patch(m, 1 + mod(round, 2))
    call two_paths(m, 1 + mod(round / 2, 2))
  end do
  print '(f20.0)', (sum(m%parts(k)%u), sum(m%parts(k)%v), k = 1, 2)
end program

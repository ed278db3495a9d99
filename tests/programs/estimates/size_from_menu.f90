! The size is one of a few constants, picked by a word that is read at run time.
! test: by-cost
! test: arg=tiny
! test: needs=parallel
! test: max-launches=0
program menu
  implicit none
  real(8), allocatable :: p(:,:), q(:,:)
  character(8) :: word
  integer :: side, sweeps
  call get_command_argument(1, word)
  call choose(word, side)
  allocate(p(side,side), q(side,side), source=1d0)
  p(1,:) = 5
  do sweeps = 1, 500 ! @seq
    call smooth(p, q)
    call smooth(q, p)
  end do
  print '(es20.10)', sum(p)
contains
  subroutine choose(name, s)
    character(*), intent(in) :: name
    integer, intent(inout) :: s
    select case (name)
    case ('tiny');  s = 32
    case ('fair');  s = 1024
    case ('huge');  s = 8192
    case default;   error stop 'which size?'
    end select
  end subroutine
  subroutine smooth(a, b)
    real(8), intent(in) :: a(:,:)
    real(8), intent(inout) :: b(:,:)
    integer :: i, j, li, lj
    li = ubound(a, 1) - 1
    lj = ubound(a, 2) - 1
    do j = 2, lj ! @guard
      do i = 2, li
        b(i,j) = 0.25d0 * (a(i-1,j) + a(i+1,j) + a(i,j-1) + a(i,j+1))
      end do
    end do
  end subroutine
end program

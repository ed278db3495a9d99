! Lloyd's k-means on points scattered about planted centres, from several starts.
! The best start must recover the planted partition, and the variance of the scatter.
! Argument: hundreds of points.
module clustering
  implicit none
  private
  public :: dp, lloyd

  integer, parameter :: dp = kind(1d0)

contains

  ! Gives each point the label of its nearest centre.
  subroutine classify(x, centre, label, moved, inertia)
    real(dp), intent(in) :: x(:,:), centre(:,:)
    integer, intent(inout) :: label(:)
    integer, intent(out) :: moved
    real(dp), intent(out) :: inertia
    real(dp) :: distance, least
    integer :: p, c, d, closest

    moved = 0
    inertia = 0
    points: do p = 1, size(x, 1)
      least = huge(least)
      closest = 0
      centres: do c = 1, size(centre, 2)
        distance = 0
        do d = 1, size(x, 2)
          distance = distance + (x(p,d) - centre(d,c))**2
        end do
        if (distance >= least) cycle centres
        least = distance
        closest = c
      end do centres
      inertia = inertia + least
      if (closest /= label(p)) moved = moved + 1
      label(p) = closest
    end do points
  end subroutine classify

  ! Moves each centre to the mean of its points. A centre with none stays put.
  subroutine recentre(x, label, centre)
    real(dp), intent(in) :: x(:,:)
    integer, intent(in) :: label(:)
    real(dp), intent(inout) :: centre(:,:)
    real(dp) :: total
    integer :: p, c, d, members

    do c = 1, size(centre, 2)
      do d = 1, size(x, 2)
        total = 0
        members = 0
        do p = 1, size(x, 1)
          if (label(p) == c) then
            total = total + x(p,d)
            members = members + 1
          end if
        end do
        if (members > 0) centre(d,c) = total / members
      end do
    end do
  end subroutine recentre

  subroutine lloyd(x, centre, label, inertia, max_passes)
    real(dp), intent(in) :: x(:,:)
    real(dp), intent(inout) :: centre(:,:)
    integer, intent(out) :: label(:)
    real(dp), intent(out) :: inertia
    integer, intent(in), optional :: max_passes
    integer :: pass, limit, moved

    limit = 100
    if (present(max_passes)) limit = max_passes
    label = 0
    do pass = 1, limit
      call classify(x, centre, label, moved, inertia)
      if (moved == 0) exit
      call recentre(x, label, centre)
    end do
  end subroutine lloyd

end module clustering

program kmeans
  use, intrinsic :: iso_fortran_env, only: int64
  use clustering
  implicit none
  integer, parameter :: dims = 8, clusters = 16, starts = 4
  real(dp), allocatable :: x(:,:)
  integer, allocatable :: label(:), best_label(:)
  real(dp) :: centre(dims,clusters), inertia, best
  integer :: n, p, d, c, start, strays
  character(len=16) :: argument

  n = 10000
  if (command_argument_count() >= 1) then
    call get_command_argument(1, argument)
    read (argument, *) n
  end if
  if (n < 8) error stop 'the size must be at least 8'
  n = 100 * n

  ! The centres are corners of a hypercube, and the scatter about each is uniform in a unit cube.
  allocate(x(n,dims), label(n), best_label(n))
  do d = 1, dims
    do p = 1, n
      x(p,d) = 1.5_dp * ibits(planted(p) - 1, mod(d, 4), 1) + uniform(p * dims + d)
    end do
  end do

  best = huge(best)
  do start = 1, starts
    ! Only an odd stride draws a point from every cluster; the others may end in a local minimum.
    do c = 1, clusters
      centre(:,c) = x(c * start,:)
    end do
    call lloyd(x, centre, label, inertia, max_passes=25)
    print '(a,i2,a,es18.10)', 'start', start, '  inertia per point', inertia / n
    if (inertia < best) then
      best = inertia
      best_label(:) = label
    end if
  end do

  strays = 0
  do p = 1, n
    if (best_label(p) /= best_label(planted(p))) strays = strays + 1
  end do
  if (strays == 0 .and. abs(12 * best / (n * dims) - 1) < 2 / sqrt(real(n, dp))) then
    print '(a)', 'ok'
  else
    print '(a)', 'FAILED'
    stop 1
  end if

contains

  pure integer function planted(point)
    integer, intent(in) :: point
    planted = mod(point - 1, clusters) + 1
  end function planted

  ! A hash of the counter, in [0, 1).
  pure real(dp) function uniform(counter)
    integer, intent(in) :: counter
    integer(int64), parameter :: prime = 2147483647_int64
    integer(int64) :: h
    integer :: round

    h = counter
    do round = 1, 3
      h = mod(48271 * ieor(h, ishft(h, -13)) + 11, prime)
    end do
    uniform = real(h, dp) / prime
  end function uniform

end program kmeans

! A tracer that spreads along a periodic channel, which is cut across its fast axis. So the halos are packed.
#ifndef N
#define N 8192
#endif
#ifndef STEPS
#define STEPS 2000
#endif
program channel
  use mpi
  implicit none
  integer, parameter :: ny = N
  integer, parameter :: real_type = MPI_DOUBLE_PRECISION
  real(8), allocatable :: c(:, :), change(:, :), to_west(:), to_east(:), from_west(:), from_east(:)
  real(8) :: own, total
  integer :: nx, i, j, step, rank, ranks, west, east, error, requests(4)

  call mpi_init(error)
  call mpi_comm_rank(MPI_COMM_WORLD, rank, error)
  call mpi_comm_size(MPI_COMM_WORLD, ranks, error)
  west = modulo(rank - 1, ranks)
  east = modulo(rank + 1, ranks)
  nx = ny / ranks
  allocate (c(0:nx + 1, 0:ny + 1), change(nx, ny), to_west(ny), to_east(ny), from_west(ny), from_east(ny))
  do j = 0, ny + 1
    do i = 0, nx + 1
      c(i, j) = mod(rank * nx + i, 7) + mod(j, 5)
    end do
  end do

  do step = 1, STEPS
    call mpi_irecv(from_west, ny, real_type, west, 0, MPI_COMM_WORLD, requests(1), error)
    call mpi_irecv(from_east, ny, real_type, east, 1, MPI_COMM_WORLD, requests(2), error)
    do j = 1, ny
      to_west(j) = c(1, j)
      to_east(j) = c(nx, j)
    end do
    call mpi_isend(to_west, ny, real_type, west, 1, MPI_COMM_WORLD, requests(3), error)
    call mpi_isend(to_east, ny, real_type, east, 0, MPI_COMM_WORLD, requests(4), error)
    call mpi_waitall(4, requests, MPI_STATUSES_IGNORE, error)
    do j = 1, ny
      c(0, j) = from_west(j)
      c(nx + 1, j) = from_east(j)
    end do
    do j = 1, ny
      do i = 1, nx
        change(i, j) = 0.2d0 * (c(i - 1, j) + c(i + 1, j) + c(i, j - 1) + c(i, j + 1) - 4 * c(i, j))
      end do
    end do
    do j = 1, ny
      do i = 1, nx
        c(i, j) = c(i, j) + change(i, j)
      end do
    end do
  end do

  own = 0
  do j = 1, ny
    do i = 1, nx
      own = own + c(i, j)**2
    end do
  end do
  call mpi_allreduce(own, total, 1, real_type, MPI_SUM, MPI_COMM_WORLD, error)
  print '(a, i0, 2(a, es17.10))', 'rank ', rank, ' has ', own, ' of ', total
  call mpi_finalize(error)
end program

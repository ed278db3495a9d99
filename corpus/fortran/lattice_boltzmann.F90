! A decaying Taylor-Green vortex in a periodic box, by the D2Q9 lattice Boltzmann method.
! Checked against the Navier-Stokes solution: the velocity field, its rate of decay, and the mass.
#ifndef N
#define N 768
#endif
#ifndef STEPS
#define STEPS 500
#endif
module d2q9
  use, intrinsic :: iso_fortran_env, only: wp => real64
  implicit none

  integer, parameter :: nx = N, ny = N
  integer, protected :: cx(0:8) = [0, 1, 0, -1, 0, 1, -1, -1, 1]
  integer, protected :: cy(0:8) = [0, 0, 1, 0, -1, 1, 1, -1, -1]
  real(wp), protected :: weight(0:8) = [16, 4, 4, 4, 4, 1, 1, 1, 1] / 36.0_wp
  real(wp), parameter :: tau = 0.95_wp, viscosity = (tau - 0.5_wp) / 3

  real(wp), allocatable :: f(:,:,:), post(:,:,:)
  real(wp), allocatable :: rho(:,:), ux(:,:), uy(:,:)

contains

  ! `along` is the fluid's velocity projected on the link.
  elemental real(wp) function equilibrium(w, density, along, speed2)
    real(wp), intent(in) :: w, density, along, speed2
    equilibrium = w * density * (1 + 3 * along + 4.5_wp * along**2 - 1.5_wp * speed2)
  end function

  ! Relaxes the populations towards equilibrium; a rate of 1 takes them all the way.
  subroutine collide(rate)
    real(wp), intent(in) :: rate
    real(wp) :: feq
    integer :: i, j, q

    do q = 0, 8
      do j = 1, ny
        do i = 1, nx
          feq = equilibrium(weight(q), rho(i,j), cx(q) * ux(i,j) + cy(q) * uy(i,j), ux(i,j)**2 + uy(i,j)**2)
          post(i,j,q) = f(i,j,q) + rate * (feq - f(i,j,q))
        end do
      end do
    end do
  end subroutine

  subroutine stream()
    integer :: i, j, q, from_i, from_j

    do q = 0, 8
      do j = 1, ny
        do i = 1, nx
          from_i = modulo(i - 1 - cx(q), nx) + 1
          from_j = modulo(j - 1 - cy(q), ny) + 1
          f(i,j,q) = post(from_i,from_j,q)
        end do
      end do
    end do
  end subroutine

  subroutine take_moments()
    real(wp) :: mass, px, py
    integer :: i, j, q

    do j = 1, ny
      do i = 1, nx
        mass = 0; px = 0; py = 0
        do q = 0, 8
          mass = mass + f(i,j,q)
          px = px + cx(q) * f(i,j,q)
          py = py + cy(q) * f(i,j,q)
        end do
        rho(i,j) = mass
        ux(i,j) = px / mass
        uy(i,j) = py / mass
      end do
    end do
  end subroutine

end module d2q9

program taylor_green
  use d2q9
  implicit none
  integer, parameter :: nsteps = STEPS
  real(wp), parameter :: k = 2 * acos(-1.0_wp) / nx, u0 = 0.01_wp
  real(wp) :: amplitude, mass, energy, error, rate
  integer :: i, j, step

  allocate(f(nx,ny,0:8), post(nx,ny,0:8), source=0.0_wp)
  allocate(rho(nx,ny), ux(nx,ny), uy(nx,ny))
  do j = 1, ny
    do i = 1, nx
      ux(i,j) = -u0 * cos(k * i) * sin(k * j)
      uy(i,j) = u0 * sin(k * i) * cos(k * j)
      rho(i,j) = 1 - 0.75_wp * u0**2 * (cos(2 * k * i) + cos(2 * k * j))
    end do
  end do

  do step = 1, nsteps
    call collide(merge(1.0_wp, 1 / tau, step == 1))
    call stream()
    call take_moments()
  end do

  amplitude = u0 * exp(-2 * viscosity * k**2 * nsteps)
  mass = 0; energy = 0; error = 0
  do j = 1, ny
    do i = 1, nx
      mass = mass + rho(i,j)
      energy = energy + ux(i,j)**2 + uy(i,j)**2
      error = max(error, abs(ux(i,j) + amplitude * cos(k * i) * sin(k * j)), &
                         abs(uy(i,j) - amplitude * sin(k * i) * cos(k * j)))
    end do
  end do
  ! The fraction of the energy that is left, and the viscosity that this implies.
  energy = 2 * energy / (nx * ny * u0**2)
  rate = -log(energy) / (4 * k**2 * nsteps)

  write (*, '(a,es18.10)') 'energy left', energy, 'probe      ', ux(nx / 8, ny / 4)
  if (error < k**2 * u0 .and. abs(rate / viscosity - 1) < 0.05_wp .and. abs(mass / (nx * ny) - 1) < 1e-10_wp) then
    write (*, '(a)') 'ok'
  else
    write (*, '(a)') 'FAILED'
    stop 1
  end if
end program taylor_green

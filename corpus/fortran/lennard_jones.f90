! A cold two-dimensional Lennard-Jones crystal in a periodic box, by velocity Verlet.
! No atom leaves its site, so the neighbour list is built once.
! Checked by the conservation of energy and of momentum, and by equipartition.
! Argument: atoms along an edge.
module crystal
  implicit none
  private
  public :: dp, build_lattice, forces, advance, kinetic_energy

  integer, parameter :: dp = selected_real_kind(15)
  real(dp), parameter :: spacing = 1.115_dp
  ! The first three shells of a triangular lattice, in lattice coordinates.
  integer, parameter :: shell_a(*) = [1, 0, -1, -1, 0, 1, 1, -1, -2, -1, 1, 2, 2, 0, -2, -2, 0, 2]
  integer, parameter :: shell_b(*) = [0, 1, 1, 0, -1, -1, 1, 2, 1, -1, -2, -1, 0, 2, 2, 0, -2, -2]

contains

  ! bond(:,k) leads from any site to the site of its k-th neighbour.
  subroutine build_lattice(edge, neighbour, bond)
    integer, intent(in) :: edge
    integer, allocatable, intent(out) :: neighbour(:,:)
    real(dp), allocatable, intent(out) :: bond(:,:)
    integer :: a, b, k

    allocate(neighbour(edge**2, size(shell_a)), bond(2, size(shell_a)))
    bond(1,:) = spacing * (shell_a + 0.5_dp * shell_b)
    bond(2,:) = spacing * sqrt(0.75_dp) * shell_b
    do k = 1, size(shell_a)
      do b = 0, edge - 1
        do a = 0, edge - 1
          neighbour(1 + a + edge * b, k) = 1 + modulo(a + shell_a(k), edge) + edge * modulo(b + shell_b(k), edge)
        end do
      end do
    end do
  end subroutine build_lattice

  pure subroutine pair(r2, energy, force_over_r)
    real(dp), intent(in) :: r2
    real(dp), intent(out) :: energy, force_over_r
    real(dp) :: inverse, sixth

    inverse = 1 / r2
    sixth = inverse**3
    energy = 4 * sixth * (sixth - 1)
    force_over_r = 24 * sixth * (2 * sixth - 1) * inverse
  end subroutine pair

  ! u holds each atom's displacement from its site. Every pair is visited from both ends.
  subroutine forces(neighbour, bond, u, f, potential)
    integer, intent(in) :: neighbour(:,:)
    real(dp), intent(in) :: bond(:,:), u(:,:)
    real(dp), intent(out) :: f(:,:), potential
    real(dp) :: dx, dy, fx, fy, energy, push
    integer :: i, j, k

    potential = 0
    atoms: do i = 1, size(u, 2)
      fx = 0
      fy = 0
      partners: do k = 1, size(neighbour, 2)
        j = neighbour(i,k)
        dx = bond(1,k) + u(1,j) - u(1,i)
        dy = bond(2,k) + u(2,j) - u(2,i)
        call pair(dx**2 + dy**2, energy, push)
        fx = fx - push * dx
        fy = fy - push * dy
        potential = potential + 0.5_dp * energy
      end do partners
      f(1,i) = fx
      f(2,i) = fy
    end do atoms
  end subroutine forces

  subroutine advance(quantity, rate, dt)
    real(dp), intent(inout) :: quantity(:,:)
    real(dp), intent(in) :: rate(:,:), dt
    integer :: i, axis

    do i = 1, size(quantity, 2)
      do axis = 1, 2
        quantity(axis,i) = quantity(axis,i) + dt * rate(axis,i)
      end do
    end do
  end subroutine advance

  pure function kinetic_energy(v) result(total)
    real(dp), intent(in) :: v(:,:)
    real(dp) :: total
    integer :: i

    total = 0
    do i = 1, size(v, 2)
      total = total + 0.5_dp * (v(1,i)**2 + v(2,i)**2)
    end do
  end function kinetic_energy

end module crystal

program lennard_jones
  use crystal
  implicit none
  real(dp), parameter :: dt = 0.004_dp
  integer, allocatable :: neighbour(:,:)
  real(dp), allocatable :: bond(:,:), u(:,:), v(:,:), f(:,:)
  real(dp) :: potential, kinetic, first_kinetic, first_total
  integer :: edge, atoms, steps, step, i
  character(len=16) :: argument

  edge = 600
  if (command_argument_count() >= 1) then
    call get_command_argument(1, argument)
    read (argument, *) edge
  end if
  if (edge < 8) error stop 'the size must be at least 8'
  atoms = edge**2
  steps = max(edge, 100)

  call build_lattice(edge, neighbour, bond)
  allocate(u(2,atoms), v(2,atoms), f(2,atoms))
  ! Chirps stand in for thermal noise.
  do i = 1, atoms
    u(1,i) = 0
    u(2,i) = 0
    v(1,i) = 0.2_dp * sin(0.37_dp * mod(i, 10007)**2)
    v(2,i) = 0.2_dp * cos(0.73_dp * mod(i, 9973)**2)
  end do
  v(1,:) = v(1,:) - sum(v(1,:)) / atoms
  v(2,:) = v(2,:) - sum(v(2,:)) / atoms

  call forces(neighbour, bond, u, f, potential)
  first_kinetic = kinetic_energy(v)
  first_total = first_kinetic + potential
  do step = 1, steps
    call advance(v, f, dt / 2)
    call advance(u, v, dt)
    call forces(neighbour, bond, u, f, potential)
    call advance(v, f, dt / 2)
  end do
  kinetic = kinetic_energy(v)

  print '(a,es18.10)', 'temperature       ', kinetic / atoms
  print '(a,es18.10)', 'potential per atom', potential / atoms
  if (abs(kinetic + potential - first_total) < 5e-3_dp * first_kinetic .and. &
      abs(kinetic / first_kinetic - 0.5_dp) < 0.15_dp .and. &
      norm2(sum(v, dim=2)) < 1e-12_dp * atoms) then
    print '(a)', 'ok'
  else
    print '(a)', 'FAILED'
    stop 1
  end if
end program lennard_jones

module m
  use, intrinsic :: iso_c_binding, only: c_int, long => c_long
  use other, only: operator(+), operator(.a.) => operator(.b.), assignment(=), write(formatted)
  use third, here => there
  implicit none (type, external)
  private
  public :: t, operator(/), operator(//), operator(.eq.)
  save
  integer(c_int), bind(c, name = "Count"), target :: count = 0
  real(8), parameter :: half = .5_8, big = 1.d+300, table(2) = (/ 1., 2. /)
  complex, parameter :: unit = (0, -1.0)
  enum, bind(c)
    enumerator :: red = 1, green
    enumerator blue
  end enum
  type, abstract, extends(base), public :: t
    private
    real, allocatable :: a(:, :)
    class(*), pointer :: any => null()
    procedure(f), pointer, nopass :: p => null()
    procedure(type(pair)), nopass, pointer :: r
    procedure(real(8)), pass(self), pointer :: q
  contains
    procedure :: g
  end type t
  type pair
    sequence
    double precision x, y
  end type
  abstract interface
    pure real(8) function f(x) result(y) bind(c)
      import :: t
      real(8), intent(in out), value :: x
    end function
  end interface
  interface operator(==)
    module procedure same, equal
  end interface operator(==)
contains
  non_recursive type(pair) function g()
  end function
end module m

submodule (m:parent) child
end submodule

block data
  implicit double precision (a-h, o-z), integer*2 (i), real(8) (j), character*(4) (k)
  parameter (n = 3, m = n * 2)
  parameter l = 4, ll = l ** 2
  dimension a(0:n, *)
  character*8, word
  real*8 d1 / -1.0 /, e2(2) / 2 * 0. /
  common /c/ a, i
  save /c/, b
  bind(c) :: /c/
  equivalence (a(1), b), (c, d(2)(1:2))
  namelist /group/ a, b
  data (a(i), i = 1, n) / n * 0.0 /, i, j / z'ff', -2 / k / 'ab' /
  external f
  intrinsic sin
end block data

program p
  type(t), allocatable :: x(:)
  allocate (x(0:n), y%z(i)%w(2, 3), stat = k)
  allocate (t :: x, source = y)
  deallocate (x, y%z(i)%w, stat = k)
  nullify (p, x(1)%any)
  p(1:n) => a(:, 1)
  s = 'abc'(i:i) // c_char_"d""e"
  call x(1)%g(a(1:n:2), key = .true._1)
  call none
  outer: do while (.not. done .and. (i < n))
    do
      if (i >= n) exit outer
      cycle
    end do
  end do outer
  do 10, i = 1, n, 2
10 end do
  associate (a => x(1), b => 2 * n)
    select type (y => a)
    type is (real(8))
    type is (realm)
    class is (t)
    class default
    end select
  end associate
  block
    integer k
  end block
  if (x) 10, 20, 30
  assign 10 to k
  go to k, (10, 20)
  open (newunit = u, file = 'a' // name, readonly)
  write (u, '(a)', advance = 'no') ((a(i, j), i = 1, n), j = 1, n), -1
  read 20, x
  print '(a)', (1.0, 2.0)
  inquire (iolength = k) x
  end file u
  close (u)
20 format (1x, 3hA)B, f8.2)
  pause 1
  stop (1)
  error stop 'bad'
entry e(x, *)
  return
end program

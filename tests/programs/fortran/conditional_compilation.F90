#define SMOOTH
#define AT(k) a(k)
#define LAG 1
#define FIX_EDGE a(1) = a(100)
#define FOR_ALL(k) do k = 1, 100
program conditional
  implicit none
  real(8) :: a(100), b(100)
  integer :: i, t, lag
  lag = 0
  do i = 1, 100 ! @par
    AT(i) = i
    b(i) = 0
  end do
  do t = 1, 3 ! @seq
#ifdef SMOOTH
    do i = 2, 99
#else
    do i = 1, 100
#endif
      b(i) = b(i) + a(i)
    end do
    FOR_ALL(i)
      a(i) = a(i) + b(i) / 4
    end do
#if defined(SMOOTH) && LAG > 0
    FIX_EDGE
#elif LAG == 0
    end do
#endif
  end do
  print *, sum(a), a(1)
  do i = 2, 100 ! @seq
    a(i) = 0.5d0 * AT(i - LAG) + lag
  end do
#undef LAG
#define LAG 0
  do i = 2, 100
    b(i) = b(i - LAG) + a(i)
  end do
  print *, sum(a), sum(b)
end program

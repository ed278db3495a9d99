program whole
  implicit none
  real(8) :: a(100), b(100), m(10,10), noise(100)
  integer :: i, j, t, at(1)
  a = 1; b = 2
  do t = 1, 4 ! @seq
    do i = 1, 100 ! @par
      a(i) = 0.5d0 * a(i) + b(i) / 8 + mod(7 * i, 11)
    end do
    where (a > 9)
      b = a
    elsewhere (b > 3)
      a = -b
    elsewhere
      b = b + 1
    end where
    do i = 1, 100 ! @par
      b(i) = b(i) + a(i) / 4
    end do
    forall (i = 2:100, b(i) > 0) a(i) = a(i-1)
    at = maxloc(b)
    m = reshape(cshift(a, t), [10, 10])
    do j = 1, 10 ! @par
      do i = 1, 10
        m(i,j) = m(i,j) / (i + j)
      end do
    end do
    do concurrent (i = 1:10, j = 1:10, i /= j)
      b(i + 10 * (j - 1)) = m(j,i) + at(1)
    end do
    a(1:10) = matmul(m, b(1:10)) / 100
    do i = 1, 100 ! @par
      noise(i) = -1
    end do
    call random_number(noise)
    print *, all(noise >= 0), dot_product(a, b)
  end do
end program

! A book of N x N European and American puts, over strikes and volatilities, on binomial trees.
! The European prices are checked against the Black-Scholes formula. The American ones must be
! worth no less, and gain no more than the interest on the strike.
#ifndef N
#define N 128
#endif
#ifndef STEPS
#define STEPS 600
#endif
module binomial
  implicit none
  private
  public :: dp, price_puts, black_scholes_put

  integer, parameter :: dp = kind(1.0d0)

  interface roll_back
    module procedure roll_back_held, roll_back_exercised
  end interface

contains

  pure real(dp) function normal_cdf(x)
    real(dp), intent(in) :: x
    normal_cdf = 0.5_dp * erfc(-x / sqrt(2.0_dp))
  end function

  elemental function black_scholes_put(spot, strike, sigma, rate, expiry) result(price)
    real(dp), intent(in) :: spot, strike, sigma, rate, expiry
    real(dp) :: price, width, d1

    width = sigma * sqrt(expiry)
    d1 = (log(spot / strike) + rate * expiry) / width + width / 2
    price = strike * exp(-rate * expiry) * normal_cdf(width - d1) - spot * normal_cdf(-d1)
  end function

  ! One level nearer the root. `up` and `down` are probabilities, already discounted.
  subroutine roll_back_held(level, up, down, worth)
    integer, intent(in) :: level
    real(dp), intent(in) :: up(:), down(:)
    real(dp), intent(inout) :: worth(0:,:)
    integer :: i, node

    do i = 1, size(up)
      do node = 0, level
        worth(node,i) = down(i) * worth(node,i) + up(i) * worth(node + 1,i)
      end do
    end do
  end subroutine

  ! The same, where the holder may take payoff(m,:) after m more rises than falls.
  subroutine roll_back_exercised(level, up, down, worth, depth, payoff)
    integer, intent(in) :: level, depth
    real(dp), intent(in) :: up(:), down(:), payoff(-depth:,:)
    real(dp), intent(inout) :: worth(0:,:)
    real(dp) :: held
    integer :: i, node

    do i = 1, size(up)
      do node = 0, level
        held = down(i) * worth(node,i) + up(i) * worth(node + 1,i)
        worth(node,i) = max(held, payoff(2 * node - level,i))
      end do
    end do
  end subroutine

  subroutine price_puts(spot, strike, sigma, rate, expiry, depth, american, price)
    real(dp), intent(in) :: spot, strike(:), sigma(:), rate, expiry
    integer, intent(in) :: depth
    logical, intent(in) :: american
    real(dp), intent(out) :: price(:)
    real(dp), allocatable :: worth(:,:), payoff(:,:)
    real(dp) :: up(size(strike)), down(size(strike)), dt, rise, chance
    integer :: book, i, m, level

    book = size(strike)
    dt = expiry / depth
    allocate(worth(0:depth,book), payoff(-depth:depth,book))
    do i = 1, book
      rise = exp(sigma(i) * sqrt(dt))
      chance = (exp(rate * dt) - 1 / rise) / (rise - 1 / rise)
      up(i) = exp(-rate * dt) * chance
      down(i) = exp(-rate * dt) * (1 - chance)
    end do
    do i = 1, book
      do m = -depth, depth
        payoff(m,i) = max(strike(i) - spot * exp(m * sigma(i) * sqrt(dt)), 0.0_dp)
      end do
    end do
    do i = 1, book
      do m = 0, depth
        worth(m,i) = payoff(2 * m - depth,i)
      end do
    end do

    do level = depth - 1, 0, -1
      if (american) then
        call roll_back(level, up, down, worth, depth, payoff)
      else
        call roll_back(level, up, down, worth)
      end if
    end do
    price = worth(0,:)
  end subroutine

end module binomial

program option_book
  use binomial
  implicit none
  integer, parameter :: side = N, book = side**2, depth = STEPS
  real(dp), parameter :: spot = 100, rate = 0.05_dp, expiry = 1
  real(dp), allocatable, dimension(:) :: strike, sigma, european, american, premium
  real(dp) :: error
  integer :: i

  allocate(strike(book), sigma(book), european(book), american(book), premium(book))
  do i = 1, book
    strike(i) = 70 + 60 * real(mod(i - 1, side), dp) / side
    sigma(i) = 0.1_dp + 0.4_dp * real((i - 1) / side, dp) / side
  end do

  call price_puts(spot, strike, sigma, rate, expiry, depth, american=.false., price=european)
  call price_puts(spot, strike, sigma, rate, expiry, depth, american=.true., price=american)

  error = 0
  do i = 1, book
    error = max(error, abs(european(i) - black_scholes_put(spot, strike(i), sigma(i), rate, expiry)))
    premium(i) = (american(i) - european(i)) / (strike(i) * (1 - exp(-rate * expiry)))
  end do

  print '(a,es18.10)', 'mean European', sum(european) / book
  print '(a,es18.10)', 'mean American', sum(american) / book
  ! A tree converges at first order. The put deepest in the money is exercised at once.
  if (error < 8.0_dp / depth .and. all(premium > -1e-12_dp .and. premium < 1) .and. &
      abs(american(side) - (strike(side) - spot)) < 1e-9_dp) then
    print '(a)', 'ok'
  else
    print '(a)', 'FAILED'
    stop 1
  end if
end program option_book

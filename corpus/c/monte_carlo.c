/* Monte Carlo price of a European call, from paths of geometric Brownian motion.
 * Checked against the Black-Scholes formula, to four standard errors. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#ifndef N
#define N 4000 /* thousands of paths */
#endif
#ifndef STEPS
#define STEPS 100
#endif

#define PI 3.14159265358979323846
#define SPOT 100.0
#define STRIKE 105.0
#define RATE 0.03
#define VOLATILITY 0.25
#define MATURITY 1.0

/* The SplitMix64 hash of a counter: no state passes from one path to the next. */
static double uniform(uint64_t counter) {
    uint64_t z = (counter + 1) * 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    z ^= z >> 31;
    /* The half keeps the result above zero, for the logarithm. */
    return ((z >> 12) + 0.5) * 0x1p-52;
}

static double gaussian(uint64_t counter) {
    return sqrt(-2.0 * log(uniform(2 * counter))) * cos(2.0 * PI * uniform(2 * counter + 1));
}

static double normal_cdf(double x) {
    return 0.5 * erfc(-x / sqrt(2.0));
}

static double black_scholes(void) {
    double spread = VOLATILITY * sqrt(MATURITY);
    double d = (log(SPOT / STRIKE) + RATE * MATURITY) / spread + 0.5 * spread;
    return SPOT * normal_cdf(d) - STRIKE * exp(-RATE * MATURITY) * normal_cdf(d - spread);
}

int main(void) {
    const long paths = 1000L * N;
    const double dt = MATURITY / STEPS;
    const double drift = (RATE - 0.5 * VOLATILITY * VOLATILITY) * dt;
    const double noise = VOLATILITY * sqrt(dt);
    const double discount = exp(-RATE * MATURITY);

    double sum = 0.0, squares = 0.0, best = 0.0;
    long exercised = 0;
    for (long path = 0; path < paths; path++) {
        double growth = 0.0;
        for (int t = 0; t < STEPS; t++)
            growth += drift + noise * gaussian(path * STEPS + t);
        double payoff = discount * fmax(SPOT * exp(growth) - STRIKE, 0.0);
        sum += payoff;
        squares += payoff * payoff;
        best = fmax(best, payoff);
        if (payoff > 0.0)
            exercised++;
    }

    double price = sum / paths;
    double standard_error = sqrt((squares / paths - price * price) / paths);
    printf("price          %.10e\n", price);
    printf("standard error %.10e\n", standard_error);
    printf("best payoff    %.10e\n", best);
    printf("exercised      %.10e\n", (double)exercised / paths);

    int ok = fabs(price - black_scholes()) < 4.0 * standard_error;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

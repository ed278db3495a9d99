/* Heat flow in a square plate with cold edges, by explicit finite differences.
 * The initial field is a sum of two sine modes. Each is an eigenvector of the
 * stencil, so the final field is checked against their closed-form decay. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef N
#define N 2048
#endif
#ifndef STEPS
#define STEPS 4000
#endif

#define PI 3.14159265358979323846
#define ALPHA 0.2 /* diffusivity * dt / h^2; stable up to 1/4 */

static double mode(int n, int p, int q, int i, int j) {
    return sin(p * PI * i / (n - 1)) * sin(q * PI * j / (n - 1));
}

static double decay(int n, int p, int q, int steps) {
    double sp = sin(0.5 * p * PI / (n - 1));
    double sq = sin(0.5 * q * PI / (n - 1));
    return pow(1.0 - 4.0 * ALPHA * (sp * sp + sq * sq), steps);
}

static void step(int n, const double *u, double *next) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            double around = u[(i - 1) * n + j] + u[(i + 1) * n + j]
                          + u[i * n + j - 1] + u[i * n + j + 1];
            next[i * n + j] = u[i * n + j] + ALPHA * (around - 4.0 * u[i * n + j]);
        }
}

int main(void) {
    const int n = N;
    double *u = calloc((size_t)n * n, sizeof *u);
    double *next = calloc((size_t)n * n, sizeof *next);
    if (!u || !next) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }

    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            u[i * n + j] = mode(n, 1, 1, i, j) + 0.5 * mode(n, 5, 8, i, j);

    for (int t = 0; t < STEPS; t++) {
        step(n, u, next);
        double *swap = u;
        u = next;
        next = swap;
    }

    double slow = decay(n, 1, 1, STEPS), fast = 0.5 * decay(n, 5, 8, STEPS);
    double heat = 0.0, peak = 0.0, error = 0.0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double exact = slow * mode(n, 1, 1, i, j) + fast * mode(n, 5, 8, i, j);
            heat += u[i * n + j];
            peak = fmax(peak, u[i * n + j]);
            error += (u[i * n + j] - exact) * (u[i * n + j] - exact);
        }

    printf("mean   %.10e\n", heat / n / n);
    printf("peak   %.10e\n", peak);
    printf("centre %.10e\n", u[n / 2 * n + n / 2]);
    free(u);
    free(next);

    int ok = sqrt(error) / n < 1e-10;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

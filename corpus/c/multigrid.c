/* Implicit heat flow in a square plate. Each backward Euler step solves
 * (shift - Laplacian) u = f by multigrid V-cycles on three levels.
 * Checked against the closed-form decay of two sine modes. */
#include <math.h>
#include <stdio.h>

#ifndef N
#define N 2048 /* cells along an edge */
#endif
#ifndef STEPS
#define STEPS 20
#endif
#if N % 4 != 0
#error "N must be a multiple of 4"
#endif

#define PI 3.14159265358979323846
#define SHIFT 0.05 /* h^2 / (diffusivity * dt); large enough for three levels */
#define DAMPING 0.8
#define CYCLES 14
#define POINTS(n) (((n) + 1) * ((n) + 1))
#define AT(i, j, n) ((i) * ((n) + 1) + (j))

/* Solution, right-hand side and scratch of each level. Their edges stay zero. */
static double u0[POINTS(N)], f0[POINTS(N)], r0[POINTS(N)];
static double u1[POINTS(N / 2)], f1[POINTS(N / 2)], r1[POINTS(N / 2)];
static double u2[POINTS(N / 4)], f2[POINTS(N / 4)], r2[POINTS(N / 4)];

static void clear(int n, double *u) {
    for (int k = 0; k < POINTS(n); k++)
        u[k] = 0.0;
}

static void residual(int n, double shift, const double *u, const double *f, double *r) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            r[AT(i, j, n)] = f[AT(i, j, n)] - (4.0 + shift) * u[AT(i, j, n)]
                           + u[AT(i - 1, j, n)] + u[AT(i + 1, j, n)]
                           + u[AT(i, j - 1, n)] + u[AT(i, j + 1, n)];
}

static void smooth(int n, double shift, int sweeps, double *u, const double *f, double *r) {
    double weight = DAMPING / (4.0 + shift);
    for (int sweep = 0; sweep < sweeps; sweep++) {
        residual(n, shift, u, f, r);
        for (int k = 0; k < POINTS(n); k++)
            u[k] += weight * r[k];
    }
}

/* Full weighting, times four because the equations are scaled by h^2. */
static void restrict_to(int n, const double *fine, double *coarse) {
    int m = 2 * n;
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            int k = AT(2 * i, 2 * j, m), up = k - (m + 1), down = k + (m + 1);
            double sides = fine[k - 1] + fine[k + 1] + fine[up] + fine[down];
            double corners = fine[up - 1] + fine[up + 1] + fine[down - 1] + fine[down + 1];
            coarse[AT(i, j, n)] = fine[k] + 0.5 * sides + 0.25 * corners;
        }
}

/* Bilinear interpolation: at an even index the two neighbours coincide. */
static void prolong_to(int n, const double *coarse, double *fine) {
    int m = n / 2;
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            int up = i / 2, down = (i + 1) / 2, left = j / 2, right = (j + 1) / 2;
            fine[AT(i, j, n)] += 0.25 * (coarse[AT(up, left, m)] + coarse[AT(up, right, m)]
                                       + coarse[AT(down, left, m)] + coarse[AT(down, right, m)]);
        }
}

static void v_cycle(void) {
    smooth(N, SHIFT, 2, u0, f0, r0);
    residual(N, SHIFT, u0, f0, r0);
    restrict_to(N / 2, r0, f1);

    clear(N / 2, u1);
    smooth(N / 2, 4 * SHIFT, 2, u1, f1, r1);
    residual(N / 2, 4 * SHIFT, u1, f1, r1);
    restrict_to(N / 4, r1, f2);

    clear(N / 4, u2);
    smooth(N / 4, 16 * SHIFT, 16, u2, f2, r2);

    prolong_to(N / 2, u2, u1);
    smooth(N / 2, 4 * SHIFT, 2, u1, f1, r1);

    prolong_to(N, u1, u0);
    smooth(N, SHIFT, 2, u0, f0, r0);
}

static double mode(int p, int q, int i, int j) {
    return sin(p * PI * i / N) * sin(q * PI * j / N);
}

static double decay(int p, int q) {
    double sp = sin(0.5 * p * PI / N), sq = sin(0.5 * q * PI / N);
    return pow(SHIFT / (SHIFT + 4.0 * (sp * sp + sq * sq)), STEPS);
}

int main(void) {
    for (int i = 1; i < N; i++)
        for (int j = 1; j < N; j++)
            u0[AT(i, j, N)] = mode(1, 1, i, j) + 0.5 * mode(7, 12, i, j);

    for (int t = 0; t < STEPS; t++) {
        for (int k = 0; k < POINTS(N); k++)
            f0[k] = SHIFT * u0[k];
        for (int cycle = 0; cycle < CYCLES; cycle++)
            v_cycle();
    }

    double slow = decay(1, 1), fast = 0.5 * decay(7, 12);
    double heat = 0.0, squares = 0.0, error = 0.0;
    for (int i = 1; i < N; i++)
        for (int j = 1; j < N; j++) {
            double u = u0[AT(i, j, N)];
            heat += u;
            squares += u * u;
            error += fabs(u - slow * mode(1, 1, i, j) - fast * mode(7, 12, i, j));
        }
    printf("mean   %.10e\n", heat / N / N);
    printf("norm   %.10e\n", sqrt(squares) / N);
    printf("centre %.10e\n", u0[AT(N / 2, N / 2, N)]);

    int ok = error / N / N < 1e-9;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

/* Poisson's equation on an N x N grid, by conjugate gradients on a CSR matrix.
 * The five-point stencil is exact for cubics, so the result is checked against
 * the analytic solution u = x (1 - x^2) y (1 - y). */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef N
#define N 900
#endif

#define MAX_ITERATIONS (5 * N)
#define TOLERANCE 1e-10

static void *allocate(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
    return block;
}

static void assemble(int side, int *start, int *col, double *val) {
    int used = 0;
    for (int row = 0; row < side * side; row++) {
        int i = row / side, j = row % side;
        start[row] = used;
        if (i > 0)        { col[used] = row - side; val[used++] = -1.0; }
        if (j > 0)        { col[used] = row - 1;    val[used++] = -1.0; }
        col[used] = row;
        val[used++] = 4.0;
        if (j < side - 1) { col[used] = row + 1;    val[used++] = -1.0; }
        if (i < side - 1) { col[used] = row + side; val[used++] = -1.0; }
    }
    start[side * side] = used;
}

static double dot(int n, const double *x, const double *y) {
    double sum = 0.0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void axpy(int n, double a, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}

static void spmv(int n, const int *start, const int *col, const double *val,
                 const double *x, double *y) {
    for (int row = 0; row < n; row++) {
        double sum = 0.0;
        for (int k = start[row]; k < start[row + 1]; k++)
            sum += val[k] * x[col[k]];
        y[row] = sum;
    }
}

/* u must be zero on entry, so that the first residual is b. */
static void solve(int n, const int *start, const int *col, const double *val,
                  const double *b, double *u) {
    double *r = allocate(n, sizeof *r);
    double *p = allocate(n, sizeof *p);
    double *q = allocate(n, sizeof *q);
    for (int i = 0; i < n; i++)
        p[i] = r[i] = b[i];

    double rho = dot(n, r, r);
    double target = TOLERANCE * TOLERANCE * rho;
    for (int it = 0; it < MAX_ITERATIONS && rho > target; it++) {
        spmv(n, start, col, val, p, q);
        double alpha = rho / dot(n, p, q);
        axpy(n, alpha, p, u);
        axpy(n, -alpha, q, r);
        double previous = rho;
        rho = dot(n, r, r);
        double beta = rho / previous;
        for (int i = 0; i < n; i++)
            p[i] = r[i] + beta * p[i];
    }
    free(r);
    free(p);
    free(q);
}

int main(void) {
    const int n = N * N;
    const double h = 1.0 / (N + 1);
    int *start = allocate(n + 1, sizeof *start);
    int *col = allocate(5 * n, sizeof *col);
    double *val = allocate(5 * n, sizeof *val);
    double *b = allocate(n, sizeof *b);
    double *u = allocate(n, sizeof *u);

    assemble(N, start, col, val);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            double x = (i + 1) * h, y = (j + 1) * h;
            b[i * N + j] = h * h * (6.0 * x * y * (1.0 - y) + 2.0 * x * (1.0 - x * x));
        }
    solve(n, start, col, val, b, u);

    double error = 0.0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            double x = (i + 1) * h, y = (j + 1) * h;
            error += fabs(u[i * N + j] - x * (1.0 - x * x) * y * (1.0 - y));
        }
    printf("energy %.10e\n", 0.5 * dot(n, b, u));
    printf("norm   %.10e\n", h * sqrt(dot(n, u, u)));
    printf("centre %.10e\n", u[N / 2 * N + N / 2]);
    free(start);
    free(col);
    free(val);
    free(b);
    free(u);

    int ok = error / n < 1e-10;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

/* A nest without a parallel loop runs diagonal by diagonal. */
#include <math.h>
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 4 };
static double a[N][N], b[N][N], x[N];

static void longest_path(void) {
    for (int i = 1; i < N; i++) // changed: wavefronts of tiles
        for (int j = 1; j < N; j++) a[i][j] = fmax(a[i - 1][j], a[i][j - 1]) + b[i][j];
}

/* The upper right neighbour is on the same plain diagonal, so the front is steeper. A triangle gets no tiles. */
static void with_corner(void) {
    for (int i = 1; i < N; i++) // changed: one value of 2*i + j
        for (int j = 1; j < i; j++) a[i][j] = fmax(a[i - 1][j + 1], a[i][j - 1]) + b[i][j];
}

/* Each row needs the end of the row before. */
static void wrapped(void) {
    for (int i = 1; i < N; i++) // kept: wavefronts
        for (int j = 1; j < N; j++) a[i][j] = fmax(a[i - 1][N - 1], a[i][j - 1]) + b[i][j];
}

/* A scalar passes through all iterations in turn. */
static void running_maximum(void) {
    double best = 0;
    for (int i = 1; i < N; i++) // kept: wavefronts
        for (int j = 1; j < N; j++) {
            best = fmax(best, a[i - 1][j] + b[i][j]);
            a[i][j] = fmax(best, a[i][j - 1]);
        }
}

/* Returns a checksum of the arrays, and fills them again. */
static double drain(void) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            sum += (i * N + j + 1) * (a[i][j] + 3 * b[i][j] + 7 * x[j]);
            a[i][j] = (i * i + 3 * j) % 5;
            b[i][j] = (i + j * j) % 7;
        }
    for (int i = 0; i < N; i++) x[i] = i % 3;
    return sum;
}

int main(void) {
    double sums[CASES] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        longest_path();
        sums[0] += drain();
        with_corner();
        sums[1] += drain();
        wrapped();
        sums[2] += drain();
        running_maximum();
        sums[3] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

/* Bounds and steps that are written out again keep their types and their precedence. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];
static double row[N];

#define SAME(value) value

static void bracketed_name(int n) {
    double *all = &a[0][0];
    int k = 0, skip = n - N;
    for (int i = (skip) + 1; i < n * n; i++) all[k++] = i; // changed: from the counter
}

static void bare_argument(int n) {
    double *all = &a[0][0];
    int k = 0, skip = n - N;
    for (int i = SAME(skip + 1); i < n * n; i++) all[k++] = i; // changed: from the counter
}

static void wide_step(int n) {
    long k = 0;
    for (int i = 0; i < n * n; i++) { // changed: from the counter
        a[i / N][i % N] = k / 1000000;
        k += 100000000;
    }
}

static void unsigned_counter(int n) {
    long k = 0;
    int step = N - 2 - n;
    for (unsigned i = 0; i < N * N; i++) { // changed: from the counter
        a[i / N][i % N] = k;
        k += step;
    }
}

static void unsigned_start(int n) {
    unsigned top = n - 2;
    for (long i = top; i > 0; i--) // kept: wavefronts
        for (long j = top; j > 0; j--) a[i][j] = a[i + 1][j] - a[i][j + 1];
}

static void unsigned_limit(int n) {
    unsigned end = n;
    double last = 0;
    for (long i = n - N - 1; i < end - 2; i++) { // kept: last value
        last = x[i + 1] + 2;
        for (int j = 0; j < N; j++) a[i + 1][j] += last;
    }
    x[0] = last;
}

static void unsigned_subscript(int n) {
    for (int i = 0; i < n; i++) { // kept: where they are read
        for (int j = 0; j < N; j++) row[j] = j - 5 < 0 ? a[i][j] : 2.0;
        for (unsigned k = 0; k < N; k++) b[i][k] = row[k];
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

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : N;
    double sums[7] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        bracketed_name(n);
        sums[0] += drain();
        bare_argument(n);
        sums[1] += drain();
        wide_step(n);
        sums[2] += drain();
        unsigned_counter(n);
        sums[3] += drain();
        unsigned_start(n);
        sums[4] += drain();
        unsigned_limit(n);
        sums[5] += drain();
        unsigned_subscript(n);
        sums[6] += drain();
    }
    for (int k = 0; k < 7; k++) printf("%.0f\n", sums[k]);
    return 0;
}

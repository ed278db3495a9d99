/* Rows that read each other, have a computed subscript, or are made of an array that may overlap the result. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];
static double row[N], more[N];
static volatile int starts[2] = {N / 2, 0};

static void chained(int n) {
    for (int i = 1; i < n; i++) { // changed: where they are read
        for (int j = 0; j < N; j++) {
            row[j] = a[i][j] + a[i - 1][j];
            more[j] = row[j] * x[j];
        }
        for (int j = 1; j < N; j++) b[i][j] = more[j - 1] + row[j];
    }
}

static void recurrence(int n) {
    for (int i = 1; i < n; i++) { // kept: where they are read
        row[0] = 1;
        for (int j = 1; j < N; j++) row[j] = a[i][j] + row[j - 1];
        for (int j = 0; j < N; j++) b[i][j] = row[j];
    }
}

static void every_other(int n) {
    for (int i = 0; i < n; i++) { // changed: where they are read
        int mirror = n - 1 - i;
        for (int j = 0; j < N / 2; j++) {
            int k = 2 * j + 1;
            row[k - 1] = a[i][k] + a[mirror][k - 1];
        }
        for (int j = 1; j < N / 2; j++) b[i][j] = row[2 * j] - row[2 * j - 2];
    }
}

static void needs_counter(int n) {
    for (int i = 0; i < n; i++) { // kept: where they are read
        for (int j = 0; j < N / 2; j++) {
            int k = 2 * j;
            row[k] = a[i][k] + x[j];
        }
        for (int j = 1; j < N / 2; j++) b[i][j] = row[2 * j] - row[2 * j - 2];
    }
}

static void reaches_neighbour(int n) {
    for (int i = 0; i < n; i++) { // kept: where they are read
        for (int j = 0; j < N; j++) row[j] = a[j][i];
        for (int j = 0; j < N - 1; j++) b[i][j] = (&(row[j]))[1];
    }
}

static void blur(double (*in)[N], double (*out)[N], int rows) {
    double sums[N];
    for (int i = 0; i < rows; i++) { // changed: in case `in` and `out` overlap
        for (int j = 0; j < N; j++) sums[j] = in[i][j] + x[j];
        for (int j = 1; j < N; j++) out[i][j] = sums[j - 1] + sums[j];
    }
}

/* The second call is in place. */
static void may_overlap(int n) {
    for (int call = 0; call < 2; call++) blur(a, a + starts[call], n / 2);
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
    double sums[6] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        chained(n);
        sums[0] += drain();
        recurrence(n);
        sums[1] += drain();
        every_other(n);
        sums[2] += drain();
        needs_counter(n);
        sums[3] += drain();
        reaches_neighbour(n);
        sums[4] += drain();
        may_overlap(n);
        sums[5] += drain();
    }
    for (int k = 0; k < 6; k++) printf("%.0f\n", sums[k]);
    return 0;
}

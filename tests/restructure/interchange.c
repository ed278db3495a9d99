/* The parallel loop of a nest moves outwards. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 2 };
static double a[N][N], b[N][N], x[N];

static void column_sums(void) {
    for (int i = 0; i < N; i++) // changed: in the order `j` and `i`
        for (int j = 0; j < N; j++) x[j] += a[i][j];
}

/* In the other order, an element would be read before it is written. */
static void slanted(void) {
    for (int i = 1; i < N; i++) // kept: in the order `j` and `i`
        for (int j = 0; j < N - 1; j++) a[i][j] = a[i - 1][j + 1] + 1;
}

/* This maximum takes a NaN, and drops it at the next element. */
static double largest_or_nan(void) {
    double most = 0;
    for (int i = 0; i < N; i++) // kept: in the order `j` and `i`
        for (int j = 0; j < N; j++) {
            x[j] += a[i][j];
            most = most > x[j] ? most : x[j];
        }
    return most;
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
        column_sums();
        sums[0] += drain();
        slanted();
        sums[1] += largest_or_nan();
        sums[1] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

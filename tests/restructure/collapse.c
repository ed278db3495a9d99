/* Scalars between two loops move inwards, so that the loops collapse. */
#include <stdio.h>

enum { N = 40, ROUNDS = 50, CASES = 3 };
static double a[N][N], b[N][N], x[N];

static void scaled_rows(void) {
    for (int i = 0; i < N; i++) { // changed: moved scalars inwards
        double scale = x[i] + 1;
        for (int j = 0; j < N; j++) a[i][j] = scale * b[i][j];
    }
}

/* The inner loop overwrites what the scalar was made of. */
static void scaled_by_own_element(void) {
    for (int i = 0; i < N; i++) { // kept: moved scalars inwards
        double scale = a[i][0] + 2;
        for (int j = 0; j < N; j++) a[i][j] = scale * b[i][j];
    }
}

/* The inner loop's length differs from row to row. */
static void ragged_rows(void) {
    for (int i = 0; i < N; i++) { // kept: moved scalars inwards
        int length = N - i % 4;
        for (int j = 0; j < length; j++) a[i][j] = b[i][j];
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
        for (int again = 0; again < 50; again++) scaled_rows();
        sums[0] += drain();
        scaled_by_own_element();
        sums[1] += drain();
        ragged_rows();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

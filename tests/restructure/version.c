/* Debug output leaves a copy of the loop, which runs while the switch is off. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 3 };
static double a[N][N], b[N][N], x[N];

static void traced(int verbose) {
    for (int i = 0; i < N; i++) { // changed: timer and debug calls
        if (verbose) printf("row %d\n", i);
        for (int j = 0; j < N; j++) a[i][j] = b[i][j] + i;
    }
}

/* The loop turns the switch on. */
static void switched_on(int verbose) {
    for (int i = 0; i < N; i++) { // kept: timer and debug calls
        if (verbose) printf("row %d\n", i);
        for (int j = 0; j < N; j++) a[i][j] = b[i][j] + i;
        if (a[i][0] > 100) verbose = 1;
    }
}

/* The test is of the data. */
static void warning(void) {
    for (int i = 0; i < N; i++) { // kept: timer and debug calls
        for (int j = 0; j < N; j++) a[i][j] = b[i][j] + i;
        if (a[i][0] > 100) printf("row %d is large\n", i);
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
    int verbose = argc > 2;
    double sums[CASES] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        traced(verbose);
        sums[0] += drain();
        switched_on(verbose);
        sums[1] += drain();
        warning();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

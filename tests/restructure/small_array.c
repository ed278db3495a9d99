/* A few bins are summed in one scalar each. */
#include <stdio.h>

enum { N = 40, ROUNDS = 50, CASES = 2 };
static double a[N][N], b[N][N], x[N];

static void histogram(void) {
    double bins[4] = {1, 2, 3, 4};
    for (int i = 0; i < N; i++) // changed: each element of `bins`
        for (int j = 0; j < N; j++) {
            int bin = (int)a[i][j] & 3;
            bins[bin] += b[i][j];
        }
    x[0] = bins[0] + 3 * bins[1] + 5 * bins[2] + 7 * bins[3];
}

/* The loop reads the counts so far. */
static void ranks(void) {
    double bins[4] = {0};
    for (int i = 0; i < N / 2; i++) // kept: each element of `bins`
        for (int j = 0; j < N / 2; j++) {
            int bin = (int)a[i][j] & 3;
            bins[bin] += 1;
            b[i][j] = bins[0];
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
        for (int again = 0; again < 100; again++) histogram();
        sums[0] += drain();
        ranks();
        sums[1] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

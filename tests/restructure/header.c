/* Loops that count in other ways get the header that a directive needs. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 40, ROUNDS = 200, CASES = 4 };
static double a[N][N], b[N][N], x[N];

static void unequal(int n) {
    for (int i = 0; i != n; i++) // changed: for `!=`
        for (int j = 0; j != n; j++) a[i][j] = b[i][j] + i;
}

static void counted_while(void) {
    int k = 0;
    while (k < N * N) { // changed: as a counted loop
        a[k / N][k % N] += k;
        k++;
    }
}

/* The body moves the counter too. */
static void skipping_while(void) {
    int k = 0;
    while (k < N * N) { // kept: as a counted loop
        a[k / N][k % N] += k;
        if (b[k / N][k % N] > 4) k++;
        k++;
    }
}

/* The body moves the limit. */
static void shrinking_while(void) {
    int k = 0, end = N * N;
    while (k < end) { // kept: as a counted loop
        a[k / N][k % N] += k;
        if (b[k / N][k % N] > 4) end--;
        k++;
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
    double sums[CASES] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        unequal(n);
        sums[0] += drain();
        counted_while();
        sums[1] += drain();
        skipping_while();
        sums[2] += drain();
        shrinking_while();
        sums[3] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

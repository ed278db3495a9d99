/* Comments on the lines that a change removes are kept. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];
static double row[N];

static void counted_while(int n) {
    int k = 0;
    while (k < n * n) { // changed: as a counted loop
        a[k / N][k % N] += k; // first note
        // above the step
        k++; // beside the step
    } // beside the brace
}

static void wavefront(int n) {
    for (int i = 1; i < n; i++) { // changed: wavefronts
        // above the inner loop
        for (int j = 1; /* in its header */ j < n; j++) { // beside its header
            a[i][j] = a[i - 1][j] - a[i][j - 1] / 2 + 1;
            a[i][j] = (long)a[i][j] % 7;
            // above its brace
        } /* beside its brace,
             on two lines */
    }
}

static void substituted(int n) {
    for (int i = 0; i < n; i++) { // changed: where they are read
        for (int j = 0; j < N; j++) { // the producer
            row[j] = a[i][j] + x[j]; // its statement
        }
        for (int j = 1; j < N - 1; j++) b[i][j] = row[j - 1] + row[j + 1];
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
    double sums[3] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        counted_while(n);
        sums[0] += drain();
        wavefront(n);
        sums[1] += drain();
        substituted(n);
        sums[2] += drain();
    }
    for (int k = 0; k < 3; k++) printf("%.0f\n", sums[k]);
    return 0;
}

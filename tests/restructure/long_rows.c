/* A stencil that only stays inside what was filled if rows are long gets a copy for that case. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 40, ROUNDS = 200, CASES = 2 };
static double a[N][N], b[N][N], x[N];
static double old[N];

static void one_sided_ends(int n) {
    double row[N] = {0};
    int j;
    for (int i = 0; i < N; i++) { // changed: left the nest as it was unless
        for (j = 0; j < n; j++) row[j] = a[i][j] + 1;
        b[i][0] = row[1] + row[2];
        for (j = 1; j < n - 1; j++) b[i][j] = row[j - 1] + row[j + 1];
    }
}

/* However long the rows are, the first element comes from the row before. */
static void carried_end(int n) {
    int j;
    for (int i = 0; i < N; i++) { // kept: its own `old`
        for (j = 1; j < n; j++) old[j] = a[i][j] + 1;
        for (j = 1; j < n - 1; j++) b[i][j] = old[j - 1] + old[j + 1];
        old[0] = old[2];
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
        one_sided_ends(n);
        sums[0] += drain();
        carried_end(n);
        sums[1] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

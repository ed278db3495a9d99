/* What a loop leaves in its scalars is handed on by other means. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 40, ROUNDS = 200, CASES = 3 };
static double a[N][N], b[N][N], x[N];

static void last_scale(int n) {
    double scale = -1;
    int i;
    for (i = 0; i < n; i++) { // changed: last value
        scale = b[i][3] + 1;
        for (int j = 0; j < N; j++) a[i][j] *= scale;
    }
    x[0] = scale + 100 * i;
}

/* The last iteration need not be the last that sets it. */
static void last_match(int n) {
    double found = -1;
    for (int i = 0; i < n; i++) { // kept: last value
        if (b[i][3] > 5) found = i;
        for (int j = 0; j < N; j++) a[i][j] *= 2;
    }
    x[0] = found;
}

/* The counter says where the loop stopped. */
static void stopped_early(int n) {
    int i;
    for (i = 0; i < n; i++) { // kept: last value
        if (i > 20 && b[i][3] > 5) break;
        for (int j = 0; j < N; j++) a[i][j] *= 2;
    }
    x[0] = i;
}

/* An inner loop sets it, and is empty in the last call. */
static void last_element(int n, int m) {
    double t = -1;
    int row = -1;
    for (int i = 0; i < n; i++) { // changed: last values
        row = 2 * i;
        for (int j = 0; j < m; j++) {
            t = b[i][j] + row;
            a[i][j] *= t;
        }
    }
    x[0] = t + 100 * row;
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
        last_scale(n);
        sums[0] += drain();
        last_match(n);
        sums[1] += drain();
        stopped_early(n);
        sums[2] += drain();
        last_element(n, n);
        sums[0] += drain();
    }
    last_element(n, 0);
    sums[0] += drain();
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

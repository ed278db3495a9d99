/* A device routine cannot have static variables, so those that never change become constants. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];

static double weigh(double value, int k) {
    static const double weights[3] = {1, 2, 4}; // changed: out of static storage
    return value * weights[k % 3];
}

static void with_table(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] = weigh(b[i][j], j);
}

static double count(double value) {
    static int calls = 1; // kept: out of static storage
    return value + calls++ % 3;
}

static void with_state(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] = count(b[i][j]);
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
    double sums[2] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        with_table(n);
        sums[0] += drain();
        with_state(n);
        sums[1] += drain();
    }
    for (int k = 0; k < 2; k++) printf("%.0f\n", sums[k]);
    return 0;
}

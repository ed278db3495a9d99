/* An element that a nest updates over and over is summed in a scalar. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 3 };
static double a[N][N], b[N][N], x[N];

static void total(void) {
    for (int i = 0; i < N; i++) // changed: in a scalar while
        for (int j = 0; j < N; j++) x[0] += a[i][j];
}

static void add_to(double *sum) {
    for (int i = 0; i < N; i++) // changed: in a scalar while
        for (int j = 0; j < N; j++) *sum += a[i][j] * b[i][j];
}

static void through_pointer(void) {
    add_to(&x[1]);
}

/* One iteration reads the sum as a[i][j]. */
static void sum_in_its_input(void) {
    for (int i = 0; i < N; i++) // kept: in a scalar while
        for (int j = 0; j < N; j++) a[5][5] += a[i][j];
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
        total();
        sums[0] += drain();
        through_pointer();
        sums[1] += drain();
        sum_in_its_input();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

/* The elements of a scratch row are computed where they are read. */
#include <stdio.h>

enum { N = 40, ROUNDS = 50, CASES = 3 };
static double a[N][N], b[N][N], x[N];
static double flux[N];

static void differences(void) {
    int j;
    for (int i = 0; i < N; i++) { // changed: where they are read
        for (j = 0; j < N; j++) flux[j] = a[i][j] + x[j];
        for (j = 1; j < N - 1; j++) b[i][j] = 2 * flux[j + 1] - flux[j - 1];
    }
}

/* The second loop overwrites what the row was made of. */
static void in_place(void) {
    int j;
    for (int i = 0; i < N; i++) { // kept: where they are read
        for (j = 0; j < N; j++) flux[j] = a[i][j] + x[j];
        for (j = 1; j < N - 1; j++) a[i][j] = 2 * flux[j + 1] - flux[j - 1];
    }
}

/* The factor changes before the row is read. */
static void changed_factor(void) {
    int j;
    double factor = 1;
    for (int i = 0; i < N; i++) { // kept: where they are read
        for (j = 0; j < N; j++) flux[j] = a[i][j] * factor;
        factor = x[i];
        for (j = 1; j < N - 1; j++) b[i][j] = factor * flux[j + 1] - flux[j - 1];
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
        for (int again = 0; again < 5; again++) differences();
        sums[0] += drain();
        in_place();
        sums[1] += drain();
        changed_factor();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

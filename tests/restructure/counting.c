/* Loops that walk pointers, count down, or carry a running index. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];

static void pointer_walk(int n) {
    double *end = &a[0][0] + n * n;
    for (double *p = &a[0][0]; p < end; p++) *p = 2 * *p + 1; // changed: steps of the pointer
}

static void steps_in_expressions(int n) {
    double *p = &a[0][0], *q = &b[0][0], *end = p + n * n;
    while (p != end) *q++ = 2 * *p++; // changed: steps of the pointer
}

static void uneven_pointer(int n) {
    double *p = &a[0][0], *end = p + n * n;
    while (p < end) { // kept: steps of the pointer
        *p += 1;
        p += *p > 3 ? 2 : 1;
    }
}

static void countdown(int n) {
    double *p = &a[0][0], *q = &b[0][0];
    size_t left = n * n;
    while (left--) *q++ = 3 * *p++; // changed: as a counted loop
}

static void countdown_as_subscript(int n) {
    double *all = &a[0][0];
    int k = n * n;
    while (k-- > 0) all[k] += k; // changed: as a counted loop
    x[0] = k;
}

static void unequal_sizes(int n) {
    for (size_t i = 0; i != (size_t)n; i++) // changed: for `!=`
        for (size_t j = 0; j != (size_t)n; j++) a[i][j] = b[i][j] + 1;
}

static void while_around_loop(int n) {
    int i = 0;
    while (i < n) { // changed: as a counted loop
        for (int j = 0; j < n; j++) a[i][j] = b[i][j] + i;
        i++;
    }
}

static void running_index(int n) {
    double *all = &a[0][0];
    int k = 0;
    for (int i = 0; i < n; i++) // changed: from the counter `i`
        for (int j = 0; j < n; j++) all[k++] = b[j][i];
}

static void short_sums(int n) {
    double sums[3] = {0};
    for (int i = 0; i < n; i++) // changed: summed each element of `sums` in a scalar
        for (int j = 0; j < n; j++)
            for (int k = 0; k < 3; k++) sums[k] += a[i][j] * k;
    x[0] = sums[0] + 2 * sums[1] + 5 * sums[2];
}

/* Its only caller passes constants, which the new text must not take for granted. */
static void with_arguments(int first, int step, int n, double *row) {
    double *all = &a[0][0];
    int i = first, k = 0;
    while (i < n * n) { all[i] += i; i++; } // changed: as a counted loop
    for (i = 0; i < n * n / 2; i++) { all[k] += i; k += step; } // changed: from the counter
    for (i = 0; i < n; i++) { // changed: its own `row`
        for (int j = 0; j < n; j++) row[j] = a[i][j] * 2;
        for (int j = 0; j < n; j++) row[j] += 1;
        for (int j = 1; j < n; j++) b[i][j] = row[j] + row[j - 1];
    }
}

static void constant_arguments(int n) {
    double *row = malloc(32 * sizeof *row);
    with_arguments(3, 2, 32, row);
    free(row);
    x[0] = n;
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
    double sums[10] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        pointer_walk(n);
        sums[0] += drain();
        steps_in_expressions(n);
        sums[1] += drain();
        uneven_pointer(n);
        sums[2] += drain();
        countdown(n);
        sums[3] += drain();
        countdown_as_subscript(n);
        sums[4] += drain();
        unequal_sizes(n);
        sums[5] += drain();
        while_around_loop(n);
        sums[6] += drain();
        running_index(n);
        sums[7] += drain();
        short_sums(n);
        sums[8] += drain();
        constant_arguments(n);
        sums[9] += drain();
    }
    for (int k = 0; k < 10; k++) printf("%.0f\n", sums[k]);
    return 0;
}

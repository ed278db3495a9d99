/* A statement is not moved to where one of its names means something else. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];
static double row[N], weights[4] = {9, 9, 9, 9};

typedef double real;
enum { FACTOR = 2 };

static void scale(int i) {
    for (int j = 0; j < N; j++) row[j] = a[i][j] * FACTOR;
    for (int j = 1; j < N; j++) b[i][j] = row[j] + row[j - 1];
}

static void same_enumerator(int n) {
    for (int i = 0; i < n; i++) scale(i); // changed: inlined
}

static void other_enumerator(int n) {
    enum { FACTOR = 3 };
    for (int i = 0; i < n; i++) scale(i); // kept: inlined
    x[0] = FACTOR;
}

static void pointer_to_local(int n) {
    for (int i = 1; i < n; i++) { // kept: split the loop
        double weights[4] = {1, 2, 3, 4};
        double *p = weights;
        x[i] = x[i - 1] + p[0];
        for (int j = 0; j < n; j++) a[i][j] = x[i] + p[j & 3];
    }
}

static void counter_hides_bound(int n) {
    int j = n - 5;
    for (int i = 1; i < j; i++) // kept: in the order
        for (int j = 0; j < n; j++) a[i][j] = a[i - 1][j] + 1;
}

static void body_hides_bound(int n) {
    double last = 0;
    for (int i = 0; i < n; i++) { // kept: last value
        int n = 20;
        last = b[i][1] + i;
        for (int j = 0; j < N; j++) a[i][j] += last + n;
    }
    x[0] = last;
}

static void body_hides_stepped_pointer(int n) {
    real *p = &a[0][0], *q = &b[0][0];
    int i;
    for (i = 0; i < n * n; i++, q++) { // kept: only the counter
        real *q = x;
        p[i] += q[i % N];
    }
    x[0] = q - &b[0][0];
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
    double sums[6] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        for (int again = 0; again < 10; again++) same_enumerator(n);
        sums[0] += drain();
        other_enumerator(n);
        sums[1] += drain();
        pointer_to_local(n);
        sums[2] += drain();
        counter_hides_bound(n);
        sums[3] += drain();
        body_hides_bound(n);
        sums[4] += drain();
        body_hides_stepped_pointer(n);
        sums[5] += drain();
    }
    for (int k = 0; k < 6; k++) printf("%.0f\n", sums[k]);
    return 0;
}

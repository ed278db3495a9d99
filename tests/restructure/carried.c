/* Values that pass from one iteration to the next, but need not. */
#include <stdio.h>

enum { N = 1600, ROUNDS = 200, CASES = 6 };
static double a[N], b[N];

static double first_largest(void) {
    double top = -1;
    int where = -1;
    for (int i = 0; i < N; i++) // changed: from its place
        if (a[i] > top) {
            top = a[i];
            where = i;
        }
    return top + 10 * where;
}

static double last_smallest(void) {
    double least = 99;
    int where = -1;
    for (int i = 0; i < N; i++) // changed: from its place
        if (a[i] <= least) {
            least = a[i];
            where = i;
        }
    return least + 10 * where;
}

/* The count of records depends on the order. */
static double records(void) {
    double top = -1;
    int count = 0;
    for (int i = 0; i < N; i++) // kept: from its place
        if (a[i] > top) {
            top = a[i];
            count++;
        }
    return top + 10 * count;
}

static double signs(void) {
    double sign = 1;
    for (int i = 0; i < N - 1; i++) { // changed: parity
        a[i] = sign * b[i];
        sign = -sign;
    }
    return sign;
}

static void shift(void) {
    for (int i = 0; i < N - 1; i++) // changed: from a copy
        a[i] = a[i + 1] + b[i];
}

/* This one reads new values. */
static void scan(void) {
    for (int i = 1; i < N; i++) // kept: from a copy
        a[i] = a[i - 1] + b[i];
}

static double drain(void) {
    double sum = 0;
    for (int i = 0; i < N; i++) {
        sum += (i + 1) * a[i];
        a[i] = (i * i + 3) % 23;
        b[i] = i % 7;
    }
    return sum;
}

int main(void) {
    double sums[CASES] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        sums[0] += first_largest();
        sums[1] += last_smallest();
        sums[2] += records();
        sums[3] += signs();
        sums[3] += drain();
        shift();
        sums[4] += drain();
        scan();
        sums[5] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}

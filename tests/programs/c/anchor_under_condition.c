/* With `from` at 0, `a[m - 2]` starts before the block. Only a later iteration reads it, so it cannot locate `a`. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 8 };
static int order[N];
static long *a;

static void sweep(int n, long *u, int from) {
    if (from > 0) sweep(n, u, from - 1);
    for (int m = from + 1; m < n; m++) {
        u[m] += a[order[m]];
        if (m > 3) u[m] += a[m - 2];
    }
}

int main(void) {
    int n = N;
    long *u = calloc(n, sizeof *u);
    a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) order[i] = (i + 2) % n;
    for (int i = 0; i < n; i++) // @par
        a[i] = 3 * i + 1;
    for (int round = 0; round < 3; round++) sweep(n, u, round);
    for (int i = 0; i < n; i++) printf("%ld\n", u[i]);
    return 0;
}

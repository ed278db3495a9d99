/* `y` is by turns an array that stays on the device for life and part of one that a region keeps there. */
#include <stdio.h>
#include <stdlib.h>
#define N 6

static int kg = 1, perm[N] = {2, 3, 4, 5, 0, 1};
static struct {
    long *a;
    long (*g)[N];
} state;

static void relax(int n, long *x, long *y, long (*z)[N], int k) {
    for (int i = n / 2 - 1; i >= k + 1; i -= 1) {
        if (i > 1)
            for (int j = 0; j <= n - 1; j += 2) {
                if (y[j / 2] > x[i + 2]) x[i + 2] = y[j / 2];
            }
        for (int j = 0; j < n; j++) // @par
            x[j] = z[4][j];
    }
}

int main(int argc, char **argv) {
    int n = N - 1 + argc;
    state.a = calloc(n, sizeof *state.a);
    long *b = calloc(n, sizeof *b), *w = calloc(2 * n + 2, sizeof *w), sum = 0;
    state.g = calloc(n, sizeof *state.g);
    long(*h)[N] = calloc(n, sizeof *h);
    for (int i = 0; i < n; i++)
        sum += b[perm[i]];
    for (int i = 0; i < n; i++) {
        relax(n, &w[kg], b, h, i);
    }
    for (int l = 0; l < 3; l++) {
        relax(n, state.a, state.g[perm[l]], state.g, n - 1 - l);
        for (int m = n - 1; m >= 0; m -= 1) {
            if (m > 0)
                b[m] = m + l;
            relax(n, h[m], b, state.g, 0);
        }
    }
    for (int i = 0; i < n; i++)
        printf("%ld\n", b[i] + sum);
    return 0;
}

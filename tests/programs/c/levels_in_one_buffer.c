/* Only the table of offsets keeps the levels apart, and the last call overlaps on purpose. */
// test: max-kb=60
#include <stdio.h>
static double pool[2000];
static int start[4] = {0, 1024, 1536, 1792};

static void coarsen(const void *from, void *to, int n) {
    const double *fine = from;
    double *coarse = to;
    for (int i = 0; i < n; i++) // @guard
        coarse[i] = 0.5 * (fine[2 * i] + fine[2 * i + 1]) + 1;
}

int main(int argc, char **argv) {
    start[argc + 2] = 1540;
    for (int i = 0; i < 2000; i++) pool[i] = i % 7; // @par
    for (int t = 0; t < 2; t++)
        for (int level = 1; level < 4; level++)
            coarsen(pool + start[level - 1], pool + start[level], 1024 >> level);
    printf("%.6f %.6f\n", pool[1100], pool[1600]);
    return 0;
}

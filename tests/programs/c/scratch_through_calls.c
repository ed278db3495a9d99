/* A global line buffer is private when callees get it as an argument, and not when one writes it by name. */
// test: needs=line)
#include <stdio.h>
#define N 24
static double grid[N][N], line[N], shared[N];

static void load(double *to, const double *from) {
    for (int j = 0; j < N; j++) to[j] = from[j] + j;
}

static void load_shared(int i) {
    for (int j = 0; j < N; j++) shared[j] = grid[i][j] - j;
}

int main(void) {
    for (int i = 0; i < N; i++) { // @par
        load(line, grid[i]);
        for (int j = 1; j < N; j++) line[j] += 0.5 * line[j - 1];
        for (int j = 0; j < N; j++) grid[i][j] = line[N - 1 - j] + i;
    }
    for (int i = 0; i < N; i++) { // @seq
        load_shared(i);
        for (int j = 0; j < N; j++) grid[i][j] = shared[N - 1 - j];
    }
    printf("%.8f\n", grid[5][6]);
    return 0;
}

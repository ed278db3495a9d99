// test: by-cost
// test: build=-DN=64
// test: build=-DSTEPS=20
// test: lacks=:1])
/* A dump walks the grid with strides that are read at run time. The grid comes back once for each dump. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 3000
#endif
#ifndef STEPS
#define STEPS 2000
#endif
static int first, last, skip, every;
static void dump(const double *heat) {
  for (int y = last; y >= first; y -= skip) // @seq
    for (int x = first; x <= last; x += skip) {
      double v = heat[x * N + y];
      printf("%.9e\n", v);
    }
}
int main(int argc, char **argv) {
  sscanf(argc > 1 ? argv[1] : "28 36 2 10", "%d %d %d %d", &first, &last, &skip, &every);
  double *heat = calloc(N * N, sizeof *heat), *next = calloc(N * N, sizeof *next);
  heat[32 * N + 32] = 1;
  for (int t = 0; t < STEPS; t++) { // @seq
    for (int x = 1; x < N - 1; x++) // @par
      for (int y = 1; y < N - 1; y++)
        next[x * N + y] = 0.25 * (heat[x * N + y - 1] + heat[x * N + y + 1] + heat[x * N + y - N] + heat[x * N + y + N]);
    for (int x = 1; x < N - 1; x++) // @par
      for (int y = 1; y < N - 1; y++) heat[x * N + y] = 0.5 * (heat[x * N + y] + next[x * N + y]);
    if (t % every == 0) dump(heat);
  }
  return 0;
}

// test: build=-DN=517
// test: build=-DM=9
// test: build=-DCOUNT=long
/* Sizes and the element type differ from those the tool saw. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 300
#endif
static void show(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // @seq
    sum = 0.999 * sum + x[i] * (1 + i % 7);
  printf("%.10e\n", sum);
}
#ifndef M
#define M 4
#endif
#ifndef COUNT
#define COUNT int
#endif
#define CELLS N * M
#define PADDED N + 2
enum { TWICE = 2 * N };
int main(void) {
  const int n = N;
  double *a = calloc(CELLS, sizeof *a), *b = calloc(PADDED, 8), *c = malloc(sizeof(double[TWICE]));
  COUNT *k = malloc(n * sizeof(COUNT));
  for (int t = 0; t < 3; t++) { // @seq
    for (int i = 0; i < n; i++) // @par
      k[i] = i + t;
    for (int i = 0; i < N; i++) // @par
      for (int j = 0; j < M; j++)
        a[i * M + j] += k[i] + j;
    for (int i = 0; i < PADDED; i++) // @par
      b[i] += i;
    for (int i = 0; i < TWICE; i++) // @par
      c[i] = b[i / 2];
  }
  show(a, CELLS);
  show(b, PADDED);
  show(c, TWICE);
}

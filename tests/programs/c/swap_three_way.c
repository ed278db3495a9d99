// test: max-kb=120
/* Three buffers rotate while the host injects a source and reads a probe. */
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
int main(void) {
  double *old = calloc(N, sizeof(double));
  double *cur = calloc(N, sizeof(double));
  double *next = calloc(N, sizeof(double));
  double seen = 0;
  for (int t = 0; t < 100; t++) { // @seq
    cur[N / 2] += t % 3;
    for (int i = 1; i < N - 1; i++) // @par
      next[i] = 2 * cur[i] - old[i] + 0.25 * (cur[i - 1] - 2 * cur[i] + cur[i + 1]);
    double *spare = old;
    old = cur;
    cur = next;
    next = spare;
    seen += old[N / 2 + 2];
  }
  printf("%.10e\n", seen);
  show(old, N);
  show(cur, N);
  show(next, N);
}

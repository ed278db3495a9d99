// test: max-kb=60
/* Global buffers swapped in a callee, an odd number of times. */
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
static double *cur, *nxt;
static void flip(void) {
  double *t = cur;
  cur = nxt;
  nxt = t;
}
static void step(void) {
  for (int i = 1; i < N - 1; i++) // @par
    nxt[i] = 0.3 * (cur[i - 1] + cur[i] + cur[i + 1]) + 1;
}
int main(void) {
  cur = calloc(N, sizeof *cur);
  nxt = calloc(N, sizeof *nxt);
  cur[0] = 5;
  nxt[N - 1] = 9;
  for (int t = 0; t < 101; t++) { // @seq
    step();
    flip();
  }
  show(cur, N);
  show(nxt, N);
  free(cur);
  free(nxt);
}

// test: build=-DDEBUG
// test: build=-DLEVEL=2
/* Blocks that the build turns on read and write resident data. */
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
  double *a = calloc(N, sizeof(double));
  double *b = calloc(N, sizeof(double));
  for (int t = 0; t < 4; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] += b[i] + i;
#ifdef DEBUG
    printf("%.10e\n", a[N - 1]);
#endif
    for (int i = 0; i < N; i++) // @par
      b[i] = 0.5 * a[i];
#if LEVEL > 2
    b[0] = 1;
#elif LEVEL > 1
    b[t] = -b[t + 1];
#else
    (void)t;
#endif
  }
  show(a, N);
  show(b, N);
}

/* Views into the middle of one block, with negative subscripts. */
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
static void smooth(int n, const double *in, double *out) {
  for (int i = 0; i < n; i++)
    out[i] = 0.25 * (in[i - 1] + in[i + 1]) + 1;
}
int main(void) {
  double *block = calloc(2 * N + 4, sizeof(double));
  double *u = block + 1, *v = block + N + 3;
  for (int i = 0; i < 2 * N + 4; i++) // @par
    block[i] = i % 11;
  for (int t = 0; t < 4; t++) { // @seq
    u[-1] = u[N - 1];
    smooth(N, u, v);
    v[N] = v[0];
    smooth(N, v, u);
  }
  for (int i = -1; i < N; i++) // @guard
    v[i] = u[i + 4] + 1;
  show(block, 2 * N + 4);
}

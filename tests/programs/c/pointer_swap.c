// test: by-cost
// test: build=-DN=20000
// test: build=-DSTEPS=101
// test: max-kb=1000
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 20000000
#endif
#ifndef STEPS
#define STEPS 3001
#endif
static void step(int n, const double *in, double *out) {
  for (int i = 1; i < n - 1; i++) // @par
    out[i] = in[i] + 0.2 * (in[i - 1] - 2 * in[i] + in[i + 1]);
}
int main(void) {
  double *u = calloc(N, sizeof *u), *v = calloc(N, sizeof *v);
  u[N / 2] = 1;
  for (int t = 0; t < STEPS; t++) { // @seq
    step(N, u, v);
    double *swap = u;
    u = v;
    v = swap;
  }
  printf("%.10e %.10e\n", u[N / 2 + 3], v[N / 2]);
  free(u);
  free(v);
  return 0;
}

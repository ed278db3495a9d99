#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: max-kb=60
static void alloc(double **p, int n) { *p = calloc(n, sizeof **p); }
int main(int argc, char **argv) {
  double *a, *b;
  alloc(&a, N);
  alloc(&b, N);
  for (int t = 0; t < 50; t++) {
    for (int i = 1; i < N - 1; i++) // @par
      b[i] = a[i - 1] * .5 + a[i + 1] * .5 + 1;
    double *s = a; a = b; b = s;
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: max-kb=60
int main(int argc, char **argv) {
  double *a = calloc(N, 8), *b = calloc(N, 8);
  for (int t = 0; t < 50; t++) {
    double *src = t % 2 ? b : a;
    double *dst = t % 2 ? a : b;
    for (int i = 1; i < N - 1; i++) // @par
      dst[i] = src[i - 1] * .5 + src[i + 1] * .5 + 1;
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

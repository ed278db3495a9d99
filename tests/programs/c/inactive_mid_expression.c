#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: build=-DUPWIND
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int i = 1; i < N; i++) // @par
    a[i] = 0.5 * a[i]
#ifdef UPWIND
      + 0.5 * a[i - 1]
#endif
      ;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

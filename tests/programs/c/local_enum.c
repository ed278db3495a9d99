#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: build=-DN=2000
int main(int argc, char **argv) {
  enum { M = N };
  double *a = malloc(M * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int i = 0; i < N; i++)
    a[i] += 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

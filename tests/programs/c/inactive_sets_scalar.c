#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: build=-DHALF
int main(int argc, char **argv) {
  int n = N * argc;
  double *a = malloc(n * sizeof *a);
#ifdef HALF
  n = n / 2;
#endif
  for (int i = 0; i < N; i++)
    a[i] = i;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

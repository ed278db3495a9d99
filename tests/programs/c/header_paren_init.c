#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  int i;
  for ((i) = 0; i < N; i++)
    a[i] = 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

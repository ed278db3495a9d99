#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
static int n;
int main(int argc, char **argv) {
  n = N + argc;
  double *a = malloc(n * sizeof *a);
  {
    enum { n = 4 };
    for (int i = 0; i < N; i++)
      a[i] = i * n;
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

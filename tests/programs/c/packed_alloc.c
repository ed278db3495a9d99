#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
struct __attribute__((aligned(32))) p { double x, y, z; };
int main(int argc, char **argv) {
  double *a = malloc(N / 4 * sizeof(struct p));
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int i = 0; i < N; i++)
    a[i] += 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

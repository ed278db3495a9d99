#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: build=-DN=2000
struct row { double v[N]; };
int main(int argc, char **argv) {
  double *a = malloc(sizeof(struct row));
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int i = 0; i < N; i++)
    a[i] += 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: build=-DDEBUG
static double *a;
#ifdef DEBUG
static void dump(void) { printf("%g\n", a[7]); }
#endif
int main(int argc, char **argv) {
  a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int t = 0; t < 10; t++) {
    for (int i = 0; i < N; i++)
    a[i] += 1;
#ifdef DEBUG
    dump();
#endif
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

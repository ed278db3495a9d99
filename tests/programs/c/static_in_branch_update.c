#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
// test: build=-DN=100
static double a[N];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int t = 0; t < 20; t++) {
    for (int i = 0; i < N; i++)
    a[i] += 1;
    for (int i = 0; i < 200; i++)
      if (i < N) a[i] = a[i] * .5 + rand() % 2;
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}

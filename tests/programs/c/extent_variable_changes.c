/* The size variable no longer holds the allocation's size. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 300
#endif
static void show(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // @seq
    sum = 0.999 * sum + x[i] * (1 + i % 7);
  printf("%.10e\n", sum);
}
static int len;
static double *make(void) { return calloc(len, sizeof(double)); }
int main(int argc, char **argv) {
  int n = N + argc;
  double *a = calloc(n, sizeof(double));
  len = 2 * n;
  double *b = make();
  len = 3;
  n /= 2;
  for (int t = 0; t < 3; t++) { // @seq
    for (int i = 0; i < 2 * n; i++) // @par
      a[i] += i + t;
    for (int i = 0; i < 4 * n; i++) // @par
      b[i] += i % 5;
  }
  n *= 10;
  show(a, N + 1);
  show(b, 2 * N + 2);
  printf("%d %d\n", n, len);
}

/* Kernels that write only part of an array must keep the rest. */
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
static void noise(double *x) {
  for (int i = 0; i < N; i++) // @seq
    x[i] = rand() % 50 + 1;
}
int main(int argc, char **argv) {
  double *a = calloc(N, sizeof(double));
  double *b = calloc(N, sizeof(double));
  double *c = calloc(N, sizeof(double));
  double *d = calloc(N, sizeof(double));
  double *e = calloc(N, sizeof(double));
  double *f = calloc(N, sizeof(double));
  noise(a), noise(b), noise(c), noise(d), noise(e), noise(f);
  for (int i = 0; i < N - 1; i++) // @par
    a[i] = i;
  for (int i = 0; i < N; i++) // @par
    if (a[i] > 20) b[i] = 0;
  for (int i = 0; i < N / 2; i++) // @par
    c[2 * i] = 0;
  for (int i = 0; i < N; i++) { // @par
    if (i == 9) continue;
    d[i] = 1;
  }
  for (int i = 0; i < N / 10; i++) // @par
    for (int j = 0; j < 9; j++)
      e[i * 10 + j] = j;
  if (argc > 1)
    for (int i = 0; i < N; i++) // @par
      f[i] = 0;
  for (int i = 0; i < N; i++) // @par
    a[i] += f[i];
  show(a, N);
  show(b, N);
  show(c, N);
  show(d, N);
  show(e, N);
  show(f, N);
}

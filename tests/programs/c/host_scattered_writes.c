/* Uploading the span of a few host writes must not clobber what lies between. */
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
#define M 20
static double m[M][M];
int main(void) {
  double *a = calloc(N, sizeof(double));
  for (int t = 0; t < 4; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] += i + t;
    a[0] = t;
    a[N - 1] = -t;
    for (int i = 0; i < N; i++) // @par
      a[i] *= 0.5;
    for (int i = 0; i < N; i += 50) // @seq
      a[i] = rand() % 9;
    for (int i = 0; i < M; i++) // @par
      for (int j = 0; j < M; j++)
        m[i][j] += a[i] + j;
    for (int i = 0; i < M; i++) // @seq
      m[i][3] = rand() % 9;
    int k = t;
    a[k++] = 4;
    a[++k] += 5;
    if (t > 99) a[77] = 0;
  }
  show(a, N);
  for (int i = 0; i < M; i++) // @seq
    show(m[i], M);
}

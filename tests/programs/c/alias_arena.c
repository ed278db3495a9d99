/* A bump allocator that is rewound gives overlapping blocks. */
#include <stdio.h>
#ifndef N
#define N 300
#endif
static void show(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // @seq
    sum = 0.999 * sum + x[i] * (1 + i % 7);
  printf("%.10e\n", sum);
}
static double pool[4 * N];
static int used;
static double *take(int n) {
  used += n;
  return pool + used - n;
}
int main(void) {
  double *a = take(N), *b = take(N);
  used -= N - 1;
  double *c = take(N);
  for (int i = 0; i < N; i++)
    a[i] = i % 5;
  for (int i = 0; i < N; i++)
    b[i] = a[i] + 1;
  for (int i = 0; i < N; i++) // @guard
    c[i] = b[i] + a[i];
  show(pool, 4 * N);
}

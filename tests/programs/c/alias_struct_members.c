/* A struct copy shares its pointer; a member points at a plain array. */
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
typedef struct { int n; double *v; } Vec;
static double a[N + 1];
static void poke(Vec w) { w.v[7] += w.v[8]; }
int main(void) {
  Vec x = {N, a}, y = x;
  for (int i = 0; i < x.n; i++) // @guard
    y.v[i + 1] = x.v[i] + 1;
  show(a, N + 1);
  for (int t = 0; t < 3; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] = 0.5 * a[i] + t;
    poke(y);
  }
  show(a, N + 1);
  double *p = y.v;
  for (int i = 0; i < N; i++) // @guard
    p[i + 1] = 0.5 * a[i] + 1;
  show(a, N + 1);
}

/* A parameter and a global pointer both reach a global array. */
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
static double g[N + 1], h[N + 1], *view;
static void from_global(double *to) {
  for (int i = 0; i < N; i++) // @guard
    to[i + 1] = g[i] + 1;
}
static void aim(double *p) { view = p; }
int main(void) {
  for (int i = 0; i < N; i++) // @par
    g[i] = i % 3;
  from_global(h);
  from_global(g);
  aim(h + 1);
  for (int i = 0; i < N; i++) // @guard
    view[i] = 0.5 * h[i] + g[i];
  show(g, N + 1);
  show(h, N + 1);
}

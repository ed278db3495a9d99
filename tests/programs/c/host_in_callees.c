/* Deep callees touch resident data, and share a statement with kernels. */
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
static double *field;
static void set(int at, double x) { field[at] = x; }
static void boundary(int t) { if (t % 2) set(0, field[N - 1]); }
static double advance(void) {
  double s = 0;
  for (int i = 0; i < N; i++) { // @par
    field[i] = 0.5 * field[i] + i % 4;
    s += field[i];
  }
  return s;
}
static double first(const double *p) { return *p; }
int main(void) {
  double seen = 0;
  field = calloc(N, sizeof *field);
  for (int t = 0; t < 6; t++) { // @seq
    boundary(t);
    seen += (advance(), field[3]);
    if (advance() > 0 && first(field + 2) > 3.9) seen += 100;
    seen += (field[5] = t, advance());
    double x = advance(), y = field[7];
    seen += x * y;
  }
  printf("%.10e\n", seen);
  show(field, N);
}

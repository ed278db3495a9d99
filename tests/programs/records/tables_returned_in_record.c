// test: arg=500
/* A builder returns a record of tables by value. The hot loop reads them through data-dependent
   subscripts (a bisection), so only the allocation says how long they are. */
#include <stdio.h>
#include <stdlib.h>
typedef struct { double *knot, *height; int knots; } Curve;
static Curve build(int knots) {
  Curve c;
  c.knots = knots;
  c.knot = malloc(c.knots * sizeof(double));
  c.height = malloc(c.knots * sizeof(double));
  for (int k = 0; k < c.knots; k++) {
    c.knot[k] = (double)k * k / ((double)knots * knots);
    c.height[k] = k % 13;
  }
  return c;
}
static int bracket(const double *knot, int count, double x) {
  int lo = 0, hi = count - 1;
  while (hi - lo > 1) {
    int mid = (lo + hi) / 2;
    if (knot[mid] > x) hi = mid; else lo = mid;
  }
  return lo;
}
static double sample(Curve c, int draws) {
  double sum = 0;
  for (int d = 0; d < draws; d++) // @par
    sum += c.height[bracket(c.knot, c.knots, (d + 0.5) / draws)];
  return sum;
}
int main(int argc, char **argv) {
  Curve c = build(argc > 1 ? atoi(argv[1]) : 500);
  printf("%.1f\n", sample(c, 200000));
  free(c.knot);
  free(c.height);
  return 0;
}

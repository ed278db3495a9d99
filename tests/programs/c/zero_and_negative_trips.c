/* Empty loops, negative sizes and a null pointer that is never used. */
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
static double sum(int n, const double *x) {
  double s = 5;
  for (int i = 0; i < n; i++) // @par
    s += x[i];
  return s;
}
static void fill(int from, int to, double *x) {
  for (int i = from; i < to; i++) // @par
    x[i] = i + 1;
}
static void tile(int rows, int cols, double *x) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++)
      x[i * cols + j] += 2;
}
int main(int argc, char **argv) {
  double *a = calloc(N, sizeof(double));
  fill(0, N, a);
  a[0] = 77;
  fill(9, 3, a);
  fill(0, argc - 1, a);
  tile(-argc - 2, -4, a);
  tile(3, 4, a);
  printf("%.10e %.10e %.10e\n", sum(N, a), sum(0, a), sum(-argc - 6, a));
  show(a, N);
}

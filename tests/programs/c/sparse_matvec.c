// test: arg=700
#include <stdio.h>
#include <stdlib.h>
static void multiply(int n, const int *start, const int *col, const double *val, const double *x, double *y) {
  for (int r = 0; r < n; r++) { // @par
    double sum = 0;
    for (int k = start[r]; k < start[r + 1]; k++) sum += val[k] * x[col[k]];
    y[r] = sum;
  }
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]), used = 0;
  int *start = malloc((n + 1) * sizeof *start), *col = malloc(5 * n * sizeof *col);
  double *val = malloc(5 * n * sizeof *val), *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
  for (int r = 0; r < n; r++) { // @seq
    start[r] = used;
    x[r] = 1 + r % 3;
    for (int k = 0; k <= r % 5; k++) col[used] = (r * 7 + k * 31) % n, val[used++] = 0.1 * (k + 1);
  }
  start[n] = used;
  for (int t = 0; t < 4; t++) {
    multiply(n, start, col, val, x, y);
    multiply(n, start, col, val, y, x);
  }
  for (int k = 0; k < used; k++) // @seq
    y[col[k]] = val[k];
  printf("%.10e %.10e\n", x[n / 2], y[31]);
  return 0;
}

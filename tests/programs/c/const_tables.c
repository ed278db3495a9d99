/* Read-only tables must never be copied back, under any name. */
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
static const double weight[4] = {1, 2, 3, 4};
static const int hop[2][2] = {{0, 1}, {3, 2}};
static double a[N];
static void apply(const double *in, double *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 2 * in[i];
}
int main(void) {
  static const double local[] = {0.5, 0.25};
  const char *word = "parallel";
  for (int t = 0; t < 3; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] += weight[hop[i % 2][t % 2]] * local[i % 2];
    for (int i = 0; i < N; i++)
      a[i] += word[i % 8] + "xyz"[i % 3];
    apply(weight, a, 4);
    apply(a, a, N);
    apply((const double[]){7, 8}, a + 9, 2);
  }
  show(a, N);
}

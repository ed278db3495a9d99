/* Indirect calls touch resident data, and pass overlapping arguments. */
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
static double a[N + 1], b[N + 1];
static int calls;
static void peek(void) { printf("%.10e\n", a[9]); }
static void poke(void) { a[9] = -a[10]; }
static double pure(double x) { return x + 1; }
static double counting(double x) { return x + calls++; }
static void shift(double *to, const double *from) {
  for (int i = 0; i < N; i++) // @guard
    to[i] = 0.5 * from[i] + 1;
}
int main(int argc, char **argv) {
  void (*hook[2])(void) = {peek, poke};
  void (*op)(double *, const double *) = shift;
  double (*f)(double) = argc > 1 ? pure : counting;
  for (int t = 0; t < 4; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] += i + t;
    hook[t % 2]();
  }
  shift(b, a);
  op(a + 1, a);
  for (int i = 0; i < N; i++) // @seq
    b[i] = f(b[i]);
  show(a, N + 1);
  show(b, N + 1);
}

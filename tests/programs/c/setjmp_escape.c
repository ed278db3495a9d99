/* longjmp leaves the time loop and skips whatever follows it. */
#include <setjmp.h>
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
static jmp_buf out;
static double a[N];
static int rounds;
static void check(int t) {
  if (t == 2) longjmp(out, 1);
}
static void run(void) {
  for (int t = 0; t < 9; t++) { // @seq
    for (int i = 0; i < N; i++)
      a[i] = 0.5 * a[i] + i;
    check(t);
  }
}
int main(void) {
  if (setjmp(out)) {
    show(a, N);
    a[5] = -100;
  }
  if (++rounds < 3) run();
  show(a, N);
}

/* Resident data is read by while, do-while and else-if tests. */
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
int main(void) {
  double *a = calloc(N, sizeof(double));
  int t = 0;
  while (a[7] < 30 && t++ < 50) {
    for (int i = 0; i < N; i++) // @par
      a[i] += i % 5;
  }
  do {
    for (int i = 0; i < N; i++) // @par
      a[i] -= 1;
    if (t++ % 2) continue;
    for (int i = 0; i < N; i++) // @par
      a[i] -= 0.5;
  } while (a[7] > 10 && t < 99);
  for (int k = 0; k < 6; k++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] += 2;
    if (k == 0) t++;
    else if (a[7] > 15) t += 100;
    else t += a[8] > 30 ? 10 : 20;
  }
  printf("%d\n", t);
  show(a, N);
}

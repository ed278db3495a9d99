// test: by-cost
// test: untouched
#include <stdio.h>
#define N 2000000
static double x[N], y[N];
int main(void) {
  for (int i = 0; i < N; i++) x[i] = i;
  for (int i = 0; i < N; i++) y[i] += 2 * x[i];
  printf("%.1f\n", y[N - 1]);
  return 0;
}

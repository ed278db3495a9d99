// The check guards the array's end.
#include <stdio.h>
#include <stdlib.h>
#define N 4000
static double a[N], b[N];
static int c[N];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  int n = 50000000 * argc;
  for (int i = 0; i < n; i++) {
    if (i == N) { printf("table full at %d\n", i); exit(3); }
    b[i] = a[i] * 2;
  }
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}

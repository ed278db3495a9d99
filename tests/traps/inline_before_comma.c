// The callee reads what the left side of the comma writes.
#include <stdio.h>
#include <stdlib.h>
#include <assert.h>
#define N 4000
static double a[N], b[N];
static int c[N];
static double get(int i) { assert(i >= 0); return a[i] * 2; }
static double get2(int i) { assert(i >= 0); double x = a[i] * 2; return x; }
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  for (int i = 0; i < N; i++)
    a[i] = 3, b[i] = get2(i);
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}

// The inlined value needs parentheses.
#include <stdio.h>
#include <stdlib.h>
#include <assert.h>
#define N 4000
static double a[N], b[N];
static int c[N];
static int pick(int i) { assert(i >= 0); return c[i] > 5 ? 2 : 30; }
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  for (int i = 0; i < N; i++)
    b[i] = a[i] >= pick(i);
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}

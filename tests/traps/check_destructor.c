// A destructor must not see the results of later iterations.
#include <stdio.h>
#include <stdlib.h>
#include <math.h>
#define N 4000
static double a[N], b[N];
static int c[N];
__attribute__((destructor)) static void bye(void) { printf("%g\n", b[N-1]); }
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  a[100] = -1;
  for (int i = 0; i < N; i++) {
    if (a[i] < 0) { printf("bad %d\n", i); exit(3); }
    b[i] = sqrt(a[i]);
  }
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}

// A test guards the array's length.
#include <stdio.h>
#include <stdlib.h>
#define N 4000
static double a[N], b[N];
static int c[N];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  int m = argc - 10000000;
  for (int i = 0; i < N; i++) {
    b[i] = 1;
    if (m <= 0) continue;
    double row[m];
    for (int k = 0; k < m; k++) row[k] = a[i] + k;
    b[i] = row[c[i] % m];
  }
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}

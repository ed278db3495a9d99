// test: arg=40
// test: max-kb=60
/* Only the block's size shows that rows are long enough for their ends not to meet. */
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int nx = atoi(argv[1]), ny = nx / 2, width = argc - 1;
  double *a = calloc(nx * ny, sizeof *a), *roomy = calloc(nx * ny, sizeof *roomy);
  for (int t = 0; t < 30; t++) {
    for (int i = 0; i < ny; i++) // @par
      for (int j = 1; j < nx - 1; j++) a[i * nx + j] += i + 0.5 * j;
    for (int i = 0; i < ny; i++) { // @par
      a[i * nx] = a[i * nx + 1];
      a[i * nx + nx - 1] = a[i * nx + nx - 2];
    }
  }
  for (int i = 0; i < ny; i++) // @guard
    roomy[i * width + 1] = roomy[i * width] + 1;
  printf("%.10e %.10e %.10e\n", a[3 * nx], a[5 * nx - 1], roomy[ny]);
  return 0;
}

// test: arg=40
// test: arg=64
/* Each channel owns a slice of `pitch` elements and uses the first `used`. That used <= pitch is known
   only at run time, so a guard can test it. */
#include <stdio.h>
#include <stdlib.h>
#define CHANNELS 200
static void normalize(double *bank, int pitch, int used) {
  for (int ch = 0; ch < CHANNELS; ch++) { // @par
    double *mine = bank + ch * pitch, total = 0;
    for (int k = 0; k < used; k++) {
      mine[k] = 1 + (ch + k) % 7;
      total += mine[k];
    }
    for (int k = 0; k < used; k++) mine[k] /= total;
  }
}
int main(int argc, char **argv) {
  int used = argc > 2 ? atoi(argv[1]) : 40, pitch = argc > 2 ? atoi(argv[2]) : 64;
  double *bank = calloc(CHANNELS * pitch, sizeof *bank);
  normalize(bank, pitch, used);
  printf("%.10e %.10e\n", bank[3], bank[150 * pitch + 11]);
  free(bank);
  return 0;
}

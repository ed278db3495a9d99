/* The wave equation in a cube with fixed walls, by leapfrog finite differences.
 * Checked against a standing wave, which the scheme carries exactly. */
#include <stdio.h>
#include <stdlib.h>

#include "wave.h"

#ifndef STEPS
#define STEPS 600
#endif

int main(int argc, char **argv) {
    n = argc > 1 ? atoi(argv[1]) : 256;
    /* The upper limit keeps subscripts within an int. */
    if (n < 8 || n > 1024) {
        fprintf(stderr, "usage: %s [points along an edge, 8 to 1024]\n", argv[0]);
        return 2;
    }

    allocate_fields();
    start_standing_wave();
    for (int t = 0; t < STEPS; t++)
        step();

    printf("mean square %.10e\n", mean_square());
    printf("antinode    %.10e\n", now[AT(n / 2, n / 4, n / 6)]);
    int ok = mean_error(STEPS) < 1e-10;
    free_fields();

    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

/* The host's loop may have no iterations, and an update of no elements would stop the program. */
#include <stdio.h>
#define N 500
static double a[N];

int main(int argc, char **argv) {
    int extra = argc - 1;
    for (int t = 0; t < 20; t++) {
        for (int i = 0; i < N; i++) a[i] += i + t; // @par
        if (extra < 4)
            for (int i = 0; i < extra; i++) printf("%g\n", a[i]);
    }
    printf("%g\n", a[7]);
    return 0;
}

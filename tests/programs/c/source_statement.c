/* No update can name the element that the table picks, so the statement joins the kernels. */
// test: needs=acc parallel num_gangs(1)
// test: max-kb=400
#include <stdio.h>
#define N 20000
static double field[N];
static int source[4] = {17, 9000, 12345, 3};

int main(void) {
    for (int t = 0; t < 200; t++) {
        for (int i = 0; i < N; i++) field[i] = 0.9 * field[i] + 1; // @par
        field[(int)(0.5 * source[t % 4])] += t;
    }
    printf("%.8f %.8f\n", field[8], field[18]);
    return 0;
}

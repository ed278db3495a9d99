/* The (1, 2, 3) standing wave: the initial state, and measures of the result. */
#include <math.h>

#include "wave.h"

#define PI 3.14159265358979323846

static double shape(double angle, int i, int j, int k) {
    return sin(angle * i) * sin(2.0 * angle * j) * sin(3.0 * angle * k);
}

/* The phase gained in one step, from the scheme's dispersion relation. */
static double frequency(double angle) {
    double sx = sin(0.5 * angle), sy = sin(angle), sz = sin(1.5 * angle);
    return 2.0 * asin(COURANT * sqrt(sx * sx + sy * sy + sz * sz));
}

void start_standing_wave(void) {
    double angle = PI / (n - 1), earlier = cos(frequency(angle));
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++) {
                now[AT(i, j, k)] = shape(angle, i, j, k);
                before[AT(i, j, k)] = earlier * now[AT(i, j, k)];
            }
}

double mean_error(int steps) {
    double angle = PI / (n - 1), amplitude = cos(steps * frequency(angle));
    double sum = 0.0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                sum += fabs(now[AT(i, j, k)] - amplitude * shape(angle, i, j, k));
    return sum / n / n / n;
}

double mean_square(void) {
    double sum = 0.0;
    for (int at = 0; at < n * n * n; at++)
        sum += now[at] * now[at];
    return sum / n / n / n;
}

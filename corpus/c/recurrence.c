/* Implicit heat flow in a rod, by the Thomas algorithm. Every hot loop needs
 * the result of its previous iteration, so none can run in parallel.
 * Checked against the closed-form decay of two sine modes. */
#include <math.h>
#include <stdio.h>

#ifndef N
#define N 100000 /* cells; the two end points stay at zero */
#endif
#ifndef STEPS
#define STEPS 40000
#endif

#define PI 3.14159265358979323846
#define ALPHA 5.0 /* diffusivity * dt / h^2 */

static double u[N + 1];
static double inverse_pivot[N + 1];

/* The matrix never changes, so it is factored once. */
static void factor(void) {
    for (int i = 1; i < N; i++)
        inverse_pivot[i] = 1.0 / (1.0 + 2.0 * ALPHA - ALPHA * ALPHA * inverse_pivot[i - 1]);
}

static void eliminate(void) {
    for (int i = 1; i < N; i++)
        u[i] = (u[i] + ALPHA * u[i - 1]) * inverse_pivot[i];
}

static void substitute(void) {
    for (int i = N - 1; i > 0; i--)
        u[i] += ALPHA * inverse_pivot[i] * u[i + 1];
}

static double mode(int k, int i) {
    return sin(k * PI * i / N);
}

static double decay(int k) {
    double s = sin(0.5 * k * PI / N);
    return pow(1.0 + 4.0 * ALPHA * s * s, -STEPS);
}

int main(void) {
    for (int i = 1; i < N; i++)
        u[i] = mode(1, i) + 0.5 * mode(25, i);

    factor();
    for (int t = 0; t < STEPS; t++) {
        eliminate();
        substitute();
    }

    double slow = decay(1), fast = 0.5 * decay(25);
    double heat = 0.0, error = 0.0;
    for (int i = 1; i < N; i++) {
        heat += u[i];
        error += fabs(u[i] - slow * mode(1, i) - fast * mode(25, i));
    }
    printf("mean    %.10e\n", heat / N);
    printf("quarter %.10e\n", u[N / 4]);
    printf("centre  %.10e\n", u[N / 2]);

    int ok = error / N < 1e-9;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

/* A rotating ball of stars under softened gravity: direct summation, leapfrog.
 * Checked by the conservation of energy and of angular momentum. */
#include <math.h>
#include <stdio.h>

#ifndef N
#define N 16384
#endif
#ifndef STEPS
#define STEPS 15
#endif

#define DT 0.002
#define SOFTENING 0.1
#define GOLDEN_ANGLE 2.39996322972865332

static double mass[N];
static double x[N], y[N], z[N];
static double vx[N], vy[N], vz[N];
static double ax[N], ay[N], az[N];

static double inverse_distance(double dx, double dy, double dz) {
    return 1.0 / sqrt(dx * dx + dy * dy + dz * dz + SOFTENING * SOFTENING);
}

/* A spiral fills the ball evenly without random numbers. */
static void place_stars(void) {
    for (int i = 0; i < N; i++) {
        double radius = cbrt((i % 29 + 0.5) / 29.0);
        double height = 1.0 - (2.0 * i + 1.0) / N;
        double ring = radius * sqrt(1.0 - height * height);
        x[i] = ring * cos(GOLDEN_ANGLE * i);
        y[i] = ring * sin(GOLDEN_ANGLE * i);
        z[i] = radius * height;
        vx[i] = -0.5 * y[i];
        vy[i] = 0.5 * x[i];
        vz[i] = 0.0;
        mass[i] = (0.5 + 0.25 * (i % 5)) / N;
    }
}

static void accelerate(void) {
    for (int i = 0; i < N; i++) {
        double gx = 0.0, gy = 0.0, gz = 0.0;
        /* Softening makes a star's pull on itself zero, so j == i needs no test. */
        for (int j = 0; j < N; j++) {
            double dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            double inverse = inverse_distance(dx, dy, dz);
            double pull = mass[j] * inverse * inverse * inverse;
            gx += pull * dx;
            gy += pull * dy;
            gz += pull * dz;
        }
        ax[i] = gx;
        ay[i] = gy;
        az[i] = gz;
    }
}

static void kick(double dt) {
    for (int i = 0; i < N; i++) {
        vx[i] += dt * ax[i];
        vy[i] += dt * ay[i];
        vz[i] += dt * az[i];
    }
}

static void drift(double dt) {
    for (int i = 0; i < N; i++) {
        x[i] += dt * vx[i];
        y[i] += dt * vy[i];
        z[i] += dt * vz[i];
    }
}

static double kinetic_energy(void) {
    double sum = 0.0;
    for (int i = 0; i < N; i++)
        sum += 0.5 * mass[i] * (vx[i] * vx[i] + vy[i] * vy[i] + vz[i] * vz[i]);
    return sum;
}

static double potential_energy(void) {
    double sum = 0.0;
    for (int i = 0; i < N; i++) {
        double well = 0.0;
        for (int j = 0; j < i; j++)
            well += mass[j] * inverse_distance(x[j] - x[i], y[j] - y[i], z[j] - z[i]);
        sum -= mass[i] * well;
    }
    return sum;
}

static double angular_momentum(void) {
    double sum = 0.0;
    for (int i = 0; i < N; i++)
        sum += mass[i] * (x[i] * vy[i] - y[i] * vx[i]);
    return sum;
}

int main(void) {
    place_stars();
    double energy = kinetic_energy() + potential_energy();
    double spin = angular_momentum();

    accelerate();
    for (int t = 0; t < STEPS; t++) {
        kick(0.5 * DT);
        drift(DT);
        accelerate();
        kick(0.5 * DT);
    }

    double kinetic = kinetic_energy(), potential = potential_energy();
    printf("kinetic   %.10e\n", kinetic);
    printf("potential %.10e\n", potential);
    printf("star      %.10e %.10e %.10e\n", x[N / 3], y[N / 3], z[N / 3]);

    int ok = fabs((kinetic + potential) / energy - 1.0) < 1e-6
          && fabs(angular_momentum() / spin - 1.0) < 1e-10;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}

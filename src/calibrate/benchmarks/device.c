/* What the device, the link and the compiler's runtime sustain, under directives like those that genacc writes.
   Each build follows the directives of one family. */
#include <math.h>
#include <unistd.h>

#include "meter.h"
#include "runtime.h"

#define LARGE (1 << 25)
#define THREADS (1 << 20)
#define STEPS 256
#define ATOMIC_THREADS 65536
#define WIDE _Pragma("acc parallel loop gang vector vector_length(128) present(x[0:LARGE], y[0:LARGE], z[0:LARGE])") \
    _Pragma("omp target teams distribute parallel for")
#define ALONE _Pragma("acc parallel loop gang vector num_gangs(1) present(x[0:LARGE], y[0:LARGE])") \
    _Pragma("omp target teams distribute parallel for num_teams(1)")
#define PARALLEL WIDE for (int i = 0; i < THREADS; i++)

/* Not static, so that the compiler knows no value. */
double *first, *second, *third, *spare, small[1], total;
int steps = STEPS, count, mask, gangs;
#define ARRAYS double *x = first, *y = second, *z = third; int n = steps, length = count, last = mask

static void fill(void) {
    ARRAYS;
    WIDE for (int i = 0; i < LARGE; i++) x[i] = 0, y[i] = 1 + i % 1009 / 1013.0, z[i] = 1 + i % 997 / 991.0;
}

/* Most kernels get a floating-point scalar, which takes a copy of its own. */
static void launch(void) {
    double *x = first, value = total;
#pragma acc parallel loop gang vector present(x[0:LARGE])
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 32; i++) x[i] = value;
}

static void reduction(void) {
    double *y = second, sum = 0;
#pragma acc parallel loop gang worker vector num_gangs(gangs) num_workers(8) reduction(+:sum) present(y[0:LARGE])
#pragma omp target teams distribute parallel for num_teams(gangs) reduction(+:sum)
    for (int i = 0; i < 1 << 17; i++) sum += y[i];
    total = sum;
}

static void mapping(void) { allocate(spare, 1 << 24), release(spare, 1 << 24); }
static void send(void) { to_device(first, count); }
static void fetch(void) { to_host(first, count); }

/* LogGP's overhead is what the host spends on a message, and its gap the time between messages in a stream. */
static void measure_messages(const char *name, void (*copy)(void *, size_t, int)) {
    const int messages = 500;
    copy(first, 8, 1), wait_for(1);
    double start = now();
    for (int at = 0; at < messages; at++) copy(first + at, 8, 1);
    double issued = now();
    wait_for(1);
    printf("%s.overhead %.6g\n%s.gap %.6g\n", name, (issued - start) / messages, name, (now() - start) / messages);
}

/* Eight operations a step, in four chains. */
#define CHAINS(type, step) { \
    ARRAYS; \
    PARALLEL { \
        type a = y[i], b = z[i], c = a + b, d = a - b, p = y[i] - 1, q = z[i]; \
        for (int k = 0; k < n; k++) a = step(a, d), b = step(b, a), c = step(c, b), d = step(d, c); \
        x[i] = a + b + c + d; \
    } \
}
#define FUSED(own, other) own * p + q
#define MIXED(own, other) (own ^ k) + other
#define DIVIDED(own, other) q / (own + 3)

static void flop(void) CHAINS(double, FUSED)
static void single_flop(void) CHAINS(float, FUSED)
static void integer(void) CHAINS(unsigned, MIXED)
static void division(void) CHAINS(double, DIVIDED)

static void special(void) {
    ARRAYS;
    PARALLEL {
        double sum = 0;
        for (int k = 0; k < n / 16; k++) {
            double v = y[i] + 0.1 * k;
            sum += exp(v) + log(v) + sin(v) + cos(v + 1) + pow(v, z[i]);
        }
        x[i] = sum;
    }
}

static void memory(void) {
    ARRAYS;
    WIDE for (int i = 0; i < LARGE; i++) x[i] = y[i] + 0.5 * z[i];
}

/* Reads within `mask + 1` elements. Neighbouring lanes are `count` elements apart. */
static void cached(void) {
    ARRAYS;
    PARALLEL {
        double sum = 0;
        for (int k = 0; k < n; k++) sum += y[(i * length + k * 40000) & last];
        x[i] = sum;
    }
}

static void scattered_store(void) {
    ARRAYS;
    PARALLEL for (int k = 0; k < n / 16; k++) x[(i * length + k * 40000) & last] = k;
}

static void private_array(void) {
    ARRAYS;
    double scratch[2 * STEPS];
#pragma acc parallel loop gang vector private(scratch) present(x[0:LARGE], y[0:LARGE])
#pragma omp target teams distribute parallel for private(scratch)
    for (int i = 0; i < 4096; i++) {
        double sum = y[i];
        for (int k = 0; k < length; k++) scratch[k] = sum + k;
        for (int k = 0; k < length; k++) sum += k * scratch[length - 1 - k];
        x[i] = sum;
    }
}

static void operation_chain(void) {
    ARRAYS;
    ALONE for (int i = 0; i < 32; i++) {
        double a = y[i], p = a - 1;
        for (int k = 0; k < 100 * n; k++) a = (((a * p + 1) * p + 1) * p + 1) * p + 1;
        x[i] = a;
    }
}

/* Each step waits for a load that lies `count` elements on, as a sweep down a column does. */
static void load_chain(void) {
    static int round;
    ARRAYS;
    int start = round++ * 32 % 4096;
    ALONE for (int i = 0; i < 32; i++)
        for (int k = 0; k < 16 * n; k++) x[i] += y[(start + i + k * length) & last];
}

static void vector_loop(void) {
    ARRAYS;
#pragma acc parallel loop gang num_gangs(1) present(x[0:LARGE])
#pragma omp target teams distribute num_teams(1)
    for (int k = 0; k < 16 * n; k++) {
#pragma acc loop vector
#pragma omp parallel for
        for (int i = 0; i < 32; i++) x[i] = k;
    }
}

static void vector_reduction(void) {
    ARRAYS;
#pragma acc parallel loop gang num_gangs(1) present(x[0:LARGE])
#pragma omp target teams distribute num_teams(1)
    for (int k = 0; k < 16 * n; k++) {
        double sum = 0;
#pragma acc loop vector reduction(+:sum)
#pragma omp parallel for reduction(+:sum)
        for (int i = 0; i < 32; i++) sum += i * k;
        x[0] = sum;
    }
}

#define ATOMIC(type) { \
    type *x = (type *)first; \
    int length = count; \
    _Pragma("acc parallel loop gang vector num_gangs(ATOMIC_THREADS / 32) present(x[0:LARGE])") \
    _Pragma("omp target teams distribute parallel for num_teams(ATOMIC_THREADS / 32) thread_limit(32)") \
    for (int i = 0; i < length; i++) { \
        _Pragma("acc atomic update") _Pragma("omp atomic update") \
        x[i % 64 * 32] += 1; \
    } \
}

static void integer_atomic(void) ATOMIC(int)
static void floating_atomic(void) ATOMIC(double)

static void rest(void) { usleep(5000); }

/* The driver says what no benchmark can. The numbers are its own, from CUdevice_attribute. */
static void describe_card(void) {
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
    if (!cuda) return;
    int (*attribute)(int *, int, int) = (int (*)(int *, int, int))dlsym(cuda, "cuDeviceGetAttribute");
    int (*bus_of)(char *, int, int) = (int (*)(char *, int, int))dlsym(cuda, "cuDeviceGetPCIBusId");
    int (*name_of)(char *, int, int) = (int (*)(char *, int, int))dlsym(cuda, "cuDeviceGetName");
    int (*size_of)(size_t *, int) = (int (*)(size_t *, int))dlsym(cuda, "cuDeviceTotalMem_v2");
    int device = device_number(), lanes = 0, units = 0, threads = 0, blocks = 0, cache = 0;
    char bus[64], name[256];
    size_t size;
    if (!attribute || !bus_of || !name_of || !size_of) return;
    attribute(&lanes, 10, device), attribute(&units, 16, device), attribute(&cache, 38, device);
    attribute(&threads, 39, device), attribute(&blocks, 106, device);
    fact("device.lanes", lanes), fact("device.units", units), fact("device.cache", cache);
    fact("device.threads", (double)units * threads), fact("device.gangs", (double)units * blocks);
    if (size_of(&size, device) == 0) fact("device.size", size);
    if (name_of(name, sizeof name, device) == 0) printf("card %s\n", name);
    if (bus_of(bus, sizeof bus, device) == 0) open_card(bus);
}

static void measure_runtime(void) {
    timed("runtime.unpooled_launch", launch, 1);
    allocate(small, sizeof small);
    metered("runtime.launch", launch, 1);
    timed("runtime.mapping", mapping, 1);
    gangs = 16, timed("runtime.reduction.16", reduction, 1);
    gangs = 512, timed("runtime.reduction.512", reduction, 1);
    timed("runtime.vector_loop", vector_loop, 16 * STEPS);
    timed("runtime.vector_reduction", vector_reduction, 16 * STEPS);
    count = 1, timed("runtime.private_launch", private_array, 1);
    count = 2 * STEPS, timed("runtime.private_access", private_array, 2 * count);
    count = 1 << 24, timed("device.atomic", integer_atomic, count / 64);
    count = 1 << 17, timed("runtime.floating_atomic", floating_atomic, count / 64);
}

static void measure_device(void) {
    const double each = (double)THREADS * STEPS;
    metered("device.flop", flop, 8 * each);
    metered("device.single_flop", single_flop, 8 * each);
    metered("device.integer", integer, 8 * each);
    metered("device.division", division, 4 * each);
    /* In exponentials: a sine or a power counts as two. */
    metered("device.special", special, 8 * each / 16);
    metered("device.memory", memory, 24.0 * LARGE);
    count = 1, mask = (1 << 10) - 1, metered("device.first_cache", cached, 8 * each);
    count = 1, mask = (1 << 19) - 1, metered("device.second_cache", cached, 8 * each);
    count = 17, mask = (1 << 11) - 1, timed("device.scattered_load", cached, each);
    count = 17, mask = (1 << 19) - 1, timed("device.scattered_store", scattered_store, each / 16);
    metered("device.operation_chain", operation_chain, 8 * 100 * STEPS);
    count = 4128, mask = (1 << 19) - 1, timed("device.cache_chain", load_chain, 16 * STEPS);
    count = 8160, mask = LARGE - 1, timed("device.memory_chain", load_chain, 16 * STEPS);
}

static void measure_link(void) {
    char name[64];
    const int sizes[] = {8, 1 << 23, 1 << 27};
    for (int at = 0; at < 3; at++) {
        count = sizes[at];
        sprintf(name, "link.send.%d", count);
        (count == 1 << 27 ? metered : timed)(name, send, 1);
        sprintf(name, "link.fetch.%d", count);
        (count == 1 << 27 ? metered : timed)(name, fetch, 1);
    }
    measure_messages("link.send", start_to_device);
    measure_messages("link.fetch", start_to_host);
}

int main(void) {
    if (!open_device()) return 3;
    double **arrays[] = {&first, &second, &third, &spare};
    for (int at = 0; at < 4; at++)
        if (!(*arrays[at] = calloc(LARGE, sizeof(double)))) return 1;
    for (int at = 0; at < 3; at++) allocate(*arrays[at], LARGE * sizeof(double));
    for (int i = 0; i < LARGE; i++) first[i] = i;
    fill();
    describe_card();
    /* First, since a warm card draws more. */
    metered("device.rest", rest, 1);
    measure_runtime();
    measure_device();
    measure_link();
    return 0;
}

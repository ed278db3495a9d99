/* Times a benchmark, and reads the energy counters while it runs.

   Each result is a line: a name, the seconds for one unit of work, the units in one call, and, if it was metered, the
   units a second and the host's and the device's watts during that. A counter that cannot be read gives 0. */
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_ZONES 64
#define TRIALS 5

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* GENACC_CALIBRATE_EFFORT scales how long each benchmark runs. */
static double effort(void) {
    const char *text = getenv("GENACC_CALIBRATE_EFFORT");
    return text && atof(text) > 0 ? atof(text) : 1;
}

static double number_in(const char *folder, const char *name) {
    char path[4200];
    double value = 0;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    if (fscanf(file, "%lf", &value) != 1) value = 0;
    fclose(file);
    return value;
}

static int is_named(const char *zone, const char *wanted) {
    char path[4200], name[32] = "";
    snprintf(path, sizeof path, "%s/name", zone);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    int found = fscanf(file, "%31s", name) == 1 && strcmp(name, wanted) == 0;
    fclose(file);
    return found;
}

/* A package's count has its cores in it, but not its memory. `psys` is the whole platform, with the packages again. */
static int is_counted(const char *zone) {
    const char *own_name = strrchr(zone, '/');
    int is_subzone = strchr(own_name, ':') != strrchr(own_name, ':');
    return is_subzone ? is_named(zone, "dram") : !is_named(zone, "psys");
}

/* RAPL's count over all packages and their memory since the first call. Its counters wrap. */
static double host_joules(void) {
    static const char *zones[MAX_ZONES];
    static double last[MAX_ZONES], total;
    static int is_open, zone_count;
    if (!is_open) {
        const char *root = getenv("GENACC_POWERCAP");
        char pattern[4096];
        glob_t all = {0};
        snprintf(pattern, sizeof pattern, "%s/intel-rapl:*", root ? root : "/sys/class/powercap");
        glob(pattern, 0, NULL, &all);
        for (size_t at = 0; at < all.gl_pathc && zone_count < MAX_ZONES; at++)
            if (is_counted(all.gl_pathv[at])) zones[zone_count++] = all.gl_pathv[at];
    }
    for (int at = 0; at < zone_count; at++) {
        double count = number_in(zones[at], "energy_uj");
        if (is_open) total += count - last[at];
        if (count < last[at]) total += number_in(zones[at], "max_energy_range_uj");
        last[at] = count;
    }
    is_open = 1;
    return 1e-6 * total;
}

static void *card;
static int (*read_card)(void *, unsigned long long *);

static void open_card(const char *bus) {
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!nvml) return;
    int (*start)(void) = (int (*)(void))dlsym(nvml, "nvmlInit_v2");
    int (*find)(const char *, void **) = (int (*)(const char *, void **))dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2");
    if (start && find && start() == 0 && find(bus, &card) == 0)
        read_card = (int (*)(void *, unsigned long long *))dlsym(nvml, "nvmlDeviceGetTotalEnergyConsumption");
}

static double device_joules(void) {
    unsigned long long millijoules = 0;
    return read_card && read_card(card, &millijoules) == 0 ? 1e-3 * millijoules : 0;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Calls a benchmark for at least some seconds, and returns the number of calls. */
static double repeat(void (*benchmark)(void), double seconds) {
    double calls = 0;
    for (double end = now() + seconds; calls == 0 || now() < end; calls++) benchmark();
    return calls;
}

static void start_line(const char *name, void (*benchmark)(void), double units) {
    double times[TRIALS];
    benchmark();
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = now(), calls = repeat(benchmark, 0.02 * effort());
        times[trial] = (now() - start) / (calls * units);
    }
    qsort(times, TRIALS, sizeof *times, ascending);
    printf("%s %.6g %.6g", name, times[TRIALS / 2], units);
}

/* `units` is the work of one call. */
static void timed(const char *name, void (*benchmark)(void), double units) {
    start_line(name, benchmark, units);
    printf("\n");
    fflush(stdout);
}

/* NVML's counter moves in steps, so the window starts and ends on one. */
static double until_step(void (*benchmark)(void), double *joules) {
    double before = device_joules(), calls = 0;
    for (double end = now() + 0.5; (*joules = device_joules()) == before && before > 0 && now() < end;)
        calls += repeat(benchmark, 0.01);
    return calls;
}

static void metered(const char *name, void (*benchmark)(void), double units) {
    double first, last;
    start_line(name, benchmark, units);
    repeat(benchmark, 0.1 * effort());
    until_step(benchmark, &first);
    double start = now(), host = host_joules(), calls = repeat(benchmark, 0.6 * effort());
    calls += until_step(benchmark, &last);
    double seconds = now() - start;
    printf(" %.6g %.6g %.6g\n", calls * units / seconds, (host_joules() - host) / seconds, (last - first) / seconds);
    fflush(stdout);
}

static void fact(const char *name, double value) {
    if (value > 0) printf("%s %.9g\n", name, value);
}

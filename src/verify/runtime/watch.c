/* Preloaded into each run of the program, serial or annotated. It reports what the run's own folder cannot show: files
 * written elsewhere, threads, and the work done. On request, it also makes the run round up or down, or its clock jump.
 * All runs get the same dates and the same seeds. */
#include "report.h"
#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "meter.h"

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* The folder of the report, with its last slash. The program starts in `files` there. */
static char folder[PATH_MAX];
/* Whether this process is one that the build has made, and no shell or launcher. */
static bool is_program;
static bool has_jumping_clock;
/* When the checks began, in seconds since 1970. */
static time_t epoch;

/* A launcher mixes the ranks' output in no fixed order. So each rank but the first prints to files of its own. */
static void part_ranks(void) {
    const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
    if (!*folder || !rank || atoi(rank) <= 0 || getenv("GENACC_RANK"))
        return;
    setenv("GENACC_RANK", rank, 1);
    for (int stream = 1; stream <= 2; stream++) {
        char path[PATH_MAX + 64];
        snprintf(path, sizeof path, "%sfiles/rank-%d.%s", folder, atoi(rank), stream == 1 ? "stdout" : "stderr");
        int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
        if (file >= 0) {
            dup2(file, stream);
            close(file);
        }
    }
}

__attribute__((constructor)) static void start(void) {
    const char *path = getenv("GENACC_REPORT"), *rounding = getenv("GENACC_ROUNDING");
    if (path && strrchr(path, '/'))
        snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
    part_ranks();
    char program[PATH_MAX];
    is_program = *folder && realpath("/proc/self/exe", program) && strncmp(program, folder, strlen(folder)) == 0;
    has_jumping_clock = getenv("GENACC_CLOCK");
    epoch = getenv("GENACC_EPOCH") ? atol(getenv("GENACC_EPOCH")) : 0;
    if (rounding && *rounding)
        fesetround(strcmp(rounding, "up") == 0 ? FE_UPWARD : FE_DOWNWARD);
}

/* ---- Files ---- */

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static void note_written(const char *name) {
    int error = errno;
    char path[PATH_MAX];
    if (*folder && name && realpath(name, path) && !starts_with(path, "/proc/")) {
        const char *own = starts_with(path, folder) ? path + strlen(folder) : NULL;
        if (!own)
            report("wrote %s\n", path);
        else if (!starts_with(own, "files/") && strcmp(own, "report") && strcmp(own, "stdout") && strcmp(own, "stderr"))
            report("wrote ../%s\n", own);
    }
    errno = error;
}

/* The descriptor names the file, whichever folder its name was relative to. */
static void note_opened(int file) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    note_written(link);
}

#define WATCH_OPEN(function, parameters, ...) \
    int function parameters { \
        va_list rest; \
        va_start(rest, flags); \
        int file = REAL(function)(__VA_ARGS__, flags, va_arg(rest, int)); \
        va_end(rest); \
        if (file >= 0 && (flags & O_ACCMODE) != O_RDONLY && name != getenv("GENACC_REPORT")) \
            note_opened(file); \
        return file; \
    }
#define WATCH(type, function, parameters, arguments, has_written) \
    type function parameters { \
        type result = REAL(function) arguments; \
        if (has_written) \
            note_written(name); \
        return result; \
    }
#define WATCH_ALL(suffix) \
    WATCH_OPEN(open##suffix, (const char *name, int flags, ...), name) \
    WATCH_OPEN(openat##suffix, (int base, const char *name, int flags, ...), base, name) \
    WATCH(int, creat##suffix, (const char *name, mode_t mode), (name, mode), result >= 0) \
    WATCH(FILE *, fopen##suffix, (const char *name, const char *mode), (name, mode), result && strpbrk(mode, "wa+")) \
    WATCH(FILE *, freopen##suffix, (const char *name, const char *mode, FILE *old), (name, mode, old), result && strpbrk(mode, "wa+"))

WATCH_ALL()
WATCH_ALL(64)
WATCH(int, rename, (const char *old, const char *name), (old, name), result == 0)

/* ---- Threads ---- */

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *data) {
    static bool is_reported;
    if (!is_reported)
        report("threads 1\n");
    is_reported = true;
    return REAL(pthread_create)(thread, attributes, body, data);
}

/* ---- Clocks and seeds ---- */

enum Caller { LIBRARY, PROGRAM, FORTRAN };

/* gfortran's and OpenMP's libraries act for the program. Any other keeps the true time and real entropy. */
static enum Caller caller_at(const void *code) {
    Dl_info library;
    if (!is_program || !dladdr(code, &library))
        return LIBRARY;
    const char *name = library.dli_fname;
    if (strstr(name, "libgfortran"))
        return FORTRAN;
    return !strstr(name, ".so") || starts_with(name, folder) || strstr(name, "libgomp") ? PROGRAM : LIBRARY;
}

/* The date, which follows the readings alone. It moves on for a program that waits, but too slowly to end a run early. */
static struct timespec calendar(void) {
    static unsigned long readings;
    double seconds = sqrt(readings++);
    return (struct timespec){epoch + (time_t)seconds, (long)(1000 * (seconds - (time_t)seconds)) * 1000000};
}

/* With GENACC_CLOCK, the time jumps whenever the program itself reads it, which shows the numbers that are timings. */
static double jump(const void *caller) {
    static double ahead;
    static unsigned readings;
    if ((readings && !has_jumping_clock) || caller_at(caller) == LIBRARY)
        return 0;
    if (!readings++)
        report("clock 1\n");
    /* Uneven steps change the ratios of timings too. */
    return has_jumping_clock ? ahead += 0.1 + 0.0137 * (readings % 11) : 0;
}

#define ADVANCE(time, part, units) \
    do { \
        long later = (time)->part + (long)(jump(__builtin_return_address(0)) * (units)); \
        (time)->tv_sec += later / (units), (time)->part = later % (units); \
    } while (0)
#define CACHED(name) ({ static __typeof__(name) *real; real ? real : (real = REAL(name)); })

int clock_gettime(clockid_t which, struct timespec *now) {
    static long long offset;
    int result = CACHED(clock_gettime)(which, now);
    if (result != 0)
        return result;
    bool is_fortran = epoch && which <= CLOCK_MONOTONIC && caller_at(__builtin_return_address(0)) == FORTRAN;
    if (is_fortran && which == CLOCK_REALTIME) {
        *now = calendar();
        return 0;
    }
    ADVANCE(now, tv_nsec, 1000000000);
    if (is_fortran) {
        /* SYSTEM_CLOCK starts at the same count in each run, since that is a common seed. */
        long long nanoseconds = now->tv_sec * 1000000000LL + now->tv_nsec;
        offset = offset ? offset : nanoseconds - (1000 + epoch % 100000) * 1000000000LL;
        *now = (struct timespec){(nanoseconds - offset) / 1000000000, (nanoseconds - offset) % 1000000000};
    }
    return 0;
}

time_t time(time_t *copy) {
    if (!epoch || caller_at(__builtin_return_address(0)) == LIBRARY)
        return CACHED(time)(copy);
    time_t now = calendar().tv_sec;
    return copy ? *copy = now : now;
}

/* gfortran seeds RANDOM_NUMBER from here, unless the program gives a seed. */
int getentropy(void *buffer, size_t size) {
    static uint64_t state;
    if (caller_at(__builtin_return_address(0)) != FORTRAN)
        return CACHED(getentropy)(buffer, size);
    for (size_t at = 0; at < size; at++)
        ((unsigned char *)buffer)[at] = (state = state * 6364136223846793005u + 1442695040888963407u) >> 56;
    return 0;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    int result = CACHED(gettimeofday)(now, zone);
    struct timeval *volatile given = now;
    if (result == 0 && given)
        ADVANCE(now, tv_usec, 1000000);
    return result;
}

int getrusage(__rusage_who_t who, struct rusage *usage) {
    int result = CACHED(getrusage)(who, usage);
    if (result == 0)
        ADVANCE(&usage->ru_utime, tv_usec, 1000000);
    return result;
}

clock_t clock(void) { return CACHED(clock)() + (clock_t)(jump(__builtin_return_address(0)) * CLOCKS_PER_SEC); }
double MPI_Wtime(void) { return CACHED(MPI_Wtime)() + jump(__builtin_return_address(0)); }
double mpi_wtime_(void) { return CACHED(mpi_wtime_)() + jump(__builtin_return_address(0)); }

/* Preloaded into each run of the program, serial or annotated. It reports what the run's own folder cannot show: files
 * written elsewhere, threads, and the work done. On request, it also makes the run round up or down. */
#include "report.h"
#include <errno.h>
#include <fenv.h>
#include <limits.h>

#include "meter.h"

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* The folder of the report, with its last slash. The program starts in `files` there. */
static char folder[PATH_MAX];

__attribute__((constructor)) static void start(void) {
    const char *path = getenv("GENACC_REPORT"), *rounding = getenv("GENACC_ROUNDING");
    if (path && strrchr(path, '/'))
        snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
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

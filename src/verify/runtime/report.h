/* How these runtimes talk to genacc: lines of a word and its values, added to the file that GENACC_REPORT names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 1, 2))) static void report(const char *format, ...) {
    const char *path = getenv("GENACC_REPORT");
    int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0666) : -1;
    va_list values;
    va_start(values, format);
    if (file >= 0) {
        vdprintf(file, format, values);
        close(file);
    }
    va_end(values);
}

/* An instruction as addr2line wants it: an address, and the binary that has it. */
static inline void report_code(const char *word, const void *code) {
    Dl_info binary;
    if (!dladdr(code, &binary))
        return;
    bool is_relocated = ((Elf64_Ehdr *)binary.dli_fbase)->e_type == ET_DYN;
    char *path = realpath(strstr(binary.dli_fname, ".so") ? binary.dli_fname : "/proc/self/exe", NULL);
    report("%s %zx %s\n", word, (uintptr_t)code - (is_relocated ? (uintptr_t)binary.dli_fbase : 0), path ? path : "");
}

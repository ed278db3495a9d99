/* A stand-in GPU for the tests: a libgomp plugin that runs kernels on the CPU, in memory of their own.
 *
 * Without a device, libgomp lets kernels use the host's arrays, and then any data clause works.
 * This device makes the usual mistakes visible:
 *   - data that was never copied in reads as NaN or -1;
 *   - running off the end of a device block faults;
 *   - so does following a pointer into the host's heap.
 * Iterations run in order, so it cannot show a race.
 *
 * libgomp finds it as libgomp-plugin-nvptx.so.1. Programs need -Wl,-z,now, because lazy
 * binding would read the heap inside a kernel, and MALLOC_MMAP_MAX_=0, for a single heap. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HOOK(name) GOMP_OFFLOAD_##name

/* Values from libgomp's private headers. The ABI version follows the compiler's. */
enum {
    ABI_VERSION = __GNUC__ >= 14 ? 3 : __GNUC__ == 13 ? 2 : 1,
    RUNS_HOST_CODE = 2,
    SPEAKS_OPENACC = 8,
    NVIDIA_DEVICE_TYPE = 5,
};

/* ---- Traffic ---- */

static struct {
    size_t launches, bytes;
} traffic;

__attribute__((destructor)) static void print_traffic(void) {
    fprintf(stderr, "\ndevice traffic: %zu %zu\n", traffic.launches, traffic.bytes);
}

static bool transfer(void *target, const void *source, size_t bytes) {
    memcpy(target, source, bytes);
    traffic.bytes += bytes;
    return true;
}

bool HOOK(host2dev)(int id, void *target, const void *source, size_t bytes) { return transfer(target, source, bytes); }
bool HOOK(dev2host)(int id, void *target, const void *source, size_t bytes) { return transfer(target, source, bytes); }

/* ---- Memory ---- */

struct block {
    struct block *next;
    char *pages, *data;
    size_t length;
};

static struct block *blocks;

static uintptr_t round_up(uintptr_t value, uintptr_t unit) { return value + -value % unit; }

void *HOOK(alloc)(int id, size_t bytes) {
    size_t usable = round_up(bytes, getpagesize()), length = usable + getpagesize();
    char *pages = mmap(NULL, length, PROT_NONE, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
    struct block *block = malloc(sizeof *block);
    if (!block || pages == MAP_FAILED || mprotect(pages, usable, PROT_READ | PROT_WRITE))
        abort();
    memset(pages, -1, usable);
    /* The data sits against the last page, which stays inaccessible. */
    *block = (struct block){blocks, pages, pages + usable - round_up(bytes, sizeof(double)), length};
    blocks = block;
    return block->data;
}

bool HOOK(free)(int id, void *data) {
    for (struct block **link = &blocks; *link; link = &(*link)->next) {
        struct block *block = *link;
        if (block->data == data) {
            *link = block->next;
            munmap(block->pages, block->length);
            free(block);
            return true;
        }
    }
    return false;
}

/* ---- Kernels ---- */

void HOOK(openacc_exec)(void (*kernel)(void *), size_t count, void **on_host, void **on_device, unsigned *shape,
                        void *mapping) {
    uintptr_t top = (uintptr_t)sbrk(0), bottom = round_up(top - mallinfo2().arena, getpagesize());
    if (mprotect((void *)bottom, top - bottom, PROT_NONE))
        abort();
    kernel(on_device);
    mprotect((void *)bottom, top - bottom, PROT_READ | PROT_WRITE);
    traffic.launches++;
}

/* ---- Discovery. Hooks that ignore all of their arguments do not list them. ---- */

unsigned HOOK(version)(void) { return ABI_VERSION; }
unsigned HOOK(get_caps)(void) { return RUNS_HOST_CODE | SPEAKS_OPENACC; }
int HOOK(get_type)(void) { return NVIDIA_DEVICE_TYPE; }
const char *HOOK(get_name)(void) { return "nvptx"; }

#define CONSTANT_HOOK(name, value) \
    intptr_t HOOK(name)(void) { return value; }

CONSTANT_HOOK(get_num_devices, 1)
CONSTANT_HOOK(init_device, true)
CONSTANT_HOOK(fini_device, true)
CONSTANT_HOOK(load_image, 0)
CONSTANT_HOOK(unload_image, true)
CONSTANT_HOOK(openacc_get_property, 0)
CONSTANT_HOOK(openacc_create_thread_data, 0)
CONSTANT_HOOK(openacc_destroy_thread_data, 0)

/* genacc emits no `async`, but libgomp rejects a plugin that lacks these. */
#define UNSUPPORTED_HOOK(name) \
    void HOOK(name)(void) { fputs("the test device has no " #name "\n", stderr), abort(); }

UNSUPPORTED_HOOK(openacc_async_construct)
UNSUPPORTED_HOOK(openacc_async_destruct)
UNSUPPORTED_HOOK(openacc_async_exec)
UNSUPPORTED_HOOK(openacc_async_host2dev)
UNSUPPORTED_HOOK(openacc_async_dev2host)
UNSUPPORTED_HOOK(openacc_async_queue_callback)
UNSUPPORTED_HOOK(openacc_async_serialize)
UNSUPPORTED_HOOK(openacc_async_synchronize)
UNSUPPORTED_HOOK(openacc_async_test)

/* Counts the work of a program that was built with -fsanitize-coverage=trace-pc, in bytes of machine code run.
 *
 * GCC starts each basic block with a call of the hook below, so a block reaches from one such call to the next. Counting
 * its bytes weighs a long loop body against a short one, and an unrolled loop like the loop that it was. */
#include <link.h>

enum {
    CACHED_BLOCKS = 1 << 16,
    LONGEST_BLOCK = 1 << 18,
    /* For a block whose end is not found. */
    USUAL_BLOCK = 32,
    /* What a loop that copies or fills an array runs for each byte of it. */
    WORK_TO_COPY = 2,
};

/* The stand-in device reads it before and after each kernel. */
uint64_t genacc_work;

__attribute__((destructor)) static void report_work(void) {
    if (genacc_work)
        report("work %llu\n", (unsigned long long)genacc_work);
}

/* Turns an address into the end of its segment. */
static int find_end(struct dl_phdr_info *binary, size_t size, void *data) {
    uintptr_t *address = data;
    for (const ElfW(Phdr) *segment = binary->dlpi_phdr; segment < binary->dlpi_phdr + binary->dlpi_phnum; segment++) {
        uintptr_t start = binary->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && *address - start < segment->p_memsz)
            return *address = start + segment->p_memsz, 1;
    }
    return 0;
}

/* Where the call that returns to `after` goes, if it is a call. */
static uintptr_t callee(uintptr_t after) {
    int32_t word;
    __builtin_memcpy(&word, (void *)(after - sizeof word), sizeof word);
    return after + word;
}

static __attribute__((noinline)) size_t block_length(uintptr_t start) {
#ifdef __x86_64__
    uintptr_t end = start, hook = callee(start);
    dl_iterate_phdr(find_end, &end);
    for (uintptr_t after = start + 1; after <= end && after - start < LONGEST_BLOCK; after++)
        if (callee(after) == hook)
            return after - start;
#endif
    return USUAL_BLOCK;
}

void __sanitizer_cov_trace_pc(void) {
    static struct {
        uintptr_t start;
        size_t length;
    } blocks[CACHED_BLOCKS];
    uintptr_t start = (uintptr_t)__builtin_return_address(0);
    __auto_type block = &blocks[start / 4 % CACHED_BLOCKS];
    if (__builtin_expect(block->start != start, 0))
        block->length = block_length(start), block->start = start;
    genacc_work += block->length;
}

/* The linker's --wrap sends the program's own calls here. Fortran's array assignments often are such calls. */
#define METER_COPY(name, type) \
    void *__wrap_##name(void *target, type source, size_t bytes) { \
        genacc_work += WORK_TO_COPY * bytes; \
        return name(target, source, bytes); \
    }

METER_COPY(memcpy, const void *) METER_COPY(memmove, const void *) METER_COPY(memset, int)

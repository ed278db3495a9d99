/* Finds a value that one iteration of a parallel loop writes and another reads, whatever the timing.
 *
 * GCC's -fsanitize=thread calls the hooks at the end before each access. A clock ticks at each iteration, and each
 * place in memory remembers when it was written and read. Forgetting a place can hide a race, but never invents one. */
#include <malloc.h>

enum {
    PLACES = 1 << 20,
    LOOPS = 1 << 16,
    /* The accesses to trace when a nest first runs, and again on its runs 2, 4, 8 and so on. */
    FIRST_CREDIT = 4 << 20,
    LATER_CREDIT = 1 << 19,
    MAX_SHARED_BYTES = 4096,
    PRIVATE_BLOCKS = 1024,
};

static struct place {
    uintptr_t key;
    struct visit {
        uint64_t time;
        const void *code;
    } write, read;
} places[PLACES];

static struct {
    uint64_t runs;
    int64_t credit;
    bool is_reported;
} records[LOOPS];

/* What the running gangs allocated before their first iterations: private copies of allocatable arrays. */
static struct private_block {
    const struct loop *loop;
    uintptr_t start;
    size_t bytes;
} private_blocks[PRIVATE_BLOCKS];
static unsigned private_block_count;

static uint64_t now;
static int64_t credit;
static bool traces, is_atomic;
/* The shared variables of the loop that has just ended. */
static void *finished_data;

__attribute__((constructor)) static void start_tracing(void) { traces = getenv("GENACC_TRACE"); }

static void enter_loop(struct loop *loop) {
    loop->started = loop->iteration_started = ++now;
    loop->outer_blocks = private_block_count;
    if (loop->is_on_host)
        return;
    __auto_type record = &records[loop->number % LOOPS];
    uint64_t runs = ++record->runs;
    if (!loop->outer && traces)
        credit = record->credit + (runs == 1 ? FIRST_CREDIT : runs & (runs - 1) ? 0 : LATER_CREDIT);
    if (!record->is_reported && !loop->keeps_order && (credit > 0 || !traces)) {
        record->is_reported = true;
        report("loop %u\n", loop->number);
    }
}

static void leave_loop(struct loop *loop) {
    if (!loop->outer && !loop->is_on_host)
        records[loop->number % LOOPS].credit = credit, credit = 0;
}

static void run_gang(const struct loop *loop, void (*body)(void *), void *data) {
    private_block_count = loop->outer_blocks;
    body(data);
    private_block_count = loop->outer_blocks;
}

static bool is_private(const struct loop *loop, uintptr_t address) {
    for (const struct private_block *block = private_blocks; block < private_blocks + private_block_count; block++)
        if (block->loop == loop && address - block->start < block->bytes)
            return true;
    return address < (uintptr_t)loop && address >= (uintptr_t)__builtin_frame_address(0);
}

/* The running loop in which `time` belongs to another iteration, unless the address is private to that loop. */
static struct loop *racing_loop(uint64_t time, uintptr_t address) {
    struct loop *loop = current;
    while (loop && time < loop->started)
        loop = loop->outer;
    return loop && time < loop->iteration_started && !is_private(loop, address) ? loop : NULL;
}

/* Bytes and words are kept apart, so that neighbours in an array of characters do not meet. */
static uintptr_t key_of(uintptr_t address, size_t unit) { return address / unit * 2 + (unit == 1); }

static struct place *slot_of(uintptr_t key) { return &places[(key / 2 + key / 2 / PLACES * 0x9E377) % PLACES]; }

static void visit(uintptr_t address, size_t unit, bool writes, const void *code) {
    uintptr_t key = key_of(address, unit);
    struct place *place = slot_of(key);
    if (place->key != key)
        *place = (struct place){key};
    /* Two writes alone are no fault: many iterations may set one flag. If the last one matters, the output shows it. */
    struct visit *same = writes ? &place->write : &place->read, *other = writes ? &place->read : &place->write;
    struct loop *loop = racing_loop(other->time, address);
    if (loop) {
        credit = 0;
        report("race %u\n", loop->number);
        report_code("write", writes ? code : other->code);
        report_code("read", writes ? other->code : code);
        _exit(1);
    }
    /* Another iteration's visit is the one that a later access can race with. */
    if (!racing_loop(same->time, address))
        *same = (struct visit){now, code};
}

/* After an inner loop, GCC stores its shared pointers back into the outer loop's variables, unchanged. */
static bool restores_pointer(uintptr_t address, size_t bytes, bool writes) {
    static uintptr_t last_read;
    bool is_from_there = last_read - (uintptr_t)finished_data < MAX_SHARED_BYTES;
    bool restores = writes && is_from_there && bytes == sizeof(void *) && *(void **)address == *(void **)last_read;
    last_read = writes || bytes != sizeof(void *) ? 0 : address;
    return restores;
}

static void trace(uintptr_t address, size_t bytes, bool writes, const void *code) {
    if (finished_data && restores_pointer(address, bytes, writes))
        return;
    size_t unit = (address | bytes) % 4 ? 1 : 4;
    for (size_t at = 0; at < bytes && !is_atomic; at += unit)
        visit(address + at, unit, writes, code);
    credit--;
}

static void *note_block(void *block, size_t bytes) {
    bool starts_gang = credit > 0 && !current->keeps_order && current->iteration_started == current->started;
    if (starts_gang && private_block_count < PRIVATE_BLOCKS)
        private_blocks[private_block_count++] = (struct private_block){current, (uintptr_t)block, bytes};
    return block;
}

void *malloc(size_t bytes) {
    void *__libc_malloc(size_t);
    return note_block(__libc_malloc(bytes), bytes);
}

/* The next iteration may get the same block, and that is no race. */
void free(void *block) {
    void __libc_free(void *);
    for (size_t at = credit > 0 ? malloc_usable_size(block) : 0; at-- > 0;)
        for (size_t unit = 1; unit <= 4; unit *= 4) {
            uintptr_t key = key_of((uintptr_t)block + at, unit);
            if (slot_of(key)->key == key)
                slot_of(key)->key = 0;
        }
    __libc_free(block);
}

/* ---- The compiler's hooks ---- */

#define TRACE(bytes, writes) \
    if (credit > 0) trace((uintptr_t)address, bytes, writes, (char *)__builtin_return_address(0) - 1)
#define ACCESS_HOOKS(bytes) \
    void __tsan_read##bytes(void *address) { TRACE(bytes, false); } \
    void __tsan_write##bytes(void *address) { TRACE(bytes, true); }

ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)

void __tsan_read_range(void *address, size_t bytes) { TRACE(bytes, false); }
void __tsan_write_range(void *address, size_t bytes) { TRACE(bytes, true); }

/* On one thread, a plain operation is atomic. */
#define UPDATE_HOOK(type, bits, name, result) \
    type __tsan_atomic##bits##_##name(type *place, type value) { type old = *place; return *place = result, old; }
#define SWAP_HOOK(type, bits, name) \
    bool __tsan_atomic##bits##_##name(type *place, type *expected, type value) { \
        return *place == *expected ? (*place = value, true) : (*expected = *place, false); \
    }
#define ATOMIC_HOOKS(type, bits) \
    type __tsan_atomic##bits##_load(type *place) { return *place; } \
    UPDATE_HOOK(type, bits, store, value) UPDATE_HOOK(type, bits, exchange, value) \
    UPDATE_HOOK(type, bits, fetch_add, old + value) UPDATE_HOOK(type, bits, fetch_sub, old - value) \
    UPDATE_HOOK(type, bits, fetch_and, old & value) UPDATE_HOOK(type, bits, fetch_or, old | value) \
    UPDATE_HOOK(type, bits, fetch_xor, old ^ value) UPDATE_HOOK(type, bits, fetch_nand, ~(old & value)) \
    SWAP_HOOK(type, bits, compare_exchange_strong) SWAP_HOOK(type, bits, compare_exchange_weak)

ATOMIC_HOOKS(uint8_t, 8) ATOMIC_HOOKS(uint16_t, 16) ATOMIC_HOOKS(uint32_t, 32) ATOMIC_HOOKS(uint64_t, 64)
ATOMIC_HOOKS(unsigned __int128, 128)

void __tsan_init(void) {}
void __tsan_func_entry(void) {}
void __tsan_func_exit(void) {}
void __tsan_vptr_update(void) {}
void __tsan_atomic_thread_fence(void) {}
void __tsan_atomic_signal_fence(void) {}

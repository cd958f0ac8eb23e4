/* Buffers. Fresh memory costs a page fault for each page, which can take longer than the kernel that fills
 * it, so large blocks are recycled. */
#include "runtime/buffer.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/error.h"

enum {
    HUGE_PAGE = 2 << 20,
    SPARE_BYTES = 256 << 20,
    GIANT_BYTES = 1 << 30, /* the most, in blocks that are too large for that room */
    MOST_GIANTS = 3,
    CLASS_BITS = 3, /* each doubling of the capacity is 8 classes */
    CLASSES = 32 << CLASS_BITS,
    LEAST_BYTES = 256,
    /* A kernel streams through several buffers in step. Equal alignment would put them in one cache set. */
    STAGGER = 4096 + 5 * CACHE_LINE,
    STAGGERS = 13
};

typedef struct block {
    void *allocation, *data;
    size_t capacity;
} block;

/* A spare block holds its own record, which is on two lists: of all, and of those of its class. */
enum { BY_AGE, BY_CLASS };

typedef struct record {
    block block;
    struct links {
        struct record *older, *newer;
    } links[2];
} record;

static struct {
    pthread_mutex_t lock;
    struct links all, classes[CLASSES]; /* the ends of each list */
    size_t bytes;
    block giants[MOST_GIANTS]; /* newest first; those that are unused are all zeros */
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_spare(void) { pthread_mutex_lock(&spare.lock); }

static void unlock_spare(void) { pthread_mutex_unlock(&spare.lock); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_spare, unlock_spare, unlock_spare);
}

static int class_of(size_t bytes) {
    int exponent = 63 - __builtin_clzll(bytes);
    return (exponent << CLASS_BITS) + (int)(bytes >> (exponent - CLASS_BITS)) % (1 << CLASS_BITS);
}

static struct links *ends_of(const record *member, int list) {
    return list == BY_AGE ? &spare.all : &spare.classes[class_of(member->block.capacity)];
}

static block remove_spare(record *removed) {
    for (int list = BY_AGE; list <= BY_CLASS; list++) {
        struct links own = removed->links[list], *ends = ends_of(removed, list);
        *(own.older ? &own.older->links[list].newer : &ends->older) = own.newer;
        *(own.newer ? &own.newer->links[list].older : &ends->newer) = own.older;
    }
    spare.bytes -= removed->block.capacity;
    return removed->block;
}

static void add_spare(block freed) {
    record *added = freed.data;
    added->block = freed;
    for (int list = BY_AGE; list <= BY_CLASS; list++) {
        struct links *ends = ends_of(added, list);
        added->links[list] = (struct links){ends->newer, NULL};
        *(ends->newer ? &ends->newer->links[list].newer : &ends->older) = added;
        ends->newer = added;
    }
    spare.bytes += freed.capacity;
}

static bool is_giant(size_t bytes) { return bytes > SPARE_BYTES; }

static block take_giant(size_t bytes) {
    block found = {0};
    lock_spare();
    for (block *kept = spare.giants; kept < spare.giants + MOST_GIANTS && !found.allocation; kept++)
        if (kept->capacity >= bytes && kept->capacity - bytes <= bytes / 2) found = *kept, *kept = (block){0};
    unlock_spare();
    return found;
}

/* The system may take its pages back if memory runs short, so it holds no record. */
static void keep_giant(block freed) {
#ifdef MADV_FREE
    madvise(align_up(freed.data, HUGE_PAGE), (freed.capacity / HUGE_PAGE - 1) * HUGE_PAGE, MADV_FREE);
#endif
    lock_spare();
    size_t bytes = 0;
    for (int i = 0; i < MOST_GIANTS && freed.allocation; i++) {
        block older = spare.giants[i];
        spare.giants[i] = freed;
        freed = older;
    }
    deallocate(freed.allocation);
    for (block *kept = spare.giants; kept < spare.giants + MOST_GIANTS; kept++)
        if ((bytes += kept->capacity) > GIANT_BYTES) deallocate(kept->allocation), *kept = (block){0};
    unlock_spare();
}

/* The smallest class that fits, and of that the newest block, since it is the likeliest to be in cache. */
static block take_spare(size_t bytes) {
    block found = {0};
    if (is_giant(bytes)) return take_giant(bytes);
    lock_spare();
    for (int i = class_of(bytes); i <= class_of(bytes + bytes / 2) && !found.allocation; i++) {
        record *newest = spare.classes[i].newer;
        if (newest && newest->block.capacity >= bytes) found = remove_spare(newest);
    }
    unlock_spare();
    return found;
}

static void keep_spare(block freed) {
    if (is_giant(freed.capacity)) {
        keep_giant(freed);
        return;
    }
    lock_spare();
    while (spare.bytes + freed.capacity > SPARE_BYTES) deallocate(remove_spare(spare.all.older).allocation);
    add_spare(freed);
    unlock_spare();
}

void buffer_cache_clear(void) {
    counted_cache_clear();
    lock_spare();
    while (spare.all.newer) deallocate(remove_spare(spare.all.newer).allocation);
    for (block *kept = spare.giants; kept < spare.giants + MOST_GIANTS; kept++)
        deallocate(kept->allocation), *kept = (block){0};
    unlock_spare();
}

static block fresh_block(size_t bytes, size_t headroom) {
    static atomic_uint turn;
    size_t alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
    size_t stagger = alignment == HUGE_PAGE ? (size_t)(atomic_fetch_add(&turn, 1) % STAGGERS) * STAGGER : 0;
    /* A last huge page is worth clearing when at least half of it is used. */
    size_t huge_bytes = (stagger + bytes + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
    size_t span = MAX(stagger + bytes + headroom, huge_bytes);
    char *allocation = try_allocate(span + alignment);
    if (!allocation) return (block){0};
    char *start = align_up(allocation, alignment);
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE) madvise(start, huge_bytes, MADV_HUGEPAGE);
#endif
    return (block){allocation, start + stagger, bytes + headroom};
}

static void finish_buffer(void *object) {
    const buffer *done = object;
    if (done->block) keep_spare((block){done->block, done->data, done->capacity});
}

buffer *buffer_try_new(size_t bytes) {
    if (bytes > PTRDIFF_MAX / 2) return NULL;
    bytes = MAX(bytes, LEAST_BYTES);
    buffer *large = counted_new(sizeof *large, finish_buffer);
    block found = take_spare(bytes);
    /* Pages that nothing touches cost nothing, and they let the block serve a slightly larger batch later. */
    if (!found.allocation) found = fresh_block(bytes, bytes < SPARE_BYTES / 2 ? bytes / 8 : 0);
    if (!found.allocation) {
        buffer_cache_clear();
        found = fresh_block(bytes, 0);
    }
    large->block = found.allocation;
    large->data = found.data;
    large->capacity = found.capacity;
    return found.allocation ? large : NULL;
}

/* Buffers. Fresh memory costs a page fault for each page, which can take longer than the kernel that fills
 * it, so large blocks are recycled. */
#include "runtime/buffer.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

enum {
    HUGE_PAGE = 2 << 20,
    SPARE_BYTES = 256 << 20,
    SPARE_BLOCKS = 64,
    /* A kernel streams through several buffers in step. Equal alignment would put them in one cache set. */
    STAGGER = 4096 + 5 * CACHE_LINE,
    STAGGERS = 13
};

typedef struct block {
    void *allocation, *data;
    size_t capacity;
} block;

static struct {
    pthread_mutex_t lock;
    block blocks[SPARE_BLOCKS]; /* oldest first */
    int count;
    size_t bytes;
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_spare(void) { pthread_mutex_lock(&spare.lock); }

static void unlock_spare(void) { pthread_mutex_unlock(&spare.lock); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_spare, unlock_spare, unlock_spare);
}

static block remove_spare(int index) {
    block removed = spare.blocks[index];
    spare.bytes -= removed.capacity;
    spare.count--;
    memmove(&spare.blocks[index], &spare.blocks[index + 1], (size_t)(spare.count - index) * sizeof removed);
    return removed;
}

/* The newest block that fits without much waste, since it is the likeliest to be in cache. */
static block take_spare(size_t bytes) {
    block found = {0};
    lock_spare();
    for (int i = spare.count - 1; i >= 0 && !found.allocation; i--)
        if (spare.blocks[i].capacity >= bytes && spare.blocks[i].capacity - bytes <= bytes / 2)
            found = remove_spare(i);
    unlock_spare();
    return found;
}

static void keep_spare(block freed) {
    if (freed.capacity > SPARE_BYTES) {
        deallocate(freed.allocation);
        return;
    }
    lock_spare();
    while (spare.count == SPARE_BLOCKS || spare.bytes + freed.capacity > SPARE_BYTES)
        deallocate(remove_spare(0).allocation);
    spare.blocks[spare.count++] = freed;
    spare.bytes += freed.capacity;
    unlock_spare();
}

void buffer_cache_clear(void) {
    lock_spare();
    while (spare.count) deallocate(remove_spare(spare.count - 1).allocation);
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

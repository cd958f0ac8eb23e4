/* The allocator, arenas and counted objects. */
#include "base/memory.h"

#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/settings.h"

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };
enum { CLASS_STEP = 64, SIZE_CLASSES = 272, SPARE_BYTES = 32 << 20 };

typedef struct arena_block {
    struct arena_block *previous;
    size_t next_size;
    alignas(max_align_t) char bytes[];
} arena_block;

typedef struct finalizer {
    struct finalizer *previous;
    void (*finish)(void *);
    void *object;
} finalizer;

static _Noreturn void out_of_memory(size_t bytes) {
    fail(LW_ERROR_MEMORY, "out of memory: could not allocate %zu bytes", bytes);
}

void *try_allocate(size_t bytes) {
    if (bytes > PTRDIFF_MAX) return NULL;
    return (host()->allocate ? host()->allocate : malloc)(bytes ? bytes : 1);
}

void *allocate(size_t bytes) {
    void *memory = try_allocate(bytes);
    if (!memory) out_of_memory(bytes);
    return memory;
}

void deallocate(void *memory) {
    if (memory) (host()->deallocate ? host()->deallocate : free)(memory);
}

static void *try_take_from_new_block(arena *memory, size_t bytes) {
    size_t usual = memory->blocks ? memory->blocks->next_size : FIRST_BLOCK, size = MAX(usual, bytes);
    arena_block *block = try_allocate(sizeof *block + size);
    if (!block) return NULL;
    block->previous = memory->blocks;
    block->next_size = MIN(2 * usual, LARGEST_BLOCK);
    memory->blocks = block;
    if (bytes > usual) return block->bytes; /* the current block keeps its room */
    memory->next = block->bytes + bytes;
    memory->end = block->bytes + size;
    return block->bytes;
}

static inline void *try_take(arena *memory, size_t bytes) {
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!memory->next || bytes > (size_t)(memory->end - memory->next))
        return try_take_from_new_block(memory, bytes);
    memory->next += bytes;
    return memory->next - bytes;
}

void *arena_take_slowly(arena *memory, size_t count, size_t size, bool cleared) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX) out_of_memory(SIZE_MAX);
    void *taken = try_take(memory, bytes);
    if (!taken) out_of_memory(bytes);
    return cleared ? memset(taken, 0, bytes) : taken;
}

void *arena_copy(arena *memory, const void *items, size_t count, size_t size) {
    void *copy = arena_take(memory, count, size, false);
    return count ? memcpy(copy, items, count * size) : copy;
}

static inline void defer(arena *memory, void (*finish)(void *), void *object) {
    finalizer *entry = try_take(memory, sizeof *entry);
    if (!entry) {
        finish(object);
        out_of_memory(sizeof *entry);
    }
    *entry = (finalizer){memory->finalizers, finish, object};
    memory->finalizers = entry;
}

void arena_defer(arena *memory, void (*finish)(void *), void *object) { defer(memory, finish, object); }

void arena_free(arena *memory) {
    while (memory->finalizers) {
        const finalizer *entry = memory->finalizers;
        memory->finalizers = entry->previous;
        entry->finish(entry->object);
    }
    for (arena_block *block = memory->blocks, *previous = NULL; block; block = previous) {
        previous = block->previous;
        deallocate(block);
    }
    *memory = (arena){0};
}

void *counted_new(size_t size, void (*finish)(void *)) { return counted_new_with_room(size, 0, finish); }

static inline void *start_counting(void *memory, size_t size, int size_class, void (*finish)(void *)) {
    counted *object = memset(memory, 0, size);
    atomic_init(&object->references, 1);
    object->size_class = size_class;
    arena_adopt(scratch(), object);
    object->finish = finish;
    return object;
}

void *counted_new_with_room(size_t size, size_t room, void (*finish)(void *)) {
    return start_counting(allocate(size + room), size, 0, finish);
}

typedef struct spare_object {
    struct spare_object *next;
} spare_object;

/* Nobody waits for it: a thread that finds it busy goes to the allocator. So a fork cannot leave a lock. */
static struct {
    atomic_bool busy;
    size_t bytes;
    spare_object *classes[SIZE_CLASSES];
} spare;

static bool enter_spare(void) { return !atomic_exchange_explicit(&spare.busy, true, memory_order_acquire); }

static void leave_spare(void) { atomic_store_explicit(&spare.busy, false, memory_order_release); }

static size_t class_bytes(int size_class) { return (size_t)size_class * CLASS_STEP; }

/* Its next taker clears the first two lines, and its next atomic step waits for that. */
static void prefetch_head(const void *object) {
    __builtin_prefetch(object, 1);
    __builtin_prefetch((const char *)object + CACHE_LINE, 1);
}

static void *take_spare(int size_class) {
    spare_object *taken = spare.classes[size_class];
    if (!taken) return NULL;
    spare.classes[size_class] = taken->next;
    if (taken->next) prefetch_head(taken->next);
    spare.bytes -= class_bytes(size_class);
    return taken;
}

static void free_spares(void) {
    for (int i = 0; i < SIZE_CLASSES; i++)
        while (spare.classes[i]) deallocate(take_spare(i));
}

void counted_cache_clear(void) {
    if (enter_spare()) free_spares(), leave_spare();
}

/* Starting afresh when it is full gets rid of sizes that are no longer used. */
static void keep_spare(void *memory, int size_class) {
    if (spare.bytes + class_bytes(size_class) > SPARE_BYTES) free_spares();
    spare_object kept = {spare.classes[size_class]};
    spare.classes[size_class] = memcpy(memory, &kept, sizeof kept);
    spare.bytes += class_bytes(size_class);
}

void *counted_new_recycled(size_t size, size_t room, void (*finish)(void *)) {
    if (size + room > class_bytes(SIZE_CLASSES - 1)) return counted_new_with_room(size, room, finish);
    int size_class = (int)divided_up((int64_t)(size + room), CLASS_STEP);
    void *memory = NULL;
    if (enter_spare()) memory = take_spare(size_class), leave_spare();
    return start_counting(memory ? memory : allocate(class_bytes(size_class)), size, size_class, finish);
}

static void release_held(void *object) {
    counted *shared = object;
    int size_class = shared->size_class;
    bool is_last = size_class && atomic_load_explicit(&shared->references, memory_order_acquire) == 1;
    if (!is_last && atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) != 1) return;
    if (shared->finish) shared->finish(shared);
    if (size_class && enter_spare())
        keep_spare(shared, size_class), leave_spare();
    else
        deallocate(shared);
}

void release(const void *object) {
    if (object) release_held((void *)object);
}

void *arena_adopt(arena *memory, const void *object) {
    if (object) defer(memory, release_held, (void *)object);
    return (void *)object;
}

void *arena_hold(arena *memory, const void *object) { return arena_adopt(memory, retain(object)); }

void *list_grow(arena *memory, const void *items, int *capacity, size_t size) {
    if (*capacity > INT_MAX / 2) out_of_memory(SIZE_MAX);
    int larger = *capacity ? 2 * *capacity : 4;
    void *grown = arena_take(memory, (size_t)larger, size, false);
    if (*capacity) memcpy(grown, items, (size_t)*capacity * size);
    *capacity = larger;
    return grown;
}

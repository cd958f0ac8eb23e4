/* The allocator, arenas and counted objects. */
#include "base/memory.h"

#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/settings.h"

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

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

void *counted_new_with_room(size_t size, size_t room, void (*finish)(void *)) {
    counted *object = memset(allocate(size + room), 0, size);
    atomic_init(&object->references, 1);
    arena_adopt(scratch(), object);
    object->finish = finish;
    return object;
}

static void release_held(void *object) {
    counted *shared = object;
    if (atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) != 1) return;
    if (shared->finish) shared->finish(shared);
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

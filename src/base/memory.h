/* Memory: the allocator, arenas, counted objects and growing lists.
 *
 * Nothing here returns NULL, except try_allocate. A failed allocation unwinds; see error.h. */
#ifndef LW_BASE_MEMORY_H
#define LW_BASE_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(items) ((int)(sizeof(items) / sizeof *(items)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int64_t divided_up(int64_t count, int64_t parts) { return (count + parts - 1) / parts; }
static inline int64_t round_up(int64_t count, int64_t unit) { return divided_up(count, unit) * unit; }

/* An alignment is a power of two. */
enum { CACHE_LINE = 64 };
static inline bool aligned_to(const void *address, size_t alignment) {
    return !((uintptr_t)address & (alignment - 1));
}
static inline char *align_up(void *address, size_t alignment) {
    return (char *)address + (-(uintptr_t)address & (alignment - 1));
}

/* The host's allocator. The memory is not cleared. */
void *try_allocate(size_t bytes);
void *allocate(size_t bytes);
void deallocate(void *memory);

/* Memory that is freed all at once. An arena of all zeros is empty and ready. */
typedef struct arena {
    char *next, *end;
    struct arena_block *blocks;
    struct finalizer *finalizers;
} arena;

/* Memory for `count` items, aligned for any scalar. The inline part serves a small request that the current
 * block has room for. */
void *arena_take_slowly(arena *memory, size_t count, size_t size, bool cleared);

static inline void *arena_take(arena *memory, size_t count, size_t size, bool cleared) {
    size_t unit = _Alignof(max_align_t), bytes = (count * size + unit - 1) & -unit;
    if ((count | size) > INT16_MAX || !bytes || bytes > (uintptr_t)memory->end - (uintptr_t)memory->next)
        return arena_take_slowly(memory, count, size, cleared);
    char *taken = memory->next;
    memory->next += bytes;
    return cleared ? memset(taken, 0, count * size) : taken;
}

static inline void *arena_allocate(arena *memory, size_t count, size_t size) {
    return arena_take(memory, count, size, true);
}
void *arena_copy(arena *memory, const void *items, size_t count, size_t size);
#define NEW(memory, type, count) ((type *)arena_allocate(memory, (size_t)(count), sizeof(type)))
#define NEW_UNSET(memory, type, count) ((type *)arena_take(memory, (size_t)(count), sizeof(type), false))
#define COPY(memory, items, count) arena_copy(memory, items, (size_t)(count), sizeof *(items))

/* Calls finish(object) when the arena is freed, latest first; or at once, if this call fails. */
void arena_defer(arena *memory, void (*finish)(void *), void *object);
void arena_free(arena *memory);

/* The first member of every object that is shared by counting references. */
typedef struct counted {
    atomic_int references;
    int size_class;               /* not 0 if its memory is recycled */
    void (*finish)(void *object); /* releases what the object holds; it may be NULL and must not fail */
} counted;

/* A cleared object whose one reference belongs to scratch(). So every constructor's result lasts until the
 * innermost trap ends, and whoever stores it for longer retains it. */
void *counted_new(size_t size, void (*finish)(void *));
void *counted_new_with_room(size_t size, size_t room, void (*finish)(void *)); /* the room is not cleared */

/* Likewise, for objects that are made and freed by the hundred, which allocators are slow at. The memory of
 * small ones is kept for reuse, until counted_cache_clear. Only a holder of a reference may retain one. */
void *counted_new_recycled(size_t size, size_t room, void (*finish)(void *));
void counted_cache_clear(void);

/* These accept NULL. The first three return the object. */
static inline void *retain(const void *object) {
    if (object) atomic_fetch_add_explicit(&((counted *)object)->references, 1, memory_order_relaxed);
    return (void *)object;
}
void *arena_hold(arena *memory, const void *object);  /* adds a reference that ends with the arena */
void *arena_adopt(arena *memory, const void *object); /* hands the caller's reference to the arena */
void release(const void *object);

/* A list that grows in an arena. PUSH changes nothing if it fails; `item` must not push to the same list. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int count, capacity;                                                                                 \
    }
#define RESERVE(memory, list)                                                                                \
    ((list)->count < (list)->capacity                                                                        \
         ? (void)0                                                                                           \
         : (void)((list)->items =                                                                            \
                      list_grow(memory, (list)->items, &(list)->capacity, sizeof *(list)->items)))
#define PUSH(memory, list, ...)                                                                              \
    (RESERVE(memory, list), (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)
void *list_grow(arena *memory, const void *items, int *capacity, size_t size);

#endif

/* The table of slots. Each thread keeps some spare ones, so that it seldom needs the lock. */
#include "api/slot.h"

#include <pthread.h>
#include <string.h>

#include "api/lock.h"
#include "api/scope.h"

enum { CHUNK = 1 << 12, MOST_CHUNKS = 1 << 16, BATCH = 64, MOST_SPARES = 8 * BATCH };

static slot first_chunk[CHUNK];
static _Atomic(slot *) chunks[MOST_CHUNKS];
static _Atomic uint32_t slots_made = BATCH;
static slot *common_spares; /* under the lock */

static _Thread_local struct {
    slot *first;
    int count;
    bool watched; /* thread_exits will run */
} spares;

static pthread_key_t exit_key;
static bool has_exit_key;

static slot *chunk_at(uint32_t number) {
    return number ? atomic_load_explicit(&chunks[number], memory_order_acquire) : first_chunk;
}

static void move_slot(slot **from, slot **to) {
    slot *moved = *from;
    *from = moved->next;
    moved->next = *to;
    *to = moved;
}

static void share_spares(int kept) {
    api_lock();
    for (; spares.count > kept; spares.count--) move_slot(&spares.first, &common_spares);
    api_unlock();
}

static void thread_exits(void *unused) {
    (void)unused;
    close_all_scopes();
    share_spares(0);
    spares.watched = false;
}

static void make_exit_key(void) { has_exit_key = pthread_key_create(&exit_key, thread_exits) == 0; }

static void watch_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    spares.watched = has_exit_key && pthread_setspecific(exit_key, &spares) == 0;
}

static slot *chunk_made(uint32_t number) {
    if (number >= MOST_CHUNKS) return NULL;
    slot *chunk = chunk_at(number);
    if (chunk) return chunk;
    slot *fresh = try_allocate(sizeof first_chunk);
    if (!fresh) return NULL;
    memset(fresh, 0, sizeof first_chunk);
    if (atomic_compare_exchange_strong(&chunks[number], &chunk, fresh)) return fresh;
    deallocate(fresh);
    return chunk;
}

static void make_spares(void) {
    uint32_t start = atomic_load(&slots_made);
    slot *chunk = NULL;
    do {
        chunk = chunk_made(start / CHUNK);
        if (!chunk) return;
    } while (!atomic_compare_exchange_weak(&slots_made, &start, start + BATCH));
    for (uint32_t index = start; index < start + BATCH; index++, spares.count++) {
        slot *s = &chunk[index % CHUNK];
        s->index = index;
        s->next = spares.first;
        spares.first = s;
    }
}

static void refill_spares(void) {
    if (!spares.watched) watch_thread();
    api_lock();
    for (; common_spares && spares.count < BATCH; spares.count++) move_slot(&common_spares, &spares.first);
    api_unlock();
    if (!spares.first) make_spares();
}

slot *slot_take(void) {
    if (!spares.first) refill_spares();
    slot *s = spares.first;
    if (s) spares.first = s->next, spares.count--;
    return s;
}

void slot_give(slot *s) {
    atomic_store_explicit(&s->owner, NULL, memory_order_relaxed);
    atomic_store_explicit(&s->state, (slot_bits(s) & -GENERATION) + GENERATION, memory_order_relaxed);
    s->next = spares.first;
    spares.first = s;
    if (++spares.count > MOST_SPARES) share_spares(MOST_SPARES / 2);
    if (!spares.watched) watch_thread();
}

slot *slot_find(uint64_t bits) {
    uint32_t index = (uint32_t)bits;
    slot *chunk = index && index / CHUNK < MOST_CHUNKS ? chunk_at(index / CHUNK) : NULL;
    if (!chunk) return NULL;
    slot *s = &chunk[index % CHUNK];
    return (atomic_load_explicit(&s->state, memory_order_relaxed) ^ bits) < GENERATION ? s : NULL;
}

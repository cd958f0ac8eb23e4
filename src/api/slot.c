/* The table of slots. Each thread keeps some spare ones, so that it seldom needs the lock. */
#include "api/slot.h"

#include <pthread.h>
#include <string.h>

#include "api/lock.h"
#include "api/scope.h"

slot first_slot_chunk[SLOT_CHUNK];
_Atomic(slot *) slot_chunks[MOST_SLOT_CHUNKS];
static _Atomic uint32_t slots_made = SLOT_BATCH;
static slot *common_spares; /* under the lock */

static pthread_key_t exit_key;
static bool has_exit_key;

static void move_slot(slot **from, slot **to) {
    slot *moved = *from;
    *from = moved->next;
    moved->next = *to;
    *to = moved;
}

static void share_spares(spare_slots *spares, int kept) {
    api_lock();
    for (; spares->count > kept; spares->count--) move_slot(&spares->first, &common_spares);
    api_unlock();
}

static void thread_exits(void *own) {
    spare_slots *spares = own;
    close_all_scopes();
    share_spares(spares, 0);
    spares->watched = false;
}

static void make_exit_key(void) { has_exit_key = pthread_key_create(&exit_key, thread_exits) == 0; }

static void watch_thread(spare_slots *spares) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    spares->watched = has_exit_key && pthread_setspecific(exit_key, spares) == 0;
}

static slot *chunk_made(uint32_t number) {
    if (number >= MOST_SLOT_CHUNKS) return NULL;
    slot *chunk = slot_chunk(number);
    if (chunk) return chunk;
    slot *fresh = try_allocate(sizeof first_slot_chunk);
    if (!fresh) return NULL;
    memset(fresh, 0, sizeof first_slot_chunk);
    if (atomic_compare_exchange_strong(&slot_chunks[number], &chunk, fresh)) return fresh;
    deallocate(fresh);
    return chunk;
}

static void make_spares(spare_slots *spares) {
    uint32_t start = atomic_load(&slots_made);
    slot *chunk = NULL;
    do {
        chunk = chunk_made(start / SLOT_CHUNK);
        if (!chunk) return;
    } while (!atomic_compare_exchange_weak(&slots_made, &start, start + SLOT_BATCH));
    for (uint32_t index = start; index < start + SLOT_BATCH; index++, spares->count++) {
        slot *s = &chunk[index % SLOT_CHUNK];
        s->index = index;
        s->next = spares->first;
        spares->first = s;
    }
}

void refill_spare_slots(spare_slots *spares) {
    if (!spares->watched) watch_thread(spares);
    api_lock();
    for (; common_spares && spares->count < SLOT_BATCH; spares->count++)
        move_slot(&common_spares, &spares->first);
    api_unlock();
    if (!spares->first) make_spares(spares);
}

void tend_spare_slots(spare_slots *spares) {
    if (spares->count > MOST_SPARE_SLOTS) share_spares(spares, MOST_SPARE_SLOTS / 2);
    if (!spares->watched) watch_thread(spares);
}

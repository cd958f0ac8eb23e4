/* Hash tables with open addressing. */
#include "base/table.h"

#include <string.h>

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
    for (size_t at = 0; at < count; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(sizeof word, count - at));
        hash = hash_mix(hash, word);
    }
    return hash_mix(hash, count);
}

static void place(table *indices, table_slot slot) {
    uint32_t at = slot.hash;
    while (indices->slots[at & (indices->capacity - 1)].entry) at++;
    indices->slots[at & (indices->capacity - 1)] = slot;
    indices->count++;
}

void table_add(arena *memory, table *indices, uint64_t hash, int index) {
    if (2 * indices->count >= indices->capacity) {
        table larger = {.capacity = indices->capacity ? 2 * indices->capacity : 16};
        larger.slots = NEW(memory, table_slot, larger.capacity);
        for (uint32_t i = 0; i < indices->capacity; i++)
            if (indices->slots[i].entry) place(&larger, indices->slots[i]);
        *indices = larger;
    }
    place(indices, (table_slot){(uint32_t)hash, index + 1});
}

/* Arrays and the cache of buffers. */
#include <stdlib.h>

#include "lanewise/settings.h"
#include "runtime/array.h"
#include "runtime/buffer.h"
#include "support/check.h"

TEST(contiguous_memory_is_borrowed_and_copied_on_demand) {
    int32_t data[] = {1, 2, 3, 4, 5, 6};
    array *borrowed = array_borrow(LW_I32, 3, (int64_t[]){2, 1, 3}, (int64_t[]){12, 999, 4}, data);
    const array *owned = array_owned(borrowed);
    data[0] = 9;
    CHECK(array_data(borrowed) == data && ((int32_t *)array_data(owned))[0] == 1);
}

TEST(strided_reversed_and_repeated_memory_is_gathered) {
    int16_t data[24];
    for (int i = 0; i < 24; i++) data[i] = (int16_t)i;
    const array *a = array_borrow(LW_I16, 4, (int64_t[]){2, 3, 2, 2}, (int64_t[]){-24, 8, 0, 2}, data + 12);
    const int16_t *found = array_data(a);
    for (int i = 0; i < 24; i++) CHECK(found[i] == 12 - 12 * (i / 12) + 4 * (i / 4 % 3) + i % 2);
}

TEST(a_shape_that_cannot_exist_is_an_error) {
    CHECK_FAILS(LW_ERROR_VALUE, "negative", array_new(LW_F32, false, 1, (int64_t[]){-1}));
    CHECK_FAILS(LW_ERROR_MEMORY, "f64[", array_new(LW_F64, false, 2, (int64_t[]){1L << 40, 1L << 40}));
}

static size_t held_bytes;

static void *measured_allocate(size_t bytes) {
    max_align_t *block = malloc(sizeof *block + bytes);
    if (!block) return NULL;
    held_bytes += *(size_t *)block = bytes;
    return block + 1;
}

static void measured_deallocate(void *memory) {
    max_align_t *block = (max_align_t *)memory - 1;
    held_bytes -= *(size_t *)block;
    free(block);
}

static void *data_of_brief_buffer(size_t bytes) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) return NULL;
    void *data = buffer_try_new(bytes)->data;
    trap_leave(&guard);
    return data;
}

static void hold_many_buffers(void) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) return;
    for (size_t i = 0; i < 500; i++) CHECK(buffer_try_new(20000 + i * 7919 % 300000));
    trap_leave(&guard);
}

TEST(the_buffers_of_a_long_list_are_all_reused) {
    lw_set_host(
        &(lw_host){sizeof(lw_host), .allocate = measured_allocate, .deallocate = measured_deallocate});
    hold_many_buffers();
    size_t first = held_bytes;
    hold_many_buffers();
    CHECK(first > 70 << 20 && held_bytes <= first + first / 20);
    buffer_cache_clear();
    CHECK(held_bytes == 0);
    lw_set_host(NULL);
}

TEST(a_few_giant_buffers_are_reused_too) {
    lw_set_host(
        &(lw_host){sizeof(lw_host), .allocate = measured_allocate, .deallocate = measured_deallocate});
    const void *first = data_of_brief_buffer(400 << 20);
    CHECK(first && first == data_of_brief_buffer(390 << 20) && held_bytes < 410 << 20);
    for (size_t bytes = 410 << 20; bytes < 500 << 20; bytes += 20 << 20) data_of_brief_buffer(bytes);
    CHECK(held_bytes > 400 << 20 && held_bytes < 1 << 30);
    buffer_cache_clear();
    CHECK(held_bytes == 0);
    lw_set_host(NULL);
}

TEST(spare_buffers_are_reused_and_bounded) {
    lw_set_host(
        &(lw_host){sizeof(lw_host), .allocate = measured_allocate, .deallocate = measured_deallocate});
    const void *first = data_of_brief_buffer(3 << 20);
    CHECK(first && first == data_of_brief_buffer((3 << 20) - 100));
    CHECK(first == data_of_brief_buffer((3 << 20) + (100 << 10)));
    for (size_t bytes = 1 << 20; bytes < 200 << 20; bytes += bytes / 16) data_of_brief_buffer(bytes);
    CHECK(held_bytes > 100 << 20 && held_bytes < 300 << 20);
    buffer_cache_clear();
    CHECK(held_bytes == 0);
    lw_set_host(NULL);
}

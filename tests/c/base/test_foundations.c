/* Arenas, traps, tables, text and scalars. */
#include "base/dtype.h"
#include "base/table.h"
#include "support/check.h"

static int finished;

static void count_finish(void *object) {
    (void)object;
    finished++;
}

TEST(unwinding_releases_what_was_not_retained) {
    static void *kept;
    finished = 0;
    CHECK_FAILS(LW_ERROR_VALUE, "after 2", {
        counted_new(sizeof(counted), count_finish);
        kept = retain(counted_new(sizeof(counted), count_finish));
        fail(LW_ERROR_VALUE, "%s", format("after %d", 2));
    });
    CHECK(finished == 1);
    release(kept);
    CHECK(finished == 2);
}

TEST(a_size_that_overflows_is_an_error) {
    CHECK_FAILS(LW_ERROR_MEMORY, "out of memory", arena_allocate(scratch(), SIZE_MAX / 2, 4));
}

TEST(a_table_finds_every_index_under_colliding_hashes) {
    table indices = {0};
    for (int i = 0; i < 1000; i++) table_add(scratch(), &indices, (uint64_t)(i % 10), i);
    int total = 0;
    TABLE_EACH (i, &indices, 3) total += i;
    CHECK(total == 100 * 3 + 10 * 4950);
}

TEST(lists_and_text_keep_their_contents_as_they_grow) {
    LIST(int) numbers = {0};
    text digits = {0};
    for (int i = 0; i < 5000; i++) PUSH(scratch(), &numbers, i), append(&digits, "%d", i % 10);
    for (int i = 0; i < 5000; i++) CHECK(numbers.items[i] == i && text_string(&digits)[i] == '0' + i % 10);
}

TEST(casts_wrap_integers_and_saturate_floats) {
    CHECK(scalar_as_int(LW_I8, scalar_of_int(LW_I8, 200)) == -56);
    CHECK(scalar_as_int(LW_I8, scalar_of_double(LW_I8, -200.5)) == -128);
    CHECK(scalar_of_double(LW_U64, 1e30) == UINT64_MAX && scalar_of_double(LW_U8, -3) == 0);
    CHECK(scalar_as_int(LW_F64, scalar_of_double(LW_F64, 0x1p63)) == INT64_MAX);
    CHECK(scalar_of_double(LW_I32, NAN) == 0 && scalar_of_double(LW_BOOL, NAN) == 1);
    CHECK(scalar_as_double(LW_F32, scalar_cast(LW_F32, LW_U64, UINT64_MAX)) == 0x1p64);
    CHECK(strcmp(scalar_text(LW_F32, scalar_of_double(LW_F32, 0.1)), "0.1") == 0);
}

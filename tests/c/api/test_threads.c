/* Handles and functions that threads share. */
#include <pthread.h>

#include "api/values.h"

enum { THREADS = 6 };

static void run_threads(int count, void *(*body)(void *), void *context) {
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, body, context) == 0);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static lw_value power(lw_value x, lw_value exponent) { return lw_pow(x, exponent); }

static void *call_many_signatures(void *kept) {
    static atomic_int seeds;
    uint64_t state = (uint64_t)atomic_fetch_add(&seeds, 1);
    for (int round = 0; round < 200; round++) {
        int size = 1 + random_below(&state, 40), exponent = 2 + random_below(&state, 4);
        double xs[40], slopes[40] = {0};
        for (int i = 0; i < size; i++) xs[i] = random_between(&state, -2, 2);
        lw_scope scope = lw_enter();
        lw_read(lw_call(*(lw_fn *)kept, lw_borrow(LW_F64, LW_SHAPE(size), NULL, xs), exponent), LW_F64,
                slopes, (size_t)size);
        CHECK_THAT(lw_leave(scope), "%s", lw_error());
        for (int i = 0; i < size; i++) CHECK_NEAR(slopes[i], exponent * pow(xs[i], exponent - 1), 1e-12);
    }
    return NULL;
}

SCOPED_TEST(many_threads_call_one_jit_function) {
    lw_fn kept =
        lw_keep(lw_jit(lw_vmap(lw_grad(lw_def(power)), .shared = LW_ARG(1)), .static_argnums = lw_int(1)));
    run_threads(THREADS, call_many_signatures, &kept);
    lw_drop(kept);
}

/* Each thread replaces the shared handle and drops the old one, which others may be reading. */
static void *read_and_replace(void *shared) {
    _Atomic uint64_t *bits = shared;
    for (int round = 0; round < 5000; round++) {
        lw_scope scope = lw_enter();
        lw_value fresh = lw_keep(VECTOR(1, 2));
        double found[2] = {0};
        bool was_read = lw_read((lw_value){atomic_load(bits)}, LW_F64, found, 2);
        CHECK(was_read ? found[0] == 1 && found[1] == 2 : lw_error_status() == LW_ERROR_HANDLE);
        lw_drop((lw_value){atomic_exchange(bits, fresh.bits)});
        CHECK(lw_leave(scope) == was_read);
    }
    return NULL;
}

SCOPED_TEST(a_handle_that_another_thread_drops_is_whole_or_stale) {
    _Atomic uint64_t bits = lw_keep(VECTOR(1, 2)).bits;
    run_threads(THREADS, read_and_replace, (void *)&bits);
    lw_drop((lw_value){atomic_load(&bits)});
}

static void *use_from_elsewhere(void *handles) {
    CHECK_ERROR(LW_ERROR_HANDLE, "another thread", lw_neg(((lw_value *)handles)[0]));
    CHECK_ERROR(LW_ERROR_ESCAPED, "jit(share) was used on another thread", lw_neg(((lw_value *)handles)[1]));
    return NULL;
}

static lw_value share(lw_value x) {
    lw_value handles[] = {x, lw_keep(x)};
    run_threads(1, use_from_elsewhere, handles);
    lw_drop(handles[1]);
    return x;
}

SCOPED_TEST(scoped_and_traced_values_belong_to_their_thread) {
    CHECK(number_in(lw_call(lw_jit(lw_def(share)), 2.0)) == 2);
}

static void *exit_with_scopes_open(void *object) {
    lw_enter();
    lw_object(&token_class, object);
    lw_enter();
    lw_fail(LW_ERROR_VALUE, "never read");
    return NULL;
}

TEST(a_thread_that_exits_closes_its_scopes) {
    token held = {0};
    run_threads(1, exit_with_scopes_open, &held);
    CHECK(held.releases == 1);
}

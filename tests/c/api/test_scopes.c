/* Scopes, handles, poison and callbacks. */
#include "api/values.h"

SCOPED_TEST(a_value_ends_with_its_scope_even_when_its_slot_is_used_again) {
    lw_scope inner = lw_enter();
    lw_value gone = lw_float(1);
    CHECK(lw_leave(inner));
    for (int i = 0; i < 100; i++) CHECK(lw_float(i).bits != gone.bits);
    CHECK(!lw_ok(gone) && lw_kind_of(gone) == LW_INVALID);
    CHECK_ERROR(LW_ERROR_HANDLE, "add: a handle is stale", lw_add(gone, gone));
}

SCOPED_TEST(bits_that_name_no_value_are_errors) {
    lw_scope inner = lw_enter();
    uint64_t state = 1;
    for (int i = 0; i < 10000; i++) CHECK(!lw_ok((lw_value){random_bits(&state)}));
    for (uint64_t index = 0; index < 10000; index++) CHECK(!lw_ok((lw_value){index}));
    CHECK(!lw_ok((lw_value){inner.bits}));
    CHECK(lw_leave(inner));
    CHECK_ERROR(LW_ERROR_HANDLE, "zero", lw_rank((lw_value){0}));
    CHECK_ERROR(LW_ERROR_HANDLE, "stale", lw_rank((lw_value){UINT64_MAX}));
}

SCOPED_TEST(a_kept_value_lasts_until_it_is_dropped_once) {
    lw_scope inner = lw_enter();
    lw_value kept = lw_keep(VECTOR(1, 2));
    CHECK(lw_leave(inner));
    lw_value local = lw_local(kept);
    lw_drop(kept);
    CHECK_ELEMENTS(local, 1, 2);
    CHECK_ERROR(LW_ERROR_HANDLE, "stale", lw_local(kept));
    CHECK_ERROR(LW_ERROR_HANDLE, "dropped already", lw_drop(kept));
    CHECK_ERROR(LW_ERROR_HANDLE, "lw_keep", lw_drop(local));
    CHECK_ELEMENTS(local, 1, 2);
}

TEST(calls_with_no_scope_fail_clearly) {
    CHECK(!lw_ok(lw_tuple(1.0, 2)));
    CHECK(lw_error_status() == LW_ERROR_HANDLE && strstr(lw_error(), "lw_enter"));
    CHECK(lw_leave(lw_enter()) && lw_error_status() == LW_OK && !*lw_error());
}

TEST(the_first_error_is_kept_and_a_read_of_poison_writes_nothing) {
    lw_scope scope = lw_enter();
    lw_value poison = lw_fail(LW_ERROR_INDEX, "first");
    lw_fail(LW_ERROR_VALUE, "second");
    double out = 5;
    CHECK(!lw_read(lw_sin(poison), LW_F64, &out, 1) && out == 5);
    CHECK_ERROR(LW_ERROR_INDEX, "first", lw_sin(poison));
    CHECK(!lw_leave(scope) && lw_error_status() == LW_ERROR_INDEX && strcmp(lw_error(), "first") == 0);
    CHECK(lw_leave(lw_enter()));
    CHECK_ERROR(LW_ERROR_INDEX, "sin: was given the result of a call that failed", lw_sin(poison));
}

SCOPED_TEST(leaving_a_scope_closes_those_inside_it_and_reports_their_errors) {
    lw_scope outer = lw_enter(), inner = lw_enter();
    lw_value inside = lw_int(1);
    lw_fail(LW_ERROR_VALUE, "inside");
    CHECK(!lw_leave(outer) && strcmp(lw_error(), "inside") == 0 && !lw_ok(inside));
    CHECK_ERROR(LW_ERROR_HANDLE, "not open", CHECK(!lw_leave(inner)));
}

SCOPED_TEST(scopes_and_handles_have_no_small_limit) {
    lw_scope first = lw_enter();
    lw_value oldest = lw_int(7);
    for (int i = 0; i < 100000; i++) lw_enter(), lw_int(i);
    CHECK(number_in(oldest) == 7 && lw_leave(first));
}

static lw_scope callers_scope;

static lw_value leave_scopes_open(lw_value x) {
    lw_enter();
    lw_enter();
    return lw_neg(x);
}

static lw_value leave_callers_scope(lw_value x) { return lw_leave(callers_scope) ? x : lw_neg(x); }

static lw_value refuse(UNUSED lw_value x) { return lw_fail(LW_ERROR_CALLBACK, "refused"); }

static lw_value recover(lw_value x) {
    lw_scope attempt = lw_enter();
    lw_add(x, VECTOR(1, 2, 3));
    return lw_leave(attempt) ? x : lw_mul(x, 2);
}

SCOPED_TEST(a_callback_cannot_disturb_its_callers_scopes) {
    callers_scope = lw_enter();
    lw_value negated = lw_call(lw_jit(lw_def(leave_scopes_open)), 2.0);
    CHECK_ERROR(LW_ERROR_HANDLE, "not open", lw_call(lw_def(leave_callers_scope), 2.0));
    CHECK(number_in(negated) == -2 && lw_leave(callers_scope));
}

SCOPED_TEST(an_error_in_a_callback_reaches_the_caller_unless_it_is_handled) {
    CHECK_ERROR(LW_ERROR_CALLBACK, "refused",
                lw_call(lw_jit(lw_vmap(lw_grad(lw_def(refuse)))), VECTOR(1, 2)));
    CHECK_ELEMENTS(lw_call(lw_jit(lw_def(recover)), VECTOR(1, 2)), 2, 4);
}

static lw_value to_drop;

static lw_value drop_self(lw_value x) {
    lw_drop(to_drop);
    return lw_mul(x, 3);
}

SCOPED_TEST(a_function_that_is_dropped_during_its_call_finishes) {
    lw_scope inner = lw_enter();
    to_drop = lw_keep(lw_jit(lw_def(drop_self)));
    CHECK(lw_leave(inner));
    CHECK(number_in(lw_call(to_drop, 2.0)) == 6 && !lw_ok(to_drop));
}

static void release_by_calling(void *kept) {
    lw_enter();
    lw_fail(LW_ERROR_VALUE, "unheard");
    lw_drop(*(lw_value *)kept);
}

SCOPED_TEST(a_release_may_call_the_library) {
    static const lw_object_class calling = {.size = sizeof calling, .release = release_by_calling};
    token inner = {0};
    lw_scope scope = lw_enter();
    lw_value kept = lw_keep(lw_object(&token_class, &inner));
    lw_object(&calling, &kept);
    CHECK(lw_leave(scope) && inner.releases == 1);
}

BODY(scale_and_shift) {
    return lw_add(lw_mul(arguments[0], *(const double *)environment), lw_field(captured, "shift"));
}

SCOPED_TEST(a_closure_copies_its_environment_and_what_it_captures) {
    double scale = 3, shift[] = {10, 20};
    lw_scope inner = lw_enter();
    lw_fn kept =
        lw_keep(lw_closure(scale_and_shift, .environment = &scale, .environment_size = sizeof scale,
                           .captured = lw_dict("shift", lw_borrow(LW_F64, LW_SHAPE(2), NULL, shift))));
    CHECK(lw_leave(inner));
    scale = shift[0] = 0;
    CHECK_ELEMENTS(lw_call(kept, 1.0), 13, 23);
    lw_drop(kept);
}

SCOPED_TEST(wrong_uses_of_functions_are_errors) {
    CHECK_ERROR(LW_ERROR_TYPE, "refuse: takes 1 argument, but was given 0", lw_call(lw_def(refuse)));
    CHECK_ERROR(LW_ERROR_TYPE, "jit: expected a function, found the number 1", lw_jit(lw_int(1)));
    CHECK_ERROR(LW_ERROR_VALUE, "NULL", lw_def_of(NULL, 1, "f"));
    CHECK_ERROR(LW_ERROR_VALUE, "NULL", lw_call_with(lw_def(refuse), 1, NULL));
    CHECK_ERROR(LW_ERROR_VALUE, "both", lw_closure(scale_and_shift, .environment = "x"));
    CHECK_ERROR(LW_ERROR_VALUE, "size", lw_vmap_with(lw_def(refuse), &(lw_vmap_options){.shared = 1}));
    CHECK_ERROR(LW_ERROR_TYPE, "add: operand 1 is a string", lw_add(1, lw_string("two")));
}

/* Operations on symbolic sizes keep them symbolic, and leave guards only where the answer needs one. */
#include "ops/ops.h"
#include "support/check.h"

typedef struct fixture {
    builder *b;
    expr n;
    node x; /* f64[n,3], traced at n = 8 */
} fixture;

static fixture make_fixture(void) {
    fixture f = {.b = builder_new(), .n = expr_symbol(expr_pool_new(), "n", 8)};
    f.x = build_input(f.b, (type){LW_F64, false, 2, (expr[]){f.n, expr_int(3)}});
    return f;
}

/* The first extent of a result when n has another value, or -1 if a guard refuses that value. */
static int64_t leading_extent(fixture f, node result, int64_t n) {
    const expr_program *program =
        expr_precompute(scratch(), expr_pool_of(f.n), type_of(f.b, result).shape, 1);
    int64_t *values = NEW(scratch(), int64_t, expr_program_room(program));
    return expr_evaluate(program, &n, values) ? values[0] : -1;
}

TEST(broadcasts_reshapes_and_products_need_no_guard) {
    fixture f = make_fixture();
    node means = op_mean(f.b, f.x, &(reduction){.name = "mean", .axes = LW_AXES(0), .keepdims = true});
    node centred = op_pointwise(f.b, POINTWISE_sub, (node[]){means, f.x});
    node gram = op_matmul(f.b, centred, op_transpose(f.b, centred, LW_SCALAR));
    node joined = op_concatenate(
        f.b, (node[]){op_ravel(f.b, gram), op_reshape(f.b, f.x, &(extents){1, {expr_int(-1)}})}, 2, 0);
    CHECK(expr_guard_count(expr_pool_of(f.n)) == 0);
    CHECK(leading_extent(f, joined, 5) == 5 * 5 + 5 * 3);
}

TEST(a_slice_is_right_for_every_size_that_its_guards_admit) {
    fixture f = make_fixture();
    index_item odd = {.kind = LW_INDEX_SLICE, .has_start = true, .start = expr_int(1), .step = 2};
    node result = op_index(f.b, f.x, &odd, 1);
    for (int n = 0; n < 12; n++) {
        int64_t extent = leading_extent(f, result, n);
        CHECK_THAT(extent == n / 2 || (extent == -1 && n < 4), "n = %d gives %d", n, (int)extent);
    }
}

TEST(meeting_a_constant_size_leaves_a_guard) {
    fixture f = make_fixture();
    node fixed = build_input(f.b, (type){LW_F64, false, 2, (expr[]){expr_int(8), expr_int(1)}});
    node result = op_pointwise(f.b, POINTWISE_add, (node[]){f.x, fixed});
    CHECK(leading_extent(f, result, 8) == 8);
    CHECK(leading_extent(f, result, 9) == -1);
}

/* The builder: type rules, interning, folding, numbering, printing and inlining. */
#include "support/check.h"

#include "graph/builder.h"

#define SHAPE(...) COUNT_OF(((expr[]){__VA_ARGS__})), ((expr[]){__VA_ARGS__})
#define N(value) expr_int(value)

static const type number = {.dtype = LW_F64}, weak_number = {.dtype = LW_F64, .weak = true};

static node matrix(builder *b, expr rows, expr columns) {
    return build_input(b, (type){LW_F64, false, SHAPE(rows, columns)});
}

static bool has_type(builder *b, node n, const char *expected) {
    return !strcmp(type_text(type_of(b, n)), expected);
}

TEST(equal_nodes_are_one_and_constants_differ_by_bits) {
    builder *b = builder_new();
    node x = build_input(b, number);
    CHECK(build_input(b, number) != x);
    CHECK(build_unary(b, OP_sin, x) == build_unary(b, OP_sin, x));
    CHECK(build_full(b, number, NAN) == build_full(b, number, NAN));
    CHECK(build_full(b, number, 0.0) != build_full(b, number, -0.0));
    CHECK(build_full(b, number, 0.0) != build_zero(b, number));
    CHECK(build_full(b, number, 1) != build_full(b, weak_number, 1));
}

TEST(type_rules_give_shapes_and_weakness) {
    builder *b = builder_new();
    expr n = expr_symbol(expr_pool_new(), "n", 4);
    node x = matrix(b, n, N(3)), y = matrix(b, N(3), N(2)), weak = build_input(b, weak_number);
    CHECK(has_type(b, build_contract(b, x, (int[]){1, 2}, y, (int[]){2, 0}, 2), "f64[2,n]"));
    CHECK(has_type(b, build_reduce(b, OP_reduce_max, x, AXIS(1)), "f64[n]"));
    CHECK(has_type(b, build_concatenate(b, (node[]){x, x}, 2, 0), "f64[2*n,3]"));
    CHECK(has_type(b, build_move_axis(b, x, 0, 1), "f64[3,n]"));
    CHECK(has_type(b, build_binary(b, OP_lt, x, x), "bool[n,3]"));
    node less = build_binary(b, OP_lt, weak, weak), sine = build_unary(b, OP_sin, weak);
    CHECK(!type_of(b, less).weak && type_of(b, build_select(b, less, weak, sine)).weak);
    CHECK(!type_of(b, build_binary(b, OP_add, weak, build_input(b, number))).weak);
    CHECK(expr_guard_count(expr_pool_of(n)) == 0);
    build_binary(b, OP_add, x, matrix(b, N(4), N(3)));
    CHECK(expr_guard_count(expr_pool_of(n)) == 1);
}

TEST(misuse_is_refused_and_leaves_the_builder_usable) {
    builder *b = builder_new();
    node x = matrix(b, N(2), N(3)), y = matrix(b, N(3), N(2));
    CHECK_FAILS(LW_ERROR_INTERNAL, "add(f64[2,3], f64[3,2])", build_binary(b, OP_add, x, y));
    CHECK_FAILS(LW_ERROR_INTERNAL, "xor", build_binary(b, OP_xor, x, x));
    CHECK_FAILS(LW_ERROR_INTERNAL, "reshape", build_reshape(b, x, SHAPE(N(5))));
    CHECK_FAILS(LW_ERROR_INTERNAL, "transpose", build_transpose(b, x, (int[]){0, 0}));
    CHECK_FAILS(LW_ERROR_INTERNAL, "reduce_sum", build_reduce(b, OP_reduce_sum, x, AXIS(2)));
    CHECK_FAILS(LW_ERROR_INTERNAL, "broadcast", build_broadcast(b, x, SHAPE(N(3), N(2)), (int[]){1, 0}));
    CHECK_FAILS(LW_ERROR_INTERNAL, "contract", build_contract(b, x, (int[]){0, 1}, y, (int[]){2, 0}, 1));
    CHECK_FAILS(LW_ERROR_INTERNAL, "slice",
                build_slice(b, x, (axis_range[]){{N(0), N(2), 1}, {N(1), N(2), 2}}));
    CHECK_FAILS(LW_ERROR_INTERNAL, "slice",
                build_slice(b, x, (axis_range[]){{N(0), N(2), -1}, {N(0), N(3), 1}}));
    node sum = build_binary(b, OP_add, x, x);
    CHECK(builder_finish(b, &sum, 1)->node_count == 3);
}

TEST(shape_operations_cancel_and_compose) {
    builder *b = builder_new();
    node x = matrix(b, N(2), N(6));
    CHECK(build_reshape(b, build_reshape(b, x, SHAPE(N(12))), SHAPE(N(2), N(6))) == x);
    CHECK(build_move_axis(b, build_move_axis(b, x, 0, 1), 1, 0) == x);
    CHECK(build_reduce(b, OP_reduce_sum, x, 0) == x && build_concatenate(b, &x, 1, 0) == x);
    CHECK(build_cast(b, build_cast(b, x, LW_F64, true), LW_F64, false) == x);
    CHECK(build_cast(b, build_cast(b, x, LW_F32, false), LW_F64, false) != x);
    axis_range reversed[] = {{N(0), N(2), 1}, {N(5), N(6), -1}}, odd[] = {{N(0), N(2), 1}, {N(1), N(2), 2}};
    CHECK(build_slice(b, build_slice(b, x, reversed), reversed) == x);
    CHECK(build_slice(b, build_slice(b, x, reversed), odd) ==
          build_slice(b, x, (axis_range[]){{N(0), N(2), 1}, {N(4), N(2), -2}}));
    node column = build_reshape(b, x, SHAPE(N(2), N(1), N(6)));
    CHECK(build_broadcast(b, column, SHAPE(N(2), N(5), N(6)), (int[]){0, 1, 2}) ==
          build_broadcast(b, x, SHAPE(N(2), N(5), N(6)), (int[]){0, 2}));
}

TEST(arithmetic_on_splats_is_a_splat) {
    builder *b = builder_new();
    type single = {LW_F32, false, SHAPE(N(3))}, small = {LW_I8, false, SHAPE(N(3))};
    scalar value = 0;
    CHECK(is_splat(b, build_binary(b, OP_div, build_full(b, single, 1), build_full(b, single, 3)), &value));
    CHECK(scalar_as_double(LW_F32, value) == 1.0F / 3.0F);
    node hundred = build_full(b, small, 100), wrapped = build_binary(b, OP_add, hundred, hundred);
    CHECK(is_splat(b, build_cast(b, wrapped, LW_F64, false), &value));
    CHECK(scalar_as_double(LW_F64, value) == -56);
    CHECK(is_splat(b, build_binary(b, OP_lt, wrapped, hundred), &value) && value == 1);
    CHECK(is_splat(b, build_constant(b, single, (float[]){2, 2, 2}), NULL));
    CHECK(!is_splat(b, build_constant(b, single, (float[]){0, 0, -0.0F}), NULL));
    CHECK(!is_splat(b, build_unary(b, OP_sin, build_full(b, single, 1)), NULL));
    CHECK(build_cast(b, build_constant(b, single, (float[]){1.5F, -2, 900}), LW_I8, false) ==
          build_constant(b, small, (int8_t[]){1, -2, 127}));
}

TEST(only_the_zero_of_differentiation_absorbs) {
    builder *b = builder_new();
    node x = matrix(b, N(2), N(2)), zero = build_zero(b, type_of(b, x));
    node users = build_full(b, type_of(b, x), 0);
    CHECK(build_binary(b, OP_mul, x, zero) == zero && build_binary(b, OP_add, zero, x) == x);
    CHECK(build_binary(b, OP_sub, zero, x) == build_unary(b, OP_neg, x));
    CHECK(is_zero(b, build_reduce(b, OP_reduce_sum, build_reshape(b, zero, SHAPE(N(4))), AXIS(0))));
    CHECK(is_zero(b, build_contract(b, x, (int[]){0, 1}, zero, (int[]){0, 1}, 0)));
    CHECK(data_of(b, build_binary(b, OP_mul, users, x))->op == OP_mul);
    CHECK(data_of(b, build_binary(b, OP_add, x, users))->op == OP_add);
}

TEST(work_on_broadcasts_is_done_before_them) {
    builder *b = builder_new();
    node x = build_input(b, (type){LW_F64, false, SHAPE(N(2))}),
         y = build_input(b, (type){LW_F64, false, SHAPE(N(3))});
    expr full[] = {N(2), N(5), N(3)}, small[] = {N(2), N(3)};
    node late = build_binary(b, OP_sub, build_broadcast(b, x, 3, full, (int[]){0}),
                             build_broadcast(b, y, 3, full, (int[]){2}));
    node early =
        build_binary(b, OP_sub, build_expand(b, x, 2, small, AXIS(1)), build_expand(b, y, 2, small, AXIS(0)));
    CHECK(late == build_expand(b, early, 3, full, AXIS(1)));
}

TEST(folds_keep_weakness) {
    builder *b = builder_new();
    node x = build_input(b, weak_number);
    CHECK(build_binary(b, OP_mul, x, build_full(b, weak_number, 1)) == x);
    CHECK(!type_of(b, build_binary(b, OP_mul, x, build_full(b, number, 1))).weak);
    CHECK(!type_of(b, build_binary(b, OP_add, x, build_zero(b, number))).weak);
    CHECK(!type_of(b, build_binary(b, OP_mul, build_input(b, number), build_zero(b, weak_number))).weak);
}

static graph *difference(bool sine_first, double scale) {
    builder *b = builder_new();
    node x = build_input(b, number);
    build_unary(b, sine_first ? OP_sin : OP_cos, x);
    build_unary(b, sine_first ? OP_exp : OP_log, x);
    node y = build_binary(b, OP_sub, build_unary(b, OP_sin, x), build_unary(b, OP_cos, x));
    y = build_binary(b, OP_mul, y, build_full(b, number, scale));
    return builder_finish(b, &y, 1);
}

TEST(equality_ignores_the_order_of_building_and_dead_nodes) {
    CHECK(difference(true, 2)->hash == difference(false, 2)->hash);
    CHECK(graph_equal(difference(true, 2), difference(false, 2)));
    graph *negative = difference(true, -0.0), *positive = difference(true, 0.0);
    CHECK(negative->hash != positive->hash);
    negative->hash = positive->hash;
    CHECK(!graph_equal(negative, positive));
}

TEST(graphs_print) {
    builder *b = builder_new();
    expr n = expr_symbol(expr_pool_new(), "n", 4);
    node x = build_reduce(b, OP_reduce_sum, matrix(b, n, N(3)), AXIS(0) | AXIS(1));
    node y = build_binary(b, OP_mul, x, build_full(b, weak_number, 0.5));
    expr_decide(expr_lt(N(1), n));
    const char *printed = graph_text(builder_finish(b, (node[]){y, x}, 2));
    CHECK_THAT(!strcmp(printed, "graph(%0: f64[n,3])\n"
                                "  guard 1 < n\n"
                                "  %1: f64[] = reduce_sum %0 {0, 1}\n"
                                "  %2: ~f64[] = constant 0.5\n"
                                "  %3: f64[] = mul %1, %2\n"
                                "  return %3, %1\n"),
               "%s", printed);
}

TEST(the_verifier_finds_a_wrong_type) {
    graph *g = difference(true, 2);
    graph_verify(g);
    ((node_data *)g->nodes)[g->node_count - 1].type.dtype = LW_F32;
    CHECK_FAILS(LW_ERROR_INTERNAL, "graph_verify", graph_verify(g));
}

TEST(inlining_binds_symbols_and_carries_guards) {
    builder *b = builder_new();
    expr n = expr_symbol(expr_pool_new(), "n", 4), m = expr_symbol(expr_pool_new(), "m", 6);
    node flat = build_reshape(b, matrix(b, n, N(3)), SHAPE(expr_mul(n, N(3))));
    expr_decide(expr_lt(N(1), n));
    graph *g = builder_finish(b, &flat, 1);
    b = builder_new();
    build_inline(b, g, (node[]){matrix(b, N(5), N(3))}, &flat);
    CHECK(has_type(b, flat, "f64[15]") && !builder_finish(b, &flat, 1)->sizes);
    CHECK_FAILS(LW_ERROR_INTERNAL, "guard", build_inline(b, g, (node[]){matrix(b, N(1), N(3))}, &flat));
    build_inline(b, g, (node[]){matrix(b, m, N(3))}, &flat);
    CHECK(has_type(b, flat, "f64[3*m]") && expr_guard_count(expr_pool_of(m)) == 1);
}

static const graph *column_of_any_size(int64_t traced_at, bool guarded) {
    expr n = expr_symbol(expr_pool_new(), "n", traced_at);
    if (guarded) expr_decide(expr_lt(n, expr_int(10)));
    builder *b = builder_new();
    node x = build_input(b, (type){.dtype = LW_F64, .rank = 1, .shape = &n});
    x = build_reshape(b, x, 2, (expr[]){n, expr_int(1)});
    return builder_finish(b, &x, 1);
}

TEST(graphs_of_two_pools_are_equal_if_their_guards_are) {
    CHECK(graph_equal(column_of_any_size(3, false), column_of_any_size(50, false)));
    CHECK(graph_equal(column_of_any_size(3, true), column_of_any_size(4, true)));
    CHECK(!graph_equal(column_of_any_size(3, true), column_of_any_size(3, false)));
    CHECK(!graph_equal(column_of_any_size(3, true), column_of_any_size(50, true)));
}

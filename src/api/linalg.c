/* The public linear algebra. */
#include "ops/linalg.h"

#include "api/apply.h"
#include "api/scope.h"
#include "api/trace.h"
#include "api/tree.h"

/* Each row defines lw_<name>_with, from an expression in the operands `x` and the `options`. */
#define RECORDER(name, options_type, ...)                                                                    \
    static node record_##name(builder *b, const node *x, int count, const void *given) {                     \
        (void)count;                                                                                         \
        options_type options;                                                                                \
        read_options(#name, &options, sizeof options, given);                                                \
        return __VA_ARGS__;                                                                                  \
    }
#define UNARY(name, options_type, ...)                                                                       \
    RECORDER(name, options_type, __VA_ARGS__)                                                                \
    lw_value lw_##name##_with(lw_value a, const options_type *options) {                                     \
        return apply(#name, record_##name, options, 1, &a);                                                  \
    }
#define BINARY(name, options_type, ...)                                                                      \
    RECORDER(name, options_type, __VA_ARGS__)                                                                \
    lw_value lw_##name##_with(lw_value a, lw_value b, const options_type *options) {                         \
        return apply(#name, record_##name, options, 2, (lw_value[]){a, b});                                  \
    }

BINARY(solve, lw_solve_options, op_solve(b, x[0], x[1], &options))
BINARY(solve_triangular, lw_triangular_options, op_solve_triangular(b, x[0], x[1], &options))
BINARY(cho_solve, lw_cho_solve_options, op_cho_solve(b, x[0], x[1], options.upper))
UNARY(cholesky, lw_cholesky_options, op_cholesky(b, x[0], &options))
UNARY(norm, lw_norm_options, op_norm(b, x[0], &options))

typedef node matrix_rule(builder *b, node a);

static node record_plain(builder *b, const node *operands, int count, const void *rule) {
    (void)count;
    return (*(matrix_rule *const *)rule)(b, operands[0]);
}

lw_value lw_inv(lw_value a) { return apply("inv", record_plain, &(matrix_rule *){op_inv}, 1, &a); }

lw_value lw_det(lw_value a) { return apply("det", record_plain, &(matrix_rule *){op_det}, 1, &a); }

static value slogdet(value a) {
    EXPECT_NUMERIC("slogdet", a, "operand 0");
    fragment f = fragment_open("slogdet", 1, &a);
    return tuple_new(2, fragment_close(&f, 2, op_slogdet(f.builder, f.inputs[0])));
}

lw_value lw_slogdet(lw_value a) { RETURN_VALUE(slogdet(value_of("slogdet", a))); }

/* Checks on the results of public operations. Each runs its expression in a scope of its own. */
#ifndef LW_TESTS_OPS_EXPECT_H
#define LW_TESTS_OPS_EXPECT_H

#include <lanewise.h>

#include "support/check.h"

enum { MOST_ELEMENTS = 256 };

#define DOUBLES(...) COUNT_OF(((const double[]){__VA_ARGS__})), ((const double[]){__VA_ARGS__})

/* VECTOR(LW_I8, 1, 2, 3) is an array of that dtype; SCALAR is a strong one with no axes. */
#define VECTOR(dtype, ...) vector_of(dtype, DOUBLES(__VA_ARGS__))
#define SCALAR(dtype, x) lw_reshape(VECTOR(dtype, x), LW_SCALAR)

/* The type is spelled "f32[2,3]", with a ~ in front if it is weak. The elements must be exact. */
#define EXPECT(result, type, ...)                                                                            \
    SCOPED(expect_array(__FILE__, __LINE__, result, type, 0, DOUBLES(__VA_ARGS__)))
#define EXPECT_NEAR(result, type, ...)                                                                       \
    SCOPED(expect_array(__FILE__, __LINE__, result, type, 1e-14, DOUBLES(__VA_ARGS__)))
#define EXPECT_ALL(result, type, count, elements)                                                            \
    SCOPED(expect_array(__FILE__, __LINE__, result, type, 1e-14, count, elements))
#define EXPECT_TYPE(result, type) SCOPED(expect_array(__FILE__, __LINE__, result, type, 0, 0, NULL))
#define EXPECT_ERROR(result, status, fragment)                                                               \
    SCOPED(expect_error(__FILE__, __LINE__, result, status, fragment))

#define SCOPED(statement)                                                                                    \
    do {                                                                                                     \
        lw_scope expect_scope = lw_enter();                                                                  \
        statement;                                                                                           \
        lw_leave(expect_scope);                                                                              \
    } while (0)

static inline lw_value vector_of(lw_dtype dtype, int count, const double *elements) {
    return lw_cast(lw_array(LW_F64, LW_SHAPE(count), elements), dtype);
}

/* The float64 array 0, 1, 2, ... in some shape. */
static inline lw_value counting(lw_ints shape) {
    double elements[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++) elements[i] = i;
    return lw_array(LW_F64, shape, elements);
}

static inline const char *spelled_type(lw_value array) {
    static const char *const names[] = {"?",  "bool", "i8",  "i16", "i32", "i64",
                                        "u8", "u16",  "u32", "u64", "f32", "f64"};
    text out = {0};
    append(&out, "%s%s[", lw_is_weak(array) ? "~" : "", names[lw_dtype_of(array)]);
    for (int i = 0; i < lw_rank(array); i++)
        append(&out, "%s%lld", i ? "," : "", (long long)lw_extent(array, i));
    append(&out, "]");
    return text_string(&out);
}

static inline void expect_array(const char *file, int line, lw_value result, const char *type,
                                double tolerance, int count, const double *expected) {
    double found[MOST_ELEMENTS];
    if (!lw_ok(result) || (expected && !lw_read(result, LW_F64, found, (size_t)count))) {
        check_failed(file, line, "%s", lw_error());
        return;
    }
    if (strcmp(spelled_type(result), type) != 0)
        check_failed(file, line, "%s is not %s", spelled_type(result), type);
    for (int i = 0; i < count; i++) {
        check_near(file, line, found[i], expected[i], tolerance);
        if (tolerance == 0 && expected[i] == 0 && !signbit(found[i]) != !signbit(expected[i]))
            check_failed(file, line, "element %d is a zero of the wrong sign", i);
    }
}

static inline void expect_error(const char *file, int line, lw_value result, lw_status status,
                                const char *fragment) {
    if (lw_ok(result) || lw_error_status() != status || !strstr(lw_error(), fragment))
        check_failed(file, line, "expected \"%s\", found status %d: %s", fragment, (int)lw_error_status(),
                     lw_ok(result) ? "no error" : lw_error());
}

#endif

/* Running kernels in the interpreter, for the tests of the kernel layer and of the interpreter itself. */
#ifndef LW_TESTS_INTERPRETING_H
#define LW_TESTS_INTERPRETING_H

#include "backend/interp/interpreter.h"
#include "kernel/builder.h"

int in_port(kbuilder *b, lw_dtype dtype, int64_t stride);
int out_port(kbuilder *b, lw_dtype dtype, int64_t stride);
kvalue load_at(kbuilder *b, int port_index, int64_t index);
void store_at(kbuilder *b, int port_index, int64_t index, kvalue v);
int count_of_op(const kernel *k, kernel_op op);

/* The targets that this CPU runs and that differ in the interpreter; NULL after the last. */
const target *interpreter_target(int index);

/* Runs with scratch that is full of garbage, and checks that nothing is written past its end. */
void interpret_range(const interpreter *code, void *const *ports, const int64_t *parameters, int64_t begin,
                     int64_t end);
void interpret(const kernel *k, void *const *ports, int64_t lanes);

/* Elements that end, or start, against a page that cannot be touched. They last until the test ends. */
void *before_guard_page(lw_dtype dtype, int64_t count);
void *after_guard_page(lw_dtype dtype, int64_t count);

#endif

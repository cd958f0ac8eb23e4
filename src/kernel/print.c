/* Kernels as text. A uniform value is named u7, and one that varies between lanes v7. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "kernel/passes.h"

static void print_port(text *out, int index, port p) {
    static const char *const roles[] = {"in", "out", "sum", "product", "min", "max"};
    append(out, "  port%d: %s %s", index, roles[p.role], dtypes[p.dtype].short_name);
    if (p.stride_parameter >= 0)
        append(out, ", stride parameter %d", p.stride_parameter);
    else if (p.role == PORT_IN || p.role == PORT_OUT)
        append(out, ", stride %" PRId64, p.stride);
    append(out, "\n");
}

static void print_value(text *out, const instruction *code, kvalue v) {
    if (code[v].op == K_CONSTANT)
        append(out, "%s", scalar_text(code[v].dtype, code[v].immediate));
    else
        append(out, "%c%d", code[v].uniform ? 'u' : 'v', v);
}

static void print_op(text *out, kernel_op op) {
    for (const char *letter = kernel_ops[op].name; *letter; letter++) append(out, "%c", tolower(*letter));
}

static void print_immediate(text *out, const instruction *in) {
    if (in->op == K_LOAD || in->op == K_PREFETCH || in->op == K_FILL || writes_port(in->op))
        append(out, " port%" PRIu64, in->immediate);
    if (in->op == K_PARAMETER || in->op == K_ARGUMENT) append(out, " %" PRIu64, in->immediate);
    if (in->op == K_RARE) append(out, " routine%" PRIu64, in->immediate);
    if ((in->op == K_READ || in->op == K_WRITE) && in->immediate)
        append(out, " stride %" PRId64, (int64_t)in->immediate);
    if (in->op == K_TOTAL) append(out, " by "), print_op(out, (kernel_op)in->immediate);
    if (in->op == K_ARRAY) append(out, " [%" PRIu64 "] at %" PRId64, in->immediate, in->offset);
}

/* Constants are shown where they are used. */
static void print_instructions(text *out, const instruction *code, int count) {
    for (kvalue v = 0, depth = 1; v < count; v++) {
        const instruction *in = &code[v];
        if (in->op == K_CONSTANT) continue;
        depth -= in->op == K_END;
        append(out, "%*s", 2 * depth, "");
        depth += opens_block(in->op);
        if (!writes_port(in->op) && !writes_storage(in->op) && (!is_control(in->op) || opens_block(in->op))) {
            print_value(out, code, v);
            append(out, ": %s = ", dtypes[in->dtype].short_name);
        }
        print_op(out, in->op);
        print_immediate(out, in);
        EACH_OPERAND (j, in) {
            append(out, " ");
            print_value(out, code, in->operands[j]);
        }
        append(out, "\n");
    }
}

const char *kernel_text(const kernel *k) {
    text out = {0};
    append(&out, "%skernel: cost %" PRId64 ", scratch %" PRId64 "\n",
           k->single    ? "single "
           : k->by_rows ? "row "
                        : "",
           k->cost, k->scratch_bytes);
    for (int i = 0; i < k->port_count; i++) print_port(&out, i, k->ports[i]);
    print_instructions(&out, k->instructions, k->count);
    for (int i = 0; i < k->routine_count; i++) {
        append(&out, "routine%d:\n", i);
        print_instructions(&out, k->routines[i].instructions, k->routines[i].count);
        append(&out, "  return ");
        print_value(&out, k->routines[i].instructions, k->routines[i].result);
        append(&out, "\n");
    }
    return text_string(&out);
}

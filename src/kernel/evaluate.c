/* The meaning of instructions and routines, one element at a time. */
#include "kernel/arithmetic.h"

scalar evaluate_op(kernel_op op, lw_dtype dtype, lw_dtype operand_dtype, const scalar *operands) {
    int count = kernel_ops[op].operand_count;
    scalar x = operands[0], y = count > 1 ? operands[1] : 0, z = count > 2 ? operands[2] : 0;
    if (op == K_SELECT) return x ? y : z;
    if (op == K_CAST) return scalar_cast(dtype, operand_dtype, x);
    if (op == K_BITCAST) return x;
    if (operand_dtype == LW_F32) return float32_arithmetic(op, x, y, z);
    if (operand_dtype == LW_F64) return float64_arithmetic(op, x, y, z);
    unsigned width = operand_dtype == LW_BOOL ? 1 : 8 * (unsigned)dtype_size(operand_dtype);
    return integer_arithmetic(op, width, dtype_is(operand_dtype, KIND_SIGNED), x, y);
}

scalar evaluate_routine(const routine *r, scalar x, scalar y) {
    scalar values[LONGEST_ROUTINE];
    for (int i = 0; i < r->count; i++) {
        const instruction *in = &r->instructions[i];
        if (!is_arithmetic(in->op)) {
            values[i] = in->op != K_ARGUMENT ? in->immediate : in->immediate ? y : x;
            continue;
        }
        int count = kernel_ops[in->op].operand_count;
        scalar operands[MAX_OPERANDS] = {0};
        for (int j = 0; j < count; j++) operands[j] = values[in->operands[j]];
        values[i] = evaluate_op(in->op, in->dtype, r->instructions[in->operands[count - 1]].dtype, operands);
    }
    return values[r->result];
}

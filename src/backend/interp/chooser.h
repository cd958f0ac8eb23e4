/* Choosing steps walks backwards and skips what no chosen step has asked for, so a step absorbs an
 * instruction just by using that one's operands. Each function therefore adds its last step first. */
#ifndef LW_BACKEND_INTERP_CHOOSER_H
#define LW_BACKEND_INTERP_CHOOSER_H

#include "backend/interp/decode.h"

/* How far an instruction may move down to join its one user. Its operands live that much longer. */
enum { FARTHEST_MOVE = 16 };

typedef struct chooser {
    decoding *d;
    const vector_steps *table;
    const instruction *code;
    kvalue *sources;   /* the instruction whose bits each one has: itself, unless it only renames them */
    kvalue *stretches; /* the latest instruction of control */
    int *use_counts;
    bool *wanted;
    kvalue first_port, zero;
} chooser;

static inline int register_size(lw_dtype dtype) {
    return dtype == LW_BOOL ? (int)sizeof(uint32_t) : dtype_size(dtype);
}

static inline lw_dtype word_for(lw_dtype dtype) { return dtype_with(KIND_UNSIGNED, register_size(dtype)); }

static inline kvalue new_value(chooser *c, int cell_index, int size) {
    PUSH(scratch(), &c->d->values, (step_value){cell_index, size, NO_VALUE});
    return c->d->values.count - 1;
}

static inline kvalue new_register(chooser *c, lw_dtype dtype) {
    return new_value(c, -1, register_size(dtype));
}

static inline int constant_cell(chooser *c, scalar bits) {
    PUSH(scratch(), &c->d->constants, (cell){bits});
    return 2 * c->d->k->port_count + c->d->constants.count - 1;
}

static inline kvalue new_constant(chooser *c, scalar bits) { return new_value(c, constant_cell(c, bits), 0); }

static inline bool is_uniform(const chooser *c, kvalue v) { return c->d->by_lane || c->code[v].uniform; }

static inline kvalue use(chooser *c, kvalue v) {
    c->wanted[c->sources[v]] = true;
    return c->sources[v];
}

/* The pointer lasts until the next step is added. */
static inline chosen_step *add(chooser *c, step s) {
    PUSH(scratch(), &c->d->steps, (chosen_step){s, EFFECT_NONE, NO_VALUE});
    return &c->d->steps.items[c->d->steps.count - 1];
}

static inline step step_of(step_function *run, lw_dtype dtype, kvalue result, kvalue x) {
    return (step){
        run, result, {x, NO_VALUE, NO_VALUE, NO_VALUE}, .dtype = dtype, .size = register_size(dtype)};
}

static inline void mark(chooser *c, int index, step_effect effect, kvalue storage) {
    c->d->steps.items[index].effect = effect;
    c->d->steps.items[index].storage = storage;
}

static inline step step_like(const instruction *in, step_function *run, kvalue result) {
    step s = step_of(run, in->dtype, result, NO_VALUE);
    for (int j = 0; j < MAX_OPERANDS; j++) s.operands[j] = in->operands[j];
    s.op = in->op;
    s.detail = (int64_t)in->immediate;
    return s;
}

static inline step_function *cast_function(const chooser *c, lw_dtype to, lw_dtype from) {
    return c->table->cast[to][from] ? c->table->cast[to][from] : c->table->cast[word_for(to)][from];
}

/* Whether a value may be made where its user is, and so need not be kept. */
static inline bool can_join(const chooser *c, kvalue v, kvalue user) {
    return c->use_counts[v] == 1 && c->stretches[v] == c->stretches[user] && !is_uniform(c, v);
}

static inline step_function *const *forms_of(const chooser *c, int op, lw_dtype dtype) {
    step_function *const *forms = c->table->arithmetic[op][dtype];
    return forms[0] ? forms : c->table->arithmetic[op][word_for(dtype)];
}

void choose_copy(chooser *c, kvalue result, kvalue v);

/* The step's operands are instructions. Those that the form takes as tiles are broadcast if need be. */
void add_with_lanes(chooser *c, step s, int count, int form);

/* The first step that this adds is the one that gives the result. */
void choose_arithmetic(chooser *c, kvalue v, kvalue result);

#endif

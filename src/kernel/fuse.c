/* Fusing: forms fma from products and sums, and puts a sign back into a constant factor.
 *
 * A product is fused into all of its uses or none, so no two uses see it rounded differently, and a sum takes
 * only one. So a * b - a * b is 0. */
#include "kernel/passes.h"

typedef struct usage {
    int count;       /* of uses; those of a product include the uses of its negation */
    bool rounded;    /* some use cannot absorb it */
    bool dropped;    /* its users do its work */
    int first_use;   /* each use by a sum is 2 * sum + side; chained, and ending with -1 */
    int next_use[2]; /* of a sum */
    int fused_side;  /* of a sum, or -1 */
    kvalue new_place;
} usage;

typedef struct fuser {
    listing code, fused;
    usage *usages;
} fuser;

/* The fusable product that a value is, or is the negation of; else NO_VALUE. */
static kvalue product_in(listing code, kvalue v) {
    if (code.items[v].op == K_NEG) v = code.items[v].operands[0];
    return code.items[v].op == K_MUL && code.items[v].immediate ? v : NO_VALUE;
}

/* A product that is made less often than its sum is cheaper apart. */
static void find_uses(fuser *f) {
    const kvalue *blocks = enclosing_blocks(f->code);
    for (kvalue v = 0; v < f->code.count; v++) {
        const instruction *in = &f->code.items[v];
        f->usages[v] = (usage){.first_use = -1, .fused_side = -1};
        EACH_OPERAND (j, in) {
            kvalue product = product_in(f->code, in->operands[j]);
            if (product == NO_VALUE || (in->op == K_NEG && product == in->operands[0])) continue;
            usage *u = &f->usages[product];
            u->count++;
            if (product != in->operands[j]) f->usages[in->operands[j]].count++;
            if ((in->op != K_ADD && in->op != K_SUB) || product_in(f->code, in->operands[1 - j]) == product ||
                blocks[v] != blocks[product] || in->uniform != f->code.items[product].uniform) {
                u->rounded = true;
                continue;
            }
            f->usages[v].next_use[j] = u->first_use;
            u->first_use = 2 * v + j;
        }
    }
}

static void claim_sums(usage *usages, kvalue product) {
    for (int use = usages[product].first_use; use >= 0; use = usages[use / 2].next_use[use % 2])
        if (usages[use / 2].fused_side >= 0) return;
    for (int use = usages[product].first_use; use >= 0; use = usages[use / 2].next_use[use % 2])
        usages[use / 2].fused_side = use % 2;
    usages[product].dropped = true;
}

/* Each product saves one instruction however many sums it claims, so those with one use choose first. */
static void choose_products(fuser *f) {
    for (int shared = 0; shared < 2; shared++)
        for (kvalue v = f->code.count - 1; v >= 0; v--) {
            const usage *u = &f->usages[v];
            if (u->first_use >= 0 && !u->rounded && (u->count > 1) == shared) claim_sums(f->usages, v);
        }
}

/* Whether a value is -(x * constant), and nothing else wants the product. */
static bool is_lone_negation(const fuser *f, kvalue v) {
    kvalue product = product_in(f->code, v);
    return product != NO_VALUE && product != v && f->usages[product].count == f->usages[v].count &&
           f->usages[v].count && f->code.items[f->code.items[product].operands[1]].op == K_CONSTANT;
}

static kvalue put(fuser *f, instruction in) {
    f->fused.items[f->fused.count] = in;
    return f->fused.count++;
}

/* Each fma has negations of its own, which every back end folds into it. */
static kvalue negated(fuser *f, kvalue v) {
    instruction in = f->fused.items[v], negation = make_instruction(K_NEG, in.dtype, v, NO_VALUE, NO_VALUE);
    if (in.op == K_NEG) return in.operands[0];
    negation.uniform = in.uniform;
    in.immediate ^= sign_bit(in.dtype);
    return put(f, in.op == K_CONSTANT ? in : negation);
}

static instruction renumbered(const fuser *f, kvalue v) {
    instruction in = f->code.items[v];
    EACH_OPERAND (j, &in) in.operands[j] = f->usages[in.operands[j]].new_place;
    return in;
}

static instruction fused_sum(fuser *f, kvalue v) {
    const instruction *sum = &f->code.items[v];
    int side = f->usages[v].fused_side;
    kvalue product = product_in(f->code, sum->operands[side]);
    kvalue addend = f->usages[sum->operands[1 - side]].new_place;
    instruction fma = renumbered(f, product);
    if ((product != sum->operands[side]) != (sum->op == K_SUB && side == 1)) {
        int factor = f->fused.items[fma.operands[0]].uniform && !fma.uniform;
        fma.operands[factor] = negated(f, fma.operands[factor]);
    }
    fma.op = K_FMA;
    fma.immediate = 0;
    fma.operands[2] = sum->op == K_SUB && side == 0 ? negated(f, addend) : addend;
    return fma;
}

static instruction rewritten(fuser *f, kvalue v) {
    if (f->usages[v].fused_side >= 0) return fused_sum(f, v);
    if (!is_lone_negation(f, v)) return renumbered(f, v);
    instruction product = renumbered(f, f->code.items[v].operands[0]);
    product.operands[1] = negated(f, product.operands[1]);
    return product;
}

listing fuse_products(listing code, bool has_fma) {
    fuser f = {.code = code, .usages = NEW(scratch(), usage, code.count)};
    find_uses(&f);
    if (has_fma) choose_products(&f);
    int most = code.count;
    for (kvalue v = 0; v < code.count; v++) {
        kvalue product = product_in(code, v);
        if (product != NO_VALUE) f.usages[v].dropped = f.usages[product].dropped;
        most += 2 * (f.usages[v].fused_side >= 0) + (code.items[v].op == K_NEG);
    }
    f.fused.items = NEW(scratch(), instruction, most);
    for (kvalue v = 0; v < code.count; v++)
        if (!f.usages[v].dropped) f.usages[v].new_place = put(&f, rewritten(&f, v));
    return f.fused;
}

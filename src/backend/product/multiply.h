/* Making one block of a product's result, on one thread. */
#ifndef LW_BACKEND_PRODUCT_MULTIPLY_H
#define LW_BACKEND_PRODUCT_MULTIPLY_H

#include "backend/product/method.h"

/* A range of each side, which starts at a panel, and of the depth, which starts at a block. Strides count
 * bytes. */
typedef struct product_block {
    const char *operands[2]; /* their first elements */
    const char *packed[2];   /* the whole of a side that was packed beforehand, or NULL */
    int64_t first[2], count[2];
    int64_t depth_begin, depth_end;
    char *result; /* the block's first element */
    int64_t result_strides[2];
    bool adds;
    /* Asked between blocks of the depth, with the cycles since it was last asked. True abandons the block. */
    bool (*poll)(void *context, double cycles);
    void *poll_context;
} product_block;

/* The room for blocks of up to these counts, whose results have these strides. */
size_t multiply_room(const product_method *m, const int64_t *count, const bool *packed_beforehand,
                     const int64_t *result_strides);

/* `room` is aligned to CACHE_LINE. */
void multiply_block(const product_method *m, const product_block *block, char *room);

/* A side that many blocks read is packed beforehand, in pieces that any threads may make. */
size_t packed_side_bytes(const product_method *m, int side);
int64_t packed_side_pieces(const product_method *m, int side);
void pack_side_piece(const product_method *m, int side, int64_t piece, const char *operand, char *packed);

/* Numbers of either real dtype, a stride of bytes apart. */
typedef struct real_row {
    lw_dtype dtype;
    char *first;
    int64_t stride;
} real_row;

/* Stores or adds, rounding once. */
void move_reals(real_row to, real_row from, int64_t count, bool adds);

#endif

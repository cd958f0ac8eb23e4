/* How a product is made: which routines, which side fills the lanes, and what is packed. */
#ifndef LW_BACKEND_PRODUCT_METHOD_H
#define LW_BACKEND_PRODUCT_METHOD_H

#include "backend/product/routines.h"

/* An operand: the rows of the first, or the columns of the second. Strides count bytes. */
typedef struct product_side {
    int64_t count, stride, depth_stride;
    int64_t result_stride;
    int width; /* of a panel */
    bool packed;
    int64_t ahead;       /* see panels */
    int64_t panel_bytes; /* once packed */
} product_side;

/* It depends on the shapes and strides alone, and it fixes the order of every sum. */
typedef struct product_method {
    const product_routines *routines;
    product_side sides[2];
    int right;          /* which side is the routines' right. With 0 they make the transposed result. */
    grid_routine *dots; /* or NULL, for tiles */
    int64_t depth, depth_block;
    int64_t kept;       /* how much of the side that stays fits the second cache, in whole panels */
    int items_together; /* of a batch, which fit the first cache */
    double cycles;      /* about how long one product takes */
} product_method;

/* One side stays in cache while this one passes through. */
static inline int passing_side(const product_method *m) { return m->dots ? m->right : !m->right; }

/* `sides` give the counts, which are not zero, and the strides. */
product_method product_method_for(const product_routines *routines, const product_side *sides, int64_t depth);

#endif

/* A contraction seen as a batch of matrix products: which of its axes merge into rows, columns and depth, and
 * how arrays lie along those. */
#ifndef LW_COMPILE_CONTRACTION_H
#define LW_COMPILE_CONTRACTION_H

#include "compile/statement.h"
#include "kernel/product.h"

/* A product_view whose sizes may be symbolic. */
typedef struct layout {
    expr offset, strides[PRODUCT_AXES];
} layout;

/* For each axis of a statement: the product's axis that it is part of, and how far along that one a step
 * goes. */
typedef struct axis_map {
    product_axis axes[MAX_DEPTH];
    expr steps[MAX_DEPTH];
} axis_map;

typedef struct contraction {
    expr extents[PRODUCT_AXES];
    axis_map map;
} contraction;

/* Whether it sums the products of two arrays of floats. */
bool is_contraction(const statement *s);

/* What an axis of a contraction would be: rows, columns, depth, or PRODUCT_INNER for the batch. */
product_axis role_of_axis(const statement *s, int axis);

/* False if the strides let too few axes merge. */
bool as_product(const statements *all, const statement *s, contraction *found);

/* The operands that must be copied into another order before it is one, with a bit for each. */
enum { NO_COPIES_SUFFICE = -1 };
int copies_needed(const statements *all, const statement *s);

/* Adds those copies, for each contraction whose `product` is set. */
void insert_copies(statements *all);

/* Maps a statement's axes so that an array which it reads by these strides lies as `wanted`. False unless
 * that pairs its elements one to one with those of the product's result. */
bool map_axes(const statement *s, const expr *strides, const expr *extents, const layout *wanted,
              axis_map *map);

/* The strides, in scratch(), by which a statement goes through an operand; or its own result, for NULL. */
const expr *strides_of(const statements *all, const statement *s, const access *a);

/* How that array lies along the product's axes. False if it breaks one of them apart. */
bool find_layout(const statements *all, const statement *s, const access *a, const axis_map *map,
                 layout *found);

bool layouts_same(const layout *a, const layout *b);

#endif

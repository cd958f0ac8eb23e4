/* The routines of products, written once over a dtype and a vector width. Whoever includes this defines:
 *
 *   ROUTINES      the name of the table to make
 *   REAL_BYTES    4 or 8
 *   VECTOR_BYTES  16, 32 or 64
 *   MOST_SUMS     the registers that a tile may fill: 12, 20 or 24
 *   CACHE_BYTES   see product_routines
 *   TARGET        the attribute of each function
 *
 * and FUSED, LOAD_PART and STORE_PART where the instruction set has them. */
#include "backend/product/vectors.h"

#include "backend/product/dots.h"
#include "backend/product/packing.h"
#include "backend/product/tiles.h"

const product_routines ROUTINES = {REAL_DTYPE,  REAL_BYTES,  LANES,
                                   CACHE_BYTES, pack,        {TILE_SHAPES(LIST_TILES)},
                                   dots,        paired_dots, lone_dots};

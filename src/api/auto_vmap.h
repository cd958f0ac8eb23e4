/* What jit needs to know of a vmap or an auto_vmap, to leave the batch's size symbolic. */
#ifndef LW_API_AUTO_VMAP_H
#define LW_API_AUTO_VMAP_H

#include "api/function.h"

/* Whether a function is one of those, and takes the batch's size from its arguments. */
bool maps_any_size(const function *f);

/* For each leaf of a call to such a function, the axes that may have any size. It fails as the call would, if
 * the arguments do not fit its options or one another. */
const axis_set *mapped_axes(const function *f, const call *c);

#endif

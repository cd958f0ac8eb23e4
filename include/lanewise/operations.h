/* Operations on arrays. */
#ifndef LANEWISE_OPERATIONS_H
#define LANEWISE_OPERATIONS_H

#include "arrays.h"

#endif

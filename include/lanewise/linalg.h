/* Linear algebra. */
#ifndef LANEWISE_LINALG_H
#define LANEWISE_LINALG_H

#include "types.h"

#endif

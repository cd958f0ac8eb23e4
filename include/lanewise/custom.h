/* Derivative rules of the user's own. */
#ifndef LANEWISE_CUSTOM_H
#define LANEWISE_CUSTOM_H

#include "types.h"

#endif

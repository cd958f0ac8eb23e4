/* Loops and branches. */
#ifndef LANEWISE_CONTROL_H
#define LANEWISE_CONTROL_H

#include "types.h"

#endif

/* lanewise: write a function for one sample; batch, differentiate and compile it.
 *
 * This header is the whole public interface. Every macro in it stands over an exported function. */
#ifndef LANEWISE_H
#define LANEWISE_H

#include "lanewise/arrays.h"
#include "lanewise/auto_vmap.h"
#include "lanewise/control.h"
#include "lanewise/custom.h"
#include "lanewise/expr.h"
#include "lanewise/foreach.h"
#include "lanewise/functions.h"
#include "lanewise/linalg.h"
#include "lanewise/macros.h"
#include "lanewise/operation_macros.h"
#include "lanewise/operations.h"
#include "lanewise/operators.h"
#include "lanewise/prepared.h"
#include "lanewise/scopes.h"
#include "lanewise/settings.h"
#include "lanewise/sizes.h"
#include "lanewise/special.h"
#include "lanewise/testing.h"
#include "lanewise/trees.h"
#include "lanewise/types.h"

#endif

/* Recomputing: cheap work that a later pass over a long axis needs is done again there, and is not stored. */
#ifndef LW_COMPILE_RECOMPUTE_H
#define LW_COMPILE_RECOMPUTE_H

#include "compile/statement.h"

/* Gives later passes copies of such statements, and marks both as `repeated`. Products must have been chosen,
 * and not yet formed. */
void recompute_cheap_work(statements *all);

#endif

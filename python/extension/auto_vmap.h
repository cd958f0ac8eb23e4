/* What the files behind lanewise.auto_vmap share. lanewise/_auto_vmap.py says how they fit together. */
#ifndef LW_PYTHON_AUTO_VMAP_H
#define LW_PYTHON_AUTO_VMAP_H

#include "core.h"

/* References to the inputs of a call, which are on the stack when they are few. */
typedef struct inputs {
    Py_ssize_t count;
    PyObject **items;
    PyObject *few[8];
} inputs;

/* Whether a Guard holds for the object. If so, `found` has the inputs that it picked out, until they are
 * released. If not, an exception is set only if one interrupted it, as Ctrl-C does. It may run the user's
 * code (guard.c). */
bool guard_holds(PyObject *guard, PyObject *object, inputs *found);
void release_inputs(inputs *found);

/* Calls a Mapper if that needs no trace. NULL, with no exception set, if it needs one or
 * refuses the inputs (mapper.c). */
PyObject *repeat_mapper(PyObject *mapper, const inputs *given);

/* Each adds its part to the module, and gives -1 on failure. */
int add_guard(PyObject *module);
int add_mapper(PyObject *module);
int add_dispatcher(PyObject *module);

#endif

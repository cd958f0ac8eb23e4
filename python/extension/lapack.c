/* Lends the library SciPy's LAPACK and BLAS, which SciPy publishes as capsules for Cython. */
#include "core.h"

#include <string.h>

/* A capsule's name is the routine's signature, which shows the width of its integers. */
static void *routine_in(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *capsules = module ? PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    PyObject *capsule = capsules ? PyMapping_GetItemString(capsules, name) : NULL;
    const char *signature = capsule ? PyCapsule_GetName(capsule) : NULL;
    void *routine =
        signature && strstr(signature, ", int *") ? PyCapsule_GetPointer(capsule, signature) : NULL;
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    PyErr_Clear();
    Py_XDECREF(capsule);
    Py_XDECREF(capsules);
    Py_XDECREF(module);
    return routine;
}

/* The library's own products are about as fast as SciPy's, so they would never repay the import. */
static bool is_worth_importing(const char *name) {
    return !strstr(name, "gemm") || PyDict_GetItemString(PyImport_GetModuleDict(), "scipy.linalg");
}

void *find_scipy_routine(const char *name) {
    if (!Py_IsInitialized()) return NULL;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *kind, *failure, *traceback;
    PyErr_Fetch(&kind, &failure, &traceback);
    void *routine = NULL;
    if (is_worth_importing(name)) {
        routine = routine_in("scipy.linalg.cython_lapack", name);
        if (!routine) routine = routine_in("scipy.linalg.cython_blas", name);
    }
    PyErr_Restore(kind, failure, traceback);
    PyGILState_Release(state);
    return routine;
}

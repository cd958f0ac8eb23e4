/* PyTorch's tensors. Whoever has one has imported PyTorch, so it is found among the modules already loaded.
 */
#include "core.h"

static struct { PyObject *module, *tensor_type, *numpy_name; } torch;

static bool find_torch(void) {
    if (torch.tensor_type) return true;
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    PyObject *type = module ? get_attribute(module, "Tensor") : NULL;
    if (type && PyType_Check(type) && (torch.numpy_name = PyUnicode_InternFromString("numpy"))) {
        torch.module = Py_NewRef(module);
        torch.tensor_type = Py_NewRef(type);
    }
    Py_XDECREF(type);
    PyErr_Clear();
    return torch.tensor_type;
}

bool is_tensor(PyObject *object) {
    return find_torch() && PyObject_TypeCheck(object, (PyTypeObject *)torch.tensor_type);
}

/* Takes the reference. */
static bool is_true(PyObject *answer) {
    Py_XDECREF(answer);
    PyErr_Clear();
    return answer == Py_True;
}

/* PyTorch's own advice, to detach the tensor, would hide a write from autograd. */
static void explain_refusal(PyObject *tensor, const char *operation) {
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    PyObject *dtype = get_attribute(tensor, "dtype");
    if (dtype && is_true(get_attribute(tensor, "requires_grad")) &&
        is_true(PyObject_CallMethod(torch.module, "is_grad_enabled", NULL)))
        PyErr_Format(PyExc_RuntimeError,
                     "%s: a tensor requires grad, and autograd cannot follow lanewise; call it under "
                     "torch.no_grad()",
                     operation);
    else if (dtype)
        PyErr_Format(PyExc_TypeError,
                     "%s: a tensor of %S is not supported; use a dense CPU tensor of bool, an integer dtype, "
                     "float32 or float64 (%S)",
                     operation, dtype, reason ? reason : Py_None);
    Py_XDECREF(dtype);
    Py_XDECREF(type);
    Py_XDECREF(reason);
    Py_XDECREF(traceback);
}

PyObject *tensor_memory(PyObject *tensor, const char *operation) {
    PyObject *array = PyObject_CallMethodObjArgs(tensor, torch.numpy_name, NULL);
    if (!array && (PyErr_ExceptionMatches(PyExc_RuntimeError) || PyErr_ExceptionMatches(PyExc_TypeError)))
        explain_refusal(tensor, operation);
    return array;
}

static PyObject *written_tensors(const loan *first) {
    PyObject *tensors = PyList_New(0);
    for (const loan *taken = first; tensors && taken; taken = taken->next)
        if (taken->tensor && taken->written && PyList_Append(tensors, taken->tensor) < 0) Py_CLEAR(tensors);
    return tensors;
}

/* In older versions of PyTorch it takes one tensor at a time. */
static void increment_versions(PyObject *increment, PyObject *tensors) {
    Py_XDECREF(PyObject_CallFunctionObjArgs(increment, tensors, NULL));
    if (!PyErr_Occurred() || !PyErr_ExceptionMatches(PyExc_TypeError)) return;
    PyErr_Clear();
    for (Py_ssize_t i = 0; i < PyList_Size(tensors) && !PyErr_Occurred(); i++)
        Py_XDECREF(PyObject_CallFunctionObjArgs(increment, PyList_GetItem(tensors, i), NULL));
}

void raise_versions(const loan *first) {
    while (first && !(first->tensor && first->written)) first = first->next;
    if (!first) return;
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyObject *tensors = written_tensors(first), *increment = tensors ? Py_NewRef(torch.module) : NULL;
    static const char *const path[] = {"autograd", "graph", "increment_version"};
    for (size_t i = 0; increment && i < sizeof path / sizeof *path; i++) {
        PyObject *inner = get_attribute(increment, path[i]);
        Py_DECREF(increment);
        increment = inner;
    }
    if (increment) increment_versions(increment, tensors);
    Py_XDECREF(increment);
    Py_XDECREF(tensors);
    if (type) PyErr_Restore(type, exception, traceback);
}

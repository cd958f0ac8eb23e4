/* PyTorch's tensors. Whoever has one has imported PyTorch, so it is found among the modules already loaded.
 */
#include "core.h"

/* What this file needs of version 1 of DLPack's ABI. */
enum { DLPACK_MAJOR = 1, DLPACK_CPU = 1, DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2, DLPACK_BOOL = 6 };

typedef struct dlpack_tensor {
    char *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* in elements */
    uint64_t byte_offset;
} dlpack_tensor;

typedef struct dlpack_exchange {
    uint32_t major, minor;
    const void *earlier_version;
    void (*others[3])(void);
    int (*describe)(void *object, dlpack_tensor *found);
} dlpack_exchange;

static struct {
    PyObject *module, *tensor_type, *parameter_type;
    PyObject *requires_grad, *is_neg, *is_grad_enabled; /* a name, and two functions */
    const dlpack_exchange *exchange;                    /* NULL in older versions */
} torch;

/* A new reference to the attribute of an attribute. */
static PyObject *find_in(PyObject *object, const char *outer, const char *inner) {
    PyObject *between = object ? get_attribute(object, outer) : NULL;
    PyObject *found = between ? get_attribute(between, inner) : NULL;
    Py_XDECREF(between);
    return found;
}

static const dlpack_exchange *find_exchange(PyObject *module) {
    PyObject *capsule = find_in(module, "Tensor", "__dlpack_c_exchange_api__");
    const dlpack_exchange *found = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    return found && found->major == DLPACK_MAJOR && found->describe ? found : NULL;
}

static bool find_torch(void) {
    if (torch.module) return true;
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (module && (torch.parameter_type = find_in(module, "nn", "Parameter")) &&
        (torch.is_neg = find_in(module, "Tensor", "is_neg")) &&
        (torch.is_grad_enabled = get_attribute(module, "is_grad_enabled")) &&
        (torch.requires_grad = PyUnicode_InternFromString("requires_grad")) &&
        (torch.tensor_type = get_attribute(module, "Tensor")) && PyType_Check(torch.tensor_type)) {
        torch.exchange = find_exchange(module);
        torch.module = Py_NewRef(module);
    }
    PyErr_Clear();
    return torch.module;
}

bool is_tensor(PyObject *object) {
    return find_torch() && PyObject_TypeCheck(object, (PyTypeObject *)torch.tensor_type);
}

bool is_plain_tensor(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    return torch.module && (type == torch.tensor_type || type == torch.parameter_type);
}

/* Takes the reference. */
static bool is_false(PyObject *answer) {
    Py_XDECREF(answer);
    if (!answer) PyErr_Clear();
    return answer == Py_False;
}

static bool is_watched(PyObject *tensor) {
    return !is_false(PyObject_GetAttr(tensor, torch.requires_grad)) &&
           !is_false(PyObject_CallNoArgs(torch.is_grad_enabled));
}

static lw_dtype dtype_of_tensor(const dlpack_tensor *found) {
    static const struct {
        uint8_t code;
        lw_dtype first, last;
    } kinds[] = {{DLPACK_FLOAT, LW_F32, LW_F64},
                 {DLPACK_INT, LW_I8, LW_I64},
                 {DLPACK_UINT, LW_U8, LW_U64},
                 {DLPACK_BOOL, LW_BOOL, LW_BOOL}};
    for (size_t i = 0; found->lanes == 1 && i < sizeof kinds / sizeof *kinds; i++)
        for (lw_dtype dtype = kinds[i].first; kinds[i].code == found->code && dtype <= kinds[i].last; dtype++)
            if (8 * lw_dtype_size(dtype) == found->bits) return dtype;
    return LW_DEFAULT;
}

lw_value borrow_tensor(PyObject *tensor) {
    dlpack_tensor found = {0};
    if (!torch.exchange || !is_plain_tensor(tensor) || is_watched(tensor) ||
        !is_false(PyObject_CallFunctionObjArgs(torch.is_neg, tensor, NULL)) ||
        torch.exchange->describe(tensor, &found))
        return PyErr_Clear(), (lw_value){0};
    lw_dtype dtype = dtype_of_tensor(&found);
    if (!dtype || !found.data || found.device_type != DLPACK_CPU || found.rank > LW_MAX_RANK)
        return (lw_value){0};
    loan *taken = new_loan();
    if (!taken) return poison();
    taken->tensor = Py_NewRef(tensor);
    int64_t strides[LW_MAX_RANK];
    for (int axis = 0; found.strides && axis < found.rank; axis++)
        strides[axis] = found.strides[axis] * (found.bits / 8);
    return taken->value =
               lw_share(dtype, ((lw_ints){found.rank, found.shape}), found.data + found.byte_offset,
                        .strides = found.strides ? strides : NULL, .written = &taken->written);
}

bool hold_storage(loan *first) {
    for (loan *taken = first; taken; taken = taken->next)
        if (taken->tensor && !taken->storage &&
            !(taken->storage = PyObject_CallMethod(taken->tensor, "untyped_storage", NULL)))
            return false;
    return true;
}

/* PyTorch's own advice, to detach the tensor, would hide a write from autograd. */
static void explain_refusal(PyObject *tensor, const char *operation) {
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    PyObject *dtype = get_attribute(tensor, "dtype");
    if (dtype && is_watched(tensor))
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
    PyObject *array = PyObject_CallMethod(tensor, "numpy", NULL);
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
    PyObject *tensors = written_tensors(first),
             *autograd = tensors ? get_attribute(torch.module, "autograd") : NULL;
    PyObject *increment = find_in(autograd, "graph", "increment_version");
    Py_XDECREF(autograd);
    if (increment) increment_versions(increment, tensors);
    Py_XDECREF(increment);
    Py_XDECREF(tensors);
    if (type) PyErr_Restore(type, exception, traceback);
}

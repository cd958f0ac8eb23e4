/* The type Guard: a tree of checks on Python objects, made once by lanewise/_watch.py and run at each call.
 *
 * A check is given as (test, operand, checks). It never calls an object's own __eq__ or __hash__. */
#include "auto_vmap.h"

#include <string.h>

enum { MAX_DEPTH = 1000 };

typedef struct check check;

/* False also on an exception, which is left set. */
typedef bool test(const check *c, PyObject *object, inputs *found);

struct check {
    test *holds;
    PyObject *operand; /* the guard's list keeps it */
    void *address;     /* an operand that is an int, as a pointer; or an array's elements */
    lw_value original; /* the array that the operand is a copy of; it may have ended since */
    Py_ssize_t count;
    check *checks;
};

typedef struct guard_object {
    PyObject ob_base;
    check root;
    PyObject *operands;
    Py_ssize_t input_count;
    bool revoked;
} guard_object;

/* Tests of the object itself */

static bool test_all(const check *c, PyObject *object, inputs *found) {
    for (Py_ssize_t i = 0; i < c->count; i++)
        if (!c->checks[i].holds(&c->checks[i], object, found)) return false;
    return true;
}

static uint64_t bits_of(PyObject *number) {
    double real = PyFloat_AsDouble(number);
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static bool test_same(const check *c, PyObject *object, inputs *found) {
    (void)found;
    if (object == c->operand) return true;
    if (Py_TYPE(object) != Py_TYPE(c->operand)) return false;
    if (PyFloat_CheckExact(object)) return bits_of(object) == bits_of(c->operand);
    return (PyLong_CheckExact(object) || PyUnicode_CheckExact(object) || PyBytes_CheckExact(object)) &&
           PyObject_RichCompareBool(object, c->operand, Py_EQ) > 0;
}

static bool test_address(const check *c, PyObject *object, inputs *found) {
    (void)found;
    return object == c->address;
}

static bool test_type(const check *c, PyObject *object, inputs *found) {
    (void)found;
    return (void *)Py_TYPE(object) == c->address;
}

static bool test_lacks(const check *c, PyObject *object, inputs *found) {
    (void)found;
    PyObject *attribute = PyObject_GetAttr(object, c->operand);
    Py_XDECREF(attribute);
    if (attribute || !PyErr_ExceptionMatches(PyExc_AttributeError)) return false;
    PyErr_Clear();
    return true;
}

static bool test_omits(const check *c, PyObject *dict, inputs *found) {
    (void)found;
    return PyDict_Contains(dict, c->operand) == 0;
}

/* `layout` is the shape and then the strides. */
static bool has_layout(const Py_buffer *view, PyObject *layout) {
    bool same = PyTuple_Size(layout) == 2 * (Py_ssize_t)view->ndim;
    for (int i = 0; same && i < view->ndim; i++)
        same = view->shape[i] == PyLong_AsSsize_t(PyTuple_GetItem(layout, i)) &&
               view->strides[i] == PyLong_AsSsize_t(PyTuple_GetItem(layout, view->ndim + i));
    return same;
}

static bool has_bytes(const Py_buffer *view, PyObject *bytes) {
    if (view->len != PyBytes_Size(bytes)) return false;
    if (view->len == 0) return true;
    if (PyBuffer_IsContiguous(view, 'A'))
        return !memcmp(view->buf, PyBytes_AsString(bytes), (size_t)view->len);
    char *packed = PyMem_Malloc((size_t)view->len);
    bool same = packed && PyBuffer_ToContiguous(packed, view, view->len, 'C') == 0 &&
                !memcmp(packed, PyBytes_AsString(bytes), (size_t)view->len);
    PyMem_Free(packed);
    return same;
}

static bool test_buffer(const check *c, PyObject *object, inputs *found) {
    (void)found;
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_STRIDES) < 0) return false;
    bool same =
        has_layout(&view, PyTuple_GetItem(c->operand, 0)) && has_bytes(&view, PyTuple_GetItem(c->operand, 1));
    PyBuffer_Release(&view);
    return same;
}

static bool same_arrays(lw_value a, lw_value b) {
    if (lw_is_traced(a) || lw_dtype_of(a) != lw_dtype_of(b) || lw_is_weak(a) != lw_is_weak(b)) return false;
    lw_ints shape = lw_shape(a), other = lw_shape(b);
    size_t bytes = lw_dtype_size(lw_dtype_of(a));
    if (shape.count != other.count) return false;
    for (int axis = 0; axis < shape.count; axis++) {
        if (shape.items[axis] != other.items[axis]) return false;
        bytes *= (size_t)shape.items[axis];
    }
    const void *left = lw_data(a), *right = lw_data(b);
    return left && right && (left == right || !memcmp(left, right, bytes));
}

/* The operand is a copy, which shares its elements with the original until that is written to. */
static bool test_array(const check *c, PyObject *object, inputs *found) {
    (void)found;
    if (!is_array(object)) return false;
    if (array_value(object).bits == c->original.bits && lw_data(c->original) == c->address) return true;
    call frame;
    begin(&frame);
    bool same = same_arrays(array_value(object), array_value(c->operand));
    return finish_void(&frame) && same;
}

static bool test_operand(const check *c, PyObject *object, inputs *found) {
    (void)c, (void)found;
    return is_array(object) || is_plain_ndarray(object) || PyFloat_CheckExact(object) ||
           PyLong_CheckExact(object) || PyBool_Check(object) || is_numpy_scalar(object);
}

static bool test_input(const check *c, PyObject *object, inputs *found) {
    (void)c;
    found->items[found->count++] = Py_NewRef(object);
    return true;
}

/* Tests of what the object leads to. The user's code may run in any of them, so each part is held. */

static bool holds_for(const check *c, PyObject *owned, inputs *found) {
    bool holds = owned && test_all(c, owned, found);
    Py_XDECREF(owned);
    return holds;
}

static bool test_attribute(const check *c, PyObject *object, inputs *found) {
    return holds_for(c, PyObject_GetAttr(object, c->operand), found);
}

static bool test_class(const check *c, PyObject *object, inputs *found) {
    return holds_for(c, Py_NewRef((PyObject *)Py_TYPE(object)), found);
}

static bool test_dict(const check *c, PyObject *object, inputs *found) {
    return holds_for(c, PyObject_GenericGetDict(object, NULL), found);
}

static bool test_call(const check *c, PyObject *object, inputs *found) {
    return holds_for(c, PyObject_CallFunctionObjArgs(c->operand, object, NULL), found);
}

static bool test_within(const check *c, PyObject *object, inputs *found) {
    (void)object;
    return test_all(c, c->operand, found);
}

static bool test_item(const check *c, PyObject *tuple, inputs *found) {
    return holds_for(c, Py_XNewRef(PyTuple_GetItem(tuple, (Py_ssize_t)c->address)), found);
}

/* A tuple as a dict, under the operand's names. */
static bool test_named(const check *c, PyObject *tuple, inputs *found) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0, count = PyTuple_Size(c->operand); dict && i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        if (!item || PyDict_SetItem(dict, PyTuple_GetItem(c->operand, i), item) < 0) Py_CLEAR(dict);
    }
    return holds_for(c, dict, found);
}

/* One check for each item of a tuple or a list. */
static bool test_items(const check *c, PyObject *sequence, inputs *found) {
    bool is_tuple = PyTuple_Check(sequence), holds = true;
    if ((is_tuple ? PyTuple_Size(sequence) : PyList_Size(sequence)) != c->count) return false;
    for (Py_ssize_t i = 0; holds && i < c->count; i++) {
        PyObject *item = Py_XNewRef(is_tuple ? PyTuple_GetItem(sequence, i) : PyList_GetItem(sequence, i));
        holds = item && c->checks[i].holds(&c->checks[i], item, found);
        Py_XDECREF(item);
    }
    return holds;
}

/* One check for each key of a dict, and one for each value, in turns. */
static bool test_entries(const check *c, PyObject *dict, inputs *found) {
    bool holds = 2 * PyDict_Size(dict) == c->count;
    for (Py_ssize_t i = 0, cursor = 0; holds && i < c->count; i += 2) {
        PyObject *key, *item;
        if (!PyDict_Next(dict, &cursor, &key, &item)) return false;
        Py_INCREF(key);
        Py_INCREF(item);
        const check *pair = &c->checks[i];
        holds = pair[0].holds(&pair[0], key, found) && pair[1].holds(&pair[1], item, found);
        Py_DECREF(key);
        Py_DECREF(item);
    }
    return holds;
}

static const struct {
    const char *name;
    test *holds;
} tests[] = {
    {"all", test_all},         {"same", test_same},
    {"address", test_address}, {"type", test_type},
    {"lacks", test_lacks},     {"omits", test_omits},
    {"buffer", test_buffer},   {"array", test_array},
    {"operand", test_operand}, {"attribute", test_attribute},
    {"input", test_input},     {"class", test_class},
    {"dict", test_dict},       {"call", test_call},
    {"within", test_within},   {"item", test_item},
    {"named", test_named},     {"items", test_items},
    {"entries", test_entries},
};

void release_inputs(inputs *found) {
    for (Py_ssize_t i = 0; i < found->count; i++) Py_DECREF(found->items[i]);
    if (found->items != found->few) PyMem_Free((void *)found->items);
}

bool guard_holds(PyObject *self, PyObject *object, inputs *found) {
    const guard_object *guard = (guard_object *)self;
    size_t bytes = (size_t)guard->input_count * sizeof(PyObject *);
    found->count = 0;
    found->items = bytes <= sizeof found->few ? found->few : (PyObject **)PyMem_Malloc(bytes);
    if (found->items && !guard->revoked && guard->root.holds(&guard->root, object, found)) return true;
    release_inputs(found);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return false;
}

/* The type */

/* A guard must not keep the user's own Array, nor see it change. */
static bool copy_array(guard_object *guard, check *c) {
    if (!is_array(c->operand)) return PyErr_SetString(PyExc_TypeError, "expected an Array"), false;
    c->original = array_value(c->operand);
    c->operand = PyObject_CallMethod(c->operand, "__copy__", NULL);
    bool is_kept = c->operand && PyList_Append(guard->operands, c->operand) == 0;
    if (is_kept) c->address = (void *)lw_data(array_value(c->operand));
    Py_XDECREF(c->operand);
    return is_kept;
}

/* On failure `c` can still be freed. */
static bool read_check(guard_object *guard, PyObject *given, check *c, int depth) {
    const char *name;
    PyObject *checks;
    if (depth > MAX_DEPTH) return PyErr_SetString(PyExc_RecursionError, "a guard is too deep"), false;
    if (!PyArg_Parse(given, "(sOO!)", &name, &c->operand, &PyList_Type, &checks)) return false;
    for (size_t i = 0; !c->holds && i < sizeof tests / sizeof *tests; i++)
        if (strcmp(name, tests[i].name) == 0) c->holds = tests[i].holds;
    if (!c->holds) return PyErr_Format(PyExc_ValueError, "there is no test named %s", name), false;
    if (c->holds == test_array) return copy_array(guard, c);
    guard->input_count += c->holds == test_input;
    if (c->holds == test_address || c->holds == test_type || c->holds == test_item)
        c->address = PyLong_AsVoidPtr(c->operand);
    else if (c->operand != Py_None)
        PyList_Append(guard->operands, c->operand);
    if (PyErr_Occurred()) return false;
    Py_ssize_t count = PyList_Size(checks);
    if (count && !(c->checks = PyMem_Calloc((size_t)count, sizeof *c->checks)))
        return PyErr_NoMemory(), false;
    for (c->count = 0; c->count < count;) {
        PyObject *below = PyList_GetItem(checks, c->count);
        if (!below || !read_check(guard, below, &c->checks[c->count++], depth + 1)) return false;
    }
    return true;
}

static PyObject *guard_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *given;
    guard_object *guard =
        PyArg_ParseTuple(arguments, "O", &given) ? (guard_object *)PyType_GenericAlloc(type, 0) : NULL;
    if (guard && !((guard->operands = PyList_New(0)) && read_check(guard, given, &guard->root, 0)))
        Py_CLEAR(guard);
    return (PyObject *)guard;
}

static int guard_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((guard_object *)self)->operands);
    return 0;
}

static void free_checks(check *c) {
    for (Py_ssize_t i = 0; i < c->count; i++) free_checks(&c->checks[i]);
    PyMem_Free(c->checks);
}

static void guard_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    free_checks(&((guard_object *)self)->root);
    Py_XDECREF(((guard_object *)self)->operands);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyObject *guard_test(PyObject *self, PyObject *object) {
    inputs found;
    bool holds = guard_holds(self, object, &found);
    if (holds) release_inputs(&found);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(holds);
}

static PyObject *guard_revoke(PyObject *self, PyObject *unused) {
    (void)unused;
    ((guard_object *)self)->revoked = true;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"holds", guard_test, METH_O, NULL},
    {"revoke", guard_revoke, METH_NOARGS, "From now on it holds for nothing."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, guard_new},
    {Py_tp_traverse, guard_traverse},
    {Py_tp_dealloc, guard_dealloc},
    {Py_tp_methods, methods},
    {0},
};

static PyType_Spec spec = {.name = "lanewise._core.Guard",
                           .basicsize = sizeof(guard_object),
                           .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                           .slots = slots};

int add_guard(PyObject *module) { return add_new_type(module, &spec) ? 0 : -1; }

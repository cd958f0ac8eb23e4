/* Numbers, foreign arrays and dtypes. NumPy is reached through Python and the buffer protocol alone. */
#include "core.h"

#include <string.h>

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "shapes and strides are passed as they are");

enum { DTYPE_COUNT = LW_F64 + 1 };

#define LONG_OR(as_long, otherwise) (sizeof(long) == 8 ? as_long : otherwise)

/* Each dtype's own format, and the formats that mean it when the item's size agrees. */
static const struct {
    const char *format, *family;
} formats[DTYPE_COUNT] = {
    [LW_BOOL] = {"?", "?"},
    [LW_I8] = {"b", "bhilqn"},
    [LW_I16] = {"h", "bhilqn"},
    [LW_I32] = {"i", "bhilqn"},
    [LW_I64] = {LONG_OR("l", "q"), "bhilqn"},
    [LW_U8] = {"B", "BHILQN"},
    [LW_U16] = {"H", "BHILQN"},
    [LW_U32] = {"I", "BHILQN"},
    [LW_U64] = {LONG_OR("L", "Q"), "BHILQN"},
    [LW_F32] = {"f", "f"},
    [LW_F64] = {"d", "d"},
};

static struct {
    PyObject *ndarray, *generic, *dtype, *asarray;
    PyObject *dtypes[DTYPE_COUNT];
} numpy;

int import_numpy(void) {
    PyObject *module = PyImport_ImportModule("numpy");
    bool found = module && (numpy.ndarray = get_attribute(module, "ndarray")) &&
                 (numpy.generic = get_attribute(module, "generic")) &&
                 (numpy.dtype = get_attribute(module, "dtype")) &&
                 (numpy.asarray = get_attribute(module, "asarray"));
    Py_XDECREF(module);
    for (lw_dtype dtype = LW_BOOL; found && dtype <= LW_F64; dtype++)
        found = (numpy.dtypes[dtype] = PyObject_CallFunction(numpy.dtype, "s", lw_dtype_name(dtype)));
    return found ? 0 : -1;
}

/* Dtypes */

const char *buffer_format(lw_dtype dtype) { return formats[dtype].format; }

PyObject *from_dtype(lw_dtype dtype) {
    return dtype == LW_DEFAULT ? Py_NewRef(Py_None) : Py_NewRef(numpy.dtypes[dtype]);
}

static lw_dtype find_dtype(PyObject *object) {
    for (lw_dtype dtype = LW_F64; dtype >= LW_BOOL; dtype--)
        if (object == numpy.dtypes[dtype]) return dtype;
    return LW_DEFAULT;
}

/* A dtype's name leaves out its byte order, and which of C's types of that size it is. */
static lw_dtype find_dtype_by_name(PyObject *described, const char *operation) {
    PyObject *name = get_attribute(described, "name");
    if (!name) return LW_DEFAULT;
    lw_dtype dtype = LW_F64;
    while (dtype != LW_DEFAULT && PyUnicode_CompareWithASCIIString(name, lw_dtype_name(dtype))) dtype--;
    if (dtype == LW_DEFAULT)
        PyErr_Format(PyExc_TypeError,
                     "%s: dtype %S is not supported; use bool, an integer dtype, float32 or float64",
                     operation, described);
    Py_DECREF(name);
    return dtype;
}

bool to_dtype(PyObject *object, const char *operation, lw_dtype *dtype) {
    *dtype = LW_DEFAULT;
    if (PyErr_Occurred()) return false;
    if (!object || object == Py_None || (*dtype = find_dtype(object))) return true;
    PyObject *described = PyObject_CallFunctionObjArgs(numpy.dtype, object, NULL);
    if (!described) return false;
    if (!(*dtype = find_dtype(described))) *dtype = find_dtype_by_name(described, operation);
    Py_DECREF(described);
    return *dtype != LW_DEFAULT;
}

/* LW_DEFAULT unless the elements are of a dtype that lanewise has, in this machine's byte order. */
static lw_dtype dtype_of_buffer(const Py_buffer *view) {
    const char *format = view->format ? view->format : "B";
    if (*format == '@' || *format == '=' || *format == '^') format++;
    if (!format[0] || format[1]) return LW_DEFAULT;
    for (lw_dtype dtype = LW_F64; dtype >= LW_BOOL; dtype--)
        if (strchr(formats[dtype].family, *format) && lw_dtype_size(dtype) == (size_t)view->itemsize)
            return dtype;
    return LW_DEFAULT;
}

/* Operands */

bool is_numpy_scalar(PyObject *object) { return PyObject_TypeCheck(object, (PyTypeObject *)numpy.generic); }

bool is_plain_ndarray(PyObject *object) { return (PyObject *)Py_TYPE(object) == numpy.ndarray; }

bool is_operand(PyObject *object) {
    if (is_array(object) || is_plain_ndarray(object) || PyFloat_Check(object) || PyLong_Check(object))
        return true;
    if (object == Py_None || PyUnicode_Check(object) || PyBytes_Check(object) || PyTuple_Check(object) ||
        PyList_Check(object))
        return false;
    if (PyComplex_Check(object) || PyObject_CheckBuffer(object)) return true;
    return has_attribute((PyObject *)Py_TYPE(object), "__array__");
}

static lw_value borrow_view(const Py_buffer *view, lw_dtype dtype) {
    lw_ints shape = {view->ndim, (const int64_t *)view->shape};
    return lw_borrow(dtype, shape, (const int64_t *)view->strides, view->buf);
}

/* A plain ndarray of the same values, in one of the dtypes above. It is a copy only if it must be. */
static PyObject *to_clean_ndarray(PyObject *object, const char *operation, lw_dtype *dtype) {
    if (PyObject_TypeCheck(object, (PyTypeObject *)numpy.ndarray) && has_attribute(object, "mask"))
        return PyErr_Format(PyExc_ValueError, "%s: a masked array would lose its mask; call its filled()",
                            operation);
    PyObject *array = PyObject_CallFunctionObjArgs(numpy.asarray, object, NULL), *clean = NULL;
    PyObject *described = array ? get_attribute(array, "dtype") : NULL;
    if (described && to_dtype(described, operation, dtype))
        clean = PyObject_CallFunctionObjArgs(numpy.asarray, array, numpy.dtypes[*dtype], NULL);
    Py_XDECREF(described);
    Py_XDECREF(array);
    return clean;
}

static lw_value borrow_array(PyObject *object, const char *operation) {
    lw_dtype dtype;
    if (is_plain_ndarray(object)) {
        const Py_buffer *view = borrow_buffer(object);
        if (view && (dtype = dtype_of_buffer(view))) return borrow_view(view, dtype);
        PyErr_Clear(); /* the slower way says what is wrong with the dtype */
    }
    PyObject *clean = to_clean_ndarray(object, operation, &dtype);
    const Py_buffer *view = clean ? borrow_buffer(clean) : NULL;
    Py_XDECREF(clean);
    return view ? borrow_view(view, dtype) : poison();
}

static lw_value to_integer(PyObject *object, const char *operation) {
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) return lw_int(number);
    PyErr_Format(PyExc_OverflowError,
                 "%s: a Python int is too large for int64; make it a float or a numpy.uint64", operation);
    return poison();
}

lw_value to_operand(PyObject *object, const char *operation) {
    if (is_array(object)) return array_value(object);
    if (PyErr_Occurred()) return poison();
    if (is_plain_ndarray(object)) return borrow_array(object, operation);
    if (PyFloat_CheckExact(object)) return lw_float(PyFloat_AsDouble(object));
    if (PyBool_Check(object)) return lw_bool(object == Py_True);
    if (PyLong_Check(object)) return to_integer(object, operation);
    if (is_symbolic(object)) return lw_local(symbolic_value(object));
    /* numpy.float64 is a float too, but it is not weak. */
    if (PyFloat_Check(object) && !is_numpy_scalar(object)) return lw_float(PyFloat_AsDouble(object));
    if (is_operand(object)) return borrow_array(object, operation);
    bool is_sequence = PyList_Check(object) || PyTuple_Check(object);
    PyErr_Format(PyExc_TypeError, "%s: expected an array or a number, got %R%s", operation, Py_TYPE(object),
                 is_sequence ? "; lanewise.numpy.array makes an array of it" : "");
    return poison();
}

PyObject *to_number(lw_value scalar) {
    union {
        bool truth;
        int64_t integer;
        uint64_t natural;
        double real;
    } out;
    switch (lw_dtype_of(scalar)) {
    case LW_DEFAULT: return NULL;
    case LW_BOOL: return lw_read(scalar, LW_BOOL, &out, 1) ? PyBool_FromLong(out.truth) : NULL;
    case LW_U64: return lw_read(scalar, LW_U64, &out, 1) ? PyLong_FromUnsignedLongLong(out.natural) : NULL;
    case LW_F32:
    case LW_F64: return lw_read(scalar, LW_F64, &out, 1) ? PyFloat_FromDouble(out.real) : NULL;
    default: return lw_read(scalar, LW_I64, &out, 1) ? PyLong_FromLongLong(out.integer) : NULL;
    }
}

/* Converts Python's indices into the items of lw_index. */
#include "operations.h"

/* An item for each axis and for each new axis, and one ellipsis. */
enum { MOST_ITEMS = 2 * LW_MAX_RANK + 1 };

static bool unsupported(const char *kind) {
    PyErr_Format(PyExc_NotImplementedError,
                 "index: indexing by %s is not supported; use integers, slices, None and ...", kind);
    return false;
}

static bool is_exact_integer(PyObject *object) { return PyLong_Check(object) && !PyBool_Check(object); }

/* The library checks that a position is an integer whose value is known. */
static bool to_position(PyObject *object, lw_value *position) {
    if (is_exact_integer(object) || (!is_operand(object) && PyIndex_Check(object)))
        *position = lw_int(PyNumber_AsSsize_t(object, NULL)); /* saturates, and positions are clamped */
    else if (is_operand(object))
        *position = to_operand(object, "index");
    else
        return wrong_type("index", "an integer, a slice, None or ...", object);
    return !PyErr_Occurred();
}

static bool to_bound(PyObject *slice, const char *name, lw_value *bound) {
    PyObject *part = PyObject_GetAttrString(slice, name);
    if (!part) return false;
    bool ok = part == Py_None || to_position(part, bound); /* the slice keeps its parts alive */
    Py_DECREF(part);
    return ok;
}

static bool to_item(PyObject *object, lw_index_item *item) {
    *item = (lw_index_item){.kind = LW_INDEX_AT};
    if (object == Py_None || object == Py_Ellipsis) {
        item->kind = object == Py_None ? LW_INDEX_NEW_AXIS : LW_INDEX_ELLIPSIS;
        return true;
    }
    if (PySlice_Check(object)) {
        item->kind = LW_INDEX_SLICE;
        return to_bound(object, "start", &item->start) && to_bound(object, "stop", &item->stop) &&
               to_bound(object, "step", &item->step);
    }
    if (is_nested(object)) return unsupported("a sequence");
    if (!to_position(object, &item->start)) return false;
    if (lw_dtype_of(item->start) == LW_BOOL) return unsupported("a mask of bools");
    return lw_rank(item->start) <= 0 || unsupported("an array of positions");
}

static lw_value subscript(lw_value array, PyObject *index) {
    bool several = PyTuple_Check(index);
    Py_ssize_t count = several ? PyTuple_Size(index) : 1;
    if (count > MOST_ITEMS)
        return lw_fail(LW_ERROR_INDEX, "index: there are more items than any array allows");
    lw_index_item items[MOST_ITEMS];
    for (Py_ssize_t i = 0; i < count; i++)
        if (!to_item(several ? PyTuple_GetItem(index, i) : index, &items[i])) return poison();
    return lw_index_of(array, (int)count, items);
}

PyObject *array_subscript(PyObject *array, PyObject *index) {
    call frame;
    begin(&frame);
    return finish(&frame, subscript(array_value(array), index));
}

int array_assign_subscript(PyObject *array, PyObject *index, PyObject *value) {
    (void)array, (void)index, (void)value;
    PyErr_SetString(PyExc_TypeError, "index: arrays are immutable, so their elements cannot be assigned or "
                                     "deleted; build a new array, with where or concatenate for example");
    return -1;
}

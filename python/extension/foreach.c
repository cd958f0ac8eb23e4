/* The one function behind lanewise.foreach. */
#include "core.h"
#include "operations.h"

#include <string.h>

enum { MOST_OPERANDS = 4 };

/* As in PyTorch, NumPy's scalars are numbers. */
static lw_value read_item(PyObject *item, const char *name) {
    if (is_array(item) || is_plain_ndarray(item) || is_plain_tensor(item) || PyFloat_CheckExact(item))
        return to_operand(item, name);
    if (!is_operand(item)) return wrap_object(item); /* the library says what is wrong */
    lw_value value = to_operand(item, name);
    if (!is_numpy_scalar(item) || !lw_ok(value) || lw_dtype_of(value) == LW_U64) return value;
    PyObject *number = to_number(value);
    value = number ? to_operand(number, name) : poison();
    Py_XDECREF(number);
    return value;
}

/* Puts the position after the name, in the message of the exception that is set. */
static void name_position(const char *name, Py_ssize_t position) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    const char *text =
        exception && PyUnicode_Check(exception) ? PyUnicode_AsUTF8AndSize(exception, NULL) : NULL;
    size_t length = strlen(name);
    if (text && strncmp(text, name, length) == 0 && text[length] == ':') {
        PyErr_Format(type, "%s: at position %zd,%s", name, position, text + length + 1);
        Py_DECREF(type);
        Py_DECREF(exception);
        Py_XDECREF(traceback);
    } else {
        PyErr_Restore(type, exception, traceback);
    }
}

/* Reading an item that is no Array may run code that changes the list, so a tuple then holds the items. */
static bool read_items(PyObject *sequence, Py_ssize_t count, const char *name, lw_value *items,
                       PyObject **held) {
    PyObject *(*item_at)(PyObject *, Py_ssize_t) = PyList_Check(sequence) ? PyList_GetItem : PyTuple_GetItem;
    Py_ssize_t i = 0;
    for (PyObject *item; i < count && is_array(item = item_at(sequence, i)); i++)
        items[i] = array_value(item);
    if (i < count && !(*held = PyList_Check(sequence) ? PyList_AsTuple(sequence) : Py_NewRef(sequence)))
        return false;
    for (; i < count; i++) {
        PyObject *item = PyTuple_GetItem(*held, i);
        if (item && lw_ok(items[i] = read_item(item, name))) continue;
        if (PyErr_Occurred()) name_position(name, i);
        return false;
    }
    return true;
}

static lw_value read_operand(PyObject *operand, const char *name) {
    if (PyErr_Occurred()) return poison();
    if (!PyList_Check(operand) && !PyTuple_Check(operand)) return read_item(operand, name);
    Py_ssize_t count = PyList_Check(operand) ? PyList_Size(operand) : PyTuple_Size(operand);
    handles room;
    if (!reserve_handles(&room, count)) return poison();
    PyObject *held = NULL;
    bool ok = read_items(operand, count, name, room.items, &held);
    lw_value list = ok ? lw_list_of((int)count, room.items) : poison();
    Py_XDECREF(held);
    release_handles(&room);
    return list;
}

/* foreach("foreach.add_", inputs, ...). A norm's last operand is a dtype. */
static PyObject *apply_to_lists(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    const char *name =
        count > 1 && count <= MOST_OPERANDS + 1 ? PyUnicode_AsUTF8AndSize(arguments[0], NULL) : NULL;
    const char *dot = name ? strchr(name, '.') : NULL;
    if (!dot) return PyErr_Format(PyExc_TypeError, "foreach: expected a full name and 1 to 4 operands");
    lw_dtype dtype = LW_DEFAULT;
    bool has_dtype = count == 4 && strcmp(dot, ".norm") == 0;
    if (has_dtype && !to_dtype(arguments[3], name, &dtype)) return NULL;
    call frame;
    begin(&frame);
    lw_value operands[MOST_OPERANDS];
    for (int i = 0; i < count - 1; i++)
        operands[i] = has_dtype && i == 2 ? lw_int(dtype) : read_operand(arguments[i + 1], name);
    lw_value result = PyErr_Occurred() ? poison() : lw_foreach_of(dot + 1, (int)count - 1, operands);
    return result.bits == operands[0].bits ? finish_object(&frame, Py_NewRef(arguments[1]))
                                           : finish(&frame, result);
}

static PyMethodDef functions[] = {{"foreach", METHOD(apply_to_lists), METH_FASTCALL, NULL}, {0}};

int add_foreach(PyObject *module) { return PyModule_AddFunctions(module, functions); }

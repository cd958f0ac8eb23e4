/* The one function behind lanewise.foreach. */
#include "core.h"
#include "operations.h"

#include <string.h>

enum { MOST_OPERANDS = 4 };

/* As in PyTorch, NumPy's scalars are numbers. */
static lw_value read_item(PyObject *item, const char *name) {
    if (is_plain_ndarray(item) || PyFloat_CheckExact(item)) return to_operand(item, name);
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

/* `items` is a tuple, which holds each Array until the list does. */
static lw_value read_list(PyObject *items, const char *name) {
    Py_ssize_t count = PyTuple_Size(items);
    handles room;
    if (!reserve_handles(&room, count)) return poison();
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (is_array(item)) {
            room.items[i] = array_value(item);
            continue;
        }
        ok = lw_ok(room.items[i] = read_item(item, name));
        if (!ok && PyErr_Occurred()) name_position(name, i);
    }
    lw_value list = ok ? lw_list_of((int)count, room.items) : poison();
    release_handles(&room);
    return list;
}

static lw_value read_operand(PyObject *operand, const char *name) {
    if (PyErr_Occurred()) return poison();
    if (!PyList_Check(operand) && !PyTuple_Check(operand))
        return is_array(operand) ? array_value(operand) : read_item(operand, name);
    PyObject *items = PySequence_Tuple(operand);
    lw_value list = items ? read_list(items, name) : poison();
    Py_XDECREF(items);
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

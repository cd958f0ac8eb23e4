/* Operator tables: lanewise.testing's entries as the library's, and its failures as AssertionError. */
#include "core.h"

static lw_status status_of_class(PyObject *class) {
    return PyErr_GivenExceptionMatches(class, PyExc_ValueError)   ? LW_ERROR_VALUE
           : PyErr_GivenExceptionMatches(class, PyExc_TypeError)  ? LW_ERROR_TYPE
           : PyErr_GivenExceptionMatches(class, PyExc_IndexError) ? LW_ERROR_INDEX
           : PyErr_GivenExceptionMatches(class, PyExc_Exception)  ? LW_ERROR_CALLBACK
                                                                  : LW_ERROR_INTERRUPTED;
}

/* Fails with the exception's own kind and text, which the checks compare and report. */
static lw_value fail_as_raised(void) {
    PyObject *class, *exception, *traceback;
    PyErr_Fetch(&class, &exception, &traceback);
    PyErr_NormalizeException(&class, &exception, &traceback);
    PyObject *name = PyType_GetName((PyTypeObject *)class);
    PyObject *text = name ? PyUnicode_FromFormat("%U: %S", name, exception) : NULL;
    lw_fail(status_of_class(class), text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL);
    Py_XDECREF(text);
    Py_XDECREF(name);
    PyErr_Restore(class, exception, traceback);
    return set_exception_aside();
}

static lw_value read_result(PyObject *result) { return lw_local(to_tree(result, "a function's result")); }

/* (args, kwargs) as one tuple. */
static lw_value read_sample(PyObject *arguments, PyObject *keywords) {
    lw_value positional = to_tree(arguments, "Sample"), named = to_tree(keywords, "Sample");
    int count = lw_length(positional), names = lw_length(named);
    handles room;
    if (count < 0 || names < 0 || !reserve_handles(&room, count + 1 + 2 * (Py_ssize_t)names)) return poison();
    lw_value *keys = room.items + count + 1, *items = keys + names;
    for (int i = 0; i < count; i++) room.items[i] = lw_item(positional, i);
    for (int i = 0; i < names; i++) keys[i] = lw_key(named, i), items[i] = lw_item(named, i);
    if (names) room.items[count++] = lw_keywords_of(names, keys, items);
    lw_value sample = lw_tuple_of(count, room.items);
    release_handles(&room);
    return sample;
}

/* A list of (args, kwargs), with an exception's class and a fragment of its message if the call must fail. */
static lw_value read_samples(PyObject *list) {
    Py_ssize_t count = PyList_Size(list);
    handles room;
    if (count < 0 || !reserve_handles(&room, count)) return poison();
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *arguments, *keywords, *class = NULL;
        const char *fragment = NULL;
        bool parsed = !PyErr_Occurred() && PyArg_ParseTuple(PyList_GetItem(list, i), "OO|Os", &arguments,
                                                            &keywords, &class, &fragment);
        room.items[i] = parsed ? read_sample(arguments, keywords) : poison();
        if (class)
            room.items[i] = lw_failing(class == PyExc_Exception ? LW_OK : status_of_class(class), fragment,
                                       room.items[i]);
    }
    lw_value samples = lw_list_of((int)count, room.items);
    release_handles(&room);
    return samples;
}

/* The callable is borrowed from the arguments of check_operators, which no function made here outlives. */
typedef struct callback {
    PyObject *callable;
    lw_value (*read)(PyObject *result);
} callback;

static lw_value run_callback(const void *environment, lw_value captured, int count,
                             const lw_value *arguments) {
    (void)captured;
    const callback *c = environment;
    PyObject *result = call_with_values(c->callable, count, arguments);
    lw_value value = result ? c->read(result) : (lw_value){0};
    Py_XDECREF(result);
    return PyErr_Occurred() ? fail_as_raised() : value;
}

/* A function of an entry that was written in C goes back as it came. */
static lw_fn to_callback(PyObject *callable, lw_value (*read)(PyObject *), const char *name, bool is_native) {
    if (callable == Py_None) return lw_none();
    if (is_native) return to_function(callable);
    callback c = {callable, read};
    return lw_closure(run_callback, .environment = &c, .environment_size = sizeof c, .name = name);
}

static uint64_t to_dtypes(PyObject *tuple) {
    uint64_t set = 0;
    lw_dtype dtype;
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple) && to_dtype(PyTuple_GetItem(tuple, i), "OpInfo", &dtype);
         i++)
        set |= LW_DTYPE(dtype);
    return set;
}

/* lanewise/testing.py lays out the fields. Each function comes with whether it was written in C. */
static lw_value to_entry(PyObject *fields) {
    const char *name;
    PyObject *functions[5], *dtypes;
    int native[5], order;
    unsigned long long nondiff;
    lw_op_info_options options = {.size = sizeof options};
    if (PyErr_Occurred() ||
        !PyArg_ParseTuple(fields, "s(Op)(Op)(Op)(Op)(Op)O!Kid:OpInfo", &name, &functions[0], &native[0],
                          &functions[1], &native[1], &functions[2], &native[2], &functions[3], &native[3],
                          &functions[4], &native[4], &PyTuple_Type, &dtypes, &nondiff, &order,
                          &options.tolerance))
        return poison();
    options.reference = to_callback(functions[1], read_result, name, native[1]);
    options.samples = to_callback(functions[2], read_samples, name, native[2]);
    options.edges = to_callback(functions[3], read_samples, name, native[3]);
    options.errors = to_callback(functions[4], read_samples, name, native[4]);
    options.dtypes = to_dtypes(dtypes);
    options.nondiff = nondiff;
    options.derivatives = (lw_derivatives)(LW_NO_DERIVATIVES - order);
    return lw_op_info_with(name, to_callback(functions[0], read_result, name, native[0]), &options);
}

/* What the user's code last raised is the cause, unless it was expected; and Ctrl-C stays what it is. */
static void raise_failed_check(const call *frame, lw_op_check check) {
    PyObject *raised = frame->raised;
    if (raised && !PyErr_GivenExceptionMatches(raised, PyExc_Exception)) {
        PyErr_SetObject((PyObject *)Py_TYPE(raised), raised);
        return;
    }
    if (lw_error_status() != LW_ERROR_VALUE) return;
    PyObject *message = from_text(lw_error());
    PyObject *error = message ? PyObject_CallFunctionObjArgs(PyExc_AssertionError, message, NULL) : NULL;
    if (error && raised && check != LW_CHECK_ERRORS) PyException_SetCause(error, Py_NewRef(raised));
    if (error) PyErr_SetObject(PyExc_AssertionError, error);
    Py_XDECREF(error);
    Py_XDECREF(message);
}

static PyObject *check_operators(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *entries;
    int check;
    handles room;
    if (!PyArg_ParseTuple(arguments, "O!i", &PyTuple_Type, &entries, &check)) return NULL;
    if (!reserve_handles(&room, PyTuple_Size(entries))) return NULL;
    call frame;
    begin(&frame);
    int count = (int)PyTuple_Size(entries);
    for (int i = 0; i < count; i++) room.items[i] = to_entry(PyTuple_GetItem(entries, i));
    lw_value list = lw_list_of(count, room.items);
    release_handles(&room);
    if (!PyErr_Occurred() && lw_ok(list) && !lw_check_op(list, (lw_op_check)check))
        raise_failed_check(&frame, (lw_op_check)check);
    return finish(&frame, lw_none());
}

static PyObject *draw(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *source, *shape, *dtype;
    lw_draw_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "OO!ddO:draw", &source, &PyTuple_Type, &shape, &options.low,
                          &options.high, &dtype) ||
        !to_dtype(dtype, "draw", &options.dtype))
        return NULL;
    int64_t extents[LW_MAX_RANK + 1];
    int rank = (int)Py_MIN(PyTuple_Size(shape), LW_MAX_RANK + 1);
    for (int i = 0; i < rank; i++)
        if ((extents[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i))) == -1 && PyErr_Occurred())
            return NULL;
    call frame;
    begin(&frame);
    return finish(&frame, lw_draw_with(to_function(source), (lw_ints){rank, extents}, &options));
}

static PyMethodDef functions[] = {
    {"check_operators", check_operators, METH_VARARGS, NULL}, {"draw", draw, METH_VARARGS, NULL}, {0}};

int add_testing(PyObject *module) { return PyModule_AddFunctions(module, functions); }

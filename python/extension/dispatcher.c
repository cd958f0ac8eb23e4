/* The types Dispatcher and Bound: the part of an auto_vmap function that a repeated call runs. It binds the
 * arguments to their parameters, and calls the Mapper of an entry whose Guard holds for them. Anything else
 * goes to the methods _call and _refuse of the subclass. */
#include "auto_vmap.h"

#include <structmember.h>

/* The values of inspect's kinds of parameter. */
enum { POSITIONAL_ONLY, POSITIONAL_OR_KEYWORD, VAR_POSITIONAL, KEYWORD_ONLY, VAR_KEYWORD };

/* The first items of an entry, which is a tuple. */
enum { ENTRY_GUARD, ENTRY_MAPPER };

typedef struct dispatcher {
    PyObject ob_base;
    PyObject *kinds;      /* bytes, one for each parameter */
    PyObject *positions;  /* a dict, for the parameters that a keyword can name */
    PyObject *defaults;   /* a list, with a tuple of one item or of none for each parameter */
    PyObject *recent;     /* a list of entries, the last used first */
    PyObject *by_owner;   /* a dict from the address of the argument at `owner` to its latest entry */
    PyObject *bound_type; /* a subclass of Bound, or None for a static method */
    Py_ssize_t owner;
    int binds_class;
} dispatcher;

typedef struct bound_object {
    PyObject ob_base;
    PyObject *function, *instance;
} bound_object;

static PyTypeObject *dispatcher_type;

/* Binding. A call that does not fit gives NULL or false, with no exception. */

static bool bind_positions(const dispatcher *d, PyObject *first, PyObject *arguments, PyObject *bound) {
    const char *kinds = PyBytes_AsString(d->kinds);
    Py_ssize_t size = PyTuple_Size(bound), skipped = first != NULL, count = skipped + PyTuple_Size(arguments);
    Py_ssize_t named = 0;
    while (named < size && kinds[named] <= POSITIONAL_OR_KEYWORD) named++;
    PyObject *rest = NULL;
    if (named < size && kinds[named] == VAR_POSITIONAL) {
        if (!(rest = PyTuple_New(count > named ? count - named : 0))) return false;
        PyTuple_SetItem(bound, named, rest);
    }
    if (count > named && !rest) return false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *argument = Py_NewRef(i < skipped ? first : PyTuple_GetItem(arguments, i - skipped));
        PyTuple_SetItem(i < named ? bound : rest, i < named ? i : i - named, argument);
    }
    return true;
}

static bool bind_keywords(const dispatcher *d, PyObject *keywords, PyObject *bound) {
    Py_ssize_t last = PyTuple_Size(bound) - 1, cursor = 0;
    PyObject *rest = NULL;
    if (last >= 0 && PyBytes_AsString(d->kinds)[last] == VAR_KEYWORD) {
        if (!(rest = PyDict_New())) return false;
        PyTuple_SetItem(bound, last, rest);
    }
    for (PyObject *name, *argument; keywords && PyDict_Next(keywords, &cursor, &name, &argument);) {
        PyObject *position = PyDict_GetItem(d->positions, name);
        if (position ? PyTuple_GetItem(bound, PyLong_AsSsize_t(position)) != NULL : !rest) return false;
        if (position ? PyTuple_SetItem(bound, PyLong_AsSsize_t(position), Py_NewRef(argument))
                     : PyDict_SetItem(rest, name, argument))
            return false;
    }
    return true;
}

static bool bind_defaults(const dispatcher *d, PyObject *bound) {
    for (Py_ssize_t i = 0, size = PyTuple_Size(bound); i < size; i++) {
        if (PyTuple_GetItem(bound, i)) continue;
        PyObject *given = PyList_GetItem(d->defaults, i);
        if (!given || PyTuple_Size(given) != 1) return false;
        PyTuple_SetItem(bound, i, Py_NewRef(PyTuple_GetItem(given, 0)));
    }
    return true;
}

/* A tuple with the argument of each parameter. `first` comes before the others, and may be NULL. */
static PyObject *bind(PyObject *self, PyObject *first, PyObject *arguments, PyObject *keywords) {
    const dispatcher *d = (dispatcher *)self;
    PyObject *bound = PyTuple_New(PyBytes_Size(d->kinds));
    if (bound && bind_positions(d, first, arguments, bound) && bind_keywords(d, keywords, bound) &&
        bind_defaults(d, bound))
        return bound;
    Py_XDECREF(bound);
    if (PyErr_Occurred()) return NULL;
    return PyObject_CallMethod(self, "_refuse", "NOO", first ? PyTuple_Pack(1, first) : PyTuple_New(0),
                               arguments, keywords ? keywords : Py_None);
}

/* Finding an entry. A guard may run any code, which may change the cache. */

static void move_to_front(PyObject *list, Py_ssize_t index, PyObject *entry) {
    if (!index || index >= PyList_Size(list) || PyList_GetItem(list, index) != entry) return;
    for (; index > 0; index--) PyList_SetItem(list, index, Py_NewRef(PyList_GetItem(list, index - 1)));
    PyList_SetItem(list, 0, Py_NewRef(entry));
}

static PyObject *entry_of_owner(const dispatcher *d, PyObject *bound) {
    if (PyDict_Size(d->by_owner) < 2) return NULL; /* a lone owner's entry is among the recent ones too */
    PyObject *address = PyLong_FromVoidPtr(PyTuple_GetItem(bound, d->owner));
    PyObject *entry = address ? Py_XNewRef(PyDict_GetItem(d->by_owner, address)) : NULL;
    Py_XDECREF(address);
    return entry;
}

/* A new reference, with `found` filled; or NULL. */
static PyObject *find_entry(const dispatcher *d, PyObject *bound, inputs *found) {
    PyObject *entry = entry_of_owner(d, bound);
    if (entry && guard_holds(PyTuple_GetItem(entry, ENTRY_GUARD), bound, found)) return entry;
    Py_XDECREF(entry);
    for (Py_ssize_t i = 0; i < PyList_Size(d->recent) && !PyErr_Occurred(); i++) {
        entry = Py_NewRef(PyList_GetItem(d->recent, i));
        if (guard_holds(PyTuple_GetItem(entry, ENTRY_GUARD), bound, found))
            return move_to_front(d->recent, i, entry), entry;
        Py_DECREF(entry);
    }
    return NULL;
}

/* NULL, with no exception set, if the call needs more than repeating. */
static PyObject *repeat(PyObject *self, PyObject *bound) {
    inputs found;
    PyObject *entry = lw_is_tracing() ? NULL : find_entry((dispatcher *)self, bound, &found);
    if (!entry) return NULL;
    PyObject *result = repeat_mapper(PyTuple_GetItem(entry, ENTRY_MAPPER), &found);
    release_inputs(&found);
    Py_DECREF(entry);
    return result;
}

static PyObject *dispatch(PyObject *self, PyObject *first, PyObject *arguments, PyObject *keywords) {
    PyObject *bound = bind(self, first, arguments, keywords);
    if (!bound) return NULL;
    PyObject *result = repeat(self, bound);
    if (!result && !PyErr_Occurred()) result = PyObject_CallMethod(self, "_call", "(O)", bound);
    Py_DECREF(bound);
    return result;
}

/* Bound */

static PyObject *make_bound(PyTypeObject *type, PyObject *function, PyObject *instance) {
    bound_object *self = (bound_object *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->function = Py_NewRef(function);
    self->instance = Py_NewRef(instance);
    return (PyObject *)self;
}

static PyObject *bound_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *function, *instance;
    if (!PyArg_ParseTuple(arguments, "O!O", dispatcher_type, &function, &instance)) return NULL;
    return make_bound(type, function, instance);
}

static PyObject *bound_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    return dispatch(((bound_object *)self)->function, ((bound_object *)self)->instance, arguments, keywords);
}

static int bound_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((bound_object *)self)->function);
    Py_VISIT(((bound_object *)self)->instance);
    return 0;
}

static void bound_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_DECREF(((bound_object *)self)->function);
    Py_DECREF(((bound_object *)self)->instance);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMemberDef bound_members[] = {
    {"__func__", T_OBJECT, offsetof(bound_object, function), READONLY, NULL},
    {"__self__", T_OBJECT, offsetof(bound_object, instance), READONLY, NULL},
    {0},
};

static PyType_Slot bound_slots[] = {
    {Py_tp_new, bound_new},         {Py_tp_call, bound_call},       {Py_tp_traverse, bound_traverse},
    {Py_tp_dealloc, bound_dealloc}, {Py_tp_members, bound_members}, {0},
};

static PyType_Spec bound_spec = {.name = "lanewise._core.Bound",
                                 .basicsize = sizeof(bound_object),
                                 .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                                 .slots = bound_slots};

/* Dispatcher */

static PyObject *dispatcher_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    dispatcher given;
    if (!PyArg_ParseTuple(arguments, "SO!O!O!O!nOp", &given.kinds, &PyDict_Type, &given.positions,
                          &PyList_Type, &given.defaults, &PyList_Type, &given.recent, &PyDict_Type,
                          &given.by_owner, &given.owner, &given.bound_type, &given.binds_class))
        return NULL;
    dispatcher *d = (dispatcher *)PyType_GenericAlloc(type, 0);
    if (!d) return NULL;
    d->kinds = Py_NewRef(given.kinds);
    d->positions = Py_NewRef(given.positions);
    d->defaults = Py_NewRef(given.defaults);
    d->recent = Py_NewRef(given.recent);
    d->by_owner = Py_NewRef(given.by_owner);
    d->bound_type = Py_NewRef(given.bound_type);
    d->owner = given.owner;
    d->binds_class = given.binds_class;
    return (PyObject *)d;
}

static PyObject *dispatcher_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    return dispatch(self, NULL, arguments, keywords);
}

static PyObject *dispatcher_get(PyObject *self, PyObject *instance, PyObject *owner) {
    const dispatcher *d = (dispatcher *)self;
    if (d->binds_class) instance = owner ? owner : (PyObject *)Py_TYPE(instance);
    if (!instance || d->bound_type == Py_None) return Py_NewRef(self);
    return make_bound((PyTypeObject *)d->bound_type, self, instance);
}

static PyObject *dispatcher_bind(PyObject *self, PyObject *arguments, PyObject *keywords) {
    return bind(self, NULL, arguments, keywords);
}

/* Gives a tuple of the result, which is empty if the call needs more than repeating. */
static PyObject *dispatcher_repeat(PyObject *self, PyObject *bound) {
    PyObject *result = repeat(self, bound);
    return result || PyErr_Occurred() ? Py_BuildValue("(N)", result) : PyTuple_New(0);
}

static PyObject *dispatcher_find(PyObject *self, PyObject *bound) {
    inputs found;
    PyObject *entry = find_entry((dispatcher *)self, bound, &found);
    if (entry) release_inputs(&found);
    return entry || PyErr_Occurred() ? entry : Py_NewRef(Py_None);
}

/* Every cycle passes through one of its lists or dicts, which the collector can clear. */
static int dispatcher_traverse(PyObject *self, visitproc visit, void *arg) {
    const dispatcher *d = (dispatcher *)self;
    PyObject *held[] = {(PyObject *)Py_TYPE(self), d->defaults, d->recent, d->by_owner, d->bound_type};
    for (size_t i = 0; i < sizeof held / sizeof *held; i++) Py_VISIT(held[i]);
    return 0;
}

static void dispatcher_dealloc(PyObject *self) {
    const dispatcher *d = (dispatcher *)self;
    PyObject *held[] = {d->kinds,
                        d->positions,
                        d->defaults,
                        d->recent,
                        d->by_owner,
                        d->bound_type,
                        (PyObject *)Py_TYPE(self)};
    PyObject_GC_UnTrack(self);
    PyObject_GC_Del(self);
    for (size_t i = 0; i < sizeof held / sizeof *held; i++) Py_DECREF(held[i]);
}

static PyMethodDef methods[] = {
    {"_bind", METHOD(dispatcher_bind), METH_VARARGS | METH_KEYWORDS, NULL},
    {"_repeat", dispatcher_repeat, METH_O, NULL},
    {"_find", dispatcher_find, METH_O, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, dispatcher_new},
    {Py_tp_call, dispatcher_call},
    {Py_tp_descr_get, dispatcher_get},
    {Py_tp_traverse, dispatcher_traverse},
    {Py_tp_dealloc, dispatcher_dealloc},
    {Py_tp_methods, methods},
    {0},
};

static PyType_Spec spec = {.name = "lanewise._core.Dispatcher",
                           .basicsize = sizeof(dispatcher),
                           .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                           .slots = slots};

int add_dispatcher(PyObject *module) {
    dispatcher_type = add_new_type(module, &spec);
    return dispatcher_type && add_new_type(module, &bound_spec) ? 0 : -1;
}

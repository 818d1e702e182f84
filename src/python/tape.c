/* The lists of a tape, and how an operation is appended to them. kerna._deferred.tape.Tape derives from this
 * class, and runs them. */
#include "deferred.h"

#include <structmember.h>

static PyObject *tape_clear(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    kn_py_tape *tape = (kn_py_tape *)self;
    PyObject **lists[] = {&tape->entries, &tape->steps, &tape->inputs, &tape->values};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        PyObject *empty = PyList_New(0);
        if (!empty) return NULL;
        Py_XSETREF(*lists[i], empty);
    }
    Py_RETURN_NONE;
}

static PyObject *tape_create(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    PyObject *self = type->tp_alloc(type, 0);
    PyObject *none = self ? tape_clear(self, NULL) : NULL;
    if (!none) Py_CLEAR(self);
    Py_XDECREF(none);
    return self;
}

static void tape_free(PyObject *self) {
    kn_py_tape *tape = (kn_py_tape *)self;
    Py_XDECREF(tape->entries);
    Py_XDECREF(tape->steps);
    Py_XDECREF(tape->inputs);
    Py_XDECREF(tape->values);
    Py_XDECREF(tape->report);
    Py_XDECREF(tape->error_variable);
    Py_XDECREF(tape->quiet_error_state);
    Py_TYPE(self)->tp_free(self);
}

/* Returns where a leaf comes from: an entry by its index, or input i as ~i. Only arrays share an input, so
 * that a program does not depend on which numbers happen to be one object. */
static PyObject *source_of(kn_py_tape *tape, PyObject *leaf) {
    if (Py_IS_TYPE(leaf, &kn_py_value_type)) return PyLong_FromSsize_t(((kn_py_value *)leaf)->entry);
    Py_ssize_t count = PyList_GET_SIZE(tape->inputs);
    for (Py_ssize_t i = 0; PyArray_Check(leaf) && i < count; i++)
        if (PyList_GET_ITEM(tape->inputs, i) == leaf) return PyLong_FromSsize_t(~i);
    return PyList_Append(tape->inputs, leaf) == 0 ? PyLong_FromSsize_t(~count) : NULL;
}

/* An entry is a tuple of the text and the leaves' sources. */
static PyObject *entry_of(kn_py_tape *tape, PyObject *step, PyObject *const *leaves, Py_ssize_t count) {
    PyObject *entry = PyTuple_New(1 + count);
    if (entry) PyTuple_SET_ITEM(entry, 0, Py_NewRef(PyTuple_GET_ITEM(step, KN_PY_STEP_TEXT)));
    for (Py_ssize_t i = 0; entry && i < count; i++) {
        PyObject *source = source_of(tape, leaves[i]);
        PyTuple_SET_ITEM(entry, 1 + i, source);
        if (!source) Py_CLEAR(entry);
    }
    return entry;
}

static void count_work(kn_py_tape *tape, const kn_py_value *value) {
    double bytes = (double)PyDataType_ELSIZE(value->dtype);
    for (Py_ssize_t axis = 0; axis < PyTuple_GET_SIZE(value->shape); axis++)
        bytes *= PyLong_AsDouble(PyTuple_GET_ITEM(value->shape, axis));
    tape->operations++;
    tape->total_bytes += bytes;
    tape->largest_bytes = Py_MAX(tape->largest_bytes, bytes);
}

static bool tell_report(const kn_py_tape *tape) {
    if (!tape->report || tape->report == Py_None) return true;
    PyObject *none = PyObject_CallMethod(tape->report, "add_operation", NULL);
    Py_XDECREF(none);
    return none != NULL;
}

kn_py_value *kn_py_tape_add(kn_py_tape *tape, PyObject *step, PyObject *const *leaves, Py_ssize_t count,
                            PyObject *shape) {
    if (!PyTuple_Check(step) || PyTuple_GET_SIZE(step) < KN_PY_STEP_FIELDS)
        return (kn_py_value *)PyErr_Format(PyExc_TypeError, "a tape takes a Step, not %R", step);
    kn_py_value *value = kn_py_value_new(PyTuple_GET_ITEM(step, KN_PY_STEP_DTYPE), shape,
                                         PyTuple_GET_ITEM(step, KN_PY_STEP_IS_SCALAR) == Py_True);
    if (!value) return NULL;
    value->entry = PyList_GET_SIZE(tape->entries);
    count_work(tape, value);
    PyObject *entry = PyErr_Occurred() ? NULL : entry_of(tape, step, leaves, count);
    PyObject *reference = entry ? PyWeakref_NewRef((PyObject *)value, NULL) : NULL;
    bool is_added = reference && PyList_Append(tape->entries, entry) == 0 &&
                    PyList_Append(tape->steps, step) == 0 && PyList_Append(tape->values, reference) == 0 &&
                    tell_report(tape);
    Py_XDECREF(entry);
    Py_XDECREF(reference);
    if (!is_added) Py_CLEAR(value);
    return value;
}

static PyObject *tape_add(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    if (count < 2) return PyErr_Format(PyExc_TypeError, "add takes a step, a shape and the leaves");
    return (PyObject *)kn_py_tape_add((kn_py_tape *)self, args[0], args + 2, count - 2, args[1]);
}

static PyMethodDef methods[] = {
    {"add", KN_METHOD(tape_add), METH_FASTCALL, "add(step, shape, *leaves): append an operation."},
    {"clear", tape_clear, METH_NOARGS, "Start new lists."},
    {"elementwise", KN_METHOD(kn_py_tape_elementwise), METH_FASTCALL,
     "elementwise(callee, *operands): append an operation on arrays, numbers and entries.\n\n"
     "Return its Value, or None if it is small or has no template, or NotImplemented for other operands."},
    {NULL},
};

static PyMemberDef members[] = {
    {"entries", T_OBJECT, offsetof(kn_py_tape, entries), READONLY},
    {"steps", T_OBJECT, offsetof(kn_py_tape, steps), READONLY, "The Step of each entry."},
    {"inputs", T_OBJECT, offsetof(kn_py_tape, inputs), READONLY},
    {"values", T_OBJECT, offsetof(kn_py_tape, values), READONLY, "A weak reference to each pending Value."},
    {"report", T_OBJECT, offsetof(kn_py_tape, report), 0},
    {"error_variable", T_OBJECT, offsetof(kn_py_tape, error_variable), 0, "Holds NumPy's errstate."},
    {"quiet_error_state", T_OBJECT, offsetof(kn_py_tape, quiet_error_state), 0, "One that raises nothing."},
    {"least_elements", T_PYSSIZET, offsetof(kn_py_tape, least_elements), 0, "Smaller work is NumPy's."},
    {"most_values", T_PYSSIZET, offsetof(kn_py_tape, most_values), 0, "A gate leaves a fuller tape alone."},
    {"operations", T_PYSSIZET, offsetof(kn_py_tape, operations), READONLY, "How many have been appended."},
    {"total_bytes", T_DOUBLE, offsetof(kn_py_tape, total_bytes), 0, "Of their results."},
    {"largest_bytes", T_DOUBLE, offsetof(kn_py_tape, largest_bytes), READONLY},
    {NULL},
};

PyTypeObject kn_py_tape_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Tape",
    .tp_doc = "Operations that wait. A subclass gives learn(callee, operands).",
    .tp_basicsize = sizeof(kn_py_tape),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = tape_create,
    .tp_dealloc = tape_free,
    .tp_methods = methods,
    .tp_members = members,
};

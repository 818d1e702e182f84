/* The hook through which rewritten code applies an elementwise operator. */
#include "deferred.h"

#include <stddef.h>

typedef struct {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *tape_variable, *prepare;
    bool writes;
} gate;

/* Whether the tape has room, and NumPy's errstate is one that has been found to raise nothing. */
static bool is_ready(const kn_py_tape *tape) {
    PyObject *state = NULL;
    if (PyList_GET_SIZE(tape->values) >= tape->most_values || !tape->error_variable) return false;
    if (PyContextVar_Get(tape->error_variable, Py_None, &state) < 0) PyErr_Clear();
    Py_XDECREF(state);
    return state && state == tape->quiet_error_state;
}

/* Returns None where Python must decide. */
static PyObject *pass_quickly(const gate *self, kn_py_tape *tape, PyObject *function,
                              const kn_py_operands *all) {
    if (!all->is_known) Py_RETURN_NONE;
    if (!all->has_pending && !kn_py_is_worth_recording(all, tape)) {
        bool must_flush = self->writes && PyArray_Check(all->objects[0]) && PyList_GET_SIZE(tape->values) > 0;
        return must_flush ? Py_NewRef(Py_None)
                          : PyObject_Vectorcall(function, all->objects, (size_t)all->count, NULL);
    }
    if (self->writes || !all->can_wait || !is_ready(tape)) Py_RETURN_NONE;
    PyObject *value = kn_py_record(tape, function, all);
    return value == Py_None ? value : kn_py_lazy_new((kn_py_value *)value);
}

static PyObject *pass_slowly(const gate *self, PyObject *const *args, Py_ssize_t count) {
    PyObject *call = PyObject_Vectorcall(self->prepare, args, (size_t)count, NULL);
    PyObject *callee = call ? PyTuple_GetItem(call, 0) : NULL;
    PyObject *result = callee ? PyObject_Vectorcall(callee, &PyTuple_GET_ITEM(call, 0) + 1,
                                                    (size_t)PyTuple_GET_SIZE(call) - 1, NULL)
                              : NULL;
    Py_XDECREF(call);
    return result;
}

static PyObject *gate_call(PyObject *object, PyObject *const *args, size_t flagged_count,
                           PyObject *keywords) {
    const gate *self = (gate *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count) - 1;
    if (keywords || count < 1 || count > KN_PY_MOST_OPERANDS)
        return PyErr_Format(PyExc_TypeError, "a gate takes operands, and then their operator");
    PyObject *tape = NULL;
    if (PyContextVar_Get(self->tape_variable, Py_None, &tape) < 0) return NULL;
    kn_py_operands all;
    kn_py_examine(&all, args, count);
    PyObject *result =
        PyObject_TypeCheck(tape, &kn_py_tape_type)
            ? pass_quickly(self, (kn_py_tape *)tape, args[count], &all)
            : PyErr_Format(PyExc_RuntimeError, "rewritten code runs outside its jitted function");
    Py_DECREF(tape);
    if (result != Py_None) return result;
    Py_DECREF(result);
    return pass_slowly(self, args, count + 1);
}

static PyObject *gate_create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *variable = NULL, *prepare = NULL;
    int writes = 0;
    if (!PyArg_ParseTuple(args, "O!Op:Gate", &PyContextVar_Type, &variable, &prepare, &writes)) return NULL;
    gate *self = (gate *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    self->vectorcall = gate_call;
    self->tape_variable = Py_NewRef(variable);
    self->prepare = Py_NewRef(prepare);
    self->writes = writes;
    return (PyObject *)self;
}

static void gate_free(PyObject *object) {
    Py_DECREF(((gate *)object)->tape_variable);
    Py_DECREF(((gate *)object)->prepare);
    Py_TYPE(object)->tp_free(object);
}

PyTypeObject kn_py_gate_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Gate",
    .tp_doc =
        "Gate(tape_variable, prepare, writes): a hook for an elementwise operator.\n\n"
        "It does small work at once, and records large work. For anything else it calls prepare with its\n"
        "own arguments, which returns a function and its arguments, and then it makes that call. So\n"
        "NumPy's errors and warnings come from the user's frame.",
    .tp_basicsize = sizeof(gate),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(gate, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_new = gate_create,
    .tp_dealloc = gate_free,
};

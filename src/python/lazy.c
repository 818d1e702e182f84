/* Value and Lazy, which stand for arrays that have not been computed yet. Neither can be part of a cycle,
 * since a recipe refers only to earlier values. */
#include "deferred.h"

#include <structmember.h>

kn_py_value *kn_py_value_new(PyObject *dtype, PyObject *shape, bool is_scalar) {
    if (!PyArray_DescrCheck(dtype) || !PyTuple_Check(shape))
        return (kn_py_value *)PyErr_Format(PyExc_TypeError, "a value has a dtype and a tuple for its shape");
    kn_py_value *value = (kn_py_value *)PyType_GenericAlloc(&kn_py_value_type, 0);
    if (!value) return NULL;
    value->dtype = (PyArray_Descr *)Py_NewRef(dtype);
    value->shape = Py_NewRef(shape);
    value->is_scalar = (char)is_scalar;
    value->entry = -1;
    return value;
}

static PyObject *value_create(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *dtype = NULL, *shape = NULL;
    int is_scalar = 0;
    if (!PyArg_ParseTuple(args, "OOp:Value", &dtype, &shape, &is_scalar)) return NULL;
    return (PyObject *)kn_py_value_new(dtype, shape, is_scalar);
}

static void value_free(PyObject *object) {
    kn_py_value *value = (kn_py_value *)object;
    if (value->weak_references) PyObject_ClearWeakRefs(object);
    Py_XDECREF(value->dtype);
    Py_XDECREF(value->shape);
    Py_XDECREF(value->recipe);
    Py_XDECREF(value->result);
    Py_TYPE(object)->tp_free(object);
}

static PyMemberDef value_members[] = {
    {"dtype", T_OBJECT, offsetof(kn_py_value, dtype), READONLY},
    {"shape", T_OBJECT, offsetof(kn_py_value, shape), READONLY, "A selection's extents are given as 1."},
    {"entry", T_PYSSIZET, offsetof(kn_py_value, entry), READONLY, "Its index on the tape, or -1."},
    {"recipe", T_OBJECT, offsetof(kn_py_value, recipe), 0, "How to make one that is not on the tape."},
    {"result", T_OBJECT, offsetof(kn_py_value, result), 0, "The array, or None until the flush."},
    {"is_scalar", T_BOOL, offsetof(kn_py_value, is_scalar), READONLY, "Whether NumPy would give a scalar."},
    {"is_selection", T_BOOL, offsetof(kn_py_value, is_selection), 0, "Whether it is some x[mask]."},
    {"has_views", T_BOOL, offsetof(kn_py_value, has_views), 0, "Whether a view of it has been taken."},
    {NULL},
};

PyTypeObject kn_py_value_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Value",
    .tp_doc = "The result of an operation. A flush computes those that something still refers to.",
    .tp_basicsize = sizeof(kn_py_value),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_weaklistoffset = offsetof(kn_py_value, weak_references),
    .tp_new = value_create,
    .tp_dealloc = value_free,
    .tp_members = value_members,
};

PyObject *kn_py_lazy_new(kn_py_value *value) {
    kn_py_lazy *lazy = value ? PyObject_New(kn_py_lazy, &kn_py_lazy_type) : NULL;
    if (lazy)
        lazy->value = value;
    else
        Py_XDECREF(value);
    return (PyObject *)lazy;
}

static PyObject *lazy_create(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *value = NULL;
    if (!PyArg_ParseTuple(args, "O!:Lazy", &kn_py_value_type, &value)) return NULL;
    return kn_py_lazy_new((kn_py_value *)Py_NewRef(value));
}

static void lazy_free(PyObject *object) {
    Py_DECREF(((kn_py_lazy *)object)->value);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *lazy_replace(PyObject *self, PyObject *value) {
    if (!Py_IS_TYPE(value, &kn_py_value_type)) return PyErr_Format(PyExc_TypeError, "replace takes a Value");
    Py_SETREF(((kn_py_lazy *)self)->value, (kn_py_value *)Py_NewRef(value));
    Py_RETURN_NONE;
}

/* A debugger may show one. */
static PyObject *lazy_repr(PyObject *self) {
    const kn_py_value *value = ((kn_py_lazy *)self)->value;
    if (value->result) return PyObject_Repr(value->result);
    return PyUnicode_FromFormat("<deferred %S array of shape %R>", value->dtype, value->shape);
}

static PyMemberDef lazy_members[] = {{"value", T_OBJECT, offsetof(kn_py_lazy, value), READONLY}, {NULL}};
static PyMethodDef lazy_methods[] = {
    {"replace", lazy_replace, METH_O, "Give it the value that it has after an update such as +=."},
    {NULL},
};

PyTypeObject kn_py_lazy_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Lazy",
    .tp_doc = "What rewritten code holds in place of an array.",
    .tp_basicsize = sizeof(kn_py_lazy),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = lazy_create,
    .tp_dealloc = lazy_free,
    .tp_repr = lazy_repr,
    .tp_members = lazy_members,
    .tp_methods = lazy_methods,
};

PyObject *kn_py_current(PyObject *object) {
    if (Py_IS_TYPE(object, &kn_py_lazy_type)) object = (PyObject *)((kn_py_lazy *)object)->value;
    if (!Py_IS_TYPE(object, &kn_py_value_type)) return object;
    PyObject *result = ((kn_py_value *)object)->result;
    return result ? result : object;
}

PyObject *kn_py_current_function(PyObject *Py_UNUSED(module), PyObject *object) {
    return Py_NewRef(kn_py_current(object));
}

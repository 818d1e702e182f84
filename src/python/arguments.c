/* The fast path of a call to a kerna.jit function. It sorts the arguments into three lists:
 *   - the key, which selects a trace: the dtype and rank of each array, and the value of each static
 * argument;
 *   - the inputs, which are passed to the traced program;
 *   - the statics, which are other objects that the trace depends on.
 * Only the common kinds of argument are handled here. The rest go to the `sort` method in
 * kerna/_arguments.py. An argument's "place" is its position or its keyword. */
#include "binding.h"

typedef struct {
    PyObject *static_places, *sort_other;
    PyObject *key, *inputs, *statics; /* lists */
} sorting;

/* Appends two items to the key. Steals `second`, which may be NULL. */
static bool add_to_key(sorting *lists, PyObject *first, PyObject *second) {
    bool added = second && PyList_Append(lists->key, first) == 0 && PyList_Append(lists->key, second) == 0;
    Py_XDECREF(second);
    return added;
}

/* An array adds its dtype and rank to the key, and a number adds its type. */
static bool add_input_to_key(sorting *lists, PyObject *value) {
    if (!PyArray_CheckExact(value)) return PyList_Append(lists->key, (PyObject *)Py_TYPE(value)) == 0;
    PyArrayObject *array = (PyArrayObject *)value;
    return add_to_key(lists, (PyObject *)PyArray_DESCR(array), PyLong_FromLong(PyArray_NDIM(array)));
}

static bool sort_one(sorting *lists, PyObject *place, PyObject *value) {
    int is_static = PySet_Contains(lists->static_places, place);
    if (is_static < 0) return false;
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (!is_static && kn_py_is_plain(value) && !PyBool_Check(value)) {
        return add_input_to_key(lists, value) && PyList_Append(lists->inputs, value) == 0;
    }
    if (value == Py_None || PyUnicode_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value))
        return add_to_key(lists, type, Py_NewRef(value));
    PyObject *none = PyObject_CallFunctionObjArgs(lists->sort_other, place, value, lists->key, lists->inputs,
                                                  lists->statics, NULL);
    Py_XDECREF(none);
    return none != NULL;
}

/* `keywords` belongs to this call alone, so it cannot change during the loop. In the key, an Ellipsis
 * marks the next item as a keyword. */
static bool sort_all(sorting *lists, PyObject *args, PyObject *keywords) {
    bool sorted = true;
    for (Py_ssize_t i = 0; sorted && i < PyTuple_GET_SIZE(args); i++) {
        PyObject *place = PyLong_FromSsize_t(i);
        sorted = place && sort_one(lists, place, PyTuple_GET_ITEM(args, i));
        Py_XDECREF(place);
    }
    PyObject *keyword = NULL, *value = NULL;
    for (Py_ssize_t next = 0; sorted && PyDict_Next(keywords, &next, &keyword, &value);)
        sorted = add_to_key(lists, Py_Ellipsis, Py_NewRef(keyword)) && sort_one(lists, keyword, value);
    return sorted;
}

PyObject *kn_py_sort_arguments(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 4 || !PyTuple_Check(args[0]) || !PyDict_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "sort_arguments takes a tuple, a dict, a set and a function");
    sorting lists = {args[2], args[3], PyList_New(0), PyList_New(0), PyList_New(0)};
    bool sorted = lists.key && lists.inputs && lists.statics && sort_all(&lists, args[0], args[1]);
    PyObject *key = sorted ? PyList_AsTuple(lists.key) : NULL;
    PyObject *result = key ? PyTuple_Pack(3, key, lists.inputs, lists.statics) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(lists.key);
    Py_XDECREF(lists.inputs);
    Py_XDECREF(lists.statics);
    return result;
}

typedef struct {
    uintptr_t begin, end;
} address_range;

static address_range range_of(PyArrayObject *array) {
    uintptr_t first = (uintptr_t)PyArray_DATA(array);
    address_range range = {first, first + (uintptr_t)PyArray_ITEMSIZE(array)};
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        if (PyArray_DIM(array, axis) == 0) return (address_range){0, 0};
        npy_intp stride = PyArray_STRIDE(array, axis);
        uintptr_t to_last = (uintptr_t)stride * (uintptr_t)(PyArray_DIM(array, axis) - 1);
        if (stride < 0)
            range.begin += to_last;
        else
            range.end += to_last;
    }
    return range;
}

static bool are_surely_apart(PyObject *array, PyObject *other) {
    if (!PyArray_Check(array)) return false;
    if (!PyArray_Check(other)) return kn_py_is_plain(other);
    address_range a = range_of((PyArrayObject *)array), b = range_of((PyArrayObject *)other);
    return a.end <= b.begin || b.end <= a.begin;
}

/* Whether an input at one of the positions may share memory with another, going by their bounds alone. */
PyObject *kn_py_may_overlap(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 2 || !PyList_Check(args[0]) || !PyList_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "may_overlap takes a list of inputs and a list of positions");
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(args[1]); i++) {
        Py_ssize_t position = PyLong_AsSsize_t(PyList_GET_ITEM(args[1], i));
        PyObject *array = PyErr_Occurred() ? NULL : PyList_GetItem(args[0], position);
        if (!array) return NULL;
        for (Py_ssize_t other = 0; other < PyList_GET_SIZE(args[0]); other++)
            if (other != position && !are_surely_apart(array, PyList_GET_ITEM(args[0], other)))
                Py_RETURN_TRUE;
    }
    Py_RETURN_FALSE;
}

PyObject *kn_py_convert_argument(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 2) return PyErr_Format(PyExc_TypeError, "convert takes an operand and its name");
    return kn_py_convert(args[0], args[1]);
}

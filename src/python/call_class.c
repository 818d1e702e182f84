/* Sorts the calls of a kerna.jit function into classes that are likely to run best in the same way: those
 * with the same kinds of argument, at about the same sizes. A class is a hash. Two that collide only share a
 * choice of tier, and every tier gives the right result. */
#include "binding.h"

/* A container is looked at only this far, so that the cost does not grow with it. */
enum { MOST_DEPTH = 2, MOST_ITEMS = 4 };

static uint64_t mix(uint64_t hash, uint64_t part) {
    const uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
    hash = (hash ^ part) * odd_multiplier;
    return hash ^ (hash >> 32);
}

static uint64_t bit_length(int64_t count) {
    return count > 0 ? 64 - (uint64_t)__builtin_clzll((uint64_t)count) : 0;
}

static uint64_t mix_value(uint64_t hash, PyObject *value, int depth);

/* Gives new references to the first items of a dict or a list, which another thread may be changing. Returns
 * their count. */
static int take_items(PyObject *container, PyObject *items[MOST_ITEMS]) {
    int count = 0;
    Py_BEGIN_CRITICAL_SECTION(container);
    if (PyDict_CheckExact(container)) {
        PyObject *item = NULL;
        for (Py_ssize_t next = 0; count < MOST_ITEMS && PyDict_Next(container, &next, NULL, &item);)
            items[count++] = Py_NewRef(item);
    } else if (PyList_GET_SIZE(container) > 0) {
        /* A list often grows from call to call, and its items are alike. */
        items[count++] = Py_NewRef(PyList_GET_ITEM(container, 0));
    }
    Py_END_CRITICAL_SECTION();
    return count;
}

static uint64_t mix_items(uint64_t hash, PyObject *container, int depth) {
    if (PyTuple_Check(container)) {
        for (Py_ssize_t i = 0; i < Py_MIN(PyTuple_GET_SIZE(container), MOST_ITEMS); i++)
            hash = mix_value(hash, PyTuple_GET_ITEM(container, i), depth);
    } else if (PyDict_CheckExact(container) || PyList_CheckExact(container)) {
        PyObject *items[MOST_ITEMS];
        for (int i = 0, count = take_items(container, items); i < count; i++) {
            hash = mix_value(hash, items[i], depth);
            Py_DECREF(items[i]);
        }
    }
    return hash;
}

static uint64_t mix_value(uint64_t hash, PyObject *value, int depth) {
    hash = mix(hash, (uintptr_t)Py_TYPE(value));
    if (PyArray_CheckExact(value)) {
        PyArrayObject *array = (PyArrayObject *)value;
        hash = mix(hash, (uint64_t)PyArray_TYPE(array) << 8 | (uint64_t)PyArray_NDIM(array));
        return mix(hash, bit_length(PyArray_SIZE(array)));
    }
    if (PyBool_Check(value)) return mix(hash, value == Py_True);
    if (PyLong_CheckExact(value) && depth == 0) { /* It may be a size, or a count of steps. */
        int overflow = 0;
        return mix(hash, bit_length(PyLong_AsLongLongAndOverflow(value, &overflow)) / 2);
    }
    return depth < MOST_DEPTH ? mix_items(hash, value, depth + 1) : hash;
}

PyObject *kn_py_call_class(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 2 || !PyTuple_Check(args[0]) || !PyDict_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "call_class takes a tuple and a dict");
    uint64_t hash = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(args[0]); i++)
        hash = mix_value(hash, PyTuple_GET_ITEM(args[0], i), 0);
    PyObject *value = NULL;
    for (Py_ssize_t next = 0; PyDict_Next(args[1], &next, NULL, &value);) hash = mix_value(hash, value, 0);
    return PyLong_FromUnsignedLongLong(hash);
}

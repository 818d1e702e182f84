/* Between kerna._sparse.Parts and kerna_array. */
#include "binding.h"

enum { DATA, INDICES, POINTERS, ROWS, COLUMNS, IS_CSC, MATRIX };

static PyArrayObject *array_in(PyObject *parts, int item) {
    return (PyArrayObject *)PyTuple_GET_ITEM(parts, item);
}

bool kn_py_describe_sparse(PyObject *parts, PyObject *name, kerna_array *array, kn_py_held *held) {
    if (!kn_py_describe(PyTuple_GET_ITEM(parts, DATA), name, array, held)) return false;
    PyArrayObject *indices = array_in(parts, INDICES);
    held->shape[0] = PyLong_AsLongLong(PyTuple_GET_ITEM(parts, ROWS));
    held->shape[1] = PyLong_AsLongLong(PyTuple_GET_ITEM(parts, COLUMNS));
    held->pattern = (kerna_pattern){PyTuple_GET_ITEM(parts, IS_CSC) == Py_True ? KERNA_CSC : KERNA_CSR,
                                    PyArray_ITEMSIZE(indices) == sizeof(int32_t) ? KERNA_INT32 : KERNA_INT64,
                                    Py_MIN(array->shape[0], PyArray_DIM(indices, 0)),
                                    PyArray_DATA(array_in(parts, POINTERS)), PyArray_DATA(indices)};
    *array = (kerna_array){array->data, array->dtype,          2,
                           held->shape, .flags = array->flags, .pattern = &held->pattern};
    return !PyErr_Occurred();
}

PyObject *kn_py_sparse_matrix(PyObject *parts) {
    return PyTuple_GET_ITEM(parts, MATRIX);
}

bool kn_py_release_indices(PyObject *parts, PyObject *name) {
    if (!PyArray_ISWRITEABLE(array_in(parts, INDICES)) || !PyArray_ISWRITEABLE(array_in(parts, POINTERS))) {
        PyErr_Format(PyExc_ValueError, "output %R has read-only indices, and shares them with no input",
                     name);
        return false;
    }
    PyObject *none = PyObject_CallOneArg(kn_py.forget_order, kn_py_sparse_matrix(parts));
    Py_XDECREF(none);
    return none != NULL;
}

static PyObject *vector(PyObject *base, void *data, kerna_dtype dtype, int64_t length) {
    return kn_py_view(base, &(kerna_array){data, dtype, 1, &length});
}

PyObject *kn_py_assemble(PyObject *base, const kerna_array *result, PyObject *like) {
    const kerna_pattern *pattern = result->pattern;
    bool is_csc = pattern->format == KERNA_CSC;
    PyObject *data = vector(base, result->data, result->dtype, pattern->count);
    PyObject *indices = data ? vector(base, pattern->indices, pattern->index_dtype, pattern->count) : NULL;
    PyObject *pointers =
        indices ? vector(base, pattern->pointers, pattern->index_dtype, result->shape[is_csc] + 1) : NULL;
    PyObject *matrix = pointers
                           ? PyObject_CallFunction(kn_py.assemble, "((OOOLLOO))", data, indices, pointers,
                                                   (long long)result->shape[0], (long long)result->shape[1],
                                                   is_csc ? Py_True : Py_False, kn_py_sparse_matrix(like))
                           : NULL;
    Py_XDECREF(data);
    Py_XDECREF(indices);
    Py_XDECREF(pointers);
    return matrix;
}

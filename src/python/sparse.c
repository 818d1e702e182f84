/* Describes SciPy's CSR and CSC matrices as kerna_array, and wraps sparse results as SciPy objects. Both
 * go through a matrix's "parts", the tuple kerna._sparse.Parts. */
#include "binding.h"

/* The items of kerna._sparse.Parts */
enum { DATA, INDICES, POINTERS, ROWS, COLUMNS, IS_CSC, MATRIX, PART_COUNT };
/* kerna._sparse.ATTRIBUTES names the same three arrays, and then the shape. */
enum { SHAPE = POINTERS + 1, ATTRIBUTE_COUNT };

static PyArrayObject *array_in(PyObject *parts, int item) {
    return (PyArrayObject *)PyTuple_GET_ITEM(parts, item);
}

static bool is_plain_vector(PyObject *object) {
    PyArrayObject *array = (PyArrayObject *)object;
    return object && PyArray_CheckExact(object) && PyArray_NDIM(array) == 1 &&
           PyArray_IS_C_CONTIGUOUS(array) && PyArray_ISNOTSWAPPED(array);
}

/* Whether the matrix's attributes, some of which may be NULL, can be used without conversion. */
static bool are_ready(PyObject *const *found, PyObject *shape, bool is_csc) {
    if (!is_plain_vector(found[DATA]) || !is_plain_vector(found[INDICES]) ||
        !is_plain_vector(found[POINTERS]) || !shape || !PyTuple_CheckExact(shape) ||
        PyTuple_GET_SIZE(shape) != 2)
        return false;
    PyArrayObject *pointers = (PyArrayObject *)found[POINTERS];
    int type = PyArray_TYPE(pointers);
    int compressed_axis = is_csc ? 1 : 0;
    return (type == NPY_INT32 || type == NPY_INT64) &&
           PyArray_TYPE((PyArrayObject *)found[INDICES]) == type &&
           PyLong_AsLongLong(PyTuple_GET_ITEM(shape, compressed_axis)) == PyArray_DIM(pointers, 0) - 1;
}

PyObject *kn_py_ready_parts(PyObject *matrix) {
    PyObject *is_csc = PyDict_GetItem(kn_py.sparse_classes, (PyObject *)Py_TYPE(matrix));
    if (!is_csc) return NULL;
    PyObject *found[ATTRIBUTE_COUNT] = {0}, *parts = NULL;
    for (int i = 0; i < ATTRIBUTE_COUNT && !PyErr_Occurred(); i++)
        found[i] = PyObject_GetAttr(matrix, PyTuple_GET_ITEM(kn_py.sparse_attributes, i));
    PyObject *shape = found[SHAPE];
    if (are_ready(found, shape, is_csc == Py_True) && !PyErr_Occurred())
        parts = PyTuple_Pack(PART_COUNT, found[DATA], found[INDICES], found[POINTERS],
                             PyTuple_GET_ITEM(shape, 0), PyTuple_GET_ITEM(shape, 1), is_csc, matrix);
    for (int i = 0; i < ATTRIBUTE_COUNT; i++) Py_XDECREF(found[i]);
    PyErr_Clear();
    return parts;
}

bool kn_py_describe_sparse(PyObject *parts, PyObject *name, kerna_array *array, kn_py_held *held) {
    if (!kn_py_describe(PyTuple_GET_ITEM(parts, DATA), name, array, held)) return false;
    PyArrayObject *indices = array_in(parts, INDICES);
    held->shape[0] = PyLong_AsLongLong(PyTuple_GET_ITEM(parts, ROWS));
    held->shape[1] = PyLong_AsLongLong(PyTuple_GET_ITEM(parts, COLUMNS));
    held->pattern = (kerna_pattern){
        .format = PyTuple_GET_ITEM(parts, IS_CSC) == Py_True ? KERNA_CSC : KERNA_CSR,
        .index_dtype = PyArray_ITEMSIZE(indices) == sizeof(int32_t) ? KERNA_INT32 : KERNA_INT64,
        .count = Py_MIN(array->shape[0], PyArray_DIM(indices, 0)),
        .pointers = PyArray_DATA(array_in(parts, POINTERS)),
        .indices = PyArray_DATA(indices),
    };
    /* So far `array` has described the vector of values. */
    *array = (kerna_array){
        .data = array->data,
        .dtype = array->dtype,
        .rank = 2,
        .shape = held->shape,
        .flags = array->flags,
        .pattern = &held->pattern,
    };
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
    int64_t rows = result->shape[0], columns = result->shape[1];
    int64_t pointer_count = (is_csc ? columns : rows) + 1;
    PyObject *indices = NULL, *pointers = NULL, *matrix = NULL;
    PyObject *data = vector(base, result->data, result->dtype, pattern->count);
    if (data) indices = vector(base, pattern->indices, pattern->index_dtype, pattern->count);
    if (indices) pointers = vector(base, pattern->pointers, pattern->index_dtype, pointer_count);
    if (pointers)
        matrix =
            PyObject_CallFunction(kn_py.assemble, "((OOOLLOO))", data, indices, pointers, (long long)rows,
                                  (long long)columns, is_csc ? Py_True : Py_False, kn_py_sparse_matrix(like));
    Py_XDECREF(data);
    Py_XDECREF(indices);
    Py_XDECREF(pointers);
    return matrix;
}

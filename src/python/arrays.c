/* Describes NumPy arrays and Python numbers as kerna_array, and makes the NumPy arrays that hold results. */
#include "binding.h"

_Static_assert(_Generic((npy_intp)0, int64_t: 1, default: 0), "shapes and strides are shared with NumPy");

/* A result of at least this size comes from Kerna's buffer pool, whose memory is aligned and already paged
 * in. For a smaller one, that gains less than the extra owner object costs, so NumPy allocates it. */
enum { POOLED_BYTES = 32 * 1024 };

static const kerna_dtype dtype_of_type_number[NPY_NTYPES_LEGACY] = {
    [NPY_BOOL] = KERNA_BOOL,     [NPY_INT8] = KERNA_INT8,        [NPY_INT16] = KERNA_INT16,
    [NPY_INT32] = KERNA_INT32,   [NPY_LONG] = KERNA_INT64,       [NPY_LONGLONG] = KERNA_INT64,
    [NPY_UINT8] = KERNA_UINT8,   [NPY_UINT16] = KERNA_UINT16,    [NPY_UINT32] = KERNA_UINT32,
    [NPY_ULONG] = KERNA_UINT64,  [NPY_ULONGLONG] = KERNA_UINT64, [NPY_HALF] = KERNA_FLOAT16,
    [NPY_FLOAT] = KERNA_FLOAT32, [NPY_DOUBLE] = KERNA_FLOAT64,
};

static const int type_number_of_dtype[] = {
    [KERNA_BOOL] = NPY_BOOL,     [KERNA_INT8] = NPY_INT8,     [KERNA_INT16] = NPY_INT16,
    [KERNA_INT32] = NPY_INT32,   [KERNA_INT64] = NPY_INT64,   [KERNA_UINT8] = NPY_UINT8,
    [KERNA_UINT16] = NPY_UINT16, [KERNA_UINT32] = NPY_UINT32, [KERNA_UINT64] = NPY_UINT64,
    [KERNA_FLOAT16] = NPY_HALF,  [KERNA_FLOAT32] = NPY_FLOAT, [KERNA_FLOAT64] = NPY_DOUBLE,
};

/* ml_dtypes' bfloat16, once it has been needed. */
static PyObject *_Atomic bfloat16;

/* Returns a borrowed reference. */
static PyObject *load_bfloat16(void) {
    PyObject *loaded = bfloat16;
    return loaded ? loaded : kn_py_keep_first(&bfloat16, PyObject_CallNoArgs(kn_py.bfloat16));
}

/* Inputs and given outputs */

static bool is_bfloat16(const PyArray_Descr *descr) {
    const char *name = descr->typeobj->tp_name;
    return PyDataType_ELSIZE(descr) == 2 &&
           (strcmp(name, "ml_dtypes.bfloat16") == 0 || strcmp(name, "bfloat16") == 0);
}

static kerna_dtype dtype_of(const PyArray_Descr *descr) {
    if (descr->type_num >= 0 && descr->type_num < NPY_NTYPES_LEGACY)
        return dtype_of_type_number[descr->type_num];
    return is_bfloat16(descr) ? KERNA_BFLOAT16 : KERNA_DTYPE_NONE;
}

static bool describe_array(PyArrayObject *object, PyObject *name, kerna_array *array) {
    *array = (kerna_array){
        .data = PyArray_DATA(object),
        .dtype = dtype_of(PyArray_DESCR(object)),
        .rank = PyArray_NDIM(object),
        .shape = PyArray_DIMS(object),
        .strides = PyArray_STRIDES(object),
        .flags = (PyArray_ISBYTESWAPPED(object) ? KERNA_ARRAY_BYTE_SWAPPED : 0) |
                 (PyArray_ISWRITEABLE(object) ? 0 : KERNA_ARRAY_READ_ONLY),
    };
    if (array->dtype != KERNA_DTYPE_NONE) return true;
    PyErr_Format(PyExc_TypeError, "%R has dtype %S; Kerna takes bool, integers and real floats up to 64 bits",
                 name, PyArray_DESCR(object));
    return false;
}

static kerna_dtype read_integer(PyObject *object, PyObject *name, kn_py_held *number) {
    int overflow = 0;
    number->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) return KERNA_INT64;
    number->natural = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred()) return KERNA_UINT64;
    PyErr_Format(PyExc_OverflowError, "%R is a Python integer that does not fit in 64 bits; pass a float",
                 name);
    return KERNA_DTYPE_NONE;
}

static kerna_dtype read_number(PyObject *object, PyObject *name, kn_py_held *number) {
    if (PyFloat_CheckExact(object)) {
        number->real = PyFloat_AS_DOUBLE(object);
        return KERNA_FLOAT64;
    }
    if (PyBool_Check(object)) {
        number->truth = object == Py_True;
        return KERNA_BOOL;
    }
    return read_integer(object, name, number);
}

bool kn_py_describe(PyObject *object, PyObject *name, kerna_array *array, kn_py_held *held) {
    if (PyArray_Check(object)) return describe_array((PyArrayObject *)object, name, array);
    if (PyTuple_Check(object)) return kn_py_describe_sparse(object, name, array, held);
    if (kn_py_is_tensor(object)) {
        *array = ((kn_py_tensor *)object)->array;
        return true;
    }
    *array = (kerna_array){.data = held, .dtype = read_number(object, name, held), .flags = KERNA_ARRAY_WEAK};
    return array->dtype != KERNA_DTYPE_NONE;
}

/* Returns whether the list holds just `length` ints, which all fit. */
static bool copy_int64s(PyObject *list, int64_t *values, npy_intp length) {
    if (PyList_GET_SIZE(list) != length) return false;
    for (npy_intp i = 0; i < length; i++) {
        PyObject *item = PyList_GET_ITEM(list, i);
        if (!PyLong_CheckExact(item)) return false;
        int overflow = 0;
        values[i] = PyLong_AsLongLongAndOverflow(item, &overflow);
        if (overflow) return false;
    }
    return true;
}

/* Data loaders pass row indices as lists of ints, and numpy.asarray would take longer to convert such a list
 * than the kernel takes to gather the rows. For any other list this returns NULL and sets no exception. */
static PyObject *from_int64_list(PyObject *list) {
    PyObject *array = NULL;
    Py_BEGIN_CRITICAL_SECTION(list);
    npy_intp length = PyList_GET_SIZE(list);
    /* To allocate may suspend the critical section, so the copy checks the list anew. */
    if (length > 0 && PyLong_CheckExact(PyList_GET_ITEM(list, 0)))
        array = PyArray_SimpleNew(1, &length, NPY_INT64);
    if (array && !copy_int64s(list, PyArray_DATA((PyArrayObject *)array), length)) Py_CLEAR(array);
    Py_END_CRITICAL_SECTION();
    return array;
}

PyObject *kn_py_convert(PyObject *object, PyObject *name) {
    if (kn_py_is_tensor(object)) return Py_NewRef(object);
    if (PyArray_IsScalar(object, Generic)) return PyArray_FromScalar(object, NULL);
    if (PyList_CheckExact(object)) {
        PyObject *array = from_int64_list(object);
        if (array || PyErr_Occurred()) return array;
    }
    PyObject *ready = kn_py_ready_tensor(object, name);
    if (!ready) ready = kn_py_ready_parts(object);
    return ready ? ready : PyObject_CallFunctionObjArgs(kn_py.as_input, object, name, NULL);
}

PyObject *kn_py_convert_output(PyObject *object, PyObject *name) {
    PyObject *ready = PyArray_CheckExact(object) ? Py_NewRef(object) : kn_py_ready_parts(object);
    return ready ? ready : PyObject_CallFunctionObjArgs(kn_py.as_output, object, name, NULL);
}

/* New outputs */

/* The owner of a result's memory, which is the NumPy array's `base`. It offers the buffer protocol because
 * NumPy lets a read-only array be made writable again only if its base is a writable buffer. */
typedef struct {
    PyObject ob_base;
    void *data;
    Py_ssize_t bytes;
    kerna_array result; /* if kerna_run allocated it */
} pooled_buffer;

static void buffer_free(PyObject *self) {
    pooled_buffer *buffer = (pooled_buffer *)self;
    if (buffer->result.owner)
        kerna_array_free(&buffer->result);
    else
        kerna_buffer_free(buffer->data);
    Py_TYPE(self)->tp_free(self);
}

static int buffer_view(PyObject *self, Py_buffer *view, int flags) {
    pooled_buffer *buffer = (pooled_buffer *)self;
    return PyBuffer_FillInfo(view, self, buffer->data, buffer->bytes, 0, flags);
}

static PyBufferProcs buffer_protocol = {.bf_getbuffer = buffer_view};

PyTypeObject kn_py_buffer_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Buffer",
    .tp_doc = "An array's memory, which returns to Kerna's buffer pool when its last view is gone.",
    .tp_basicsize = sizeof(pooled_buffer),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = buffer_free,
    .tp_as_buffer = &buffer_protocol,
};

static pooled_buffer *buffer_new(kerna_context *context, size_t bytes) {
    pooled_buffer *buffer = PyObject_New(pooled_buffer, &kn_py_buffer_type);
    if (!buffer) return NULL;
    buffer->bytes = (Py_ssize_t)bytes;
    buffer->result = (kerna_array){0};
    buffer->data = kerna_buffer_new(context, bytes);
    if (buffer->data) return buffer;
    Py_DECREF(buffer);
    PyErr_Format(PyExc_MemoryError, "cannot allocate %zu bytes for a result", bytes);
    return NULL;
}

PyObject *kn_py_buffer_new(kerna_context *context, size_t bytes) {
    return (PyObject *)buffer_new(context, bytes);
}

static PyArray_Descr *new_descr(kerna_dtype dtype) {
    if (dtype != KERNA_BFLOAT16) return PyArray_DescrFromType(type_number_of_dtype[dtype]);
    return (PyArray_Descr *)Py_XNewRef(load_bfloat16());
}

/* NumPy allocates if `data` is NULL. */
static PyObject *new_array(const kerna_array *layout, void *data) {
    PyArray_Descr *descr = new_descr(layout->dtype);
    if (!descr) return NULL;
    return PyArray_NewFromDescr(&PyArray_Type, descr, layout->rank, layout->shape, layout->strides, data,
                                data ? NPY_ARRAY_WRITEABLE : 0, NULL);
}

/* This cannot overflow, since the library has already refused any output that large. */
static size_t dense_bytes(const kerna_array *layout) {
    size_t bytes = kerna_dtype_size(layout->dtype);
    for (int axis = 0; axis < layout->rank; axis++) bytes *= (size_t)layout->shape[axis];
    return bytes;
}

PyObject *kn_py_own(const kerna_array *result) {
    pooled_buffer *buffer = PyObject_New(pooled_buffer, &kn_py_buffer_type);
    kerna_array taken = *result;
    if (!buffer) {
        kerna_array_free(&taken);
        return NULL;
    }
    buffer->data = taken.data;
    buffer->bytes = (Py_ssize_t)(taken.pattern ? (size_t)taken.pattern->count * kerna_dtype_size(taken.dtype)
                                               : dense_bytes(&taken));
    buffer->result = taken;
    return (PyObject *)buffer;
}

PyObject *kn_py_view(PyObject *base, const kerna_array *array) {
    PyObject *view = new_array(array, array->data);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(base)) < 0) Py_CLEAR(view);
    return view;
}

PyObject *kn_py_allocate(kerna_context *context, const kerna_array *layout) {
    size_t bytes = dense_bytes(layout);
    if (bytes < POOLED_BYTES) return new_array(layout, NULL);

    pooled_buffer *buffer = buffer_new(context, bytes);
    if (!buffer) return NULL;
    kerna_array placed = *layout;
    placed.data = buffer->data;
    PyObject *array = kn_py_view((PyObject *)buffer, &placed);
    Py_DECREF(buffer);
    return array;
}

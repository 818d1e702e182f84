/* kerna._core.Tensor: another library's array, borrowed for one call through a DLPack capsule.
 * kerna/_tensors.py handles the general case. This file also has a fast path for ordinary PyTorch tensors. */
#include "binding.h"

#include <kerna/dlpack.h>

/* DLManagedTensorVersioned of DLPack 1.x, which the system's header may be too old to declare. */
typedef struct {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(void *);
    uint64_t flags;
    DLTensor tensor;
} versioned_tensor;

/* DLPack lets a consumer take ownership by renaming the capsule. Kerna never does, so the capsule's own
 * destructor releases the tensor. */
static const DLTensor *tensor_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return &((DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) return NULL;
    const versioned_tensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    return versioned->major == 1 ? &versioned->tensor : NULL;
}

/* Whether the memory at `start` holds every element. None of PyTorch's strides is negative. */
static bool lies_within(const kerna_array *array, uintptr_t start, size_t bytes) {
    uintptr_t dense_stride = kerna_dtype_size(array->dtype), end = (uintptr_t)array->data + dense_stride;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        uintptr_t extent = (uintptr_t)array->shape[axis];
        if (extent == 0) return true;
        end += (extent - 1) * (array->strides ? (uintptr_t)array->strides[axis] : dense_stride);
        dense_stride *= extent;
    }
    return (uintptr_t)array->data >= start && end - start <= bytes;
}

/* The result keeps `source` alive, and has its own copy of the shape, which PyTorch may change. */
static kn_py_tensor *describe(const DLTensor *tensor, PyObject *source, PyObject *name) {
    kn_py_tensor *self = (kn_py_tensor *)PyType_GenericAlloc(&kn_py_tensor_type, 0);
    if (!self) return NULL;
    const char *cause = NULL;
    kerna_status status = kerna_from_dlpack(tensor, &self->array, self->strides, &cause);
    if (status != KERNA_OK) {
        Py_DECREF(self);
        PyErr_Format(status == KERNA_ERROR_TYPE ? PyExc_TypeError : PyExc_ValueError,
                     "%R cannot be an operand: %s", name, cause);
        return NULL;
    }
    for (int axis = 0; axis < self->array.rank; axis++) self->shape[axis] = self->array.shape[axis];
    self->array.shape = self->shape;
    self->source = Py_NewRef(source);
    return self;
}

/* For a PyTorch tensor, `start` and `bytes` give its storage, which the tensor is checked against. For any
 * other library's, `bytes` is -1. */
static PyObject *borrow(PyObject *capsule, PyObject *source, PyObject *name, uintptr_t start,
                        Py_ssize_t bytes) {
    const DLTensor *tensor = tensor_in(capsule);
    if (!tensor) return PyErr_Format(PyExc_TypeError, "%R gave no unused capsule of DLPack 0.x or 1.x", name);
    kn_py_tensor *self = describe(tensor, source, name);
    if (!self) return NULL;
    self->capsule = Py_NewRef(capsule);
    self->is_torch = bytes >= 0;
    if (self->is_torch && !lies_within(&self->array, start, (size_t)bytes)) {
        Py_DECREF(self);
        return PyErr_Format(PyExc_TypeError, "%R reaches past its storage, which has been freed or shrunk",
                            name);
    }
    return (PyObject *)self;
}

static PyObject *tensor_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *capsule = NULL, *source = NULL, *name = NULL;
    unsigned long long start = 0;
    Py_ssize_t bytes = -1;
    if (!PyArg_ParseTuple(args, "OOU|Kn:Tensor", &capsule, &source, &name, &start, &bytes)) return NULL;
    return borrow(capsule, source, name, start, bytes);
}

/* The start of DLPackExchangeAPI, which a class of tensors offers from DLPack 1.3 on. */
typedef struct {
    uint32_t major, minor;
    void *older_table, *allocate, *to_managed, *from_managed;
    int (*view)(void *object, DLTensor *tensor); /* It allocates nothing, and returns 0 on success. */
} exchange_table;

PyObject *kn_py_view_tensor(PyObject *exchange, PyObject *object, PyObject *name) {
    const exchange_table *table = PyCapsule_GetPointer(exchange, "dlpack_exchange_api");
    if (!table) return NULL;
    if (table->major != 1 || !table->view)
        return PyErr_Format(PyExc_TypeError, "%R has no view by DLPack 1.x", name);
    DLTensor tensor;
    return table->view(object, &tensor) == 0 ? (PyObject *)describe(&tensor, object, name) : NULL;
}

/* The shortcut for plain PyTorch tensors */

/* The items of kerna._tensors.SHORTCUT */
enum { TENSOR_CLASS, TO_DLPACK, FORWARD_MODE, IS_TRACING, FUNCTION_MODES, DISPATCH_MODES, PART_COUNT };
/* The items of kerna._tensors.ATTRIBUTES */
enum { REQUIRES_GRAD, IS_NEG, CURRENT_LEVEL, UNTYPED_STORAGE, DATA_PTR, NBYTES };

static PyObject *part(Py_ssize_t index) {
    return PyList_GET_ITEM(kn_py.torch_shortcut, index);
}

static PyObject *attribute_name(Py_ssize_t index) {
    return PyTuple_GET_ITEM(kn_py.torch_attributes, index);
}

/* Returns the value of an int or a bool, or -1 on failure. Steals `object`, which may be NULL. */
static Py_ssize_t take_number(PyObject *object) {
    Py_ssize_t number = object ? PyLong_AsSsize_t(object) : -1;
    Py_XDECREF(object);
    return number;
}

/* Whether nothing is tracing or intercepting PyTorch's operations, and the tensor needs no gradient, is
 * not a negated view, and cannot have a forward-mode tangent. These mirror the checks of borrow_torch in
 * kerna/_tensors.py. */
static bool is_plain(PyObject *tensor) {
    for (int i = IS_TRACING; i <= DISPATCH_MODES; i++)
        if (take_number(PyObject_CallNoArgs(part(i))) != 0) return false;
    return take_number(PyObject_GetAttr(tensor, attribute_name(REQUIRES_GRAD))) == 0 &&
           take_number(PyObject_CallMethodNoArgs(tensor, attribute_name(IS_NEG))) == 0 &&
           take_number(PyObject_GetAttr(part(FORWARD_MODE), attribute_name(CURRENT_LEVEL))) < 0 &&
           !PyErr_Occurred();
}

/* The list is empty until the Python code has met its first PyTorch tensor, and then keeps the same items. */
static bool is_exact_tensor(PyObject *object) {
    bool is_exact = false;
    Py_BEGIN_CRITICAL_SECTION(kn_py.torch_shortcut);
    is_exact = PyList_GET_SIZE(kn_py.torch_shortcut) == PART_COUNT &&
               (PyObject *)Py_TYPE(object) == part(TENSOR_CLASS);
    Py_END_CRITICAL_SECTION();
    return is_exact;
}

PyObject *kn_py_ready_tensor(PyObject *object, PyObject *name) {
    if (!is_exact_tensor(object)) return NULL;
    PyObject *storage =
        is_plain(object) ? PyObject_CallMethodNoArgs(object, attribute_name(UNTYPED_STORAGE)) : NULL;
    Py_ssize_t start =
        storage ? take_number(PyObject_CallMethodNoArgs(storage, attribute_name(DATA_PTR))) : 0;
    Py_ssize_t bytes =
        start > 0 ? take_number(PyObject_CallMethodNoArgs(storage, attribute_name(NBYTES))) : 0;
    PyObject *capsule = bytes > 0 ? PyObject_CallOneArg(part(TO_DLPACK), object) : NULL;
    PyObject *tensor = capsule ? borrow(capsule, object, name, (uintptr_t)start, bytes) : NULL;
    PyErr_Clear();
    Py_XDECREF(capsule);
    Py_XDECREF(storage);
    return tensor;
}

static void tensor_free(PyObject *object) {
    kn_py_tensor *self = (kn_py_tensor *)object;
    /* A deleter may run Python code, which must not see a pending error. */
    PyObject *kind = NULL, *error = NULL, *traceback = NULL;
    PyErr_Fetch(&kind, &error, &traceback);
    Py_XDECREF(self->capsule);
    PyErr_Restore(kind, error, traceback);
    Py_XDECREF(self->source);
    Py_TYPE(object)->tp_free(object);
}

PyTypeObject kn_py_tensor_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Tensor",
    .tp_doc = "An operand that is lent for one call: Tensor(capsule, source, name).\n\n"
              "A PyTorch tensor also gives its storage, as an address and a size.",
    .tp_basicsize = sizeof(kn_py_tensor),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = tensor_new,
    .tp_dealloc = tensor_free,
};

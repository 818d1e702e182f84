/* kerna._core.Tensor: the array in a DLPack capsule. */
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

/* The capsule is never marked as used, so its own destructor gives the tensor back. */
static const DLTensor *tensor_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return &((DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) return NULL;
    const versioned_tensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    return versioned->major == 1 ? &versioned->tensor : NULL;
}

static PyObject *tensor_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *capsule = NULL, *source = NULL, *name = NULL;
    int is_torch = 0;
    if (!PyArg_ParseTuple(args, "OOUp:Tensor", &capsule, &source, &name, &is_torch)) return NULL;
    const DLTensor *tensor = tensor_in(capsule);
    if (!tensor) return PyErr_Format(PyExc_TypeError, "%R gave no unused capsule of DLPack 0.x or 1.x", name);
    kn_py_tensor *self = (kn_py_tensor *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    const char *cause = NULL;
    kerna_status status = kerna_from_dlpack(tensor, &self->array, self->strides, &cause);
    if (status != KERNA_OK) {
        Py_DECREF(self);
        return PyErr_Format(status == KERNA_ERROR_TYPE ? PyExc_TypeError : PyExc_ValueError,
                            "%R cannot be an operand: %s", name, cause);
    }
    /* PyTorch lends its live shape, which another thread might change. */
    for (int axis = 0; axis < self->array.rank; axis++) self->shape[axis] = self->array.shape[axis];
    self->array.shape = self->shape;
    self->capsule = Py_NewRef(capsule);
    self->source = Py_NewRef(source);
    self->is_torch = is_torch;
    return (PyObject *)self;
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
    .tp_doc = "Tensor(capsule, source, name, is_torch, /)\n--\n\nAn operand that is lent for one call.",
    .tp_basicsize = sizeof(kn_py_tensor),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = tensor_new,
    .tp_dealloc = tensor_free,
};

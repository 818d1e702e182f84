/* Shape inference for tracing. A layout here is a dtype and a shape without data, such as ("float32", (2,
 * 3)). */
#include "binding.h"

static PyObject *pair_of(const kerna_array *array) {
    return Py_BuildValue("sN", kerna_dtype_name(array->dtype),
                         PyArray_IntTupleFromIntp(array->rank, array->shape));
}

PyObject *kn_py_layout_of(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *value = NULL, *name = NULL;
    if (!PyArg_ParseTuple(args, "OU:layout_of", &value, &name)) return NULL;
    PyObject *operand = kn_py_is_plain(value) ? Py_NewRef(value) : kn_py_convert(value, name);
    if (!operand) return NULL;
    kerna_array array;
    kn_py_held held;
    PyObject *pair = kn_py_describe(operand, name, &array, &held) ? pair_of(&array) : NULL;
    Py_DECREF(operand);
    return pair;
}

/* What one input's kerna_array points to. */
typedef struct {
    kn_py_held number;
    int64_t shape[KERNA_MAX_RANK];
} operand_storage;

static bool read_operand(PyObject *object, PyObject *name, kerna_array *array, operand_storage *held) {
    if (kn_py_is_plain(object)) return kn_py_describe(object, name, array, &held->number);
    const char *dtype = NULL;
    PyObject *shape = NULL;
    if (!PyArg_Parse(object, "(sO!)", &dtype, &PyTuple_Type, &shape)) return false;
    /* The library refuses a rank past its limit before it reads the shape. */
    *array = (kerna_array){NULL, kerna_dtype_from_name(dtype), (int)PyTuple_GET_SIZE(shape), held->shape};
    for (int axis = 0; axis < Py_MIN(array->rank, KERNA_MAX_RANK) && !PyErr_Occurred(); axis++)
        held->shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis));
    return !PyErr_Occurred();
}

static PyObject *first_output(const kn_py_program *program, const kerna_array *inputs) {
    kerna_call *call = NULL;
    kerna_status status = kerna_prepare(program->handle, inputs, (size_t)program->input_count, NULL,
                                        (size_t)program->output_count, &call);
    PyObject *pair = status == KERNA_OK ? pair_of(kerna_call_output(call, 0)) : kn_py_raise(status);
    kerna_call_free(call);
    return pair;
}

/* Program._infer: takes a layout or a plain operand for each input, and returns the first output's layout. */
PyObject *kn_py_infer(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    const kn_py_program *program = (kn_py_program *)self;
    if (count != program->input_count)
        return PyErr_Format(PyExc_TypeError, "%zd inputs given and %zd needed", count, program->input_count);
    kerna_array *inputs = PyMem_Calloc((size_t)count, sizeof(kerna_array) + sizeof(operand_storage));
    if (!inputs) return PyErr_NoMemory();
    operand_storage *storage = (operand_storage *)(inputs + count);
    bool read = true;
    for (Py_ssize_t i = 0; read && i < count; i++)
        read = read_operand(args[i], PyTuple_GET_ITEM(program->input_names, i), &inputs[i], &storage[i]);
    PyObject *pair = read ? first_output(program, inputs) : NULL;
    PyMem_Free(inputs);
    return pair;
}

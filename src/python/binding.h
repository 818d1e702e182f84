/* What the files of the extension module share. A function that fails sets a Python exception. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL kn_numpy_api
#ifndef KN_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <kerna/kerna.h>

/* Casts a function with keywords to the type that a method table holds. */
#define KN_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* module.c */

/* The parts of the package that are written in Python, and a name that every call looks for. */
typedef struct {
    PyObject *as_input, *as_output;
    PyObject *assemble, *forget_order, *sparse_classes, *sparse_attributes;
    PyObject *bfloat16;
    PyObject *as_torch, *mark_written, *torch_shortcut, *torch_attributes;
    PyObject *results_type;
    PyObject *positions_name;
    PyObject *axis_error;
    PyObject *numpy_members, *math_members; /* dicts */
} kn_py_imports;

extern kn_py_imports kn_py;

/* Raises the library's latest error as the exception that NumPy would use. Returns NULL. */
PyObject *kn_py_raise(kerna_status status);

/* absence.c */

/* A time in which the library works without the GIL. */
typedef struct {
    PyThreadState *thread;
    kerna_interrupt earlier;
    bool has_raised;
} kn_py_absence;

/* Between these two, signal handlers still run. One that raises interrupts the library, and leaves its
 * exception set. */
void kn_py_leave(kn_py_absence *away);
void kn_py_return(const kn_py_absence *away);

/* context.c */

typedef struct {
    PyObject ob_base;
    kerna_context *handle;
} kn_py_context;

extern PyTypeObject kn_py_context_type;

/* A converter for "O&" that borrows the text of bytes, and leaves NULL for None. */
int kn_py_read_path(PyObject *object, void *text);

/* precompile.c */

PyObject *kn_py_precompile(PyObject *self, PyObject *args);
PyObject *kn_py_spec_of(PyObject *module, PyObject *args);

/* program.c */

typedef struct {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    kerna_program *handle;
    kn_py_context *context;
    PyObject *source;
    PyObject *input_names, *output_names; /* tuples */
    PyObject *output_positions;           /* a dict from a name to its first position */
    PyObject *constant_names;             /* a tuple of those that a keyword may replace */
    PyObject *variants; /* a dict from a mask of replaced constants to the program that has them as inputs */
    Py_ssize_t input_count, output_count;
    bool returns_tuple;
} kn_py_program;

extern PyTypeObject kn_py_program_type;

PyObject *kn_py_program_new(kn_py_context *context, PyObject *source);
/* The program to call with these keywords: this one, unless they name its constants. A borrowed reference. */
PyObject *kn_py_program_for(PyObject *program, PyObject *keywords);

/* call.c */

PyObject *kn_py_call(PyObject *self, PyObject *const *args, size_t flagged_count, PyObject *keywords);
PyObject *kn_py_dump(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

/* tensors.c */

/* Another library's array, lent through DLPack. */
typedef struct {
    PyObject ob_base;
    PyObject *capsule, *source;
    bool is_torch;
    kerna_array array;
    int64_t shape[KERNA_MAX_RANK], strides[KERNA_MAX_RANK];
} kn_py_tensor;

extern PyTypeObject kn_py_tensor_type;

/* A shortcut to a PyTorch tensor that needs no conversion and no refusal. Else NULL, with no exception. */
PyObject *kn_py_ready_tensor(PyObject *object, PyObject *name);

static inline bool kn_py_is_tensor(PyObject *object) {
    return Py_IS_TYPE(object, &kn_py_tensor_type);
}

/* arguments.c */

PyObject *kn_py_convert_argument(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_sort_arguments(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* scope.c */

PyObject *kn_py_may_replace(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* layouts.c */

PyObject *kn_py_infer(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_layout_of(PyObject *module, PyObject *args);

/* arrays.c */

/* Holds a weak scalar's value, or a sparse matrix's description, during a call. */
typedef union {
    bool truth;
    int64_t integer;
    uint64_t natural;
    double real;
    struct {
        kerna_pattern pattern;
        int64_t shape[2];
    };
} kn_py_held;

extern PyTypeObject kn_py_buffer_type;

/* Whether kn_py_describe takes the object as it is. */
static inline bool kn_py_is_plain(PyObject *object) {
    return PyArray_CheckExact(object) || PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           PyBool_Check(object);
}

/* Any other input, or an output, as a NumPy array, a tensor or kerna._sparse.Parts. This may run the caller's
 * Python code. */
PyObject *kn_py_convert(PyObject *object, PyObject *name);
PyObject *kn_py_convert_output(PyObject *object, PyObject *name);
/* Describes one of those or a Python number. The description borrows an array's shape and strides. */
bool kn_py_describe(PyObject *object, PyObject *name, kerna_array *array, kn_py_held *held);
/* An object that takes over what kerna_run has allocated, even on failure. */
PyObject *kn_py_own(const kerna_array *result);
/* A NumPy array on memory that `base` keeps alive. */
PyObject *kn_py_view(PyObject *base, const kerna_array *array);
/* An uninitialized NumPy array with this dtype, shape and strides. */
PyObject *kn_py_allocate(kerna_context *context, const kerna_array *layout);

/* sparse.c */

/* A shortcut to the parts of a matrix that needs no conversion. Else NULL, with no exception. */
PyObject *kn_py_ready_parts(PyObject *matrix);
bool kn_py_describe_sparse(PyObject *parts, PyObject *name, kerna_array *array, kn_py_held *held);
/* A borrowed reference. */
PyObject *kn_py_sparse_matrix(PyObject *parts);
/* Readies an output to have its indices replaced. */
bool kn_py_release_indices(PyObject *parts, PyObject *name);
/* A SciPy object for a result that `base` owns, of the class of the input whose parts are `like`. */
PyObject *kn_py_assemble(PyObject *base, const kerna_array *result, PyObject *like);

/* What the files of the extension module kerna._core share. A function that fails sets a Python exception,
 * unless its comment says otherwise. A function that "steals" an argument releases the caller's reference
 * to it.
 *
 * An operand reaches the library in two steps. Converting turns any object into one of four kinds: a NumPy
 * array, a Python number, a kn_py_tensor, or the "parts" of a sparse matrix (the tuple
 * kerna._sparse.Parts). It may run Python code. Describing then fills in a kerna_array that points into
 * the converted object. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include "sharing.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL kn_numpy_api
#ifndef KN_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <kerna/deploy.h>
#include <stdatomic.h>

/* Casts a function with keywords to the type that a method table holds. */
#define KN_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* module.c */

/* The Python objects that the extension uses, which are looked up once, when it is imported. */
typedef struct {
    /* From kerna._operands */
    PyObject *as_input, *as_output, *bfloat16;
    /* From kerna._sparse */
    PyObject *assemble, *forget_order, *sparse_classes, *sparse_attributes;
    /* From kerna._tensors */
    PyObject *as_torch, *mark_written, *torch_shortcut, *torch_attributes;
    PyObject *results_type;
    PyObject *positions_name; /* the name of the attribute in which Results maps names to positions */
    PyObject *axis_error;
    PyObject *numpy_members, *math_members; /* the two modules' dicts */
    PyObject *lessons;                      /* a dict of the templates that elementwise.c has been given */
} kn_py_imports;

extern kn_py_imports kn_py;

/* Raises the library's latest error as the exception that NumPy would use. Returns NULL. */
PyObject *kn_py_raise(kerna_status status);

/* gil.c */

/* What must be restored after the library has worked without the GIL. */
typedef struct {
    PyThreadState *thread;
    kerna_interrupt earlier; /* the thread's previous interrupt callback */
    bool has_raised;         /* whether a signal handler has raised an exception */
} kn_py_released_gil;

/* Python's signal handlers still run between these two calls. If a handler raises an exception, the
 * library's work is interrupted and the exception stays set. */
void kn_py_release_gil(kn_py_released_gil *gil);
void kn_py_restore_gil(const kn_py_released_gil *gil);
/* Any thread may ask, from within the library. It knows only of releases by kn_py_release_gil. In a
 * free-threaded Python the answer is always no. */
bool kn_py_holds_gil(void);

/* log.c */

extern const kerna_logger kn_py_logger;
extern struct kn_py_line *_Atomic kn_py_unlogged;

bool kn_py_start_log(void);
/* Notes the logger's level for the threads that log without the GIL. No exception may be set. */
void kn_py_read_log_level(void);
PyObject *kn_py_log_lines(PyObject *result);
PyObject *kn_py_flush_log(PyObject *module, PyObject *nothing);

/* Hands the waiting lines to `logging`, and returns `result`, which may be NULL. Steals it. If a handler
 * raises, as on Ctrl-C, that exception takes the result's place. */
static inline PyObject *kn_py_after_logging(PyObject *result) {
    return atomic_load_explicit(&kn_py_unlogged, memory_order_relaxed) ? kn_py_log_lines(result) : result;
}

/* context.c */

typedef struct {
    PyObject ob_base;
    kerna_context *handle;
} kn_py_context;

extern PyTypeObject kn_py_context_type;

/* A converter for PyArg_Parse's "O&". It stores a pointer into a bytes object, and stores nothing for
 * None. */
int kn_py_read_path(PyObject *object, void *text);

/* lines.c */

PyObject *kn_py_dump_line(PyObject *self, PyObject *args);

/* precompile.c */

/* Takes a path as (bytes, None), or a manifest in memory as (name, bytes), and borrows from it. */
bool kn_py_describe_manifest(PyObject *pair, kerna_manifest *manifest);
/* Any fault in a manifest raises ValueError, even bad syntax in a program or a bad dtype in an operand. */
PyObject *kn_py_raise_for_manifest(kerna_status status);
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
    PyObject *constant_names; /* a tuple of the constants, such as pi, that a keyword may replace */
    PyObject *variants; /* a dict from a mask of replaced constants to the program that has them as inputs */
    Py_ssize_t input_count, output_count;
    bool returns_tuple;
} kn_py_program;

extern PyTypeObject kn_py_program_type;

PyObject *kn_py_program_new(kn_py_context *context, PyObject *source);
/* Returns a borrowed reference to the program to call with these keywords. That is `program` itself,
 * unless a keyword names one of its constants: then it is a variant, parsed with those names as inputs. */
PyObject *kn_py_program_for(PyObject *program, PyObject *keywords);

/* call.c */

PyObject *kn_py_call(PyObject *self, PyObject *const *args, size_t flagged_count, PyObject *keywords);
/* A NULL name selects the first stage, which is the plan. */
bool kn_py_find_stage(PyObject *name, kerna_stage *stage);
PyObject *kn_py_dump_text(const kerna_call *call, kerna_stage stage);
/* Program._run_on_tensors(exchange, *inputs, *outputs), with `exchange` as kn_py_view_tensor takes it. */
PyObject *kn_py_run_on_tensors(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_dump(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

/* tensors.c */

/* Another library's array, lent through DLPack. */
typedef struct {
    PyObject ob_base;
    PyObject *capsule, *source; /* A view has no capsule. */
    bool is_torch;
    kerna_array array;
    int64_t shape[KERNA_MAX_RANK], strides[KERNA_MAX_RANK];
} kn_py_tensor;

extern PyTypeObject kn_py_tensor_type;

/* The fast path for an ordinary PyTorch tensor. For any other object it returns NULL and sets no
 * exception, and the caller falls back on the Python code, which converts the object or explains why it
 * cannot. */
PyObject *kn_py_ready_tensor(PyObject *object, PyObject *name);

/* Borrows a tensor by way of `exchange`, which is the __dlpack_c_exchange_api__ of its class. */
PyObject *kn_py_view_tensor(PyObject *exchange, PyObject *object, PyObject *name);

static inline bool kn_py_is_tensor(PyObject *object) {
    return Py_IS_TYPE(object, &kn_py_tensor_type);
}

/* arguments.c */

PyObject *kn_py_convert_argument(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_call_class(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_may_overlap(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_sort_arguments(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* scope.c */

PyObject *kn_py_may_replace(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* layouts.c */

PyObject *kn_py_infer(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *kn_py_layout_of(PyObject *module, PyObject *args);

/* arrays.c */

/* What a kerna_array must point to but the operand itself does not store: a Python number's value, or a
 * sparse matrix's pattern and shape. */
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

/* These convert an input that is not plain, or an out= argument, and may run the user's Python code.
 * `name` is for error messages. */
PyObject *kn_py_convert(PyObject *object, PyObject *name);
PyObject *kn_py_convert_output(PyObject *object, PyObject *name);
/* Describes a plain or converted object. The description points into `held`, and to an array's own shape
 * and strides. */
bool kn_py_describe(PyObject *object, PyObject *name, kerna_array *array, kn_py_held *held);
/* Returns an object that owns a result that kerna_run allocated. On failure it frees the result. */
PyObject *kn_py_own(const kerna_array *result);
/* A NumPy array on memory that `base` keeps alive. */
PyObject *kn_py_view(PyObject *base, const kerna_array *array);
/* An uninitialized NumPy array with this dtype, shape and strides. */
PyObject *kn_py_allocate(kerna_context *context, const kerna_array *layout);
/* Returns memory from the pool, as an object with the buffer protocol. */
PyObject *kn_py_buffer_new(kerna_context *context, size_t bytes);

/* sparse.c */

/* The fast path for a CSR or CSC matrix whose arrays can be used as they are: returns its parts. For any
 * other object it returns NULL and sets no exception. */
PyObject *kn_py_ready_parts(PyObject *matrix);
bool kn_py_describe_sparse(PyObject *parts, PyObject *name, kerna_array *array, kn_py_held *held);
/* Returns a borrowed reference to the SciPy object that the parts come from. */
PyObject *kn_py_sparse_matrix(PyObject *parts);
/* Prepares an out= matrix to have its indices overwritten: checks that they are writable, and makes SciPy
 * forget whether they are sorted. */
bool kn_py_release_indices(PyObject *parts, PyObject *name);
/* Wraps a sparse result, which `base` owns, in a SciPy object. `like` is the parts of the input that
 * decides its class. */
PyObject *kn_py_assemble(PyObject *base, const kerna_array *result, PyObject *like);

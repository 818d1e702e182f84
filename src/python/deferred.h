/* The parts of kerna.jit's deferred tier that run for every operation. kerna/_deferred has the rest, and its
 * __init__.py explains the tier. Function contracts are as in binding.h. */
#pragma once

#include "binding.h"

/* lazy.c */

/* The result of an operation that waits. Its members are described in lazy.c. */
typedef struct {
    PyObject ob_base;
    PyArray_Descr *dtype;
    PyObject *shape, *recipe, *result;
    Py_ssize_t entry;
    char is_scalar, is_selection, has_views;
    PyObject *weak_references;
} kn_py_value;

typedef struct {
    PyObject ob_base;
    kn_py_value *value;
} kn_py_lazy;

extern PyTypeObject kn_py_value_type, kn_py_lazy_type;

kn_py_value *kn_py_value_new(PyObject *dtype, PyObject *shape, bool is_scalar);
/* Steals `value`. */
PyObject *kn_py_lazy_new(kn_py_value *value);
/* Returns a borrowed reference: the array of a Lazy or a Value if that has been computed, and else the Value.
 * Any other object stands for itself. */
PyObject *kn_py_current(PyObject *object);
PyObject *kn_py_current_function(PyObject *module, PyObject *object);

/* tape.c */

typedef struct {
    PyObject ob_base;
    PyObject *entries, *steps, *inputs, *values; /* lists */
    PyObject *report, *error_variable, *quiet_error_state;
    Py_ssize_t least_elements, most_values, operations;
    double total_bytes, largest_bytes;
} kn_py_tape;

extern PyTypeObject kn_py_tape_type;

/* The first fields of a kerna._deferred.templates.Step. */
enum { KN_PY_STEP_TEXT, KN_PY_STEP_DTYPE, KN_PY_STEP_IS_SCALAR, KN_PY_STEP_IS_UPDATE, KN_PY_STEP_FIELDS };

/* Appends an operation. */
kn_py_value *kn_py_tape_add(kn_py_tape *tape, PyObject *step, PyObject *const *leaves, Py_ssize_t count,
                            PyObject *shape);

/* elementwise.c */

enum { KN_PY_MOST_OPERANDS = 3 };

typedef struct {
    PyObject *objects[KN_PY_MOST_OPERANDS]; /* borrowed */
    Py_ssize_t count;
    uint64_t signature;
    int rank;
    npy_intp extents[NPY_MAXDIMS]; /* of the result, from the last axis to the first */
    bool has_pending;
    bool is_known; /* whether every operand is a number, an array of numbers or an entry of the tape */
    bool can_wait; /* whether the operands broadcast, and a program takes them all */
} kn_py_operands;

/* Neither of these can fail. */
void kn_py_examine(kn_py_operands *all, PyObject *const *objects, Py_ssize_t count);
bool kn_py_is_worth_recording(const kn_py_operands *all, const kn_py_tape *tape);
/* Returns the operation's Value, or None if it has no template. */
PyObject *kn_py_record(kn_py_tape *tape, PyObject *callee, const kn_py_operands *all);
PyObject *kn_py_tape_elementwise(PyObject *self, PyObject *const *args, Py_ssize_t count);

/* gate.c */

extern PyTypeObject kn_py_gate_type;

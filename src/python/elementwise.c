/* Records elementwise operations without running any Python, since they are most of what a function does.
 *
 * An operation's template depends only on its callee and on a "signature" of its operands: their dtypes,
 * which of them are one array, and what matters about each number. Python finds the template the first time.
 */
#include "deferred.h"

#include <math.h>

enum { SIGNATURE_BITS = 20 };
/* Numbers up to this size, in steps of a half, may be written into the text, as exponents are. */
enum { LARGEST_LITERAL = 8 };

typedef enum {
    ARRAY = 1,
    NUMPY_SCALAR,
    PYTHON_FLOAT,
    PYTHON_INT,
    SMALL_FLOAT,
    SMALL_INT,
    CONSTANT
} operand_kind;

static void broadcast_axis(kn_py_operands *all, int from_end, npy_intp extent) {
    while (all->rank <= from_end) all->extents[all->rank++] = 1;
    npy_intp *known = &all->extents[from_end];
    if (*known == 1) *known = extent;
    all->can_wait &= extent == 1 || extent == *known;
}

static int rank_of(PyObject *x) {
    if (PyArray_CheckExact(x)) return PyArray_NDIM((PyArrayObject *)x);
    return Py_IS_TYPE(x, &kn_py_value_type) ? (int)PyTuple_GET_SIZE(((kn_py_value *)x)->shape) : 0;
}

static npy_intp extent_of(PyObject *x, int from_end) {
    int axis = rank_of(x) - 1 - from_end;
    if (PyArray_CheckExact(x)) return PyArray_DIM((PyArrayObject *)x, axis);
    return PyLong_AsSsize_t(PyTuple_GET_ITEM(((kn_py_value *)x)->shape, axis));
}

static bool has_result_shape(const kn_py_operands *all, PyObject *x) {
    bool is_same = rank_of(x) == all->rank;
    for (int i = 0; is_same && i < all->rank; i++) is_same = extent_of(x, i) == all->extents[i];
    return is_same;
}

static uint64_t tagged(operand_kind kind, uint64_t detail) {
    return detail << 3 | kind;
}

static uint64_t array_signature(kn_py_operands *all, Py_ssize_t position, const PyArray_Descr *dtype,
                                bool is_scalar) {
    PyObject *x = all->objects[position];
    int rank = rank_of(x), type = dtype->type_num;
    all->is_known &= !PyDataType_REFCHK(dtype) && rank <= NPY_MAXDIMS;
    all->can_wait &= (type <= NPY_DOUBLE || type == NPY_HALF) && PyArray_ISNBO(dtype->byteorder);
    for (int i = 0; all->is_known && i < rank; i++) broadcast_axis(all, i, extent_of(x, i));
    uint64_t first_use = 0;
    while (all->objects[first_use] != x) first_use++;
    return tagged(ARRAY,
                  (uint64_t)(type & 0xff) << 4 | first_use << 2 | (uint64_t)(rank == 0) << 1 | is_scalar);
}

/* Whether an int fits a dtype follows from its sign and its length. */
static uint64_t int_signature(kn_py_operands *all, PyObject *x) {
    int overflow = 0;
    long long number = PyLong_AsLongLongAndOverflow(x, &overflow);
    all->can_wait &= !overflow;
    if (number >= -LARGEST_LITERAL && number <= LARGEST_LITERAL)
        return tagged(SMALL_INT, (uint64_t)(number + LARGEST_LITERAL));
    uint64_t leading_zeros = (uint64_t)__builtin_clzll((uint64_t)(number < 0 ? ~number : number));
    return tagged(PYTHON_INT, leading_zeros << 1 | (number < 0));
}

static uint64_t float_signature(double number) {
    double halves = 2 * number;
    if (fabs(number) > LARGEST_LITERAL || halves != floor(halves)) return tagged(PYTHON_FLOAT, 0);
    return tagged(SMALL_FLOAT, (uint64_t)(halves + 2 * LARGEST_LITERAL));
}

static uint64_t scalar_signature(kn_py_operands *all, PyObject *x) {
    PyArray_Descr *dtype = PyArray_DescrFromScalar(x);
    int type = dtype ? dtype->type_num : NPY_OBJECT;
    Py_XDECREF(dtype);
    all->is_known &= PyArray_CheckAnyScalarExact(x);
    all->can_wait &= type <= NPY_DOUBLE || type == NPY_HALF;
    return tagged(NUMPY_SCALAR, (uint64_t)(type & 0xff));
}

static uint64_t signature_of(kn_py_operands *all, Py_ssize_t position) {
    PyObject *x = all->objects[position];
    if (PyArray_CheckExact(x))
        return array_signature(all, position, PyArray_DESCR((PyArrayObject *)x), false);
    if (PyFloat_CheckExact(x)) return float_signature(PyFloat_AS_DOUBLE(x));
    if (PyLong_CheckExact(x)) return int_signature(all, x);
    if (Py_IS_TYPE(x, &kn_py_value_type)) {
        const kn_py_value *value = (kn_py_value *)x;
        all->has_pending = true;
        all->is_known &= value->entry >= 0;
        return array_signature(all, position, value->dtype, value->is_scalar);
    }
    if (PyBool_Check(x) || x == Py_None) return tagged(CONSTANT, x == Py_None ? 2 : x == Py_True);
    if (PyArray_IsScalar(x, Number) || PyArray_IsScalar(x, Bool)) return scalar_signature(all, x);
    all->is_known &= PyComplex_CheckExact(x) || PyUnicode_CheckExact(x);
    all->can_wait = false;
    return 0;
}

void kn_py_examine(kn_py_operands *all, PyObject *const *objects, Py_ssize_t count) {
    all->count = count;
    all->signature = 0;
    all->rank = 0;
    all->has_pending = false;
    all->is_known = all->can_wait = true;
    for (Py_ssize_t i = 0; i < count; i++) {
        all->objects[i] = kn_py_current(objects[i]);
        all->signature = all->signature << SIGNATURE_BITS | signature_of(all, i);
    }
}

bool kn_py_is_worth_recording(const kn_py_operands *all, const kn_py_tape *tape) {
    double size = 1;
    for (int i = 0; i < all->rank; i++) size *= (double)all->extents[i];
    return all->can_wait && (all->has_pending || (all->rank > 0 && size >= (double)tape->least_elements));
}

static PyObject *shape_of(const kn_py_operands *all) {
    for (Py_ssize_t i = 0; i < all->count; i++) {
        PyObject *x = all->objects[i];
        if (Py_IS_TYPE(x, &kn_py_value_type) && has_result_shape(all, x))
            return Py_NewRef(((kn_py_value *)x)->shape);
    }
    npy_intp extents[NPY_MAXDIMS];
    for (int axis = 0; axis < all->rank; axis++) extents[axis] = all->extents[all->rank - 1 - axis];
    return PyArray_IntTupleFromIntp(all->rank, extents);
}

/* Returns a Step and the positions of the operands that are its leaves, or else None. */
static PyObject *lesson_for(kn_py_tape *tape, PyObject *callee, const kn_py_operands *all) {
    PyObject *signature = PyLong_FromUnsignedLongLong(all->signature);
    PyObject *key = signature ? PyTuple_Pack(2, callee, signature) : NULL;
    Py_XDECREF(signature);
    if (!key) return NULL;
    /* A report wants to hear of each operation that has no template. */
    bool has_report = tape->report && tape->report != Py_None;
    PyObject *lesson = NULL;
    if (has_report || PyDict_GetItemRef(kn_py.lessons, key, &lesson) == 0) {
        PyObject *given = PyTuple_New(all->count);
        for (Py_ssize_t i = 0; given && i < all->count; i++)
            PyTuple_SET_ITEM(given, i, Py_NewRef(all->objects[i]));
        lesson = given ? PyObject_CallMethod((PyObject *)tape, "learn", "ON", callee, given) : NULL;
        if (lesson && PyDict_SetItem(kn_py.lessons, key, lesson) < 0) Py_CLEAR(lesson);
    }
    Py_DECREF(key);
    return lesson;
}

static PyObject *apply_lesson(kn_py_tape *tape, PyObject *lesson, const kn_py_operands *all) {
    PyObject *step = NULL;
    const char *positions = NULL;
    Py_ssize_t count = 0;
    if (lesson == Py_None) Py_RETURN_NONE;
    if (!PyArg_ParseTuple(lesson, "O!y#", &PyTuple_Type, &step, &positions, &count)) return NULL;
    bool is_update = PyTuple_GetItem(step, KN_PY_STEP_IS_UPDATE) == Py_True;
    if (is_update && !has_result_shape(all, all->objects[0])) Py_RETURN_NONE;
    PyObject *leaves[KN_PY_MOST_OPERANDS];
    count = Py_MIN(count, all->count);
    for (Py_ssize_t i = 0; i < count; i++) leaves[i] = all->objects[(unsigned char)positions[i] % all->count];
    PyObject *shape = shape_of(all);
    kn_py_value *value = shape ? kn_py_tape_add(tape, step, leaves, count, shape) : NULL;
    Py_XDECREF(shape);
    return (PyObject *)value;
}

PyObject *kn_py_record(kn_py_tape *tape, PyObject *callee, const kn_py_operands *all) {
    PyObject *lesson = lesson_for(tape, callee, all);
    PyObject *value = lesson ? apply_lesson(tape, lesson, all) : NULL;
    Py_XDECREF(lesson);
    return value;
}

PyObject *kn_py_tape_elementwise(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    if (count < 2 || count > 1 + KN_PY_MOST_OPERANDS)
        return PyErr_Format(PyExc_TypeError, "elementwise takes a callee and up to %d operands",
                            KN_PY_MOST_OPERANDS);
    kn_py_operands all;
    kn_py_examine(&all, args + 1, count - 1);
    if (!all.is_known) Py_RETURN_NOTIMPLEMENTED;
    if (!kn_py_is_worth_recording(&all, (kn_py_tape *)self)) Py_RETURN_NONE;
    return kn_py_record((kn_py_tape *)self, args[0], &all);
}

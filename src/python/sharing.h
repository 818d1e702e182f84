/* How the extension touches objects that threads share, in the same words for Python with and without a GIL.
 *
 * Programs, contexts and gates never change once they are made. A tape, with its values, belongs to the one
 * thread that runs its call. What remains to be guarded are the caches, and the user's own containers:
 *   - A list or a dict that may change is read within a critical section, or by a getter that returns a new
 *     reference. A reference may be borrowed only from an entry that is never replaced or removed.
 *   - A static that is filled at its first use is atomic, and is filled by kn_py_keep_first. */
#pragma once

#include <Python.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef Py_GIL_DISABLED
enum { KN_PY_HAS_GIL = false };
#else
enum { KN_PY_HAS_GIL = true };
#endif

#if PY_VERSION_HEX < 0x030D0000
/* NOLINTBEGIN(readability-identifier-naming): Python 3.13 has these names. */
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }

static inline int PyDict_GetItemRef(PyObject *dict, PyObject *key, PyObject **value) {
    *value = Py_XNewRef(PyDict_GetItemWithError(dict, key));
    if (*value) return 1;
    return PyErr_Occurred() ? -1 : 0;
}
/* NOLINTEND(readability-identifier-naming) */
#endif

/* Fills an empty slot for good, unless another thread has done so first. Returns a borrowed reference to what
 * the slot then holds. Steals `object`. If that is NULL, so is the result. */
static inline PyObject *kn_py_keep_first(PyObject *_Atomic *slot, PyObject *object) {
    PyObject *first = NULL;
    if (!object || atomic_compare_exchange_strong(slot, &first, object)) return object;
    Py_DECREF(object);
    return first;
}

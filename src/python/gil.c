/* Releases the GIL while the library does long work, so that other threads can run and Ctrl-C still works.
 *
 * In a free-threaded Python the same calls detach the thread. The collector and fork wait for every thread
 * that is attached, and all the others wait with them. */
#include "binding.h"

#include <sys/syscall.h>

static _Thread_local bool has_released;

bool kn_py_holds_gil(void) {
    /* The library's own threads have no state in Python. */
    return KN_PY_HAS_GIL && !has_released && PyGILState_GetThisThreadState();
}

static PyThreadState *release(void) {
    has_released = true;
    return PyEval_SaveThread();
}

static void restore(PyThreadState *thread) {
    PyEval_RestoreThread(thread);
    has_released = false;
}

/* The library's interrupt callback. It takes the GIL for a moment to run Python's signal handlers, and
 * stops the work if one of them raises. Only the main thread runs handlers, and its thread id is the
 * process id. */
static bool handler_has_raised(void *argument) {
    kn_py_released_gil *gil = argument;
    if (gil->has_raised || syscall(SYS_gettid) != getpid()) return gil->has_raised;
    restore(gil->thread);
    gil->has_raised = PyErr_CheckSignals() < 0;
    gil->thread = release();
    return gil->has_raised;
}

void kn_py_release_gil(kn_py_released_gil *gil) {
    kn_py_read_log_level();
    *gil = (kn_py_released_gil){.thread = release()};
    gil->earlier = kerna_set_interrupt((kerna_interrupt){handler_has_raised, gil});
}

void kn_py_restore_gil(const kn_py_released_gil *gil) {
    kerna_set_interrupt(gil->earlier);
    restore(gil->thread);
}

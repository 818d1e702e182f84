/* Releases the GIL while the library does long work, so that other threads can run and Ctrl-C still works. */
#include "binding.h"

/* The library's interrupt callback. It takes the GIL for a moment to run Python's signal handlers, and
 * stops the work if one of them raises. Only the main thread runs handlers, and its thread id is the
 * process id. */
static bool handler_has_raised(void *argument) {
    kn_py_released_gil *gil = argument;
    if (gil->has_raised || gettid() != getpid()) return gil->has_raised;
    PyEval_RestoreThread(gil->thread);
    gil->has_raised = PyErr_CheckSignals() < 0;
    gil->thread = PyEval_SaveThread();
    return gil->has_raised;
}

void kn_py_release_gil(kn_py_released_gil *gil) {
    *gil = (kn_py_released_gil){.thread = PyEval_SaveThread()};
    gil->earlier = kerna_set_interrupt((kerna_interrupt){handler_has_raised, gil});
}

void kn_py_restore_gil(const kn_py_released_gil *gil) {
    kerna_set_interrupt(gil->earlier);
    PyEval_RestoreThread(gil->thread);
}

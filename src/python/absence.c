/* Lets other threads run, and Ctrl-C through, while the library does long work. */
#include "binding.h"

/* Runs Python's signal handlers, which only the main thread may do. One that returns lets the call go on. */
static bool handler_has_raised(void *argument) {
    kn_py_absence *away = argument;
    if (away->has_raised || gettid() != getpid()) return away->has_raised;
    PyEval_RestoreThread(away->thread);
    away->has_raised = PyErr_CheckSignals() < 0;
    away->thread = PyEval_SaveThread();
    return away->has_raised;
}

void kn_py_leave(kn_py_absence *away) {
    *away = (kn_py_absence){PyEval_SaveThread(),
                            kerna_set_interrupt((kerna_interrupt){handler_has_raised, away})};
}

void kn_py_return(const kn_py_absence *away) {
    kerna_set_interrupt(away->earlier);
    PyEval_RestoreThread(away->thread);
}

/* In evaluate("pi * r"), a variable named `pi` in the caller's scope takes the place of the built-in
 * constant. Searching that scope in Python on every call would be slow, so this file quickly rules out the
 * usual case, in which no such variable exists. It may answer yes wrongly, since the Python code then does
 * the full search.
 *
 * A "rival" is a variable that has the name of one of the program's constants. */
#include "binding.h"

/* Each of the next functions returns 1, 0, or -1 with an exception. */

/* A variable that holds NumPy's or math's own constant, as after `from math import pi`, is not a rival. A
 * mapping that is not a plain dict is assumed to have one. Another thread may free a borrowed value, so only
 * its address is used. */
static int mapping_has_rival(PyObject *variables, PyObject *names) {
    if (!variables) return -1;
    if (!PyDict_CheckExact(variables)) return 1;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i), *value = PyDict_GetItem(variables, name);
        if (value && value != PyDict_GetItem(kn_py.numpy_members, name) &&
            value != PyDict_GetItem(kn_py.math_members, name))
            return 1;
    }
    return 0;
}

/* Steals `variables`, which may be NULL. */
static int new_mapping_has_rival(PyObject *variables, PyObject *names) {
    int found = mapping_has_rival(variables, names);
    Py_XDECREF(variables);
    return found;
}

/* Whether a tuple or a dict contains any of the names. Steals `listed`, which may be NULL. */
static int lists_any(PyObject *listed, PyObject *names) {
    int found = listed ? 0 : -1;
    for (Py_ssize_t i = 0; !found && i < PyTuple_GET_SIZE(names); i++)
        found = PySequence_Contains(listed, PyTuple_GET_ITEM(names, i));
    Py_XDECREF(listed);
    return found;
}

/* Reading a function's local variables copies them all, so for a function this checks only the names in
 * its code object. */
static int frame_has_rival(PyFrameObject *frame, PyObject *names) {
    PyCodeObject *code = PyFrame_GetCode(frame);
    int found = 0;
    if (code->co_flags & CO_OPTIMIZED) {
        found = lists_any(PyCode_GetVarnames(code), names);
        if (!found) found = lists_any(PyCode_GetCellvars(code), names);
        if (!found) found = lists_any(PyCode_GetFreevars(code), names);
    } else {
        found = new_mapping_has_rival(PyFrame_GetLocals(frame), names);
    }
    Py_DECREF(code);
    return found;
}

/* Whether a keyword of evaluate(), or a variable of its caller, may replace one of a program's constants. */
PyObject *kn_py_may_replace(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 4 || !Py_IS_TYPE(args[0], &kn_py_program_type))
        return PyErr_Format(PyExc_TypeError,
                            "may_replace takes a program, keywords, local_dict and global_dict");
    PyObject *names = ((kn_py_program *)args[0])->constant_names;
    PyObject *keywords = args[1], *local_dict = args[2], *global_dict = args[3];
    int found = lists_any(Py_NewRef(keywords), names);
    if (found) return found < 0 ? NULL : Py_NewRef(Py_True);
    PyFrameObject *evaluate = PyEval_GetFrame(), *caller = evaluate ? PyFrame_GetBack(evaluate) : NULL;
    if (!caller) return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
    found = local_dict == Py_None ? frame_has_rival(caller, names) : mapping_has_rival(local_dict, names);
    if (!found)
        found = global_dict == Py_None ? new_mapping_has_rival(PyFrame_GetGlobals(caller), names)
                                       : mapping_has_rival(global_dict, names);
    Py_DECREF(caller);
    return found < 0 ? NULL : PyBool_FromLong(found);
}

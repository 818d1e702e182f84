/* The part of evaluate() that Python would make slow: seeing that no variable is named like a constant. */
#include "binding.h"

/* Each of the next functions returns 1, 0, or -1 with an exception. */

/* What `from numpy import pi` or `from math import pi` gives is no rival. Only a dict is searched. */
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

/* Takes over `variables`, which may be NULL. */
static int new_mapping_has_rival(PyObject *variables, PyObject *names) {
    int found = mapping_has_rival(variables, names);
    Py_XDECREF(variables);
    return found;
}

/* Takes over `listed`, a tuple or a dict, which may be NULL. */
static int lists_any(PyObject *listed, PyObject *names) {
    int found = listed ? 0 : -1;
    for (Py_ssize_t i = 0; !found && i < PyTuple_GET_SIZE(names); i++)
        found = PySequence_Contains(listed, PyTuple_GET_ITEM(names, i));
    Py_XDECREF(listed);
    return found;
}

/* To read a function's variables copies them all, so this goes by the names in its code. */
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
    PyObject *names = ((kn_py_program *)args[0])->constant_names, *local_dict = args[2],
             *global_dict = args[3];
    int found = lists_any(Py_NewRef(args[1]), names);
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

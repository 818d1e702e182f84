/* Dumps a line of a manifest. kerna/_lines.py prepares the arguments. */
#include "binding.h"

#include <kerna/inspect.h>

static bool choose_ranges(kerna_line *line, PyObject *ranges) {
    PyObject *key = NULL, *item = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(ranges, &position, &key, &item);) {
        const char *name = NULL;
        long long value = 0;
        if (!PyArg_Parse(key, "s", &name) || !PyArg_Parse(item, "L", &value)) return false;
        kerna_status status = kerna_line_choose(line, name, value);
        if (status != KERNA_OK) {
            kn_py_raise(status);
            return false;
        }
    }
    return true;
}

static PyObject *dump_line(kerna_line *line, kerna_stage stage) {
    kerna_call *call = NULL;
    kn_py_released_gil gil;
    kn_py_release_gil(&gil);
    kerna_status status = kerna_line_prepare(line, NULL, &call);
    kn_py_restore_gil(&gil);
    PyObject *text = status == KERNA_OK && !PyErr_Occurred() ? kn_py_dump_text(call, stage)
                                                             : kn_py_raise_for_manifest(status);
    kerna_call_free(call);
    return text;
}

PyObject *kn_py_dump_line(PyObject *self, PyObject *args) {
    PyObject *pair = NULL, *stage_name = NULL, *ranges = NULL;
    Py_ssize_t number = 0;
    kerna_manifest manifest = {0};
    kerna_stage stage = KERNA_STAGE_PLAN;
    if (!PyArg_ParseTuple(args, "OnOO!", &pair, &number, &stage_name, &PyDict_Type, &ranges) ||
        !kn_py_describe_manifest(pair, &manifest) || !kn_py_find_stage(stage_name, &stage))
        return NULL;
    kerna_line *line = NULL;
    kn_py_released_gil gil;
    kn_py_release_gil(&gil);
    kerna_status status = kerna_line_read(((kn_py_context *)self)->handle, &manifest, (size_t)number, &line);
    kn_py_restore_gil(&gil);
    PyObject *text = NULL;
    if (status != KERNA_OK || PyErr_Occurred())
        kn_py_raise_for_manifest(status);
    else if (choose_ranges(line, ranges))
        text = dump_line(line, stage);
    kerna_line_free(line);
    return text;
}

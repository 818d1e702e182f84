/* The extension module kerna._core, and the mapping of statuses to exceptions. */
#define KN_IMPORTS_NUMPY
#include "deferred.h"

kn_py_imports kn_py;

static PyObject *exception_for(kerna_status status) {
    switch (status) {
    case KERNA_ERROR_SYNTAX: return PyExc_SyntaxError;
    case KERNA_ERROR_TYPE: return PyExc_TypeError;
    case KERNA_ERROR_VALUE:
    case KERNA_ERROR_LIMIT: return PyExc_ValueError;
    case KERNA_ERROR_AXIS: return kn_py.axis_error;
    case KERNA_ERROR_INDEX: return PyExc_IndexError;
    case KERNA_ERROR_OVERFLOW: return PyExc_OverflowError;
    case KERNA_ERROR_MEMORY: return PyExc_MemoryError;
    case KERNA_ERROR_FILE: return PyExc_OSError;
    case KERNA_ERROR_UNSUPPORTED: return PyExc_NotImplementedError;
    default: return PyExc_RuntimeError;
    }
}

PyObject *kn_py_raise(kerna_status status) {
    /* %s replaces bad UTF-8, which a message may quote from the environment. */
    return PyErr_Format(exception_for(status), "%s", kerna_last_error());
}

static bool import_from(const char *module_name, const char *name, PyObject **value) {
    PyObject *module = PyImport_ImportModule(module_name);
    if (!module) return false;
    *value = PyObject_GetAttrString(module, name);
    Py_DECREF(module);
    return *value != NULL;
}

static bool import_python_parts(void) {
    kn_py.positions_name = PyUnicode_InternFromString("_positions");
    kn_py.lessons = PyDict_New();
    return kn_py.positions_name && kn_py.lessons &&
           import_from("kerna._operands", "as_input", &kn_py.as_input) &&
           import_from("kerna._operands", "as_output", &kn_py.as_output) &&
           import_from("kerna._sparse", "assemble", &kn_py.assemble) &&
           import_from("kerna._sparse", "forget_order", &kn_py.forget_order) &&
           import_from("kerna._sparse", "CLASSES", &kn_py.sparse_classes) &&
           import_from("kerna._sparse", "ATTRIBUTES", &kn_py.sparse_attributes) &&
           import_from("kerna._operands", "bfloat16", &kn_py.bfloat16) &&
           import_from("kerna._tensors", "as_torch", &kn_py.as_torch) &&
           import_from("kerna._tensors", "mark_written", &kn_py.mark_written) &&
           import_from("kerna._tensors", "SHORTCUT", &kn_py.torch_shortcut) &&
           import_from("kerna._tensors", "ATTRIBUTES", &kn_py.torch_attributes) &&
           import_from("kerna._results", "Results", &kn_py.results_type) &&
           import_from("math", "__dict__", &kn_py.math_members) &&
           import_from("numpy", "__dict__", &kn_py.numpy_members) &&
           import_from("numpy.exceptions", "AxisError", &kn_py.axis_error);
}

static PyMethodDef functions[] = {
    {"call_class", KN_METHOD(kn_py_call_class), METH_FASTCALL},
    {"convert", KN_METHOD(kn_py_convert_argument), METH_FASTCALL},
    {"current", kn_py_current_function, METH_O},
    {"flush_log", kn_py_flush_log, METH_NOARGS},
    {"layout_of", kn_py_layout_of, METH_VARARGS},
    {"may_overlap", KN_METHOD(kn_py_may_overlap), METH_FASTCALL},
    {"may_replace", KN_METHOD(kn_py_may_replace), METH_FASTCALL},
    {"sort_arguments", KN_METHOD(kn_py_sort_arguments), METH_FASTCALL},
    {"spec_of", kn_py_spec_of, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "kerna._core",
    .m_doc = "The binding to Kerna's C library. Use the kerna package instead.",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__core(void) { /* NOLINT: Python fixes this name. */
    if (PyArray_ImportNumPyAPI() < 0 || !import_python_parts() || !kn_py_start_log() ||
        PyType_Ready(&kn_py_buffer_type) < 0)
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    PyTypeObject *const types[] = {&kn_py_context_type, &kn_py_program_type, &kn_py_tensor_type,
                                   &kn_py_value_type,   &kn_py_lazy_type,    &kn_py_tape_type,
                                   &kn_py_gate_type};
    for (size_t i = 0; module && i < sizeof types / sizeof *types; i++)
        if (PyModule_AddType(module, types[i]) < 0) Py_CLEAR(module);
    if (module && (PyModule_AddIntConstant(module, "MAX_TEXT_BYTES", KERNA_MAX_TEXT_BYTES) < 0 ||
                   PyModule_AddStringConstant(module, "version", kerna_version()) < 0))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
    return module;
}

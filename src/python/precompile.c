/* Bundles from manifests, and the specs of arrays. kerna/_precompile.py prepares the arguments. */
#include "binding.h"

#include <kerna/deploy.h>

bool kn_py_describe_manifest(PyObject *pair, kerna_manifest *manifest) {
    const char *contents = NULL;
    Py_ssize_t length = 0;
    if (!PyTuple_Check(pair)) {
        PyErr_SetString(PyExc_TypeError, "a manifest is a tuple");
        return false;
    }
    if (!PyArg_ParseTuple(pair, "yz#", &manifest->name, &contents, &length)) return false;
    manifest->kind = contents ? KERNA_MANIFEST_BYTES : KERNA_MANIFEST_PATH;
    manifest->bytes = contents;
    manifest->length = (size_t)length;
    return true;
}

PyObject *kn_py_raise_for_manifest(kerna_status status) {
    if (PyErr_Occurred()) return NULL; /* from a signal's handler */
    bool is_system_error = status == KERNA_ERROR_FILE || status == KERNA_ERROR_MEMORY;
    return kn_py_raise(is_system_error ? status : KERNA_ERROR_VALUE);
}

static PyObject *make_bundle(kerna_context *context, const kerna_manifest *manifests, size_t count,
                             const char *targets, const char *destination) {
    kerna_bundler *bundler = NULL;
    const void *bytes = NULL;
    size_t length = 0;
    kn_py_released_gil gil;
    kn_py_release_gil(&gil);
    kerna_status status =
        kerna_bundler_from_manifests(context, targets, manifests, count, destination, &bundler);
    if (status == KERNA_OK) status = kerna_bundler_finish(bundler, NULL, NULL, &bytes, &length);
    kn_py_restore_gil(&gil);
    PyObject *bundle = status == KERNA_OK && !PyErr_Occurred()
                           ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)length)
                           : kn_py_raise_for_manifest(status);
    kerna_bundler_free(bundler);
    return bundle;
}

PyObject *kn_py_precompile(PyObject *self, PyObject *args) {
    PyObject *pairs = NULL;
    const char *targets = NULL, *destination = NULL;
    if (!PyArg_ParseTuple(args, "O!zO&", &PyTuple_Type, &pairs, &targets, kn_py_read_path, &destination))
        return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(pairs), described = 0;
    kerna_manifest *manifests = PyMem_Calloc(count, sizeof *manifests);
    if (!manifests) return PyErr_NoMemory();
    while (described < count &&
           kn_py_describe_manifest(PyTuple_GET_ITEM(pairs, described), &manifests[described]))
        described++;
    kerna_context *context = ((kn_py_context *)self)->handle;
    PyObject *bundle =
        described == count ? make_bundle(context, manifests, count, targets, destination) : NULL;
    PyMem_Free(manifests);
    return kn_py_after_logging(bundle);
}

PyObject *kn_py_spec_of(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL, *name = NULL;
    kerna_array array;
    kn_py_held held;
    if (!PyArg_ParseTuple(args, "O!U", &PyArray_Type, &object, &name) ||
        !kn_py_describe(object, name, &array, &held))
        return NULL;
    char *text = NULL;
    kerna_status status = kerna_spec_format(&array, &text);
    if (status != KERNA_OK) return kn_py_raise(status);
    PyObject *spec = PyUnicode_FromString(text);
    kerna_text_free(text);
    return spec;
}

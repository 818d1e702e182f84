/* A kerna_context as a Python object. kerna.Context wraps it and checks the arguments' ranges. */
#include "binding.h"

#include <kerna/deploy.h>

static kerna_context *handle_of(PyObject *self) {
    return ((kn_py_context *)self)->handle;
}

int kn_py_read_path(PyObject *object, void *text) {
    return object == Py_None || PyArg_Parse(object, "y", text);
}

static PyObject *context_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"threads", "target", "plan", "log",  "cache_dir",  "cache_bytes", "code_bytes",
                            "bundles", "record", "jit",  "perf", "background", NULL};
    kerna_options options = {.size = sizeof options};
    long long cache_bytes = 0, code_bytes = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$izziO&LLO&O&iii:Context", names, &options.threads,
                                     &options.target, &options.plan, &options.log, kn_py_read_path,
                                     &options.cache_dir, &cache_bytes, &code_bytes, kn_py_read_path,
                                     &options.bundles, kn_py_read_path, &options.record, &options.jit,
                                     &options.perf, &options.background))
        return NULL;
    options.cache_bytes = cache_bytes;
    options.code_bytes = code_bytes;
    if (options.log >= 0) options.logger = kn_py_logger;
    kn_py_context *self = (kn_py_context *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    kerna_status status = kerna_context_new(&options, &self->handle);
    if (status == KERNA_OK) return (PyObject *)self;
    Py_DECREF(self);
    return kn_py_raise(status);
}

static void context_free(PyObject *self) {
    /* It may wait for a compile in the background, during which other threads can run. */
    PyThreadState *thread = PyEval_SaveThread();
    kerna_context_free(handle_of(self));
    PyEval_RestoreThread(thread);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *context_compile(PyObject *self, PyObject *source) {
    return kn_py_program_new((kn_py_context *)self, source);
}

static PyObject *context_stats(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    kerna_stats stats = {.size = sizeof stats};
    kerna_context_stats(handle_of(self), &stats);
    typedef unsigned long long count;
    return Py_BuildValue("{sKsKsKsKsKsKsKsKsKsKsK}", "compiles", (count)stats.compiles, "disk_hits",
                         (count)stats.disk_hits, "bundle_hits", (count)stats.bundle_hits, "plans",
                         (count)stats.plans, "compile_ns", (count)stats.compile_ns, "pool_bytes",
                         (count)stats.pool_bytes, "code_bytes", (count)stats.code_bytes, "unproved",
                         (count)stats.unproved, "fallbacks", (count)stats.fallbacks, "pending_compiles",
                         (count)stats.pending_compiles, "failed_compiles", (count)stats.failed_compiles);
}

static PyObject *context_wait_for_compiles(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    kn_py_released_gil gil;
    kn_py_release_gil(&gil);
    kerna_status status = kerna_wait_for_compiles(handle_of(self));
    kn_py_restore_gil(&gil);
    if (status != KERNA_OK && !gil.has_raised) kn_py_raise(status);
    return kn_py_after_logging(status == KERNA_OK ? Py_NewRef(Py_None) : NULL);
}

static PyObject *context_target(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyUnicode_FromString(kerna_context_target(handle_of(self)));
}

static PyObject *context_cache_dir(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const char *folder = kerna_cache_dir(handle_of(self));
    return PyBytes_FromString(folder ? folder : "");
}

static PyObject *context_get_threads(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(kerna_context_threads(handle_of(self)));
}

static PyObject *context_set_threads(PyObject *self, PyObject *argument) {
    int threads = 0;
    if (!PyArg_Parse(argument, "i", &threads)) return NULL;
    kerna_status status = kerna_context_set_threads(handle_of(self), threads);
    return status == KERNA_OK ? Py_NewRef(Py_None) : kn_py_raise(status);
}

static PyObject *context_set_pool_limit(PyObject *self, PyObject *argument) {
    size_t bytes = PyLong_AsSize_t(argument);
    if (bytes == (size_t)-1 && PyErr_Occurred()) return NULL;
    kerna_pool_set_limit(handle_of(self), bytes);
    Py_RETURN_NONE;
}

static PyObject *context_trim_pool(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    kerna_pool_trim(handle_of(self));
    Py_RETURN_NONE;
}

static PyObject *context_buffer(PyObject *self, PyObject *argument) {
    size_t bytes = PyLong_AsSize_t(argument);
    return PyErr_Occurred() ? NULL : kn_py_buffer_new(handle_of(self), bytes);
}

static PyObject *context_load_bundle(PyObject *self, PyObject *argument) {
    const char *path = NULL;
    if (!PyArg_Parse(argument, "y", &path)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    kerna_status status = kerna_load_bundle(handle_of(self), path);
    PyEval_RestoreThread(thread);
    return status == KERNA_OK ? Py_NewRef(Py_None) : kn_py_raise(status);
}

static PyObject *context_load_bundle_bytes(PyObject *self, PyObject *argument) {
    Py_buffer bytes;
    if (PyObject_GetBuffer(argument, &bytes, PyBUF_SIMPLE) < 0) return NULL;
    kerna_status status = kerna_load_bundle_bytes(handle_of(self), bytes.buf, (size_t)bytes.len);
    PyBuffer_Release(&bytes);
    return status == KERNA_OK ? Py_NewRef(Py_None) : kn_py_raise(status);
}

static PyMethodDef methods[] = {
    {"load_bundle", context_load_bundle, METH_O},
    {"load_bundle_bytes", context_load_bundle_bytes, METH_O},
    {"compile", context_compile, METH_O},
    {"stats", context_stats, METH_NOARGS},
    {"wait_for_compiles", context_wait_for_compiles, METH_NOARGS},
    {"target", context_target, METH_NOARGS},
    {"cache_dir", context_cache_dir, METH_NOARGS},
    {"get_threads", context_get_threads, METH_NOARGS},
    {"set_threads", context_set_threads, METH_O},
    {"set_pool_limit", context_set_pool_limit, METH_O},
    {"trim_pool", context_trim_pool, METH_NOARGS},
    {"buffer", context_buffer, METH_O},
    {"dump_line", kn_py_dump_line, METH_VARARGS},
    {"precompile", kn_py_precompile, METH_VARARGS},
    {NULL},
};

PyTypeObject kn_py_context_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna._core.Context",
    .tp_basicsize = sizeof(kn_py_context),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = context_new,
    .tp_dealloc = context_free,
    .tp_methods = methods,
};

/* Passes the library's log on to the Python logger "kerna".
 *
 * The library logs where no Python code may run: on its own threads, while it has a kernel claimed that a
 * thread with the GIL may wait for, and while it reads arrays' shapes. So its callback only puts lines on a
 * list, which takes no lock and works even after Python has shut down. Each call into the library ends by
 * handing that list to `logging`. */
#include "binding.h"

#include <pthread.h>

/* As the `logging` module numbers them */
static const long python_levels[] = {[KERNA_LOG_DEBUG] = 10, [KERNA_LOG_INFO] = 20, [KERNA_LOG_WARNING] = 30};

typedef struct kn_py_line {
    struct kn_py_line *next;
    kerna_log_level level;
    char text[];
} kn_py_line;

kn_py_line *_Atomic kn_py_unlogged; /* the latest first */

static PyObject *_Atomic logger; /* NULL until the first line, since to import `logging` takes milliseconds */
static PyObject *module_name, *level_name, *parent_name;
/* The logger's effective level when it was last read, for the threads that cannot read it now. */
static atomic_long least_level;

/* Does what Logger.getEffectiveLevel does, but runs no Python code. */
static long effective_level(void) {
    long level = 0;
    PyObject *each = Py_NewRef(atomic_load(&logger));
    while (each && each != Py_None) {
        PyObject *own = PyObject_GetAttr(each, level_name);
        level = own ? PyLong_AsLong(own) : -1;
        Py_XDECREF(own);
        if (level) break;
        Py_SETREF(each, PyObject_GetAttr(each, parent_name));
    }
    if (!each || level == -1) PyErr_Clear(); /* Every line then goes to the logger, which decides. */
    Py_XDECREF(each);
    return level;
}

/* Until somebody imports `logging`, its default level holds. After that, the first line fetches the logger.
 */
static long presumed_level(void) {
    PyObject *modules = PySys_GetObject("modules"); /* which is gone late in the interpreter's exit */
    return modules && PyDict_GetItem(modules, module_name) ? 0 : python_levels[KERNA_LOG_WARNING];
}

void kn_py_read_log_level(void) {
    long level = logger ? effective_level() : presumed_level();
    /* A store by every call would take the cache line from all other threads. */
    if (level != atomic_load_explicit(&least_level, memory_order_relaxed))
        atomic_store_explicit(&least_level, level, memory_order_relaxed);
}

/* Without a GIL, even to read an attribute may wait for the collector. That in turn may be waiting for a
 * thread which needs the kernel that this one has claimed. So there each call reads the level beforehand. */
static bool wants(void *Py_UNUSED(user), kerna_log_level level) {
    if (kn_py_holds_gil()) kn_py_read_log_level();
    return python_levels[level] >= atomic_load_explicit(&least_level, memory_order_relaxed);
}

static void keep_line(void *Py_UNUSED(user), kerna_log_level level, const char *text) {
    size_t bytes = strlen(text) + 1;
    kn_py_line *line = malloc(sizeof *line + bytes);
    if (!line) return;
    line->level = level;
    memcpy(line->text, text, bytes);
    line->next = kn_py_unlogged;
    while (!atomic_compare_exchange_weak(&kn_py_unlogged, &line->next, line)) continue;
}

const kerna_logger kn_py_logger = {keep_line, wants};

/* Takes the waiting lines, the oldest first. */
static kn_py_line *take_lines(void) {
    kn_py_line *oldest = NULL;
    for (kn_py_line *line = atomic_exchange(&kn_py_unlogged, NULL), *next; line; line = next) {
        next = line->next;
        line->next = oldest;
        oldest = line;
    }
    return oldest;
}

static bool find_logger(void) {
    if (logger) return true;
    PyObject *logging = PyImport_Import(module_name);
    PyObject *found = logging ? PyObject_CallMethod(logging, "getLogger", "s", "kerna") : NULL;
    Py_XDECREF(logging);
    return kn_py_keep_first(&logger, found) != NULL;
}

static bool log_line(const kn_py_line *line) {
    if (!find_logger()) return false;
    PyObject *text = PyUnicode_DecodeUTF8(line->text, (Py_ssize_t)strlen(line->text), "replace");
    PyObject *done = text ? PyObject_CallMethod(logger, "log", "lO", python_levels[line->level], text) : NULL;
    Py_XDECREF(text);
    Py_XDECREF(done);
    return done != NULL;
}

PyObject *kn_py_log_lines(PyObject *result) {
    PyObject *type = NULL, *error = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &error, &traceback);
    bool has_raised = false;
    for (kn_py_line *line = take_lines(), *next; line; line = next) {
        next = line->next;
        has_raised = has_raised || !log_line(line);
        free(line);
    }
    if (!has_raised) {
        PyErr_Restore(type, error, traceback);
        return result;
    }
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    Py_XDECREF(result);
    return NULL;
}

PyObject *kn_py_flush_log(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return kn_py_after_logging(Py_NewRef(Py_None));
}

/* The parent logs them. */
static void drop_lines_in_child(void) {
    kn_py_unlogged = NULL;
}

bool kn_py_start_log(void) {
    pthread_atfork(NULL, NULL, drop_lines_in_child);
    level_name = PyUnicode_InternFromString("level");
    parent_name = level_name ? PyUnicode_InternFromString("parent") : NULL;
    module_name = parent_name ? PyUnicode_InternFromString("logging") : NULL;
    return module_name != NULL;
}

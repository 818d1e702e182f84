/* kerna.Program: a parsed program and the names of its operands. */
#include "binding.h"

#include <structmember.h>

typedef const char *name_getter(const kerna_program *program, size_t index);

static PyObject *list_names(const kerna_program *program, name_getter *name_at) {
    Py_ssize_t count = 0;
    while (name_at(program, (size_t)count)) count++;
    PyObject *names = PyTuple_New(count);
    for (Py_ssize_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(name_at(program, (size_t)i));
        PyTuple_SET_ITEM(names, i, name);
        if (!name) Py_CLEAR(names);
    }
    return names;
}

static PyObject *first_positions(PyObject *names) {
    PyObject *positions = PyDict_New();
    for (Py_ssize_t i = 0; positions && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *position = PyLong_FromSsize_t(i);
        if (!position || !PyDict_SetDefault(positions, PyTuple_GET_ITEM(names, i), position))
            Py_CLEAR(positions);
        Py_XDECREF(position);
    }
    return positions;
}

/* `names` lists the constants that are to be parsed as inputs instead. */
static bool parse(kn_py_program *self, const char *const *names, size_t name_count) {
    Py_ssize_t length = 0;
    const char *text = PyUnicode_AsUTF8AndSize(self->source, &length);
    if (!text) return false;
    PyThreadState *thread = PyEval_SaveThread();
    kerna_status status =
        kerna_parse_with_names(self->context->handle, text, (size_t)length, names, name_count, &self->handle);
    PyEval_RestoreThread(thread);
    if (status != KERNA_OK) {
        kn_py_raise(status);
        return false;
    }
    self->input_count = (Py_ssize_t)kerna_program_input_count(self->handle);
    self->output_count = (Py_ssize_t)kerna_program_output_count(self->handle);
    self->returns_tuple = kerna_program_returns_tuple(self->handle) || self->output_count != 1;
    self->input_names = list_names(self->handle, kerna_program_input_name);
    if (!self->input_names) return false;
    self->output_names = list_names(self->handle, kerna_program_output_name);
    if (!self->output_names) return false;
    self->constant_names = list_names(self->handle, kerna_program_constant_name);
    if (!self->constant_names) return false;
    self->variants = PyDict_New();
    if (!self->variants) return false;
    self->output_positions = first_positions(self->output_names);
    return self->output_positions != NULL;
}

static PyObject *program_new(kn_py_context *context, PyObject *source, const char *const *names,
                             size_t name_count) {
    kn_py_program *self = (kn_py_program *)PyType_GenericAlloc(&kn_py_program_type, 0);
    if (!self) return NULL;
    self->vectorcall = kn_py_call;
    self->context = (kn_py_context *)Py_NewRef(context);
    /* An exact str cannot refer back to the program, so programs need no cycle collection. */
    self->source = PyUnicode_FromObject(source);
    if (!self->source || !parse(self, names, name_count)) Py_CLEAR(self);
    return (PyObject *)self;
}

PyObject *kn_py_program_new(kn_py_context *context, PyObject *source) {
    if (!PyUnicode_Check(source))
        return PyErr_Format(PyExc_TypeError, "a program is a str, not %s", Py_TYPE(source)->tp_name);
    /* The library would say so too, but only after Python has copied the text to UTF-8. */
    if (PyUnicode_GET_LENGTH(source) > KERNA_MAX_TEXT_BYTES)
        return PyErr_Format(PyExc_ValueError, "the program's text passes the limit of 64 MiB");
    return program_new(context, source, NULL, 0);
}

PyObject *kn_py_program_for(PyObject *program, PyObject *keywords) {
    enum { MOST_CONSTANTS = 64 }; /* the bits of a mask; the language has far fewer */
    kn_py_program *self = (kn_py_program *)program;
    const char *names[MOST_CONSTANTS];
    size_t count = 0;
    uint64_t mask = 0;
    for (Py_ssize_t i = 0; i < Py_MIN(PyTuple_GET_SIZE(self->constant_names), MOST_CONSTANTS); i++) {
        int is_given = PySequence_Contains(keywords, PyTuple_GET_ITEM(self->constant_names, i));
        if (is_given < 0) return NULL;
        if (!is_given) continue;
        names[count++] = kerna_program_constant_name(self->handle, (size_t)i);
        mask |= (uint64_t)1 << i;
    }
    if (!mask) return program;
    PyObject *key = PyLong_FromUnsignedLongLong(mask);
    if (!key) return NULL;
    PyObject *variant = PyDict_GetItem(self->variants, key);
    if (!variant) {
        /* Parsing lets other threads run, and one of them may add the variant first. None is ever replaced,
         * so it is safe to borrow. */
        PyObject *made = program_new(self->context, self->source, names, count);
        variant = made ? PyDict_SetDefault(self->variants, key, made) : NULL;
        Py_XDECREF(made);
    }
    Py_DECREF(key);
    return variant;
}

static void program_free(PyObject *object) {
    kn_py_program *self = (kn_py_program *)object;
    kerna_program_free(self->handle);
    Py_XDECREF(self->context);
    Py_XDECREF(self->source);
    Py_XDECREF(self->input_names);
    Py_XDECREF(self->output_names);
    Py_XDECREF(self->output_positions);
    Py_XDECREF(self->constant_names);
    Py_XDECREF(self->variants);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *program_repr(PyObject *object) {
    enum { SHOWN_CHARACTERS = 200 };
    PyObject *source = ((kn_py_program *)object)->source;
    PyObject *start = PyUnicode_Substring(source, 0, SHOWN_CHARACTERS);
    if (!start) return NULL;
    const char *rest = PyUnicode_GET_LENGTH(source) > SHOWN_CHARACTERS ? "..." : "";
    PyObject *text = PyUnicode_FromFormat("<kerna.Program %R%s>", start, rest);
    Py_DECREF(start);
    return text;
}

static PyObject *program_reduce(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *package = PyImport_ImportModule("kerna");
    if (!package) return NULL;
    PyObject *compile = PyObject_GetAttrString(package, "compile");
    Py_DECREF(package);
    return compile ? Py_BuildValue("N(O)", compile, ((kn_py_program *)self)->source) : NULL;
}

/* A program never changes, so it is its own copy, and keeps its context. */
static PyObject *program_copy(PyObject *self, PyObject *Py_UNUSED(memo)) {
    return Py_NewRef(self);
}

static PyMethodDef methods[] = {
    {"dump", KN_METHOD(kn_py_dump), METH_FASTCALL | METH_KEYWORDS,
     "dump($self, /, *inputs, stage='plan', out=None, **named_inputs)\n--\n\n"
     "Return what a call with these operands would run, without running it.\n\n"
     "The stage is 'tensors' (primitive operations with dtypes and shapes), 'plan' (the\n"
     "loop nests, with reasons), 'ir' (LLVM IR as generated), 'opt' (the IR, optimized)\n"
     "or 'asm'."},
    {"_infer", KN_METHOD(kn_py_infer), METH_FASTCALL},
    {"_run_on_tensors", KN_METHOD(kn_py_run_on_tensors), METH_FASTCALL},
    {"__reduce__", program_reduce, METH_NOARGS, "Pickle as text, to be compiled in the default context."},
    {"__copy__", program_copy, METH_NOARGS},
    {"__deepcopy__", program_copy, METH_O},
    {NULL},
};

static PyMemberDef members[] = {
    {"source", T_OBJECT_EX, offsetof(kn_py_program, source), READONLY, "The program's text."},
    {"input_names", T_OBJECT_EX, offsetof(kn_py_program, input_names), READONLY,
     "The inputs' names, in order of first appearance."},
    {"output_names", T_OBJECT_EX, offsetof(kn_py_program, output_names), READONLY,
     "The outputs' names. One that has none is out0, out1, ... by its position."},
    {"_constant_names", T_OBJECT_EX, offsetof(kn_py_program, constant_names), READONLY},
    {NULL},
};

PyTypeObject kn_py_program_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "kerna.Program",
    .tp_doc = "A program made by kerna.compile().\n\n"
              "program(*inputs, out=None, **named_inputs) runs it. Inputs are arrays, sparse matrices,\n"
              "CPU tensors, array-likes or numbers, by position or by name. out= takes an array, or a\n"
              "tuple with an array or None for each output. The result is an array, a NumPy scalar if it\n"
              "has no axes, or Results if the program lists its outputs with commas. If an input is a\n"
              "PyTorch tensor, so are the dense results.",
    .tp_basicsize = sizeof(kn_py_program),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(kn_py_program, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_dealloc = program_free,
    .tp_repr = program_repr,
    .tp_methods = methods,
    .tp_members = members,
};

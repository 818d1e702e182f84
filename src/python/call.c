/* One call of a program. It matches the arguments to the inputs, converts and describes them, runs the
 * program, and wraps the results.
 *
 * A dense call is prepared first, which gives its outputs' layouts, and the outputs are then allocated as
 * NumPy arrays. A call with a sparse operand goes through kerna_run, which allocates the outputs itself. */
#include "binding.h"

/* A call with no more operands than this keeps them on the stack. */
enum { STACK_OPERANDS = 16 };

/* The state of one call. `objects`, `arrays`, `held` and `data` each have `count` entries: first the inputs,
 * and then the outputs. */
typedef struct {
    kn_py_program *program;
    Py_ssize_t count;
    PyObject **objects; /* owned; NULL for an operand that is not there yet */
    kerna_array *arrays;
    kn_py_held *held;
    void **data;
    PyObject *out; /* the out= argument, or NULL */
    kerna_call *call;
    bool has_outputs; /* whether the caller gives any */
    bool has_sparse;
    bool gives_torch; /* whether an input is a PyTorch tensor, so that new dense results are too */
    struct {
        PyObject *objects[STACK_OPERANDS];
        kerna_array arrays[STACK_OPERANDS];
        kn_py_held held[STACK_OPERANDS];
        void *data[STACK_OPERANDS];
    } stack;
} call_frame;

static bool open_frame(call_frame *frame, PyObject *program, PyObject *keywords) {
    if (keywords) program = kn_py_program_for(program, keywords);
    if (!program) return false;
    frame->program = (kn_py_program *)program;
    frame->count = frame->program->input_count + frame->program->output_count;
    frame->out = NULL;
    frame->call = NULL;
    frame->has_outputs = frame->has_sparse = frame->gives_torch = false;
    if (frame->count <= STACK_OPERANDS) {
        memset((void *)frame->stack.objects, 0, sizeof frame->stack.objects);
        frame->objects = frame->stack.objects;
        frame->arrays = frame->stack.arrays;
        frame->held = frame->stack.held;
        frame->data = frame->stack.data;
        return true;
    }
    /* One allocation holds the four lists, one after another. */
    size_t bytes_per_operand = sizeof frame->stack / STACK_OPERANDS;
    frame->objects = (PyObject **)PyMem_Calloc((size_t)frame->count, bytes_per_operand);
    if (!frame->objects) {
        PyErr_NoMemory();
        return false;
    }
    frame->arrays = (kerna_array *)(frame->objects + frame->count);
    frame->held = (kn_py_held *)(frame->arrays + frame->count);
    frame->data = (void **)(frame->held + frame->count);
    return true;
}

static void close_frame(call_frame *frame) {
    kerna_call_free(frame->call);
    for (Py_ssize_t i = 0; i < frame->count; i++) Py_XDECREF(frame->objects[i]);
    if (frame->objects != frame->stack.objects) PyMem_Free((void *)frame->objects);
}

static PyObject *operand_name(const call_frame *frame, Py_ssize_t index) {
    const kn_py_program *program = frame->program;
    if (index < program->input_count) return PyTuple_GET_ITEM(program->input_names, index);
    return PyTuple_GET_ITEM(program->output_names, index - program->input_count);
}

static bool succeeded(kerna_status status) {
    /* If a signal handler interrupted the call, its exception is already set and must be kept. */
    if (status != KERNA_OK && !PyErr_Occurred()) kn_py_raise(status);
    return status == KERNA_OK;
}

/* Arguments */

/* Raises a TypeError that ends with the first few of the program's inputs. Steals `problem`. */
static bool refuse_arguments(const call_frame *frame, PyObject *problem) {
    enum { SHOWN_NAMES = 10 };
    PyObject *names = problem ? PyTuple_GetSlice(frame->program->input_names, 0, SHOWN_NAMES) : NULL;
    if (names)
        PyErr_Format(PyExc_TypeError, "%U; the program's inputs %s %R", problem,
                     frame->program->input_count > SHOWN_NAMES ? "begin with" : "are", names);
    Py_XDECREF(names);
    Py_XDECREF(problem);
    return false;
}

static bool is_word(PyObject *keyword, const char *word) {
    return PyUnicode_CompareWithASCIIString(keyword, word) == 0;
}

static bool take_keyword(call_frame *frame, PyObject *keyword, PyObject *value) {
    if (is_word(keyword, "out")) {
        frame->out = value == Py_None ? NULL : value;
        return true;
    }
    Py_ssize_t length = 0;
    const char *name = PyUnicode_AsUTF8AndSize(keyword, &length);
    if (!name) return false;
    ptrdiff_t index = kerna_program_input_index(frame->program->handle, name);
    if (index < 0 || strlen(name) != (size_t)length)
        return refuse_arguments(frame, PyUnicode_FromFormat("there is no input %R", keyword));
    if (frame->objects[index])
        return refuse_arguments(frame, PyUnicode_FromFormat("input %R is given twice", keyword));
    frame->objects[index] = Py_NewRef(value);
    return true;
}

/* For dump(), `stage` receives the stage= argument. A normal call passes NULL, and "stage" may then name
 * an input. */
static bool take_arguments(call_frame *frame, PyObject *const *args, Py_ssize_t count, PyObject *keywords,
                           PyObject **stage) {
    if (count > frame->program->input_count)
        return refuse_arguments(frame, PyUnicode_FromFormat("too many inputs: %zd given and %zd needed",
                                                            count, frame->program->input_count));
    for (Py_ssize_t i = 0; i < count; i++) frame->objects[i] = Py_NewRef(args[i]);
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        if (stage && is_word(keyword, "stage"))
            *stage = args[count + i];
        else if (!take_keyword(frame, keyword, args[count + i]))
            return false;
    }
    return true;
}

static bool convert_inputs(call_frame *frame) {
    for (Py_ssize_t i = 0; i < frame->program->input_count; i++) {
        PyObject *object = frame->objects[i];
        if (!object)
            return refuse_arguments(frame,
                                    PyUnicode_FromFormat("input %R is missing", operand_name(frame, i)));
        if (kn_py_is_plain(object)) continue;
        frame->objects[i] = kn_py_convert(object, operand_name(frame, i));
        Py_DECREF(object);
        if (!frame->objects[i]) return false;
        frame->gives_torch |=
            kn_py_is_tensor(frame->objects[i]) && ((kn_py_tensor *)frame->objects[i])->is_torch;
    }
    return true;
}

static bool take_outputs(call_frame *frame) {
    if (!frame->out) return true;
    frame->has_outputs = true;
    Py_ssize_t needed = frame->program->output_count;
    bool is_tuple = PyTuple_Check(frame->out);
    if (!is_tuple && needed != 1) {
        PyErr_Format(PyExc_TypeError, "out= must be a tuple, since the program has %zd outputs", needed);
        return false;
    }
    if (is_tuple && PyTuple_GET_SIZE(frame->out) != needed) {
        PyErr_Format(PyExc_ValueError, "out= must have one entry for each output: %zd given and %zd needed",
                     PyTuple_GET_SIZE(frame->out), needed);
        return false;
    }
    for (Py_ssize_t i = 0; i < needed; i++) {
        PyObject *object = is_tuple ? PyTuple_GET_ITEM(frame->out, i) : frame->out;
        if (object == Py_None) continue;
        Py_ssize_t index = frame->program->input_count + i;
        frame->objects[index] = kn_py_convert_output(object, operand_name(frame, index));
        if (!frame->objects[index]) return false;
    }
    return true;
}

/* A description points to its array's shape, which Python code could change. So all operands are converted
 * before any is described, and no Python code may run until the descriptions have been used. */
static bool describe_operands(call_frame *frame) {
    for (Py_ssize_t i = 0; i < frame->count; i++) {
        kerna_array *array = &frame->arrays[i];
        if (!frame->objects[i])
            *array = (kerna_array){0};
        else if (!kn_py_describe(frame->objects[i], operand_name(frame, i), array, &frame->held[i]))
            return false;
        frame->data[i] = array->data;
        frame->has_sparse |= array->pattern != NULL;
    }
    return true;
}

static bool describe(call_frame *frame) {
    return convert_inputs(frame) && take_outputs(frame) && describe_operands(frame);
}

/* Running */

/* Points the descriptions at private copies of their shapes and strides, since other threads could change the
 * originals once the GIL is released. Returns the copies' memory, which the caller frees. */
static int64_t *copy_shapes(call_frame *frame) {
    size_t count = 0;
    for (Py_ssize_t i = 0; i < frame->count; i++) count += 2 * (size_t)frame->arrays[i].rank;
    int64_t *copies = PyMem_Calloc(count, sizeof *copies);
    if (!copies) {
        PyErr_NoMemory();
        return NULL;
    }
    int64_t *next = copies;
    for (kerna_array *array = frame->arrays; array < frame->arrays + frame->count; array++) {
        if (array->pattern || !array->rank) continue;
        array->shape = memcpy(next, array->shape, array->rank * sizeof *next);
        if (array->strides)
            array->strides = memcpy(next + array->rank, array->strides, array->rank * sizeof *next);
        next += 2 * (size_t)array->rank;
    }
    return copies;
}

static kerna_status prepare_call(call_frame *frame) {
    const kn_py_program *program = frame->program;
    const kerna_array *outputs = frame->has_outputs ? frame->arrays + program->input_count : NULL;
    return kerna_prepare(program->handle, frame->arrays, (size_t)program->input_count, outputs,
                         (size_t)program->output_count, &frame->call);
}

/* Only a long program releases the GIL while it is planned. A short one is planned within a tenth of a
 * second, and releasing the GIL would slow down every call. */
static bool prepare(call_frame *frame) {
    enum { LONG_SOURCE = 50000 };
    if (!KN_PY_HAS_GIL) kn_py_read_log_level(); /* See `wants` in log.c. */
    if (PyUnicode_GET_LENGTH(frame->program->source) < LONG_SOURCE) return succeeded(prepare_call(frame));
    int64_t *shapes = copy_shapes(frame);
    if (!shapes) return false;
    kn_py_released_gil gil;
    kn_py_release_gil(&gil);
    kerna_status status = prepare_call(frame);
    kn_py_restore_gil(&gil);
    PyMem_Free(shapes);
    return succeeded(status);
}

/* PyTorch's bfloat16 passes through NumPy as int16, so that it needs no ml_dtypes. */
static kerna_array numpy_layout(const call_frame *frame, const kerna_array *layout) {
    kerna_array plain = *layout;
    if (frame->gives_torch && plain.dtype == KERNA_BFLOAT16) plain.dtype = KERNA_INT16;
    return plain;
}

/* Turns a new array into a PyTorch tensor if the call returns those. Steals `array`, which may be NULL. */
static PyObject *new_result(const call_frame *frame, PyObject *array, kerna_dtype dtype) {
    if (!array || !frame->gives_torch) return array;
    return PyObject_CallFunction(kn_py.as_torch, "Ni", array, dtype == KERNA_BFLOAT16);
}

static bool allocate_outputs(call_frame *frame) {
    const kn_py_program *program = frame->program;
    for (Py_ssize_t i = program->input_count; i < frame->count; i++) {
        if (frame->objects[i]) continue;
        const kerna_array *layout = kerna_call_output(frame->call, (size_t)(i - program->input_count));
        kerna_array plain = numpy_layout(frame, layout);
        PyObject *array = kn_py_allocate(program->context->handle, &plain);
        if (array) frame->data[i] = PyArray_DATA((PyArrayObject *)array);
        frame->objects[i] = new_result(frame, array, layout->dtype);
        if (!frame->objects[i]) return false;
    }
    return true;
}

static bool run(call_frame *frame) {
    kn_py_released_gil gil;
    bool is_brief = kerna_call_is_brief(frame->call);
    if (!is_brief) kn_py_release_gil(&gil);
    kerna_status status = kerna_call_run(frame->call, (const void *const *)frame->data,
                                         frame->data + frame->program->input_count, NULL, 0);
    if (!is_brief) kn_py_restore_gil(&gil);
    return succeeded(status);
}

/* Whether an output's pattern uses the same index arrays as some input. */
static bool shares_indices(const call_frame *frame, const kerna_pattern *pattern) {
    for (const kerna_array *input = frame->arrays; input < frame->arrays + frame->program->input_count;
         input++) {
        if (input->pattern && input->pattern->pointers == pattern->pointers &&
            input->pattern->indices == pattern->indices)
            return true;
    }
    return false;
}

/* Turns what kerna_run has allocated into objects, and frees it if that fails. */
static bool adopt_results(call_frame *frame) {
    bool adopted = true;
    for (Py_ssize_t i = frame->program->input_count; i < frame->count; i++) {
        kerna_array *array = &frame->arrays[i];
        if (!adopted) kerna_array_free(array);
        if (!array->owner) continue;
        PyObject *base = kn_py_own(array);
        kerna_array plain = numpy_layout(frame, array);
        if (base && array->pattern)
            frame->objects[i] = kn_py_assemble(base, array, frame->objects[array->pattern->source]);
        else if (base)
            frame->objects[i] = new_result(frame, kn_py_view(base, &plain), array->dtype);
        Py_XDECREF(base);
        *array = (kerna_array){0};
        adopted = frame->objects[i] != NULL;
    }
    return adopted;
}

/* A sparse result's size is known only once the patterns are looked at, so the library allocates. */
static bool run_sparse(call_frame *frame) {
    const kn_py_program *program = frame->program;
    int64_t *shapes = copy_shapes(frame);
    bool ready = shapes != NULL;
    for (Py_ssize_t i = program->input_count; ready && i < frame->count; i++) {
        const kerna_pattern *pattern = frame->arrays[i].pattern;
        if (!frame->objects[i]) frame->arrays[i].flags = KERNA_ARRAY_OWN_PATTERN;
        if (pattern && !shares_indices(frame, pattern))
            ready = kn_py_release_indices(frame->objects[i], operand_name(frame, i));
    }
    if (ready) {
        kn_py_released_gil gil;
        kn_py_release_gil(&gil);
        kerna_status status = kerna_run(program->handle, frame->arrays, (size_t)program->input_count,
                                        frame->arrays + program->input_count, (size_t)program->output_count);
        kn_py_restore_gil(&gil);
        ready = succeeded(status) && adopt_results(frame);
    }
    PyMem_Free(shapes);
    return ready;
}

/* An array from out= comes back as it is. A new one without axes becomes a NumPy scalar. */
static PyObject *result_at(const call_frame *frame, Py_ssize_t output) {
    Py_ssize_t index = frame->program->input_count + output;
    PyObject *object = frame->objects[index];
    if (frame->arrays[index].pattern) return Py_NewRef(kn_py_sparse_matrix(object));
    if (kn_py_is_tensor(object))
        return PyObject_CallOneArg(kn_py.mark_written, ((kn_py_tensor *)object)->source);
    /* An output that allocate_outputs or adopt_results made has an empty description. */
    bool is_new_array = frame->arrays[index].dtype == KERNA_DTYPE_NONE && PyArray_Check(object);
    return is_new_array ? PyArray_Return((PyArrayObject *)Py_NewRef(object)) : Py_NewRef(object);
}

static PyObject *result_tuple(const call_frame *frame) {
    PyObject *items = PyTuple_New(frame->program->output_count);
    for (Py_ssize_t i = 0; items && i < frame->program->output_count; i++) {
        PyObject *item = result_at(frame, i);
        PyTuple_SET_ITEM(items, i, item);
        if (!item) Py_CLEAR(items);
    }
    if (!items) return NULL;
    PyObject *results = PyObject_CallOneArg(kn_py.results_type, items);
    Py_DECREF(items);
    if (results && PyObject_SetAttr(results, kn_py.positions_name, frame->program->output_positions) < 0)
        Py_CLEAR(results);
    return results;
}

static bool run_dense(call_frame *frame) {
    return prepare(frame) && allocate_outputs(frame) && run(frame);
}

PyObject *kn_py_call(PyObject *self, PyObject *const *args, size_t flagged_count, PyObject *keywords) {
    call_frame frame;
    if (!open_frame(&frame, self, keywords)) return NULL;
    PyObject *result = NULL;
    bool is_described =
        take_arguments(&frame, args, PyVectorcall_NARGS(flagged_count), keywords, NULL) && describe(&frame);
    if (is_described && (frame.has_sparse ? run_sparse(&frame) : run_dense(&frame)))
        result = frame.program->returns_tuple ? result_tuple(&frame) : result_at(&frame, 0);
    close_frame(&frame);
    return kn_py_after_logging(result);
}

/* The graphs of torch.compile have made the checks that a tensor otherwise gets, and have made the outputs.
 */
PyObject *kn_py_run_on_tensors(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    call_frame frame;
    if (!open_frame(&frame, self, NULL)) return NULL;
    bool is_ready = count == 1 + frame.count;
    if (!is_ready) PyErr_Format(PyExc_TypeError, "%zd operands given and %zd needed", count - 1, frame.count);
    for (Py_ssize_t i = 0; is_ready && i < frame.count; i++) {
        PyObject *operand = args[1 + i];
        bool is_number = i < frame.program->input_count && kn_py_is_plain(operand);
        frame.objects[i] =
            is_number ? Py_NewRef(operand) : kn_py_view_tensor(args[0], operand, operand_name(&frame, i));
        is_ready = frame.objects[i] != NULL;
    }
    frame.has_outputs = true;
    bool has_run = is_ready && describe_operands(&frame) && prepare(&frame) && run(&frame);
    close_frame(&frame);
    return kn_py_after_logging(has_run ? Py_NewRef(Py_None) : NULL);
}

/* Dumping */

bool kn_py_find_stage(PyObject *name, kerna_stage *stage) {
    static const char *const names[] = {[KERNA_STAGE_PLAN] = "plan",
                                        [KERNA_STAGE_IR] = "ir",
                                        [KERNA_STAGE_OPT] = "opt",
                                        [KERNA_STAGE_ASM] = "asm",
                                        [KERNA_STAGE_TENSORS] = "tensors"};
    for (*stage = KERNA_STAGE_PLAN; *stage <= KERNA_STAGE_TENSORS; (*stage)++)
        if (!name || (PyUnicode_Check(name) && is_word(name, names[*stage]))) return true;
    PyErr_Format(PyExc_ValueError, "stage must be 'tensors', 'plan', 'ir', 'opt' or 'asm', not %R", name);
    return false;
}

PyObject *kn_py_dump_text(const kerna_call *call, kerna_stage stage) {
    char *text = NULL;
    kn_py_released_gil gil;
    kn_py_release_gil(&gil);
    kerna_status status = kerna_dump(call, stage, &text);
    kn_py_restore_gil(&gil);
    if (!succeeded(status)) return NULL;
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    kerna_text_free(text);
    return result;
}

PyObject *kn_py_dump(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    call_frame frame;
    if (!open_frame(&frame, self, keywords)) return NULL;
    PyObject *stage_name = NULL;
    PyObject *text = NULL;
    kerna_stage stage = KERNA_STAGE_PLAN;
    if (take_arguments(&frame, args, count, keywords, &stage_name) && kn_py_find_stage(stage_name, &stage) &&
        describe(&frame) && prepare(&frame))
        text = kn_py_dump_text(frame.call, stage);
    close_frame(&frame);
    return kn_py_after_logging(text);
}

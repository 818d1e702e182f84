/* Runs or prepares a program's sections in turn, and frees each stored value after its last reader. */
#include "api/sections.h"

#include "api/sparse.h"

/* One pass through the sections. Values are numbered as in sections.h. */
typedef struct walk {
    const kerna_call *survey;
    kn_operands operands; /* the whole program's */
    kerna_array *outputs; /* if they are to be computed */
    kerna_call *prepared; /* if they are not */
    bool estimates;
    kn_arena arena;
    kerna_array *values;
    size_t *sources; /* for each sparse value: the first of the whole program's inputs that it comes from */
} walk;

static void start(walk *w) {
    size_t count = w->survey->sections->value_count;
    w->sources = KN_NEW(&w->arena, size_t, count);
    w->values = KN_NEW(&w->arena, kerna_array, count);
    for (size_t i = 0; i < w->operands.input_count; i++) {
        w->values[i] = w->operands.inputs[i];
        w->sources[i] = i;
    }
}

static kerna_status try_walk(walk *w, void (*work)(void *)) {
    kerna_status status = kn_try(work, w);
    for (size_t i = w->operands.input_count; w->values && i < w->survey->sections->value_count; i++)
        kerna_array_free(&w->values[i]);
    kn_arena_free(&w->arena);
    return status;
}

static const kerna_array *inputs_of(walk *w, const kn_section *section) {
    kerna_array *inputs = KN_NEW(&w->arena, kerna_array, section->program->input_count);
    for (size_t i = 0; i < section->program->input_count; i++) inputs[i] = w->values[section->inputs[i]];
    return inputs;
}

static size_t source_of(const walk *w, const kn_section *section, const kerna_array *result) {
    return result->pattern ? w->sources[section->inputs[result->pattern->source]] : 0;
}

/* Notes the sources of a section's outputs, and frees the values that it was the last to read. It is not for
 * the last section. */
static void move_on(walk *w, size_t index) {
    const kn_sections *sections = w->survey->sections;
    const kn_section *section = &sections->list.items[index];
    for (size_t i = section->first_output; i < section->first_output + section->program->output_count; i++)
        w->sources[i] = source_of(w, section, &w->values[i]);
    for (size_t i = 0; i < section->program->input_count; i++) {
        size_t value = section->inputs[i];
        if (value >= w->operands.input_count && sections->last_readers[value] == index)
            kerna_array_free(&w->values[value]);
    }
}

static void run_section(walk *w, const kn_section *section, kerna_array *outputs) {
    kerna_program *program = section->program;
    kn_check(kerna_run(program, inputs_of(w, section), program->input_count, outputs, program->output_count));
}

static size_t bytes_of(const kerna_array *value) {
    const kerna_pattern *pattern = value->pattern;
    if (!pattern) return (size_t)kn_span_of(value).high;
    size_t index_size = kerna_dtype_size(pattern->index_dtype);
    return (size_t)pattern->count * (kerna_dtype_size(value->dtype) + index_size) +
           (size_t)value->shape[pattern->format == KERNA_CSC] * index_size;
}

/* A matrix that grows leaves buffers behind that no later section can use, and the pool would fill up with
 * them. So it keeps what it held at the start, or else about what one section works in. */
static void drop_outgrown_buffers(const walk *w, const kn_section *section, size_t idle_at_start) {
    enum { WORK_FOR_A_STORED_BYTE = 4, LEAST_WORK_BYTES = 16 << 20 };
    size_t stored = 0;
    for (size_t i = 0; i < section->program->output_count; i++)
        stored += bytes_of(&w->values[section->first_output + i]);
    size_t work = KN_MAX(WORK_FOR_A_STORED_BYTE * stored, LEAST_WORK_BYTES);
    kn_pool_trim(section->program->context->pool, KN_MAX(idle_at_start, work));
}

static void run_all(void *argument) {
    walk *w = argument;
    const kn_section *sections = w->survey->sections->list.items;
    size_t last = w->survey->sections->list.count - 1;
    size_t idle_at_start = kn_pool_idle_bytes(w->survey->program->context->pool);
    start(w);
    for (size_t i = 0; i < last; i++) {
        run_section(w, &sections[i], w->values + sections[i].first_output);
        move_on(w, i);
        drop_outgrown_buffers(w, &sections[i], idle_at_start);
    }
    bool *is_new = KN_NEW(&w->arena, bool, w->operands.output_count);
    for (size_t i = 0; i < w->operands.output_count; i++) is_new[i] = !w->outputs[i].dtype;
    run_section(w, &sections[last], w->outputs);
    for (size_t i = 0; i < w->operands.output_count; i++) {
        if (is_new[i] && w->outputs[i].pattern)
            ((kerna_pattern *)w->outputs[i].pattern)->source = source_of(w, &sections[last], &w->outputs[i]);
    }
}

kerna_status kn_run_sections(const kerna_call *survey, const kerna_array *inputs, kerna_array *outputs) {
    const kerna_program *program = survey->program;
    walk w = {
        survey, {program->graph, inputs, outputs, program->input_count, program->output_count}, outputs};
    return try_walk(&w, run_all);
}

/* With no index arrays, a count is an upper bound, which may double with each union. It would soon call for
 * 64-bit indices, which are not the kernels that a bundle should hold. */
static void temper_estimate(walk *w, kerna_array *value) {
    int64_t most = 0;
    for (size_t i = 0; i < w->operands.input_count; i++) {
        const kerna_pattern *given = w->operands.inputs[i].pattern;
        most += given ? KN_MIN(given->count, INT64_MAX / 4 - most) : 0;
    }
    kerna_pattern *pattern = KN_COPY(&w->arena, value->pattern, 1);
    pattern->count = KN_MIN(pattern->count, 2 * most);
    value->pattern = pattern;
}

/* `kept` is NULL for the last section, and otherwise gets the outputs, with no data. */
static const kerna_call *prepare_section(walk *w, size_t index, kerna_array *kept) {
    const kn_section *section = &w->survey->sections->list.items[index];
    kerna_program *program = section->program;
    kn_operands operands = {program->graph, inputs_of(w, section), kept ? NULL : w->operands.outputs,
                            program->input_count, program->output_count};
    kerna_call **call = &w->prepared->section_calls[index];
    if (!kn_has_sparse_input(&operands))
        kn_check(w->estimates ? kn_plan_dense(program, &operands, call)
                              : kn_prepare_dense(program, &operands, call));
    else
        kn_check(w->estimates ? kn_estimate_sparse(program, &operands, NULL, call)
                              : kn_prepare_sparse(program, &operands, kept, call));
    for (size_t i = 0; kept && i < program->output_count; i++) {
        if (!kept[i].dtype) kept[i] = *kerna_call_output(*call, i);
        if (kept[i].pattern && !kept[i].pattern->pointers) temper_estimate(w, &kept[i]);
    }
    return *call;
}

/* Takes the inputs from the survey, and the outputs from the last section. */
static void describe_operands(walk *w, const kn_section *section, const kerna_call *last) {
    kerna_call *whole = w->prepared;
    size_t inputs = w->operands.input_count;
    kerna_array *described = KN_COPY(&whole->arena, w->survey->described, inputs + w->operands.output_count);
    for (size_t i = 0; i < w->operands.output_count; i++) described[inputs + i] = *kerna_call_output(last, i);
    for (size_t i = 0; i < inputs + w->operands.output_count; i++) {
        if (!described[i].pattern) continue;
        kerna_pattern *pattern = KN_COPY(&whole->arena, described[i].pattern, 1);
        if (i < inputs)
            pattern->count = w->operands.inputs[i].pattern->count;
        else
            pattern->source = source_of(w, section, &described[i]);
        described[i].pattern = pattern;
        described[i].strides = NULL;
    }
    whole->described = described;
    whole->is_given = last->is_given;
}

static void prepare_all(void *argument) {
    walk *w = argument;
    const kn_section *sections = w->survey->sections->list.items;
    size_t last = w->survey->sections->list.count - 1;
    w->prepared->section_calls = KN_NEW(&w->prepared->arena, kerna_call *, last + 1);
    w->prepared->section_count = last + 1;
    start(w);
    for (size_t i = 0; i < last; i++) {
        prepare_section(w, i, w->values + sections[i].first_output);
        move_on(w, i);
    }
    describe_operands(w, &sections[last], prepare_section(w, last, NULL));
}

kerna_status kn_prepare_sections(kerna_call *survey, const kn_operands *operands, bool estimates,
                                 kerna_call **call) {
    kerna_call *whole = *call = calloc(1, sizeof *whole);
    if (!whole) return kn_fail_memory(sizeof *whole);
    whole->references = 1;
    whole->program = survey->program;
    whole->sparse = survey->sparse;
    whole->target = survey->target;
    whole->survey = kn_call_retain(survey);
    walk w = {survey, *operands, .prepared = whole, estimates};
    return try_walk(&w, prepare_all);
}

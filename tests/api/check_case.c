#include "tests/api/case.h"
#include "tests/api/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each list holds the inputs and then the outputs. */
typedef struct {
    char *text;
    size_t input_count, count;
    const tensor *values[MOST_NODES + MOST_OUTPUTS];
    layout layouts[MOST_NODES + MOST_OUTPUTS];
    operand operands[2][MOST_NODES + MOST_OUTPUTS]; /* for each guard_side */
    char *description;
} trial;

static char *full_text(const test_case *self) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    fputs(self->text, stream);
    for (int i = 0; i < self->output_count; i++) fprintf(stream, "v%d, ", self->outputs[i]);
    fclose(stream);
    return text;
}

static void print_list(FILE *stream, const int64_t *items, int count) {
    fputc('(', stream);
    for (int i = 0; i < count; i++) fprintf(stream, "%lld,", (long long)items[i]);
    fputc(')', stream);
}

static char *describe(const trial *run, const kerna_program *program) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    fputs(run->text, stream);
    for (size_t i = 0; i < run->count; i++) {
        const kerna_array *array = &run->operands[0][i].array;
        fprintf(stream, "\n  %s: %s%s",
                i < run->input_count ? kerna_program_input_name(program, i) : "output",
                array->flags ? "byte-swapped " : "", facts_of(array->dtype)->name);
        print_list(stream, array->shape, array->rank);
        fputs(" with strides ", stream);
        print_list(stream, array->strides, array->rank);
    }
    fclose(stream);
    return text;
}

static void add_operand(trial *run, const tensor *values, layout how) {
    size_t i = run->count++;
    run->values[i] = values;
    run->layouts[i] = how;
    for (guard_side side = GUARD_BEFORE; side <= GUARD_AFTER; side++)
        run->operands[side][i] =
            (i < run->input_count ? place_input : place_output)(values, &run->layouts[i], side);
}

/* Checks the inferred dtypes and shapes. Most outputs get the layout that Kerna would allocate. */
static void add_outputs(trial *run, test_case *self, kerna_program *program) {
    kerna_array inputs[MOST_NODES];
    for (size_t i = 0; i < run->input_count; i++) inputs[i] = run->operands[0][i].array;
    kerna_call *call = NULL;
    ck_assert_msg(kerna_prepare(program, inputs, run->input_count, NULL, (size_t)self->output_count, &call) ==
                      KERNA_OK,
                  "%s\n%s", kerna_last_error(), run->text);
    for (int i = 0; i < self->output_count; i++) {
        const tensor *expected = &self->values[self->outputs[i]];
        const kerna_array *inferred = kerna_call_output(call, (size_t)i);
        bool matches = inferred->dtype == expected->dtype && inferred->rank == expected->shape.rank;
        layout chosen = {0};
        for (int axis = 0; matches && axis < inferred->rank; axis++) {
            matches = inferred->shape[axis] == expected->shape.extents[axis];
            chosen.strides[axis] = inferred->strides[axis];
        }
        ck_assert_msg(matches, "output %d has the wrong dtype or shape\n%s", i, run->text);
        add_operand(run, expected,
                    case_random(self, 0, 2) ? chosen : random_layout(&self->seed, expected, self->layouts));
    }
    kerna_call_free(call);
}

/* The scratch memory is guarded too. */
static kerna_status run_guarded(const trial *run, kerna_program *program, guard_side side) {
    kerna_array arrays[MOST_NODES + MOST_OUTPUTS];
    void *data[MOST_NODES + MOST_OUTPUTS];
    for (size_t i = 0; i < run->count; i++) {
        arrays[i] = run->operands[side][i].array;
        data[i] = arrays[i].data;
    }
    size_t inputs = run->input_count;
    kerna_call *call = NULL;
    kerna_status status = kerna_bind(program, arrays, inputs, arrays + inputs, run->count - inputs, &call);
    if (status != KERNA_OK) return status;
    guarded_memory scratch = guarded_new(kerna_call_scratch_bytes(call), side);
    status = kerna_call_run(call, (const void *const *)data, data + inputs, scratch.bytes, scratch.size);
    guarded_free(&scratch);
    kerna_call_free(call);
    return status;
}

static void require(const trial *run, int mode, int threads, const char *mistake) {
    ck_assert_msg(!mistake, "%s at %d threads: %s\n%s", mode_name(mode), threads, mistake, run->description);
}

/* The run on one thread is checked against the naive values. The others, at the other guard, must match it.
 */
static void check_mode(trial *run, int mode) {
    static const int thread_counts[] = {1, 2, 3, 7};
    kerna_context *context = context_for_mode(mode);
    kerna_program *program = NULL;
    assert_ok(kerna_parse(context, run->text, &program));
    for (size_t turn = 0; turn < COUNT_OF(thread_counts); turn++) {
        int threads = thread_counts[turn];
        assert_ok(kerna_context_set_threads(context, threads));
        if (run_guarded(run, program, turn == 0 ? GUARD_BEFORE : GUARD_AFTER) != KERNA_OK)
            require(run, mode, threads, kerna_last_error());
        for (size_t i = run->input_count; turn > 0 && i < run->count; i++)
            require(run, mode, threads,
                    find_difference(&run->operands[GUARD_AFTER][i], &run->operands[GUARD_BEFORE][i]));
    }
    for (size_t i = run->input_count; i < run->count; i++)
        require(run, mode, 1, find_mistake(&run->operands[GUARD_BEFORE][i], run->values[i]));
    kerna_program_free(program);
    kerna_context_free(context);
}

void check_case(test_case *self) {
    trial *run = test_memory(1, sizeof *run);
    run->text = full_text(self);
    kerna_program *program = parsed(run->text);
    run->input_count = kerna_program_input_count(program);
    for (size_t i = 0; i < run->input_count; i++) {
        const tensor *input = &self->values[strtol(kerna_program_input_name(program, i) + 1, NULL, 10)];
        add_operand(run, input, random_layout(&self->seed, input, self->layouts));
    }
    add_outputs(run, self, program);
    run->description = describe(run, program);
    if (getenv("KERNA_TEST_VERBOSE")) fprintf(stderr, "%s\n", run->description);
    for (int mode = 0; mode < mode_count(); mode++) check_mode(run, mode);
    for (size_t i = 0; i < run->count; i++) {
        guarded_free(&run->operands[GUARD_BEFORE][i].memory);
        guarded_free(&run->operands[GUARD_AFTER][i].memory);
    }
    free(run->text);
    free(run->description);
}

#include "recorded.h"

#include "fail.h"
#include "spec.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static kerna_manifest manifest_of(const arguments *arguments) {
    const char *text = arguments->pasted_line, *path = arguments->manifest;
    if (text) return (kerna_manifest){KERNA_MANIFEST_BYTES, "the command line", text, strlen(text)};
    if (strcmp(path, "-") != 0) return (kerna_manifest){KERNA_MANIFEST_PATH, path};
    return (kerna_manifest){KERNA_MANIFEST_DESCRIPTOR, "standard input", .descriptor = STDIN_FILENO};
}

/* Ranges */

static const kerna_range *range_named_by(const session *session, const char *word) {
    char *name = name_before_equals(word);
    const kerna_range *range = NULL;
    for (size_t i = 0; (range = kerna_line_range(session->line, i)); i++)
        if (*name && strcmp(range->name, name) == 0) break;
    free(name);
    return range;
}

/* A range and an input may have one name. Then an integer is for the range, and anything else for the input.
 */
static bool read_choice(const session *session, const char *word, const kerna_range **range, int64_t *value) {
    *range = range_named_by(session, word);
    if (!*range) return false;
    __int128 integer = 0;
    bool is_choice = spec_read_integer(strchr(word, '=') + 1, &integer) && integer <= INT64_MAX;
    if (!is_choice && kerna_program_input_index(session->program, (*range)->name) < 0)
        fail("%s: the range '%s' takes one integer, from %" PRId64 " to %" PRId64, word, (*range)->name,
             (*range)->low, (*range)->high);
    *value = (int64_t)integer;
    return is_choice;
}

bool recorded_takes_word(const session *session, const char *word) {
    const kerna_range *range = NULL;
    int64_t value = 0;
    return read_choice(session, word, &range, &value);
}

void recorded_open(session *session, const arguments *arguments) {
    kerna_manifest manifest = manifest_of(arguments);
    check(kerna_line_read(session->context, &manifest, arguments->line_number, &session->line));
    session->program = kerna_line_program(session->line);
    session->follows_line = arguments->output_count == 0;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        const kerna_range *range = NULL;
        int64_t value = 0;
        if (!read_choice(session, arguments->operands[i], &range, &value)) continue;
        for (size_t earlier = 0; earlier < i; earlier++) {
            const char *word = arguments->operands[earlier];
            if (range_named_by(session, word) == range && recorded_takes_word(session, word))
                fail("range '%s' is given twice", range->name);
        }
        check(kerna_line_choose(session->line, range->name, value));
    }
}

void recorded_print_ranges(const session *session, const char *label) {
    const kerna_range *range = NULL;
    size_t count = 0;
    for (; (range = kerna_line_range(session->line, count)); count++)
        printf("%s%s%s%" PRId64 " of %" PRId64 "..%" PRId64, count ? ", " : label, range->name,
               *range->name ? "=" : "", range->value, range->low, range->high);
    if (count) putchar('\n');
}

/* Operands */

static const kerna_line_operand *described(const session *session, size_t index) {
    const kerna_line_operand *operand = NULL;
    check(kerna_line_describe(session->line, index, &operand));
    return operand;
}

/* The caller frees it. */
static char *recorded_spec(const kerna_line_operand *recorded, const char *values) {
    char *spec = NULL;
    check(kerna_spec_format(&recorded->array, &spec));
    char *whole = format_text("%s%s%s", spec, values ? ":values=" : "", values ? values : "");
    kerna_text_free(spec);
    return whole;
}

/* As in ids=0..999, which keeps the line's layout. */
static bool is_range_of_values(const char *text) {
    return strstr(text, "..") && text[strspn(text, "0123456789_+-. \t")] == '\0';
}

static void share_pattern(array *matrix, const array *owner) {
    if (!matrix->buffer || matrix->pattern.count != owner->pattern.count) return;
    kerna_buffer_free(matrix->pattern.pointers);
    kerna_buffer_free(matrix->pattern.indices);
    matrix->pattern.pointers = owner->pattern.pointers;
    matrix->pattern.indices = owner->pattern.indices;
    matrix->borrows_pattern = true;
}

static bool has_layout_of(const array *input, const kerna_array *recorded) {
    if (recorded->pattern || array_is_sparse(input)) return false;
    bool is_same =
        input->dtype == recorded->dtype && input->rank == recorded->rank && input->flags == recorded->flags;
    for (int axis = 0; is_same && axis < input->rank; axis++)
        is_same =
            input->shape[axis] == recorded->shape[axis] && input->strides[axis] == recorded->strides[axis];
    return is_same;
}

void recorded_load_input(session *session, size_t index, operand operand) {
    const kerna_line_operand *recorded = described(session, index);
    array *input = &session->inputs[index];
    if (operand.text && !is_range_of_values(operand.text)) {
        operand_load(&operand, input);
        session->follows_line &= has_layout_of(input, &recorded->array);
        return;
    }
    if (operand.text && recorded->array.flags & KERNA_ARRAY_WEAK)
        fail("input '%s' is a number, which takes no range of values", operand.name);
    char *spec = recorded_spec(recorded, operand.text);
    operand.text = spec;
    operand.index_bound = recorded->index_bound;
    operand.longest_line = recorded->longest_row;
    operand_load(&operand, input);
    free(spec);
    if (recorded->shares_pattern && session->follows_line)
        share_pattern(input, &session->inputs[recorded->shares_pattern - 1]);
}

static bool has_sparse_input(const session *session) {
    for (size_t i = 0; i < session->input_count; i++)
        if (array_is_sparse(&session->inputs[i])) return true;
    return false;
}

static bool is_tangled(const session *session) {
    for (size_t i = 0; i < session->input_count; i++)
        if (described(session, i)->overlaps) return true;
    return false;
}

/* Puts the input one element into the next output that the line has overlapped, after the one at `latest`. */
static place tangled_place(const session *session, size_t *latest) {
    for (size_t tried = 0; tried < session->output_count; tried++) {
        *latest = (*latest + 1) % session->output_count;
        if (!described(session, session->input_count + *latest)->overlaps) continue;
        const array *output = &session->outputs[*latest];
        int64_t shift = (int64_t)kerna_dtype_size(output->dtype);
        for (int axis = 0; !array_is_sparse(output) && axis < output->rank; axis++)
            if (output->shape[axis] > 1) shift = output->strides[axis];
        return (place){*latest + 1, shift};
    }
    return (place){0};
}

/* A line does not say how tangled operands lay. The plan for them also runs on operands that do not meet at
 * all, so a dense call keeps it. A sparse call is planned at each run, so its operands must really meet. */
void recorded_lay_out_outputs(session *session) {
    for (size_t i = 0; i < session->output_count; i++) {
        const kerna_array *layout = &described(session, session->input_count + i)->array;
        if (!layout->dtype) continue;
        session->outputs[i] = array_like(layout);
        session->outputs[i].flags = layout->flags;
    }
    session->keeps_plan = session->follows_line && is_tangled(session) && !has_sparse_input(session);
    size_t latest = session->output_count - 1;
    for (size_t i = 0; i < session->input_count && !session->keeps_plan; i++) {
        const kerna_line_operand *input = described(session, i);
        if (session->inputs[i].flags & KERNA_ARRAY_WEAK) continue;
        session->places[i] = input->overlaps ? tangled_place(session, &latest) : (place){input->starts_at};
    }
}

static bool has_run(kernel_timings kernels, uint64_t key) {
    for (size_t i = 0; i < kernels.count; i++)
        if (kernels.items[i].key == key) return true;
    return false;
}

/* A dense call's plan follows from its line, and a sparse one's from its patterns too. */
void recorded_compare(const session *session, kernel_timings kernels) {
    static const char label[] = "\n  key: ";
    if (!session->follows_line || !has_sparse_input(session)) return;
    kerna_call *call = NULL;
    char *plan = NULL;
    check(kerna_line_prepare(session->line, session->input_views, &call));
    check(kerna_dump(call, KERNA_STAGE_PLAN, &plan));
    bool are_same = true;
    for (const char *at = plan; are_same && (at = strstr(at, label)); at++)
        are_same = has_run(kernels, strtoull(at + strlen(label), NULL, 16));
    if (!are_same)
        warn_user("the made-up operands have other kernels than `kerna dump` shows for this line, whose "
                  "patterns or overlaps they only resemble");
    kerna_text_free(plan);
    kerna_call_free(call);
}

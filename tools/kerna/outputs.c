#include "outputs.h"

#include "fail.h"
#include "scan.h"
#include "sparse.h"
#include "spec.h"

#include <stdlib.h>
#include <string.h>

/* A '=' after a slash or a dot is part of a path, and one after a bracket is part of a spec. */
static bool names_an_output(const char *word, const arguments *arguments) {
    return word[strcspn(word, arguments->action == ACTION_RUN ? "=/." : "=[")] == '=';
}

static void assign_named(const kerna_program *program, const char *word, bool is_file, const char **values) {
    char *name = name_before_equals(word);
    ptrdiff_t output = kerna_program_output_index(program, name);
    if (output < 0)
        fail("the program has no output '%s'; its outputs: %s%s", name,
             list_names(program, kerna_program_output_name),
             is_file ? format_text(" (for a file of that name, write ./%s)", word) : "");
    if (values[output]) fail("output '%s' is given twice", name);
    values[output] = strchr(word, '=') + 1;
    if (!*values[output]) fail("-o %s lacks %s", word, is_file ? "a file" : "a spec, or an input's name");
    free(name);
}

const char **match_outputs(const session *session, const arguments *arguments) {
    bool are_files = arguments->action == ACTION_RUN;
    const char **values = allocate(session->output_count, sizeof *values);
    const char **unnamed = allocate(arguments->output_count, sizeof *unnamed);
    size_t count = 0;
    for (size_t i = 0; i < arguments->output_count; i++) {
        if (names_an_output(arguments->outputs[i], arguments))
            assign_named(session->program, arguments->outputs[i], are_files, values);
        else
            unnamed[count++] = arguments->outputs[i];
    }
    bool takes_all =
        count == 1 && has_extension(*unnamed, ".npz") && arguments->output_count <= session->output_count;
    if (count > 0 && !takes_all && arguments->output_count != session->output_count)
        fail("%zu -o for %zu output%s (%s): give one for each%s", arguments->output_count,
             session->output_count, session->output_count == 1 ? "" : "s",
             list_names(session->program, kerna_program_output_name),
             are_files ? " or one .npz for all, or choose with -o NAME=FILE"
                       : ", or choose with -o NAME=LAYOUT");
    for (size_t output = 0, next = 0; count > 0 && output < session->output_count; output++)
        if (!values[output]) values[output] = unnamed[takes_all ? 0 : next++];
    free(unnamed);
    return values;
}

static void replace_input(session *session, size_t index, size_t input) {
    const char *name = kerna_program_output_name(session->program, index);
    if (session->inputs[input].flags & KERNA_ARRAY_WEAK)
        fail("output '%s' cannot replace an input that is a number", name);
    if (session->places[input].host)
        fail("outputs '%s' and '%s' cannot both replace input '%s'",
             kerna_program_output_name(session->program, session->places[input].host - 1), name,
             kerna_program_input_name(session->program, input));
    array *output = &session->outputs[index];
    *output = array_like(&session->input_views[input]);
    output->data = NULL;
    output->flags = session->inputs[input].flags & KERNA_ARRAY_BYTE_SWAPPED;
    output->borrows_pattern = true;
    session->places[input].host = index + 1;
}

void lay_out_output(session *session, size_t index, const char *text) {
    char *name = name_before_equals(text);
    ptrdiff_t input = strchr(text, '=') ? -1 : kerna_program_input_index(session->program, name);
    free(name);
    if (input >= 0)
        replace_input(session, index, (size_t)input);
    else if (!spec_is_meant(text) || !spec_parse(text, session->context, &session->outputs[index]))
        fail("output '%s' must be a spec such as float32[3,4], or the input that it replaces, not '%s'; the "
             "inputs: %s",
             kerna_program_output_name(session->program, index), text,
             list_names(session->program, kerna_program_input_name));
}

static bool lacks_pattern(const array *output) {
    return array_is_sparse(output) && !output->pattern.pointers;
}

static bool is_shared_with_input(const session *session, const kerna_pattern *pattern) {
    for (size_t i = 0; i < session->input_count; i++)
        if (session->inputs[i].pattern.pointers == pattern->pointers) return true;
    return false;
}

static void take_pattern(const session *session, array *output, const kerna_pattern *result,
                         const char *name) {
    kerna_pattern *own = &output->pattern;
    own->count = result->count;
    if (is_shared_with_input(session, result) && own->format == result->format &&
        own->index_dtype == result->index_dtype) {
        *own = *result;
        output->borrows_pattern = true;
    } else {
        sparse_allocate_pattern(output, session->context, name);
    }
}

/* How many entries a result has depends on the inputs' patterns and values, so a first run must tell. */
void find_output_patterns(session *session) {
    bool is_needed = false;
    for (size_t i = 0; i < session->output_count; i++) is_needed |= lacks_pattern(&session->outputs[i]);
    if (!is_needed) return;
    kerna_array *results = allocate(session->output_count, sizeof *results);
    session_check(session, kerna_run(session->program, session->input_views, session->input_count, results,
                                     session->output_count));
    for (size_t i = 0; i < session->output_count; i++) {
        if (results[i].pattern && lacks_pattern(&session->outputs[i]))
            take_pattern(session, &session->outputs[i], results[i].pattern,
                         kerna_program_output_name(session->program, i));
        kerna_array_free(&results[i]);
    }
    free(results);
}

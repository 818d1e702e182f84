#include "session.h"

#include "element.h"
#include "fail.h"
#include "operand.h"
#include "outputs.h"
#include "recorded.h"
#include "sharing.h"
#include "sparse.h"
#include "spec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *list_names(const kerna_program *program, const char *(*name_at)(const kerna_program *, size_t)) {
    char *list = NULL;
    for (size_t i = 0; name_at(program, i); i++) list = list_with(list, i, name_at(program, i));
    return list ? list : format_text("none");
}

char *name_before_equals(const char *word) {
    word += strspn(word, " \t");
    int length = (int)strcspn(word, "=");
    while (length > 0 && strchr(" \t", word[length - 1])) length--;
    return format_text("%.*s", length, word);
}

/* An operand's name wins over a constant of the language. */
static kerna_status parse(session *session, const arguments *arguments, const char *text, size_t length) {
    char **names = allocate(arguments->operand_count, sizeof *names);
    for (size_t i = 0; i < arguments->operand_count; i++)
        names[i] = name_before_equals(arguments->operands[i]);
    kerna_status status = kerna_parse_with_names(session->context, text, length, (const char *const *)names,
                                                 arguments->operand_count, &session->program);
    for (size_t i = 0; i < arguments->operand_count; i++) free(names[i]);
    free(names);
    return status;
}

/* Of a pipe, it reads at most one byte past the library's limit, which is enough for a refusal. */
static void parse_file(session *session, const arguments *arguments) {
    const char *path = arguments->program_file;
    bool is_stdin = strcmp(path, "-") == 0;
    const char *where = is_stdin ? "standard input" : path;
    FILE *file = is_stdin ? stdin : fopen(path, "rb");
    if (!file) fail("cannot open %s: %m", path);
    struct stat facts;
    if (!is_stdin && fstat(fileno(file), &facts) == 0 && facts.st_size > KERNA_MAX_TEXT_BYTES)
        fail("%s: the program's text passes the limit of 64 MiB", where);
    char *text = allocate(KERNA_MAX_TEXT_BYTES + 1, 1);
    size_t length = fread(text, 1, KERNA_MAX_TEXT_BYTES + 1, file);
    if (ferror(file)) fail("cannot read %s: %m", where);
    if (!is_stdin) fclose(file);
    kerna_status status = parse(session, arguments, text, length);
    free(text);
    if (status != KERNA_OK) fail("%s: %s", where, kerna_last_error());
}

void session_open(session *session, const arguments *arguments) {
    *session = (struct session){0};
    kerna_options options = arguments->options;
    if (arguments->action == ACTION_BENCH) { /* it is to time the compile, and then the kernels */
        options.cache_dir = "";
        options.background = -1;
    }
    /* A flexible plan whose kernels happen to be cached would else be shown in the exact one's place. */
    if (arguments->action == ACTION_DUMP) options.cache_dir = "";
    check(kerna_context_new(&options, &session->context));
    if (arguments->manifest || arguments->pasted_line)
        recorded_open(session, arguments);
    else if (arguments->program_file)
        parse_file(session, arguments);
    else
        check(parse(session, arguments, arguments->program, strlen(arguments->program)));
    session->input_count = kerna_program_input_count(session->program);
    session->output_count = kerna_program_output_count(session->program);
}

/* Each input's operand, in the program's order. It is NULL where a line is to give it. */
static const char **match_operands(const session *session, const arguments *arguments) {
    const char **texts = allocate(session->input_count, sizeof *texts);
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (recorded_takes_word(session, arguments->operands[i])) continue;
        char *name = name_before_equals(arguments->operands[i]);
        ptrdiff_t input = kerna_program_input_index(session->program, name);
        if (input < 0)
            fail("the program has no input '%s'; its inputs: %s", name,
                 list_names(session->program, kerna_program_input_name));
        if (texts[input]) fail("input '%s' is given twice", name);
        texts[input] = strchr(arguments->operands[i], '=') + 1;
        free(name);
    }
    for (size_t input = 0; input < session->input_count; input++) {
        const char *name = kerna_program_input_name(session->program, input);
        if (texts[input] ? !*texts[input] : !session->line)
            fail("input '%s' has no operand: add %s=FILE, a number or a spec", name, name);
    }
    return texts;
}

/* `make_call` is kerna_prepare or kerna_bind. An output that has no dtype yet leaves its layout to Kerna. */
static void replace_call(session *session, __typeof__(kerna_bind) *make_call) {
    kerna_call_free(session->call);
    check(make_call(session->program, session->input_views, session->input_count, session->output_views,
                    session->output_count, &session->call));
}

static void load_inputs(session *session, const arguments *arguments) {
    const char **texts = match_operands(session, arguments);
    for (size_t i = 0; i < session->input_count; i++) {
        operand operand = {kerna_program_input_name(session->program, i), texts[i], session->context,
                           arguments->action == ACTION_DUMP, arguments->seed * session->input_count + i};
        if (session->line)
            recorded_load_input(session, i, operand);
        else
            operand_load(&operand, &session->inputs[i]);
        session->input_views[i] = array_view(&session->inputs[i]);
        bool is_made_up = texts[i] ? spec_is_meant(texts[i]) : !(session->inputs[i].flags & KERNA_ARRAY_WEAK);
        session->fills_integers |= is_made_up && dtype_is_integer(session->inputs[i].dtype);
    }
    free(texts);
}

/* Any -o takes the place of all that a line says of its outputs. */
static void lay_out_given_outputs(session *session, const arguments *arguments) {
    if (session->line && !arguments->output_count) recorded_lay_out_outputs(session);
    const char **texts = match_outputs(session, arguments);
    for (size_t i = 0; i < session->output_count; i++) {
        if (texts[i]) lay_out_output(session, i, texts[i]);
        if (session->outputs[i].dtype) session->output_views[i] = array_view(&session->outputs[i]);
    }
    free(texts);
}

void session_prepare(session *session, const arguments *arguments) {
    session->inputs = allocate(session->input_count, sizeof *session->inputs);
    session->outputs = allocate(session->output_count, sizeof *session->outputs);
    session->places = allocate(session->input_count, sizeof *session->places);
    session->input_views =
        allocate(session->input_count + session->output_count, sizeof *session->input_views);
    session->output_views = session->input_views + session->input_count;
    load_inputs(session, arguments);
    if (arguments->action != ACTION_RUN) lay_out_given_outputs(session, arguments);
    if (arguments->action == ACTION_DUMP) pretend_to_share(session);
    if (arguments->action == ACTION_BENCH) find_output_patterns(session);
    if (session->follows_line)
        check(kerna_line_prepare(session->line, session->input_views, &session->call));
    else
        replace_call(session, kerna_prepare);
    for (size_t i = 0; i < session->output_count; i++)
        if (!session->outputs[i].dtype) session->outputs[i] = array_like(kerna_call_output(session->call, i));
}

/* Returns what kerna_call_run takes for it. */
static void *allocate_output(session *session, size_t index) {
    array *output = &session->outputs[index];
    kerna_array *view = &session->output_views[index];
    if (array_is_sparse(output) && !view->dtype) return view;
    if (!output->data)
        (array_is_sparse(output) ? sparse_allocate_values : array_allocate)(
            output, session->context, kerna_program_output_name(session->program, index));
    *view = array_view(output);
    return view->pattern ? view : view->data;
}

void session_bind(session *session) {
    share_memory(session);
    session->input_data = allocate(session->input_count, sizeof *session->input_data);
    session->output_data = allocate(session->output_count, sizeof *session->output_data);
    for (size_t i = 0; i < session->input_count; i++) {
        const kerna_array *view = &session->input_views[i];
        session->input_data[i] = view->pattern ? view : view->data;
    }
    for (size_t i = 0; i < session->output_count; i++) session->output_data[i] = allocate_output(session, i);
    if (!session->keeps_plan) replace_call(session, kerna_bind);
}

void session_check(const session *session, kerna_status status) {
    if (status == KERNA_ERROR_INDEX && session->fills_integers)
        fail("%s; to choose the integers that fill %s", kerna_last_error(),
             session->line ? "an input, add NAME=LOW..HIGH" : "a spec, end it in :values=LOW..HIGH");
    check(status);
}

void session_run(const session *session) {
    session_check(session, kerna_call_run(session->call, session->input_data, session->output_data, NULL, 0));
    for (size_t i = 0; i < session->output_count; i++)
        if (!session->outputs[i].data) session->outputs[i] = array_like(&session->output_views[i]);
}

void session_restore(const session *session) {
    for (size_t i = 0; i < session->snapshot_count; i++)
        memcpy(session->snapshots[i].live, session->snapshots[i].kept, session->snapshots[i].bytes);
}

void session_close(session *session) {
    for (size_t i = 0; i < session->input_count; i++) array_free(&session->inputs[i]);
    for (size_t i = 0; i < session->output_count; i++) {
        array_free(&session->outputs[i]);
        kerna_array_free(&session->output_views[i]);
    }
    free(session->input_views);
    free(session->places);
    free(session->snapshots);
    free(session->inputs);
    free(session->outputs);
    free(session->input_data);
    free(session->output_data);
    kerna_call_free(session->call);
    if (!session->line) kerna_program_free(session->program);
    kerna_line_free(session->line);
    kerna_context_free(session->context);
}

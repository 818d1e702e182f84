#include "commands.h"
#include "fail.h"
#include "output_files.h"
#include "save.h"
#include "summary.h"

#include <stdlib.h>
#include <string.h>

/* A '=' after a slash or a dot is part of a path. */
static bool names_an_output(const char *word) {
    return word[strcspn(word, "=/.")] == '=';
}

static void assign_named(const kerna_program *program, const char *word, const char **paths) {
    char *name = name_before_equals(word);
    ptrdiff_t output = kerna_program_output_index(program, name);
    if (output < 0)
        fail("the program has no output '%s'; its outputs: %s (for a file of that name, write ./%s)", name,
             list_names(program, kerna_program_output_name), word);
    if (paths[output]) fail("output '%s' is given twice", name);
    paths[output] = strchr(word, '=') + 1;
    if (!*paths[output]) fail("-o %s lacks a file", word);
    free(name);
}

/* Each output's file, or NULL. Files without a name go to the outputs that remain, in order. */
static const char **match_outputs(const session *session, const arguments *arguments) {
    const char **paths = allocate(session->output_count, sizeof *paths);
    size_t unnamed = 0;
    for (size_t i = 0; i < arguments->output_count; i++) {
        if (names_an_output(arguments->outputs[i]))
            assign_named(session->program, arguments->outputs[i], paths);
        else
            unnamed++;
    }
    if (unnamed > 0 && arguments->output_count != session->output_count)
        fail("%zu -o for %zu output%s (%s): give one for each, or choose with -o NAME=FILE",
             arguments->output_count, session->output_count, session->output_count == 1 ? "" : "s",
             list_names(session->program, kerna_program_output_name));
    for (size_t i = 0, output = 0; i < arguments->output_count; i++) {
        if (names_an_output(arguments->outputs[i])) continue;
        while (paths[output]) output++;
        paths[output] = arguments->outputs[i];
    }
    return paths;
}

void command_run(session *session, const arguments *arguments) {
    const char **paths = match_outputs(session, arguments);
    session_prepare(session, arguments);
    for (size_t i = 0; i < session->output_count; i++)
        if (paths[i])
            save_prepare(&session->outputs[i], kerna_program_output_name(session->program, i), paths[i]);
    session_bind(session);
    /* Copying indices checks them, so a bad one is never passed on to a file. */
    for (size_t i = 0; i < session->output_count; i++)
        if (array_is_sparse(&session->outputs[i])) session->output_views[i].flags = KERNA_ARRAY_OWN_PATTERN;
    session_run(session);
    for (size_t i = 0; i < session->output_count; i++) {
        if (paths[i])
            save(&session->outputs[i], paths[i]);
        else
            print_summary(kerna_program_output_name(session->program, i), &session->outputs[i]);
    }
    check_stdout();
    output_files_commit();
    free(paths);
}
